//! A cell's connection to the server.

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolcell_core::services::client::Notice;
use toolcell_core::services::files::{Status, Subject};
use toolcell_core::services::{HostServices, ServiceRequest};

/// Leads to the services of the call that the cell is in now, and outside a call to nothing.
///
/// A kept instance's open files hold a clone, and so they go on working in its next call.
#[derive(Clone, Default)]
pub(crate) struct HostPort(Arc<Mutex<Port>>);

#[derive(Default)]
struct Port {
    services: Option<Arc<dyn HostServices>>,
    /// The status of a file, if that was the answer to the latest request.
    last_status: Option<(Subject, Status, Instant)>,
}

/// A C library's `stat` asks for a file's identity and for the rest in two calls. Within this time one answer serves both.
const STATUS_LASTS: Duration = Duration::from_millis(1);

impl HostPort {
    pub(crate) fn to(services: Option<Arc<dyn HostServices>>) -> Self {
        Self(Arc::new(Mutex::new(Port { services, last_status: None })))
    }

    pub(super) fn connect(&self, services: Option<Arc<dyn HostServices>>) {
        *self.0.lock() = Port { services, last_status: None };
    }

    /// A port that stays with the present call, for what must end with it.
    pub(super) fn for_this_call(&self) -> Self {
        Self::to(self.services())
    }

    /// The request is sent before the future is polled. Outside a call there is no answer.
    pub(crate) fn ask<R: ServiceRequest>(&self, request: R) -> impl Future<Output = Option<R::Answer>> + use<R> {
        self.0.lock().last_status = None;
        let answer = OptionFuture::from(self.services().map(|services| services.request(request.into())));
        answer.map(|answer| R::take_answer(answer??))
    }

    pub(crate) fn remember_status(&self, of: Subject, status: Status) {
        self.0.lock().last_status = Some((of, status, Instant::now()));
    }

    pub(crate) fn take_last_status(&self, of: &Subject) -> Option<Status> {
        let (subject, status, since) = self.0.lock().last_status.take()?;
        (subject == *of && since.elapsed() < STATUS_LASTS).then_some(status)
    }

    pub(crate) fn notify(&self, notice: Notice) {
        if let Some(services) = self.services() {
            services.notify(notice.shortened());
        }
    }

    fn services(&self) -> Option<Arc<dyn HostServices>> {
        self.0.lock().services.clone()
    }
}

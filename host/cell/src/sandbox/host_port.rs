//! A cell's connection to the server.

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use std::sync::Arc;
use toolcell_core::services::client::Notice;
use toolcell_core::services::{HostServices, ServiceRequest};

/// Leads to the services of the call that the cell is in now, and outside a call to nothing.
///
/// A kept instance's open files hold a clone, and so they go on working in its next call.
#[derive(Clone, Default)]
pub(crate) struct HostPort(Arc<Mutex<Option<Arc<dyn HostServices>>>>);

impl HostPort {
    pub(crate) fn to(services: Option<Arc<dyn HostServices>>) -> Self {
        Self(Arc::new(Mutex::new(services)))
    }

    pub(super) fn connect(&self, services: Option<Arc<dyn HostServices>>) {
        *self.0.lock() = services;
    }

    /// A port that stays with the present call, for what must end with it.
    pub(super) fn for_this_call(&self) -> Self {
        Self::to(self.services())
    }

    /// The request is sent before the future is polled. Outside a call there is no answer.
    pub(crate) fn ask<R: ServiceRequest>(&self, request: R) -> impl Future<Output = Option<R::Answer>> + use<R> {
        let answer = OptionFuture::from(self.services().map(|services| services.request(request.into())));
        answer.map(|answer| R::take_answer(answer??))
    }

    pub(crate) fn notify(&self, notice: Notice) {
        if let Some(services) = self.services() {
            services.notify(notice.shortened());
        }
    }

    fn services(&self) -> Option<Arc<dyn HostServices>> {
        self.0.lock().clone()
    }
}

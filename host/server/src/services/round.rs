//! The direct form of [`HostServices`]. A worker's requests are handed to it too.

use super::files::{FileService, FileSetup};
use super::http::{Exchanges, look_up};
use super::store::StoreService;
use super::{Grantee, SharedServices};
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use parking_lot::Mutex;
use std::sync::Arc;
use toolcell_core::Remedy;
use toolcell_core::services::client::Notice;
use toolcell_core::services::tools::{ToolAnswer, ToolErrorKind, ToolRequest};
use toolcell_core::services::{Answer, HostServices, Request};

/// The client behind a call. No method waits, and each takes whatever the guest has passed.
pub(crate) trait ClientLink: Send + Sync {
    fn notify(&self, notice: Notice);
    fn can_ask(&self, kind: &str) -> bool;
    /// The request's `_meta`, as JSON.
    fn meta(&self) -> String;
    /// The URIs of this component's resources whose changes the caller wants to hear of.
    fn subscriptions(&self) -> Vec<String>;
}

/// The server's other tools, as far as one call may use them.
pub(crate) trait NestedCalls: Send + Sync {
    fn serve(self: Arc<Self>, request: ToolRequest) -> BoxFuture<'static, ToolAnswer>;
}

/// The services of one round of one call. Dropping this ends all that they are doing.
pub(crate) struct RoundServices(Arc<Handle>);

/// A cell can hold on to this for longer than the round, and then finds it empty.
struct Handle(Mutex<Option<Round>>);

/// Each service is made on first use, since most calls use none.
struct Round {
    shared: Arc<SharedServices>,
    grantee: Grantee,
    client: Arc<dyn ClientLink>,
    /// A call has these if its component is granted any.
    nested_calls: Option<Arc<dyn NestedCalls>>,
    file_setup: FileSetup,
    are_paths_outdated: bool,
    files: Option<FileService>,
    http: Option<Box<Exchanges>>,
    store: Option<Arc<StoreService>>,
}

impl RoundServices {
    pub(crate) fn new(
        shared: Arc<SharedServices>,
        grantee: Grantee,
        client: Arc<dyn ClientLink>,
        nested_calls: Option<Arc<dyn NestedCalls>>,
        file_setup: FileSetup,
    ) -> Self {
        let round = Round {
            shared,
            grantee,
            client,
            nested_calls,
            file_setup,
            are_paths_outdated: false,
            files: None,
            http: None,
            store: None,
        };
        Self(Arc::new(Handle(Mutex::new(Some(round)))))
    }

    pub(crate) fn for_cell(&self) -> Arc<dyn HostServices> {
        self.0.clone()
    }

    /// For a server, whose services outlast a call. Its folders are found again, and what has become private is hidden.
    pub(crate) fn look_at_grants_anew(&self) {
        self.0.0.lock().iter_mut().for_each(|round| round.are_paths_outdated = round.files.is_some());
    }

    /// Waits for the writes that the guest has begun, and for the removal of its scratch folder.
    pub(crate) async fn finish(self) {
        let files = self.0.0.lock().take().and_then(|round| round.files);
        if let Some(files) = files {
            files.finish().await;
        }
    }
}

impl Drop for RoundServices {
    fn drop(&mut self) {
        let _ended = self.0.0.lock().take();
    }
}

impl HostServices for Handle {
    fn request(&self, request: Request) -> BoxFuture<'static, Option<Answer>> {
        match &mut *self.0.lock() {
            Some(round) => round.serve(request),
            None => future::ready(None).boxed(),
        }
    }

    fn notify(&self, notice: Notice) {
        let client = self.0.lock().as_ref().map(|round| round.client.clone());
        if let Some(client) = client {
            client.notify(notice);
        }
    }
}

impl Round {
    fn serve(&mut self, request: Request) -> BoxFuture<'static, Option<Answer>> {
        let Self { shared, grantee, .. } = self;
        match request {
            Request::Files(request) => {
                let start = || FileService::new(grantee.clone(), shared.private_paths(), self.file_setup.clone());
                let files = self.files.get_or_insert_with(start);
                if std::mem::take(&mut self.are_paths_outdated) {
                    files.renew_table(shared.private_paths());
                }
                files.serve(request).map(|answer| answer.map(Answer::Files)).boxed()
            }
            Request::Http(request) => {
                let start = || Box::new(Exchanges::new(grantee.clone(), shared.clients.clone()));
                self.http.get_or_insert_with(start).serve(request).map(Answer::Http).map(Some).boxed()
            }
            Request::Lookup(name) => {
                look_up(grantee.clone(), shared.clients.clone(), name).map(Answer::Lookup).map(Some).boxed()
            }
            Request::Store(request) => {
                let start = || StoreService::new(grantee.clone(), shared.store.clone());
                self.store.get_or_insert_with(start).clone().serve(request).map(Answer::Store).map(Some).boxed()
            }
            Request::Tools(request) => self.use_tools(request).map(Answer::Tools).map(Some).boxed(),
            Request::CanAsk(kind) => future::ready(Some(Answer::CanAsk(self.client.can_ask(&kind.0)))).boxed(),
            Request::Subscriptions(_) => {
                future::ready(Some(Answer::Subscriptions(self.client.subscriptions()))).boxed()
            }
            Request::Meta(_) => future::ready(Some(Answer::Meta(self.client.meta()))).boxed(),
        }
    }

    fn use_tools(&self, request: ToolRequest) -> BoxFuture<'static, ToolAnswer> {
        match (self.nested_calls.clone(), request) {
            (Some(nested_calls), request) => nested_calls.serve(request),
            (None, ToolRequest::List) => future::ok("[]".into()).boxed(),
            (None, ToolRequest::Call { .. }) => {
                self.grantee.scope.usage.deny("calling another tool", Remedy::grant(r#"calls = ["component/tool"]"#));
                future::err(ToolErrorKind::NotFound.with("calling other tools is not granted")).boxed()
            }
        }
    }
}

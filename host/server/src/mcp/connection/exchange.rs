//! What a front knows about a message.

use super::{Outbox, Session};
use crate::config::Caller;
use futures_util::future::OptionFuture;
use std::sync::Arc;
use toolcell_core::{Budget, Supervisor};

pub(crate) struct Exchange {
    pub caller: Arc<Caller>,
    /// The stdio connection, or an older client's HTTP session.
    pub session: Option<Arc<Session>>,
    /// Takes what is sent before the reply. There is none if the client can take only the reply.
    pub outbox: Option<Outbox>,
    /// What a call counts against while it keeps an HTTP response open for the client's answer.
    pub streams: Option<Arc<Budget>>,
    /// There are none on stdio.
    pub headers: Option<http::HeaderMap>,
}

impl Exchange {
    pub(in crate::mcp) fn is_over_http(&self) -> bool {
        self.headers.is_some()
    }

    /// Ends when the client can send nothing more, or the server is stopping.
    pub(in crate::mcp) async fn abandoned(&self, supervisor: &Supervisor) {
        tokio::select! {
            () = supervisor.stopping() => {}
            Some(()) = OptionFuture::from(self.session.as_ref().map(|session| session.closed())) => {}
            Some(()) = OptionFuture::from(self.outbox.as_ref().map(|outbox| outbox.closed())) => {}
        }
    }
}

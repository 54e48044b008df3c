//! A time limit on connecting for each request. reqwest has one only for a whole client, which calls share.

use futures_util::future::BoxFuture;
use std::task::{Context, Poll};
use std::time::Duration;
use tower::{BoxError, Service};

tokio::task_local! {
    /// The client starts to connect while the request's own future is polled, so the connector sees its value.
    pub(super) static CONNECT_TIMEOUT: Duration;
}

#[derive(Debug, thiserror::Error)]
#[error("the guest's connect time-out has passed")]
pub(super) struct ConnectTimedOut;

#[derive(Clone)]
pub(super) struct TimedConnector<S>(pub(super) S);

impl<R, S: Service<R, Error = BoxError, Future: Send + 'static>> Service<R> for TimedConnector<S> {
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let limit = CONNECT_TIMEOUT.try_get().unwrap_or(Duration::MAX);
        let connecting = tokio::time::timeout(limit, self.0.call(request));
        Box::pin(async { connecting.await.map_err(|_| ConnectTimedOut)? })
    }
}

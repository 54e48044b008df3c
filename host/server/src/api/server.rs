//! A running server, and the ways to reach it.

use crate::config::{Caller, Http};
use crate::front::{http, stdio};
use crate::invoke::Trail;
use crate::mcp::{Exchange, McpServer};
use crate::services::ScratchFolder;
use crate::telemetry::Export;
use anyhow::{Context, Result, ensure};
use axum::routing::MethodRouter;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// The slow lane has this long to drop its tasks. A thread may be stuck in a read of a stalled mount.
const TEARDOWN: Duration = Duration::from_millis(250);

/// An MCP server. Its clones are the same server, which stops when the last of them is dropped.
#[derive(Clone)]
pub struct Server(pub(super) Arc<Parts>);

pub(super) struct Parts {
    pub(super) core: Arc<McpServer>,
    pub(super) http: Http,
    /// Ends the direct calls that are left when the server shuts down.
    pub(super) ended: CancellationToken,
    pub(super) trail: Trail,
    /// It is taken when the server shuts down.
    pub(super) background: Mutex<Option<Background>>,
    /// Holds the components that came as bytes.
    pub(super) _components: Option<ScratchFolder>,
}

pub(super) struct Background {
    pub(super) slow_runtime: Runtime,
    pub(super) sweep: std::thread::JoinHandle<()>,
    pub(super) export: Option<Export>,
}

/// The JSON-RPC error that a client would have got. A guest's fault has the code -32603, and its `kind` in `data`.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct RequestError {
    /// The code, as `docs/protocol.md` lists them.
    pub code: i64,
    /// One line for a person or a model.
    pub message: String,
    /// It is `null` for most errors.
    #[serde(default)]
    pub data: Value,
}

impl Server {
    /// Waits until every component has loaded or failed, and gives the names of those that are served.
    ///
    /// The log says why any other is not.
    pub async fn ready(&self) -> Vec<String> {
        let snapshot = self.0.core.catalog().when(|snapshot| snapshot.settled).await;
        snapshot.components.iter().map(|component| component.policy.name.to_string()).collect()
    }

    /// For a program that is about to end. Starts a process that finishes compiling its large files into the cache.
    ///
    /// Such a file is first served from a quick compile. A server that lives on optimises it in the background, and has
    /// no need of this.
    pub fn finish_compiling_after_exit(&self) -> Result<()> {
        self.0.core.catalog().hand_over_optimising()
    }

    /// Calls a tool by its listed name, and gives MCP's result. Dropping the future cancels the call.
    pub async fn call_tool(&self, caller: &Caller, name: &str, arguments: Value) -> Result<Value, RequestError> {
        self.request(caller, "tools/call", json!({ "name": name, "arguments": arguments })).await
    }

    /// Makes any request of MCP's newest revision, such as `tools/list`, and gives its result.
    pub async fn request(&self, caller: &Caller, method: &str, mut params: Value) -> Result<Value, RequestError> {
        if let Some(params) = params.as_object_mut()
            && let Some(meta) = params.entry("_meta").or_insert_with(|| json!({})).as_object_mut()
        {
            meta.entry("io.modelcontextprotocol/protocolVersion").or_insert("2026-07-28".into());
            meta.entry("io.modelcontextprotocol/clientCapabilities").or_insert_with(|| json!({}));
        }
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let reply = self.answer(caller, request.to_string().into()).await.unwrap_or_default();
        let mut reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        reply.get_mut("result").map(Value::take).ok_or_else(|| {
            let unanswered =
                |_| RequestError { code: -32603, message: "the server has stopped".into(), data: Value::Null };
            RequestError::deserialize(&reply["error"]).unwrap_or_else(unanswered)
        })
    }

    /// Answers one JSON-RPC message, for a transport of your own. A notification has no reply, and nor has
    /// anything once the server is stopped.
    ///
    /// There is no session here, so the message must be of a stateless revision.
    pub async fn answer(&self, caller: &Caller, message: Vec<u8>) -> Option<Vec<u8>> {
        if self.0.core.supervisor().is_stopping() {
            return None;
        }
        let exchange =
            Exchange { caller: Arc::new(caller.clone()), session: None, outbox: None, streams: None, headers: None };
        let incoming = self.0.core.parse(message).await;
        // A call that its owner did not poll would hold up the frames of all others in its worker.
        let pending = self.0.ended.clone().run_until_cancelled_owned(self.0.core.receive(incoming, exchange.into())?);
        Some(AbortOnDropHandle::new(tokio::spawn(pending)).await.ok()???.bytes)
    }

    /// The streamable HTTP endpoint, to mount at a path of an axum router.
    ///
    /// `identify` says who is calling, from the head of each request. If it gives `None`, the request gets 401.
    pub fn route<S: Clone + Send + Sync + 'static>(
        &self,
        identify: impl Fn(&::http::request::Parts) -> Option<Caller> + Send + Sync + 'static,
    ) -> MethodRouter<S> {
        let server = self.clone();
        http::mounted_endpoint(self.0.core.clone(), self.0.http.clone(), move |request| {
            let _alive_while_mounted = &server;
            identify(request)
        })
    }

    /// Serves one client on this process's stdin and stdout, until the input ends or the server is stopped.
    pub async fn serve_stdio(&self) -> Result<()> {
        let mut streams = stdio::Streams::default();
        let (input, output) = streams.open().context("cannot use stdin and stdout")?;
        self.stdio_front(input, output).await
    }

    /// Does the same on any two streams.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Result<()> {
        self.stdio_front(Box::new(input), Box::new(output)).await
    }

    /// Serves all routes of `toolcell serve --http`, with the config's `[auth]`, until the server is stopped.
    pub async fn serve_http(&self, listener: TcpListener) -> Result<()> {
        let has_listener = self.0.core.catalog().config_has(|config| config.listener.is_some());
        ensure!(has_listener, "this server has no `[auth]` to go by; mount `Server::route` in a router of your own");
        self.http_front(listener).await;
        Ok(())
    }

    /// Reads the config and the files again, and reopens the audit file.
    pub async fn reload(&self) {
        self.0.core.reload().await;
    }

    /// Refuses new requests. Whatever serves returns once the calls in flight have finished.
    pub fn stop(&self) {
        self.0.core.supervisor().stop();
    }

    /// Ends the calls that are left, and waits until their records and spans are written.
    ///
    /// It fails if the server had stopped because a background task died.
    pub async fn shut_down(&self) -> Result<()> {
        self.stop();
        self.0.core.stop_servers().await;
        self.0.ended.cancel();
        let Some(Background { slow_runtime, sweep, export }) = self.0.background.lock().take() else { return Ok(()) };
        let end_threads = move || {
            slow_runtime.shutdown_timeout(TEARDOWN);
            drop(export);
            sweep.join().is_ok()
        };
        let has_swept = tokio::task::spawn_blocking(end_threads).await?;
        self.0.trail.flush().await?;
        ensure!(has_swept && !self.0.core.supervisor().has_failed(), "stopped, because a background task died");
        Ok(())
    }
}

/// A future is compiled in the crate that awaits it, unless it is boxed. These keep the fronts in this crate, with its
/// optimisation, and out of each program that uses it.
impl Server {
    fn stdio_front(
        &self,
        input: Box<dyn AsyncRead + Unpin + Send>,
        output: Box<dyn AsyncWrite + Unpin + Send>,
    ) -> BoxFuture<'static, Result<()>> {
        Box::pin(stdio::serve(self.0.core.clone(), input, output))
    }

    fn http_front(&self, listener: TcpListener) -> BoxFuture<'static, ()> {
        Box::pin(http::serve(self.0.core.clone(), listener, self.0.http.clone()))
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.core.supervisor().stop();
        if let Some(background) = self.background.get_mut().take() {
            background.slow_runtime.shutdown_background();
        }
    }
}

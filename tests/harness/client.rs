//! A client that sends exactly what a test tells it to, on either front and in either era.

use super::Reply;
use super::inbox::Inbox;
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::task::AbortHandle;

pub(crate) const STATELESS: &str = "2026-07-28";

enum Link {
    Pipes(tokio::sync::Mutex<Option<ChildStdin>>),
    Http { url: String, web: reqwest::Client },
}

pub(crate) struct Client {
    link: Link,
    inbox: Arc<Inbox>,
    next_id: AtomicU64,
    revision: Mutex<String>,
    session: Arc<Mutex<Option<String>>>,
    token: Option<String>,
    posts: Mutex<HashMap<u64, AbortHandle>>,
}

fn capabilities() -> Value {
    json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} })
}

impl Client {
    fn new(link: Link) -> Self {
        let (inbox, next_id, session, posts) = Default::default();
        Self { link, inbox, next_id, revision: Mutex::new(STATELESS.into()), session, token: None, posts }
    }

    pub(super) fn on_pipes(input: ChildStdin, output: ChildStdout) -> Self {
        let client = Self::new(Link::Pipes(Some(input).into()));
        let (inbox, mut lines) = (client.inbox.clone(), BufReader::new(output).split(b'\n'));
        tokio::spawn(async move {
            while let Some(line) = lines.next_segment().await.unwrap() {
                if line.contains(&b'\r') {
                    inbox.close("the server wrote a carriage return".into());
                }
                inbox.put(&line);
            }
            inbox.close("the server closed its stdout".into());
        });
        client
    }

    pub(crate) fn at(url: &str) -> Self {
        Self::through(url, reqwest::Client::builder())
    }

    pub(crate) fn through(url: &str, web: reqwest::ClientBuilder) -> Self {
        Self::new(Link::Http { url: url.into(), web: web.tls_certs_only([]).no_proxy().build().unwrap() })
    }

    pub(crate) fn bearing(mut self, token: &str) -> Self {
        self.token = Some(token.into());
        self
    }

    pub(crate) fn session(&self) -> String {
        self.session.lock().clone().expect("a session")
    }

    pub(crate) fn web(&self) -> &reqwest::Client {
        let Link::Http { web, .. } = &self.link else { panic!("this client is on stdio") };
        web
    }

    /// Enters the era of `revision`.
    pub(crate) async fn speak(&self, revision: &str) {
        if revision != STATELESS {
            assert_eq!(self.initialize(revision).await["protocolVersion"], revision);
        }
    }

    pub(crate) async fn initialize(&self, revision: &str) -> Value {
        self.revision.lock().clear();
        let about = json!({ "name": "test", "version": "0" });
        let params = json!({ "protocolVersion": revision, "capabilities": capabilities(), "clientInfo": about });
        let result = self.request("initialize", params).await.result().clone();
        *self.revision.lock() = result["protocolVersion"].as_str().unwrap().into();
        self.notify("notifications/initialized", json!({})).await;
        result
    }

    /// A request with a new id, and with what the era requires.
    pub(crate) fn message(&self, method: &str, mut params: Value) -> Value {
        if *self.revision.lock() == STATELESS {
            let meta = &mut params["_meta"];
            for (key, value) in [("protocolVersion", json!(STATELESS)), ("clientCapabilities", capabilities())] {
                let entry = &mut meta[format!("io.modelcontextprotocol/{key}")];
                *entry = if entry.is_null() { value } else { entry.take() };
            }
        }
        let id = 1000 + self.next_id.fetch_add(1, Ordering::Relaxed);
        json!({ "jsonrpc": "2.0", "method": method, "params": params, "id": id })
    }

    pub(crate) fn call_message(&self, tool: &str, arguments: Value) -> Value {
        self.message("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// An HTTP request with this client's credentials and session.
    pub(crate) fn http(&self, method: reqwest::Method) -> RequestBuilder {
        let Link::Http { url, web } = &self.link else { panic!("this client is on stdio") };
        let headers = [
            ("accept", Some("application/json, text/event-stream".into())),
            ("content-type", Some("application/json".into())),
            ("mcp-protocol-version", Some(self.revision.lock().clone()).filter(|revision| !revision.is_empty())),
            ("mcp-session-id", self.session.lock().clone()),
            ("authorization", self.token.as_ref().map(|token| format!("Bearer {token}"))),
        ];
        let given = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.fold(web.request(method, url), |request, (name, value)| request.header(name, value))
    }

    /// The POST of `message`, with the headers that mirror it.
    pub(crate) fn post(&self, message: &Value) -> RequestBuilder {
        let name = ["name", "uri", "taskId"].iter().find_map(|key| message["params"][key].as_str());
        let mirrored = [("mcp-method", message["method"].as_str()), ("mcp-name", name)];
        let given = mirrored.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let request = self.http(reqwest::Method::POST).body(message.to_string());
        given.fold(request, |request, (name, value)| request.header(name, value))
    }

    /// Sends `request`, and puts what comes back in the inbox.
    pub(crate) fn follow(&self, request: RequestBuilder) -> AbortHandle {
        let (inbox, session) = (self.inbox.clone(), self.session.clone());
        let following = async move {
            let response = request.send().await?;
            if let Some(id) = response.headers().get("mcp-session-id") {
                *session.lock() = Some(id.to_str().unwrap().into());
            }
            read_messages(response, &inbox).await
        };
        let inbox = self.inbox.clone();
        let task = async move { following.await.unwrap_or_else(|error| inbox.close(format!("{error:?}"))) };
        tokio::spawn(task).abort_handle()
    }

    /// Opens the stream on which a session hears of changes.
    pub(crate) async fn open_stream(&self) {
        if matches!(self.link, Link::Http { .. }) {
            let response = self.http(reqwest::Method::GET).send().await.unwrap().error_for_status().unwrap();
            let inbox = self.inbox.clone();
            tokio::spawn(async move { read_messages(response, &inbox).await });
        }
    }

    /// Writes to the server's stdin as it is.
    pub(crate) async fn write(&self, bytes: impl AsRef<[u8]>) {
        let Link::Pipes(input) = &self.link else { panic!("this client is on HTTP") };
        input.lock().await.as_mut().unwrap().write_all(bytes.as_ref()).await.unwrap();
    }

    pub(crate) async fn close_input(&self) {
        let Link::Pipes(input) = &self.link else { panic!("this client is on HTTP") };
        input.lock().await.take();
    }

    pub(crate) async fn send_bytes(&self, bytes: impl AsRef<[u8]>) {
        match self.link {
            Link::Pipes(_) => self.write([bytes.as_ref(), b"\n"].concat()).await,
            Link::Http { .. } => drop(self.follow(self.http(reqwest::Method::POST).body(bytes.as_ref().to_vec()))),
        }
    }

    pub(crate) async fn send(&self, message: &Value) {
        match (&self.link, message["id"].as_u64().filter(|_| message["method"].is_string())) {
            (Link::Pipes(_), _) => self.send_bytes(message.to_string()).await,
            (Link::Http { .. }, Some(id)) => {
                let post = self.follow(self.post(message));
                self.posts.lock().insert(id, post);
            }
            (Link::Http { .. }, None) => drop(self.follow(self.post(message))),
        }
    }

    /// Sends a message that gets no reply.
    pub(crate) async fn tell(&self, message: Value) {
        match self.link {
            Link::Pipes(_) => self.send(&message).await,
            Link::Http { .. } => assert_eq!(self.post(&message).send().await.unwrap().status(), 202),
        }
    }

    pub(crate) async fn notify(&self, method: &str, params: Value) {
        self.tell(json!({ "jsonrpc": "2.0", "method": method, "params": params })).await;
    }

    /// In the way of the era and the front.
    pub(crate) async fn cancel(&self, id: &Value) {
        if matches!(self.link, Link::Http { .. }) && *self.revision.lock() == STATELESS {
            self.posts.lock()[&id.as_u64().unwrap()].abort();
        } else {
            self.notify("notifications/cancelled", json!({ "requestId": id })).await;
        }
    }

    pub(crate) async fn take(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.inbox.take(what, wanted).await
    }

    /// The next notification or request of the server with this method.
    pub(crate) async fn hear(&self, method: &str) -> Value {
        self.take(method, |message| message["method"] == method).await
    }

    pub(crate) async fn reply_to(&self, id: &Value) -> Reply {
        Reply(
            self.take(&format!("the reply to {id}"), |message| message["id"] == *id && message["method"].is_null())
                .await,
        )
    }

    /// The next error, whatever its id.
    pub(crate) async fn next_error(&self) -> Reply {
        Reply(self.take("an error", |message| message["error"].is_object()).await)
    }

    pub(crate) fn unread(&self) -> Vec<Value> {
        self.inbox.drain()
    }

    /// Sends a request and returns its id.
    pub(crate) async fn begin(&self, method: &str, params: Value) -> Value {
        let message = self.message(method, params);
        self.send(&message).await;
        message["id"].clone()
    }

    pub(crate) async fn request(&self, method: &str, params: Value) -> Reply {
        self.reply_to(&self.begin(method, params).await).await
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Starts a call, and returns its id once the guest has reported progress.
    pub(crate) async fn running(&self, tool: &str, arguments: Value) -> Value {
        let token = format!("token{}", self.next_id.fetch_add(1, Ordering::Relaxed));
        let params = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": token } });
        let id = self.begin("tools/call", params).await;
        self.take("progress", |message| message["params"]["progressToken"] == *token).await;
        id
    }

    pub(crate) async fn tools(&self) -> Vec<Value> {
        self.request("tools/list", json!({})).await.result()["tools"].as_array().unwrap().clone()
    }

    pub(crate) async fn tool_names(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect();
        names.sort();
        names
    }

    /// Fails unless the guest `echo` answers.
    pub(crate) async fn assert_serves(&self) {
        assert_eq!(self.call("echo_echo", json!({ "text": "still here" })).await.text(), "still here");
    }
}

async fn read_messages(mut response: Response, inbox: &Inbox) -> reqwest::Result<()> {
    if response.headers().get("content-type").is_none_or(|kind| kind != "text/event-stream") {
        let body = response.bytes().await?;
        if !body.is_empty() {
            inbox.put(&body);
        }
        return Ok(());
    }
    let mut pending = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        pending.extend_from_slice(&chunk);
        while let Some(end) = memchr::memchr(b'\n', &pending) {
            let line: Vec<_> = pending.drain(..=end).collect();
            if let Some(data) = line.strip_prefix(b"data:") {
                inbox.put(data);
            }
        }
    }
    Ok(())
}

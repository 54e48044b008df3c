//! Notices a reply that cannot be parsed. rmcp drops one in silence, and its request would wait for ever.

use anyhow::anyhow;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use sse_stream::Sse;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::io::AsyncRead;
use tokio::sync::SetOnce;
use tokio_util::io::InspectReader;
use toolcell_core::text;

/// The longest reply that is taken in.
pub(super) const MAX_REPLY: usize = 1 << 30;

/// Holds the error about the first reply that could not be read.
#[derive(Clone, Default)]
pub(super) struct Unreadable(Arc<SetOnce<String>>);

impl Unreadable {
    /// Does `work`, unless such a reply comes first.
    pub(super) async fn or<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        tokio::select! {
            biased;
            why = self.0.wait() => Err(anyhow!("{why}")),
            result = work => result,
        }
    }

    pub(super) fn in_lines<R: AsyncRead>(&self, input: R) -> impl AsyncRead + use<R> {
        let (this, mut line) = (self.clone(), Vec::new());
        InspectReader::new(input, move |bytes: &[u8]| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") || line.len() > MAX_REPLY {
                    this.inspect(&std::mem::take(&mut line));
                }
            }
        })
    }

    /// A banner or a log line that a server prints is passed over, as other clients do.
    fn inspect(&self, message: &[u8]) {
        let Err(error) = serde_json::from_slice::<ServerJsonRpcMessage>(message) else { return };
        let message = String::from_utf8_lossy(message);
        // Only the outer keys tell a reply from a request. A line that is no JSON at all is judged by its text.
        let outer = serde_json::from_str::<HashMap<String, serde::de::IgnoredAny>>(&message);
        let has = |key: &str| {
            outer.as_ref().map_or_else(|_| message.contains(&format!("\"{key}\"")), |it| it.contains_key(key))
        };
        if message.trim_start().starts_with('{') && has("id") && (has("result") || has("error")) && !has("method") {
            let start = text::line(message.trim(), 200);
            let _ = self.0.set(format!("the server's reply cannot be read ({error}); it starts with {start}"));
        }
    }

    fn in_events(&self, events: Events) -> Events {
        let this = self.clone();
        let inspect = move |event: &Result<Sse, _>| {
            event.iter().flat_map(|event| &event.data).for_each(|data| this.inspect(data.as_bytes()));
        };
        events.inspect(inspect).boxed()
    }
}

type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;

/// An HTTP client whose event streams are looked at. rmcp itself reports a plain JSON reply that it cannot read.
#[derive(Clone)]
pub(super) struct InspectedClient(pub(super) reqwest::Client, pub(super) Unreadable);

impl StreamableHttpClient for InspectedClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_sse_event_size, limits.max_json_response_size) = (MAX_REPLY, MAX_REPLY);
        Ok(match self.0.post_message_with_response_limits(uri, message, session, token, headers, limits).await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(self.1.in_events(events), session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<Events> {
        let events = self.0.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, MAX_REPLY);
        Ok(self.1.in_events(events.await?))
    }
}

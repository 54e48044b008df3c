//! What an SDK's guest asks of toolcell itself: the store, other tools, and facts about its call.

use crate::sandbox::HostPort;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolcell_core::services::client::{CanAsk, RequestMeta};
use toolcell_core::services::store::{KEYS_PER_PAGE, StoreFailure, StoreOperation, StoreRequest};
use toolcell_core::services::tools::{ToolErrorKind, ToolRequest};
use toolcell_core::{Reservation, json, text};

/// One that waits for its answer. The call that it names serves it, or any other if that one has ended.
pub(crate) struct HostRequest {
    pub(crate) id: Box<RawValue>,
    pub(crate) method: String,
    pub(crate) params: String,
    pub(crate) call: Option<u64>,
    /// Whether a call has begun to serve it.
    pub(crate) is_taken: bool,
    pub(crate) _memory: Reservation,
}

impl HostRequest {
    /// Another tool may be of this very component, and need the turn at its files.
    pub(crate) fn keeps_turn(&self) -> bool {
        self.method != "toolcell/call-tool"
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    kind: String,
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    bucket: String,
    key: String,
    /// In Base64. Without it, `put` deletes.
    value: Option<String>,
    delta: i64,
    skip: u32,
}

/// Gives the result as JSON, or else the error's `kind` and `message`.
pub(crate) async fn serve(host: &HostPort, method: &str, params: &str) -> Result<String, Value> {
    let failed = |message: String| json!({ "kind": "failed", "message": message });
    let params: Params = serde_json::from_str(params).map_err(|error| failed(json::reason(&error)))?;
    let Params { kind, name, arguments, bucket, key, value, delta, skip } = params;
    let operation = match method.strip_prefix("toolcell/").unwrap_or_default() {
        "meta" => return Ok(host.ask(RequestMeta).await.unwrap_or_else(|| "{}".into())),
        "can-ask" => return Ok(host.ask(CanAsk(text::name(&kind))).await.unwrap_or(false).to_string()),
        "list-tools" => return use_tools(host, ToolRequest::List).await,
        "call-tool" => {
            let arguments = arguments.map_or("{}", RawValue::get).to_owned();
            return use_tools(host, ToolRequest::Call { name, arguments }).await;
        }
        "get" => StoreOperation::Get,
        "put" => {
            let bytes = value.map(|text| BASE64_STANDARD.decode(text)).transpose();
            StoreOperation::Put(bytes.map_err(|error| failed(error.to_string()))?.map(Into::into))
        }
        "increment" => StoreOperation::Increment { delta, is_signed: false },
        "keys" => StoreOperation::Keys { skip },
        _ => return Err(failed("this toolcell does not know the request; upgrade it".into())),
    };
    let request = StoreRequest { bucket, key, operation };
    let answer = if request.is_too_long() { Some(Err(StoreFailure::TooLong)) } else { host.ask(request).await };
    let answer = answer.unwrap_or(Err(StoreFailure::Denied)).map_err(|failure| match failure {
        StoreFailure::Denied => json!({ "kind": "denied", "message": failure.to_string() }),
        _ => failed(failure.to_string()),
    })?;
    let (value, has_more) =
        (answer.value.map(|bytes| BASE64_STANDARD.encode(bytes)), answer.keys.len() as u64 == KEYS_PER_PAGE);
    Ok(json!({ "value": value, "number": answer.number, "keys": answer.keys, "hasMore": has_more }).to_string())
}

async fn use_tools(host: &HostPort, request: ToolRequest) -> Result<String, Value> {
    let answer = host.ask(request).await.unwrap_or_else(|| Err(ToolErrorKind::Failed.with("the call has ended")));
    answer.map_err(|error| json!({ "kind": error.kind.name(), "message": error.message }))
}

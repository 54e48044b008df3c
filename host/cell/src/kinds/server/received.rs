//! What a server sends, which is as untrusted as the server.

use super::message::STATELESS;
use super::nulls;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolcell_core::returned::{Failure, parts};
use toolcell_core::services::client::{Level, Notice};
use toolcell_core::{CallScope, Fault, Input, Reservation, Returned, text};

/// The `result` or the `error` of a reply, as JSON.
pub(super) type Reply = Result<String, String>;

/// One JSON-RPC message of any kind.
#[derive(Deserialize)]
pub(super) struct Received<'a> {
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    pub(super) method: Option<String>,
    #[serde(borrow)]
    pub(super) params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl<'a> Received<'a> {
    pub(super) fn parse(json: &'a str) -> Option<Self> {
        json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok()).flatten()
    }

    pub(super) fn notification(method: &str, params: Option<&'a RawValue>) -> Self {
        Self { id: None, method: Some(method.into()), params, result: None, error: None }
    }

    pub(super) fn reply(&self) -> Option<Reply> {
        let text = |json: &RawValue| json.get().to_owned();
        self.error.map(text).map(Err).or_else(|| self.result.map(text).map(Ok))
    }

    /// What a notification says for the client, with the number of its request if it is progress.
    pub(super) fn notice(&self) -> Option<(Notice, Option<u64>)> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params<'a> {
            #[serde(borrow)]
            progress_token: Option<&'a RawValue>,
            progress: Option<f64>,
            total: Option<f64>,
            message: Option<String>,
            level: Option<&'a str>,
            #[serde(borrow)]
            data: Option<&'a RawValue>,
            uri: Option<String>,
        }

        let params = self.params.map_or(Some(Params::default()), |json| serde_json::from_str(json.get()).ok())?;
        let Params { progress_token, progress, total, message, level, data, uri } = params;
        let notice = match self.method.as_deref()?.strip_prefix("notifications/")? {
            "progress" => Notice::Progress { done: progress?, total, message },
            "message" => Notice::Log { level: Level::named(level?)?, json: data?.get().into() },
            "resources/updated" => Notice::ResourceUpdated(uri?),
            "toolcell/work-pending" => Notice::WorkPending,
            other => Notice::ListChanged(other.strip_suffix("/list_changed")?.into()),
        };
        Some((notice.shortened(), progress_token.and_then(number_of)))
    }
}

/// Some servers send a number back as a string.
pub(super) fn number_of(id: &RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}

pub(super) fn returned(scope: &CallScope, input: &Input, reply: Reply) -> Result<Returned, Fault> {
    Ok(match (reply, input) {
        // A server that cannot complete has nothing to suggest.
        (reply, Input::Completion { .. }) => suggestions(scope, reply.as_deref().unwrap_or("{}"))?,
        (Ok(result), _) => Returned::Json(nulls::remove_from_text(scope, result)?),
        (Err(error), _) => Returned::Failed(Failure::Json(error)),
    })
}

fn suggestions(scope: &CallScope, json: &str) -> Result<Returned, Fault> {
    let (result, _memory) = nulls::parse(scope, json)?;
    let completion = &result["completion"];
    let values = completion["values"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Ok(Returned::Suggestions {
        values: parts(values.map(String::from))?,
        total: completion["total"].as_u64().and_then(|total| total.try_into().ok()),
        has_more: completion["hasMore"] == true,
    })
}

/// The result of a request that toolcell makes for itself, for which an error is a fault.
pub(super) fn result_of(scope: &CallScope, reply: Reply) -> Result<(Value, Reservation), Fault> {
    let json = reply.map_err(|error| Fault::invalid_result(format_args!("the error {}", text::line(&error, 300))))?;
    let (result, memory) = nulls::parse(scope, &json)?;
    result.is_object().then_some((result, memory)).ok_or_else(|| Fault::invalid_result("it is no JSON object"))
}

/// The revision that the result of `initialize` or of `server/discover` settles on.
pub(super) fn revision_in(result: &Value) -> Option<&str> {
    let is_revision = |text: &&str| text.len() <= 32 && text.bytes().all(|byte| byte.is_ascii_graphic());
    let is_stateless = result["supportedVersions"].as_array().is_some_and(|all| all.contains(&STATELESS.into()));
    if is_stateless { Some(STATELESS) } else { result["protocolVersion"].as_str().filter(is_revision) }
}

//! The form of a record. docs/everyday.md describes its members.

use crate::config::Caller;
use crate::invoke::summary::{Ending, Summary, millis};
use serde::Serialize;
use serde_json::Value;
use std::time::{Duration, SystemTime};
use toolcell_core::{Denial, Digest, Lacking, List, MAX_FILES_NAMED, Remedy, text};

/// The version of the records.
const VERSION: u32 = 1;
const MAX_ARGUMENTS: usize = 16 * 1024;

#[derive(Default, Serialize)]
pub(in crate::invoke) struct Line<'a> {
    version: u32,
    time: String,
    caller: &'a str,
    method: &'a str,
    component: &'a str,
    digest: Option<&'a Digest>,
    isolation: Option<String>,
    tool: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    listed_as: Option<String>,
    outcome: &'a str,
    duration_ms: f64,
    peak_memory: usize,
    origins: Vec<String>,
    denials: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lacking: Vec<&'a Lacking>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    files_written: &'a [String],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    more_files_written: bool,
    #[serde(flatten)]
    fault: Option<FaultMembers<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments_start: Option<&'a str>,
}

#[derive(Serialize)]
struct FaultMembers<'a> {
    kind: &'a str,
    incident: Option<&'a str>,
    message: Option<&'a str>,
    backtrace: &'a [String],
}

impl<'a> Line<'a> {
    pub(in crate::invoke) fn of_call(summary: &Summary<'a>) -> Self {
        let &Summary { info, id, ending, incident, usage, elapsed } = summary;
        let item = &info.item;
        let lacking =
            |denial: &'a Denial| if let Remedy::Offer(lacking) = &denial.remedy { Some(lacking) } else { None };
        let kind = if let Ending::Fault(kind) = ending { Some(kind.as_str()) } else { None };
        Self {
            method: info.method,
            component: item.owner().as_str(),
            digest: Some(&item.component.build.digest),
            isolation: Some(item.component.policy.limits().isolation.to_string()),
            tool: item.name(),
            listed_as: matches!(item.list, List::Tools | List::Prompts).then(|| item.listed_name()),
            peak_memory: usage.peak_memory,
            origins: usage.origins.iter().map(ToString::to_string).collect(),
            denials: usage.denials.iter().map(|denial| denial.request.as_str()).collect(),
            lacking: usage.denials.iter().filter_map(lacking).collect(),
            files_written: &usage.files_written[..usage.files_written.len().min(MAX_FILES_NAMED)],
            more_files_written: usage.files_written.len() > MAX_FILES_NAMED,
            fault: kind.map(|kind| FaultMembers {
                kind,
                incident: incident.map(|it| it.id.as_str()),
                message: incident.map(|it| it.fault.message.as_str()),
                backtrace: incident.map_or(&[], |it| &it.fault.backtrace.0),
            }),
            id,
            parent: info.parent.as_ref().map(|parent| parent.id.as_str()),
            traceparent: info.traceparent.as_deref(),
            ..Self::new(&info.caller, ending, elapsed)
        }
    }

    /// The search is the host's own tool, so it has no file and no cell.
    pub(in crate::invoke) fn of_search(caller: &'a Caller, ending: Ending, elapsed: Duration) -> Self {
        let listed_as = Some("toolcell_search".into());
        Self {
            method: "tools/call",
            component: "toolcell",
            tool: "search",
            listed_as,
            ..Self::new(caller, ending, elapsed)
        }
    }

    fn new(caller: &'a Caller, ending: Ending, elapsed: Duration) -> Self {
        Self {
            version: VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now() - elapsed).to_string(),
            caller: caller.name(),
            outcome: ending.as_str(),
            duration_ms: millis(elapsed),
            ..Self::default()
        }
    }

    pub(super) fn with_arguments(self, json: Option<&'a str>) -> Self {
        let kept = json.map(|json| &json[..json.floor_char_boundary(MAX_ARGUMENTS)]);
        let arguments = kept.and_then(|kept| serde_json::from_str(kept).ok());
        Self { arguments_start: kept.filter(|_| arguments.is_none()), arguments, ..self }
    }

    /// It ends with its line break.
    pub(super) fn to_text(&self) -> String {
        let json = serde_json::to_string(self).expect("a record is JSON");
        [&text::visible_json(&json), "\n"].concat()
    }
}

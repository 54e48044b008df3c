//! What the operator learns of each call, however it ends: log lines, metrics and an audit record.

use super::audit::Ticket;
use super::dispatch::Request;
use crate::catalog::Item;
use crate::digest::random_hex;
use crate::jsonrpc::{Error, code};
use crate::sandbox::{Denial, Fault, FaultKind, Usage};
use crate::text;
use http::HeaderName;
use serde_json::json;
use std::time::Instant;

static TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ending {
    Ok,
    /// The guest's own error.
    Error,
    InputRequired,
    /// The request was refused before a guest started.
    Invalid,
    Throttled,
    Busy,
    Cancelled,
    Fault(FaultKind),
}

impl Ending {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::InputRequired => "input_required",
            Self::Invalid => "invalid",
            Self::Throttled => "throttled",
            Self::Busy => "busy",
            Self::Cancelled => "cancelled",
            Self::Fault(_) => "fault",
        }
    }
}

/// Reports when it is dropped, which is all that happens to a cancelled call.
pub(super) struct Record<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) item: &'a Item,
    pub(super) ending: Ending,
    pub(super) usage: Usage,
    pub(super) incident: Option<String>,
    pub(super) started: Instant,
    ticket: Option<Ticket>,
}

impl<'a> Record<'a> {
    pub(super) async fn begin(request: &'a Request<'a>, item: &'a Item) -> Result<Self, Error> {
        let unrecorded = || Error::new(code::UNAVAILABLE, "the server is stopping, as it cannot write its audit file");
        let ticket = match &request.server.audit {
            Some(audit) => Some(audit.reserve().await.ok_or_else(unrecorded)?),
            None => None,
        };
        Ok(Self {
            request,
            item,
            ending: Ending::Cancelled,
            usage: Usage::default(),
            incident: None,
            started: Instant::now(),
            ticket,
        })
    }

    /// Logs a fault, and gives the error that the client gets for it.
    pub(super) fn fault(&mut self, fault: Fault) -> Error {
        let (incident, kind) = (random_hex::<8>(), fault.kind.as_str());
        let (component, tool) = (self.item.owner().as_str(), text::name(self.item.name()));
        let message = format!("{component}/{tool} {}", fault.message);
        let backtrace = Some(fault.backtrace.join("\n")).filter(|frames| !frames.is_empty());
        let (stderr, traceparent, caller) =
            (printed(&self.usage.stderr), self.traceparent(), self.request.exchange.caller.id.as_deref());
        tracing::error!(incident, kind, component, tool, caller, traceparent, stderr, backtrace, "{message}");
        let data = json!({ "kind": kind, "component": component, "tool": tool, "incident": incident });
        (self.ending, self.incident) = (Ending::Fault(fault.kind), Some(incident));
        Error::new(code::INTERNAL_ERROR, message).with_data(data)
    }

    /// What a failed call was denied, in words for the client. `error` is what the guest said of it.
    pub(super) fn denials(&mut self, error: &str) -> Option<String> {
        // With no folder a guest's libc refuses by itself, and the host sees only that it looked.
        let misses_a_file =
            |text: &str| ["No such file", "pre-opened", "os error 44"].iter().any(|words| text.contains(words));
        if self.usage.looked_for_folders && (misses_a_file(error) || misses_a_file(&self.usage.stderr)) {
            let remedy = "fs = [{ host = \"...\", guest = \"/data\" }]".into();
            self.usage.denials.push(Denial { request: "reading or writing files".into(), remedy });
        }
        let requests: Vec<_> = self.usage.denials.iter().map(|denial| denial.request.as_str()).collect();
        (!requests.is_empty())
            .then(|| format!("toolcell denied {}; only the operator can grant that", requests.join(", and ")))
    }

    /// The client's, from `_meta` or the header, if it has the form that W3C Trace Context gives it.
    pub(super) fn traceparent(&self) -> Option<&'a str> {
        let from_meta = self.request.meta.traceparent.map(|json| json.trim_matches('"'));
        let from_header = || self.request.exchange.headers.as_ref()?.get(&TRACEPARENT)?.to_str().ok();
        let is_valid = |text: &&str| {
            text.split('-').map(str::len).eq([2, 32, 16, 2])
                && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
        };
        from_meta.or_else(from_header).filter(is_valid)
    }

    fn log(&self, millis: f64) {
        let (component, traceparent, caller) =
            (self.item.owner().as_str(), self.traceparent(), self.request.exchange.caller.id.as_deref());
        let tool = || text::name(self.item.name());
        for Denial { request, remedy } in &self.usage.denials {
            let how = if remedy.starts_with("no grant") {
                remedy.clone()
            } else {
                format!("to allow it, add under [components.{component}]: {remedy}")
            };
            tracing::warn!(component, tool = tool(), caller, traceparent, "denied {request}; {how}");
        }
        // A fault's line has had the end of stderr already.
        let (stdout, stderr) =
            (printed(&self.usage.stdout), printed(&self.usage.stderr).filter(|_| self.incident.is_none()));
        if stdout.is_some() || stderr.is_some() {
            tracing::info!(
                component,
                tool = tool(),
                incident = self.incident,
                traceparent,
                stdout,
                stderr,
                "the guest printed"
            );
        }
        let outcome = self.ending.as_str();
        // A line for every call would cost more than the call. A traced one has asked for it.
        if traceparent.is_some() {
            tracing::info!(component, tool = tool(), caller, traceparent, outcome, millis, "call");
        } else {
            tracing::debug!(component, tool = tool(), caller, outcome, millis, "call");
        }
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.ending = Ending::Fault(FaultKind::Host);
        }
        let elapsed = self.started.elapsed();
        self.log(elapsed.as_micros() as f64 / 1000.0);
        if let Some(metrics) = &self.request.server.metrics {
            metrics.observe(self.item, self.ending, elapsed);
        }
        if let Some(ticket) = self.ticket.take() {
            ticket.write(self, elapsed);
        }
    }
}

/// For a field of a log line, where line breaks are escaped.
fn printed(output: &str) -> Option<String> {
    (!output.is_empty()).then(|| text::block(output))
}

/// For a bug of ours. The panic hook has logged where it was.
pub(super) fn host_fault(what: &str) -> Error {
    let (incident, kind) = (random_hex::<8>(), FaultKind::Host.as_str());
    tracing::error!(incident, kind, "the host {what} while handling a request; please report this");
    let data = json!({ "kind": kind, "component": null, "tool": null, "incident": incident });
    Error::new(code::INTERNAL_ERROR, "the host failed while handling this request").with_data(data)
}

//! What the operator learns of each call, however it ends: log lines, metrics and a line in the trail.

use super::metrics::Metrics;
use super::summary::{Ending, Summary, millis};
use super::trail::{Line, Place};
use super::{CallError, CallInfo, CallOutcome, Incident, Parent};
use opentelemetry::KeyValue;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::oneshot;
use toolcell_core::{CallScope, FaultKind, Usage, random_hex, text};

/// One that is dropped before it is closed reports a cancelled call, since dropping is all that happens to those.
pub(super) struct Record<'a> {
    pub(super) scope: Arc<CallScope>,
    /// The call as those that it makes see it, if it is granted any.
    pub(super) as_parent: Option<Arc<Parent>>,
    info: &'a CallInfo,
    started: Instant,
    metrics: Option<&'a Metrics>,
    /// This is taken when the record is closed.
    place: Option<Place<'a>>,
    receipt: Option<oneshot::Receiver<()>>,
}

impl<'a> Record<'a> {
    pub(super) fn new(
        info: &'a CallInfo,
        scope: Arc<CallScope>,
        metrics: Option<&'a Metrics>,
        place: Place<'a>,
    ) -> Self {
        let as_parent = (!info.item.component.settings.calls.is_empty()).then(|| {
            Arc::new(Parent {
                id: random_hex::<8>(),
                scope: scope.clone(),
                parent: info.parent.clone(),
                calls_made: 0.into(),
            })
        });
        Self { scope, as_parent, info, started: Instant::now(), metrics, place: Some(place), receipt: None }
    }

    pub(super) fn close(&mut self, outcome: &Result<CallOutcome, CallError>) -> Usage {
        let mut usage = self.take_usage();
        let has_failed = !matches!(Ending::of(outcome), Ending::Ok | Ending::InputRequired);
        let missed = usage.missed_path.take().filter(|missed| has_failed && !usage.denials.contains(missed));
        usage.denials.extend(missed);
        let incident = if let Err(CallError::Fault(incident)) = outcome { Some(&**incident) } else { None };
        self.report(Ending::of(outcome), incident, &usage);
        usage
    }

    pub(super) fn close_as(&mut self, ending: Ending) {
        let usage = self.take_usage();
        self.report(ending, None, &usage);
    }

    /// Waits until a closed record is in the audit file, if there is one.
    pub(super) async fn written(&mut self) -> Result<(), CallError> {
        let Some(receipt) = self.receipt.take() else { return Ok(()) };
        receipt.await.map_err(|_| CallError::Unrecorded)
    }

    fn take_usage(&self) -> Usage {
        Usage { peak_memory: self.scope.memory.peak(), ..self.scope.usage.take_usage() }
    }

    fn report(&mut self, ending: Ending, incident: Option<&Incident>, usage: &Usage) {
        let Some(place) = self.place.take() else { return };
        let summary = Summary {
            info: self.info,
            id: self.as_parent.as_ref().map(|call| call.id.as_str()),
            ending,
            incident,
            usage,
            elapsed: self.started.elapsed(),
        };
        if let Some(incident) = incident {
            log_fault(incident, &summary);
        }
        log_usage(&summary);
        self.info.span.set(|| span_attributes(&summary));
        if let Some(metrics) = self.metrics {
            metrics.observe(&summary);
        }
        self.receipt = place.write(|| Line::of_call(&summary), self.info.arguments.as_ref().map(|json| json.get()));
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        if self.place.is_some() {
            self.close_as(if std::thread::panicking() { Ending::Fault(FaultKind::Host) } else { Ending::Cancelled });
        }
    }
}

fn span_attributes(summary: &Summary) -> Vec<KeyValue> {
    let Summary { info, ending, .. } = summary;
    let mut attributes = vec![
        KeyValue::new("toolcell.component", info.item.owner().shared().clone()),
        KeyValue::new("toolcell.outcome", ending.as_str()),
    ];
    attributes.extend(info.caller.id.clone().map(|caller| KeyValue::new("toolcell.caller", caller)));
    attributes.extend(summary.incident.map(|incident| KeyValue::new("toolcell.incident", incident.id.clone())));
    if let Ending::Fault(kind) = ending {
        attributes.push(KeyValue::new("toolcell.fault.kind", kind.as_str()));
    }
    attributes
}

fn log_fault(Incident { id, fault }: &Incident, summary: &Summary) {
    let item = &summary.info.item;
    let backtrace = Some(fault.backtrace.0.join("\n")).filter(|frames| !frames.is_empty());
    let stderr = printed(&summary.usage.stderr);
    let name = format!("{}/{}", item.owner(), text::name(item.name()));
    tracing::error!(incident = id.as_str(), kind = fault.kind.as_str(), stderr, backtrace, "{name} {}", fault.message);
}

fn log_usage(summary: &Summary) {
    let component = summary.info.item.owner();
    for denial in &summary.usage.denials {
        tracing::warn!("{}", denial.explain(component));
    }
    let stdout = printed(&summary.usage.stdout);
    // A fault's line has had the end of stderr already.
    let stderr = printed(&summary.usage.stderr).filter(|_| summary.incident.is_none());
    if stdout.is_some() || stderr.is_some() {
        tracing::info!(incident = summary.incident.map(|it| it.id.as_str()), stdout, stderr, "the guest printed");
    }
    let outcome = summary.ending.as_str();
    // A line for every call would cost more than the call. One that is traced has asked for it.
    if summary.info.traceparent.is_some() {
        tracing::info!(outcome, millis = millis(summary.elapsed), "call");
    } else {
        tracing::debug!(outcome, millis = millis(summary.elapsed), "call");
    }
}

/// The output as a field of a log line, where its line breaks will be escaped.
fn printed(output: &str) -> Option<String> {
    (!output.is_empty()).then(|| text::block(output))
}

//! The calls that a tool makes of other tools. Each takes the whole way of any call, as the same caller.

use super::{Approval, Call, CallError, CallInfo, CallOutcome, Finished, Parent, Peer, Unapproved};
use crate::catalog::{Catalog, Item};
use crate::config::Caller;
use crate::outcome::{Complete, Failure};
use crate::services::NestedCalls;
use crate::telemetry::SpanHandle;
use futures_util::future::BoxFuture;
use opentelemetry::trace::SpanKind;
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use toolcell_core::json::{self, Extent, SharedText};
use toolcell_core::services::tools::{ToolAnswer, ToolError, ToolErrorKind, ToolRequest};
use toolcell_core::{Allow, CallScope, ComponentName, Input, Lacking, List, Remedy, lane, text};

/// The way back into the invoker, which makes a [`Nested`] for each call that may have one.
pub(super) trait Invoke: Send + Sync {
    fn invoke_nested(self: Arc<Self>, call: Call) -> BoxFuture<'static, Finished>;
    fn charge_rate(&self, caller: &Caller) -> Result<(), CallError>;
}

pub(super) struct Nested {
    pub(super) invoker: Arc<dyn Invoke>,
    pub(super) catalog: Catalog,
    pub(super) parent: Arc<Parent>,
    pub(super) caller: Arc<Caller>,
    pub(super) peer: Arc<dyn Peer>,
    /// What the component was granted when its call began.
    pub(super) granted: Vec<Allow>,
    pub(super) span: SpanHandle,
    pub(super) traceparent: Option<String>,
    /// The calls run in the slot of the one that makes them, so they take turns even if a worker asks for many.
    pub(super) turn: tokio::sync::Mutex<()>,
}

impl NestedCalls for Nested {
    fn serve(self: Arc<Self>, request: ToolRequest) -> BoxFuture<'static, ToolAnswer> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            lane::step_aside().await;
            self.count()?;
            if self.caller.has_lapsed() {
                return Err(
                    ToolErrorKind::Failed.with("the caller's token has expired, or its rights have been changed")
                );
            }
            let answer = match request {
                ToolRequest::List => Ok(self.list().await),
                ToolRequest::Call { name, arguments } => self.call(&name, arguments).await,
            };
            // The outer call's own deadline is about to end it, and it must not get to make something of the error.
            if self.scope().time_left().is_zero() {
                std::future::pending::<()>().await;
            }
            let json = answer?;
            let _fits = self
                .scope()
                .memory
                .reserve(json.len())
                .map_err(|fault| ToolErrorKind::Limit.with(format!("taking the result {fault}")))?;
            Ok(json)
        })
    }
}

impl Nested {
    fn scope(&self) -> &CallScope {
        &self.parent.scope
    }

    /// Every try counts, and so does a list, against the limit of this call and of each that led to it.
    fn count(&self) -> Result<(), ToolError> {
        for call in self.parent.chain() {
            let limit = call.scope.limits().max_nested_calls;
            if call.calls_made.fetch_add(1, Relaxed) >= limit.0 {
                return Err(beyond("one call has led to more calls than", limit, "max-nested-calls"));
            }
        }
        Ok(())
    }

    /// A grant that an edit has taken away ends at once, and one that it has added is for the next call.
    fn is_granted(&self, item: &Item) -> bool {
        let covers = |patterns: &[Allow]| patterns.iter().any(|pattern| pattern.matches(item.owner(), item.name()));
        covers(&self.granted)
            && self.catalog.config_has(|config| covers(&config.settings(&self.scope().policy.name).calls))
    }

    fn is_callable(&self, item: &Item) -> bool {
        self.is_granted(item) && self.caller.may_use(item.owner(), item.name())
    }

    async fn list(&self) -> String {
        let snapshot = self.catalog.loaded(&self.caller).await;
        let callable = snapshot.list(List::Tools).iter().filter(|(_, item)| self.is_callable(item));
        let named = |(name, item): (&String, &Item)| {
            let mut entry = item.entry().clone();
            entry.insert("name".into(), name.as_str().into());
            Value::Object(entry).to_string()
        };
        format!("[{}]", callable.map(named).collect::<Vec<_>>().join(","))
    }

    async fn call(&self, name: &str, arguments: String) -> ToolAnswer {
        let limits = self.scope().limits();
        if self.parent.chain().count() > limits.max_nesting.0 {
            return Err(beyond("tools have called tools on more levels than", limits.max_nesting, "max-nesting"));
        }
        let is_object = arguments.starts_with('{') && Extent::of(arguments.as_bytes()).depth <= limits.max_depth.0;
        if !is_object || json::vet(&arguments).is_err() {
            return Err(ToolErrorKind::InvalidArguments.with("the arguments must be a JSON object, within `max-depth`"));
        }
        let _arguments_memory = self
            .scope()
            .memory
            .reserve(arguments.len())
            .map_err(|fault| ToolErrorKind::Limit.with(format!("the call {fault}")))?;
        let item = self.catalog.find(List::Tools, name, &self.caller).await.ok_or_else(|| self.miss(name))?;
        if !self.is_granted(&item) {
            if self.caller.may_use(item.owner(), item.name()) {
                let lacking = Lacking::Calls(format!("{}/{}", item.owner(), item.name()));
                self.scope().usage.deny(format!("calling `{}`", text::name(name)), Remedy::offer(lacking));
            }
            return Err(self.miss(name));
        }
        let span = self.span.child(SpanKind::Internal, String::new);
        span.name_tool(name);
        let arguments = SharedText::new(arguments);
        let info = CallInfo {
            item: item.clone(),
            caller: self.caller.clone(),
            method: "tools/call",
            arguments: Some(arguments.clone()),
            traceparent: self.traceparent.clone(),
            span: span.handle(),
            parent: Some(self.parent.clone()),
        };
        let call = Call {
            info,
            input: Input::Tool(arguments),
            answers: None,
            approval: Approval::Unasked,
            arrival: None,
            peer: self.peer.for_nested(&item.component),
        };
        let Finished { outcome, .. } = self.invoker.clone().invoke_nested(call).await;
        match outcome {
            Ok(CallOutcome::Complete { result, .. }) => {
                if result.is_error() {
                    span.fail(|| "tool_error".into());
                }
                Ok(as_json(result))
            }
            Ok(CallOutcome::InputRequired { .. }) => Err(cannot_ask(name)),
            Err(failure) => {
                Err(self.explain(name, failure)).inspect_err(|error| span.fail(|| error.kind.name().into()))
            }
        }
    }

    fn explain(&self, name: &str, failure: CallError) -> ToolError {
        match failure {
            CallError::Forbidden | CallError::LacksScope(_) => self.not_found(name),
            CallError::Throttled(rate, _) => beyond("the caller has made more calls than", rate, "caller-rate"),
            CallError::Busy(busy) => ToolErrorKind::Busy.with(busy.to_string()),
            CallError::Unrecorded => ToolErrorKind::Busy.with("the server is stopping"),
            CallError::BadArguments(why) | CallError::Failed(Failure::InvalidParams(why)) => {
                ToolErrorKind::InvalidArguments.with(why)
            }
            CallError::Failed(Failure::Internal(message) | Failure::Other { message, .. }) => {
                ToolErrorKind::Failed.with(message)
            }
            CallError::Failed(Failure::NotFound) => self.not_found(name),
            CallError::Unanswered(_) => cannot_ask(name),
            CallError::Unapproved(why @ Unapproved::Declined) => ToolErrorKind::Failed.with(format!("`{name}` {why}")),
            CallError::Unapproved(why) => ToolErrorKind::InputRequired.with(format!("`{name}` {why}")),
            CallError::Fault(incident) => {
                ToolErrorKind::Fault.with(format!("`{name}` {} (incident {})", incident.fault, incident.id))
            }
        }
    }

    /// It counts against the caller's rate as a forbidden call does, or the rate would tell the two apart.
    fn miss(&self, name: &str) -> ToolError {
        self.explain(name, self.invoker.charge_rate(&self.caller).err().unwrap_or(CallError::Forbidden))
    }

    /// What may not be called looks the same as what does not exist.
    fn not_found(&self, name: &str) -> ToolError {
        let snapshot = self.catalog.now_for(&self.caller);
        let may_call = |owner: &ComponentName, tool: &str| {
            self.caller.may_use(owner, tool) && self.granted.iter().any(|pattern| pattern.matches(owner, tool))
        };
        // The reason can name paths and variables of the host's, which are not for a guest.
        if snapshot.why_set_aside(name, may_call).is_some() {
            let why = "its component is not served; a direct call of it, or toolcell's log, says why";
            return ToolErrorKind::NotFound.with(format!("`{}` cannot be used now, as {why}", text::name(name)));
        }
        let callable = snapshot.list(List::Tools).iter().filter(|(_, item)| self.is_callable(item));
        let hint = text::nearest(name, callable.map(|(name, _)| name.as_str()))
            .map(|meant| format!("; did you mean `{meant}`?"));
        ToolErrorKind::NotFound.with(format!(
            "there is no tool `{}` that can be called here{}",
            text::name(name),
            hint.unwrap_or_default()
        ))
    }
}

fn beyond(did: &str, limit: impl std::fmt::Display, setting: &str) -> ToolError {
    ToolErrorKind::Limit.with(format!("{did} {limit}, the limit that `{setting}` sets"))
}

/// An answer would run the outer tool again from its start, with all that it has done so far.
fn cannot_ask(name: &str) -> ToolError {
    ToolErrorKind::InputRequired
        .with(format!("`{name}` needs the user's input, which it cannot get when another tool calls it"))
}

fn as_json(result: Complete) -> String {
    #[derive(serde::Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Whole {
        content: Vec<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        structured_content: Option<Box<serde_json::value::RawValue>>,
        #[serde(flatten)]
        members: serde_json::Map<String, Value>,
    }
    let content = result.content.into_iter().flatten().map(Value::from).collect();
    serde_json::to_string(&Whole { content, structured_content: result.structured, members: result.members })
        .expect("a result is JSON")
}

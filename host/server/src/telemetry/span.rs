//! One span of a trace.

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

/// This is empty while export is off.
pub(super) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub(crate) fn is_exporting() -> bool {
    TRACER.get().is_some()
}

/// The span ends when this is dropped, whoever still has a handle.
#[derive(Default)]
pub(crate) struct Span(SpanHandle);

/// Adds to a span. Its methods take closures, so that nothing is formatted while export is off.
#[derive(Clone, Default)]
pub(crate) struct SpanHandle(Option<Arc<Context>>);

impl Span {
    /// The span of a client's request, under the client's own span if it names one.
    pub(crate) fn of_request<'a>(name: impl FnOnce() -> String, traceparent: impl FnOnce() -> Option<&'a str>) -> Self {
        let Some(tracer) = TRACER.get() else { return Self::default() };
        let carrier = HashMap::<_, _>::from_iter(traceparent().map(|text| ("traceparent".to_owned(), text.to_owned())));
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
        Self::start(tracer, name(), SpanKind::Server, &parent)
    }

    pub(crate) fn handle(&self) -> SpanHandle {
        self.0.clone()
    }

    fn start(tracer: &SdkTracer, name: String, kind: SpanKind, parent: &Context) -> Self {
        let span = tracer.span_builder(name).with_kind(kind).start_with_context(tracer, parent);
        Self(SpanHandle(Some(Arc::new(parent.with_span(span)))))
    }
}

impl std::ops::Deref for Span {
    type Target = SpanHandle;

    fn deref(&self) -> &SpanHandle {
        &self.0
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let SpanHandle(Some(context)) = &self.0 {
            context.span().end();
        }
    }
}

impl SpanHandle {
    pub(crate) fn child(&self, kind: SpanKind, name: impl FnOnce() -> String) -> Span {
        TRACER
            .get()
            .zip(self.0.as_ref())
            .map(|(tracer, parent)| Span::start(tracer, name(), kind, parent))
            .unwrap_or_default()
    }

    pub(crate) fn rename(&self, name: impl FnOnce() -> String) {
        if let Some(context) = &self.0 {
            context.span().update_name(name());
        }
    }

    pub(crate) fn set<I: IntoIterator<Item = KeyValue>>(&self, attributes: impl FnOnce() -> I) {
        if let Some(context) = &self.0 {
            context.span().set_attributes(attributes());
        }
    }

    /// Marks it as the call of a tool, as OpenTelemetry's conventions for MCP do.
    pub(crate) fn name_tool(&self, name: &str) {
        self.rename(|| format!("tools/call {name}"));
        self.set(|| {
            [KeyValue::new("gen_ai.operation.name", "execute_tool"), KeyValue::new("gen_ai.tool.name", name.to_owned())]
        });
    }

    /// The status has no description, since an error's message may quote arguments.
    pub(crate) fn fail(&self, error_type: impl FnOnce() -> String) {
        if let Some(context) = &self.0 {
            context.span().set_attribute(KeyValue::new("error.type", error_type()));
            context.span().set_status(Status::error(""));
        }
    }
}

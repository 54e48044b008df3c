//! Traces, exported by OTLP when the standard `OTEL_*` variables ask for that.
//!
//! These spans are apart from those of `tracing`, which only lend their fields to log lines. So nothing that is logged,
//! such as what a guest printed, can reach a collector, and with export off a span is one empty `Option`.

mod export;
mod span;

pub(crate) use export::Export;
pub(crate) use span::{Span, SpanHandle, is_exporting};

//! A server's log: one line for each event, with the fields of the request and the call that it is part of.
//!
//! tracing-subscriber's own formatter nests those fields where log readers expect them flat. It also formats them
//! whenever a span is made, though hardly any call logs a line.

use super::Spool;
use crate::terminal::{BAD, GOOD, WARN};
use serde_json::{Map, Value};
use std::fmt::{Debug, Write};
use std::io::IsTerminal;
use std::time::SystemTime;
use toolcell_core::text;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

pub(super) struct Lines {
    format: Format,
    has_colour: bool,
    spool: Spool,
}

impl Lines {
    pub(super) fn new(format: Format, spool: Spool) -> Self {
        let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        Self { format, has_colour, spool }
    }

    fn as_text(&self, time: &str, level: Level, mut fields: Map<String, Value>) -> String {
        let style = match level {
            _ if !self.has_colour => anstyle::Style::new(),
            Level::ERROR => BAD,
            Level::WARN => WARN,
            _ => GOOD,
        };
        let message = fields.shift_remove("message").unwrap_or_default();
        let mut line = format!("{time} {style}{level:>5}{style:#} {}", message.as_str().unwrap_or_default());
        for (name, value) in fields {
            let _ = write!(line, " {name}={value}");
        }
        line
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = SpanFields { values: String::with_capacity(64), ends: Vec::with_capacity(4) };
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = EventFields(Map::new());
        event.record(&mut fields);
        let EventFields(mut fields) = fields;
        for span in context.event_scope(event).into_iter().flatten() {
            for (name, value) in span.extensions().get::<SpanFields>().into_iter().flat_map(SpanFields::iter) {
                // Clients and guests choose these values.
                fields.entry(name).or_insert_with(|| text::line(value, 300).into());
            }
        }
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        let level = *event.metadata().level();
        let line = match self.format {
            Format::Text => self.as_text(&time, level, fields),
            Format::Json => {
                let head = [("timestamp".to_owned(), time.into()), ("level".to_owned(), level.as_str().into())];
                Value::Object(head.into_iter().chain(fields).collect()).to_string()
            }
        };
        self.spool.write(line + "\n");
    }
}

/// The values of a span's fields, one after the other in one allocation.
struct SpanFields {
    values: String,
    /// Each field's name, and where its value ends.
    ends: Vec<(&'static str, usize)>,
}

impl SpanFields {
    fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.ends.iter().scan(0, |start, (name, end)| Some((*name, &self.values[std::mem::replace(start, *end)..*end])))
    }
}

impl Visit for SpanFields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.values.push_str(value);
        self.ends.push((field.name(), self.values.len()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

struct EventFields(Map<String, Value>);

impl Visit for EventFields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

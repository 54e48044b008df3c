//! The log of any command but `serve`: what went wrong, and what a guest printed.

use crate::terminal::{self, BAD, DIM, WARN};
use std::fmt::Debug;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

pub(super) struct ForPerson;

#[derive(Default)]
struct Fields {
    message: String,
    blocks: Vec<String>,
    is_fault: bool,
}

impl<S: Subscriber> Layer<S> for ForPerson {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        match *event.metadata().level() {
            // The command reports a call's fault itself, from the reply.
            Level::ERROR if !fields.is_fault => terminal::say(format_args!("{BAD}error:{BAD:#} {}", fields.message)),
            Level::WARN => terminal::say(format_args!("{WARN}warning:{WARN:#} {}", fields.message)),
            _ => {}
        }
        fields.blocks.iter().for_each(terminal::say);
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, text: &str) {
        match field.name() {
            name @ ("stdout" | "stderr" | "backtrace") => {
                self.blocks.push(format!("{DIM}{name}:{DIM:#}\n  {}", text.replace('\n', "\n  ")));
            }
            name => self.is_fault |= name == "kind",
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "message" {
            self.message = format!("{value:?}");
        }
    }
}

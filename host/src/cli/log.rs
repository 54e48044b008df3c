//! The log, on stderr alone.

use super::terminal::{self, BAD, DIM, WARN};
use std::fmt::Debug;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// Lines that may wait for stderr. Any more are dropped, so that a stalled reader stalls no call.
const BACKLOG: usize = 1024;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

#[derive(Default)]
pub(super) struct Log(Option<Spool>);

#[derive(Clone)]
struct Spool {
    queue: SyncSender<Entry>,
    dropped: Arc<AtomicUsize>,
}

enum Entry {
    Line(Vec<u8>),
    Flush(SyncSender<()>),
}

/// The log of a server.
pub(super) fn start(format: Format, level: Level) -> Log {
    let (queue, entries) = mpsc::sync_channel(BACKLOG);
    let spool = Spool { queue, dropped: Arc::default() };
    let (writer, dropped) = (spool.clone(), spool.dropped.clone());
    std::thread::spawn(move || {
        for entry in entries {
            match entry {
                Entry::Line(line) => drop(io::stderr().write_all(&line)),
                Entry::Flush(done) => drop(done),
            }
            if let count @ 1.. = dropped.swap(0, Relaxed) {
                tracing::warn!("dropped {count} log lines, as stderr was not read fast enough");
            }
        }
    });
    let layer = tracing_subscriber::fmt::layer().with_target(false).with_writer(move || writer.clone());
    let has_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    install(
        level,
        match format {
            Format::Text => layer.with_ansi(has_colour).boxed(),
            Format::Json => layer.json().flatten_event(true).boxed(),
        },
    );
    Log(Some(spool))
}

/// The log of any other command: what went wrong, and what a guest printed.
pub(super) fn start_for_person() -> Log {
    install(Level::INFO, ForPerson.boxed());
    Log(None)
}

fn install(level: Level, layer: Box<dyn Layer<tracing_subscriber::Registry> + Send + Sync>) {
    // Libraries are left out: their lines may hold a header or a guest's raw text.
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("toolcell", level)).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("toolcell {}", crate::text::line(&panic.to_string(), 2000))));
}

impl Log {
    /// Waits a moment for the lines so far to be written.
    pub(super) fn flush(self) {
        let (done, written) = mpsc::sync_channel(0);
        if let Some(Spool { queue, .. }) = self.0 {
            std::thread::spawn(move || drop(queue.send(Entry::Flush(done))));
            let _ = written.recv_timeout(Duration::from_secs(1));
        }
    }
}

impl Write for Spool {
    /// Each event comes in one write.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.queue.try_send(Entry::Line(line.into())).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct ForPerson;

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

//! Installs the subscriber that suits the command.

use super::lines::Lines;
use super::person::ForPerson;
use super::{Format, Spool};
use tracing::Level;
use tracing_subscriber::Registry;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// The spool must be flushed before the process ends.
pub(crate) fn start_for_server(format: Format, level: Level) -> Spool {
    let spool = Spool::start();
    install(level, Lines::new(format, spool.clone()));
    spool
}

pub(crate) fn start_for_person() {
    install(Level::INFO, ForPerson);
}

fn install(level: Level, layer: impl Layer<Registry> + Send + Sync) {
    // Libraries are left out: their lines may hold a header or a guest's raw text.
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("toolcell", level)).init();
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("toolcell {}", toolcell_core::text::line(&panic.to_string(), 2000))
    }));
}

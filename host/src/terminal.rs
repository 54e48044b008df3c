//! Talking to a person. Colour and progress appear only on a terminal.

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARN: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();

/// The progress line that other output must step around.
static PROGRESS: Mutex<Option<indicatif::WeakProgressBar>> = Mutex::new(None);

/// A line on stdout. Text from outside must have passed through [`toolcell_core::text`].
pub(super) fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(anstream::stdout(), "{text}")?)
}

pub(super) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", toolcell_core::text::visible_json(&serde_json::to_string_pretty(value)?))?)
}

/// A line on stderr, which is not worth failing for.
pub(super) fn say(text: impl Display) {
    let write = || drop(writeln!(anstream::stderr(), "{text}"));
    let bar = PROGRESS.lock().as_ref().and_then(indicatif::WeakProgressBar::upgrade);
    bar.map_or_else(write, |bar| bar.suspend(write));
}

/// Whoever read our output has seen enough, as `head` has.
pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let is_bare = error.chain().count() == 1;
    is_bare && error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// `None` at the end of input.
pub(super) fn ask(prompt: &str) -> Option<String> {
    let _ = write!(anstream::stderr(), "{prompt} ");
    io::stdin().lines().next()?.ok()
}

/// `yes` is the flag that answers in advance.
pub(super) fn confirm(question: &str, yes: bool) -> Result<bool> {
    if !yes && !is_interactive() {
        bail!("nothing was changed, as there is no terminal to ask \"{question}\" on; pass --yes to agree");
    }
    Ok(yes || ask(&format!("{question} [y/N]")).is_some_and(|it| ["y", "yes"].contains(&&*it.trim().to_lowercase())))
}

/// A line that shows until it is dropped. With a `total` it is a bar of bytes.
pub(super) fn progress(message: String, total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() { "{msg} {wide_bar} {bytes}/{total_bytes}" } else { "{spinner} {msg} {elapsed}" };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::new(total.unwrap_or(0)).with_style(style).with_message(message);
    bar.enable_steady_tick(Duration::from_millis(100));
    *PROGRESS.lock() = Some(bar.downgrade());
    bar.with_finish(ProgressFinish::AndClear)
}

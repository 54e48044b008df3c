//! `toolcell logs`.

use crate::args::ConfigFile;
use crate::record::Records;
use crate::terminal::{self, BAD, BOLD, DIM, GOOD, WARN};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;
use toolcell_core::{ComponentName, text};
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::shown;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell logs
  toolcell logs github --follow
  toolcell logs --incident 5f0c1e7a9b3d2c48

If the config has [audit], that file is shown.")]
pub(crate) struct Args {
    /// Show only the calls of this component
    component: Option<String>,
    /// Show only the fault with this number, which the client's error has
    #[arg(long, value_name = "ID")]
    incident: Option<String>,
    /// How many of the latest calls to show
    #[arg(long, short = 'n', value_name = "COUNT", default_value = "50")]
    last: usize,
    /// Go on, and show each call as it ends
    #[arg(long, short)]
    follow: bool,
    /// Print one line of JSON for each call
    #[arg(long)]
    json: bool,
    /// Read this audit file
    #[arg(long)]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut records = match &args.file {
        Some(file) => {
            ensure!(file.is_file(), "there is no file {}; correct --file", shown(file));
            Records::in_files(vec![file.clone()])
        }
        None => {
            Records::of(&Config::load(Inputs { file: args.config.path(), limits_only: true, ..Inputs::default() })?)
        }
    };
    let component = args.component.as_deref().map(ComponentName::from_key);
    let is_wanted = |record: &Value| {
        component.as_ref().is_none_or(|name| record["component"] == name.as_str())
            && args.incident.as_ref().is_none_or(|incident| record["incident"] == incident.trim())
    };
    let mut latest = VecDeque::new();
    while let Some(record) = records.next()? {
        latest.extend(Some(record).filter(is_wanted));
        latest.drain(..latest.len().saturating_sub(args.last));
    }
    latest.iter().try_for_each(|record| print(record, args.json))?;
    if records.skipped > 0 {
        let lines = text::counted(records.skipped, "line");
        tracing::warn!("left out {lines} of {}, as a record is one line of JSON in UTF-8", records.newest_path());
    }
    if latest.is_empty() && !args.follow {
        ensure!(args.incident.is_none(), "{} has no such incident", records.newest_path());
        terminal::say(format_args!("There is no such call in {}.", records.newest_path()));
    }
    if args.follow {
        loop {
            match records.next()? {
                Some(record) => Some(record).filter(is_wanted).iter().try_for_each(|it| print(it, args.json))?,
                None => std::thread::sleep(FOLLOW_INTERVAL),
            }
        }
    }
    Ok(())
}

fn print(record: &Value, as_json: bool) -> Result<()> {
    terminal::print(if as_json { text::visible_json(&record.to_string()).into_owned() } else { for_person(record) })
}

/// Guests have chosen much of a record's text, and anyone may have edited the file.
fn for_person(record: &Value) -> String {
    let words = |value: &Value| value.as_str().map(|words| text::line(words, 1000));
    let member = |key: &str| words(&record[key]).unwrap_or_default();
    let each = |key: &str| record[key].as_array().into_iter().flatten().filter_map(words);
    let time = chrono::DateTime::parse_from_rfc3339(&member("time"));
    let time =
        time.map_or(member("time"), |it| it.with_timezone(&chrono::Local).format("%Y-%m-%d %H:%M:%S").to_string());
    let tool = words(&record["listed_as"]).unwrap_or_else(|| format!("{}/{}", member("component"), member("tool")));
    let (outcome, millis) = (member("outcome"), record["duration_ms"].as_f64().unwrap_or_default());
    let style = match &*outcome {
        "ok" => GOOD,
        "fault" => BAD,
        _ => WARN,
    };
    let duration = if millis < 1000.0 { format!("{millis:.1} ms") } else { format!("{:.1} s", millis / 1000.0) };
    let remarks = [
        Some(member("method")).filter(|method| method != "tools/call"),
        Some(member("caller")).filter(|caller| caller != "anonymous"),
        record["parent"].is_string().then(|| "called by another tool".into()),
    ];
    let remarks: String = remarks.into_iter().flatten().map(|remark| format!("  {remark}")).collect();
    let mut lines =
        vec![format!("{DIM}{time}{DIM:#}  {BOLD}{tool}{BOLD:#}  {style}{outcome}{style:#}  {duration}{remarks}")];
    lines.extend(each("origins").map(|origin| format!("reached {origin}")));
    lines.extend(each("files_written").map(|path| format!("wrote {path}")));
    lines.extend((record["more_files_written"] == true).then(|| "wrote more files".into()));
    lines.extend(each("denials").map(|denial| format!("{WARN}denied{WARN:#} {denial}")));
    lines.extend(
        record["lacking"].is_array().then(|| format!("{DIM}see `toolcell grant {}`{DIM:#}", member("component"))),
    );
    if record["kind"].is_string() {
        lines.push(format!("{BAD}{}{BAD:#}, incident {}: {}", member("kind"), member("incident"), member("message")));
        lines.extend(each("backtrace").map(|frame| format!("  {frame}")));
    }
    lines.join("\n    ")
}

//! `toolcell call`.

use crate::client::{self, Client, Options};
use crate::error::{Reported, UsageError};
use crate::terminal;
use anyhow::{Context, Result, bail, ensure};
use rmcp::model::{CallToolRequestParams, RequestMetaObject};
use rmcp::{ErrorData, ServiceError};
use serde_json::{Map, Value, json};
use std::io::{IsTerminal, Write};
use toolcell_core::text;

#[derive(clap::Args)]
#[command(
    override_usage = "toolcell call [OPTIONS] <TARGET> <TOOL> [JSON]\n       toolcell call [OPTIONS] <TOOL> [JSON] -- <COMMAND>...",
    after_help = "\
Examples:
  toolcell call greeter.wasm greet '{\"name\": \"Ada\"}'
  toolcell call http://127.0.0.1:8080/mcp text_diff - < arguments.json
  toolcell call echo '{\"text\": \"hi\"}' -- node server.js

The exit status is 1 if the tool returns an error."
)]
pub(crate) struct Args {
    /// TARGET is a .wasm file, a folder of them, or a server's URL. TOOL is the listed name, or the
    /// author's. JSON is an object of arguments, or - to read it from stdin
    #[arg(value_name = "TARGET TOOL JSON", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(Args { words, options }: Args) -> Result<()> {
    let (target, rest) = words.split_at(usize::from(options.command.is_empty()));
    let (tool, arguments) = match rest {
        [tool] => (tool, Map::new()),
        [tool, json] => (tool, parse_arguments(json)?),
        _ => bail!(UsageError("give a server, a tool, and its arguments as one JSON object in quotes".into())),
    };
    // The result is shown at once, although a local tool may have work to finish after it.
    let work = async |client: &Client| show(call(client, tool, arguments).await?, &options);
    match options.with_client(target.first().map(String::as_str), work).map_err(anyhow::Error::downcast::<ErrorData>) {
        Ok(()) => Ok(()),
        Err(Ok(error)) if options.json => terminal::print_json(&json!({ "error": error })).and(Err(Reported.into())),
        Err(Ok(error)) => bail!("{} (code {})", error.message, error.code.0),
        Err(Err(error)) => Err(error),
    }
}

fn show(mut result: Value, options: &Options) -> Result<()> {
    let is_error = result["isError"] == true;
    if options.json {
        terminal::print_json(&result)?;
    } else if is_error {
        terminal::say(format_args!("{0}the tool failed:{0:#} {1}", terminal::BAD, text::block(&as_text(&result))));
    } else {
        let remarks = take_remarks(&mut result);
        let (mut stdout, text) = (std::io::stdout(), as_text(&result));
        // A file or a pipe gets the tool's very bytes.
        let text = if stdout.is_terminal() { text::block(&text) } else { text };
        write!(stdout, "{text}{}", if text.ends_with('\n') { "" } else { "\n" })?;
        remarks.iter().for_each(|remark| terminal::say(text::block(remark["text"].as_str().unwrap_or_default())));
    }
    ensure!(!is_error, Reported);
    Ok(())
}

fn parse_arguments(json: &str) -> Result<Map<String, Value>> {
    let read = (json == "-").then(|| std::io::read_to_string(std::io::stdin())).transpose();
    let read = read.context("cannot read the arguments from stdin")?;
    let misfit =
        |error| UsageError(format!(r#"the arguments must be a JSON object, like '{{"name": "Ada"}}': {error}"#));
    Ok(serde_json::from_str(read.as_deref().unwrap_or(json).trim_start_matches('\u{feff}')).map_err(misfit)?)
}

async fn call(client: &Client, tool: &str, arguments: Map<String, Value>) -> Result<Value> {
    let tools = client.list_all_tools().await.map_err(client::explain)?;
    let listed = resolve(tool, &tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>());
    // A server may take a name that it does not list, or know why the tool is not there.
    let mut params = CallToolRequestParams::new(listed.as_deref().unwrap_or(tool).to_owned()).with_arguments(arguments);
    let meta = json!({ "io.modelcontextprotocol/logLevel": "debug" });
    params.meta = Some(serde_json::from_value::<RequestMetaObject>(meta)?);
    match (client.call_tool(params).await, listed) {
        (Err(ServiceError::McpError(error)), Err(unknown)) if error.data.is_none() => Err(unknown),
        (result, _) => Ok(json!(result.map_err(client::explain)?)),
    }
}

/// The listed name, or the author's where that is unambiguous.
fn resolve<'a>(wanted: &str, names: &[&'a str]) -> Result<&'a str> {
    let authors = |name: &'a str| name.split_once('_').map_or(name, |(_, rest)| rest);
    let exact = names.iter().copied().find(|name| *name == wanted);
    let shown = |names: &[&str]| text::line(&names.join(", "), 1000);
    match (exact, &names.iter().copied().filter(|name| authors(name) == wanted).collect::<Vec<_>>()[..]) {
        (Some(name), _) | (None, &[name]) => Ok(name),
        (None, []) => match text::nearest(wanted, names.iter().flat_map(|name| [*name, authors(name)])) {
            Some(meant) => bail!("there is no tool `{wanted}`; did you mean `{}`?", text::name(meant)),
            None => bail!("there is no tool `{wanted}`; the tools are: {}", shown(names)),
        },
        (None, several) => bail!("several components have a tool `{wanted}`; use one of: {}", shown(several)),
    }
}

/// The blocks with what a command wrote to stderr, which must not get into a pipe along with its output.
fn take_remarks(result: &mut Value) -> Vec<Value> {
    let blocks = result.get_mut("content").and_then(Value::as_array_mut);
    let is_remark = |block: &mut Value| block["_meta"]["toolcell/stream"] == "stderr";
    blocks.map(|blocks| blocks.extract_if(.., is_remark).collect()).unwrap_or_default()
}

fn as_text(result: &Value) -> String {
    let block = |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
        Some(text) => text.to_owned(),
        None => {
            let facts = [
                &block["type"],
                &block["mimeType"],
                &block["uri"],
                &block["resource"]["mimeType"],
                &block["resource"]["uri"],
            ];
            format!("[{}; --json shows it]", facts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
        }
    };
    match result["content"].as_array().filter(|blocks| !blocks.is_empty()) {
        Some(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        None => result.get("structuredContent").map(Value::to_string).unwrap_or_default(),
    }
}

//! A WASI command as one tool: `args` and `stdin` in, stdout out.

use super::outcome::object;
use super::plain::{Argument, Decoded, Function, Type};
use super::program::{Cell, Entered};
use super::{Block, Complete, Listing};
use crate::config::ComponentName;
use crate::lane;
use crate::sandbox::{Fault, Setup};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::pin::pin;
use wasmtime::component::{ComponentExportIndex, Val};
use wasmtime::error::Context;
use wasmtime_wasi::I32Exit;

pub(super) const INTERFACE: &str = "wasi:cli/run@0.2.0";

pub(super) fn signature() -> Function {
    let optional = |name: &str, ty| (name.to_owned(), Type::Option(Box::new(ty)));
    let params = vec![optional("args", Type::List(Box::new(Type::String))), optional("stdin", Type::String)];
    Function { tool: "run".into(), interface: None, name: "run".into(), params, result: None }
}

pub(super) fn describe() -> (Listing, Vec<String>) {
    let mut schema = signature().input_schema();
    schema["properties"]["args"]["description"] = "Command-line arguments, without the program's name.".into();
    schema["properties"]["stdin"]["description"] = "Text for standard input.".into();
    let description = "Runs a command-line program and returns its output. Try the argument --help.";
    let tool = object([("name", "run".into()), ("description", description.into()), ("inputSchema", schema)]);
    (Listing { tools: vec![tool], ..Listing::default() }, Vec::new())
}

pub(super) fn setup(program: &ComponentName, decoded: Decoded) -> Setup {
    let mut setup = Setup { args: vec![program.to_string()], keep_stdout: true, ..Setup::default() };
    let text = |value| if let Val::String(text) = value { Some(text) } else { None };
    for argument in decoded.arguments {
        let Argument::Value(Val::Option(Some(given))) = argument else { continue };
        match *given {
            Val::List(args) => setup.args.extend(args.into_iter().filter_map(text)),
            stdin => setup.stdin = text(stdin).unwrap_or_default().into_bytes(),
        }
    }
    setup
}

pub(super) async fn run(entered: Entered<'_>, export: Option<ComponentExportIndex>) -> Result<Complete, Fault> {
    let Entered { mut cell, pre, policy } = entered;
    let store = cell.store();
    let work = async {
        let instance = pre.instantiate_async(&mut *store).await?;
        let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, export.context("it has no `run`")?)?;
        Ok(i32::from(run.call_async(store, ()).await?.0.is_err()))
    };
    // For a command, `exit` is an ordinary way to end.
    let status = Cell::in_time(policy, pin!(work))
        .await
        .or_else(|error| error.downcast_ref::<I32Exit>().map(|exit| exit.0).ok_or(error));
    let (stdout, stderr) = cell.take_output();
    let status = cell.finish(status)?;

    lane::before_work_on(stdout.len()).await;
    if status != 0 {
        let ending = format!("The command failed with exit status {status}.");
        let parts =
            [&String::from_utf8_lossy(&stdout), stderr.as_str(), &ending].map(|part| part.trim_end().to_owned());
        return Ok(Complete::text(
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"),
            true,
        ));
    }
    Ok(String::from_utf8(stdout).map_or_else(|error| binary(error.as_bytes()), |text| Complete::text(text, false)))
}

/// Output that is not text loses nothing as an embedded resource.
fn binary(stdout: &[u8]) -> Complete {
    let blob = BASE64_STANDARD.encode(stdout);
    let mut block =
        json!({ "type": "resource", "resource": { "uri": "stdout:", "mimeType": "application/octet-stream" } });
    let size = blob.len();
    block["resource"]["blob"] = blob.into();
    Complete { content: Some(vec![Block::Other(block)]), size, ..Complete::default() }
}

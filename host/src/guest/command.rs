//! A WASI command as one tool: `args` and `stdin` in, stdout out.

use super::instance::{ActiveCell, Linked, export};
use super::outcome::object;
use super::plain::{Argument, Function, Type, decode_arguments};
use super::{Block, Complete, GuestCall, GuestError, Listing, Tool};
use crate::config::ComponentName;
use crate::runtime::lane;
use crate::sandbox::{CommandLine, Printed};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::sync::Arc;
use wasmtime::component::{Component, ComponentExportIndex, Val};
use wasmtime_wasi::I32Exit;

pub struct Guest {
    linked: Arc<Linked>,
    run: ComponentExportIndex,
}

fn signature() -> Function {
    let optional = |name: &str, ty| (name.to_owned(), Type::Option(Box::new(ty)));
    let params = vec![optional("args", Type::List(Box::new(Type::String))), optional("stdin", Type::String)];
    Function { tool: "run".into(), interface: None, name: "run".into(), params, result: None }
}

pub(super) fn describe() -> Listing {
    let mut schema = signature().input_schema();
    schema["properties"]["args"]["description"] = "Command-line arguments, without the program's name.".into();
    schema["properties"]["stdin"]["description"] = "Text for standard input.".into();
    let description = "Runs a command-line program and returns its output. Try the argument --help.";
    let tool = object([("name", "run".into()), ("description", description.into()), ("inputSchema", schema)]);
    Listing { tools: vec![tool], ..Listing::default() }
}

impl Guest {
    pub(super) fn of(component: &Component, linked: &Arc<Linked>) -> Option<Self> {
        Some(Self { linked: linked.clone(), run: export(component, Some("wasi:cli/run@0.2.0"), "run")? })
    }

    pub(super) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        tool: &Tool,
        json: &str,
    ) -> Result<Complete, GuestError> {
        let (arguments, _memory) = decode_arguments(call, tool, &signature(), json).await?;
        let mut active = ActiveCell::open(&self.linked, call)?;
        active.cell().set_command_line(command_line(&call.scope.policy.name, arguments));
        let run = async {
            let (store, instance) = active.instantiate().await?;
            let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, self.run)?;
            wasmtime::Result::<_>::Ok(i32::from(run.call_async(store, ()).await?.0.is_err()))
        };
        // For a command, `exit` is an ordinary way to end.
        let status = run.await.or_else(|error| error.downcast_ref::<I32Exit>().map(|exit| exit.0).ok_or(error));
        let Printed { bytes: stdout, memory } = active.cell().take_stdout();
        let stderr = active.cell().stderr_tail();
        let status = active.finish(status)?;

        lane::before_work_on(stdout.len()).await;
        let result = if status != 0 {
            let ending = format!("The command failed with exit status {status}.");
            let stdout = String::from_utf8_lossy(&stdout);
            let parts = [stdout.trim_end(), &stderr, &ending].into_iter().filter(|part| !part.is_empty());
            Complete::text(parts.collect::<Vec<_>>().join("\n"), true)
        } else {
            String::from_utf8(stdout).map_or_else(|error| binary(error.as_bytes()), |text| Complete::text(text, false))
        };
        drop(memory);
        Ok(result.paid_from(&call.scope.memory)?)
    }
}

fn command_line(program: &ComponentName, arguments: Vec<Argument>) -> CommandLine {
    let mut line = CommandLine { args: vec![program.to_string()], stdin: Vec::new() };
    let text = |value| if let Val::String(text) = value { Some(text) } else { None };
    for argument in arguments {
        let Argument::Value(Val::Option(Some(given))) = argument else { continue };
        match *given {
            Val::List(args) => line.args.extend(args.into_iter().filter_map(text)),
            stdin => line.stdin = text(stdin).unwrap_or_default().into_bytes(),
        }
    }
    line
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

//! What a person waits for: the first result of a new file, and the new result after an edit.

use crate::echo;
use crate::published::{self, program, succeed};
use crate::report::{Turn, at_most, in_turns_of};
use crate::repository;
use crate::server::Server;
use crate::stdio::Piped;
use serde_json::json;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use wasmtime::{Engine, Module};

const ESBUILD: &str = "@esbuild/wasi-preview1@0.27.2";

const PYTHON_ON_OFFICIAL_SDK: &str = r#"
from mcp.server.mcpserver import MCPServer
server = MCPServer("echo")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"#;
const JAVASCRIPT_ON_OFFICIAL_SDK: &str = r#"
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
const server = new McpServer({ name: "echo", version: "0" });
server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({ content: [{ type: "text", text }] }));
await server.connect(new StdioServerTransport());
"#;

/// What `work` gives is dropped once the clock has stopped.
fn timed<T>(work: impl FnOnce() -> T) -> Turn {
    let began = Instant::now();
    let _kept = work();
    Turn::of(&[began.elapsed()], began.elapsed(), Duration::ZERO)
}

pub(crate) fn first_result() {
    let folder = tempfile::tempdir().unwrap();
    succeed(program("npm", folder.path()).args(["install", "--force", "--ignore-scripts", "--prefix", ".", ESBUILD]));
    let file = folder.path().join("node_modules/@esbuild/wasi-preview1/esbuild.wasm");
    let request = echo::call(1, "esbuild", r#"{"args":["--minify"],"stdin":"let sum = 1 + 2"}"#);
    let turns = in_turns_of(3, &mut [true, false], |is_toolcell| {
        if !*is_toolcell {
            return timed(|| Module::from_binary(&Engine::default(), &fs::read(&file).unwrap()).unwrap());
        }
        let (cache, mut serve) = (tempfile::tempdir().unwrap(), program("toolcell", folder.path()));
        serve.arg("serve").arg(&file).env("XDG_CACHE_HOME", cache.path());
        timed(|| {
            let mut piped = Piped::start(serve);
            echo::expect(piped.reply_to(&request), "let sum=3;");
            piped
        })
    });
    let [ours, stock] = [0, 1].map(|index| turns[index].p50 / 1e6);
    println!(
        "\nesbuild from an empty cache: a first result in {ours:.1} s; stock Wasmtime compiles it in {stock:.1} s"
    );
    at_most("the first against the second", ours / stock, 0.3);
}

pub(crate) fn edit() {
    let python = || {
        let mut python = Command::new(repository().join("target/programs/python/bin/python"));
        python.args(["-c", PYTHON_ON_OFFICIAL_SDK]);
        python
    };
    let node = || {
        let mut node = program("node", &repository().join("tests/clients"));
        node.args(["--input-type=module", "--eval", JAVASCRIPT_ON_OFFICIAL_SDK]);
        node
    };
    println!("\nfrom saving an edit to its result, with `build --watch` beside `serve`");
    edit_of("python/echo.py".as_ref(), "return text", python);
    edit_of("typescript/echo.ts".as_ref(), "=> text", node);
}

/// Each edit adds a new text after `result`, which is the tool's last expression.
fn edit_of(source: &Path, result: &str, native: impl Fn() -> Command) {
    let (folder, name) = (tempfile::tempdir().unwrap(), source.file_name().unwrap());
    let original = fs::read_to_string(repository().join("tests/programs").join(source)).unwrap();
    fs::write(folder.path().join(name), &original).unwrap();
    let toolcell = |arguments: &[&str]| {
        let mut command = program("toolcell", folder.path());
        command.args(arguments);
        command
    };
    let mut builder = Server::start(toolcell(&["build", "--watch", name.to_str().unwrap()]));
    builder.logged("Waiting for a change");
    let mut server = Piped::start(toolcell(&["serve", "tools"]));
    let (request, mut edits) = (echo::call(1, "echo_echo", r#"{"text":"edit "}"#), 0);
    let native_request = published::line("tools/call", json!({ "name": "echo", "arguments": { "text": "edit" } }));
    let turns = in_turns_of(11, &mut [true, false], |is_toolcell| {
        if !*is_toolcell {
            return timed(|| published::start(native(), &native_request));
        }
        edits += 1;
        timed(|| {
            fs::write(folder.path().join(name), original.replace(result, &format!("{result} + '{edits}.'"))).unwrap();
            while memchr::memmem::find(server.reply_to(&request), format!("edit {edits}.").as_bytes()).is_none() {
                std::thread::sleep(Duration::from_millis(10));
            }
        })
    });
    let [ours, native] = [0, 1].map(|index| turns[index].p50 / 1e3);
    at_most(&format!("{}: {ours:.0} ms, against a native start of {native:.0} ms", name.display()), ours / native, 3.0);
}

//! Published servers in a cell, in the default mode, beside the same servers under Node.

use crate::report::{TURN, Turn, at_most, in_turns, in_turns_of};
use crate::server::cache;
use crate::stdio::Piped;
use crate::{path_with_programs, repository};
use serde_json::{Value, json};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const VERSION: &str = "2026.8.31";
const STARTS: usize = 11;

fn program(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(if name == "toolcell" { env!("CARGO_BIN_EXE_toolcell") } else { name });
    command
        .current_dir(folder)
        .env("PATH", path_with_programs())
        .env("XDG_CACHE_HOME", cache())
        .env("XDG_DATA_HOME", folder.join("data"));
    command.env("TOOLCELL_NODE_RUNTIME", repository().join("target/node-runtime.wasm"));
    command
}

fn succeed(command: &mut Command) {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn call(piped: &mut Piped, request: &str) {
    let reply = piped.reply_to(request);
    let has = |part: &[u8]| memchr::memmem::find(reply, part).is_some();
    assert!(has(br#""content":"#) && !has(br#""isError":true"#), "{}", String::from_utf8_lossy(reply));
}

fn line(method: &str, params: Value) -> String {
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
}

/// Does what a client does up to its first result.
fn start(command: Command, request: &str) -> Piped {
    let about = json!({ "name": "bench", "version": "0" });
    let mut piped = Piped::start(command);
    piped.reply_to(&line(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }),
    ));
    piped.tell("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
    piped.reply_to(&line("tools/list", json!({})));
    call(&mut piped, request);
    piped
}

fn compare(name: &str, tool: &str, arguments: impl Fn(&Path) -> Value) {
    let folder = TempDir::new().unwrap();
    let (folder, package) = (folder.path(), format!("@modelcontextprotocol/server-{name}"));
    let notes = folder.join("notes");
    std::fs::create_dir(&notes).unwrap();
    std::fs::write(notes.join("todo.txt"), "Buy milk.").unwrap();
    let (arguments, args) = (arguments(&notes), Vec::from_iter((name == "filesystem").then_some(&notes)));
    let config = format!("[components.{name}]\nprefix = ''\nargs = {args:?}\nfs = [{{ host = 'notes' }}]");
    std::fs::write(folder.join("toolcell.toml"), config).unwrap();
    // This also fetches the packages for `add`.
    succeed(program("npm", folder).args([
        "install",
        "--ignore-scripts",
        "--prefix",
        ".",
        &format!("{package}@{VERSION}"),
    ]));

    let adding = Instant::now();
    succeed(program("toolcell", folder).args(["add", &format!("npm:{package}@{VERSION}")]));
    succeed(program("toolcell", folder).args([
        "call",
        "tools",
        tool,
        &arguments.to_string(),
        "--config",
        "toolcell.toml",
    ]));
    let adding = adding.elapsed();

    let command = |is_cell: bool| {
        let mut command = program(if is_cell { "toolcell" } else { "node" }, folder);
        match is_cell {
            true => command.args(["serve", "tools", "--config", "toolcell.toml"]),
            false => command.arg(format!("node_modules/{package}/dist/index.js")).args(&args),
        };
        command
    };
    let request = line("tools/call", json!({ "name": tool, "arguments": arguments }));
    let starts = in_turns_of(STARTS, &mut [true, false], |is_cell| {
        let began = Instant::now();
        let _running = start(command(*is_cell), &request);
        Turn::of(&[began.elapsed()], began.elapsed(), Duration::ZERO)
    });
    let mut running = [true, false].map(|is_cell| start(command(is_cell), &request));
    std::thread::sleep(Duration::from_secs(10));
    let idle = running.each_ref().map(|piped| piped.server.total_mb());
    let calls = in_turns(&mut running, |piped| {
        let began = Instant::now();
        let once = || {
            let sent = Instant::now();
            call(piped, &request);
            sent.elapsed()
        };
        let latencies: Vec<_> = std::iter::repeat_with(once).take_while(|_| began.elapsed() < TURN).collect();
        Turn::of(&latencies, began.elapsed(), Duration::ZERO)
    });

    println!("\n{:<38}{:>16}{:>10}{:>14}", format!("{name}, {tool}"), "first result ms", "idle MB", "kept call µs");
    for (index, side) in ["in a cell", "under Node"].iter().enumerate() {
        println!("  {side:<36}{:>16.0}{:>10.0}{:>14.0}", starts[index].p50 / 1e3, idle[index], calls[index].p50);
    }
    at_most("first result against Node", starts[0].p50 / starts[1].p50, 0.6);
    at_most("idle memory against Node", idle[0] / idle[1], 1.0);
    at_most("kept call against Node", calls[0].p50 / calls[1].p50, 3.0);
    at_most("seconds from `add` to a first result", adding.as_secs_f64(), 10.0);
}

pub(crate) fn node() {
    // The first server pays for compiling the runtime, and is not measured.
    let folder = TempDir::new().unwrap();
    succeed(
        program("toolcell", folder.path())
            .arg("build")
            .arg(repository().join("tests/programs/node"))
            .args(["-o", "a.wasm"]),
    );
    succeed(program("toolcell", folder.path()).args(["list", "a.wasm"]));
    compare("memory", "read_graph", |_| json!({}));
    compare("filesystem", "read_text_file", |notes| json!({ "path": notes.join("todo.txt") }));
    compare("everything", "echo", |_| json!({ "message": "hello" }));
}

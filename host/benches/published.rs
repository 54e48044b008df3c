//! Measures a published server in a cell, in the default mode, beside the same server run natively.

use crate::report::{TURN, Turn, in_turns, in_turns_of};
use crate::server::cache;
use crate::stdio::Piped;
use crate::{path_with_programs, repository};
use serde_json::{Value, json};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const STARTS: usize = 11;

pub(crate) fn program(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(if name == "toolcell" { env!("CARGO_BIN_EXE_toolcell") } else { name });
    command
        .current_dir(folder)
        .env("PATH", path_with_programs())
        .env("XDG_CACHE_HOME", cache())
        .env("XDG_DATA_HOME", folder.join("data"));
    command.env("TOOLCELL_NODE_RUNTIME", repository().join("target/node-runtime.wasm"));
    command
}

pub(crate) fn succeed(command: &mut Command) {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn call(piped: &mut Piped, request: &str) {
    let reply = piped.reply_to(request);
    let has = |part: &[u8]| memchr::memmem::find(reply, part).is_some();
    assert!(has(br#""content":"#) && !has(br#""isError":true"#), "{}", String::from_utf8_lossy(reply));
}

pub(crate) fn line(method: &str, params: Value) -> String {
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
}

/// Does what a client does up to its first result.
pub(crate) fn start(command: Command, request: &str) -> Piped {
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

/// `command` starts the server in a cell, or else natively. It prints a table, and gives the ratios of the time to a first
/// result, of idle memory and of a kept call.
pub(crate) fn measure(
    title: &str,
    native: &str,
    command: impl Fn(bool) -> Command,
    tool: &str,
    arguments: &Value,
) -> [f64; 3] {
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

    println!("\n{:<38}{:>16}{:>10}{:>14}", title, "first result ms", "idle MB", "kept call µs");
    for (index, side) in ["in a cell", native].iter().enumerate() {
        println!("  {side:<36}{:>16.0}{:>10.0}{:>14.0}", starts[index].p50 / 1e3, idle[index], calls[index].p50);
    }
    [starts[0].p50 / starts[1].p50, idle[0] / idle[1], calls[0].p50 / calls[1].p50]
}

//! The Python and TypeScript SDKs, beside FastMCP and beside guests that use no SDK.

use crate::report::{at_most, in_turns, table};
use crate::server::Tools;
use crate::stdio::Piped;
use crate::workers::ISOLATED;
use crate::{path_with_programs, repository};
use std::process::Command;

const FASTMCP: &str = "fastmcp==4.2.11";

fn succeed(command: &mut Command) {
    assert!(command.current_dir(repository()).status().unwrap().success(), "{command:?} failed");
}

/// The very file that toolcell builds, with another import.
fn fastmcp() -> Command {
    let python = repository().join("target/programs/fastmcp/bin/python");
    if !python.exists() {
        succeed(Command::new("python3").args(["-m", "venv", "target/programs/fastmcp"]));
    }
    succeed(Command::new(&python).args(["-m", "pip", "install", "-q", "--disable-pip-version-check", FASTMCP]));
    let source = std::fs::read_to_string(repository().join("tests/programs/python/echo.py")).unwrap();
    let ported =
        source.replace("from toolcell import tool", "import fastmcp\nmcp = fastmcp.FastMCP()\ntool = mcp.tool");
    let mut command = Command::new(python);
    command.arg("-c").arg(ported + "mcp.run(show_banner=False, log_level='ERROR')");
    command
}

/// It builds a copy, as an author's lone file has none of the repository's settings above it.
pub(crate) fn build(source: &str, name: &str) {
    let (source, folder) = (repository().join("tests/programs").join(source), tempfile::tempdir().unwrap());
    let copy = folder.path().join(source.file_name().unwrap());
    std::fs::copy(source, &copy).unwrap();
    let files = [copy, "-o".into(), format!("target/fixtures/guests/{name}.wasm").into()];
    succeed(
        Command::new(env!("CARGO_BIN_EXE_toolcell"))
            .arg("build")
            .args(files)
            .env("PATH", path_with_programs())
            .env("TOOLCELL_NODE_RUNTIME", repository().join("target/node-runtime.wasm")),
    );
}

pub(crate) fn sdks() {
    build("python/echo.py", "python-echo");
    build("typescript/echo.ts", "typescript-echo");
    let guests = [
        ("Python SDK", "python-echo", ""),
        ("Python, no SDK", "stats", ""),
        ("TypeScript SDK", "typescript-echo", ""),
        ("JavaScript, no SDK", "words", ""),
        ("Python SDK in a worker", "python-echo", ISOLATED),
    ];
    let folders = guests.map(|(name, guest, config)| (name, Tools::with_echo(guest, config)));
    let commands = folders.iter().map(|(name, tools)| (*name, tools.stdio())).chain([("FastMCP", fastmcp())]);
    let mut servers: Vec<_> = commands.map(|(name, command)| (name, Piped::start(command))).collect();
    let turns = in_turns(&mut servers, |(_, piped)| piped.small(1));
    table(
        "an echo on stdio, one at a time",
        servers.iter().map(|(name, piped)| (*name, piped.server.peak_mb())),
        &turns,
    );
    at_most("Python SDK, p50 against FastMCP", turns[0].p50 / turns[5].p50, 0.4);
    at_most("Python SDK in a worker, p50 against FastMCP", turns[4].p50 / turns[5].p50, 0.4);
    at_most("TypeScript SDK, p50 against no SDK", turns[2].p50 / turns[3].p50, 1.3);
}

//! Published servers in a cell, in the default mode, beside the same servers under Node.

use crate::published::{measure, program, succeed};
use crate::report::at_most;
use crate::repository;
use serde_json::{Value, json};
use std::path::Path;
use std::time::Instant;
use tempfile::TempDir;

const VERSION: &str = "2026.8.31";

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
    let [start, idle, kept] = measure(&format!("{name}, {tool}"), "under Node", command, tool, &arguments);
    at_most("first result against Node", start, 0.6);
    at_most("idle memory against Node", idle, 1.0);
    at_most("kept call against Node", kept, 3.0);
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

//! Published servers from PyPI, beside CPython of the version that a cell has.

use crate::published::{measure, program, succeed};
use crate::report::at_most;
use crate::repository;
use serde_json::{Value, json};
use std::path::Path;
use tempfile::TempDir;

/// `command` is the server's console script.
fn compare(python: &Path, requirements: &[&str], command: &str, tool: &str, arguments: &Value) {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let uv = repository().join("target/programs/python/bin/uv");
    let uv = || program(uv.to_str().unwrap(), folder);
    succeed(uv().args(["venv", "native", "--python"]).arg(python));
    succeed(
        uv().args(["pip", "install", "--python=native", "--only-binary=:all:", "--compile-bytecode"])
            .args(requirements),
    );
    let further = requirements[1..].iter().flat_map(|requirement| ["--with", requirement]);
    succeed(
        program("toolcell", folder).args(["add", "--name=server", &format!("pypi:{}", requirements[0])]).args(further),
    );
    std::fs::write(folder.join("toolcell.toml"), "components.server.prefix = ''").unwrap();

    let start = |is_cell: bool| {
        let native = folder.join("native/bin").join(command);
        let mut start = program(if is_cell { "toolcell" } else { native.to_str().unwrap() }, folder);
        match is_cell {
            true => start.args(["serve", "tools", "--config", "toolcell.toml"]),
            // A cell does without these too.
            false => start.envs([("FASTMCP_CHECK_FOR_UPDATES", "off"), ("FASTMCP_SHOW_SERVER_BANNER", "false")]),
        };
        start
    };
    let [first, _, kept] = measure(&format!("{command}, {tool}"), "under CPython", start, tool, arguments);
    at_most("first result against CPython", first, 0.3);
    at_most("kept call against CPython", kept, 2.0);
}

pub(crate) fn python() {
    let python = &repository().join("target/programs/cpython/bin/python");
    let time = ["mcp-server-time==2026.10.19", "mcp==2.4.1"];
    compare(python, &time, "mcp-server-time", "get_current_time", &json!({ "timezone": "Asia/Tokyo" }));
    let calculator = ["mcp-server-calculator==0.2.1", "mcp==1.30.0"];
    compare(python, &calculator, "mcp-server-calculator", "calculate", &json!({ "expression": "6 * 7" }));
    let word = ["office-word-mcp-server==1.1.11", "fastmcp==4.2.12"];
    compare(python, &word, "word_mcp_server", "get_document_info", &json!({ "filename": "absent.docx" }));
}

//! Builds a Rust project.

use super::program::run;
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;
use std::process::Command;

const TARGET: &str = "wasm32-wasip2";
const RUST: &str = "Rust, with rustup";

pub(super) fn build(folder: &Path) -> Result<Vec<u8>> {
    let in_project =
        |program: &str, arguments: &[&str]| run(Command::new(program).args(arguments).current_dir(folder), RUST);
    let libraries = in_project("rustc", &["--print", "target-libdir", "--target", TARGET])?;
    if !Path::new(String::from_utf8_lossy(&libraries).trim()).exists() {
        in_project("rustup", &["target", "add", TARGET])?;
    }
    let messages =
        in_project("cargo", &["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"])?;
    let messages = serde_json::Deserializer::from_slice(&messages).into_iter::<Value>().map_while(Result::ok);
    let files = messages
        .flat_map(|mut message| serde_json::from_value::<Vec<String>>(message["filenames"].take()).unwrap_or_default());
    // Cargo reports a package after all that it depends on.
    let component = files.filter(|file| file.ends_with(".wasm")).last();
    Ok(std::fs::read(component.context(r#"it builds no .wasm file; set `crate-type = ["cdylib"]` under [lib]"#)?)?)
}

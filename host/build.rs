//! Prepares what the binary embeds.

use std::path::Path;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    // `include_dir` does not tell Cargo of these folders.
    println!("cargo::rerun-if-changed=builders");
    println!("cargo::rerun-if-changed=templates");

    // `scripts/package` names files that it has built, so that the packages need neither Rust nor a C compiler.
    embed("TOOLCELL_EMBED_NODE_RUNTIME", "node-runtime.wasm")?;
    embed("TOOLCELL_EMBED_PYTHON_SHIM", "python-shim.wasm")
}

/// Without the variable, the embedded file is empty.
fn embed(variable: &str, name: &str) -> std::io::Result<()> {
    println!("cargo::rerun-if-env-changed={variable}");
    let built = env::var_os(variable);
    built.iter().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    let embedded = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join(name);
    fs::write(embedded, built.map(fs::read).transpose()?.unwrap_or_default())
}

//! Prepares what the binary embeds.

use std::path::Path;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    // `include_dir` does not tell Cargo of these folders.
    println!("cargo::rerun-if-changed=builders");
    println!("cargo::rerun-if-changed=templates");

    // `scripts/package` names a runtime that it has built, so that the packages need neither Rust nor a C compiler.
    println!("cargo::rerun-if-env-changed=TOOLCELL_EMBED_NODE_RUNTIME");
    let runtime = env::var_os("TOOLCELL_EMBED_NODE_RUNTIME");
    runtime.iter().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    let embedded = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("node-runtime.wasm");
    fs::write(embedded, runtime.map(fs::read).transpose()?.unwrap_or_default())
}

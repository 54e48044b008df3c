//! Builds JavaScript and TypeScript: a tool for the SDK, a server's project, or a published server. `builders/node` does
//! the work.

use super::program::run;
use super::script_builder::{GET_NODE, Home, node};
use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, include_dir};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use toolcell_core::Digester;

static BUILDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/builders/node");
static JCO: Dir = include_dir!("$CARGO_MANIFEST_DIR/builders/jco");
/// It is empty unless this binary was built for a package. `build.rs` puts it there.
static CARRIED_RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/node-runtime.wasm"));

/// The packages that only a server for Node depends on.
const FRAMEWORKS: [&str; 4] = ["@modelcontextprotocol/", "fastmcp", "mcp-framework", "litemcp"];

pub(crate) fn build_published(package: &str) -> Result<Vec<u8>> {
    run_builder("npm:", package.as_ref())
}

pub(super) fn build(source: &Path) -> Result<Vec<u8>> {
    let source = std::path::absolute(source)?;
    match implementation_of_contract(&source) {
        Some(entry) => build_without_sdk(&source, &entry),
        None => run_builder(if is_server(&source) { "server:" } else { "tool:" }, source.as_os_str()),
    }
}

fn run_builder(kind: &str, source: &OsStr) -> Result<Vec<u8>> {
    let home = Home::for_node("node", &BUILDER)?;
    let runtime = runtime(&home.folder)?;
    home.build(
        node().arg(home.folder.join("build.ts")),
        &OsString::from_iter([kind.as_ref(), source]),
        &runtime,
        GET_NODE,
    )
}

/// A project that implements the contract by hand brings its own copy of it.
fn implementation_of_contract(folder: &Path) -> Option<PathBuf> {
    let exports_tools = |file: &PathBuf| fs::read_to_string(file).is_ok_and(|code| code.contains("export const tools"));
    let entries = ["tool.js", "index.js", "src/index.js", "tool.ts", "index.ts", "src/index.ts"];
    entries.iter().map(|name| folder.join(name)).find(exports_tools).filter(|_| folder.join("wit").is_dir())
}

fn build_without_sdk(folder: &Path, entry: &Path) -> Result<Vec<u8>> {
    let home = Home::for_node("jco", &JCO)?;
    let (temporary, mut jco) = (tempfile::tempdir()?, node());
    let output = temporary.path().join("component.wasm");
    jco.arg(home.folder.join("node_modules/@bytecodealliance/jco/dist/jco.js")).arg("componentize").arg(entry);
    run(
        jco.arg("--wit").arg(folder.join("wit")).args(["--world-name", "tool-server", "--out"]).arg(&output),
        GET_NODE,
    )?;
    Ok(fs::read(output)?)
}

/// Whether a project's folder holds a server for Node, and no tool for toolcell's own SDK.
fn is_server(folder: &Path) -> bool {
    let text = toolcell_server::config::read_text(&folder.join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    let mut dependencies = manifest["dependencies"].as_object().into_iter().flatten().map(|(name, _)| name);
    let is_for_sdk = !(manifest["toolcell"].is_null() && manifest["dependencies"]["toolcell"].is_null());
    // A tool with a page depends on this package of the protocol's too.
    let is_framework = |name: &String| FRAMEWORKS.iter().any(|it| name.starts_with(it)) && !name.ends_with("/ext-apps");
    !is_for_sdk && (!manifest["bin"].is_null() || dependencies.any(is_framework))
}

/// The runtime's file. A binary that does not carry it builds it on first use.
fn runtime(home: &Path) -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("TOOLCELL_NODE_RUNTIME").filter(|path| !path.is_empty()) {
        return Path::new(&named)
            .canonicalize()
            .context("TOOLCELL_NODE_RUNTIME names no file; correct it, or unset it");
    }
    let mut sources = Digester::default();
    digest_folder(&BUILDER, &mut sources)?;
    let file = home.join(format!("runtime-{}.wasm", &sources.digest().hex()[..12]));
    if file.exists() {
        return Ok(file);
    }
    let draft = file.with_extension("draft");
    if CARRIED_RUNTIME.is_empty() {
        eprintln!("Building the JavaScript runtime. This is done once, and takes about five minutes on two cores.");
        // What an interrupted build has done stays there for the next.
        let work = home.join("runtime-build");
        run(node().arg(home.join("runtime/build.ts")).arg(&draft).arg(&work), GET_NODE)?;
        fs::remove_dir_all(work)?;
    } else {
        fs::write(&draft, CARRIED_RUNTIME)?;
    }
    fs::rename(draft, &file)?;
    Ok(file)
}

fn digest_folder(folder: &Dir, digester: &mut Digester) -> std::io::Result<()> {
    folder.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(inner) => digest_folder(inner, digester),
        DirEntry::File(file) => digester.write_all(file.contents()),
    })
}

//! Tells what a file is before the compiler sees it, in words that say what to do.

use crate::sandbox::EngineKind;
use anyhow::{Result, anyhow, bail, ensure};
use wasmparser::{Parser, Payload};

const REBUILD: &str = "build it as a component, for wasm32-wasip2";

#[derive(Debug, thiserror::Error)]
#[error("it uses WASI 0.3")]
pub(crate) struct NeedsAsyncEngine;

pub(super) fn check(file: &[u8], engine: EngineKind) -> Result<()> {
    ensure!(!file.is_empty(), "the file is empty; copy it again");
    ensure!(!file.starts_with(b"version https://git-lfs"), "it is a Git LFS pointer, not the file; run `git lfs pull`");
    if !file.starts_with(&b"\0asm"[..file.len().min(4)]) {
        let is_text = !file[..file.len().min(512)].contains(&0);
        bail!(match file.trim_ascii_start() {
            [0x7f, b'E', b'L', b'F', ..] =>
                "it is native or precompiled code, which is never loaded; use the .wasm that it came from",
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => "it is an archive; unpack it",
            [b'(' | b';', ..] if is_text => "it is WebAssembly text; convert it with `wasm-tools parse`",
            [b'<', ..] if is_text => "it is a web page, not WebAssembly; download the raw file",
            _ if is_text => "it is a text file, not WebAssembly; use the built component instead",
            _ => "it is not WebAssembly; use the built component instead",
        });
    }
    let outline = Outline::of(file)
        .map_err(|error| anyhow!("it is cut short or damaged ({}); copy it again", error.message()))?;
    if Parser::is_component(file) {
        ensure!(outline.has_code, "it is a WIT package, with types and no code; use a component built from it");
        let mut of_wasi = outline.imports.iter().chain(&outline.exports).filter(|name| name.starts_with("wasi:"));
        // No other engine has the draft's functions, and their types differ from those of the release.
        if let Some(draft) = of_wasi.clone().find(|name| name.contains("@0.3.0-")) {
            let draft = toolcell_core::text::line(draft, 200);
            bail!("it uses a draft of WASI 0.3 (`{draft}`); build it again with a toolchain that has the release");
        }
        ensure!(engine == EngineKind::Async || !of_wasi.any(|name| name.contains("@0.3.")), NeedsAsyncEngine);
        return Ok(());
    }
    ensure!(
        outline.exports.contains(&"_start") || outline.imports.contains(&"extism:host/env"),
        "it is a core module and no WASI command, as it has no `_start`; {REBUILD}"
    );
    Ok(())
}

/// The outermost imports (for a module, their modules' names) and exports.
#[derive(Default)]
struct Outline<'a> {
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
    has_code: bool,
}

impl<'a> Outline<'a> {
    fn of(file: &'a [u8]) -> wasmparser::Result<Self> {
        let (mut outline, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(file) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ModuleSection { .. } => outline.has_code = true,
                _ if depth > 1 => {}
                Payload::ImportSection(section) => {
                    section
                        .into_imports()
                        .try_for_each(|import| import.map(|import| outline.imports.push(import.module)))?;
                }
                Payload::ExportSection(section) => {
                    section
                        .into_iter()
                        .try_for_each(|export| export.map(|export| outline.exports.push(export.name)))?;
                }
                Payload::ComponentImportSection(section) => {
                    section
                        .into_iter()
                        .try_for_each(|import| import.map(|import| outline.imports.push(import.name.name)))?;
                }
                Payload::ComponentExportSection(section) => {
                    section
                        .into_iter()
                        .try_for_each(|export| export.map(|export| outline.exports.push(export.name.name)))?;
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}

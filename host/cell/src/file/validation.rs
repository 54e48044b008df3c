//! Validates a file before it is compiled. That takes a second or two where compiling takes minutes.

use super::NeedsAsyncEngine;
use crate::sandbox::EngineKind;
use anyhow::{Result, anyhow, ensure};
use wasmparser::{BinaryReaderError, Parser, Payload, TypeRef, Validator, WasmFeatures};

const WITHOUT_THREADS: &str = "build it without threads, for wasm32-wasip1 or wasm32-wasip2";

pub(super) fn validate(file: &[u8], engine: EngineKind, features: WasmFeatures) -> Result<()> {
    // A baseline compile is as quick as this, and validates too. What it refuses comes here with the standard engine.
    if engine != EngineKind::Baseline {
        Validator::new_with_features(features).validate_all(file).map_err(explain)?;
    }
    // Wasmtime does not ask the limiter before a shared memory grows.
    ensure!(
        !has_shared_memory(file)?,
        "it uses threads with shared memory, which no limit can bound; {WITHOUT_THREADS}"
    );
    Ok(())
}

fn explain(error: BinaryReaderError) -> anyhow::Error {
    let Some(feature) = error.missing_wasm_feature() else {
        return anyhow!("it is not valid WebAssembly ({error}); build it again");
    };
    if feature == WasmFeatures::CM_ASYNC {
        return NeedsAsyncEngine.into();
    }
    if feature.contains(WasmFeatures::LEGACY_EXCEPTIONS) {
        return anyhow!(
            "it uses the legacy exception instructions, which Wasmtime does not run; \
             convert it with `wasm-opt --all-features --translate-to-exnref`"
        );
    }
    let names: Vec<_> = feature.iter_names().map(|(name, _)| name.to_lowercase().replace('_', "-")).collect();
    let (names, detail) = (names.join(", "), error.message());
    anyhow!("it uses the unfinished WebAssembly feature `{names}` ({detail}); build it with that feature off")
}

fn has_shared_memory(file: &[u8]) -> wasmparser::Result<bool> {
    for payload in Parser::new(0).parse_all(file) {
        let is_shared = match payload? {
            Payload::MemorySection(memories) => memories.into_iter().flatten().any(|memory| memory.shared),
            Payload::ImportSection(imports) => {
                imports.into_imports().flatten().any(|it| matches!(it.ty, TypeRef::Memory(memory) if memory.shared))
            }
            _ => false,
        };
        if is_shared {
            return Ok(true);
        }
    }
    Ok(false)
}

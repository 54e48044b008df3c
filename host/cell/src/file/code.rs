//! A file's native code.

use super::{diagnose, validation};
use crate::sandbox::Sandbox;
use std::path::Path;
use wasmtime::component::Component;
use wasmtime::{Engine, Module, Precompiled, Result};

pub enum Code {
    Component(Component),
    Module(Module),
}

#[expect(unsafe_code, reason = "Wasmtime cannot check native code")]
impl Code {
    /// The error says what is wrong with the file, and what to do about it.
    pub(crate) fn compile(sandbox: &Sandbox, wasm: &[u8]) -> anyhow::Result<Self> {
        let Sandbox { engine, engine_kind, .. } = sandbox;
        diagnose::check(wasm, *engine_kind)?;
        validation::validate(wasm, *engine_kind, engine.get_wasm_features())?;
        let compiled = match wasmparser::Parser::is_component(wasm) {
            true => Component::from_binary(engine, wasm).map(Self::Component),
            false => Module::from_binary(engine, wasm).map(Self::Module),
        };
        compiled.map_err(|error| anyhow::anyhow!("it cannot be compiled ({error:#}); build it again"))
    }

    pub fn serialize(&self) -> Result<Vec<u8>> {
        match self {
            Self::Component(component) => component.serialize(),
            Self::Module(module) => module.serialize(),
        }
    }

    /// # Safety
    ///
    /// `bytes` must be what [`Self::serialize`] gave.
    pub unsafe fn deserialize(engine: &Engine, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the caller's contract is Wasmtime's.
        unsafe {
            match Engine::detect_precompiled(bytes) {
                Some(Precompiled::Module) => Module::deserialize(engine, bytes).map(Self::Module),
                _ => Component::deserialize(engine, bytes).map(Self::Component),
            }
        }
    }

    /// # Safety
    ///
    /// The file must hold what [`Self::serialize`] gave, and must not change while the code lives.
    pub unsafe fn map_file(engine: &Engine, path: &Path) -> Result<Self> {
        // SAFETY: the caller's contract is Wasmtime's.
        unsafe {
            match Engine::detect_precompiled_file(path)? {
                Some(Precompiled::Module) => Module::deserialize_file(engine, path).map(Self::Module),
                _ => Component::deserialize_file(engine, path).map(Self::Component),
            }
        }
    }
}

//! The components that tests load: built by `examples/build`, or assembled here from text.

use super::repository;
use serde_json::Value;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER;

/// `tests/run` runs the tests of files and of the network once more, with the probe's twin for WASI 0.3.
pub(crate) fn built(name: &str) -> Vec<u8> {
    let name = if name == "probe" && std::env::var_os("TEST_WASI_3").is_some() { "async-probe" } else { name };
    let read = |folder| std::fs::read(repository().join(format!("target/{folder}/{name}.wasm")));
    read("fixtures/guests")
        .or_else(|_| read("tools"))
        .unwrap_or_else(|_| panic!("{name}.wasm is missing; tests/run builds it"))
}

/// The guest `puppet`, made to list and do what `script` says.
pub(crate) fn puppet(script: Value) -> Vec<u8> {
    const ROOM: usize = 16 * 1024;
    let mut component = built("puppet");
    let start = memchr::memmem::find(&component, &[b'~'; ROOM]).unwrap();
    let mut script = script.to_string().into_bytes();
    script.resize(ROOM, b' ');
    component[start..start + ROOM].copy_from_slice(&script);
    component
}

/// A preview 1 command as a component, so that one program can show that both kinds get the same.
pub(crate) fn adapted(module: &[u8]) -> Vec<u8> {
    let encoder = wit_component::ComponentEncoder::default().module(module).unwrap();
    encoder.adapter("wasi_snapshot_preview1", WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER).unwrap().encode().unwrap()
}

/// Spoils the name of an export, so that a guest with two ways in is taken for the other kind.
pub(crate) fn without_export(mut guest: Vec<u8>, name: &str) -> Vec<u8> {
    let with_length = [&[name.len() as u8], name.as_bytes()].concat();
    for start in memchr::memmem::find_iter(&guest, &with_length).collect::<Vec<_>>() {
        guest[start + 1] = b'x';
    }
    guest
}

pub(crate) fn assemble(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

/// A component whose function `run` returns what the instructions `body` leave, in a module with `fields`.
pub(crate) fn running(fields: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        r#"(component
             (core module $m {fields} (func (export "run") (result i32) {body}))
             (core instance $i (instantiate $m))
             (func (export "run") (result u32) (canon lift (core func $i "run"))))"#
    ))
}

pub(crate) fn returning(number: u32) -> Vec<u8> {
    running("(memory 1)", &format!("i32.const {number}"))
}

pub(crate) fn exporting(count: usize) -> Vec<u8> {
    let exports: String = (0..count).map(|number| format!(r#"(export "f{number}" (func $f))"#)).collect();
    assemble(&format!(
        r#"(component
             (core module $m (func (export "f")))
             (core instance $i (instantiate $m))
             (func $f (canon lift (core func $i "f")))
             {exports})"#
    ))
}

pub(crate) fn with_custom_section(mut component: Vec<u8>, name: &str, data: &[u8]) -> Vec<u8> {
    let size = 1 + name.len() + data.len();
    assert!(name.len() < 1 << 7 && size < 1 << 14);
    component.extend([0, 0x80 | size as u8, (size >> 7) as u8, name.len() as u8]);
    component.extend([name.as_bytes(), data].concat());
    component
}

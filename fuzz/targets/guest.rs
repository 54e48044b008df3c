//! Nothing that a file holds or a guest hands over panics the host: ACT's CBOR, the results and the memory of an Extism
//! plug-in, and the sections before a file's own files.

#![no_main]

use serde_json::Value;
use std::sync::{Arc, LazyLock};
use toolcell_cell::fuzzing::{ExtismMemory, cbor, mend_first};
use toolcell_core::{CallScope, Limits, Policy, Size};
use toolcell_server::fuzzing::find_section;

static POLICY: LazyLock<Arc<Policy>> =
    LazyLock::new(|| Policy::ungranted(&Limits { memory: Size::mib(1), ..Limits::default() }));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(json) = cbor::to_json(data) {
        assert!(json.len() <= cbor::MAX_GROWTH * data.len());
        serde_json::from_str::<serde::de::IgnoredAny>(&json).unwrap();
    }
    if let Ok(mut value) = serde_json::from_slice::<Value>(data) {
        assert!(cbor::to_json(&cbor::from_json(&value, &value)).is_some());
        mend_first(&mut value);
    }
    if let Some(section) = find_section(std::io::Cursor::new(data)).unwrap() {
        assert!(section.end <= data.len() as u64);
    }
    use_memory(data);
});

/// Each three bytes are an operation, a number, and how far that is shifted.
fn use_memory(data: &[u8]) {
    let scope = CallScope::new(POLICY.clone(), None);
    let mut memory = ExtismMemory::new(scope.clone());
    for [operation, number, shift] in data.as_chunks().0 {
        let number = (i64::from(*number as i8) as u64).rotate_left(u32::from(*shift));
        match operation % 4 {
            0 => memory
                .allocate(number)
                .into_iter()
                .for_each(|block| assert_eq!(memory.block(block).len() as u64, number)),
            1 => drop(memory.take(number)),
            2 => memory.write(number, data),
            _ => assert!(memory.read(number..number.wrapping_add(8)).is_none_or(|bytes| bytes.len() == 8)),
        }
    }
    drop(memory);
    assert_eq!(scope.memory.used(), 0);
}

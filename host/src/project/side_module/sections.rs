//! Takes a core module apart into its sections, and writes one.

use anyhow::Result;
use wasmparser::{Parser, Payload};

pub(super) const CUSTOM: u8 = 0;
pub(super) const TYPES: u8 = 1;
pub(super) const IMPORTS: u8 = 2;
pub(super) const FUNCTIONS: u8 = 3;
pub(super) const EXPORTS: u8 = 7;
pub(super) const CODE: u8 = 10;
pub(super) const TAGS: u8 = 13;

/// `rewrite` gives the new content of a section, or `None` to leave the section out.
pub(super) fn map_sections(
    module: &[u8],
    mut rewrite: impl FnMut(&Payload, u8, &[u8]) -> Result<Option<Vec<u8>>>,
) -> Result<Vec<u8>> {
    let mut written = b"\0asm\x01\0\0\0".to_vec();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let content = module.get(range).ok_or_else(|| anyhow::anyhow!("it is cut short"))?;
        if let Some(content) = rewrite(&payload, id, content)? {
            written.push(id);
            written.extend(with_length(&content));
        }
    }
    Ok(written)
}

pub(super) fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len()), bytes].concat()
}

pub(super) fn list(items: &[Vec<u8>]) -> Vec<u8> {
    [number(items.len()), items.concat()].concat()
}

/// In LEB128.
pub(super) fn number(value: usize) -> Vec<u8> {
    match value {
        ..0x80 => vec![value as u8],
        _ => [vec![value as u8 | 0x80], number(value >> 7)].concat(),
    }
}

//! Lets a short input stand for a long one.
//!
//! The paths for large input begin at 64 KiB, and the fuzzer's own inputs stay far below that.

/// The byte 0xFF, which no UTF-8 text has, encloses a part that is repeated until it passes that size.
pub(crate) fn stretch(data: &[u8]) -> Vec<u8> {
    const LONG: usize = toolcell_core::lane::LARGE + 1;
    let repeat = |(place, part): (usize, &[u8])| match place {
        1 | 3 if !part.is_empty() => part.repeat(LONG.div_ceil(part.len())),
        _ => part.to_vec(),
    };
    data.splitn(5, |byte| *byte == 0xff).enumerate().flat_map(repeat).collect()
}

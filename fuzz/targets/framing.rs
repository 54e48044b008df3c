//! However a stream is cut into pieces, the same lines come out, and none is over the limit.

#![no_main]

mod stretch;

use toolcell_core::Size;
use toolcell_server::fuzzing::Lines;

/// For a line that is too long, the id that was found in it.
fn lines(input: &[u8], limit: usize, piece: usize) -> Vec<Result<Vec<u8>, Option<String>>> {
    let (mut lines, mut found) = (Lines::new(Size(limit)), Vec::new());
    for mut piece in input.chunks(piece) {
        found.extend(std::iter::from_fn(|| lines.next(&mut piece)));
    }
    found.extend(lines.end());
    found.into_iter().map(|line| line.map_err(|scanner| scanner.id().map(|id| id.json().into()))).collect()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [limit, piece, input @ ..] = data else { return };
    let stretched = stretch::stretch(input);
    let scale = if stretched.len() > input.len() { 1024 } else { 1 };
    let input = &stretched[..];
    let limit = scale * usize::from(*limit) + 1;
    let piece = scale * usize::from(*piece) + 1;
    let whole = lines(input, limit, usize::MAX);
    assert!(whole.iter().flatten().all(|line| line.len() <= limit && !line.contains(&b'\n')));
    assert_eq!(lines(input, limit, piece), whole);
});

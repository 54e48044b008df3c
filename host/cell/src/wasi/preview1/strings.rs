//! Writes texts and bytes into a module's memory.

use super::WasiResult;
use wiggle::{GuestMemory, GuestPtr};

/// How many strings there are, and how many bytes they take with a zero after each.
pub(super) fn sizes(strings: &[String]) -> WasiResult<(u32, u32)> {
    Ok((strings.len().try_into()?, strings.iter().map(|string| string.len() + 1).sum::<usize>().try_into()?))
}

pub(super) fn write_strings(
    memory: &mut GuestMemory,
    strings: &[String],
    mut pointers: GuestPtr<GuestPtr<u8>>,
    mut buffer: GuestPtr<u8>,
) -> WasiResult {
    for string in strings {
        memory.write(pointers, buffer)?;
        pointers = pointers.add(1)?;
        buffer = write_bytes(memory, buffer, string.as_bytes())?;
        buffer = write_bytes(memory, buffer, &[0])?;
    }
    Ok(())
}

/// Returns the place after them.
pub(super) fn write_bytes(memory: &mut GuestMemory, at: GuestPtr<u8>, bytes: &[u8]) -> WasiResult<GuestPtr<u8>> {
    let length = bytes.len().try_into()?;
    memory.copy_from_slice(bytes, at.as_array(length))?;
    Ok(at.add(length)?)
}

/// The text is given backwards, so that the argument itself is not found.
#[expect(unsafe_code, reason = "it reads all of linear memory")]
pub(crate) fn holds_reverse_of(reversed: &[u8]) -> bool {
    #[cfg(target_arch = "wasm32")]
    let end = core::arch::wasm32::memory_size(0) << 16;
    #[cfg(not(target_arch = "wasm32"))]
    let end = 0usize;
    // SAFETY: every address below the size of a Wasm memory can be read.
    let byte = |address: usize| unsafe { std::ptr::with_exposed_provenance::<u8>(address).read_volatile() };
    (reversed.len() + 1..end).any(|last| reversed.iter().enumerate().all(|(back, wanted)| byte(last - back) == *wanted))
}

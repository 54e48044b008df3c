//! The binary's allocator on Linux: mimalloc, and a mapping of huge pages for each large block.
//!
//! Page faults would take most of a large call's time. Huge pages for everything would double an idle server's
//! memory, so mimalloc is built to turn them off.

#![expect(unsafe_code, reason = "an allocator")]

use mimalloc::MiMalloc;
use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

const HUGE_PAGE: usize = 2 << 20;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Turns huge pages on again, if the system gives them only to the mappings that ask.
pub(crate) fn allow_huge_pages() {
    let mode = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    if mode.is_ok_and(|mode| mode.contains("[madvise]")) {
        let _ = rustix::thread::disable_transparent_huge_pages(false);
    }
}

/// The length of the block's own mapping, if it gets one.
fn mapped(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE && align <= 4096).then(|| size.next_multiple_of(HUGE_PAGE))
}

fn map(length: usize) -> *mut u8 {
    // SAFETY: a new mapping overlaps nothing, and the advice changes no content.
    unsafe {
        let Ok(block) = mm::mmap_anonymous(null_mut(), length, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)
        else {
            return null_mut();
        };
        let _ = mm::madvise(block, length, Advice::LinuxHugepage);
        block.cast()
    }
}

// SAFETY: a block's layout alone decides where it comes from, so it goes back to the same place.
// Mappings are zeroed, and aligned to a page.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is mimalloc's.
        mapped(layout.size(), layout.align()).map_or_else(|| unsafe { MiMalloc.alloc(layout) }, map)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        mapped(layout.size(), layout.align()).map_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) }, map)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `block` was allocated with this layout, and is not used again.
        unsafe {
            match mapped(layout.size(), layout.align()) {
                Some(length) => _ = mm::munmap(block.cast(), length),
                None => MiMalloc.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `block` was allocated with this layout, and `size` makes a valid one with its alignment.
        unsafe {
            match [layout.size(), size].map(|size| mapped(size, layout.align())) {
                [None, None] => MiMalloc.realloc(block, layout, size),
                [Some(old), Some(new)] => {
                    mm::mremap(block.cast(), old, new, MremapFlags::MAYMOVE).map_or(null_mut(), |moved| moved.cast())
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

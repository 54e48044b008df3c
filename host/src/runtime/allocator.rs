//! The binary's allocator on Linux: mimalloc, and a mapping of huge pages for each large block.
//!
//! Page faults would take most of a large call's time. Huge pages for everything would double an idle server's
//! memory, so mimalloc is built to turn them off. Even so the kernel must clear each page, so the last two large
//! blocks are kept for the next call, until [`trim`]. On mimalloc alone, the benchmark's echo of 40 MiB takes half as
//! long again.

#![expect(unsafe_code, reason = "an allocator")]

use mimalloc::MiMalloc;
use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};
use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

const HUGE_PAGE: usize = 2 << 20;

/// The freed mappings, the newest first. A process that never trims them keeps none.
///
/// Nothing is allocated under this lock, and taking it allocates nothing.
static SPARES: Mutex<Option<Spares>> = Mutex::new(None);

type Spares = [Option<Mapping>; 2];

pub struct Allocator;

struct Mapping {
    start: *mut c_void,
    length: usize,
}

// SAFETY: a mapping belongs to the process, and to one owner at a time.
unsafe impl Send for Mapping {}

impl Mapping {
    #[cold]
    fn new(length: usize) -> Option<Self> {
        // SAFETY: a new mapping overlaps nothing, and the advice changes no content.
        unsafe {
            let start =
                mm::mmap_anonymous(null_mut(), length, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE).ok()?;
            let _ = mm::madvise(start, length, Advice::LinuxHugepage);
            Some(Self { start, length })
        }
    }

    #[cold]
    fn spare(length: usize) -> Option<Self> {
        let mut spare = spares().as_mut()?.iter_mut().find_map(Option::take)?;
        // SAFETY: nothing points into a spare.
        spare.start = unsafe { mm::mremap(spare.start, spare.length, length, MremapFlags::MAYMOVE) }.ok()?;
        spare.length = length;
        Some(spare)
    }

    #[cold]
    fn keep(self) {
        let oldest = match &mut *spares() {
            Some([newer, older]) => newer.replace(self).and_then(|displaced| older.replace(displaced)),
            None => Some(self),
        };
        drop(oldest);
    }

    fn into_block(self) -> *mut u8 {
        ManuallyDrop::new(self).start.cast()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is its one owner.
        let _ = unsafe { mm::munmap(self.start, self.length) };
    }
}

fn spares() -> MutexGuard<'static, Option<Spares>> {
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the spare blocks back to the system. None are kept before the first call.
pub fn trim() {
    let all = spares().replace([None, None]);
    drop(all);
}

/// Turns huge pages on again, if the system gives them only to the mappings that ask.
pub fn allow_huge_pages() {
    let mode = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    if mode.is_ok_and(|mode| mode.contains("[madvise]")) {
        let _ = rustix::thread::disable_transparent_huge_pages(false);
    }
}

/// The length of the block's own mapping, if it gets one.
#[inline]
fn mapped(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE && align <= 4096).then(|| size.next_multiple_of(HUGE_PAGE))
}

// SAFETY: a block's layout alone decides where it comes from, so it goes back to the same place.
// Mappings are aligned to a page, and new ones are zeroed.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match mapped(layout.size(), layout.align()) {
            Some(length) => {
                Mapping::spare(length).or_else(|| Mapping::new(length)).map_or(null_mut(), Mapping::into_block)
            }
            // SAFETY: the caller's contract is mimalloc's.
            None => unsafe { MiMalloc.alloc(layout) },
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match mapped(layout.size(), layout.align()) {
            Some(length) => Mapping::new(length).map_or(null_mut(), Mapping::into_block),
            // SAFETY: as in `alloc`.
            None => unsafe { MiMalloc.alloc_zeroed(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match mapped(layout.size(), layout.align()) {
            Some(length) => Mapping { start: block.cast(), length }.keep(),
            // SAFETY: `block` was allocated with this layout, and is not used again.
            None => unsafe { MiMalloc.dealloc(block, layout) },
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
                [_, new] => {
                    // Not a spare: a block that grows past the threshold would cut it down to that.
                    let moved = match new {
                        Some(length) => Mapping::new(length).map_or(null_mut(), Mapping::into_block),
                        None => MiMalloc.alloc(Layout::from_size_align_unchecked(size, layout.align())),
                    };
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

//! The command's allocator: the system's, with huge pages for large blocks.
//!
//! An analysis fills lists of hundreds of megabytes once and reads them once. With small pages, a
//! quarter of its time goes to faulting them in. Many distributions give huge pages only on request.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// A smaller block may hold no whole huge page.
const LARGE: usize = 4 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

// SAFETY: Each call goes to `System` as it came, and its result comes back as it was.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are those that `System` asks for.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: As in `alloc`.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: As in `alloc`, and `block` came from `System`.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: As in `realloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        // All of the block's mapping: one that advice has split can no longer grow without a copy.
        let start = block.map_addr(|address| address & !(rustix::param::page_size() - 1));
        // SAFETY: `System` has `block` from `malloc`. The advice changes no byte and no permission.
        unsafe {
            let len = block.addr() - start.addr() + libc::malloc_usable_size(block.cast());
            libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE);
        }
    }
    block
}

//! The system's allocator, with huge pages for large arrays.
//!
//! Random access to a large array misses the TLB. Most Linux systems give huge pages only on request.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// A huge page takes 2 MiB at its first touch, which a smaller array would not fill.
const MIN_ADVISED_BYTES: usize = 4 << 20;

pub struct Allocator;

impl Allocator {
    /// Has glibc keep freed blocks for reuse from the start. It reaches these thresholds by itself, but only after
    /// a short job has paid for fresh pages several times over. The padding makes a heap grow in few steps. It is
    /// less than the threshold, so that a large array has a mapping of its own, which shrinks when the array does.
    pub fn prepare() {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        for (setting, bytes) in
            [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20), (libc::M_TOP_PAD, 16 << 20)]
        {
            // SAFETY: `mallopt` takes no pointer, and may be called at any time.
            unsafe { libc::mallopt(setting, bytes) };
        }
    }
}

/// Asks for huge pages behind a large block. A refusal does no harm.
fn advise(block: *mut u8, size: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if size >= MIN_ADVISED_BYTES && !block.is_null() {
        // SAFETY: `sysconf` has no preconditions. The advice covers just the pages that the block lies in, which
        // are mapped, and it changes none of their content.
        unsafe {
            let offset = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(offset).cast(), offset + size, libc::MADV_HUGEPAGE);
        }
    }
    let _ = size;
    block
}

// SAFETY: each call goes to `System` unchanged, and its result comes back unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of `alloc`.
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of `alloc_zeroed`.
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the contract of `realloc`.
        advise(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the contract of `dealloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

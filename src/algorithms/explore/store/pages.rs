//! The memory of a table: equal pages that never move, so growth copies nothing.
#![allow(unsafe_code)]

use std::ops::DerefMut;
use std::ptr::NonNull;

use memmap2::MmapMut;

use crate::{Limits, Stop};

pub const PAGE_BYTES: usize = 32 << 10;
/// A huge page. Without huge pages, nearly every probe of a large table also misses the TLB.
const SLAB_BYTES: usize = 2 << 20;
const SLAB_PAGES: usize = SLAB_BYTES / PAGE_BYTES;
const CACHE_LINE: usize = 64;

struct Slab {
    /// The aligned part of `_memory`, which does not move.
    first: NonNull<Page>,
    pages: usize,
    _memory: Box<dyn Send>,
}

impl Slab {
    fn new(pages: usize) -> Result<Self, Stop> {
        if pages < SLAB_PAGES / 8 {
            return Ok(Self::within(vec![0; pages * PAGE_BYTES + CACHE_LINE], CACHE_LINE, pages));
        }
        // Twice the size always holds an aligned huge page. The rest is never touched.
        let map = MmapMut::map_anon(2 * SLAB_BYTES).map_err(|_| Stop::Memory)?;
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Ok(Self::within(map, SLAB_BYTES, SLAB_PAGES))
    }

    /// `memory` is a handle to bytes that stay where they are when it moves.
    fn within(mut memory: impl DerefMut<Target = [u8]> + Send + 'static, alignment: usize, pages: usize) -> Self {
        let start = memory.as_ptr().align_offset(alignment);
        Self {
            first: NonNull::from(&mut memory[start..][..pages * PAGE_BYTES]).cast(),
            pages,
            _memory: Box::new(memory),
        }
    }

    fn pages(&mut self) -> &mut [Page] {
        // SAFETY: `within` checked that the memory has so many pages, and nothing else refers to it.
        unsafe { std::slice::from_raw_parts_mut(self.first.as_ptr(), self.pages) }
    }
}

/// Pages of zeros at first.
#[derive(Default)]
pub struct Pages {
    slabs: Vec<Slab>,
    /// Each points into one of the slabs, to a page of its own.
    pages: Vec<NonNull<Page>>,
}

// SAFETY: the pages lie in slabs that it owns, and it lends them only through `&mut self`.
unsafe impl Send for Pages {}

pub type Page = [u8; PAGE_BYTES];

impl Pages {
    pub fn count(&self) -> usize {
        self.pages.len()
    }

    /// On failure, the pages are as they were.
    pub fn grow_to(&mut self, count: usize, limits: &Limits) -> Result<(), Stop> {
        limits.reserve((count - self.count()) * PAGE_BYTES)?;
        let first_more = self.slabs.len().max(1);
        let more: Vec<_> =
            (first_more..count.div_ceil(SLAB_PAGES)).map(|_| Slab::new(SLAB_PAGES)).collect::<Result<_, _>>()?;
        if self.slabs.first().is_none_or(|slab| slab.pages < count.min(SLAB_PAGES)) {
            let mut first = Slab::new(count)?;
            if let Some(mut small) = self.slabs.pop() {
                first.pages()[..small.pages].copy_from_slice(small.pages());
            }
            self.slabs.push(first);
        }
        self.slabs.extend(more);
        self.pages = self.slabs.iter_mut().flat_map(Slab::pages).take(count).map(NonNull::from).collect();
        Ok(())
    }

    /// The pages that go must hold zeros again.
    pub fn shrink_to(&mut self, count: usize) {
        self.pages.truncate(count);
        self.slabs.truncate(count.div_ceil(SLAB_PAGES));
    }

    /// The number of pages must be a power of two.
    #[inline(always)]
    pub fn by_low_bits(&mut self) -> ByLowBits<'_> {
        assert!(self.pages.len().is_power_of_two());
        ByLowBits(&mut self.pages)
    }

    #[inline(always)]
    pub fn page(&mut self, index: usize) -> &mut Page {
        // SAFETY: the slab of the page is still there, and nothing else refers to it while `self` is borrowed.
        unsafe { self.pages[index].as_mut() }
    }
}

/// The pages, each chosen by the low bits of a hash.
pub struct ByLowBits<'a>(&'a mut [NonNull<Page>]);

impl ByLowBits<'_> {
    #[inline(always)]
    pub fn page(&mut self, hash: u32) -> &mut Page {
        // SAFETY: as in `Pages::page`. The pages stay borrowed while `self` lives.
        unsafe { self.0[hash as usize & (self.0.len() - 1)].as_mut() }
    }
}

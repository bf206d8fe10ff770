//! The memory of a table: equal pages that never move, so growth copies nothing.

use memmap2::MmapMut;

use crate::{Limits, Stop};

pub const PAGE_BYTES: usize = 32 << 10;
/// A huge page. Without huge pages, nearly every probe of a large table also misses the TLB.
const SLAB_BYTES: usize = 2 << 20;
const SLAB_PAGES: usize = SLAB_BYTES / PAGE_BYTES;
const CACHE_LINE: usize = 64;

enum Memory {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

struct Slab {
    memory: Memory,
    /// Where the aligned part starts.
    start: usize,
}

impl Slab {
    fn new(pages: usize) -> Result<Self, Stop> {
        if pages < SLAB_PAGES / 8 {
            let bytes = vec![0; pages * PAGE_BYTES + CACHE_LINE];
            return Ok(Self { start: bytes.as_ptr().align_offset(CACHE_LINE), memory: Memory::Heap(bytes) });
        }
        // Twice the size always holds an aligned huge page. The rest is never touched.
        let map = MmapMut::map_anon(2 * SLAB_BYTES).map_err(|_| Stop::Memory)?;
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Ok(Self { start: map.as_ptr().align_offset(SLAB_BYTES), memory: Memory::Mapped(map) })
    }

    #[inline(always)]
    fn bytes(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Heap(bytes) => &mut bytes[self.start..],
            Memory::Mapped(map) => &mut map[self.start..],
        }
    }
}

/// Pages of zeros at first.
#[derive(Default)]
pub struct Pages {
    slabs: Vec<Slab>,
    count: usize,
}

pub type Page = [u8; PAGE_BYTES];

impl Pages {
    pub fn count(&self) -> usize {
        self.count
    }

    /// On failure, the pages are as they were.
    pub fn grow_to(&mut self, count: usize, limits: &Limits) -> Result<(), Stop> {
        limits.reserve((count - self.count) * PAGE_BYTES)?;
        if !matches!(self.slabs.first(), Some(Slab { memory: Memory::Mapped(_), .. })) {
            let mut first = Slab::new(count)?;
            if let Some(mut small) = self.slabs.pop() {
                let used = self.count * PAGE_BYTES;
                first.bytes()[..used].copy_from_slice(&small.bytes()[..used]);
            }
            self.slabs.push(first);
        }
        while self.slabs.len() * SLAB_PAGES < count {
            self.slabs.push(Slab::new(SLAB_PAGES)?);
        }
        self.count = count;
        Ok(())
    }

    #[inline(always)]
    pub fn page(&mut self, index: usize) -> &mut Page {
        &mut self.slabs[index / SLAB_PAGES].bytes().as_chunks_mut().0[index % SLAB_PAGES]
    }
}

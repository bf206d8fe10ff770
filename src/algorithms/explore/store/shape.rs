//! How a table lays out its keys in pages and buckets.
//!
//! A *record* is a key whose low 32 bits are replaced by its hash. The record's lowest bits choose a
//! page and are not stored. The next eight are its tag, and the rest are its body, in as few bytes
//! as the keys need. A page is an open-addressed ring of buckets, each laid out as a count, the tags,
//! and the bodies. Free slots may hold anything.

use std::hint::select_unpredictable;

use super::cpu::{BitMover, HotLoop, matching_bytes, run_fastest};
use super::pages::{PAGE_BYTES, Page};

pub const MAX_KEY_WORDS: usize = 4;
/// A fuller table is slower. Once it has so many bits of pages, 64 MiB, memory matters more.
const LARGE_PAGE_BITS: u32 = 11;
const MAX_LOAD_PERCENT: usize = 76;
const LARGE_MAX_LOAD_PERCENT: usize = 86;

/// A record, and its number in a table that has numbers.
pub type Numbered<const WORDS: usize> = ([u64; WORDS], u32);

/// Two pages, each with room for a write past its end.
pub type Halves = [u8; 2 * HALF];
pub const HALF: usize = PAGE_BYTES + 64;

/// One word of a body. It is read as the eight bytes that end with it, which never leave the bucket.
#[derive(Clone, Copy, Debug, Default)]
struct BodyWord {
    /// Of those eight bytes, in the bucket's first slot.
    offset: usize,
    bytes: usize,
    shift: u32,
    mask: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub key_bits: usize,
    pub page_bits: u32,
    pub numbered: bool,
    pub bucket_bytes: usize,
    pub body_bytes: usize,
    buckets: usize,
    slots: usize,
    parts: [BodyWord; MAX_KEY_WORDS],
    number_offset: usize,
}

impl Shape {
    /// The shape for keys of at least `key_bits` bits. Spare bits in the last byte are used too.
    pub fn new(key_bits: usize, page_bits: u32, numbered: bool) -> Self {
        let unstored = page_bits as usize + 8;
        Self::with_key_bytes((key_bits.max(32) - unstored).div_ceil(8).max(3), key_bits, page_bits, numbered)
    }

    #[inline(always)]
    fn with_key_bytes(key_bytes: usize, key_bits: usize, page_bits: u32, numbered: bool) -> Self {
        let body_bytes = key_bytes + if numbered { 4 } else { 0 };
        let bucket_bytes = (1 + 6 * (1 + body_bytes)).next_multiple_of(64);
        let slots = ((bucket_bytes - 1) / (1 + body_bytes)).min(15);
        let parts = std::array::from_fn(|word| {
            let (start, end) = (key_bytes.min(8 * word), key_bytes.min(8 * word + 8));
            let shift = 64 - 8 * (end - start) as u32;
            BodyWord {
                offset: 1 + slots + end - 8,
                bytes: end - start,
                shift: shift % 64,
                mask: u64::MAX.checked_shl(shift).unwrap_or(0),
            }
        });
        let (buckets, number_offset) = (PAGE_BYTES / bucket_bytes, 1 + slots + key_bytes);
        Self { key_bits, page_bits, numbered, bucket_bytes, buckets, slots, body_bytes, parts, number_offset }
    }

    /// Runs `job` for this shape.
    pub fn run<const WORDS: usize, J: ShapeJob<WORDS>>(self, job: J) -> J::Output {
        run_fastest(Specialised { shape: self, job })
    }

    pub fn capacity(&self) -> usize {
        let percent = if self.page_bits < LARGE_PAGE_BITS { MAX_LOAD_PERCENT } else { LARGE_MAX_LOAD_PERCENT };
        ((self.buckets * self.slots) << self.page_bits) * percent / 100
    }

    #[inline(always)]
    pub fn page_of(&self, hash: u32) -> usize {
        (hash & ((1 << self.page_bits) - 1)) as usize
    }

    /// The offset in its page of the first bucket to try.
    #[inline(always)]
    pub fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.buckets as u64) >> 32) as usize * self.bucket_bytes
    }

    #[inline(always)]
    fn after(&self, bucket: usize) -> usize {
        if bucket + 2 * self.bucket_bytes > PAGE_BYTES { 0 } else { bucket + self.bucket_bytes }
    }

    /// The tag of a record, and its body with each word at the top of its part.
    #[inline(always)]
    fn split<const WORDS: usize>(&self, record: [u64; WORDS]) -> (u8, [u64; WORDS]) {
        let unstored = self.page_bits + 8;
        let body = std::array::from_fn(|word| {
            let carried = record.get(word + 1).map_or(0, |above| above << (64 - unstored));
            (record[word] >> unstored | carried) << self.parts[word].shift
        });
        ((record[0] >> self.page_bits) as u8, body)
    }

    /// Fills the first free slot of a bucket. It reads none of the bytes, since they may just have been written.
    #[inline(always)]
    fn fill<const WORDS: usize>(&self, page: &mut Page, bucket: usize, tag: u8, body: [u64; WORDS], number: u32) {
        let count = usize::from(page[bucket]);
        let slot = bucket + count * self.body_bytes;
        for (part, word) in self.parts.iter().zip(body) {
            let (end, low) = (slot + part.offset + 8, word >> part.shift);
            match part.bytes {
                0 => {}
                1 => page[end - 1] = low as u8,
                2..4 => {
                    write(page, end - part.bytes, (low as u16).to_le_bytes());
                    write(page, end - 2, ((word >> 48) as u16).to_le_bytes());
                }
                _ => {
                    write(page, end - part.bytes, (low as u32).to_le_bytes());
                    write(page, end - 4, ((word >> 32) as u32).to_le_bytes());
                }
            }
        }
        if self.numbered {
            write(page, slot + self.number_offset, number.to_le_bytes());
        }
        page[bucket] = count as u8 + 1;
        page[bucket + 1 + count] = tag;
    }

    /// Adds a record that is not in `page`, unless that is full.
    #[inline(always)]
    pub fn append<const WORDS: usize>(&self, page: &mut Page, record: [u64; WORDS], number: u32) -> bool {
        let ((tag, body), home) = (self.split(record), self.home(record[0] as u32));
        let mut bucket = home;
        while usize::from(page[bucket]) == self.slots {
            bucket = self.after(bucket);
            if bucket == home {
                return false;
            }
        }
        self.fill(page, bucket, tag, body, number);
        true
    }

    /// What [`Self::place`] does, for the usual case that the first candidate in the first bucket settles. Whether a
    /// key is new cannot be predicted, so it is written in either case. Gives its number, and whether it was new.
    #[inline(always)]
    pub fn place_at_home<const WORDS: usize>(
        &self,
        page: &mut Page,
        record: [u64; WORDS],
        number: u32,
    ) -> Option<(u32, bool)> {
        let ((tag, body), bucket) = (self.split(record), self.home(record[0] as u32));
        let head: [u8; 16] = read(page, bucket);
        let count = usize::from(page[bucket]);
        let place = (matching_bytes(head, tag) >> 1 | 1 << count).trailing_zeros() as usize;
        if place == self.slots {
            return None;
        }
        let (slot, is_new) = (bucket + place * self.body_bytes, place == count);
        let stored: [u64; WORDS] = std::array::from_fn(|word| read_word(page, slot + self.parts[word].offset));
        let difference = (0..WORDS).fold(0, |all, word| all | (stored[word] ^ body[word]) & self.parts[word].mask);
        if select_unpredictable(is_new, 0, difference) != 0 {
            return None;
        }
        let number = select_unpredictable(is_new, number, self.number(page, slot));
        // A part overlaps only what lies before it, which is written later.
        for word in (0..WORDS).rev() {
            write(
                page,
                slot + self.parts[word].offset,
                (stored[word] & !self.parts[word].mask | body[word]).to_le_bytes(),
            );
        }
        if self.numbered {
            write(page, slot + self.number_offset, number.to_le_bytes());
        }
        page[bucket] = count as u8 + u8::from(is_new);
        page[bucket + 1 + place] = tag;
        Some((number, is_new))
    }

    /// Finds `record` in `page` and gives its number, or adds it with `number`. `None` if the page is full.
    #[cold]
    #[inline(never)]
    pub fn place<const WORDS: usize>(&self, page: &mut Page, record: [u64; WORDS], number: u32) -> Option<(u32, bool)> {
        let ((tag, body), home) = (self.split(record), self.home(record[0] as u32));
        let mut bucket = home;
        loop {
            let head: [u8; 16] = read(page, bucket);
            let count = usize::from(head[0]);
            let mut candidates = matching_bytes(head, tag) >> 1 & ((1 << count) - 1);
            while candidates != 0 {
                let slot = bucket + candidates.trailing_zeros() as usize * self.body_bytes;
                let difference =
                    |(part, word): (&BodyWord, u64)| (read_word(page, slot + part.offset) ^ word) & part.mask;
                if self.parts.iter().zip(body).map(difference).fold(0, |all, bits| all | bits) == 0 {
                    return Some((self.number(page, slot), false));
                }
                candidates &= candidates - 1;
            }
            if count < self.slots {
                self.fill(page, bucket, tag, body, number);
                return Some((number, true));
            }
            bucket = self.after(bucket);
            if bucket == home {
                return None;
            }
        }
    }

    #[inline(always)]
    fn number(&self, page: &Page, slot: usize) -> u32 {
        if self.numbered { u32::from_le_bytes(read(page, slot + self.number_offset)) } else { 0 }
    }

    /// The words of the body in a slot, each at the low end.
    #[inline(always)]
    fn body<const WORDS: usize>(&self, page: &Page, slot: usize) -> [u64; WORDS] {
        std::array::from_fn(|word| {
            let part = &self.parts[word];
            (read_word(page, slot + part.offset) & part.mask) >> part.shift
        })
    }

    /// The inverse of [`Self::split`], for a record of page number `index`.
    #[inline(always)]
    fn join<const WORDS: usize>(&self, index: usize, tag: u8, body: [u64; WORDS]) -> [u64; WORDS] {
        let (unstored, mut carried) = (self.page_bits + 8, u64::from(tag) << self.page_bits | index as u64);
        body.map(|word| word << unstored | std::mem::replace(&mut carried, word >> (64 - unstored)))
    }

    /// Deals the records of page number `index` to the two pages that it becomes when the table doubles. The shape `new`
    /// must have buckets that are as large, and bodies that are no longer. A record keeps its bucket if that is its home,
    /// and otherwise goes to `displaced`.
    #[inline(always)]
    pub fn halve<const WORDS: usize>(
        &self,
        new: &Self,
        page: &Page,
        index: usize,
        halves: &mut Halves,
        displaced: &mut Vec<Numbered<WORDS>>,
    ) {
        for bucket in (0..self.buckets).map(|bucket| bucket * self.bucket_bytes) {
            // A byte for each half.
            let (mut counts, mut slot) = (0, bucket);
            for &tag in &page[bucket + 1..][..usize::from(page[bucket])] {
                let (body, number) = (self.body::<WORDS>(page, slot), self.number(page, slot));
                slot += self.body_bytes;
                if self.home((body[0] << (self.page_bits + 8) | u64::from(tag) << self.page_bits | index as u64) as u32)
                    != bucket
                {
                    std::hint::cold_path();
                    displaced.push((self.join(index, tag, body), number));
                    continue;
                }
                let side = usize::from(tag & 1);
                let (start, place) = (side * HALF + bucket, counts >> (8 * side) & 0xff);
                counts += 1 << (8 * side);
                // What is written past the body falls on a later slot or bucket, which is written later.
                let at = start + 1 + new.slots + place * new.body_bytes;
                for word in 0..WORDS {
                    let above = body.get(word + 1).map_or(0, |above| above << 63);
                    halves[at + 8 * word..][..8].copy_from_slice(&(body[word] >> 1 | above).to_le_bytes());
                }
                if self.numbered {
                    halves[at + new.body_bytes - 4..][..4].copy_from_slice(&number.to_le_bytes());
                }
                halves[start + 1 + place] = tag >> 1 | (body[0] << 7) as u8;
            }
            (halves[bucket], halves[HALF + bucket]) = (counts as u8, (counts >> 8) as u8);
        }
    }

    /// Moves the records of page number `index` to `records`.
    #[inline(always)]
    pub fn empty_page<const WORDS: usize>(&self, page: &mut Page, index: usize, records: &mut Vec<Numbered<WORDS>>) {
        for bucket in (0..self.buckets).map(|bucket| bucket * self.bucket_bytes) {
            records.extend((0..usize::from(page[bucket])).map(|place| {
                let slot = bucket + place * self.body_bytes;
                (self.join(index, page[bucket + 1 + place], self.body(page, slot)), self.number(page, slot))
            }));
        }
        page.fill(0);
    }
}

/// A loop over records of `WORDS` words. It is compiled once for each usual length of bodies, so that it has few
/// values to keep in registers. Mark `run` as `#[inline(always)]`.
pub trait ShapeJob<const WORDS: usize> {
    type Output;
    fn run(self, shape: Shape) -> Self::Output;
}

struct Specialised<const WORDS: usize, J> {
    shape: Shape,
    job: J,
}

impl<const WORDS: usize, J: ShapeJob<WORDS>> HotLoop for Specialised<WORDS, J> {
    type Output = J::Output;

    #[inline(always)]
    fn run(self, _: impl BitMover) -> J::Output {
        let Self { shape: shape @ Shape { key_bits, page_bits, body_bytes, numbered, .. }, job } = self;
        macro_rules! for_bytes {
            ($($bytes:literal)*) => {
                match body_bytes {
                    $($bytes if !numbered => job.run(Shape::with_key_bytes($bytes, key_bits, page_bits, false)),)*
                    _ => job.run(shape),
                }
            };
        }
        match WORDS {
            1 => for_bytes!(3 4 5 6),
            2 => for_bytes!(6 7 8 9 10 11 12 13),
            _ => job.run(shape),
        }
    }
}

#[inline(always)]
fn read<const N: usize>(page: &Page, at: usize) -> [u8; N] {
    page[at..at + N].try_into().expect("the range has N bytes")
}

#[inline(always)]
fn read_word(page: &Page, at: usize) -> u64 {
    u64::from_le_bytes(read(page, at))
}

#[inline(always)]
fn write<const N: usize>(page: &mut Page, at: usize, bytes: [u8; N]) {
    page[at..at + N].copy_from_slice(&bytes);
}

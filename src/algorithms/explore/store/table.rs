//! An exact set of short keys, in which a probe is one cache line. It doubles in place, a page at a time.

use super::cpu::prefetch;
use super::hash;
use super::pages::{ByLowBits, PAGE_BYTES, Pages};
use super::shape::{HALF, Halves, MAX_KEY_WORDS, Numbered, Shape, ShapeJob};
use crate::{Limits, Stop};

/// How many keys ahead of the probe its bucket is fetched.
const LOOKAHEAD: usize = 48;
/// A table may take so many keys past its capacity, so that the last batches before it grows are not tiny.
const OVERLOAD: usize = 64;
/// The top eight bits of the hash choose the bucket.
const MAX_PAGE_BITS: u32 = 24;

/// Calls `$function::<WORDS>` for the number of words in a key.
macro_rules! for_key_words {
    ($words:expr, $table:ident . $function:ident $arguments:tt) => {
        match $words {
            1 => $table.$function::<1> $arguments,
            2 => $table.$function::<2> $arguments,
            3 => $table.$function::<3> $arguments,
            _ => $table.$function::<{ $crate::algorithms::explore::store::MAX_KEY_WORDS }> $arguments,
        }
    };
}
pub(crate) use for_key_words;

/// Takes a batch of keys, end to end, and their numbers.
pub type KeySink<'a> = &'a mut dyn FnMut(&[u64], &[u32]) -> Result<(), Stop>;

/// A key to look up: its hash, and its place in an array of keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probe {
    pub hash: u32,
    pub position: u32,
}

/// What a batch of probes found.
#[derive(Debug, Default)]
pub struct Findings {
    /// The positions of the keys that were new.
    pub fresh: Vec<u32>,
    /// In a table that numbers its keys, the number of each probe's key.
    pub numbers: Vec<u32>,
}

/// After an error, a table may have lost keys and must not be used.
pub struct Table {
    shape: Shape,
    pages: Pages,
    len: usize,
}

impl Table {
    /// A table that is `numbered` counts its keys from 0, in the order in which they are added.
    pub fn new(key_bits: usize, numbered: bool, limits: &Limits) -> Result<Self, Stop> {
        let mut pages = Pages::default();
        pages.grow_to(1, limits)?;
        Ok(Self { shape: Shape::new(key_bits, 0, numbered), pages, len: 0 })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn key_words(&self) -> usize {
        self.shape.key_bits.div_ceil(64).max(1)
    }

    /// Admits keys of `key_bits` bits from now on.
    pub fn widen(&mut self, key_bits: usize, limits: &Limits) -> Result<(), Stop> {
        let wider = Shape::new(key_bits, self.shape.page_bits, self.shape.numbered);
        self.shape.key_bits = key_bits;
        if wider.body_bytes == self.shape.body_bytes { Ok(()) } else { self.reshape(wider.page_bits, limits) }
    }

    /// Adds the keys that `probes` point to.
    pub fn insert(
        &mut self,
        keys: &[u64],
        probes: &[Probe],
        found: &mut Findings,
        limits: &Limits,
    ) -> Result<(), Stop> {
        let mut rest = probes;
        while !rest.is_empty() {
            let done = for_key_words!(self.key_words(), self.insert_until_full(keys, rest, found));
            rest = &rest[done..];
            if done == 0 {
                self.reshape(self.shape.page_bits + 1, limits)?;
            }
        }
        Ok(())
    }

    /// Returns how many probes it handled.
    fn insert_until_full<const WORDS: usize>(&mut self, keys: &[u64], probes: &[Probe], found: &mut Findings) -> usize {
        self.shape.run(Insertion::<WORDS> { table: self, keys: keys.as_chunks().0, probes, found })
    }

    fn reshape(&mut self, page_bits: u32, limits: &Limits) -> Result<(), Stop> {
        for_key_words!(self.key_words(), self.reshape_in_place(page_bits, limits))
    }

    /// The records of a page go back to it or to new pages, so one page of scratch space is enough.
    fn reshape_in_place<const WORDS: usize>(&mut self, mut page_bits: u32, limits: &Limits) -> Result<(), Stop> {
        let mut homeless = Vec::<Numbered<WORDS>>::new();
        loop {
            if page_bits > MAX_PAGE_BITS {
                return Err(Stop::Capacity(crate::Capacity::StateStore));
            }
            let (old, new) = (self.shape, Shape::new(self.shape.key_bits, page_bits, self.shape.numbered));
            page_bits += 1;
            if new.capacity() <= self.len {
                continue;
            }
            self.pages.grow_to(1 << new.page_bits, limits)?;
            self.shape = new;
            let earlier = std::mem::take(&mut homeless);
            old.run(Resettle { new, pages: &mut self.pages, earlier, homeless: &mut homeless });
            if homeless.is_empty() {
                return Ok(());
            }
        }
    }

    /// Hands over the keys, a page at a time, with their numbers. The memory is freed as it goes.
    pub fn drain(mut self, take: KeySink<'_>) -> Result<(), Stop> {
        let (mut records, words) = (Vec::new(), self.key_words());
        for index in (0..self.pages.count()).rev() {
            records.clear();
            self.shape.empty_page::<MAX_KEY_WORDS>(self.pages.page(index), index, &mut records);
            self.pages.shrink_to(index);
            records.iter_mut().for_each(|(record, _)| hash::restore(record));
            let keys: Vec<u64> = records.iter().flat_map(|(key, _)| &key[..words]).copied().collect();
            take(&keys, &records.iter().map(|&(_, number)| number).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

/// Handles probes until the table is full, and returns how many.
struct Insertion<'a, const WORDS: usize> {
    table: &'a mut Table,
    keys: &'a [[u64; WORDS]],
    probes: &'a [Probe],
    found: &'a mut Findings,
}

impl<const WORDS: usize> ShapeJob<WORDS> for Insertion<'_, WORDS> {
    type Output = usize;

    #[inline(always)]
    fn run(self, shape: Shape) -> usize {
        let Self { table, keys, probes, found } = self;
        let (pages, before) = (&mut table.pages.by_low_bits(), found.fresh.len());
        let probes = &probes[..probes.len().min(shape.capacity().saturating_sub(table.len).next_multiple_of(OVERLOAD))];
        found.fresh.resize(before + probes.len(), 0);
        let fetch = |pages: &mut ByLowBits<'_>, probe: &Probe| {
            let (page, home) = (pages.page(probe.hash), shape.home(probe.hash));
            // The last line is the rest of a wide bucket, or the bucket that takes the overflow.
            (0..if WORDS > 2 { 3 } else { 2 }).for_each(|line| prefetch(&page[(home + 64 * line) % PAGE_BYTES]));
        };
        probes.iter().take(LOOKAHEAD).for_each(|probe| fetch(pages, probe));
        let (fresh, first_number, mut added, mut done) = (&mut found.fresh[before..], table.len as u32, 0, 0);
        while let Some(probe) = probes.get(done) {
            if let Some(ahead) = probes.get(done + LOOKAHEAD) {
                fetch(pages, ahead);
            }
            let mut record = keys[probe.position as usize];
            record[0] = record[0] >> 32 << 32 | u64::from(probe.hash);
            let (page, next) = (pages.page(probe.hash), first_number.wrapping_add(added as u32));
            let mut placed = shape.place_at_home(page, record, next);
            if placed.is_none() {
                placed = table.shape.place(page, record, next);
            }
            let Some((number, is_new)) = placed else { break };
            fresh[added] = probe.position;
            (added, done) = (added + usize::from(is_new), done + 1);
            if shape.numbered {
                found.numbers.push(number);
            }
        }
        found.fresh.truncate(before + added);
        table.len += added;
        done
    }
}

/// Moves the records to the shape `new`, and adds those of `earlier`.
struct Resettle<'a, const WORDS: usize> {
    new: Shape,
    pages: &'a mut Pages,
    earlier: Vec<Numbered<WORDS>>,
    /// Takes the records whose new page is full, with their numbers.
    homeless: &'a mut Vec<Numbered<WORDS>>,
}

impl<const WORDS: usize> ShapeJob<WORDS> for Resettle<'_, WORDS> {
    type Output = ();

    #[inline(always)]
    fn run(self, old: Shape) {
        let (Self { new, pages, mut earlier, homeless }, mut records) = (self, Vec::new());
        let old_pages = 1 << old.page_bits;
        let mut halves: Box<Halves> = vec![0; size_of::<Halves>()].try_into().expect("it is so long");
        for index in 0..old_pages {
            records.clear();
            if new.page_bits == old.page_bits + 1
                && new.bucket_bytes == old.bucket_bytes
                && new.body_bytes <= old.body_bytes
            {
                old.halve(&new, pages.page(index), index, &mut halves, &mut records);
                pages.page(index).copy_from_slice(&halves[..PAGE_BYTES]);
                pages.page(old_pages + index).copy_from_slice(&halves[HALF..][..PAGE_BYTES]);
            } else {
                old.empty_page(pages.page(index), index, &mut records);
            }
            if index + 1 == old_pages {
                records.append(&mut earlier);
            }
            for &(record, number) in &records {
                if !new.append(pages.page(new.page_of(record[0] as u32)), record, number) {
                    std::hint::cold_path();
                    homeless.push((record, number));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use indexmap::IndexSet;

    use super::*;

    #[test]
    fn it_finds_what_a_plain_set_finds_as_it_grows_and_widens() {
        let (limits, mut random) = (Limits::default(), fastrand::Rng::with_seed(1));
        for (mut bits, numbered) in (20..230).step_by(7).zip([false, false, true].into_iter().cycle()) {
            let (mut table, mut plain) = (Table::new(bits, numbered, &limits).unwrap(), IndexSet::<[u64; 4]>::new());
            for _ in 0..12 {
                bits += random.usize(..3);
                table.widen(bits, &limits).unwrap();
                let mut new_key = |plain: &IndexSet<_>| match plain.get_index(random.usize(..=3 * plain.len())) {
                    Some(&known) => known,
                    None => [0, 64, 128, 192]
                        .map(|low| random.u64(..).unbounded_shr(64 - bits.saturating_sub(low).min(64) as u32)),
                };
                let (mut keys, mut probes, mut expected) = (Vec::new(), Vec::new(), Findings::default());
                for position in 0..3000 {
                    let key = new_key(&plain);
                    let (number, is_new) = plain.insert_full(key);
                    expected.fresh.extend(is_new.then_some(position));
                    expected.numbers.extend(numbered.then_some(number as u32));
                    keys.extend(&key[..table.key_words()]);
                    probes.push(Probe { hash: hash::hash(&key), position });
                }
                let mut found = Findings::default();
                table.insert(&keys, &probes, &mut found, &limits).unwrap();
                assert_eq!((found.fresh, found.numbers), (expected.fresh, expected.numbers), "{bits} bits");
            }
        }
    }
}

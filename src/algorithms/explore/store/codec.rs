//! Packs a state into a key that holds only the bits that have ever differed from the initial state.
//!
//! The codec learns those bits during the search. A new bit goes on top of the key, so every older
//! key stays valid: it has a zero there.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cpu::{BitMover, ByRuns, HotLoop, run_fastest};
use crate::core::lts::State;

const TILE_WORDS: usize = 128;
/// So many states are packed side by side, which spreads the cost of reading a segment.
const ABREAST: usize = 4;

/// Some bits of one word of the state, and where they lie in one word of the key.
#[derive(Clone, Copy, Debug)]
struct Segment {
    state_word: usize,
    mask: u64,
    key_word: usize,
    shift: u32,
}

#[derive(Clone, Debug)]
pub struct Codec {
    initial: State,
    /// For each word of the state, the bits that the key holds.
    known: Vec<u64>,
    /// In the order of the key.
    segments: Vec<Segment>,
    bits: usize,
    edition: u64,
    /// For each word of the key, where its segments end, and the bits that they have in the initial state.
    key_parts: Vec<(usize, u64)>,
    /// The initial state and the unknown bits, repeated, so that many states are handled as one array.
    tiled_initial: Vec<u64>,
    tiled_unknown: Vec<u64>,
}

impl Codec {
    pub fn new(initial: State) -> Self {
        let copies = if initial.len() < TILE_WORDS { TILE_WORDS.div_ceil(8 * initial.len()) * 8 } else { 1 };
        let tiled_initial = initial.repeat(copies);
        let (known, tiled_unknown) = (vec![0; initial.len()], vec![!0; tiled_initial.len()]);
        let (segments, key_parts) = Default::default();
        Self { initial, known, segments, bits: 0, edition: 0, key_parts, tiled_initial, tiled_unknown }
    }

    pub fn state_words(&self) -> usize {
        self.initial.len()
    }

    /// Codecs of one system that have the same edition make the same keys.
    pub fn edition(&self) -> u64 {
        self.edition
    }

    pub fn key_bits(&self) -> usize {
        self.bits
    }

    /// A wide key has up to an eighth of spare words on top, so that keys are seldom widened however long bits keep coming.
    pub fn key_words(&self) -> usize {
        let used = self.used_words();
        used.next_multiple_of(1 << used.ilog2().saturating_sub(3))
    }

    fn used_words(&self) -> usize {
        self.bits.div_ceil(64).max(1)
    }

    /// How many segments [`Self::tidied`] would save, about.
    pub fn spare_segments(&self) -> usize {
        let needed = self.known.iter().filter(|&&mask| mask != 0).count() + self.used_words() - 1;
        self.segments.len().saturating_sub(needed)
    }

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    /// A codec for the same bits in their natural order, which is faster and makes other keys.
    pub fn tidied(&self) -> Self {
        let mut tidy = Self::new(self.initial.clone());
        tidy.learn(&self.known);
        tidy
    }

    /// Makes room for the bits `changed`, given for each word of the state.
    pub fn learn(&mut self, changed: &[u64]) {
        static EDITIONS: AtomicU64 = AtomicU64::new(1);
        self.edition = EDITIONS.fetch_add(1, Relaxed);
        for (state_word, &bits) in changed.iter().enumerate() {
            let mut new = bits & !self.known[state_word];
            self.known[state_word] |= new;
            while new != 0 {
                let (key_word, shift) = (self.bits / 64, self.bits as u32 % 64);
                let mut mask = new;
                while mask.count_ones() > 64 - shift {
                    mask ^= 1 << mask.ilog2();
                }
                self.segments.push(Segment { state_word, mask, key_word, shift });
                self.bits += mask.count_ones() as usize;
                self.key_parts.resize(key_word + 1, (0, 0));
                let initial = ByRuns.extract(self.initial[state_word], mask) << shift;
                self.key_parts[key_word] = (self.segments.len(), self.key_parts[key_word].1 | initial);
                new ^= mask;
            }
        }
        self.tiled_unknown.iter_mut().zip(self.known.iter().cycle()).for_each(|(unknown, known)| *unknown = !known);
    }

    /// Appends the keys of `states`. Where one has a bit that the key has no room for, it instead
    /// adds the changed bits to `changed`, and returns false.
    pub fn pack(&self, states: &[u64], keys: &mut Vec<u64>, changed: &mut [u64]) -> bool {
        let start = keys.len();
        keys.resize(start + states.len() / self.state_words() * self.key_words(), 0);
        let fits = run_fastest(Pack { codec: self, states, keys: &mut keys[start..] });
        if !fits {
            keys.truncate(start);
            for state in states.chunks_exact(self.state_words()) {
                changed
                    .iter_mut()
                    .zip(state.iter().zip(&self.initial))
                    .for_each(|(bits, (word, initial))| *bits |= word ^ initial);
            }
        }
        fits
    }

    /// Replaces `packed` with the bits of a key that stand for the bits `mask` of the first words of a state.
    pub fn pack_mask(&self, mask: &[u64], packed: &mut Vec<u64>) {
        packed.clear();
        packed.resize(self.key_words(), 0);
        run_fastest(PackMask { codec: self, mask, packed });
    }

    /// Replaces `states` with those that `keys` stand for.
    pub fn unpack(&self, keys: &[u64], states: &mut Vec<u64>) {
        states.resize(keys.len() / self.key_words() * self.state_words(), 0);
        states
            .chunks_mut(self.tiled_initial.len())
            .for_each(|tile| tile.copy_from_slice(&self.tiled_initial[..tile.len()]));
        run_fastest(Unpack { codec: self, keys, states });
    }

    /// Rewrites keys of the codec `old`, whose bits this one has too.
    pub fn translate(&self, old: &Self, keys: &[u64]) -> Vec<u64> {
        let (mut states, mut translated, mut changed) = (Vec::new(), Vec::new(), vec![0; self.state_words()]);
        for block in keys.chunks(64 * old.key_words()) {
            old.unpack(block, &mut states);
            assert!(self.pack(&states, &mut translated, &mut changed), "a codec never forgets a bit");
        }
        translated
    }
}

struct Pack<'a> {
    codec: &'a Codec,
    states: &'a [u64],
    keys: &'a mut [u64],
}

impl Pack<'_> {
    /// Packs states `N` at a time, and returns how many.
    #[inline(always)]
    fn abreast<const N: usize>(&mut self, from: usize, mover: impl BitMover) -> usize {
        let (codec, width, key_words) = (self.codec, self.codec.state_words(), self.codec.key_words());
        let (mut states, mut keys) = (&self.states[from * width..], &mut self.keys[from * key_words..]);
        let mut done = 0;
        while let (Some(group), Some(packed)) = (states.split_off(..N * width), keys.split_off_mut(..N * key_words)) {
            let rows: [&[u64]; N] = std::array::from_fn(|row| &group[row * width..][..width]);
            let mut start = 0;
            for (key_word, &(end, initial)) in codec.key_parts.iter().enumerate() {
                let mut words = [initial; N];
                for segment in &codec.segments[start..end] {
                    for (word, row) in words.iter_mut().zip(rows) {
                        *word ^= mover.extract(row[segment.state_word], segment.mask) << segment.shift;
                    }
                }
                words.into_iter().enumerate().for_each(|(row, word)| packed[row * key_words + key_word] = word);
                start = end;
            }
            done += N;
        }
        done
    }
}

impl HotLoop for Pack<'_> {
    /// Whether the states differ from the initial one only in known bits.
    type Output = bool;

    #[inline(always)]
    fn run(mut self, mover: impl BitMover) -> bool {
        let done = self.abreast::<ABREAST>(0, mover);
        self.abreast::<1>(done, mover);
        let Codec { tiled_initial, tiled_unknown, .. } = self.codec;
        let mut strays = 0;
        for tile in self.states.chunks(tiled_initial.len()) {
            for ((word, initial), unknown) in tile.iter().zip(tiled_initial).zip(tiled_unknown) {
                strays |= (word ^ initial) & unknown;
            }
        }
        strays == 0
    }
}

struct PackMask<'a> {
    codec: &'a Codec,
    mask: &'a [u64],
    packed: &'a mut [u64],
}

impl HotLoop for PackMask<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, mover: impl BitMover) {
        for &Segment { state_word, mask, key_word, shift } in &self.codec.segments {
            self.packed[key_word] |= mover.extract(self.mask.get(state_word).copied().unwrap_or(0), mask) << shift;
        }
    }
}

struct Unpack<'a> {
    codec: &'a Codec,
    keys: &'a [u64],
    states: &'a mut [u64],
}

impl HotLoop for Unpack<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, mover: impl BitMover) {
        let Self { codec, keys, states } = self;
        let (width, key_words) = (codec.state_words(), codec.key_words());
        let count = keys.len() / key_words;
        for &Segment { state_word, mask, key_word, shift } in &codec.segments {
            for row in 0..count {
                states[row * width + state_word] ^= mover.deposit(keys[row * key_words + key_word] >> shift, mask);
            }
        }
    }
}

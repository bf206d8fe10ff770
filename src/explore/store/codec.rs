//! Packs a state into a key that holds only the bits that have ever differed from the initial state.
//!
//! The codec learns those bits during the search. A new bit goes on top of the key, so every older
//! key stays valid: it has a zero there.

use super::cpu::{BitJob, BitMover, move_bits};
use crate::lts::State;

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
    segments: Vec<Segment>,
    bits: usize,
}

impl Codec {
    pub fn new(initial: State) -> Self {
        Self { known: vec![0; initial.len()], initial, segments: Vec::new(), bits: 0 }
    }

    pub fn state_words(&self) -> usize {
        self.initial.len()
    }

    pub fn key_bits(&self) -> usize {
        self.bits
    }

    pub fn key_words(&self) -> usize {
        self.bits.div_ceil(64).max(1)
    }

    /// How many segments [`Self::tidied`] would save, about.
    pub fn spare_segments(&self) -> usize {
        let needed = self.known.iter().filter(|&&mask| mask != 0).count() + self.key_words() - 1;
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
                new ^= mask;
            }
        }
    }

    /// Appends the keys of `states`. Where one has a bit that the key has no room for, it instead
    /// adds the changed bits to `changed`, and returns false.
    pub fn pack(&self, states: &[u64], keys: &mut Vec<u64>, changed: &mut [u64]) -> bool {
        let start = keys.len();
        keys.resize(start + states.len() / self.state_words() * self.key_words(), 0);
        move_bits(Pack { codec: self, states, keys: &mut keys[start..], changed });
        let fits = changed.iter().zip(&self.known).all(|(changed, known)| changed & !known == 0);
        if !fits {
            keys.truncate(start);
        }
        fits
    }

    /// Replaces `states` with those that `keys` stand for.
    pub fn unpack(&self, keys: &[u64], states: &mut Vec<u64>) {
        states.resize(keys.len() / self.key_words() * self.state_words(), 0);
        for (word, &initial) in self.initial.iter().enumerate() {
            states.chunks_exact_mut(self.state_words()).for_each(|state| state[word] = initial);
        }
        move_bits(Unpack { codec: self, keys, states });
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

// Both jobs go column by column, so the inner loops have their constants in registers and no branch.

struct Pack<'a> {
    codec: &'a Codec,
    states: &'a [u64],
    keys: &'a mut [u64],
    changed: &'a mut [u64],
}

impl BitJob for Pack<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, mover: impl BitMover) {
        let Self { codec, states, keys, changed } = self;
        let (width, key_words) = (codec.state_words(), codec.key_words());
        for &Segment { state_word, mask, key_word, shift } in &codec.segments {
            let (initial, mut differing) = (codec.initial[state_word], 0);
            for (state, key) in states.chunks_exact(width).zip(keys.chunks_exact_mut(key_words)) {
                let difference = state[state_word] ^ initial;
                differing |= difference;
                key[key_word] |= mover.extract(difference, mask) << shift;
            }
            changed[state_word] |= differing;
        }
        for word in (0..width).filter(|&word| codec.known[word] == 0) {
            let initial = codec.initial[word];
            changed[word] |= states.chunks_exact(width).fold(0, |differing, state| differing | state[word] ^ initial);
        }
    }
}

struct Unpack<'a> {
    codec: &'a Codec,
    keys: &'a [u64],
    states: &'a mut [u64],
}

impl BitJob for Unpack<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, mover: impl BitMover) {
        let Self { codec, keys, states } = self;
        let (width, key_words) = (codec.state_words(), codec.key_words());
        for &Segment { state_word, mask, key_word, shift } in &codec.segments {
            for (state, key) in states.chunks_exact_mut(width).zip(keys.chunks_exact(key_words)) {
                state[state_word] ^= mover.deposit(key[key_word] >> shift, mask);
            }
        }
    }
}

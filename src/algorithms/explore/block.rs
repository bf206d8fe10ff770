//! The successors of some consecutive states, before they are written out.

use crate::core::lts::LabelId;

/// The most states in a [`Block`].
pub const BLOCK_STATES: usize = 128;

/// One successor in a [`Block`]: the index of its state in the low bits, and that of its flip from [`FLIP_SHIFT`] up.
pub type Pick = u32;
pub const FLIP_SHIFT: u32 = 8;

#[inline(always)]
pub fn state_of(pick: Pick) -> usize {
    pick as usize % BLOCK_STATES
}

#[inline(always)]
pub fn flip_of(pick: Pick) -> usize {
    (pick >> FLIP_SHIFT) as usize
}

/// Each successor is the key of its state with some bits flipped.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// Room for [`BLOCK_STATES`] keys.
    pub parents: &'a [u64],
    /// For each state, where its picks end.
    pub ends: &'a [u32],
    pub picks: &'a [Pick],
    /// By flip: its bits, and the label of its step.
    pub flips: &'a [u64],
    pub labels: &'a [LabelId],
}

impl Block<'_> {
    pub fn key_words(&self) -> usize {
        self.parents.len() / BLOCK_STATES
    }

    pub fn start(&self, state: usize) -> usize {
        state.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }

    pub fn truncate(&mut self, states: usize) {
        (self.picks, self.ends) = (&self.picks[..self.start(states)], &self.ends[..states]);
    }

    /// How many states have no successor.
    pub fn stuck_states(&self) -> usize {
        let later = self.ends.iter().zip(self.ends.get(1..).unwrap_or_default());
        usize::from(self.ends.first() == Some(&0))
            + later.map(|(start, end)| u32::from(start == end)).sum::<u32>() as usize
    }

    /// Gives the key of a successor. `WORDS` is [`Self::key_words`].
    #[inline(always)]
    pub fn key_of<const WORDS: usize>(self) -> impl Fn(Pick) -> [u64; WORDS] {
        let parents: &[_; BLOCK_STATES] = self.parents.as_chunks::<WORDS>().0.try_into().expect("it has so much room");
        let flips = self.flips.as_chunks::<WORDS>().0;
        move |pick| flipped(&parents[state_of(pick)], &flips[flip_of(pick)])
    }
}

#[inline(always)]
pub fn flipped<const WORDS: usize>(key: &[u64; WORDS], flips: &[u64; WORDS]) -> [u64; WORDS] {
    std::array::from_fn(|word| key[word] ^ flips[word])
}

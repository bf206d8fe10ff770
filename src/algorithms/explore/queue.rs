//! The keys of states in breadth-first order. A state's place here is its number.

use std::collections::VecDeque;
use std::ops::Range;

use super::store::Codec;
use crate::core::lts::State;

const BLOCK_STATES: u64 = 1 << 12;
/// Parents are recorded for groups of at least this many, so narrow searches keep few records.
const MIN_PARENT_GROUP: u64 = 8;

pub struct Queue {
    key_words: usize,
    blocks: VecDeque<Vec<u64>>,
    /// The number of the first state that is still held, a multiple of the block size.
    first: u64,
    len: u64,
    /// `(parent, child)`: the states from `parent` on found those from `child` on. Both ascend.
    descents: VecDeque<(u64, u64)>,
}

impl Queue {
    pub fn new(key_words: usize) -> Self {
        Self { key_words, blocks: VecDeque::new(), first: 0, len: 0, descents: VecDeque::new() }
    }

    /// How many states were ever added.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn holds(&self, state: u64) -> bool {
        (self.first..self.len).contains(&state)
    }

    pub fn extend(&mut self, mut keys: &[u64]) {
        while !keys.is_empty() {
            if self.len.is_multiple_of(BLOCK_STATES) {
                let expected = if self.len == 0 { 0 } else { BLOCK_STATES as usize * self.key_words };
                self.blocks.push_back(Vec::with_capacity(expected));
            }
            let room = (BLOCK_STATES - self.len % BLOCK_STATES) as usize * self.key_words;
            let (now, later) = keys.split_at(room.min(keys.len()));
            self.blocks.back_mut().expect("a block was added").extend_from_slice(now);
            self.len += (now.len() / self.key_words) as u64;
            keys = later;
        }
    }

    /// The keys of a first part of `states`, which is not empty if `states` is not.
    pub fn keys(&self, states: Range<u64>) -> &[u64] {
        let block = &self.blocks[((states.start - self.first) / BLOCK_STATES) as usize];
        let rest = &block[(states.start % BLOCK_STATES) as usize * self.key_words..];
        &rest[..rest.len().min((states.end - states.start) as usize * self.key_words)]
    }

    /// It must still be held.
    pub fn state(&self, number: u64, codec: &Codec) -> State {
        let mut state = Vec::new();
        codec.unpack(self.keys(number..number + 1), &mut state);
        state.into()
    }

    /// Notes that what is added next was found from `parent` or a later state.
    pub fn note_parent(&mut self, parent: u64) {
        if self.descents.back().is_none_or(|&(last, _)| parent >= last + MIN_PARENT_GROUP) {
            self.descents.push_back((parent, self.len));
        }
    }

    /// Where to start looking for the state that found `child`, if that is still held.
    pub fn first_possible_parent(&self, child: u64) -> Option<u64> {
        let after = self.descents.partition_point(|&(_, first_child)| first_child <= child);
        Some(self.descents[after.checked_sub(1)?].0)
    }

    /// Frees what it can of the states before `state`. The latest group of parents stays.
    pub fn forget_before(&mut self, state: u64) {
        let state = state.min(self.descents.back().map_or(0, |&(parent, _)| parent));
        while self.first + BLOCK_STATES <= state {
            self.blocks.pop_front();
            self.first += BLOCK_STATES;
        }
        while self.descents.front().is_some_and(|&(parent, _)| parent < self.first) {
            self.descents.pop_front();
        }
    }

    /// Puts zero words on top of each key, which is right for a codec that has only learnt more bits.
    pub fn widen(&mut self, key_words: usize) {
        let old = self.key_words;
        if key_words == old {
            return;
        }
        self.rewrite(key_words, |keys| {
            let mut wider = vec![0; keys.len() / old * key_words];
            wider.chunks_mut(key_words).zip(keys.chunks(old)).for_each(|(wide, key)| wide[..old].copy_from_slice(key));
            wider
        });
    }

    pub fn rewrite(&mut self, key_words: usize, translate: impl Fn(&[u64]) -> Vec<u64>) {
        self.key_words = key_words;
        self.blocks.iter_mut().for_each(|block| *block = translate(block));
    }
}

//! The states that one rank owns, in the store and the queue of the single machine.

use super::message::Message;
use crate::algorithms::explore::engine::each;
use crate::algorithms::explore::queue::Queue;
use crate::algorithms::explore::store::{Codec, Findings, Probe, Shard, hash, owner};
use crate::core::lts::StateId;
use crate::{Limits, Stop};

/// One thread hashes so many keys at a time.
const PIECE_KEYS: usize = 8 << 10;

/// Compiles the body once more for each of the usual numbers of words in a key.
macro_rules! for_width {
    ($key_words:expr, |$words:ident| $body:expr) => {
        match $key_words {
            1 => {
                let $words = 1;
                $body
            }
            2 => {
                let $words = 2;
                $body
            }
            $words => $body,
        }
    };
}
pub(super) use for_width;

/// Which of `ranks` owns a key. Zero words on top of the key do not change it, and the zero key is on rank 0.
///
/// The store's own hash has only 32 bits, all of which a large table needs. So this is another.
#[inline(always)]
pub fn rank_of(key: &[u64], ranks: usize) -> usize {
    let mixed = key.iter().rev().fold(0, |mixed: u64, word| {
        let product = u128::from(mixed ^ word) * 0xe703_7ed1_a0b4_28db;
        (product >> 64) as u64 ^ product as u64
    });
    ((u128::from(mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * ranks as u128) >> 64) as usize
}

/// What one thread stores.
struct ThreadShard {
    shard: Shard,
    /// By piece.
    findings: Vec<Findings>,
    /// From the shard's numbers to places in the queue, if states are numbered.
    ids: Vec<StateId>,
}

/// Some keys of one message.
#[derive(Default)]
struct Piece {
    rank: usize,
    first: usize,
    /// By thread.
    probes: Vec<Vec<Probe>>,
}

pub struct OwnedStates {
    pub queue: Queue,
    parts: Vec<ThreadShard>,
    /// The first `active` are those of the last insertion.
    pieces: Vec<Piece>,
    active: usize,
    numbered: bool,
}

impl OwnedStates {
    pub fn new(codec: &Codec, numbered: bool, limits: &Limits) -> Result<Self, Stop> {
        let part =
            |_| Ok(ThreadShard { shard: Shard::new(codec, numbered, limits)?, findings: Vec::new(), ids: Vec::new() });
        let parts = (0..rayon::current_num_threads()).map(part).collect::<Result<_, Stop>>()?;
        Ok(Self { queue: Queue::new(codec.key_words()), parts, pieces: Vec::new(), active: 0, numbered })
    }

    /// Stores the keys in `messages`, and adds the new ones to the queue.
    pub fn insert(&mut self, messages: &[Message], key_words: usize, limits: &Limits) -> Result<(), Stop> {
        let counts = messages.iter().map(|message| message.words.len() / key_words);
        let (threads, is_large) = (self.parts.len(), counts.clone().sum::<usize>() >= PIECE_KEYS / 4);
        self.active = 0;
        for (rank, count) in counts.enumerate() {
            for first in (0..count).step_by(PIECE_KEYS) {
                self.pieces.resize_with(self.pieces.len().max(self.active + 1), Piece::default);
                (self.pieces[self.active].rank, self.pieces[self.active].first) = (rank, first);
                self.active += 1;
            }
        }
        let (pieces, parallel) = (&mut self.pieces[..self.active], threads > 1 && is_large);
        each(pieces, parallel, |Piece { rank, first, probes }| {
            probes.resize_with(threads, Vec::new);
            probes.iter_mut().for_each(Vec::clear);
            let keys = &messages[*rank].words[*first * key_words..];
            for_width!(key_words, |words| sort_by_thread(keys, words, *first as u32, probes));
            Ok(())
        })?;
        each(&mut Vec::from_iter(self.parts.iter_mut().enumerate()), parallel, |(thread, part)| {
            part.findings.resize_with(part.findings.len().max(pieces.len()), Findings::default);
            pieces.iter().zip(&mut part.findings).try_for_each(|(piece, found)| {
                part.shard.insert(&messages[piece.rank].words, &piece.probes[*thread], found, limits)
            })
        })?;
        let mut fresh = Vec::new();
        for part in &mut self.parts {
            fresh.clear();
            for (piece, found) in pieces.iter().zip(&part.findings) {
                for_width!(key_words, |words| copy_keys(&messages[piece.rank].words, words, &found.fresh, &mut fresh));
            }
            let first = self.queue.len();
            self.queue.extend(&fresh);
            if self.numbered {
                let too_many = |_| Stop::Capacity(crate::Capacity::RankShare);
                part.ids.extend(first as StateId..StateId::try_from(self.queue.len() + 1).map_err(too_many)? - 1);
            }
        }
        Ok(())
    }

    /// For each key of the last insertion into a numbered share: the rank that it came from, its place in that
    /// rank's message, and its state.
    pub fn for_each_arrival(&self, mut take: impl FnMut(usize, usize, StateId)) {
        for (thread, part) in self.parts.iter().enumerate() {
            for (piece, found) in self.pieces[..self.active].iter().zip(&part.findings) {
                for (probe, &number) in piece.probes[thread].iter().zip(&found.numbers) {
                    take(piece.rank, probe.position as usize, part.ids[number as usize]);
                }
            }
        }
    }

    pub fn can_widen(&self, codec: &Codec) -> bool {
        self.parts[0].shard.can_widen(codec)
    }

    /// Follows `codec`, which has learnt more bits.
    pub fn widen(&mut self, codec: &Codec, limits: &Limits) -> Result<(), Stop> {
        self.queue.widen(codec.key_words());
        each(&mut self.parts, true, |part| part.shard.widen(codec, limits))
    }
}

/// Makes a probe of each key of a piece, whose first key has the position `first`.
#[inline(always)]
fn sort_by_thread(keys: &[u64], key_words: usize, first: u32, probes: &mut [Vec<Probe>]) {
    let keys = keys[..keys.len().min(PIECE_KEYS * key_words)].chunks_exact(key_words);
    let all = keys.enumerate().map(|(at, key)| Probe { hash: hash(key), position: first + at as u32 });
    match probes {
        [only] => only.extend(all),
        _ => all.for_each(|probe| probes[owner(probe.hash, probes.len())].push(probe)),
    }
}

#[inline(always)]
fn copy_keys(keys: &[u64], key_words: usize, positions: &[u32], out: &mut Vec<u64>) {
    let start = out.len();
    out.resize(start + positions.len() * key_words, 0);
    for (copy, &position) in out[start..].chunks_exact_mut(key_words).zip(positions) {
        copy.copy_from_slice(&keys[position as usize * key_words..][..key_words]);
    }
}

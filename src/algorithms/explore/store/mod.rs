//! The exact store of visited states. Each thread owns one [`Shard`], so nothing here is shared.

mod codec;
mod cpu;
mod fold;
mod hash;
mod interner;
mod pages;
mod shape;
mod table;

pub use codec::Codec;
pub use cpu::{BitMover, HotLoop, add_to_each, extend_where, prefetch, run_fastest};
pub use hash::{hash, owner};
pub use interner::Interner;
pub use shape::MAX_KEY_WORDS;
pub(crate) use table::for_key_words;
pub use table::{Findings, Probe};

use crate::{Limits, Stop};
use fold::{FOLDED_WORDS, Fold};
use table::{KeySink, Table};

/// The keys that one thread stores. Wide ones are folded first.
pub struct Shard {
    table: Table,
    fold: Option<Fold>,
    key_words: usize,
}

impl Shard {
    pub fn new(codec: &Codec, numbered: bool, limits: &Limits) -> Result<Self, Stop> {
        let key_words = codec.key_words();
        let fold = (key_words > MAX_KEY_WORDS).then(|| Fold::new(key_words));
        let key_bits = if fold.is_some() { 64 * FOLDED_WORDS } else { codec.key_bits() };
        Ok(Self { table: Table::new(key_bits, numbered, limits)?, fold, key_words })
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether [`Self::widen`] can follow `codec`. If not, the shard must be built anew.
    pub fn can_widen(&self, codec: &Codec) -> bool {
        codec.key_words() <= self.fold.as_ref().map_or(MAX_KEY_WORDS, Fold::max_key_words)
    }

    pub fn widen(&mut self, codec: &Codec, limits: &Limits) -> Result<(), Stop> {
        self.key_words = codec.key_words();
        if self.fold.is_some() { Ok(()) } else { self.table.widen(codec.key_bits(), limits) }
    }

    /// Adds the keys that `probes` point to, and replaces `found`.
    pub fn insert(
        &mut self,
        keys: &[u64],
        probes: &[Probe],
        found: &mut Findings,
        limits: &Limits,
    ) -> Result<(), Stop> {
        found.fresh.clear();
        found.numbers.clear();
        let Some(fold) = &mut self.fold else {
            return self.table.insert(keys, probes, found, limits);
        };
        let (mut folded, mut folded_probes) = (Vec::with_capacity(probes.len()), Vec::with_capacity(probes.len()));
        for (position, probe) in (0..).zip(probes) {
            let key = fold.fold(&keys[probe.position as usize * self.key_words..][..self.key_words])?;
            folded_probes.push(Probe { hash: hash(&key), position });
            folded.push(key);
        }
        self.table.insert(folded.as_flattened(), &folded_probes, found, limits)?;
        found.fresh.iter_mut().for_each(|position| *position = probes[*position as usize].position);
        Ok(())
    }

    /// Hands over the keys in batches, with their numbers.
    pub fn drain(self, take: KeySink<'_>) -> Result<(), Stop> {
        let Some(fold) = self.fold else {
            return self.table.drain(take);
        };
        self.table.drain(&mut |folded, numbers| {
            let unfolded = folded.chunks(FOLDED_WORDS).map(|key| fold.unfold(key));
            take(&unfolded.flat_map(|key| key.into_iter().take(self.key_words)).collect::<Vec<_>>(), numbers)
        })
    }
}

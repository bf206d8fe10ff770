//! Partition refinement: the coarsest strong or branching bisimulation within a given partition.
//!
//! Sweeps of hashed signatures, in `colours`, make most splits. [`Rounds`] of exact ones are fast and parallel, but some
//! shapes make them repeat much work for each state that they split off. They count their work, and hand such an input to
//! the sequential `splitter`, which takes O(m log² m) time whatever the shape.

mod colours;
mod groups;
mod lists;
mod predecessors;
mod rounds;
mod signature;
mod slices;
mod splitter;

pub(super) use rounds::Rounds;

use crate::core::lts::Lts;
use crate::{Limits, Stop};

/// How a hidden step between two states of one block is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hidden {
    /// As any other step, which gives strong bisimulation.
    Letter,
    /// As no step, which gives branching bisimulation. The LTS must be [`Collapsed`](super::collapse::Collapsed).
    Inert,
}

/// The block of each state. Blocks are numbered from 0, and none is empty.
#[derive(Clone, Debug)]
pub(super) struct Partition {
    pub blocks: Vec<u32>,
    pub count: usize,
}

impl Partition {
    pub fn whole(states: usize) -> Self {
        Self { blocks: vec![0; states], count: 1 }
    }
}

pub(super) fn refine(lts: &Lts, hidden: Hidden, start: Partition, limits: &Limits) -> Result<Partition, Stop> {
    let hidden = if hidden == Hidden::Inert && lts.has_hidden_step() { hidden } else { Hidden::Letter };
    let is_large = start.count == 1 && lts.state_count() >= colours::MIN_STATES;
    let start = if is_large { colours::partition(lts, hidden, limits)? } else { start };
    let mut rounds = Rounds::new(lts, hidden, start, limits)?;
    while rounds.advance_in_batches()? {
        if rounds.is_wasteful() {
            return splitter::refine(lts, hidden, rounds.into_partition(), limits);
        }
    }
    Ok(rounds.into_partition())
}

#[cfg(test)]
mod tests;

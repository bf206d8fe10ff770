//! Measures on the first states of a search how many a further symmetry would save.
//!
//! The text cannot tell. Few states may hold a symmetric value, and the partial-order reduction may have left out the
//! images of most.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::quotient::Sorted;
use crate::core::lts::{Batch, State, Stepper, System};

const STATES: usize = if cfg!(test) { 8 } else { 1 << 13 };
/// The most words of successors that it generates, where each move inside a step counts as one.
const WORDS: usize = 1 << 20;

/// By what factor the quotient `finer` has more states than `coarser`, in the first levels of a breadth-first search. It is 0
/// where that search ends so soon that it needs no help.
pub fn gain(finer: &Sorted<'_>, coarser: &Sorted<'_>) -> usize {
    let (mut stepper, mut batch) = (finer.sorting_stepper(), Batch::new(finer.width()));
    let mut states = IndexSet::<State, FxBuildHasher>::from_iter([finer.initial()]);
    // Only a whole level has the images of its states.
    let (mut next, mut level_end, mut words) = (0, 1, 0);
    while states.len() < STATES && words + stepper.inner.as_mut().inner_moves() < WORDS {
        batch.clear();
        if states.get_index(next).is_none_or(|state| stepper.successors(state, &mut batch).is_err()) {
            return 0;
        }
        states.extend(batch.iter().map(|(_, state)| State::from(state)));
        (next, words) = (next + 1, words + batch.words().len());
        if next == level_end {
            level_end = states.len();
        }
    }
    let mut sorting = coarser.sorting_stepper();
    let representative = |mut state: State| {
        if sorting.is_started(&state) {
            sorting.sort(&mut state);
        }
        state
    };
    level_end / FxHashSet::from_iter(states.into_iter().take(level_end).map(representative)).len()
}

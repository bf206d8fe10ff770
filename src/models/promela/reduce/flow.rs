//! The fixpoint of a backward analysis of variables, such as which are live.

use fixedbitset::FixedBitSet;

use crate::models::promela::ir::Action;

/// The least set at each location of an automaton that has `least`, and what `undo` makes of the set after each edge. An
/// edge without a target leads to `at_exit`.
pub fn solve_backwards<'e, Edges: Iterator<Item = (&'e Action, Option<usize>)>>(
    (locations, edges): (usize, impl Fn(usize) -> Edges),
    least: &FixedBitSet,
    at_exit: &FixedBitSet,
    undo: &mut dyn FnMut(&Action, &mut FixedBitSet),
) -> Vec<FixedBitSet> {
    let (mut sets, mut own, mut grew) = (vec![least.clone(); locations], least.clone(), true);
    while std::mem::take(&mut grew) {
        for at in (0..locations).rev() {
            for (action, target) in edges(at) {
                own.clone_from(target.map_or(at_exit, |target| &sets[target]));
                undo(action, &mut own);
                grew |= !own.is_subset(&sets[at]);
                sets[at].union_with(&own);
            }
        }
    }
    sets
}

//! Fuses each local step with the step that follows it.
//!
//! An event of one variable commutes with the events of all others. So a value that only such events lead to need not be
//! entered until the variable is about to leave it. This is Berthelot's pre-agglomeration of transitions.

use rustc_hash::FxHashSet;

use super::{Event, Net, moves};

/// A value is kept if it follows more than so many others, since each of its moves would be copied for each.
const MAX_ORIGINS: usize = 16;
/// So is one that more than so many values lead to without a kept one between, which keeps the searches short.
const MAX_PASSED: usize = 128;

impl Net {
    /// Events that reach fewer states. The reachable states of the net are theirs, and those that its
    /// [local events](Self::local_events) lead to from there.
    pub fn agglomerated(&self) -> Vec<Event> {
        let mut is_kept = Vec::from_iter(self.sizes.iter().map(|&size| vec![false; size]));
        let mut sources = Vec::from_iter(self.sizes.iter().map(|&size| vec![Vec::new(); size]));
        self.initial.iter().zip(&mut is_kept).for_each(|(&value, is_kept)| is_kept[value as usize] = true);
        for event in &self.events {
            for (variable, moves) in event {
                for &(source, target) in moves.iter() {
                    is_kept[*variable][target as usize] |= event.len() > 1;
                    sources[*variable][target as usize].push(source);
                }
            }
        }
        let origins =
            Vec::from_iter(sources.iter().zip(&mut is_kept).map(|(sources, is_kept)| origins(sources, is_kept)));
        let fused = |event: &Event| {
            let part = |&(variable, ref pairs): &(usize, super::Moves)| {
                let kept = pairs.iter().filter(|pair| is_kept[variable][pair.1 as usize]);
                let from_origins = |&(source, target): &(u32, u32)| {
                    origins[variable][source as usize].iter().map(move |&origin| (origin, target))
                };
                Some((variable, moves(kept.flat_map(from_origins)))).filter(|part| !part.1.is_empty())
            };
            event.iter().map(part).collect()
        };
        super::merged(self.events.iter().filter_map(fused).collect())
    }

    /// The events of one variable.
    pub fn local_events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(|event| event.len() == 1)
    }
}

/// For each value, the kept ones from which a path of values that are not kept leads to it. A kept value has only itself.
fn origins(sources: &[Vec<u32>], is_kept: &mut [bool]) -> Vec<Vec<u32>> {
    let search = |value: usize, is_kept: &[bool]| {
        let (mut open, mut seen, mut found) = (vec![value as u32], FxHashSet::default(), Vec::new());
        while let Some(value) = open.pop().filter(|_| seen.len() <= MAX_PASSED) {
            match seen.insert(value) {
                true if is_kept[value as usize] => found.push(value),
                true => open.extend(&sources[value as usize]),
                false => {}
            }
        }
        (found, seen.len())
    };
    for value in 0..sources.len() {
        let (found, passed) = search(value, is_kept);
        is_kept[value] |= found.len() > MAX_ORIGINS || passed > MAX_PASSED;
    }
    // A search passes fewer values the more are kept, so none of these is cut short.
    (0..sources.len()).map(|value| search(value, is_kept).0).collect()
}

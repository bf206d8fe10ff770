//! A network as variables and events, and its structural reductions.

mod agglomeration;
mod cycles;
mod deadlocks;
mod fusion;
mod merging;
mod pairs;

use std::sync::Arc;

use fixedbitset::FixedBitSet;

pub use cycles::keep_cyclic;
pub use fusion::Fused;
pub use merging::merged;
pub use pairs::Pairs;

/// Pairs of a value before a step and after it, sorted and distinct.
pub type Moves = Arc<[(u32, u32)]>;

/// The steps in which each of some variables takes one of its moves, and all others stay. The variables ascend.
pub type Event = Vec<(usize, Moves)>;

#[derive(Clone, Debug, Default)]
pub struct Net {
    /// By variable, the number of its values, and the first one.
    pub sizes: Vec<usize>,
    pub initial: Vec<u32>,
    pub events: Vec<Event>,
    /// One for each event.
    pub labels: Vec<u32>,
}

/// The moves of `pairs`.
pub fn moves(pairs: impl IntoIterator<Item = (u32, u32)>) -> Moves {
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_unstable();
    pairs.dedup();
    pairs.into()
}

/// Whether `moves` only read their variable.
pub fn is_test(moves: &[(u32, u32)]) -> bool {
    moves.iter().all(|(source, target)| source == target)
}

/// The same steps, from their targets to their sources.
pub fn reversed(event: &Event) -> Event {
    event
        .iter()
        .map(|(variable, pairs)| (*variable, moves(pairs.iter().map(|&(source, target)| (target, source)))))
        .collect()
}

/// The values to which `moves` lead from `source`.
pub fn targets(moves: &[(u32, u32)], source: u32) -> impl Iterator<Item = u32> {
    let rest = &moves[moves.partition_point(|pair| pair.0 < source)..];
    rest.iter().take_while(move |pair| pair.0 == source).map(|pair| pair.1)
}

/// The states that `event` leads to from `state`.
pub fn successors<'a>(event: &'a Event, state: &'a [u32]) -> impl Iterator<Item = Vec<u32>> + 'a {
    let choices = |(variable, moves): &(usize, Moves)| targets(moves, state[*variable]).count();
    let count =
        event.iter().try_fold(1usize, |all, part| Some(all.saturating_mul(choices(part))).filter(|&all| all > 0));
    (0..count.unwrap_or(0)).map(move |mut choice| {
        let mut next = state.to_vec();
        for part @ (variable, moves) in event {
            next[*variable] = targets(moves, state[*variable]).nth(choice % choices(part)).expect("it has so many");
            choice /= choices(part);
        }
        next
    })
}

impl Net {
    /// By variable and value, the events that can move the variable from there, each with the place of that part.
    pub fn readers(&self) -> Vec<Vec<Vec<(usize, usize)>>> {
        let mut readers = Vec::from_iter(self.sizes.iter().map(|&size| vec![Vec::new(); size]));
        for (number, event) in self.events.iter().enumerate() {
            for (place, (variable, moves)) in event.iter().enumerate() {
                moves
                    .chunk_by(|a, b| a.0 == b.0)
                    .for_each(|same| readers[*variable][same[0].0 as usize].push((number, place)));
            }
        }
        readers
    }

    /// Drops the events and moves that need a value which no event can give, and the parts that neither test nor change
    /// their variables. The reachable states and their steps stay the same.
    pub fn prune(&mut self) {
        let readers = self.readers();
        let mut seen = Vec::from_iter(self.sizes.iter().map(|&size| FixedBitSet::with_capacity(size)));
        let mut ready = Vec::from_iter(self.events.iter().map(|event| FixedBitSet::with_capacity(event.len())));
        let mut missing = Vec::from_iter(self.events.iter().map(Vec::len));
        let mut found = Vec::from_iter(self.initial.iter().copied().enumerate());
        while let Some((variable, value)) = found.pop() {
            if seen[variable].put(value as usize) {
                continue;
            }
            for &(number, place) in &readers[variable][value as usize] {
                let event = &self.events[number];
                if missing[number] == 0 {
                    found.extend(targets(&event[place].1, value).map(|target| (variable, target)));
                } else if !ready[number].put(place) {
                    missing[number] -= 1;
                    for (variable, moves) in event.iter().take_while(|_| missing[number] == 0) {
                        let live = moves.iter().filter(|pair| seen[*variable].contains(pair.0 as usize));
                        found.extend(live.map(|pair| (*variable, pair.1)));
                    }
                }
            }
        }
        let counts = Vec::from_iter(seen.iter().map(|values| values.count_ones(..)));
        let pruned = |(variable, moves): (usize, Moves)| {
            let live = Moves::from_iter(moves.iter().copied().filter(|pair| seen[variable].contains(pair.0 as usize)));
            (live.len() != counts[variable] || live.iter().any(|pair| pair.0 != pair.1)).then_some((variable, live))
        };
        let all = std::mem::take(&mut self.events).into_iter().zip(std::mem::take(&mut self.labels)).zip(missing);
        for ((event, label), _) in all.filter(|(_, missing)| *missing == 0) {
            self.events.push(event.into_iter().filter_map(pruned).collect());
            self.labels.push(label);
        }
    }
}

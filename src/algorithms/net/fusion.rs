//! Makes one variable of two whose values nearly imply each other, such as a process and the branches that it forks.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Moves, Net, Pairs, moves, targets};
use crate::{Limits, Stop};

/// An event with more parts than this proposes no pair.
const MAX_PARTS: usize = 12;
const MAX_ROUNDS: usize = 16;
/// The moves that all trials together may look at.
const WORK: usize = 1 << 22;

/// A net with the same reachable states and steps as another, and fewer variables.
pub struct Fused {
    pub net: Net,
    /// By variable, the original ones in it, each with its value for each of the variable's values.
    members: Vec<Vec<(usize, Vec<u32>)>>,
}

/// The values that two variables can have together if no other ever blocks them, and by event the moves between those.
struct Pair {
    values: IndexSet<[u32; 2], FxBuildHasher>,
    moves: BTreeMap<usize, Vec<(u32, u32)>>,
}

/// What is known of the original net.
struct Known<'a> {
    pairs: Option<&'a Pairs>,
    /// By event, the facts that may hold where it is enabled. It is empty without the pairs.
    contexts: Vec<FixedBitSet>,
    /// The variables that have an event in common, also by a test that has been dropped.
    neighbours: BTreeSet<[usize; 2]>,
}

impl Fused {
    /// With the `pairs` of `net`, it finds more.
    pub fn new(mut net: Net, pairs: Option<&Pairs>, limits: &Limits) -> Result<Self, Stop> {
        let mut known = Known { pairs, contexts: Vec::new(), neighbours: BTreeSet::new() };
        match pairs {
            Some(pairs) => pairs.prune(&mut net),
            None => net.prune(),
        }
        for event in &mut net.events {
            for (place, first) in event.iter().enumerate().filter(|_| event.len() <= MAX_PARTS) {
                known.neighbours.extend(event[place + 1..].iter().map(|second| [first.0, second.0]));
            }
            if let Some(pairs) = pairs {
                limits.check()?;
                known.contexts.push(pairs.context(event).unwrap_or_default());
                pairs.drop_implied_tests(event);
            }
        }
        // Meanwhile the label of an event is its number in `known`.
        let numbers = (0..net.events.len() as u32).collect();
        let labels = std::mem::replace(&mut net.labels, numbers);
        let members =
            net.sizes.iter().enumerate().map(|(variable, &size)| vec![(variable, (0..size as u32).collect())]);
        let (mut fused, mut work) = (Self { members: members.collect(), net }, 0);
        for _ in 0..MAX_ROUNDS {
            limits.check()?;
            if !fused.fuse_pairs(&known, &mut work) {
                break;
            }
        }
        fused.net.labels.iter_mut().for_each(|label| *label = labels[*label as usize]);
        Ok(fused)
    }

    /// The values of the original variables.
    pub fn original(&self, state: &[u32]) -> Vec<u32> {
        let mut original = vec![0; self.members.iter().map(Vec::len).sum()];
        for (members, &value) in self.members.iter().zip(state) {
            members.iter().for_each(|(variable, values)| original[*variable] = values[value as usize]);
        }
        original
    }

    /// Fuses disjoint pairs, the tightest first. Tells whether it has found one.
    fn fuse_pairs(&mut self, known: &Known<'_>, work: &mut usize) -> bool {
        let (net, readers, mut heirs) = (&self.net, self.net.readers(), vec![0; self.members.iter().flatten().count()]);
        for (variable, members) in self.members.iter().enumerate() {
            members.iter().for_each(|member| heirs[member.0] = variable);
        }
        let neighbours = known.neighbours.iter().map(|both| both.map(|member| heirs[member]));
        let candidates = BTreeSet::from_iter(neighbours.filter(|[a, b]| a != b).map(|[a, b]| [a.min(b), a.max(b)]));
        let may_fire = &|event: usize, variable: usize, value: u32| {
            known.pairs.is_none_or(|pairs| {
                let mut facts = self.members[variable].iter().map(|it| pairs.fact(it.0, it.1[value as usize]));
                facts.all(|fact| known.contexts[net.labels[event] as usize].contains(fact))
            })
        };
        let tried =
            candidates.into_iter().filter_map(|both| Some((both, Pair::new(net, &readers, both, may_fire, work)?)));
        let mut pairs = Vec::from_iter(tried);
        pairs.sort_by_key(|([a, b], pair)| 1024 * pair.values.len() / (net.sizes[*a] * net.sizes[*b]));
        let mut is_taken = vec![false; net.sizes.len()];
        pairs.retain(|&([a, b], _)| {
            let is_free = !is_taken[a] && !is_taken[b];
            (is_taken[a], is_taken[b]) = (is_taken[a] || is_free, is_taken[b] || is_free);
            is_free
        });
        let has_pairs = !pairs.is_empty();
        if has_pairs {
            self.replace(pairs);
        }
        has_pairs
    }

    /// Each pair takes the place of its first variable.
    fn replace(&mut self, pairs: Vec<([usize; 2], Pair)>) {
        let Self { net, members } = self;
        let mut fates = Vec::from_iter((0..net.sizes.len()).map(|variable| (variable, None)));
        for (both @ [first, second], pair) in &pairs {
            let mut joined = Vec::new();
            for (side, &variable) in both.iter().enumerate() {
                fates[variable] = (*first, Some(pair));
                let spread = |(member, values): (usize, Vec<u32>)| {
                    (member, pair.values.iter().map(|own| values[own[side] as usize]).collect())
                };
                joined.extend(std::mem::take(&mut members[variable]).into_iter().map(spread));
            }
            (members[*first], net.sizes[*first], net.initial[*first], net.sizes[*second]) =
                (joined, pair.values.len(), 0, 0);
        }
        let kept = Vec::from_iter((0..fates.len()).filter(|&variable| fates[variable].0 == variable));
        for (number, event) in net.events.iter_mut().enumerate() {
            for (variable, own) in event.iter_mut() {
                let (heir, pair) = fates[*variable];
                *variable = kept.partition_point(|&other| other < heir);
                if let Some(pair) = pair {
                    *own = moves(pair.moves.get(&number).into_iter().flatten().copied());
                }
            }
            event.sort_by_key(|part| part.0);
            event.dedup_by_key(|part| part.0);
        }
        net.sizes = kept.iter().map(|&variable| net.sizes[variable]).collect();
        net.initial = kept.iter().map(|&variable| net.initial[variable]).collect();
        members.retain(|members| !members.is_empty());
        net.prune();
    }
}

impl Pair {
    /// Gives `None` unless the two have fewer values together than apart. Where `may_fire` denies an event for a
    /// variable and its value, no reachable state with that value enables it.
    fn new(
        net: &Net,
        readers: &[Vec<Vec<(usize, usize)>>],
        both: [usize; 2],
        may_fire: &impl Fn(usize, usize, u32) -> bool,
        work: &mut usize,
    ) -> Option<Self> {
        let [a, b] = both.map(|variable| net.sizes[variable]);
        let most = (a + b).min(a * b) - 1;
        let mut pair = Self { values: IndexSet::from_iter([both.map(|it| net.initial[it])]), moves: BTreeMap::new() };
        let mut source = 0;
        while let Some(&values) = pair.values.get_index(source) {
            for side in 0..2 {
                for &(number, _) in &readers[both[side]][values[side] as usize] {
                    let event = &net.events[number];
                    let part =
                        |variable| event.binary_search_by_key(&variable, |part| part.0).ok().map(|at| &event[at].1);
                    let parts: [Option<&Moves>; 2] = both.map(part);
                    *work += 1;
                    if side == 1 && parts[0].is_some() || (0..2).any(|at| !may_fire(number, both[at], values[at])) {
                        continue;
                    }
                    let after = |side: usize| {
                        let moved = parts[side].into_iter().flat_map(move |moves| targets(moves, values[side]));
                        moved.chain(parts[side].is_none().then_some(values[side]))
                    };
                    for next in after(0).flat_map(|first| after(1).map(move |second| [first, second])) {
                        let target = pair.values.insert_full(next).0;
                        if pair.values.len() > most || *work > WORK {
                            return None;
                        }
                        pair.moves.entry(number).or_default().push((source as u32, target as u32));
                    }
                }
            }
            source += 1;
        }
        Some(pair)
    }
}

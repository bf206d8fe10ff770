//! Makes one event of those that differ in only one part.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Event, Moves, moves};

/// Fewer events with the same steps. Writing a variable whatever it holds, for example, becomes one event.
pub fn merged(mut events: Vec<Event>) -> Vec<Event> {
    let variables = |event: &Event| Vec::from_iter(event.iter().map(|part| part.0));
    events.sort_by_cached_key(variables);
    let is_alike = |a: &Event, b: &Event| a.iter().map(|part| part.0).eq(b.iter().map(|part| part.0));
    events.chunk_by(is_alike).flat_map(|alike| merged_alike(alike.to_vec())).collect()
}

/// The events have the same variables.
fn merged_alike(mut events: Vec<Event>) -> Vec<Event> {
    let hash = |part: &(usize, Moves)| FxBuildHasher.hash_one(part);
    // The sum of an event's hashes gives that of all its parts but one in constant time.
    let mut sums = Vec::from_iter(events.iter().map(|event| event.iter().map(hash).fold(0, u64::wrapping_add)));
    for place in 0..events[0].len() {
        if events.len() == 1 {
            break;
        }
        let (mut heirs, mut groups) = (FxHashMap::default(), Vec::<(Event, u64, Vec<(u32, u32)>)>::new());
        for (event, sum) in events.drain(..).zip(sums.drain(..)) {
            let rest = sum.wrapping_sub(hash(&event[place]));
            let at = *heirs.entry(rest).or_insert(groups.len());
            let heir = groups.get_mut(at);
            match heir.filter(|(heir, ..)| (0..event.len()).all(|at| at == place || heir[at] == event[at])) {
                Some((_, _, added)) => added.extend_from_slice(&event[place].1),
                None => groups.push((event, rest, Vec::new())),
            }
        }
        for (mut event, rest, added) in groups {
            if !added.is_empty() {
                event[place].1 = moves(event[place].1.iter().copied().chain(added));
            }
            sums.push(rest.wrapping_add(hash(&event[place])));
            events.push(event);
        }
    }
    events
}

//! From counts to the representative that they stand for, and back.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::super::group::Link;
use super::super::sorter::Sorter;
use super::{Count, Counted, Misfit};
use crate::core::lts::{Halt, State};
use crate::models::promela::machine::Divergence;

#[derive(Clone)]
struct LocalState {
    group: usize,
    /// What the sorter orders a member in this state by.
    key: u64,
    /// The number of the group, and then each piece, with the member's own id as that of the first.
    pieces: Arc<[u64]>,
}

/// The local states that any thread has met, by counter. Their order depends on timing, so nothing else may depend on it.
#[derive(Default)]
pub struct LocalStates {
    all: Mutex<Vec<LocalState>>,
    count: AtomicUsize,
}

/// One thread's scratch space, and its copy of the local states.
pub struct Translator<'a> {
    system: &'a Counted<'a>,
    known: Vec<LocalState>,
    counters: FxHashMap<Arc<[u64]>, usize>,
    /// By group, its counters in the sorter's order.
    orders: Vec<Vec<usize>>,
    /// The state that was last expanded, the same with each member's own id as that of the first, and each member's counter.
    expanded: State,
    anonymous: State,
    places: Vec<usize>,
    changed: Vec<usize>,
    pieces: Vec<u64>,
    links: Vec<Link<'a>>,
}

impl<'a> Translator<'a> {
    pub fn new(system: &'a Counted<'a>) -> Self {
        let (known, counters, changed, pieces, links) = Default::default();
        let (expanded, anonymous) = (system.template.clone(), system.template.clone());
        let (orders, places) = (vec![Vec::new(); system.sorted.groups.len()], vec![0; system.members.len()]);
        Self { system, known, counters, orders, expanded, anonymous, places, changed, pieces, links }
    }

    /// By group, the counters that are in use, in the order in which their members stand in a representative.
    #[inline]
    pub fn orders(&mut self) -> &[Vec<usize>] {
        if self.known.len() < self.system.local_states.count.load(Ordering::Acquire) {
            self.catch_up();
        }
        &self.orders
    }

    #[cold]
    fn catch_up(&mut self) {
        let all = self.system.local_states.all.lock().unwrap_or_else(PoisonError::into_inner);
        for (counter, new) in all.iter().enumerate().skip(self.known.len()) {
            self.counters.insert(new.pieces.clone(), counter);
            self.orders[new.group].push(counter);
            self.known.push(new.clone());
        }
        self.orders.iter_mut().for_each(|order| order.sort_unstable_by_key(|&counter| all[counter].key));
    }

    /// The sorted state that `state` stands for.
    pub fn expand(&mut self, state: &[u64]) -> &[u64] {
        let system = self.system;
        if let Some(first) = system.in_prelude(state) {
            return first;
        }
        self.orders();
        system.write_shared(state, &mut self.anonymous);
        let (counts, mut places) = (system.counts(state), self.places.iter_mut());
        let bytes = bytemuck::cast_slice_mut(&mut self.anonymous);
        for (group, order) in system.sorted.groups.iter().zip(&self.orders) {
            let mut first = 0;
            for &counter in order {
                let members = first..first + usize::from(counts[counter]);
                for (piece, &value) in group.pieces.iter().zip(&self.known[counter].pieces[1..]) {
                    members.clone().for_each(|member| piece.write(bytes, member, value));
                }
                places.by_ref().take(members.len()).for_each(|place| *place = counter);
                first = members.end;
            }
        }
        self.expanded.copy_from_slice(&self.anonymous);
        let bytes = bytemuck::cast_slice_mut(&mut self.expanded);
        for group in system.sorted.groups {
            group.links(bytes, &mut self.links);
            self.links.iter().for_each(|link| group.redirect(bytes, link, link.reference.owner.unwrap_or(link.target)));
        }
        &self.expanded
    }

    /// Sets `state` to stand for `next`, which is the initial state or follows one that lacks processes. It spoils `next`.
    pub fn count_first(&mut self, next: &mut [u64], state: &mut [u64]) -> Result<(), Halt> {
        state[..self.system.count_words().end].fill(0);
        if let Some(place) = self.system.prelude.get_index_of(&*next) {
            state[0] = place as u64 + 1;
            return Ok(());
        }
        self.count_all(next, state)
    }

    /// Sets `state` to stand for the representative of `next`. It spoils `next`.
    pub fn count_all(&mut self, next: &mut [u64], state: &mut [u64]) -> Result<(), Halt> {
        state[..self.system.count_words().end].fill(0);
        self.make_anonymous(next)?;
        self.changed.clear();
        self.changed.extend(0..self.system.members.len());
        self.count_changed(next, state)
    }

    /// Turns `state`, a copy of the one that was last expanded, into one that stands for its successor `next`. It spoils `next`.
    pub fn count_next(&mut self, next: &mut [u64], state: &mut [u64]) -> Result<(), Halt> {
        self.make_anonymous(next)?;
        self.changed.clear();
        for (word, (old, new)) in self.anonymous.iter().zip(&*next).enumerate().filter(|(_, (old, new))| old != new) {
            let owners = (old ^ new).to_ne_bytes().into_iter().zip(&self.system.owners[8 * word..]);
            self.changed.extend(owners.filter_map(|(byte, owner)| owner.filter(|_| byte != 0).map(usize::from)));
        }
        self.changed.sort_unstable();
        self.changed.dedup();
        let counts: &mut [Count] = bytemuck::cast_slice_mut(&mut state[self.system.count_words()]);
        self.changed.iter().for_each(|&member| counts[self.places[member]] -= 1);
        self.count_changed(next, state)
    }

    fn make_anonymous(&mut self, sorted: &mut [u64]) -> Result<(), Halt> {
        let mut is_countable = Divergence::of(sorted).is_none();
        let bytes = bytemuck::cast_slice_mut(sorted);
        for group in self.system.sorted.groups {
            group.links(bytes, &mut self.links);
            is_countable &= self.links.iter().all(|link| link.reference.owner == Some(link.target));
            self.links.iter().for_each(|link| group.redirect(bytes, link, 0));
        }
        if is_countable { Ok(()) } else { Err(self.system.give_up(Misfit::Uncountable)) }
    }

    /// Gives `state` the shared bits of `anonymous`, and adds the members that have changed.
    fn count_changed(&mut self, anonymous: &[u64], state: &mut [u64]) -> Result<(), Halt> {
        let (system, bytes) = (self.system, bytemuck::cast_slice(anonymous));
        system.shared.iter().zip(&mut state[1..]).for_each(|(&(word, bits), own)| *own = anonymous[word] & bits);
        for at in 0..self.changed.len() {
            let (group, member) = system.members[self.changed[at]];
            self.pieces.clear();
            self.pieces.push(group as u64);
            self.pieces.extend(system.sorted.groups[group].pieces.iter().map(|piece| piece.read(bytes, member)));
            let counter = match self.counters.get(&self.pieces[..]) {
                Some(&known) => known,
                None => self.add_local_state(group)?,
            };
            bytemuck::cast_slice_mut::<_, Count>(&mut state[system.count_words()])[counter] += 1;
        }
        Ok(())
    }

    /// The counter of the local state in `pieces`, which this thread has not met.
    #[cold]
    fn add_local_state(&mut self, group: usize) -> Result<usize, Halt> {
        let (system, mut state) = (self.system, self.system.template.clone());
        let own = &system.sorted.groups[group];
        let bytes = bytemuck::cast_slice_mut(&mut state);
        own.pieces.iter().zip(&self.pieces[1..]).for_each(|(piece, &value)| piece.write(bytes, 0, value));
        let key = Sorter::new(own, None).key_of_first(&state);
        let mut all = system.local_states.all.lock().unwrap_or_else(PoisonError::into_inner);
        let counter = match all.iter().position(|known| (known.group, known.key) == (group, key)) {
            // The sorter leaves the order of two such members open.
            Some(known) if *all[known].pieces != *self.pieces => return Err(system.give_up(Misfit::Uncountable)),
            Some(known) => known,
            None if all.len() == system.counters => return Err(system.give_up(Misfit::NoRoom)),
            None => {
                all.push(LocalState { group, key, pieces: self.pieces[..].into() });
                system.local_states.count.store(all.len(), Ordering::Release);
                all.len() - 1
            }
        };
        drop(all);
        self.catch_up();
        Ok(counter)
    }
}

//! A network in multi-valued diagrams, with one level for each leaf or for some that imply each other.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::domain::Domain;
use crate::Stop;
use crate::algorithms::diagram::Direction;
use crate::algorithms::mdd::{Forest, Reached, Relation, Set};
use crate::algorithms::net::{self, Event, Net};
use crate::core::lts::LabelId;

/// In listing successors, one step of work tries so many events, or copies so many values.
const EVENTS_PER_WORK: u64 = 16;
const VALUES_PER_WORK: u64 = 32;

/// By label, the events that some reachable state enables.
pub type Live = BTreeMap<LabelId, Vec<usize>>;

pub fn live_events(net: &Net, Reached { forest, states }: &Reached<'_>) -> Result<Live, Stop> {
    let mut live = Live::new();
    for (event, _) in forest.enabled(states, net.events.iter())?.into_iter().enumerate().filter(|it| it.1) {
        live.entry(LabelId(net.labels[event])).or_default().push(event);
    }
    Ok(live)
}

pub struct NetSpace<'a, 'f> {
    net: &'a Net,
    forest: &'a Forest<'f>,
    reachable: Set,
    live: &'a Live,
    /// By event, the same from its targets to its sources.
    reversed: Vec<Event>,
    known_steps: RefCell<FxHashMap<Vec<LabelId>, Rc<Steps>>>,
}

/// What is derived from the events is made on its first use.
#[derive(Default)]
pub struct Steps {
    labels: Rc<FixedBitSet>,
    events: Vec<usize>,
    /// By direction.
    relations: [OnceCell<Relation>; 2],
    disabling: OnceCell<Set>,
    parts: OnceCell<Vec<Rc<Steps>>>,
}

fn once<T: Clone>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
    cell.get().cloned().map_or_else(|| make().map(|made| cell.get_or_init(|| made).clone()), Ok)
}

impl<'a, 'f> NetSpace<'a, 'f> {
    pub fn new(net: &'a Net, live: &'a Live, Reached { forest, states }: &'a Reached<'f>) -> Self {
        let reversed = net.events.iter().map(net::reversed).collect();
        Self { net, forest, reachable: states.clone(), live, reversed, known_steps: RefCell::default() }
    }

    /// The number of transitions that have these labels. Unless they must be `distinct`, each event counts its own.
    pub fn count_transitions(&self, labels: &[LabelId], distinct: bool) -> Result<dashu_int::UBig, Stop> {
        let events = labels.iter().flat_map(|label| &self.live[label]);
        let events = events.map(|&at| (if distinct { self.net.labels[at] as usize } else { at }, &self.net.events[at]));
        self.forest.count_steps(&self.reachable, events)
    }

    fn relation(&self, steps: &Steps, direction: Direction) -> Result<Relation, Stop> {
        let events = if direction == Direction::Forward { &self.net.events } else { &self.reversed };
        once(&steps.relations[direction as usize], || self.forest.relation(steps.events.iter().map(|&at| &events[at])))
    }
}

impl Domain for &NetSpace<'_, '_> {
    type Set = Set;
    type State = Vec<u32>;
    type Steps = Rc<Steps>;

    fn initial(self) -> Vec<u32> {
        self.net.initial.clone()
    }

    fn reachable(self) -> Set {
        self.reachable.clone()
    }

    fn empty(self) -> Set {
        self.forest.empty()
    }

    fn singleton(self, state: &Vec<u32>) -> Result<Set, Stop> {
        Ok(self.forest.singleton(state))
    }

    fn is_empty(self, set: &Set) -> bool {
        set.is_empty()
    }

    fn contains(self, set: &Set, state: &Vec<u32>) -> bool {
        self.forest.contains(set, state)
    }

    fn pick(self, set: &Set) -> Vec<u32> {
        self.forest.pick(set)
    }

    fn and(self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest.and(a, b)
    }

    fn or(self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest.or(a, b)
    }

    fn minus(self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest.minus(a, b)
    }

    fn steps(self, labels: &[LabelId]) -> Result<Rc<Steps>, Stop> {
        let steps = || Steps {
            labels: Rc::new(labels.iter().map(|label| label.index()).collect()),
            events: labels.iter().filter_map(|label| self.live.get(label)).flatten().copied().collect(),
            ..Steps::default()
        };
        Ok(self.known_steps.borrow_mut().entry(labels.to_vec()).or_insert_with(|| steps().into()).clone())
    }

    fn all_steps(self) -> Result<Rc<Steps>, Stop> {
        self.steps(&Vec::from_iter(self.live.keys().copied()))
    }

    fn has_label(steps: &Rc<Steps>, label: LabelId) -> bool {
        steps.labels.contains(label.index())
    }

    fn parts(self, steps: &Rc<Steps>) -> Result<Vec<Rc<Steps>>, Stop> {
        once(&steps.parts, || {
            let mut by_top = BTreeMap::<_, Vec<_>>::new();
            for &event in &steps.events {
                let top = self.net.events[event].iter().map(|part| self.forest.level(part.0)).min();
                by_top.entry(top).or_default().push(event);
            }
            let part = |events| Steps { labels: steps.labels.clone(), events, ..Steps::default() };
            Ok(by_top.into_values().map(part).map(Rc::new).collect())
        })
    }

    fn step(self, direction: Direction, set: &Set, steps: &Rc<Steps>, care: &Set) -> Result<Set, Stop> {
        self.forest.image(set, self.relation(steps, direction)?, care)
    }

    fn leading_to(self, set: &Set, steps: &Rc<Steps>, care: &Set) -> Result<Set, Stop> {
        self.forest.closure(set, self.relation(steps, Direction::Backward)?, care)
    }

    fn keep_order(self) {
        self.forest.keep_order();
    }

    fn work(self) -> u64 {
        self.forest.work()
    }

    fn ended_turn(self) -> Option<u64> {
        self.forest.ended_turn()
    }

    fn within<T>(self, work: u64, job: impl FnOnce() -> Result<T, Stop>) -> Result<Option<T>, Stop> {
        self.forest.within(work, job)
    }

    fn successors(self, state: &Vec<u32>, steps: &Rc<Steps>, work: &mut u64) -> Option<Vec<(usize, Vec<u32>)>> {
        let mut found = Vec::new();
        *work = work.checked_sub(steps.events.len() as u64 / EVENTS_PER_WORK)?;
        for &event in &steps.events {
            for target in net::successors(&self.net.events[event], state) {
                *work = work.checked_sub(1 + state.len() as u64 / VALUES_PER_WORK)?;
                found.push((event, target));
            }
        }
        Some(found)
    }

    fn staying(self, steps: &Rc<Steps>, within: &Set, goal: &Set) -> Result<Set, Stop> {
        let kept = self.or(goal, &self.step(Direction::Backward, within, steps, within)?)?;
        if kept == *within {
            return Ok(kept);
        }
        let backward = Vec::from_iter(steps.events.iter().map(|&at| self.reversed[at].clone()));
        self.forest.endless(&kept, &self.leading_to(goal, steps, &kept)?, &backward)
    }

    fn disabling(self, steps: &Rc<Steps>) -> Result<Set, Stop> {
        once(&steps.disabling, || self.forest.disabling(&self.reachable, self.relation(steps, Direction::Forward)?))
    }
}

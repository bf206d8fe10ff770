//! The explorer against a plain breadth-first search, on graphs with awkward state vectors.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::engine::Engine;
use super::*;
use crate::core::lts::{Batch, Contribution, Halt, LabelId, LabelTable, Mask, PartStepper, State, Stepper, System};
use crate::{Limits, Stop};

/// A random graph on numbers. Word 0 is the number, and the others are noise that follows from it,
/// with bits that first change late in the search.
pub struct Noisy {
    states: u64,
    width: usize,
    pub faulty: Option<u64>,
    /// These have no successors.
    pub stuck: std::ops::Range<u64>,
    labels: LabelTable,
}

impl Noisy {
    pub fn new(states: u64, width: usize) -> Self {
        let labels = LabelTable::default();
        for text in ["b", "a"] {
            labels.intern(text);
        }
        Self { states, width, faulty: None, stuck: 0..0, labels }
    }

    fn encode(&self, number: u64) -> State {
        let mut random = fastrand::Rng::with_seed(number / 3);
        let mask = u64::MAX >> (63 - number * 64 / self.states);
        std::iter::once(number).chain((1..self.width).map(|_| random.u64(..) & mask)).collect()
    }

    fn moves(&self, number: u64) -> Vec<(LabelId, u64)> {
        let mut random = fastrand::Rng::with_seed(number);
        let count = if self.stuck.contains(&number) {
            0
        } else if number == 0 {
            40
        } else {
            random.usize(..7)
        };
        let reach = if random.bool() { 2 } else { 900 };
        let mut target = || (number + random.u64(..2 * reach)).saturating_sub(reach / 2) % self.states;
        (0..count).map(|index| (LabelId(index as u32 / 2 % 3), target())).collect()
    }

    /// The states in breadth-first order, and their depths.
    fn naive_order(&self) -> (IndexSet<u64>, Vec<usize>) {
        let (mut seen, mut depths) = (IndexSet::from([0]), vec![0]);
        let mut next = 0;
        while let Some(&number) = seen.get_index(next) {
            seen.extend(self.moves(number).into_iter().map(|(_, target)| target));
            depths.resize(seen.len(), depths[next] + 1);
            next += 1;
        }
        (seen, depths)
    }
}

impl System for Noisy {
    fn width(&self) -> usize {
        self.width
    }

    fn initial(&self) -> State {
        self.encode(0)
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(self)
    }

    fn part_stepper(&self) -> Option<Box<dyn PartStepper + '_>> {
        Some(Box::new(self))
    }

    fn labels(&self) -> &LabelTable {
        &self.labels
    }
}

impl Stepper for &Noisy {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        assert_eq!(*state, *self.encode(state[0]));
        if self.faulty == Some(state[0]) {
            return Err(Halt::Fault);
        }
        for (label, target) in self.moves(state[0]) {
            out.push(label, &self.encode(target));
        }
        Ok(())
    }
}

/// One part that reads everything, so a memo falls asleep and wakes again. It leaves some states to the stepper.
impl PartStepper for &Noisy {
    fn selectors(&self) -> Vec<Vec<Mask>> {
        vec![Vec::new()]
    }

    fn step_part(&mut self, state: &[u64], _: usize, out: &mut Batch, footprint: &mut [u64]) -> Option<Contribution> {
        footprint.fill(!0);
        self.successors(state, out).ok().filter(|()| state[0] % 97 != 1).map(|()| Contribution::PLAIN)
    }
}

pub fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

#[test]
fn counts_and_numbering_are_those_of_a_plain_search() {
    for (states, width, threads) in
        [(50, 1, 1), (60_000, 1, 3), (20_000, 2, 2), (9000, 4, 1), (9000, 7, 2), (4000, 20, 3), (3000, 141, 2)]
    {
        let system = Noisy::new(states, width);
        let (order, _) = system.naive_order();
        let row = |&number: &u64| -> BTreeSet<_> {
            let edge = |(label, target)| (system.labels.text(label), order.get_index_of(&target).unwrap() as u32);
            system.moves(number).into_iter().map(edge).collect()
        };
        let rows: Vec<_> = order.iter().map(row).collect();
        let expected = Counts {
            states: order.len() as u64,
            transitions: rows.iter().map(|row| row.len() as u64).sum(),
            deadlocks: rows.iter().filter(|row| row.is_empty()).count() as u64,
        };
        assert_eq!(on_threads(threads, || count(&system, &Limits::default())), Ok(expected));

        let unnumbered = on_threads(threads, || {
            let mut engine = Engine::new(&system, false);
            while !engine.is_done() {
                engine.round(None, &Limits::default()).unwrap();
            }
            Vec::from_iter((0..engine.queue.len()).map(|number| engine.state(number)[0]))
        });
        assert!(unnumbered.iter().eq(&order));

        let explored = on_threads(threads, || build(&system, &Limits::default())).unwrap();
        assert_eq!(explored.lts.transition_count() as u64, expected.transitions);
        for (id, row) in (0..).zip(&rows) {
            let lts = &explored.lts;
            let edges = lts.edges(id).iter().map(|edge| (lts.labels().text(edge.label).to_owned(), edge.target));
            assert_eq!(edges.collect::<BTreeSet<_>>(), *row);
            assert_eq!(explored.state(id), system.encode(order[id as usize]));
        }
    }
}

#[test]
fn paths_to_goals_and_faults_are_shortest() {
    let mut system = Noisy::new(30_000, 2);
    let (order, depths) = system.naive_order();
    for index in [0, 1, 5000, order.len() - 1] {
        let wanted = order[index];
        (system.faulty, system.stuck) = (None, wanted..wanted + 1);
        let found = search(&system, &Limits::default(), &|state| state[0] == wanted).unwrap().path.unwrap();
        assert_eq!(found.to_run(&system).unwrap().choices.len(), depths[index]);
        assert_eq!(found.steps.last().map_or(0, |(_, state)| state[0]), wanted);
        // A count keeps no history, so this path comes from a second pass.
        system.faulty = Some(wanted);
        assert_eq!(count(&system, &Limits::default()), Err(Stop::Fault(Box::new(found.clone()))));
        assert_eq!(build(&system, &Limits::default()).err(), Some(Stop::Fault(Box::new(found))));
    }
}

#[test]
fn a_search_goes_on_after_its_budget_and_forgets_what_it_has_expanded() {
    let system = Noisy::new(30_000, 1);
    let mut resumed = Search::new(&system, None);
    assert_eq!(resumed.advance(&Limits::default().with_max_states(3000)).err(), Some(Stop::Budget));
    assert_eq!(Ok(resumed.advance(&Limits::default()).unwrap().counts), count(&system, &Limits::default()));

    let mut engine = Engine::new(&system, false);
    while !engine.is_done() {
        engine.keep_history(0);
        engine.round(None, &Limits::default()).unwrap();
    }
    assert!(!engine.queue.holds(0));
}

#[test]
fn the_lazy_graph_has_the_same_states() {
    let system = Noisy::new(2000, 3);
    let mut lazy = Lazy::new(&system);
    let mut next = 0;
    while (next as usize) < lazy.state_count() {
        let edges = lazy.edges(next).unwrap().to_vec();
        let moves: Vec<_> = edges.iter().map(|edge| (edge.label, lazy.state(edge.target)[0])).collect();
        assert_eq!(moves, system.moves(lazy.state(next)[0]));
        next += 1;
    }
    assert_eq!(lazy.state_count(), system.naive_order().0.len());
    assert!(lazy.path(next - 1).to_run(&system).is_some());
}

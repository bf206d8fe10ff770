//! The reduced system, with each successor replaced by a representative of its orbit, and each label by its orbit.

use dashu_int::UBig;

use super::super::stepper::ReducedStepper;
use super::super::{LiteralStep, Reduced};
use super::group::{Group, Member};
use super::labels::OrbitLabels;
use super::scan::Scan;
use super::scanner::Scanner;
use super::selects::{Select, part_rounds};
use super::sorter::Sorter;
use super::start::Start;
use crate::core::lts::{Batch, Halt, LabelId, LabelTable, Path, Run, State, Stepper, System};
use crate::models::frontend::{Lifted, PathEnd, StandIn, Valuator};
use crate::models::promela::machine::Machine;
use crate::models::promela::{Layout, Promela};
use crate::models::temporal::Watcher;
use crate::{Capacity, Limits, Stop};

const LEFT: Stop = Stop::Internal("a search has left the quotient");

/// A group of permutations of states that changes no label.
pub trait Permutations: Sync {
    /// How many members it permutes.
    fn degree(&self) -> usize;
    fn moves_processes(&self) -> bool;
    /// Puts each member `m` in the place of member `places[m]`.
    fn rename(&self, state: &mut [u64], places: &[Member]);
    fn canonizer(&self) -> Box<dyn Canonizer + '_>;
    /// What it permutes, in words.
    fn summary(&self) -> &str;
}

/// One thread's means of finding representatives.
pub trait Canonizer: Send {
    /// Makes `state` a representative, and gives the new place of each member.
    fn canonize(&mut self, state: &mut [u64]) -> &[Member];
}

/// How the program of a quotient differs from the `literal` one, apart from a scan.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    pub literal: &'a Promela,
    /// The literal program removes processes.
    pub has_exits: bool,
    /// Their rounds are joined.
    pub selects: &'a [Select],
    /// It fails where some sends would block.
    pub adds_failures: bool,
}

#[derive(Clone, Copy)]
pub struct Sorted<'a> {
    pub reduced: &'a Reduced<'a>,
    pub start: &'a Start,
    /// Of interchangeable processes.
    pub groups: &'a [Group<'a>],
    /// They are applied first, and commute with each other and with the `groups`.
    pub further: &'a [&'a dyn Permutations],
    pub labels: &'a OrbitLabels<'a>,
    /// The scan over the first group.
    pub scan: Option<&'a Scan>,
    pub changes: Option<Changes<'a>>,
}

pub struct SortingStepper<'a> {
    system: &'a Sorted<'a>,
    pub inner: ReducedStepper<'a>,
    pub sorters: Vec<Sorter<'a>>,
    canonizers: Vec<Box<dyn Canonizer + 'a>>,
    scanner: Option<Scanner<'a>>,
    /// By label of `inner`.
    orbits: Vec<Option<LabelId>>,
}

impl SortingStepper<'_> {
    pub fn is_started(&self, state: &[u64]) -> bool {
        self.system.start.is_reached(self.system.reduced.inner.layout(), state)
    }

    /// Prepares for the steps from `state`, and tells whether it has all its processes.
    pub fn enter(&mut self, state: &[u64]) -> bool {
        let is_started = self.is_started(state);
        if is_started {
            self.sorters.iter_mut().for_each(|sorter| sorter.enter(state, &mut self.inner.twins));
        } else {
            self.inner.twins.fill(None);
        }
        let Sorted { start, reduced, .. } = self.system;
        self.inner.only = if is_started { None } else { start.overtaking(&reduced.inner, state) };
        is_started
    }

    /// Tells whether `state` has all its processes.
    pub fn unsorted_successors(&mut self, state: &[u64], out: &mut Batch) -> Result<bool, Halt> {
        let is_started = self.enter(state);
        self.inner.successors(state, out).map(|()| is_started)
    }

    /// Makes `state` a representative. Gives the new place of each member, for the further groups and then for the others.
    pub fn sort(&mut self, state: &mut [u64]) -> Vec<Vec<Member>> {
        let mut places = Vec::from_iter(self.canonizers.iter_mut().map(|it| it.canonize(state).to_vec()));
        places.extend(self.sorters.iter_mut().map(|sorter| sorter.sort(state).to_vec()));
        places
    }

    /// The number of images of `state`, unless sorting it leaves a tie between members that cannot be swapped.
    pub fn orbit_size(&mut self, state: &[u64]) -> Option<UBig> {
        let (mut size, mut sorted, is_started) = (UBig::ONE, State::from(state), self.is_started(state));
        for sorter in self.sorters.iter_mut().filter(|_| is_started) {
            sorter.sort(&mut sorted);
            let ties = Vec::from_iter(sorter.ties());
            sorter.enter(&sorted, &mut self.inner.twins);
            // A multinomial coefficient, one factor at a time.
            let mut twins = 0usize;
            for (count, (pid, is_tied)) in (1usize..).zip(ties) {
                twins = if is_tied { self.inner.twins[pid].map(|_| twins + 1)? } else { 1 };
                size = size * count / twins;
            }
        }
        Some(size)
    }

    #[inline]
    pub fn orbit(&mut self, label: LabelId) -> Result<LabelId, Halt> {
        if let Some(&Some(known)) = self.orbits.get(label.index()) {
            return Ok(known);
        }
        let own = self.system.reduced.labels().read().get(label).clone();
        let (orbit, _) = self.system.labels.orbit_of(&own).ok_or(Halt::Capacity(Capacity::Orbit))?;
        self.orbits.resize(self.orbits.len().max(label.index() + 1), None);
        Ok(*self.orbits[label.index()].insert(orbit))
    }
}

impl Stepper for SortingStepper<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let (state, first) = (&state[..self.system.width()], out.len());
        let is_started = self.unsorted_successors(state, out)?;
        for row in first..out.len() {
            out.labels_mut()[row] = self.orbit(out.labels()[row])?;
            match &mut self.scanner {
                Some(scanner) if is_started => scanner.branch(out, row, &mut self.inner, &mut self.sorters[0]),
                Some(scanner) => scanner.resume(out.state_mut(row)),
                None => {}
            }
        }
        for row in (first..out.len()).filter(|_| is_started) {
            let next = &mut out.state_mut(row)[..state.len()];
            self.canonizers.iter_mut().for_each(|canonizer| _ = canonizer.canonize(next));
            self.sorters.iter_mut().for_each(|sorter| sorter.sort_successor(state, next));
        }
        Ok(())
    }
}

/// A step of the quotient.
struct SortedStep {
    /// In the ids of its source.
    literal: Vec<LiteralStep>,
    /// What [`SortingStepper::sort`] then gives. It is empty until all processes are started.
    places: Vec<Vec<Member>>,
}

impl Sorted<'_> {
    /// The pids that can be watched at no cost in symmetry.
    pub fn others(&self) -> impl Iterator<Item = usize> {
        let count = if self.is_rotated() { 0 } else { self.start.processes.len() };
        (0..count).filter(|pid| self.groups.iter().all(|it| it.pids.binary_search(pid).is_err()))
    }

    fn is_rotated(&self) -> bool {
        self.further.iter().any(|group| group.moves_processes())
    }

    pub fn sorting_stepper(&self) -> SortingStepper<'_> {
        self.sorting_stepper_of(self.reduced.inner.machine())
    }

    pub fn sorting_stepper_of<'s>(&'s self, machine: Box<Machine<'s>>) -> SortingStepper<'s> {
        let (mut inner, layout) = (self.reduced.reduced_stepper(machine), self.reduced.inner.layout());
        if !self.groups.is_empty() || self.is_rotated() {
            inner.twins = vec![None; layout.slots()];
        }
        let canonizers = self.further.iter().map(|group| group.canonizer()).collect();
        let sorter = |(at, group)| Sorter::new(group, self.scan.filter(|_| at == 0).map(|scan| (scan, layout)));
        let (sorters, scanner) = (
            self.groups.iter().enumerate().map(sorter).collect(),
            self.scan.map(|scan| Scanner::new(scan, layout, &self.groups[0].pids)),
        );
        SortingStepper { system: self, inner, sorters, canonizers, scanner, orbits: Vec::new() }
    }

    fn sorted_steps(&self, path: &Path) -> Option<Vec<SortedStep>> {
        let (mut stepper, mut batch, initial) = (self.sorting_stepper(), Batch::new(self.width()), self.initial());
        let (mut source, mut steps) = (&initial[..], Vec::new());
        for (label, target) in &path.steps {
            let target = &target[..self.width()];
            batch.clear();
            let is_started = stepper.unsorted_successors(source, &mut batch).ok()?;
            let (step, places) = batch.iter().find_map(|step @ (own, next)| {
                let mut sorted = State::from(next);
                let places = if is_started { stepper.sort(&mut sorted) } else { Vec::new() };
                (*sorted == *target && stepper.orbit(own) == Ok(*label)).then_some((step, places))
            })?;
            steps.push(SortedStep { literal: self.reduced.unmerge(&mut stepper.inner, source, step), places });
            source = target;
        }
        Some(steps)
    }

    /// Removes the processes that have ended: before the loop of `run`, or at its end if that must be `stable` or nothing
    /// else can move. A removal is the last successor of its state, so the other choices mean the same with it and without.
    fn add_exits(&self, model: &Promela, run: &mut Run, stable: bool) {
        let system = model.system_of(self.reduced.inner.layout().slots());
        let cycle = run.choices.split_off(run.loop_start.unwrap_or(run.choices.len()));
        let (mut stepper, mut batch) = (system.stepper(), Batch::new(system.width()));
        let mut state = run.walk(&system, |_, _, _| ());
        let count = |state: &[u64]| Layout::process_count(bytemuck::cast_slice(state));
        while stepper.successors(&state, &mut batch).is_ok()
            && let Some(last) = batch.len().checked_sub(1).filter(|&last| last == 0 || stable || !cycle.is_empty())
            && count(batch.state(last)) < count(&state)
        {
            state.copy_from_slice(batch.state(last));
            run.choices.push(last);
            batch.clear();
        }
        run.loop_start = run.loop_start.map(|_| run.choices.len());
        run.choices.extend(cycle);
    }
}

impl StandIn for Sorted<'_> {
    fn is_valid_end(&self, state: &[u64]) -> bool {
        self.reduced.is_valid_end(state)
    }

    fn valuator(&self, touching: bool) -> Option<Box<dyn Valuator + '_>> {
        self.reduced.valuator(touching)
    }

    fn claim(&self, touching: bool) -> Option<Box<dyn Watcher + '_>> {
        self.reduced.claim(touching)
    }

    fn lift(&self, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop> {
        let steps = self.scan.is_none().then(|| self.sorted_steps(path)).flatten();
        let steps = steps.ok_or(LEFT)?;
        // By group, the process or value of the run that each member of the representative stands for.
        let degrees = self.further.iter().map(|it| it.degree()).chain(self.groups.iter().map(|it| it.pids.len()));
        let (mut real, further) = (Vec::from_iter(degrees.map(|degree| Vec::from_iter(0..degree))), self.further.len());
        let mut lifted = self.reduced.retrace(path, end, limits, &mut |index| {
            let mut literal = steps[index].literal.clone();
            if let (Some(events), Some((Some(label), _))) = (self.labels.events.get(), literal.first_mut()) {
                *label = events.rename(label, |(group, member)| real[further + group][member]);
            }
            for (at, (real, places)) in real.iter_mut().zip(&steps[index].places).enumerate() {
                literal.iter_mut().for_each(|(_, state)| match self.further.get(at) {
                    Some(group) => group.rename(state, real),
                    None => self.groups[at - further].rename(state, real),
                });
                places.iter().zip(real.clone()).for_each(|(&place, process)| real[place] = process);
            }
            literal
        })?;
        let Some(Changes { literal, has_exits, selects, .. }) = self.changes else { return Ok(lifted) };
        if !selects.is_empty() {
            let [joined, literal] =
                [self.reduced.reduction.literal, literal].map(|it| it.system_of(self.reduced.inner.layout().slots()));
            lifted.run = part_rounds(selects, [&joined, &literal], &lifted.run).ok_or(LEFT)?;
        }
        if has_exits && !lifted.fails && (end == PathEnd::Stable || path.loop_start.is_some()) {
            self.add_exits(literal, &mut lifted.run, self.reduced.reduction.purpose.watch.events);
        }
        Ok(lifted)
    }
}

/// It has no parts, since sorting reads every member.
impl System for Sorted<'_> {
    fn width(&self) -> usize {
        self.reduced.width()
    }

    fn initial(&self) -> State {
        self.reduced.initial()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(self.sorting_stepper())
    }

    fn labels(&self) -> &LabelTable {
        &self.labels.orbits.labels
    }
}

//! The reduced system, with each successor replaced by a representative of its orbit, and each label by its orbit.

use dashu_int::UBig;

use super::super::stepper::ReducedStepper;
use super::super::{LiteralStep, Reduced};
use super::group::{Group, Member};
use super::labels::OrbitLabels;
use super::scan::Scan;
use super::scanner::Scanner;
use super::sorter::Sorter;
use super::start::Start;
use crate::core::lts::{Batch, Halt, LabelId, LabelTable, Path, Run, State, Stepper, System};
use crate::models::frontend::{Lifted, PathEnd, StandIn, Valuator};
use crate::models::promela::machine::Machine;
use crate::models::promela::{Layout, Promela};
use crate::models::temporal::Watcher;
use crate::{Capacity, Limits, Stop};

pub struct Sorted<'a> {
    pub reduced: &'a Reduced<'a>,
    pub start: &'a Start,
    pub groups: &'a [Group<'a>],
    pub labels: &'a OrbitLabels<'a>,
    /// The scan over the first group.
    pub scan: Option<&'a Scan>,
    /// The literal model, if it removes processes, which `reduced` does not.
    pub exiting: Option<&'a Promela>,
}

pub struct SortingStepper<'a> {
    system: &'a Sorted<'a>,
    pub inner: ReducedStepper<'a>,
    pub sorters: Vec<Sorter<'a>>,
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
            self.sorters.iter_mut().for_each(|sorter| sorter.sort_successor(state, next));
        }
        Ok(())
    }
}

/// A step of the quotient.
struct SortedStep {
    /// In the ids of its source.
    literal: Vec<LiteralStep>,
    /// By group, where sorting then puts each member. It is empty until all processes are started.
    places: Vec<Vec<Member>>,
}

impl Sorted<'_> {
    /// The pids of no member.
    pub fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.start.processes.len()).filter(|pid| self.groups.iter().all(|it| it.pids.binary_search(pid).is_err()))
    }

    pub fn sorting_stepper(&self) -> SortingStepper<'_> {
        self.sorting_stepper_of(self.reduced.inner.machine())
    }

    pub fn sorting_stepper_of<'s>(&'s self, machine: Box<Machine<'s>>) -> SortingStepper<'s> {
        let (mut inner, layout) = (self.reduced.reduced_stepper(machine), self.reduced.inner.layout());
        inner.twins = vec![None; layout.slots()];
        let sorter = |(at, group)| Sorter::new(group, self.scan.filter(|_| at == 0).map(|scan| (scan, layout)));
        let (sorters, scanner) = (
            self.groups.iter().enumerate().map(sorter).collect(),
            self.scan.map(|scan| Scanner::new(scan, layout, &self.groups[0].pids)),
        );
        SortingStepper { system: self, inner, sorters, scanner, orbits: Vec::new() }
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
                let sorters = stepper.sorters.iter_mut().filter(|_| is_started);
                let places = Vec::from_iter(sorters.map(|sorter| sorter.sort(&mut sorted).to_vec()));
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
        let steps = steps.ok_or(Stop::Internal("a search has left the quotient"))?;
        // By group, the process of the run that each member of the representative stands for.
        let mut real = Vec::from_iter(self.groups.iter().map(|group| Vec::from_iter(0..group.pids.len())));
        let mut lifted = self.reduced.retrace(path, end, limits, &mut |index| {
            let mut literal = steps[index].literal.clone();
            if let (Some(events), Some((Some(label), _))) = (self.labels.events.get(), literal.first_mut()) {
                *label = events.rename(label, |(group, member)| real[group][member]);
            }
            for ((group, real), places) in self.groups.iter().zip(&mut real).zip(&steps[index].places) {
                literal.iter_mut().for_each(|(_, state)| group.rename(state, real));
                places.iter().zip(real.clone()).for_each(|(&place, process)| real[place] = process);
            }
            literal
        })?;
        if let Some(model) =
            self.exiting.filter(|_| !lifted.fails && (end == PathEnd::Stable || path.loop_start.is_some()))
        {
            self.add_exits(model, &mut lifted.run, self.reduced.reduction.purpose.watch.events);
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

//! The successors of the reduced system.

use super::access::Access;
use super::independence::{Dependence, Independence, LocationAccess, Profile};
use super::selectors::Phase;
use super::visibility::Visibility;
use crate::core::lts::{Batch, Contribution, Halt, LabelId, Mask, PartStepper, State, Stepper, System};
use crate::models::promela::ir::{LocationId, Program};
use crate::models::promela::labeller::{Labeller, Labelling};
use crate::models::promela::machine::{Machine, Move, OpenChannel};
use crate::models::promela::{Layout, PromelaSystem};

/// Merging stops after so many steps, which ends the loops of a process that runs alone.
const MAX_MERGED: usize = 200;
/// How many states a random walk looks at, and how many pairs of processes in all.
const SAMPLE: (usize, usize) = (1500, 200_000);
/// A location is given up if a walk finds it independent less often than once in so many visits.
const PATIENCE: u32 = 16;
/// So is one that is alike to others which the walk has visited so often in all, and never found independent.
const POOLED_PATIENCE: u32 = 256;
const MANY_PROCESSES: usize = 16;

/// The profile that a slot last had.
struct Cached {
    phase: Phase,
    selected: Vec<u8>,
    profile: Profile,
}

pub struct ReducedStepper<'a> {
    system: &'a PromelaSystem<'a>,
    program: &'a Program,
    layout: &'a Layout,
    /// Without it, every step is taken.
    independence: Option<&'a Independence<'a>>,
    labeller: Option<Labeller<'a>>,
    /// Without it, no step is visible by its events.
    visibility: Option<Visibility<'a>>,
    machine: Box<Machine<'a>>,
    /// By pid.
    cache: Vec<Option<Cached>>,
    /// The process that last stood in the way of another. It is likely to do so again.
    rival: usize,
    /// Each first move, and the end of its successors in the batch.
    starts: Vec<(Move, usize)>,
    scratch: Batch,
    /// If present, it gets each state inside a merged step, with the row that the step ends in.
    passed: Option<Vec<(usize, State)>>,
    /// By pid, unless it is empty: the nearest process before it whose swap with it leaves the state as it is. That has the
    /// same steps up to symmetry, so only those are needed.
    pub twins: Vec<Option<u16>>,
    /// A process whose steps are known to be a persistent set.
    pub only: Option<usize>,
}

impl<'a> ReducedStepper<'a> {
    pub fn new(
        mut machine: Box<Machine<'a>>,
        system: &'a PromelaSystem<'a>,
        independence: Option<&'a Independence<'a>>,
        labelling: Option<&'a Labelling<'a>>,
    ) -> Self {
        let (program, layout) = (system.program(), system.layout());
        let (cache, scratch) = ((0..layout.slots()).map(|_| None).collect(), Batch::new(layout.width()));
        let labeller = labelling.map(|labelling| labelling.labeller(&mut machine));
        Self {
            system,
            program,
            layout,
            independence,
            labeller,
            visibility: None,
            machine,
            cache,
            rival: 0,
            starts: Vec::new(),
            scratch,
            passed: None,
            twins: Vec::new(),
            only: None,
        }
    }

    pub fn with_visibility(self, visibility: Option<Visibility<'a>>) -> Self {
        Self { visibility, ..self }
    }

    /// Only code that runs where there is a partial-order reduction asks for it.
    #[inline]
    fn independence(&self) -> &'a Independence<'a> {
        self.independence.expect("the steps are reduced")
    }

    /// The states after each literal step that a step from `source` with this label and target is made of.
    pub fn way(&mut self, source: &[u64], step @ (_, target): (LabelId, &[u64])) -> Vec<State> {
        let mut batch = Batch::new(self.layout.width());
        self.passed = Some(Vec::new());
        self.successors(source, &mut batch).expect("the search went on from here");
        let row = batch.iter().position(|own| own == step).expect("the search took this step");
        let inside = self.passed.take().into_iter().flatten().filter(|&(end, _)| end == row);
        inside.map(|(_, state)| state).chain([target.into()]).collect()
    }

    /// The conditionally independent locations that a random walk seldom finds independent. Testing them would cost more than it gains.
    pub fn hopeless_locations(&mut self) -> Vec<usize> {
        let (initial, mut random) = (self.system.initial(), fastrand::Rng::with_seed(0));
        let (mut state, mut batch) = (initial.clone(), Batch::new(initial.len()));
        let mut tallies = vec![(0, 0); self.independence().dependences.len()];
        for _ in 0..SAMPLE.0.min(SAMPLE.1 / self.layout.slots().max(1).pow(2)) {
            if self.machine.inner_moves() > SAMPLE.1 {
                break;
            }
            let bytes = bytemuck::cast_slice(&state);
            for (pid, location) in self.layout.processes(bytes) {
                if self.independence().dependences[usize::from(location)] == Dependence::Conditional {
                    let (visits, successes) = &mut tallies[usize::from(location)];
                    *visits += 1;
                    *successes += u32::from(!self.has_conflict(bytes, pid, location));
                }
            }
            batch.clear();
            let goes_on = self.machine.successors(&state, &mut batch).is_ok() && !batch.is_empty();
            state.copy_from_slice(if goes_on { batch.state(random.usize(..batch.len())) } else { &initial });
        }
        // In a large program each location has few visits, so those with the same accesses are also judged together.
        let (first_alike, mut pooled) = (&self.independence().first_alike, vec![(0, 0); tallies.len()]);
        for (&first, (visits, successes)) in first_alike.iter().zip(&tallies) {
            pooled[first] = (pooled[first].0 + visits, pooled[first].1 + successes);
        }
        let is_hopeless = |&location: &usize| {
            let is_conditional = self.independence().dependences[location] == Dependence::Conditional;
            tallies[location].0 > PATIENCE * (tallies[location].1 + 1)
                || is_conditional && matches!(pooled[first_alike[location]], (POOLED_PATIENCE.., 0))
        };
        (0..tallies.len()).filter(is_hopeless).collect()
    }

    #[inline]
    fn location_access(&mut self, state: &[u8], pid: usize, location: LocationId) -> &LocationAccess {
        let (id, frame) = (self.program.location(location).proctype, &state[self.layout.frame(pid)..]);
        let independence = self.independence();
        let phase = independence.selectors.phase(self.layout.location(state, pid));
        let selected = || independence.selectors.bytes(phase).iter().flat_map(|bytes| &frame[bytes.clone()]);
        self.cache[pid].take_if(|cached| cached.phase != phase || !selected().eq(&cached.selected));
        self.cache[pid].get_or_insert_with(|| {
            let selected: Vec<_> = selected().copied().collect();
            Cached { phase, profile: independence.profile(id, (pid, self.layout, state), &selected), selected }
        });
        self.cached(pid, location)
    }

    /// The last result of [`Self::location_access`] for `pid`.
    #[inline]
    fn cached(&self, pid: usize, location: LocationId) -> &LocationAccess {
        let profile = &self.cache[pid].as_ref().expect("it has been asked for").profile;
        &profile[usize::from(location) - self.program.proctype_at(location).locations.start]
    }

    fn has_conflict(&mut self, state: &[u8], pid: usize, location: LocationId) -> bool {
        if self.independence().watched.conflicts_with(&self.location_access(state, pid, location).step) {
            return true;
        }
        let (count, layout) = (Layout::process_count(state), self.layout);
        let start = self.rival.min(count);
        let rival = (start..count).chain(0..start).filter(|&other| other != pid).find(|&other| {
            let at = layout.location(state, other);
            self.location_access(state, other, at);
            self.cached(other, at).future.conflicts_with(&self.cached(pid, location).step)
        });
        self.rival = rival.unwrap_or(self.rival);
        rival.is_some()
    }

    /// Whether a buffer that `pid` uses here has several users at its other end. One of them could then be disabled
    /// again and again in a fair run, and enabled throughout once the steps of `pid` are taken sooner.
    fn enables_rivals(&mut self, state: &[u8], pid: usize, location: LocationId) -> bool {
        (0..self.location_access(state, pid, location).ends.len()).any(|index| {
            let other_end = self.other_end(state, pid, location, index);
            let users = self
                .layout
                .processes(state)
                .map(|(other, at)| self.location_access(state, other, at).users_of(&other_end));
            users.sum::<usize>() > 1
        })
    }

    /// Whether each step of `pid` here takes a message that only a process with a lower pid can replace. The lowest pid
    /// that moves in a cycle cannot pass such a location, so it passes one at which every process gets its turn.
    fn is_fed_by_elders(&mut self, state: &[u8], pid: usize, location: LocationId) -> bool {
        let ends = self.location_access(state, pid, location).ends.len();
        !self.is_permuted()
            && ends == self.program.edges_at(location).len()
            && (0..ends).all(|index| {
                let (sending, layout) = (self.other_end(state, pid, location, index), self.layout);
                let mut others = layout.processes(state).skip_while(|&(other, _)| other < pid);
                !others.any(|(other, at)| self.location_access(state, other, at).future.conflicts_with(&sending))
            })
    }

    /// Whether symmetry reduction renumbers the processes between steps. No argument may then rest on the order of pids.
    fn is_permuted(&self) -> bool {
        !self.twins.is_empty()
    }

    /// Keeps those of the `count` moves that were last found which are no images of others, and returns their number.
    #[inline]
    fn without_twins(&mut self, count: usize) -> usize {
        if !self.is_permuted() {
            return count;
        }
        let twin = |each: Move| self.twins[each.pid()].map(usize::from);
        let is_first =
            |each: Move| twin(each).is_none() && each.partner().and_then(twin).is_none_or(|it| it == each.pid());
        self.machine.retain_moves(count, is_first)
    }

    fn other_end(&mut self, state: &[u8], pid: usize, location: LocationId, index: usize) -> Access {
        let (channel, sends) = self.location_access(state, pid, location).ends[index];
        self.independence().end_of(channel, !sends)
    }

    /// Touches all that decides whether the steps of `pid` at a conditionally independent location are independent.
    #[cold]
    fn touch_rivals(&mut self, state: &[u8], pid: usize, location: LocationId) {
        let (program, layout, LocationAccess { mut step, ends, .. }) =
            (self.program, self.layout, self.location_access(state, pid, location).clone());
        let sees_other_ends = self.independence().is_fair || self.independence().consumes[usize::from(location)];
        for index in (0..ends.len()).filter(|_| sees_other_ends) {
            step.include(&self.other_end(state, pid, location, index));
        }
        for open in ends.iter().filter_map(|&(id, _)| OpenChannel::find(program, layout, state, id)) {
            self.machine.touch(|| open.bytes());
        }
        for (other, at) in layout.processes(state) {
            let (id, frame) = (program.location(at).proctype, layout.frame(other));
            let selectors = &self.independence().selectors;
            for bytes in selectors.bytes(selectors.phase(at)) {
                self.machine.touch(|| frame + bytes.start..frame + bytes.end);
            }
            let mut locations = program.proctypes[id].locations.clone();
            if selectors.has_phases(id)
                || locations.any(|at| self.location_access(state, other, at as LocationId).future.conflicts_with(&step))
            {
                self.machine.touch(|| layout.location_bytes(other));
            }
        }
    }

    /// Whether the youngest process is another than `pid`, and has local steps. They may lead to its removal, which a
    /// `run` would put off.
    fn youngest_goes_first(&mut self, state: &[u8], pid: usize) -> bool {
        let (layout, youngest) = (self.layout, Layout::process_count(state) - 1);
        self.machine.touch(|| layout.location_bytes(youngest));
        youngest != pid
            && self.independence().dependences[usize::from(layout.location(state, youngest))] == Dependence::Local
    }

    /// Whether the steps of process `pid`, if it has any, may be taken alone.
    #[inline]
    fn is_independent(&mut self, state: &[u8], pid: usize, location: LocationId, passes_sticky: bool) -> bool {
        let Some(independence) = self.independence else { return false };
        let is_sticky = !passes_sticky && independence.sticky[usize::from(location)];
        match independence.dependences[usize::from(location)] {
            Dependence::Dependent => false,
            _ if is_sticky && !independence.consumes[usize::from(location)] => false,
            _ if independence.starts[usize::from(location)] && self.youngest_goes_first(state, pid) => false,
            Dependence::Local => !is_sticky,
            Dependence::Conditional => {
                if self.machine.is_touching() {
                    self.touch_rivals(state, pid, location);
                }
                let (program, layout) = (self.program, self.layout);
                let is_ready = |&(id, sends): &(i32, bool)| {
                    let open = OpenChannel::find(program, layout, state, id);
                    open.is_some_and(|open| if sends { !open.is_full(state) } else { open.length(state) > 0 })
                };
                self.location_access(state, pid, location).ends.iter().all(is_ready)
                    && (!is_sticky || self.is_fed_by_elders(state, pid, location))
                    && !self.has_conflict(state, pid, location)
                    && !(independence.is_fair && self.enables_rivals(state, pid, location))
            }
        }
    }

    /// Lets a process go on in place while it has one independent step. One that halts is left for later.
    #[inline]
    pub fn merge(&mut self, state: &mut [u64], pid: usize, passes_sticky: bool, row: usize) {
        for _ in 0..MAX_MERGED {
            let bytes = bytemuck::cast_slice(state);
            if pid >= Layout::process_count(bytes)
                || !self.is_independent(bytes, pid, self.layout.location(bytes, pid), passes_sticky)
            {
                return;
            }
            let before = self.passed.is_some().then(|| State::from(&*state));
            let is_hidden = |label| self.visibility.as_mut().is_none_or(|visibility| visibility.hides(label));
            if !self.machine.take_only_step(state, pid, &mut self.scratch, is_hidden) {
                return;
            }
            self.passed.iter_mut().zip(before).for_each(|(passed, before)| passed.push((row, before)));
        }
    }

    /// Takes the `count` moves that the machine last found, as those of a state in which no step is left out.
    pub fn take_all(&mut self, state: &[u64], count: usize, out: &mut Batch) -> Result<(), Halt> {
        self.take_merged(state, count, false, out).map(drop)
    }

    /// Takes the `count` moves that were last found, and merges what follows each. Tells whether they are an ample set,
    /// which they can be only if their process `is_independent`.
    #[inline(always)]
    fn take_merged(
        &mut self,
        state: &[u64],
        count: usize,
        is_independent: bool,
        out: &mut Batch,
    ) -> Result<bool, Halt> {
        let mut row = out.len();
        self.starts.clear();
        self.machine.take_steps(state, count, out, |first, end| self.starts.push((first, end)))?;
        let is_full = !(is_independent && self.visibility.as_mut().is_none_or(|it| it.is_ample(&out.labels()[row..])));
        if let Some(labeller) = &mut self.labeller {
            let mut next = row;
            for &(first, end) in &self.starts {
                for (label, at) in out.labels_mut()[next..end].iter_mut().zip(next..) {
                    *label = labeller.label(&self.machine, at - row, (*label, first), !is_full);
                }
                next = end;
            }
        }
        for index in 0..self.independence.map_or(0, |_| self.starts.len()) {
            let (first, end) = self.starts[index];
            while row < end {
                let next = &mut out.state_mut(row)[..state.len()];
                self.merge(next, first.pid(), is_full, row);
                first.partner().into_iter().for_each(|receiver| self.merge(next, receiver.pid(), is_full, row));
                row += 1;
            }
        }
        Ok(!is_full)
    }
}

impl Stepper for ReducedStepper<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let state = &state[..self.layout.width()];
        let (bytes, first) = (bytemuck::cast_slice(state), out.len());
        if let Some(pid) = self.only {
            let count = self.machine.moves_of(state, pid)?.len();
            return self.take_all(state, count, out);
        }
        for (pid, location) in self.layout.processes(bytes) {
            if self.twins.get(pid).is_some_and(Option::is_some) {
                continue;
            }
            // The test of independence may look at every process, so among many it comes second.
            let is_candidate = |it: &Independence<'_>| it.dependences[usize::from(location)] == Dependence::Conditional;
            let lists_first = self.layout.slots() > MANY_PROCESSES && self.independence.is_some_and(is_candidate);
            let listed = lists_first.then(|| self.machine.moves_of(state, pid).map(<[Move]>::len));
            if listed != Some(Ok(0)) && self.is_independent(bytes, pid, location, false) {
                let count = listed.unwrap_or_else(|| self.machine.moves_of(state, pid).map(<[Move]>::len))?;
                if count > 0 && self.take_merged(state, count, true, out)? {
                    return Ok(());
                }
                out.truncate(first);
                self.passed.iter_mut().for_each(Vec::clear);
            }
        }
        // A step may pass a sticky location only if it starts where every process had its turn.
        let count = self.machine.moves(state)?.len();
        let count = self.without_twins(count);
        self.take_merged(state, count, false, out).map(drop)
    }
}

impl<'a> AsMut<Machine<'a>> for ReducedStepper<'a> {
    fn as_mut(&mut self) -> &mut Machine<'a> {
        &mut self.machine
    }
}

impl PartStepper for ReducedStepper<'_> {
    fn selectors(&self) -> Vec<Vec<Mask>> {
        self.machine.selectors()
    }

    fn step_part(&mut self, state: &[u64], pid: usize, out: &mut Batch, footprint: &mut [u64]) -> Option<Contribution> {
        let state = &state[..self.layout.width()];
        Machine::step_process(self, (state, pid), footprint, |this, count| {
            let (bytes, count) = (bytemuck::cast_slice(state), this.without_twins(count));
            let is_independent = count > 0 && this.is_independent(bytes, pid, this.layout.location(bytes, pid), false);
            this.take_merged(state, count, is_independent, out)
        })
    }
}

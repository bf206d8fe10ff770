//! Finds the values of the components and the steps between them, as a least fixpoint.
//!
//! It runs the tasks of an [`Agenda`]. A task ends as soon as its guard is known to be false.
//!
//! Variables that a step only updates, each from its own value, are *separate*. The step is run for the values of one of
//! them at a time, so it costs the sum of their domains and not the product.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::agenda::{Agenda, Task};
use super::footprint::{Known, Need};
use super::partition::{Atom, ComponentId, Content, Partition};
use super::probes::Probes;
use super::ranges::Ranges;
use super::reach::Reaches;
use super::sample::Sample;
use crate::core::lts::{Batch, Halt, Label, LabelId, Labels, Marker, State, StateId};
use crate::models::components::Rank;
use crate::models::frontend::Watch;
use crate::models::promela::Layout;
use crate::models::promela::ir::*;
use crate::models::promela::labeller::{Labeller, Labelling};
use crate::models::promela::machine::{Divergence, Machine, Mode, Move};
use crate::models::promela::propositions::Test;
use crate::{Limits, Stop};

/// Over all attempts. Past this, searching the whole system is the cheaper way.
const MAX_TASKS: usize = 1 << 21;
/// A step may be tried on values that no run gives it, where a loop can take billions of turns.
const MAX_TURNS: u64 = 1 << 14;
/// The components of a statement are merged once it has had so many tasks, and so many more for each
/// state of its process.
const TASKS_PER_STATEMENT: (usize, usize) = (4096, 64);

/// A tighter bound is worth guessing once an attempt has had so many tasks, and a component has so many values.
const WIDE: (usize, usize) = (1 << 14, 32);
const TASKS_PER_SLOT: usize = 1 << 13;
/// A step that needs `timeout` ranks so far below the priority of its process, and so below every other.
const TIMEOUT_RANK: Rank = -256;

/// What keeps the components within what their context lets them reach. Each is tighter than the one before, and so
/// more likely to be passed.
pub enum Bound {
    None,
    Ranges(Ranges),
    Sample(Sample),
}

pub enum Setback {
    Stopped(Stop),
    Whole(&'static str),
    /// A component has many values, which a tighter bound may cut down.
    Wide,
    /// The `components` have too many combinations at `edge`. The one with the most values is `largest`, with so many.
    Merge {
        components: Vec<ComponentId>,
        edge: EdgeId,
        largest: (ComponentId, usize),
    },
}

/// One step, as the transitions of the components that it touches.
pub struct Joint {
    pub first: Move,
    pub label: LabelId,
    /// Each component, with its state before and after. That of the first mover comes first.
    pub parts: Vec<(ComponentId, StateId, StateId)>,
    /// The separate variables. The step goes with any one transition of each.
    pub separate: Vec<(ComponentId, Vec<(StateId, StateId)>)>,
    /// Without one, it gives way to no step.
    pub rank: Option<Rank>,
}

impl Joint {
    /// A loop on these values.
    pub fn marking(first: Move, label: LabelId, values: &[(ComponentId, StateId)], rank: Option<Rank>) -> Self {
        let parts = values.iter().map(|&(component, value)| (component, value, value)).collect();
        Self { first, label, parts, separate: Vec::new(), rank }
    }
}

pub type Domain = IndexSet<Box<[u8]>, FxBuildHasher>;

pub struct Found {
    /// By component. The first value is the initial one. A component that no step touches has none.
    pub domains: Vec<Domain>,
    pub joints: Vec<Joint>,
    pub labels: Labels,
    /// The network is to mark its valid end states.
    pub has_end_states: bool,
    /// One of the steps that fail does so for want of room for a process.
    pub may_outgrow: bool,
    /// One of them does so because it starts a process with other channels than its slot is expected to have.
    pub may_stray: bool,
}

impl Found {
    pub fn has_priorities(&self) -> bool {
        self.joints.iter().any(|joint| joint.rank.is_some_and(|rank| rank != 0))
    }
}

pub struct Discovery<'a> {
    probes: &'a Probes,
    program: &'a Program,
    partition: &'a Partition,
    bound: &'a Bound,
    machine: Box<Machine<'a>>,
    reaches: Reaches<'a>,
    domains: Vec<Domain>,
    joints: Vec<Joint>,
    labeller: Labeller<'a>,
    fault: LabelId,
    may_outgrow: bool,
    may_stray: bool,
    /// The lowest priority of a process that goes on inside an `atomic`.
    lowest_atomic: Rank,
    agenda: Agenda,
    task_counts: FxHashMap<(usize, EdgeId), usize>,
    /// The initial state with every process idle, and a copy that has the values of the task at hand.
    idle_state: State,
    state: State,
    assigned: FixedBitSet,
    batch: Batch,
    value: Vec<u8>,
}

impl<'a> Discovery<'a> {
    /// `spent` counts the tasks of all attempts at one split.
    pub fn run(
        probes: &'a Probes,
        (partition, bound, may_guess): (&'a Partition, &'a Bound, bool),
        (watch, tests): (&Watch, &[Test]),
        labelling: &'a Labelling<'a>,
        spent: &mut usize,
        limits: &Limits,
    ) -> Result<Found, Setback> {
        let mut this = Self { bound, ..Self::new(probes, partition, watch, labelling) };
        this.machine.max_turns = MAX_TURNS;
        (0..partition.layout.slots()).for_each(|pid| this.open(partition.component(pid as u32)));
        while let Some(value) = this.agenda.next_value() {
            this.add_moves(value);
            while let Some(task) = this.agenda.next_task() {
                *spent += 1;
                if *spent > MAX_TASKS {
                    return Err(Setback::Whole("apart, its components have too many states"));
                }
                if *spent as u64 > limits.max_preparation() {
                    return Err(Setback::Stopped(Stop::Budget));
                }
                if spent.is_multiple_of(16) {
                    limits.check().map_err(Setback::Stopped)?;
                }
                if may_guess && spent.is_multiple_of(WIDE.0) && this.has_wide_component() {
                    return Err(Setback::Wide);
                }
                this.charge(&task)?;
                this.load(&task.values);
                let done = this.advance(&task);
                this.unload(&task.values);
                done?;
            }
        }
        let Self { domains, mut joints, may_outgrow, may_stray, lowest_atomic, .. } = this;
        joints.retain(|joint| joint.separate.iter().all(|(_, transitions)| !transitions.is_empty()));
        // That process may be enabled only in the middle of the sequence, and so have no step of its own here.
        if highest_priority(probes.program()) > lowest_atomic {
            return Err(Setback::Whole("a process with a higher priority can interrupt an `atomic` sequence"));
        }
        let lowest = joints.iter().filter_map(|joint| joint.rank).filter(|&rank| rank >= 0).min().unwrap_or(0);
        joints.iter_mut().flat_map(|joint| &mut joint.rank).for_each(|rank| *rank -= lowest);
        let labels = labelling.labels.read().clone();
        let mut found = Found { domains, joints, labels, has_end_states: watch.end_states, may_outgrow, may_stray };
        super::propositions::mark(probes, partition, tests, &mut found, limits)?;
        Ok(found)
    }

    fn new(probes: &'a Probes, partition: &'a Partition, watch: &Watch, labelling: &'a Labelling<'a>) -> Self {
        let (program, layout, atoms) = (&probes.model.program, &partition.layout, partition.atoms.len());
        let idle_state = probes.idle_state(partition);
        let mode = Mode { assertions: watch.assertions, unlabelled: !watch.events };
        let mut machine = Machine::new(&probes.model, &probes.model.code, layout, mode);
        Self {
            probes,
            program,
            partition,
            bound: &Bound::None,
            labeller: labelling.labeller(&mut machine),
            machine,
            fault: labelling.labels.add(Label::Marker(Marker::Fault)),
            may_outgrow: false,
            may_stray: false,
            lowest_atomic: Rank::MAX,
            reaches: Reaches::new(program),
            domains: vec![Domain::default(); atoms],
            joints: Vec::new(),
            agenda: Agenda::new(atoms),
            task_counts: FxHashMap::default(),
            state: idle_state.clone(),
            idle_state,
            assigned: FixedBitSet::with_capacity(atoms),
            batch: Batch::new(layout.width()),
            value: Vec::new(),
        }
    }

    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.state)
    }

    fn known(&self) -> Known<'_> {
        Known { program: self.program, partition: self.partition, state: self.bytes(), assigned: &self.assigned }
    }

    /// Gives a component its initial value, if it has none.
    fn open(&mut self, component: ComponentId) {
        if self.domains[component as usize].is_empty() {
            self.partition.read(bytemuck::cast_slice(&self.partition.initial), component, &mut self.value);
            self.intern(component);
        }
    }

    /// The number of [`Self::value`] in the component's domain.
    fn intern(&mut self, component: ComponentId) -> StateId {
        let domain = &mut self.domains[component as usize];
        domain.get_index_of(&self.value[..]).unwrap_or_else(|| {
            self.agenda.add_value((component, domain.len() as StateId));
            domain.insert_full(self.value[..].into()).0
        }) as StateId
    }

    fn load(&mut self, values: &[(ComponentId, StateId)]) {
        for &(component, value) in values {
            self.partition.write(
                bytemuck::cast_slice_mut(&mut self.state),
                component,
                &self.domains[component as usize][value as usize],
            );
            self.assigned.insert(component as usize);
        }
    }

    fn unload(&mut self, values: &[(ComponentId, StateId)]) {
        let (idle, state) = (bytemuck::cast_slice(&self.idle_state), bytemuck::cast_slice_mut(&mut self.state));
        for &(component, _) in values {
            self.partition.copy(idle, state, component);
            self.assigned.remove(component as usize);
        }
        Scalar::WORD.write(state, PROCESS_COUNT as usize, self.partition.layout.slots() as i32);
    }

    /// Whether some component has many values, and has given many tasks for each slot unless it is a variable without a range.
    fn has_wide_component(&self) -> bool {
        let tasks = self.task_counts.values().sum::<usize>();
        let is_slow = tasks >= WIDE.0.max(TASKS_PER_SLOT * self.partition.layout.slots());
        let is_suspect =
            |atom: &Atom| is_slow || matches!((&atom.content, self.bound), (Content::Cell(..), Bound::None));
        self.partition.atoms.iter().zip(&self.domains).any(|(atom, values)| values.len() > WIDE.1 && is_suspect(atom))
    }

    fn charge(&mut self, task: &Task) -> Result<(), Setback> {
        let count = self.task_counts.entry((task.first.pid(), task.first.edge())).or_default();
        *count += 1;
        let allowed = TASKS_PER_STATEMENT.0 + TASKS_PER_STATEMENT.1 * self.domains[task.values[0].0 as usize].len();
        if *count > allowed && task.values.len() > 1 {
            let sizes = task.values.iter().map(|&(component, _)| (component, self.domains[component as usize].len()));
            let largest = sizes.max_by_key(|&(_, size)| size).expect("a task has a mover");
            return Err(Setback::Merge {
                components: self.culprits(task, largest.0),
                edge: task.first.edge(),
                largest,
            });
        }
        Ok(())
    }

    /// The `largest` component of a task, with the processes that gave it new ones. If
    /// it needed no other for that, all those of the task.
    fn culprits(&self, task: &Task, largest: ComponentId) -> Vec<ComponentId> {
        let components = || task.values.iter().map(|&(component, _)| component);
        let (mut culprits, mut seen) = (IndexSet::from([largest]), 1);
        for joint in &self.joints {
            if joint.parts.iter().any(|&(component, _, after)| component == largest && after >= seen) {
                culprits.insert(joint.parts[0].0);
                seen += 1;
            }
        }
        if culprits.len() > 1 { culprits.into_iter().collect() } else { components().collect() }
    }

    /// Gives the agenda the moves of the processes in a new value.
    fn add_moves(&mut self, value: (ComponentId, StateId)) {
        self.load(&[value]);
        for pid in self.partition.pids(value.0) {
            for edge in self.program.location(self.partition.layout.location(self.bytes(), pid)).edges.clone() {
                let own = Move::new(pid, edge);
                self.agenda.add(Task { first: own, values: vec![value], varies: None });
                let receives = self.program.edges[edge].action.guard().receives();
                for receive in receives.into_iter().filter(|receive| self.program.may_be_rendezvous(&receive.channel)) {
                    self.agenda.add_receiver(own, value, self.known().value(pid, &receive.channel));
                }
            }
        }
        self.unload(&[value]);
    }

    fn wait(&mut self, task: &Task, component: ComponentId) {
        self.open(component);
        self.agenda.wait(task, component);
    }

    /// Goes on with a task that is possible only if these slots are empty.
    fn require_empty(&mut self, task: &Task, pids: &[usize]) {
        let mut longer = task.clone();
        for &pid in pids {
            let component = self.partition.component(pid as u32);
            if self.partition.members(component).len() > 1 {
                return self.wait(&longer, component);
            }
            self.value = vec![0; self.domains[pid][0].len()];
            longer.values.push((component, self.intern(component)));
        }
        self.agenda.add(longer);
    }

    fn is_assigned(&self, atom: usize) -> bool {
        self.assigned.contains(self.partition.component(atom as u32) as usize)
    }

    /// The slots that have a value in the task, each with its location.
    fn slots_of(&self, task: &Task) -> Vec<(usize, LocationId)> {
        let pids = task.values.iter().flat_map(|&(component, _)| self.partition.pids(component));
        pids.map(|pid| (pid, self.partition.layout.location(self.bytes(), pid))).collect()
    }

    fn advance(&mut self, task: &Task) -> Result<(), Setback> {
        let (program, partition, first) = (self.program, self.partition, task.first);
        let (slots, has_count) =
            (self.slots_of(task), partition.count.is_some_and(|atom| self.is_assigned(atom as usize)));
        if has_count
            && slots.iter().any(|&(pid, location)| (location != 0) != (pid < Layout::process_count(self.bytes())))
        {
            return Ok(());
        }
        if program.edges[first.edge()].action == Action::Exit {
            // The slot above says whether a process is the youngest, so neighbours need no one else to know.
            let above = first.pid() + 1;
            let lives_on = program.initial_processes.get(above).is_some_and(|&id| !program.can_exit(id));
            if lives_on || slots.iter().any(|&(pid, location)| pid >= above && location != 0) {
                return Ok(());
            } else if above < partition.layout.slots() && !self.is_assigned(above) {
                self.require_empty(task, &[above]);
                return Ok(());
            } else if let Some(count) = partition.count.filter(|_| !has_count) {
                self.wait(task, partition.component(count));
                return Ok(());
            } else if !has_count {
                Scalar::WORD.write(bytemuck::cast_slice_mut(&mut self.state), PROCESS_COUNT as usize, above as i32);
            }
        }
        if self.known().is_disabled(first) {
            return Ok(());
        }
        match self.known().need(first, &self.reaches, task.varies.is_some()) {
            Need::Component(component) => self.wait(task, component),
            Need::Everything => {
                return Err(Setback::Whole("a process that starts others waits for a rendezvous inside a step"));
            }
            Need::Nothing { bystanders, separate } => {
                self.seek_partners(task);
                let vacated = self.isolate(first, &slots, &bystanders);
                self.take_steps(task, &slots, &separate)?;
                for pid in vacated {
                    let idle = self.probes.idle(partition, pid);
                    partition.layout.set_location(bytemuck::cast_slice_mut(&mut self.state), pid, idle);
                }
            }
        }
        Ok(())
    }

    fn fail(&mut self, task: &Task, rank: Option<Rank>) {
        self.joints.push(Joint::marking(task.first, self.fault, &task.values, rank));
    }

    fn seek_partners(&mut self, task: &Task) {
        let (Action::Send(send), None) = (&self.program.edges[task.first.edge()].action, task.first.partner()) else {
            return;
        };
        let is_rendezvous = |&id: &i32| {
            self.partition.channels.get((id as usize).wrapping_sub(1)).is_some_and(|channel| channel.is_rendezvous)
        };
        // Here the other processes may have placeholders, but all that the channel depends on has its value.
        let id = self.known().value(task.first.pid(), &send.channel);
        let ids: Vec<_> =
            id.map_or(1..=self.partition.channels.len() as i32, |id| id..=id).filter(is_rendezvous).collect();
        self.agenda.add_sender(task, &ids);
    }

    /// Leaves the processes of `first` only its edges, and the others none unless they are `bystanders`. Gives the slots
    /// outside the task that it has changed.
    fn isolate(&mut self, first: Move, slots: &[(usize, LocationId)], bystanders: &[usize]) -> Vec<usize> {
        let (partition, probes, state) = (self.partition, self.probes, bytemuck::cast_slice_mut(&mut self.state));
        let empty = slots.iter().filter(|&&(_, location)| location == 0);
        let vacated = empty.flat_map(|&(pid, _)| probes.vacate(partition, state, pid)).collect();
        for &(pid, _) in slots.iter().filter(|&&(pid, location)| location != 0 && !bystanders.contains(&pid)) {
            let acting = first.parts().find(|part| part.pid() == pid);
            let location = acting.map_or_else(|| probes.idle(partition, pid), |part| probes.alone[part.edge()]);
            partition.layout.set_location(state, pid, location);
        }
        vacated
    }

    fn priority(&self, pid: usize) -> Rank {
        let own = || self.bytes()[self.partition.layout.frame(pid) + PRIORITY as usize].into();
        if self.program.uses.priorities { own() } else { 0 }
    }

    /// Fills the batch with the steps that start with `first`, and gives their rank.
    fn step(&mut self, first: Move) -> (Option<Rank>, Result<(), Halt>) {
        self.batch.clear();
        for timeout in [false, true].into_iter().take(1 + usize::from(self.program.uses.timeout)) {
            let count = match self.machine.find_moves_with(&self.state, first.pid(), timeout) {
                Ok((count, _)) => count,
                // The machine evaluates the guards of all processes, whatever their priorities.
                Err(halt) => return (timeout.then(|| TIMEOUT_RANK + highest_priority(self.program)), Err(halt)),
            };
            if self.machine.found_moves(count).contains(&first) {
                let rank = self.priority(first.pid()) + if timeout { TIMEOUT_RANK } else { 0 };
                return (
                    Some(rank),
                    self.machine.take_chosen(&self.state, count, |each| each == first, &mut self.batch),
                );
            }
        }
        (None, Ok(()))
    }

    fn take_steps(
        &mut self,
        task: &Task,
        slots: &[(usize, LocationId)],
        separate: &[ComponentId],
    ) -> Result<(), Setback> {
        let (partition, probes, layout, first) = (self.partition, self.probes, &self.partition.layout, task.first);
        let count = Layout::process_count(self.bytes());
        let (rank, stepped) = self.step(first);
        match stepped {
            Ok(()) => {}
            Err(Halt::Capacity(_)) => {
                return Err(Setback::Whole("apart, one of its steps passes through too many states"));
            }
            Err(halt @ (Halt::Fault | Halt::Outgrown)) => {
                self.may_outgrow |= halt == Halt::Outgrown;
                self.fail(task, rank);
                return Ok(());
            }
        }
        if first.parts().any(|part| self.program.edges[part.edge()].keeps_control) {
            // Control may pass to any process of the task.
            let priorities = slots.iter().filter(|&&(_, location)| location != 0).map(|&(pid, _)| self.priority(pid));
            self.lowest_atomic = priorities.fold(self.lowest_atomic, Rank::min);
        }
        if self.batch.iter().any(|(_, next)| Divergence::of(next).is_some()) {
            return Err(Setback::Whole("an `atomic` sequence may loop for ever, which holds up every process"));
        }
        let most = self.batch.iter().map(|(_, next)| Layout::process_count(bytemuck::cast_slice(next))).max();
        let born: Vec<_> = (count..most.unwrap_or(0)).filter(|&pid| !self.is_assigned(pid)).collect();
        if !born.is_empty() {
            self.require_empty(task, &born);
            return Ok(());
        }
        for index in 0..self.batch.len() {
            let next = bytemuck::cast_slice_mut(self.batch.state_mut(index));
            for &(pid, location) in slots {
                if probes.is_extra(layout.location(next, pid)) {
                    layout.set_location(next, pid, location);
                }
            }
            if Layout::process_count(next) < count {
                partition.clear_slot(next, first.pid());
            }
            let strays = (count..Layout::process_count(next)).any(|pid| !partition.expects(self.program, next, pid));
            self.may_stray |= strays;
            separate.iter().for_each(|&each| partition.copy(bytemuck::cast_slice(&self.idle_state), next, each));
            let is_within = match self.bound {
                Bound::None => true,
                Bound::Ranges(ranges) => ranges.contain(self.program, layout, next, slots),
                Bound::Sample(sample) => task.values.iter().all(|&(each, _)| sample.contains(partition, next, each)),
            };
            if strays || !is_within {
                self.fail(task, rank);
                continue;
            }
            let mut part = |&(component, before): &(ComponentId, StateId)| {
                partition.read(bytemuck::cast_slice(self.batch.state(index)), component, &mut self.value);
                (component, before, self.intern(component))
            };
            if let Some((joint, varied)) = task.varies.zip(task.values.last()) {
                let (component, before, after) = part(varied);
                let own = self.joints[joint].separate.iter_mut().find(|(each, _)| *each == component);
                own.expect("it is one of the joint's variables").1.push((before, after));
                continue;
            }
            let parts = task.values.iter().map(part).collect();
            let label = self.labeller.label(&self.machine, index, (self.batch.labels()[index], first), false);
            for &component in separate {
                self.wait(&Task { varies: Some(self.joints.len()), ..task.clone() }, component);
            }
            let separate = separate.iter().map(|&component| (component, Vec::new())).collect();
            self.joints.push(Joint { first, label, parts, separate, rank });
        }
        Ok(())
    }
}

/// No process has a higher one. It is 0 in a model without priorities.
fn highest_priority(program: &Program) -> Rank {
    let mut highest = 0;
    for id in program.process_types().filter(|_| program.uses.priorities) {
        highest = highest.max(program.proctypes[id].priority);
        program.operations_of(id, &mut |part| {
            if let Operation::Read(Expr::Run { priority, .. }) = part {
                highest = highest.max(*priority);
            }
        });
    }
    highest.into()
}

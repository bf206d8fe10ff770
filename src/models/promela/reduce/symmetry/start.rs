//! The state from which on a program starts no more processes.
//!
//! For a program with `run`, the steps up to that state must be the only ones, as they are after an `init` with one `atomic`,
//! or those of an [`Overtaker`]. Nothing is permuted before it, so the statements that lead there need not be symmetric.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use formats::promela::Span;
use indexmap::IndexSet;

use super::Obstacle;
use super::sorts::Scope;
use crate::core::lts::{Batch, State, Stepper, System};
use crate::models::promela::ir::*;
use crate::models::promela::{Layout, Promela, PromelaSystem};

/// The most steps before the last `run`, and the most words of their states, which are kept.
const MAX_STEPS: usize = 1 << 12;
const MAX_WORDS: usize = 1 << 23;

/// A process that starts others while they can move, and that is let go first. See [`super::overtaking`].
pub struct Overtaker {
    pub pid: usize,
    /// Those of its steps from there up to its last `run`.
    pub edges: IndexSet<EdgeId>,
    pub span: Option<Span>,
}

impl Overtaker {
    pub const OBSTACLE: &str = "processes are started while others can move";

    fn new(program: &Program, (pid, at): (usize, LocationId), starting: &FixedBitSet, span: Option<Span>) -> Self {
        let (mut edges, mut next) = (IndexSet::from_iter(program.location(at).edges.clone()), 0);
        while let Some(&Edge { target, keeps_control, .. }) = edges.get_index(next).map(|&edge| &program.edges[edge]) {
            edges.extend(
                program.location(target).edges.clone().filter(|_| keeps_control || starting.contains(target.into())),
            );
            next += 1;
        }
        Self { pid, edges, span }
    }
}

pub struct Start {
    /// By pid.
    pub processes: Vec<ProctypeId>,
    pub layout: Layout,
    pub state: State,
    /// The locations of claims and atoms, and those that a process can come to from this state.
    later: FixedBitSet,
    /// The locations from which a process can come to a `run`.
    starting: FixedBitSet,
    /// The processes whose types have such a location.
    parents: Vec<usize>,
    pub overtaker: Option<Overtaker>,
    /// The states that lead to it, and whether their steps have no events. Then all channels are empty.
    pub earlier: Vec<State>,
    pub is_silent: bool,
}

/// The least set of locations that has the `seeds`, and the second of each pair whose first it has.
pub fn closure(
    program: &Program,
    seeds: impl Iterator<Item = LocationId>,
    pairs: impl Iterator<Item = (LocationId, LocationId)>,
) -> FixedBitSet {
    let (mut set, mut pairs) = (FixedBitSet::with_capacity(program.locations.len()), Vec::from_iter(pairs));
    let mut open = Vec::from_iter(seeds.filter(|&seed| !set.put(seed.into())));
    pairs.sort_unstable();
    while let Some(from) = open.pop() {
        let own = pairs[pairs.partition_point(|pair| pair.0 < from)..].iter().take_while(|pair| pair.0 == from);
        open.extend(own.map(|pair| pair.1).filter(|&to| !set.put(to.into())));
    }
    set
}

impl Start {
    pub fn find(model: &Promela) -> Result<Self, Obstacle> {
        let (program, system) = (model.program(), model.system());
        let runs = Vec::from_iter(program.edges.iter().filter(|edge| edge.action.has_run()));
        let backwards = program.edges.iter().map(|edge| (edge.target, edge.source));
        let starting = closure(program, runs.iter().map(|edge| edge.source), backwards);
        let (layout, mut state) = (system.layout().clone(), system.initial());
        let (mut machine, mut batch) = (system.machine(), Batch::new(system.width()));
        let (mut overtaker, mut earlier, mut is_silent) = (None::<Overtaker>, Vec::new(), true);
        let span = runs.first().map(|edge| program.statements[edge.statement].span);
        let count = |state: &[u64]| Layout::process_count(bytemuck::cast_slice(state));
        loop {
            let parents =
                layout.processes(bytemuck::cast_slice(&state)).filter(|&(_, at)| starting.contains(at.into()));
            let [parent, rivals @ ..] = &Vec::from_iter(parents)[..] else { break };
            let is_only = |batch: &Batch| batch.len() == 1 && count(batch.state(0)) >= count(&state);
            batch.clear();
            let mut goes_on = overtaker.is_none() && machine.successors(&state, &mut batch).is_ok() && is_only(&batch);
            if !goes_on && rivals.is_empty() {
                let &mut Overtaker { pid, .. } =
                    overtaker.get_or_insert_with(|| Overtaker::new(program, *parent, &starting, span));
                batch.clear();
                let moves = machine.moves_of(&state, pid).map(<[_]>::len);
                let taken = moves.and_then(|moves| machine.take_steps(&state, moves, &mut batch, |_, _| {}));
                goes_on = pid == parent.0 && taken.is_ok() && is_only(&batch);
            }
            if !goes_on {
                return Err(Obstacle { what: Overtaker::OBSTACLE, span });
            }
            if earlier.len() == MAX_STEPS || earlier.len() * state.len() > MAX_WORDS {
                return Err(Obstacle { what: "too many steps come before the last `run`", span });
            }
            is_silent &= batch.labels()[0].is_tau();
            earlier.push(std::mem::replace(&mut state, batch.state(0).into()));
        }
        let locations = Vec::from_iter(layout.processes(bytemuck::cast_slice(&state)).map(|(_, at)| at));
        let processes = Vec::from_iter(locations.iter().map(|&at| program.location(at).proctype));
        let watchers = program.proctypes.iter().filter(|proctype| proctype.role != Role::Process);
        let seeds = locations.iter().copied().chain(watchers.map(|proctype| proctype.start));
        let later = closure(program, seeds, program.edges.iter().map(|edge| (edge.source, edge.target)));
        let is_parent = |&pid: &usize| starting.contains(program.proctypes[processes[pid]].start.into());
        let parents = (0..processes.len()).filter(is_parent).collect();
        Ok(Self { processes, layout, state, later, starting, parents, overtaker, earlier, is_silent })
    }

    /// The pids of each proctype that has several processes.
    pub fn families(&self) -> BTreeMap<ProctypeId, Vec<usize>> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        self.processes.iter().enumerate().for_each(|(pid, &id)| families.entry(id).or_default().push(pid));
        families.retain(|_, pids| pids.len() > 1);
        families
    }

    /// Each channel with its name, in the order of their ids.
    pub fn channels<'a>(&self, program: &'a Program) -> Vec<(Scope, (String, &'a Channel))> {
        let owners = std::iter::once(None).chain(self.processes.iter().copied().enumerate().map(Some));
        let own = |owner: Option<(usize, ProctypeId)>| {
            let scope = owner.map(|(_, id)| id);
            let region = scope.map_or(&program.globals, |id| &program.proctypes[id].locals);
            (0..region.channels.len()).map(move |index| (scope, program.channel_named(owner, index)))
        };
        owners.flat_map(own).collect()
    }

    /// The pid of the overtaker, if it is to go first in a `state` that comes before this one.
    pub fn overtaking(&self, system: &PromelaSystem<'_>, state: &[u64]) -> Option<usize> {
        let Overtaker { pid, edges, .. } = self.overtaker.as_ref()?;
        let (_, at) = system.layout().processes(bytemuck::cast_slice(state)).nth(*pid)?;
        edges.contains(&system.program().location(at).edges.start).then_some(*pid)
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.state)
    }

    /// The same state in a `system` with room for its processes.
    pub fn state_in(&self, system: &dyn System) -> State {
        let (mut state, used) = (system.initial(), self.layout.frame(self.processes.len()));
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut state);
        let used = used.min(bytes.len());
        bytes[..used].copy_from_slice(&self.bytes()[..used]);
        state
    }

    /// The edges of a proctype that can be taken from here on.
    pub fn edges_of<'a>(&self, program: &'a Program, id: ProctypeId) -> impl Iterator<Item = (EdgeId, &'a Edge)> {
        let locations = program.proctypes[id].locations.clone().filter(|&at| self.later.contains(at));
        locations.flat_map(|at| program.locations[at].edges.clone()).map(|edge| (edge, &program.edges[edge]))
    }

    /// The process of a type that has one, and that starts none.
    pub fn only_process(&self, id: ProctypeId) -> Option<usize> {
        let mut pids = (0..self.processes.len()).filter(|&pid| self.processes[pid] == id);
        pids.next().filter(|pid| pids.next().is_none() && !self.parents.contains(pid))
    }

    /// Whether a state of a program that removes no process is this one or follows it.
    #[inline]
    pub fn is_reached(&self, layout: &Layout, state: &[u64]) -> bool {
        let state = bytemuck::cast_slice(state);
        Layout::process_count(state) == self.processes.len()
            && self.parents.iter().all(|&pid| !self.starting.contains(layout.location(state, pid).into()))
    }
}

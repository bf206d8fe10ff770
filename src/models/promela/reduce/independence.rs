//! When the steps of one process are a persistent set: nothing that the others can do from here on, while it
//! stands still, reads what those steps write, or writes what they read or write.
//!
//! What is read and written are *resources*: cells, the two ends of each channel, and the few below. A send
//! and a receive on one buffer use different ends, so they are independent when both can be taken. This finds
//! what `xr` and `xs` declare, and relies on neither.
//!
//! Persistent sets are from Godefroid, "Partial-Order Methods for the Verification of Concurrent Systems" (LNCS 1032,
//! 1996).

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::Kept;
use super::access::Access;
use super::liveness::Liveness;
use super::selectors::{Phase, Selectors};
use super::stepper::ReducedStepper;
use crate::models::promela::ir::*;
use crate::models::promela::propositions::reads_timeout;
use crate::models::promela::{Layout, PromelaSystem};

/// Whether some process stands ready for a rendezvous.
const LISTENERS: usize = 0;
/// The number of processes.
const COUNT: usize = 1;
const FIRST_CELL: usize = 2;

/// What one process does at one location.
#[derive(Clone, Debug, Default)]
pub struct LocationAccess {
    /// What the steps that start here read and write.
    pub step: Access,
    /// What the process, and those that it starts, may read and write from here on.
    pub future: Access,
    /// The buffers on which it sends (true) or receives here. Each must have room, or a message, because
    /// otherwise another process could enable that statement.
    pub ends: Vec<(i32, bool)>,
}

impl LocationAccess {
    /// How many processes this one stands for that can still use a channel's `end`. Those that it starts count as two.
    pub fn users_of(&self, end: &Access) -> usize {
        let mut count = Access::default();
        count.add(COUNT..COUNT + 1, false);
        usize::from(self.future.conflicts_with(end)) * (1 + usize::from(self.future.conflicts_with(&count)))
    }
}

/// By location of its proctype, from the first. It is true of those that the process can still reach.
pub type Profile = Arc<[LocationAccess]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// Its steps are never taken alone.
    Dependent,
    /// It depends on the state.
    Conditional,
    /// Its steps touch nothing that is shared.
    Local,
}

pub struct Independence<'a> {
    program: &'a Program,
    /// By location.
    pub dependences: Vec<Dependence>,
    /// By location. Each cycle of a process passes one that is sticky or dependent. At those, the other processes
    /// get their turn, so none is put off for ever.
    pub sticky: Vec<bool>,
    /// By location, whether it is sticky and each step from it takes a message out of a channel.
    pub consumes: Vec<bool>,
    /// By location, whether a step from it may start a process.
    pub starts: Vec<bool>,
    /// By location, the first one of its proctype whose steps read and write the same.
    pub first_alike: Vec<usize>,
    pub selectors: Selectors,
    /// No one can tell when a finished process is removed.
    reclaims: bool,
    /// By location, whether it matters there if a send or receive is *not* possible.
    sensitive: Vec<bool>,
    /// Whether that is so of some rendezvous.
    probes: bool,
    /// By byte of the globals, how many cells that matter and change lie before it.
    cells_before: Vec<usize>,
    /// By proctype: all that a new process and its descendants can do.
    lifetimes: Vec<Access>,
    /// What the watcher reads. A step that changes any of it is visible, and is never taken alone.
    pub watched: Access,
    /// By location, whether it is visible that a process is there.
    landmarks: Vec<bool>,
    /// A step that is taken alone must not change how often another process is enabled.
    pub is_fair: bool,
    profiles: Mutex<FxHashMap<Identity, Profile>>,
}

/// A pid, a phase, and the bytes of its selectors.
type Identity = (usize, Phase, Vec<u8>);

/// The process whose accesses are worked out, with a state in which it exists.
type Instance<'s> = Option<(usize, &'s Layout, &'s [u8])>;

impl<'a> Independence<'a> {
    /// `program` is that of `system`, or the same without its [ghosts](super::ghosts).
    pub(super) fn new(
        system: &PromelaSystem<'a>,
        (program, liveness): (&'a Program, &Liveness),
        kept: Kept,
    ) -> Option<Self> {
        let mut is_opaque = false;
        let looks_inside = |part: Operation<'_>| {
            matches!(part, Operation::Read(Expr::Process(..) | Expr::Remote { .. } | Expr::NonProgress | Expr::Timeout))
        };
        kept.watcher()
            .into_iter()
            .for_each(|id| program.operations_of(id, &mut |part| is_opaque |= looks_inside(part)));
        if is_opaque || matches!(kept, Kept::Runs { ignores_stuttering: false, .. }) {
            return None;
        }
        // Any step disables a `timeout`, so a run may be fair only by the states that a reduction passes over.
        if kept.is_fair() && program.process_types().any(|id| reads_timeout(program, id)) {
            return None;
        }
        if program.uses.priorities || program.uses.last || program.trace.is_some() || program.has_inspection() {
            return None;
        }
        let mut cells_before = vec![0; program.globals.bytes as usize + 1];
        let shared = (0..)
            .zip(&program.globals.variables)
            .filter(|&(index, _)| program.written[index as usize] && liveness.outlasts_steps(index));
        shared
            .flat_map(|(_, variable)| variable.cells(&program.records))
            .for_each(|cell| cells_before[cell.offset as usize + 1] = 1);
        (1..cells_before.len()).for_each(|byte| cells_before[byte] += cells_before[byte - 1]);
        let mut sensitive = vec![false; program.locations.len()];
        for edge in &program.edges {
            sensitive[usize::from(edge.target)] |= edge.keeps_control;
            sensitive[usize::from(edge.source)] |= edge.rank > 0 || edge.action.guard() == Guard::Else;
        }
        // Fairness asks whether a sender is enabled, and so whether anyone listens.
        let is_probe = |edge: &Edge| {
            (kept.is_fair() || sensitive[usize::from(edge.source)])
                && matches!(&edge.action, Action::Send(send) if program.may_be_rendezvous(&send.channel))
        };
        let mut this = Self {
            program,
            dependences: vec![Dependence::Dependent; program.locations.len()],
            sticky: vec![false; program.locations.len()],
            consumes: vec![false; program.locations.len()],
            starts: vec![false; program.locations.len()],
            first_alike: Vec::from_iter(0..program.locations.len()),
            selectors: Selectors::new(program),
            reclaims: liveness.reclaims,
            probes: program.edges.iter().any(is_probe),
            is_fair: kept.is_fair(),
            sensitive,
            cells_before,
            lifetimes: vec![Access::default(); program.proctypes.len()],
            profiles: Mutex::default(),
            watched: Access::default(),
            landmarks: vec![false; program.locations.len()],
        };
        if let Kept::Runs { watcher, .. } = kept {
            this.watch(watcher);
        }
        while program.process_types().fold(false, |grew, id| this.extend_lifetime(id) | grew) && program.uses.run {}
        program.process_types().for_each(|id| this.rank_locations(id));
        let hopeless = ReducedStepper::new(system.machine(), system, Some(&this), None).hopeless_locations();
        for location in hopeless {
            this.dependences[location] = Dependence::Dependent;
        }
        program.process_types().for_each(|id| this.break_cycles(id));
        this.dependences.iter().any(|&dependence| dependence != Dependence::Dependent).then_some(this)
    }

    /// The profile of process `pid` of `state`, whose selectors have the bytes `selected`.
    pub fn profile(&self, id: ProctypeId, instance: (usize, &Layout, &[u8]), selected: &[u8]) -> Profile {
        let mut profiles = self.profiles.lock().unwrap_or_else(PoisonError::into_inner);
        profiles
            .entry((instance.0, self.selectors.phase(instance.1.location(instance.2, instance.0)), selected.to_vec()))
            .or_insert_with(|| self.location_accesses(id, Some(instance)).into())
            .clone()
    }

    fn watch(&mut self, watcher: Option<ProctypeId>) {
        let (program, mut watched) = (self.program, Access::default());
        for (landmark, location) in self.landmarks.iter_mut().zip(&program.locations) {
            *landmark = watcher.is_none() && (location.flags.progress || location.flags.accept);
        }
        let Some(id) = watcher else { return };
        program.operations_of(id, &mut |part| {
            if let Operation::Read(Expr::At { label, .. }) = part {
                self.landmarks[usize::from(program.remote_labels[*label])] = true;
            }
        });
        program.operations_of(id, &mut |part| match part {
            Operation::Read(Expr::At { .. } | Expr::FirstPid(_)) => watched.add(COUNT..COUNT + 1, false),
            _ => self.add_part(part, None, &mut watched),
        });
        self.watched = watched;
    }

    fn extend_lifetime(&mut self, id: ProctypeId) -> bool {
        let mut all = Access::default();
        self.program.operations_of(id, &mut |part| self.add_part(part, None, &mut all));
        self.program.edges_of(id).for_each(|edge| self.add_side_effects(edge, &mut all));
        self.lifetimes[id].include(&all)
    }

    /// The value that `expr` has for the rest of the life of a process.
    fn fixed_value(&self, expr: &Expr, instance: Instance<'_>) -> Option<i32> {
        expr.value(&|leaf| match leaf {
            Expr::Pid => Some(instance?.0 as i32),
            Expr::Load(place) => {
                let offset = place.offset_by(&|index| self.fixed_value(index, instance))?;
                if !place.var.is_in_frame() {
                    return self.program.constant_cell(place, offset);
                }
                let (pid, layout, state) = instance?;
                let mut selectors = self.selectors.bytes(self.selectors.phase(layout.location(state, pid))).iter();
                let read = || place.scalar.read(state, layout.frame(pid) + offset as usize);
                selectors.any(|bytes| bytes.contains(&(offset as usize))).then(read)
            }
            _ => None,
        })
    }

    /// The resources that are the ends of the channels with these ids, each sending end before its receiving end.
    fn ends_of(&self, ids: Range<usize>) -> Range<usize> {
        let first = FIRST_CELL + self.cells_before[self.cells_before.len() - 1];
        first + 2 * ids.start..first + 2 * ids.end
    }

    /// The use of the end of a channel at which a process `sends`, or else receives.
    pub fn end_of(&self, channel: i32, sends: bool) -> Access {
        let (mut access, resource) =
            (Access::default(), self.ends_of(usize::from(channel as u16)..0).start + usize::from(!sends));
        access.add(resource..resource + 1, true);
        access
    }

    fn any_channel(&self) -> Range<usize> {
        let has_local = self.program.proctypes.iter().any(|proctype| !proctype.locals.channels.is_empty());
        1..1 + if has_local { u16::MAX.into() } else { self.program.globals.channels.len() }
    }

    /// Whether a `run` commutes with the steps of others, up to the pids that it gives. The new process can then change
    /// nothing for them before it moves.
    fn starts_freely(&self) -> bool {
        self.reclaims && !self.probes
    }

    /// Counts each use of a channel as one of both its ends.
    fn add_part(&self, part: Operation<'_>, instance: Instance<'_>, access: &mut Access) {
        let value = |expr: &Expr| self.fixed_value(expr, instance);
        let cells = |place: &Place, count: u32| {
            let spread: u32 = place.subscripts.iter().map(|subscript| (subscript.length - 1) * subscript.stride).sum();
            let (start, spread) = place.offset_by(&value).map_or((place.offset, spread), |offset| (offset, 0));
            let rank = |byte: u32| FIRST_CELL + self.cells_before[byte as usize];
            rank(start)..rank(start + spread + count * place.scalar.bytes())
        };
        let ends = |channel: &Expr| {
            self.ends_of(match value(channel) {
                Some(id) => usize::from(id as u16)..usize::from(id as u16) + 1,
                None => self
                    .program
                    .possible_channels(channel)
                    .map_or_else(|| self.any_channel(), |held| held.start + 1..held.end + 1),
            })
        };
        match part {
            Operation::Read(Expr::Load(place @ Place { var: Var::Global(_), .. })) => {
                access.add(cells(place, 1), false)
            }
            Operation::Write(place @ Place { var: Var::Global(_), .. }, count) => access.add(cells(place, count), true),
            Operation::Read(Expr::Load(Place { var: Var::Header, .. })) => access.add(COUNT..COUNT + 1, false),
            Operation::Read(Expr::Run { proctype, .. }) => {
                access.add(COUNT..COUNT + 1, true);
                access.include(&self.lifetimes[*proctype]);
            }
            Operation::Read(Expr::Channel(_, channel)) => access.add(ends(channel), false),
            Operation::Read(Expr::Poll(poll)) => access.add(ends(&poll.channel), false),
            Operation::Action(
                Action::Send(Send { channel, .. }) | Action::Receive { receive: Receive { channel, .. }, .. },
            ) => access.add(ends(channel), true),
            _ => {}
        }
    }

    /// What an edge does beside its action.
    fn add_side_effects(&self, edge: &Edge, access: &mut Access) {
        let (program, id) = (self.program, self.program.location(edge.source).proctype);
        let listens = |at| {
            program
                .edges_at(at)
                .iter()
                .flat_map(|next| next.action.guard().receives())
                .any(|each| program.may_be_rendezvous(&each.channel))
        };
        if self.probes && (listens(edge.target) || has_rendezvous(program, &edge.action)) {
            access.add(LISTENERS..LISTENERS + 1, true);
        }
        // Channels go with their process. The first process goes last, when no one can miss them.
        let is_first = program.initial_processes.first() == Some(&id) && program.proctypes[id].instances == Some(1);
        if edge.action == Action::Exit
            && !is_first
            && !self.reclaims
            && !program.proctypes[id].locals.channels.is_empty()
        {
            access.add(self.ends_of(self.any_channel()), true);
        }
    }

    fn location_accesses(&self, id: ProctypeId, instance: Instance<'_>) -> Vec<LocationAccess> {
        let (program, proctype) = (self.program, &self.program.proctypes[id]);
        let location_access = |location: usize| {
            let mut location_access = LocationAccess::default();
            let (step, future) = (&mut location_access.step, &mut location_access.future);
            proctype
                .provided
                .iter()
                .for_each(|test| test.walk(&mut |expr| self.add_part(Operation::Read(expr), instance, step)));
            for edge in program.edges_at(location as LocationId) {
                let plain = match &edge.action {
                    Action::Send(Send { channel, sorted: false, .. }) => Some((channel, true)),
                    Action::Receive { receive: Receive { channel, random: false, .. }, .. } => Some((channel, false)),
                    _ => None,
                };
                let end = plain
                    .filter(|_| !self.sensitive[location])
                    .and_then(|(channel, sends)| Some((self.fixed_value(channel, instance)?, sends)));
                edge.action.operations(&mut |part| match (part, end) {
                    (Operation::Action(_), Some((channel, sends))) => _ = step.include(&self.end_of(channel, sends)),
                    (Operation::Read(Expr::Run { proctype, .. }), _) if self.starts_freely() => {
                        for set in &program.proctypes[*proctype].locals.initial {
                            set.value.walk(&mut |expr| self.add_part(Operation::Read(expr), None, step));
                        }
                        self.add_part(part, instance, future);
                    }
                    _ => self.add_part(part, instance, step),
                });
                self.add_side_effects(edge, step);
                location_access.ends.extend(end);
            }
            future.include(step);
            location_access
        };
        let (mut location_accesses, first): (Vec<_>, _) =
            (proctype.locations.clone().map(location_access).collect(), proctype.locations.start);
        let edges: Vec<_> = program
            .edges_of(id)
            .map(|edge| (usize::from(edge.source) - first, usize::from(edge.target) - first, edge))
            .collect();
        let propagate = |location_accesses: &mut [LocationAccess]| {
            edges.iter().rev().fold(false, |grew, &(source, target, edge)| {
                let Ok([source, target]) = location_accesses.get_disjoint_mut([source, target]) else { return grew };
                source.future.include(&target.future) | (edge.keeps_control && source.step.include(&target.step)) | grew
            })
        };
        while propagate(&mut location_accesses) {}
        // Removals come in a fixed order, so one depends only on those who count or start processes.
        for &(source, ..) in edges.iter().filter(|(.., edge)| edge.action == Action::Exit && !self.reclaims) {
            location_accesses[source].step.add(COUNT..COUNT + 1, true);
        }
        location_accesses
    }

    fn flow(&self, id: ProctypeId, wanted: impl Fn(&Edge) -> bool) -> DiGraph<(), ()> {
        let (locations, mut graph) = (self.program.proctypes[id].locations.clone(), DiGraph::new());
        locations.clone().for_each(|_| _ = graph.add_node(()));
        let node = |location: LocationId| u32::from(location) - locations.start as u32;
        graph.extend_with_edges(
            self.program.edges_of(id).filter(|edge| wanted(edge)).map(|edge| (node(edge.source), node(edge.target))),
        );
        graph
    }

    /// A step is dependent if it may take part in a rendezvous, count processes or start one unfreely, pass a landmark,
    /// or never end.
    fn rank_locations(&mut self, id: ProctypeId) {
        let (program, first) = (self.program, self.program.proctypes[id].locations.start);
        let counts = |expr: &Expr| matches!(expr, Expr::Run { .. } | Expr::Load(Place { var: Var::Header, .. }));
        if program.proctypes[id].provided.as_ref().is_some_and(|test| test.any(counts)) {
            return;
        }
        let (location_accesses, atomic) = (self.location_accesses(id, None), self.flow(id, |edge| edge.keeps_control));
        let mut firsts = FxHashMap::default();
        for (at, LocationAccess { step, .. }) in (first..).zip(&location_accesses) {
            self.first_alike[at] = *firsts.entry(step).or_insert(at);
        }
        // Each location comes after those that its atomic edges lead to.
        for component in tarjan_scc(&atomic) {
            let [node] = component[..] else { continue };
            let counts = |expr: &Expr| counts(expr) && !(self.starts_freely() && matches!(expr, Expr::Run { .. }));
            let is_dependent = |edge: &Edge| {
                has_rendezvous(program, &edge.action)
                    || [edge.source, edge.target].iter().any(|&end| self.landmarks[usize::from(end)])
                    || edge.action.any_operation(|part| matches!(part, Operation::Read(expr) if counts(expr)))
                    || (edge.keeps_control && self.dependences[usize::from(edge.target)] == Dependence::Dependent)
            };
            if !program.edges_at((first + node.index()) as LocationId).iter().any(is_dependent) {
                let starts = |edge: &Edge| {
                    edge.action.has_run() || (edge.keeps_control && self.starts[usize::from(edge.target)])
                };
                let starts = program.edges_at((first + node.index()) as LocationId).iter().any(starts);
                self.starts[first + node.index()] = starts;
                let is_local = location_accesses[node.index()].step == Access::default();
                self.dependences[first + node.index()] =
                    if is_local { Dependence::Local } else { Dependence::Conditional };
            }
        }
    }

    /// Makes sticky the start of each step that can close a cycle of independent steps.
    ///
    /// These are the heads of the back edges of a depth-first search, in which a step may end after any move of an
    /// `atomic`. The moves of an independent step have no cycle. Those from a location are skipped once all their targets
    /// have been entered, since each is then finished or sticky.
    fn break_cycles(&mut self, id: ProctypeId) {
        enum Visit {
            Enter,
            Leave,
            Follow,
            Followed,
        }
        let (program, locations) = (self.program, self.program.proctypes[id].locations.clone());
        let [mut entered, mut left, mut followed] = [(); 3].map(|()| vec![false; locations.len()]);
        let mut stack = Vec::from_iter(locations.clone().rev().map(|at| (Visit::Enter, at)));
        while let Some((visit, at)) = stack.pop() {
            let (own, edges) = (at - locations.start, program.edges_at(at as LocationId));
            match visit {
                Visit::Enter if !std::mem::replace(&mut entered[own], true) => {
                    stack.push((Visit::Leave, at));
                    stack.extend((self.dependences[at] != Dependence::Dependent).then_some((Visit::Follow, at)));
                }
                Visit::Enter if !left[own] && !self.sticky[at] => {
                    self.sticky[at] = true;
                    self.consumes[at] =
                        edges.iter().all(|edge| matches!(edge.action, Action::Receive { keep: false, .. }));
                }
                Visit::Follow if !followed[own] => {
                    let moves = edges.iter().filter(|edge| edge.action != Action::Exit);
                    stack.push((Visit::Followed, at));
                    stack.extend(moves.clone().map(|edge| (Visit::Enter, edge.target.into())));
                    stack.extend(
                        moves.filter(|edge| edge.keeps_control).map(|edge| (Visit::Follow, edge.target.into())),
                    );
                }
                Visit::Leave => left[own] = true,
                Visit::Followed => followed[own] = true,
                Visit::Enter | Visit::Follow => {}
            }
        }
    }
}

pub fn has_rendezvous(program: &Program, action: &Action) -> bool {
    action.any_operation(|part| {
        matches!(part, Operation::Action(Action::Send(Send { channel, .. }) | Action::Receive { receive: Receive { channel, .. }, .. }) if program.may_be_rendezvous(channel))
    })
}

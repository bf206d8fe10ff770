//! Which components a step can read or write, given the values of those that are known so far.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;

use super::partition::{ComponentId, Content, Partition};
use super::reach::{Reach, Reaches};
use crate::models::promela::ir::*;
use crate::models::promela::machine::Move;

/// What must be known before a step can be run.
pub enum Need {
    Component(ComponentId),
    /// Nothing more. These processes must show all their edges, because the step may look for them as partners.
    Nothing {
        bystanders: Vec<usize>,
        /// These have no value, and no part of the step but their own updates depends on them.
        separate: Vec<ComponentId>,
    },
    /// It may start its own partners.
    Everything,
}

/// A state in which only some components have their values.
pub struct Known<'a> {
    pub program: &'a Program,
    pub partition: &'a Partition,
    pub state: &'a [u8],
    pub assigned: &'a FixedBitSet,
}

/// One process's view of what is known during a step.
struct View<'a> {
    known: &'a Known<'a>,
    /// `None` for a process that is yet to be started.
    pid: Option<usize>,
    is_stable: &'a dyn Fn(Var) -> bool,
}

impl View<'_> {
    fn bytes(&self, place: &Place, offset: u32, count: u32) -> Range<usize> {
        let base = self.pid.filter(|_| place.var.is_in_frame()).map_or(0, |pid| self.known.partition.layout.frame(pid));
        base + offset as usize..base + (offset + count * place.scalar.bytes()) as usize
    }

    /// The value that `expr` has whenever the step evaluates it, if that is known.
    fn value(&self, expr: &Expr) -> Option<i32> {
        expr.value(&|leaf| match leaf {
            Expr::Pid => Some(self.pid? as i32),
            Expr::Load(place) if (self.is_stable)(place.var) && (self.pid.is_some() || !place.var.is_in_frame()) => {
                let bytes = self.bytes(place, place.offset_by(&|index| self.value(index))?, 1);
                self.known.missing(bytes.clone()).is_none().then(|| place.scalar.read(self.known.state, bytes.start))
            }
            _ => None,
        })
    }

    /// The ids that `channel` may be, less 1.
    fn channels(&self, channel: &Expr) -> Range<usize> {
        let all = self.known.partition.channels.len();
        match self.value(channel) {
            Some(id) => Some(id as usize).filter(|id| (1..=all).contains(id)).map_or(0..0, |id| id - 1..id),
            None => self.known.program.possible_channels(channel).unwrap_or(0..all),
        }
    }

    /// A component that `part` touches and that has no value. Unless `vague`, only one that it is sure to mean.
    fn missing(&self, part: Operation<'_>, vague: bool) -> Option<ComponentId> {
        let (known, partition) = (self.known, self.known.partition);
        let in_place = |place: &Place, count| match place.var {
            Var::Local(_) | Var::Priority => None,
            _ if place.subscripts.iter().all(|subscript| self.value(&subscript.index).is_some()) => {
                known.missing(self.bytes(place, place.offset_by(&|index| self.value(index))?, count))
            }
            _ if !vague => None,
            _ => {
                let span: u32 =
                    place.subscripts.iter().map(|subscript| (subscript.length - 1) * subscript.stride).sum();
                let bytes = self.bytes(place, place.offset, count);
                known.missing(bytes.start..bytes.end + span as usize)
            }
        };
        let in_channel = |channel: &Expr| {
            let buffers = partition.channels[self.channels(channel)].iter().filter_map(|channel| channel.atom);
            (vague || self.value(channel).is_some())
                .then(|| known.first_missing(buffers.map(|atom| partition.component(atom))))?
        };
        match part {
            Operation::Read(Expr::Load(place)) => in_place(place, 1),
            Operation::Write(place, count) => in_place(place, count),
            Operation::Read(Expr::Run { .. }) => {
                known.first_missing(partition.count.map(|atom| partition.component(atom)))
            }
            _ => part.channel().and_then(in_channel),
        }
    }
}

impl<'a> Known<'a> {
    fn first_missing(&self, components: impl IntoIterator<Item = ComponentId>) -> Option<ComponentId> {
        components.into_iter().find(|&component| !self.assigned.contains(component as usize))
    }

    fn missing(&self, bytes: Range<usize>) -> Option<ComponentId> {
        self.first_missing(self.partition.components_in(bytes))
    }

    /// The value of `expr` for process `pid` before the step.
    pub fn value(&self, pid: usize, expr: &Expr) -> Option<i32> {
        View { known: self, pid: Some(pid), is_stable: &|_| true }.value(expr)
    }

    /// The proctypes that slot `pid` can ever hold.
    fn possible_proctypes(&self, pid: usize, reaches: &Reaches<'_>) -> Vec<ProctypeId> {
        let initial = self.program.initial_processes.get(pid).copied();
        let started = reaches.by_proctype.iter().flat_map(|reach| &reach.starts).copied();
        let is_reused = initial.is_none_or(|id| self.program.uses.run && self.program.can_exit(id));
        initial.into_iter().chain(started.filter(|_| is_reused)).collect()
    }

    /// Whether the guard of `first` is false whatever the other components hold.
    pub fn is_disabled(&self, first: Move) -> bool {
        let edge = &self.program.edges[first.edge()];
        self.program.proctype_at(edge.source).provided.is_none()
            && matches!(edge.action.guard(), Guard::Test(test) if self.value(first.pid(), test) == Some(0))
    }

    /// The separate variable that `part` of a step of process `pid` touches, if it is a component and has no value.
    fn separate(&self, pid: usize, reach: &Reach<'_>, part: Operation<'_>) -> Option<ComponentId> {
        let (Operation::Read(Expr::Load(place)) | Operation::Write(place, _)) = part else { return None };
        let view = View { known: self, pid: Some(pid), is_stable: &|var| !reach.unstable.contains(&var) };
        let component = reach.separate.contains(&place.var).then(|| view.missing(part, false))??;
        let is_cell = |&atom: &u32| matches!(self.partition.atoms[atom as usize].content, Content::Cell(..));
        matches!(self.partition.members(component), [atom] if is_cell(atom)).then_some(component)
    }

    /// The moves with which a process may join a step that starts with `first`, and the processes that must show all
    /// their edges. Where the step looks for a partner, those that could answer must have values.
    fn participants(&self, first: Move, reaches: &Reaches<'_>) -> Result<(IndexSet<Move>, IndexSet<usize>), Need> {
        let (program, layout) = (self.program, &self.partition.layout);
        let (mut moves, mut bystanders) = (IndexSet::from_iter(first.parts()), IndexSet::new());
        if moves.iter().all(|each| reaches.of_edge(each.edge()).probed.is_empty()) {
            return Ok((moves, bystanders));
        }
        let channels = |pid: usize, channel| {
            let id = program.location(layout.location(self.state, pid)).proctype;
            let is_fixed = |var| match var {
                Var::Global(index) => !program.written[index as usize],
                _ => var.is_in_frame() && !reaches.by_proctype[id].written.contains(&var),
            };
            View { known: self, pid: Some(pid), is_stable: &is_fixed }.channels(channel)
        };
        let overlaps = |all: &[Range<usize>], own: Range<usize>| {
            all.iter().any(|each| each.start < own.end && own.start < each.end)
        };
        loop {
            let (known, actors) = (moves.len(), moves.iter().map(|each| (each.pid(), reaches.of_edge(each.edge()))));
            let actors = Vec::from_iter(actors);
            if actors.iter().any(|(_, reach)| !reach.starts.is_empty()) {
                return Err(Need::Everything);
            }
            let mut offered = Vec::new();
            actors.iter().for_each(|&(pid, reach)| offered.extend(reach.probed.iter().map(|&it| channels(pid, it))));
            let mut waiting = Vec::new();
            for pid in (0..layout.slots()).filter(|&pid| pid != first.pid()) {
                let is_fixed = |var| matches!(var, Var::Global(index) if !program.written[index as usize]);
                let view = View { known: self, pid: Some(pid), is_stable: &is_fixed };
                // A send asks every process what it listens to.
                let matters = |Reach { heard, risks, .. }: &Reach<'_>| {
                    heard.iter().any(|channel| overlaps(&offered, view.channels(channel)))
                        || risks.iter().any(|expr| view.value(expr).is_none())
                };
                if self.possible_proctypes(pid, reaches).into_iter().any(|id| matters(&reaches.by_proctype[id])) {
                    if let Some(component) = self.first_missing([self.partition.component(pid as u32)]) {
                        return Err(Need::Component(component));
                    }
                    waiting.push((pid, layout.location(self.state, pid), true));
                }
            }
            waiting
                .extend(actors.iter().flat_map(|&(pid, reach)| reach.parked.iter().map(move |&at| (pid, at, false))));
            if let Action::Send(send) = &program.edges[first.edge()].action {
                offered.push(channels(first.pid(), &send.channel));
            }
            for (pid, at, is_there) in waiting {
                // The machine may evaluate any guard there, which must neither fail nor preempt for want of values.
                let can_fail = |edge: &Edge| {
                    edge.action.any_operation(|it| matches!(it, Operation::Read(expr) if expr.may_fail()))
                };
                let is_risky = program.uses.priorities
                    || program.proctype_at(at).provided.is_some()
                    || program.edges_at(at).iter().any(can_fail);
                for edge in program.location(at).edges.clone() {
                    let receives = program.edges[edge].action.guard().receives();
                    if is_risky || receives.iter().any(|receive| overlaps(&offered, channels(pid, &receive.channel))) {
                        moves.insert(Move::new(pid, edge));
                        bystanders.extend(is_there.then_some(pid));
                    }
                }
            }
            // A guard of the receiver may look for the sender, where that stands before the step.
            if actors.iter().any(|&(pid, reach)| pid != first.pid() && reach.probes_at_once) {
                let own = program.location(program.edges[first.edge()].source).edges.clone();
                moves.extend(own.map(|edge| Move::new(first.pid(), edge)));
                bystanders.insert(first.pid());
            }
            if moves.len() == known {
                return Ok((moves, bystanders));
            }
        }
    }

    /// The first need of the steps that start with `first`. The slots of its processes have values. A variable is left
    /// separate if several can be, or if one of them `is_varied` already.
    pub fn need(&self, first: Move, reaches: &Reaches<'_>, is_varied: bool) -> Need {
        let (moves, bystanders) = match self.participants(first, reaches) {
            Ok(found) => found,
            Err(need) => return need,
        };
        let actors = Vec::from_iter(moves.iter().map(|each| (each.pid(), reaches.of_edge(each.edge()))));
        let mut separate = IndexSet::new();
        if let ([(pid, reach)], true) = (&actors[..], bystanders.is_empty()) {
            separate.extend(reach.parts.iter().filter_map(|&part| self.separate(*pid, reach, part)));
        }
        let assigned = (is_varied || separate.len() > 1).then(|| {
            let mut assigned = self.assigned.clone();
            assigned.extend(separate.iter().map(|&component| component as usize));
            assigned
        });
        separate.retain(|_| assigned.is_some());
        let known = Known { assigned: assigned.as_ref().unwrap_or(self.assigned), ..*self };
        for vague in [false, true] {
            if let Some(component) =
                actors.iter().find_map(|&(pid, reach)| known.missing_for(pid, reach, &actors, vague))
            {
                return Need::Component(component);
            }
        }
        Need::Nothing { bystanders: bystanders.into_iter().collect(), separate: separate.into_iter().collect() }
    }

    /// A component without a value that a watcher's step reads. Remote references are left to the caller.
    pub fn missing_for_watcher(&self, reach: &Reach<'_>) -> Option<ComponentId> {
        let view = View { known: self, pid: None, is_stable: &|_| true };
        [false, true].into_iter().find_map(|vague| reach.parts.iter().find_map(|&part| view.missing(part, vague)))
    }

    fn missing_for(
        &self,
        pid: usize,
        reach: &Reach<'_>,
        actors: &[(usize, &Reach<'_>)],
        vague: bool,
    ) -> Option<ComponentId> {
        let changes = |var: Var, &(other, theirs): &(usize, &Reach<'_>)| {
            let is_own = other == pid && std::ptr::addr_eq(theirs, reach);
            (other == pid || !var.is_in_frame())
                && if is_own { &theirs.unstable } else { &theirs.written }.contains(&var)
        };
        let is_stable = |var: Var| !actors.iter().any(|actor| changes(var, actor));
        let own = View { known: self, pid: Some(pid), is_stable: &is_stable };
        reach.parts.iter().find_map(|&part| own.missing(part, vague)).or_else(|| {
            let (newborn, mut missing) = (View { pid: None, ..own }, None);
            for set in reach.starts.iter().flat_map(|&id| &self.program.proctypes[id].locals.initial) {
                set.value.walk(&mut |expr| missing = missing.or_else(|| newborn.missing(Operation::Read(expr), vague)));
            }
            missing
        })
    }
}

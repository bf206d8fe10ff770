//! Cuts the bytes of a state into atoms, and groups those into components.
//!
//! Here an empty slot holds zeros, so a frame tells by itself whether its process exists.

use std::hash::Hasher;
use std::ops::Range;

use crate::core::lts::{State, System};
use crate::models::promela::ir::*;
use crate::models::promela::{Layout, PromelaSystem};

/// A component is known by its first atom. The first atoms are the slots, by pid.
pub type ComponentId = u32;
const NO_ATOM: u32 = u32::MAX;
/// The name of a merged component lists so many of its parts.
const NAMED_ATOMS: usize = 4;

pub enum Content {
    Process,
    Cell(Scalar, Meaning),
    Buffer(Channel),
}

pub struct Atom {
    pub name: String,
    pub content: Content,
    ranges: Vec<Range<usize>>,
}

impl Atom {
    pub fn bytes(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }
}

pub struct ChannelPlace {
    /// The atom that holds its messages, or on which it depends whether the channel exists.
    pub atom: Option<u32>,
    pub is_rendezvous: bool,
}

pub struct Partition {
    pub layout: Layout,
    pub initial: State,
    pub atoms: Vec<Atom>,
    /// By id, from 1.
    pub channels: Vec<ChannelPlace>,
    /// By slot, the proctype whose channels it is expected to have. The ids of the channels rest on that.
    pub owners: Vec<Option<ProctypeId>>,
    /// No slot from here on has channels.
    pub owners_end: usize,
    /// The atom of `_nr_pr`, if more than the removal of processes depends on it.
    pub count: Option<u32>,
    /// By byte. What no statement writes is in no atom.
    atom_at: Vec<u32>,
    component_of: Vec<ComponentId>,
    /// By component.
    members: Vec<Vec<u32>>,
}

impl Partition {
    pub fn new(system: &PromelaSystem<'_>) -> Self {
        let (program, layout, mut initial) = (system.program(), system.layout().clone(), system.initial());
        let state: &mut [u8] = bytemuck::cast_slice_mut(&mut initial);
        let atom = |name, content, range| Atom { name, content, ranges: vec![range] };
        let slot = |pid| {
            let expected = Some(layout.location(state, pid)).filter(|&location| location != 0);
            let name = expected.map_or("process", |location| &program.proctype_at(location).name);
            atom(format!("{name}({pid})"), Content::Process, layout.frame(pid)..layout.frame(pid + 1))
        };
        let (mut atoms, mut channels): (Vec<_>, _) = ((0..layout.slots()).map(slot).collect(), Vec::new());
        let owner = |pid| {
            let id = Some(layout.location(state, pid)).filter(|&at| at != 0).map(|at| program.location(at).proctype);
            id.filter(|&id| !program.proctypes[id].locals.channels.is_empty())
        };
        let owners = Vec::from_iter((0..layout.slots()).map(owner));
        let locals = (0..).zip(&owners).filter_map(|(pid, id)| Some((Some(pid), &program.proctypes[(*id)?].locals)));
        for (owner, region) in std::iter::once((None, &program.globals)).chain(locals) {
            // The channels of the first process last as long as any process does, so they are as good as global.
            let is_lasting = |pid| pid == 0 && owners[0].is_some_and(|id| program.proctypes[id].instances == Some(1));
            for channel in &region.channels {
                let buffer = || {
                    let start = owner.map_or(0, |pid| layout.frame(pid)) + channel.offset as usize;
                    let buffer = start..start + channel.bytes() as usize;
                    if let Some(frame) = owner.and_then(|pid: usize| atoms[pid].ranges.pop()) {
                        atoms[0].ranges.extend([frame.start..buffer.start, buffer.end..frame.end]);
                    }
                    atoms.push(atom(channel.name.clone(), Content::Buffer(channel.clone()), buffer));
                    atoms.len() as u32 - 1
                };
                let (passing, is_rendezvous) = (owner.filter(|&pid| !is_lasting(pid)), channel.is_rendezvous());
                let atom = passing.map(|pid| pid as u32).or_else(|| (!is_rendezvous).then(buffer));
                channels.push(ChannelPlace { atom, is_rendezvous });
            }
        }
        let owners_end = owners.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let reads_count = |expr: &Expr| matches!(expr, Expr::Load(Place { var: Var::Header, .. }));
        let count = (program.uses.run || program.any_process_reads(reads_count)).then_some(atoms.len() as u32);
        let header = count.map(|_| Cell {
            name: "_nr_pr".to_owned(),
            offset: PROCESS_COUNT,
            scalar: Scalar::WORD,
            meaning: Meaning::Number,
        });
        let written = program.globals.variables.iter().zip(&program.written).filter(|&(_, &written)| written);
        for cell in header.into_iter().chain(written.flat_map(|(variable, _)| variable.cells(&program.records))) {
            let range = cell.offset as usize..(cell.offset + cell.scalar.bytes()) as usize;
            atoms.push(atom(cell.name, Content::Cell(cell.scalar, cell.meaning), range));
        }
        let mut atom_at = vec![NO_ATOM; state.len()];
        for (id, atom) in (0..).zip(&atoms) {
            atom.ranges.iter().for_each(|range| atom_at[range.clone()].fill(id));
        }
        let first_empty = layout.frame(Layout::process_count(state));
        state[first_empty..].fill(0);
        let component_of: Vec<_> = (0..atoms.len() as u32).collect();
        let members = component_of.iter().map(|&atom| vec![atom]).collect();
        let mut partition =
            Self { layout, initial, atoms, channels, owners, owners_end, count, atom_at, component_of, members };
        partition.merge_private(program);
        partition
    }

    /// A variable that only one process uses is part of that process, and so is the count of processes
    /// if only one starts them.
    fn merge_private(&mut self, program: &Program) {
        let only_pid = |id: ProctypeId| {
            program
                .initial_processes
                .iter()
                .position(|&each| each == id)
                .filter(|_| program.proctypes[id].instances == Some(1))
        };
        for (users, variable) in program.users_of_globals().iter().zip(&program.globals.variables) {
            if let Some(pid) = (users.len() == 1).then(|| only_pid(users[0])).flatten() {
                let cells = self.components_in(variable.offset as usize..(variable.offset + variable.bytes) as usize);
                self.merge(&cells.chain([pid as u32]).collect::<Vec<_>>());
            }
        }
        let starters: Vec<_> =
            (0..program.proctypes.len()).filter(|&id| program.edges_of(id).any(|edge| edge.action.has_run())).collect();
        if let (&[starter], Some(count)) = (&starters[..], self.count)
            && let Some(pid) = only_pid(starter)
        {
            self.merge(&[pid as u32, count]);
        }
    }

    pub fn merge(&mut self, components: &[ComponentId]) {
        let mut roots: Vec<_> = components.iter().map(|&each| self.component(each)).collect();
        roots.sort_unstable();
        roots.dedup();
        for &other in &roots[1..] {
            let moved = std::mem::take(&mut self.members[other as usize]);
            moved.iter().for_each(|&atom| self.component_of[atom as usize] = roots[0]);
            self.members[roots[0] as usize].extend(moved);
        }
    }

    pub fn component(&self, atom: u32) -> ComponentId {
        self.component_of[atom as usize]
    }

    pub fn members(&self, component: ComponentId) -> &[u32] {
        &self.members[component as usize]
    }

    /// The slots in a component.
    pub fn pids(&self, component: ComponentId) -> impl Iterator<Item = usize> {
        self.members(component).iter().map(|&atom| atom as usize).filter(|&atom| atom < self.layout.slots())
    }

    /// The components that hold these bytes, with repeats.
    pub fn components_in(&self, bytes: Range<usize>) -> impl Iterator<Item = ComponentId> {
        self.atom_at[bytes].iter().filter(|&&atom| atom != NO_ATOM).map(|&atom| self.component(atom))
    }

    /// Whether process `pid` of `state` has the channels that its slot is expected to have.
    pub fn expects(&self, program: &Program, state: &[u8], pid: usize) -> bool {
        let id = program.location(self.layout.location(state, pid)).proctype;
        self.owners[pid] == Some(id).filter(|&id| !program.proctypes[id].locals.channels.is_empty())
    }

    pub fn is_one_process(&self) -> bool {
        self.component_of[..self.layout.slots()].iter().all(|&component| component == 0)
    }

    pub fn name(&self, component: ComponentId) -> String {
        let members = self.members(component);
        let names: Vec<_> = members.iter().take(NAMED_ATOMS).map(|&atom| &*self.atoms[atom as usize].name).collect();
        let more = members.len() - names.len();
        names.join("+") + &if more > 0 { format!("+{more} more") } else { String::new() }
    }

    fn ranges(&self, component: ComponentId) -> impl Iterator<Item = Range<usize>> {
        self.members(component).iter().flat_map(|&atom| self.atoms[atom as usize].ranges.iter().cloned())
    }

    pub fn hash_of_atom(&self, state: &[u8], atom: usize) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        self.atoms[atom].ranges.iter().for_each(|range| hasher.write(&state[range.clone()]));
        hasher.finish()
    }

    /// Replaces `value` with the bytes of a component.
    pub fn read(&self, state: &[u8], component: ComponentId, value: &mut Vec<u8>) {
        value.clear();
        self.ranges(component).for_each(|range| value.extend_from_slice(&state[range]));
    }

    pub fn write(&self, state: &mut [u8], component: ComponentId, mut value: &[u8]) {
        for range in self.ranges(component) {
            let part = value.split_off(..range.len()).expect("the value is one of this component");
            state[range].copy_from_slice(part);
        }
    }

    /// Copies a component from one state to another.
    pub fn copy(&self, from: &[u8], to: &mut [u8], component: ComponentId) {
        self.ranges(component).for_each(|range| to[range.clone()].copy_from_slice(&from[range]));
    }

    pub fn clear_slot(&self, state: &mut [u8], pid: usize) {
        self.atoms[pid].ranges.iter().for_each(|range| state[range.clone()].fill(0));
    }

    /// Turns a state with zeros in its empty slots into one of the literal system.
    pub fn restore_empty_slots(&self, state: &mut [u8]) {
        let count = (0..self.layout.slots()).take_while(|&pid| self.layout.location(state, pid) != 0).count();
        Scalar::WORD.write(state, PROCESS_COUNT as usize, count as i32);
        let first_empty = self.layout.frame(count);
        state[first_empty..].copy_from_slice(&self.layout.blank()[first_empty..]);
    }
}

//! The steps of each process alone, with the bytes of the state that they touch.
//!
//! The machine runs code that marks each byte that it loads or stores, and marks what it touches itself. One thing
//! is not marked: that a process which could never take a rendezvous does not take it. That follows from its
//! proctype, so a state is stepped only if each slot holds the proctype that it first held. Each part marks its own
//! location, so a state that all the parts cover is such a state too.

use std::ops::Range;

use indexmap::IndexSet;

use super::Machine;
use crate::lts::{Batch, Mask, PartStepper, Parts};
use crate::promela::Layout;
use crate::promela::ir::*;
use crate::promela::jit::channel_bit;

/// The channels on which the processes of one type may take a rendezvous.
#[derive(Default)]
struct Hearing<'a> {
    fixed: u64,
    variable: IndexSet<&'a Expr>,
}

impl<'a> Hearing<'a> {
    fn of(program: &'a Program, id: ProctypeId) -> Self {
        let receives = program.edges_of(id).flat_map(|edge| edge.action.guard().receives());
        let channels: Vec<_> = receives.map(|receive| &receive.channel).collect();
        let mut hearing = Self::default();
        if channels.iter().any(|channel| program.may_be_rendezvous(channel)) {
            // Whether it listens also depends on whether its `provided` clause fails.
            hearing.fixed = if program.proctypes[id].provided.is_some() { !0 } else { 0 };
            for channel in channels {
                match program.constant_channel(channel) {
                    Some((id, _)) => hearing.fixed |= channel_bit(id),
                    None => _ = hearing.variable.insert(channel),
                }
            }
        }
        hearing
    }
}

pub struct Footprint<'a> {
    /// A byte for each byte of the state, all ones if it was touched.
    pub(super) touched: Vec<u64>,
    /// By proctype.
    hearings: Vec<Hearing<'a>>,
    /// By pid: the channels that it would listen on at any of its locations.
    may_hear: Vec<u64>,
}

impl Footprint<'_> {
    fn touch(&mut self, bytes: Range<usize>) {
        bytemuck::cast_slice_mut(&mut self.touched)[bytes].fill(u8::MAX);
    }
}

fn location_bytes(layout: &Layout, pid: usize) -> Range<usize> {
    let start = layout.frame(pid) + LOCATION as usize;
    start..start + Scalar::WORD.bytes() as usize
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn touch(&mut self, bytes: impl FnOnce() -> Range<usize>) {
        if let Some(footprint) = &mut self.footprint {
            footprint.touch(bytes());
        }
    }

    /// Touches what decides the channels that each process might listen on.
    #[cold]
    pub(super) fn touch_hearings(&mut self, state: &[u8]) {
        let (Some(footprint), layout) = (&mut self.footprint, self.layout) else { return };
        let touched = std::cell::RefCell::new(bytemuck::cast_slice_mut::<_, u8>(&mut footprint.touched));
        let touch = |bytes: Range<usize>| touched.borrow_mut()[bytes].fill(u8::MAX);
        for (pid, location) in layout.processes(state) {
            let Hearing { fixed, variable } = &footprint.hearings[self.program.location(location).proctype];
            let bit = |channel: &&Expr| layout.peek_noting(state, pid, channel, &touch).map_or(!0, channel_bit);
            footprint.may_hear[pid] = variable.iter().map(bit).fold(*fixed, |all, bit| all | bit);
            if footprint.may_hear[pid] == !0 {
                touch(location_bytes(layout, pid));
            }
        }
        // Each send is offered, so that it is seen here even if no one listens.
        self.registers.listening = !0;
    }

    /// Touches the location of each process that might listen on this channel.
    #[cold]
    pub(super) fn touch_listeners(&mut self, state: &[u8], channel: i32) {
        let Some(footprint) = &mut self.footprint else { return };
        for pid in 0..Layout::process_count(state) {
            if footprint.may_hear[pid] & channel_bit(channel) != 0 {
                footprint.touch(location_bytes(self.layout, pid));
            }
        }
    }
}

/// One part for each slot.
pub struct ProcessStepper<'a> {
    machine: Box<Machine<'a>>,
    /// By pid, what the slot first held.
    proctypes: Vec<ProctypeId>,
}

impl<'a> ProcessStepper<'a> {
    /// Whether a program's steps are those of its processes, each taken without regard to the others' moves.
    pub fn suits(program: &Program, reports_coverage: bool) -> bool {
        !(program.uses.priorities || program.trace.is_some() || (reports_coverage && program.uses.exclusive))
    }

    /// The machine's code must be [`Flavour::Touching`](crate::promela::jit::Flavour).
    pub fn new(mut machine: Box<Machine<'a>>) -> Self {
        let (program, layout) = (machine.program, machine.layout);
        let hearings = (0..program.proctypes.len()).map(|id| Hearing::of(program, id)).collect();
        let (touched, may_hear) = (vec![0; layout.width()], vec![0; layout.slots()]);
        machine.footprint = Some(Footprint { touched, hearings, may_hear });
        Self { machine, proctypes: Vec::new() }
    }

    fn is_regular(&mut self, state: &[u8]) -> bool {
        self.machine.layout.processes(state).all(|(pid, location)| {
            let proctype = self.machine.program.location(location).proctype;
            self.proctypes.extend((pid == self.proctypes.len()).then_some(proctype));
            self.proctypes[pid] == proctype
        })
    }

    /// The location, and then the variables in subscripts, of the process that the slot is expected to hold.
    fn selectors(&self, pid: usize) -> Vec<Mask> {
        let (program, layout) = (self.machine.program, self.machine.layout);
        let mut fields = IndexSet::from([location_bytes(layout, pid)]);
        let start = layout.location(layout.blank(), pid);
        let mut add = |expr: &Expr| {
            if let Expr::Load(place) = expr
                && place.subscripts.is_empty()
            {
                fields.insert(layout.bytes_at(pid, place, place.offset));
            }
        };
        for edge in Some(start).filter(|&at| at != 0).iter().flat_map(|&at| program.edges_of(program.location(at).proctype)) {
            edge.action.parts(&mut |part| {
                if let Part::Read(Expr::Load(place)) | Part::Write(place, _) = part {
                    place.subscripts.iter().for_each(|subscript| subscript.index.walk(&mut add));
                }
            });
        }
        let mask = |bytes: Range<usize>| {
            let mut mask = vec![0; layout.width()];
            bytemuck::cast_slice_mut(&mut mask)[bytes].fill(u8::MAX);
            mask
        };
        fields.into_iter().map(mask).collect()
    }
}

impl PartStepper for ProcessStepper<'_> {
    fn parts(&self) -> Parts {
        let selectors = (0..self.machine.layout.slots()).map(|pid| self.selectors(pid)).collect();
        Parts { selectors, decide_deadlock: !self.machine.program.uses.timeout }
    }

    fn successors(&mut self, state: &[u64], pid: usize, out: &mut Batch, footprint: &mut [u64]) -> bool {
        let layout = self.machine.layout;
        let state = &state[..layout.width()];
        if !self.is_regular(bytemuck::cast_slice(state)) {
            return false;
        }
        self.machine.touch(|| 0..HEADER_BYTES as usize);
        self.machine.touch(|| location_bytes(layout, pid));
        let is_stepped = self.machine.steps_of(state, pid, out).is_ok();
        let touched = self.machine.footprint.iter_mut().flat_map(|footprint| &mut footprint.touched);
        footprint.iter_mut().zip(touched).for_each(|(all, touched)| *all |= std::mem::take(touched));
        is_stepped
    }
}

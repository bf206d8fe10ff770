//! The steps of each process alone, with the bytes of the state that they touch.
//!
//! To *touch* a byte is to record that it was read or written. The generated code touches each byte that it loads or
//! stores, and the machine those that it reads itself. The cache of successors may then reuse a process's steps in
//! any state that agrees on the touched bytes.
//!
//! A fact that follows from a process's type alone, such as that it never listens on some channel, touches nothing.
//! That is sound only while each slot holds the proctype that it first held, so any other state is declined. Each
//! process touches its own location, which tells its proctype, so such a state never finds all its processes cached.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::cases::Removal;
use super::{Divergence, Machine};
use crate::core::lts::{Batch, Contribution, Halt, Mask, PartStepper};
use crate::models::promela::Layout;
use crate::models::promela::ir::*;

/// The channels on which the processes of one type may take a rendezvous.
#[derive(Default)]
struct RendezvousInputs<'a> {
    /// On any, as far as is known.
    any: bool,
    fixed: FxHashSet<i32>,
    variable: IndexSet<&'a Expr>,
}

impl<'a> RendezvousInputs<'a> {
    fn of(program: &'a Program, id: ProctypeId) -> Self {
        let receives = program.edges_of(id).flat_map(|edge| edge.action.guard().receives());
        let channels: Vec<_> = receives.map(|receive| &receive.channel).collect();
        let mut inputs = Self::default();
        if channels.iter().any(|channel| program.may_be_rendezvous(channel)) {
            // Whether it listens also depends on whether its `provided` clause fails.
            inputs.any = program.proctypes[id].provided.is_some();
            for channel in channels {
                match program.constant_channel(channel) {
                    Some((id, _)) => _ = inputs.fixed.insert(id),
                    None => _ = inputs.variable.insert(channel),
                }
            }
        }
        inputs
    }
}

pub struct Footprint<'a> {
    /// A byte for each byte of the state, all ones if it was touched.
    pub(super) touched: Vec<u64>,
    /// By proctype.
    inputs: Vec<RendezvousInputs<'a>>,
    /// By pid, the proctype of each process when the listeners were last listed.
    listening_types: Vec<ProctypeId>,
    /// Each channel in a variable that a process would listen on at any of its locations, with its pid.
    listeners: Vec<(i32, usize)>,
    /// Present if single messages are touched: the removals from buffers since the footprint was last taken.
    pub(super) removals: Option<Vec<Removal<'a>>>,
    /// By pid, the proctype that the slot first held.
    proctypes: Vec<ProctypeId>,
}

impl<'a> Footprint<'a> {
    pub(super) fn new(program: &'a Program, layout: &Layout) -> Self {
        let inputs = (0..program.proctypes.len()).map(|id| RendezvousInputs::of(program, id)).collect();
        let (listening_types, listeners, removals, proctypes) = Default::default();
        Self { touched: vec![0; layout.width()], inputs, listening_types, listeners, removals, proctypes }
    }

    fn touch(&mut self, bytes: Range<usize>) {
        bytemuck::cast_slice_mut(&mut self.touched)[bytes].fill(u8::MAX);
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub fn touch(&mut self, bytes: impl FnOnce() -> Range<usize>) {
        if let Some(footprint) = &mut self.footprint {
            footprint.touch(bytes());
        }
    }

    /// Touches what decides the channels that each process might listen on.
    #[cold]
    pub(super) fn touch_rendezvous_inputs(&mut self, state: &[u8]) {
        let (Some(footprint), layout) = (&mut self.footprint, self.layout) else { return };
        let touched = std::cell::RefCell::new(bytemuck::cast_slice_mut::<_, u8>(&mut footprint.touched));
        let touch = |bytes: Range<usize>| touched.borrow_mut()[bytes].fill(u8::MAX);
        footprint.listeners.clear();
        footprint.listening_types.clear();
        for (pid, location) in layout.processes(state) {
            let proctype = self.program.location(location).proctype;
            footprint.listening_types.push(proctype);
            let RendezvousInputs { any, variable, .. } = &footprint.inputs[proctype];
            let ids = variable.iter().map(|channel| layout.peek_noting(state, pid, channel, &touch));
            for id in ids.chain(any.then_some(None)) {
                match id {
                    Some(id) => footprint.listeners.push((id, pid)),
                    None => touch(layout.location_bytes(pid)),
                }
            }
        }
        // Each send is offered, so that it is seen here even if no one listens.
        self.registers.listening = !0;
    }

    /// Touches the location of each process that might listen on this channel.
    #[cold]
    pub(super) fn touch_listeners(&mut self, channel: i32) {
        let Some(footprint) = &mut self.footprint else { return };
        let Footprint { inputs, listening_types, listeners, .. } = footprint;
        let fixed = (0..listening_types.len()).filter(|&pid| inputs[listening_types[pid]].fixed.contains(&channel));
        for pid in fixed.chain(listeners.iter().filter(|&&(id, _)| id == channel).map(|&(_, pid)| pid)) {
            bytemuck::cast_slice_mut(&mut footprint.touched)[self.layout.location_bytes(pid)].fill(u8::MAX);
        }
    }

    /// Adds to `footprint` what was touched since the last call.
    pub fn move_touched_to(&mut self, footprint: &mut [u64]) {
        let touched = self.footprint.iter_mut().flat_map(|footprint| &mut footprint.touched);
        footprint.iter_mut().zip(touched).for_each(|(all, touched)| *all |= std::mem::take(touched));
    }

    pub fn is_touching(&self) -> bool {
        self.footprint.is_some()
    }

    /// Runs `step` on the moves that process `pid`, if there is one, starts where `timeout` does not hold. It gets
    /// their number, and says whether its successors are a persistent set, so that the other processes need not move.
    pub fn step_process<T: AsMut<Self>>(
        owner: &mut T,
        (state, pid): (&[u64], usize),
        footprint: &mut [u64],
        step: impl FnOnce(&mut T, usize) -> Result<bool, Halt>,
    ) -> Option<Contribution> {
        let machine = owner.as_mut();
        let (program, layout) = (machine.program, machine.layout);
        let seen = &mut machine.footprint.as_mut()?.proctypes;
        let is_regular = layout.processes(bytemuck::cast_slice(state)).all(|(pid, location)| {
            let proctype = program.location(location).proctype;
            seen.extend((pid == seen.len()).then_some(proctype));
            seen[pid] == proctype
        });
        (is_regular && Divergence::of(state).is_none()).then_some(())?;
        machine.touch(|| 0..HEADER_BYTES as usize);
        machine.touch(|| layout.location_bytes(pid));
        let share = machine.find_own_moves(state, pid).and_then(|count| {
            Ok(Contribution { is_alone: step(owner, count)?, suffices: count > 0 || !program.uses.timeout })
        });
        owner.as_mut().move_touched_to(footprint);
        share.ok()
    }

    /// The fields that decide which bytes the steps of a slot touch: the location of the process that it is expected to
    /// hold, and then the variables in its subscripts.
    fn selectors_of(&self, pid: usize) -> Vec<Mask> {
        let (program, layout) = (self.program, self.layout);
        let mut fields = IndexSet::from([layout.location_bytes(pid)]);
        let start = layout.location(layout.blank(), pid);
        let mut add = |expr: &Expr| {
            if let Expr::Load(place) = expr
                && place.subscripts.is_empty()
            {
                fields.insert(layout.bytes_at(pid, place, place.offset));
            }
        };
        for edge in
            Some(start).filter(|&at| at != 0).iter().flat_map(|&at| program.edges_of(program.location(at).proctype))
        {
            edge.action.operations(&mut |part| {
                if let Operation::Read(Expr::Load(place)) | Operation::Write(place, _) = part {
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

impl AsMut<Self> for Machine<'_> {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

/// One part for each slot.
impl PartStepper for Machine<'_> {
    fn selectors(&self) -> Vec<Vec<Mask>> {
        (0..self.layout.slots()).map(|pid| self.selectors_of(pid)).collect()
    }

    fn step_part(&mut self, state: &[u64], pid: usize, out: &mut Batch, footprint: &mut [u64]) -> Option<Contribution> {
        let state = &state[..self.layout.width()];
        let step = |this: &mut Self, count| this.take_steps(state, count, out, |_, _| {}).map(|()| false);
        Self::step_process(self, (state, pid), footprint, step)
    }
}

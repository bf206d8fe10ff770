//! The birth and death of processes, and what they can ask about each other.

use super::{Cause, Machine, OpenChannel, Registers};
use crate::core::lts::Halt;
use crate::models::promela::Layout;
use crate::models::promela::ir::*;

const MAX_ENABLED_DEPTH: u32 = 16;

impl Machine<'_> {
    /// Fills `state`, which holds the blank frames, with the initial state.
    pub fn start(&mut self, state: &mut [u64]) -> Result<(), Halt> {
        self.begin(state.len());
        let (state, program) = (bytemuck::cast_slice_mut(state), self.program);
        for (id, channel) in (1..).zip(&program.globals.channels) {
            Scalar::WORD.write(state, channel.holder as usize, id);
        }
        if let Some(trace) = &program.trace {
            Scalar::WORD.write(state, TRACE_LOCATION as usize, program.proctypes[trace.proctype].start.into());
        }
        self.initialise(state, None, 0);
        for &proctype in &program.initial_processes {
            self.registers.message.fill(0);
            self.create(state, proctype, program.proctypes[proctype].priority);
        }
        self.check()
    }

    /// Starts a never claim in the frame past the system's own words, and returns its pid.
    pub fn start_claim(&mut self, state: &mut [u64], claim: ProctypeId) -> Result<usize, Halt> {
        self.begin(state.len());
        let pid = self.layout.slots();
        self.fill_frame(bytemuck::cast_slice_mut(state), pid, claim, 1);
        self.check().map(|()| pid)
    }

    /// `run`, with the arguments in the registers. Returns the new pid.
    pub(super) fn run(&mut self, state: &mut [u8], proctype: ProctypeId, priority: u8) -> usize {
        let removals = if self.program.uses.last { 0 } else { Scalar::WORD.read(state, REMOVALS as usize) as usize };
        match Layout::process_count(state) {
            count if count + removals >= self.model.max_slots => self.fail(Cause::TooManyProcesses),
            count if count >= self.layout.slots() => self.fail(Cause::Halt(Halt::Outgrown)),
            _ => {
                let pid = self.create(state, proctype, priority);
                // A failing initialiser is blamed on the `run`.
                self.fault.iter_mut().for_each(|fault| fault.site = None);
                pid
            }
        }
    }

    fn create(&mut self, state: &mut [u8], proctype: ProctypeId, priority: u8) -> usize {
        let (pid, channels) = (Layout::process_count(state), &self.program.proctypes[proctype].locals.channels);
        let earlier = if channels.is_empty() { 0 } else { OpenChannel::all(self.program, self.layout, state).count() };
        let frame = self.layout.frame(pid)..self.layout.frame(pid + 1);
        self.touch(|| frame.clone());
        state[frame].fill(0);
        for (id, channel) in (earlier as i32 + 1..).zip(channels) {
            Scalar::WORD.write(state, self.layout.frame(pid) + channel.holder as usize, id);
        }
        Scalar::WORD.write(state, PROCESS_COUNT as usize, pid as i32 + 1);
        self.fill_frame(state, pid, proctype, priority);
        pid
    }

    fn fill_frame(&mut self, state: &mut [u8], pid: usize, id: ProctypeId, priority: u8) {
        let (proctype, frame) = (&self.program.proctypes[id], self.layout.frame(pid));
        self.layout.set_location(state, pid, proctype.start);
        state[frame + PRIORITY as usize] = priority;
        for (parameter, &value) in proctype.parameters.iter().zip(&self.registers.message) {
            parameter.scalar.write(state, frame + parameter.offset as usize, value);
        }
        self.initialise(state, Some(id), pid);
    }

    /// Removes the youngest process.
    pub(super) fn remove(&mut self, state: &mut [u8], pid: usize) {
        let frame = self.layout.frame(pid)..self.layout.frame(pid + 1);
        self.touch(|| frame.clone());
        state[frame.clone()].copy_from_slice(&self.layout.blank()[frame]);
        Scalar::WORD.write(state, PROCESS_COUNT as usize, pid as i32);
    }

    pub(super) fn location_of(&self, state: &[u8], pid: i32) -> Option<LocationId> {
        ((pid as usize) < Layout::process_count(state)).then(|| self.layout.location(state, pid as usize))
    }

    /// [`Self::location_of`], for a caller that needs more of it than the proctype.
    pub(super) fn look_at(&mut self, state: &[u8], pid: i32) -> Option<LocationId> {
        let (location, layout) = (self.location_of(state, pid)?, self.layout);
        self.touch(|| layout.location_bytes(pid as usize));
        Some(location)
    }

    pub(super) fn first_pid(&self, state: &[u8], proctype: ProctypeId) -> Option<usize> {
        self.layout.processes(state).position(|(_, location)| self.program.location(location).proctype == proctype)
    }

    /// Where the frame of process `pid` starts, if it is of this type and lies within the state.
    pub(super) fn frame_of(&self, state: &[u8], pid: i32, proctype: ProctypeId) -> Option<usize> {
        self.location_of(state, pid).filter(|&location| self.program.location(location).proctype == proctype)?;
        Some(self.layout.frame(pid as usize))
            .filter(|frame| frame + self.program.proctypes[proctype].locals.bytes as usize <= state.len())
    }

    pub(super) fn priority(&mut self, state: &[u8], pid: i32) -> usize {
        self.priority_place(state, pid).map_or(0, |place| state[place].into())
    }

    fn priority_place(&mut self, state: &[u8], pid: i32) -> Option<usize> {
        let place = self.location_of(state, pid).map(|_| self.layout.frame(pid as usize) + PRIORITY as usize)?;
        self.touch(|| place..place + 1);
        Some(place)
    }

    pub(super) fn set_priority(&mut self, state: &mut [u8], pid: i32, priority: i32) {
        match self.priority_place(state, pid) {
            Some(place) => state[place] = priority as u8,
            None => self.fail(Cause::NoSuchProcess(pid)),
        }
    }

    /// `enabled(pid)`. It is asked from within a guard or an effect, whose registers and list it keeps.
    pub(super) fn is_enabled(&mut self, state: &[u8], pid: i32) -> bool {
        let Some(location) = self.look_at(state, pid) else { return false };
        if self.enabled_depth == MAX_ENABLED_DEPTH {
            return self.fail(Cause::EnabledDependsOnItself);
        }
        self.enabled_depth += 1;
        let at = &self.code.locations[usize::from(location)];
        let scratch = vec![
            super::Move::default();
            (self.layout.slots() + 3)
                * (self.code.widest_choice + 1).pow(if at.may_offer { 2 } else { 1 })
        ];
        let moves = std::mem::replace(&mut self.moves, scratch);
        let Registers { message, fields, offered, listening, .. } = &self.registers;
        let saved = at.may_offer.then(|| (*message, *fields, *offered, *listening, self.listens.clone()));
        if at.may_offer {
            self.listen(state);
        }
        let enabled = self.list_moves(at.guards, state, at, pid as usize, 0) > 0;
        if let Some(saved) = saved {
            let Registers { message, fields, offered, listening, .. } = &mut self.registers;
            (*message, *fields, *offered, *listening, self.listens) = saved;
        }
        self.moves = moves;
        self.enabled_depth -= 1;
        enabled
    }
}

//! One state of a system at a time, with its successors.

use super::{Explain, Step};
use crate::lts::{Batch, Halt, State, Stepper};

pub(super) struct Cursor<'a> {
    pub system: &'a dyn Explain,
    stepper: Box<dyn Stepper + 'a>,
    state: State,
    successors: Batch,
    halt: Option<Halt>,
}

impl<'a> Cursor<'a> {
    /// Stands at the initial state.
    pub fn new(system: &'a dyn Explain) -> Self {
        let successors = Batch::new(system.width());
        let mut cursor = Self { system, stepper: system.stepper(), state: State::default(), successors, halt: None };
        cursor.jump(system.initial());
        cursor
    }

    pub fn state(&self) -> &[u64] {
        &self.state
    }

    /// Empty where the system halts.
    pub fn successors(&self) -> &Batch {
        &self.successors
    }

    pub fn halt(&self) -> Option<Halt> {
        self.halt
    }

    pub fn is_stuck(&self) -> bool {
        self.halt.is_none() && self.successors.is_empty()
    }

    pub fn describe(&self, choice: usize) -> Step {
        self.system.step(&self.state, choice)
    }

    pub fn take(&mut self, choice: usize) {
        self.jump(self.successors.state(choice).into());
    }

    pub fn jump(&mut self, state: State) {
        self.state = state;
        self.successors.clear();
        self.halt = self.stepper.successors(&self.state, &mut self.successors).err();
        if self.halt.is_some() {
            self.successors.clear();
        }
    }
}

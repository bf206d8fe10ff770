//! A Promela system in step with what watches it. The labels of the product are [`Tag`]s.

use super::claim::{Watched, Watcher};
use super::cycles::Tag;
use crate::lts::{Batch, Halt, LabelId, LabelTable, Mask, PartStepper, Share, State, Stepper, System};
use crate::promela::machine::{Machine, Mode, Trails};
use crate::promela::reduce::Reduced;
use crate::promela::{Promela, PromelaSystem};

/// The watcher reads a state, and then the system leaves it. A violation that needs no loop is a [`Halt::Fault`].
pub struct Product<'a> {
    watched: &'a Watched,
    system: PromelaSystem<'a>,
    /// If present, it gives the steps of `system`.
    reduced: Option<&'a Reduced<'a>>,
    /// The same, for the watcher, whose assertions count.
    checked: PromelaSystem<'a>,
    initial: State,
    /// Whether tags tell who moves.
    fair: bool,
    labels: LabelTable,
}

/// Who halted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halted {
    System,
    Watcher,
    /// The watcher, on a last state that repeats.
    Stutter,
}

impl<'a> Product<'a> {
    /// Fails, with the cause, if an initialiser of the claim does.
    pub fn new(
        promela: &'a Promela,
        reduced: Option<&'a Reduced<'a>>,
        watched: &'a Watched,
        fair: bool,
    ) -> Result<Self, String> {
        let [system, checked] =
            [false, true].map(|assertions| promela.system().with_mode(Mode { assertions, unlabelled: true }));
        let mut watcher = Watcher::new(watched, &checked);
        let initial = watcher.initial().map_err(|_| watcher.failure().unwrap_or_default())?;
        drop(watcher);
        Ok(Self { watched, system, reduced, checked, initial, fair, labels: LabelTable::default() })
    }

    pub fn lockstep(&self) -> Lockstep<'_> {
        let mut machine = self.system.machine();
        machine.trails = self.fair.then(Trails::default);
        Lockstep {
            product: self,
            machine,
            reduced: self.reduced.map(System::stepper),
            watcher: Watcher::new(self.watched, &self.checked),
            reads: Batch::new(self.width()),
            steps: Vec::new(),
            halted: Halted::System,
        }
    }
}

impl System for Product<'_> {
    fn width(&self) -> usize {
        self.initial.len()
    }

    fn initial(&self) -> State {
        self.initial.clone()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(self.lockstep())
    }

    fn part_stepper(&self) -> Option<Box<dyn PartStepper + '_>> {
        let watcher = (!self.fair).then(|| Watcher::touching(self.watched, &self.checked))??;
        let system = self.reduced.map_or_else(|| self.system.part_stepper(), System::part_stepper)?;
        Some(Box::new(PartsInLockstep { lockstep: Lockstep { watcher, ..self.lockstep() }, system }))
    }

    /// Tags have no text.
    fn labels(&self) -> &LabelTable {
        &self.labels
    }
}

pub struct Lockstep<'a> {
    product: &'a Product<'a>,
    machine: Box<Machine<'a>>,
    reduced: Option<Box<dyn Stepper + 'a>>,
    pub watcher: Watcher<'a>,
    reads: Batch,
    /// The steps of the system from the last state: each a choice, and who moves in it. A step of more than
    /// two processes is listed once for each partner.
    steps: Vec<(usize, Tag)>,
    /// Meaningful after a halt.
    pub halted: Halted,
}

impl Lockstep<'_> {
    /// The system's choice behind successor number `index` of the last state.
    pub fn choice(&self, index: usize) -> usize {
        self.steps[index / self.reads.len()].0
    }

    /// Replaces each step of the system, from row `first` of `out`, by that step after each move of the watcher.
    #[inline(always)]
    fn combine(&mut self, state: &[u64], first: usize, out: &mut Batch) {
        let (own, width, count, reads) =
            (self.product.system.width(), self.reads.width(), out.len() - first, self.reads.len());
        self.list_steps(count);
        let end = first + self.steps.len() * reads;
        (out.len()..end).for_each(|_| _ = out.push(LabelId::TAU, &[]));
        out.truncate(end);
        // Backwards, so that no step is overwritten before its last copy is made.
        let mut index = end;
        for &(choice, movers) in self.steps.iter().rev() {
            for (label, read) in (0..reads).rev().map(|read| (self.reads.labels()[read], self.reads.state(read))) {
                index -= 1;
                if index != first + choice {
                    out.copy_row(first + choice, index);
                }
                out.labels_mut()[index] = (Tag::from(label) | movers).into();
                let row = out.state_mut(index);
                row[own..width].iter_mut().zip(&read[own..]).for_each(|(to, from)| *to = *from);
                if self.product.watched.writes_globals {
                    // The system and the watcher change different bits.
                    (0..own).for_each(|word| row[word] ^= state[word] ^ read[word]);
                }
            }
        }
    }

    #[inline]
    fn list_steps(&mut self, count: usize) {
        self.steps.clear();
        let Some(trails) = &self.machine.trails else {
            return self.steps.extend((0..count).map(|choice| (choice, Tag::default())));
        };
        let mut others = Vec::new();
        for choice in 0..count {
            let mut pids = trails.moves(choice).iter().flat_map(|each| each.parts()).map(|part| part.pid());
            let starter = pids.next().expect("a step has a move");
            let partner = pids.find(|&pid| pid != starter).unwrap_or(starter);
            self.steps.push((choice, Tag::moved_by(starter, partner)));
            others.extend(pids.filter(|&pid| pid != starter && pid != partner).map(|pid| (choice, starter, pid)));
        }
        others.sort_unstable();
        others.dedup();
        self.steps.extend(others.into_iter().map(|(choice, starter, pid)| (choice, Tag::moved_by(starter, pid))));
    }
}

impl Stepper for Lockstep<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let (state, first) = (&state[..self.reads.width()], out.len());
        self.halted = Halted::Watcher;
        self.watcher.read(state, &mut self.reads)?;
        if self.reads.is_empty() {
            return Ok(());
        }
        self.halted = Halted::System;
        match &mut self.reduced {
            Some(reduced) => reduced.successors(state, out)?,
            None => self.machine.successors(state, out)?,
        }
        if out.len() == first && self.product.watched.stutters() {
            self.halted = Halted::Stutter;
            return self.watcher.read_for_ever(state, &mut self.reads);
        }
        self.combine(state, first, out);
        Ok(())
    }
}

/// Each part of the system, with every move of the watcher.
struct PartsInLockstep<'a> {
    lockstep: Lockstep<'a>,
    system: Box<dyn PartStepper + 'a>,
}

impl PartStepper for PartsInLockstep<'_> {
    fn selectors(&self) -> Vec<Vec<Mask>> {
        self.system.selectors()
    }

    fn step_part(&mut self, state: &[u64], part: usize, out: &mut Batch, footprint: &mut [u64]) -> Option<Share> {
        let (lockstep, first) = (&mut self.lockstep, out.len());
        let state = &state[..lockstep.reads.width()];
        let read = lockstep.watcher.read(state, &mut lockstep.reads);
        lockstep.watcher.move_touched_to(footprint);
        read.ok()?;
        let share = self.system.step_part(state, part, out, footprint)?;
        // A state in which the system is stuck repeats, unless the watcher is stuck too.
        let vouches = lockstep.reads.is_empty() || (share.vouches && out.len() > first);
        lockstep.combine(state, first, out);
        Some(Share { vouches, ..share })
    }
}

//! A Promela system in step with what watches it. The labels of the product are [`Tag`]s.

use super::claim::{Watched, Watcher};
use super::cycles::Tag;
use crate::lts::{Batch, Halt, LabelId, LabelTable, State, Stepper, System};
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
            row: self.initial.clone(),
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
    row: State,
    /// The steps of the system from the last state: each a choice, and who moves in it. A step of more than
    /// two processes is listed once for each partner.
    steps: Vec<(usize, Tag)>,
    /// Meaningful after a halt.
    pub halted: Halted,
}

impl Lockstep<'_> {
    /// The system's choice behind successor number `index` of the last state.
    pub fn choice(&self, index: usize) -> usize {
        self.steps[index % self.steps.len()].0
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
        let (own, width, first) = (self.product.system.width(), self.row.len(), out.len());
        let state = &state[..width];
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
        let count = out.len() - first;
        if count == 0 && self.product.watched.stutters() {
            self.halted = Halted::Stutter;
            return self.watcher.read_for_ever(state, &mut self.reads);
        }
        self.list_steps(count);
        for index in count..self.reads.len() * self.steps.len() {
            self.row.copy_from_slice(&out.state(first + self.choice(index))[..width]);
            out.push(LabelId::TAU, &self.row);
        }
        let mut index = first;
        for (label, read) in self.reads.iter() {
            for &(_, movers) in &self.steps {
                out.labels_mut()[index] = (Tag::from(label) | movers).into();
                let row = out.state_mut(index);
                row[own..width].iter_mut().zip(&read[own..]).for_each(|(to, from)| *to = *from);
                if self.product.watched.writes_globals {
                    // The system and the watcher change different bits.
                    (0..own).for_each(|word| row[word] ^= state[word] ^ read[word]);
                }
                index += 1;
            }
        }
        Ok(())
    }
}

//! A Promela model, compiled and ready to run.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use formats::promela::ast;

use super::incidents::Incidents;
use super::ir::*;
use super::jit::{Code, Flavour};
use super::machine::{Machine, Mode};
use super::{Layout, PromelaSystem, lower};
use crate::Diagnostic;
use crate::core::lts::{Batch, LabelTable, State, Stepper};

/// The random walk that estimates the slots ends after so many steps that start no new process.
const WALK_STEPS: usize = 200;
/// And it copies at most about so many words.
const WALK_WORDS: usize = 1 << 21;

pub struct Promela {
    pub(super) program: Program,
    pub(super) code: Code,
    /// What it took to generate that.
    pub(super) compile_time: Duration,
    printing: OnceLock<Code>,
    touching: OnceLock<Code>,
    /// Shared with the variants of the model, so that it has each label that any search has met.
    pub(super) labels: Arc<LabelTable>,
    /// Shared likewise.
    pub(super) incidents: Arc<Incidents>,
    /// The most processes that can ever exist at once.
    pub(super) max_slots: usize,
    /// How many there are likely to be. A search with room for no more is faster, but may outgrow its states.
    pub(super) expected_slots: usize,
    /// The bytes of the empty slots.
    blank: Vec<u8>,
}

impl Promela {
    /// Changes of the globals `observed` become events.
    pub fn compile(tree: ast::Program, observed: &[String]) -> Result<Self, Diagnostic> {
        Self::of_program(lower::lower(tree, observed)?)
    }

    pub(super) fn of_program(program: Program) -> Result<Self, Diagnostic> {
        let start = Instant::now();
        let (code, compile_time) = (Code::compile(&program, Flavour::Plain)?, start.elapsed());
        let initial = program.initial_processes.len();
        let bound = program.proctypes.iter().map(|proctype| proctype.instances).sum::<Option<usize>>();
        let max_slots = bound.unwrap_or(usize::MAX).min(MAX_RUNNING.max(initial));
        let (printing, touching, labels, incidents, expected_slots, blank) = Default::default();
        let mut model = Self {
            program,
            code,
            compile_time,
            printing,
            touching,
            labels,
            incidents,
            max_slots,
            expected_slots,
            blank,
        };
        model.estimate_slots()?;
        Ok(model)
    }

    /// The same model with more locations, which change nothing in its states.
    pub(super) fn with_program(&self, program: Program) -> Self {
        let code = Code::compile(&program, Flavour::Plain).expect("the same edges were compiled before");
        let ((printing, touching), labels, blank) = (Default::default(), self.labels.clone(), self.blank.clone());
        Self { program, code, printing, touching, labels, incidents: self.incidents.clone(), blank, ..*self }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The literal system, with room for every process that it can start.
    pub fn system(&self) -> PromelaSystem<'_> {
        self.system_of(self.max_slots)
    }

    /// The same with room for so many processes. It halts as [`Outgrown`](crate::core::lts::Halt::Outgrown) past those.
    pub(super) fn system_of(&self, slots: usize) -> PromelaSystem<'_> {
        let layout = Layout::new(&self.program, slots, &self.blank);
        let initial = self.initial_state(&layout).expect("the initial state was built when the model was compiled");
        PromelaSystem { model: self, layout, initial, mode: Mode::default(), coverage: None }
    }

    /// Code of another flavour than the plain one is compiled when it is first needed.
    pub(super) fn code(&self, flavour: Flavour) -> &Code {
        let cell = match flavour {
            Flavour::Plain => return &self.code,
            Flavour::Printing => &self.printing,
            Flavour::Touching => &self.touching,
        };
        // Compiling runs other jobs of the pool, which may come here too, so it is not done within the cell's lock.
        cell.get().unwrap_or_else(|| {
            let code = Code::compile(&self.program, flavour).expect("the same program was compiled before");
            cell.get_or_init(|| code)
        })
    }

    fn initial_state(&self, layout: &Layout) -> Result<State, Diagnostic> {
        let (mut state, mut machine) = (layout.blank_state(), Machine::new(self, &self.code, layout, Mode::default()));
        if machine.start(&mut state).is_ok() {
            return Ok(state);
        }
        let mut fault = machine.fault().expect("a start fails only with a fault").clone();
        // No edge is to blame, but the process that is being made is.
        let pid = fault
            .site
            .take()
            .map(|(part, _)| part.pid())
            .filter(|_| Layout::process_count(bytemuck::cast_slice(&state)) > 0);
        let message = format!("an initialiser fails: {}", self.program.describe_cause(&fault));
        let dynamic = |region: &Region| {
            let first = region.initial.iter().find(|set| set.value.may_fail())?;
            region
                .variables
                .iter()
                .rfind(|variable| variable.offset <= first.place.offset)
                .map(|variable| variable.span)
        };
        let owner = pid.map(|pid| &self.program.proctypes[self.program.initial_processes[pid]].locals);
        let span = dynamic(&self.program.globals).or_else(|| dynamic(owner?));
        Err(span.map_or_else(|| Diagnostic::new(&message), |span| self.program.sources.diagnostic(span, &message)))
    }

    /// Walks at random for a moment, to see how many processes there will be and how they start.
    fn estimate_slots(&mut self) -> Result<(), Diagnostic> {
        let layout = Layout::new(&self.program, self.max_slots, &[]);
        let mut state = self.initial_state(&layout)?;
        let (mut blank, mut seen) = (vec![0; layout.frame(0)], 0);
        let mut machine = Machine::new(self, &self.code, &layout, Mode { unlabelled: true, ..Mode::default() });
        let (mut batch, mut random) = (Batch::new(layout.width()), fastrand::Rng::with_seed(0));
        let (mut idle, mut words) = (0, 0);
        loop {
            let bytes: &[u8] = bytemuck::cast_slice(&state);
            if Layout::process_count(bytes) > seen {
                (seen, idle) = (Layout::process_count(bytes), 0);
                blank.extend(&bytes[blank.len()..layout.frame(seen)]);
            }
            batch.clear();
            let is_enough = seen == self.max_slots || idle == WALK_STEPS || words + machine.inner_moves() > WALK_WORDS;
            if is_enough || machine.successors(&state, &mut batch).is_err() || batch.is_empty() {
                break;
            }
            state.copy_from_slice(batch.state(random.usize(..batch.len())));
            (idle, words) = (idle + 1, words + batch.words().len());
        }
        drop(machine);
        // The walk may have ended before the first `run`, and a model with one slot is never split.
        self.expected_slots = if self.max_slots <= 2 * seen + 4 { self.max_slots } else { seen.max(2) };
        self.blank = blank;
        Ok(())
    }
}

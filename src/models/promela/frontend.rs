//! A Promela model as the engines see it. Its actors are its processes, by pid.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use formats::promela::{Extra, File, ast};
use indexmap::IndexSet;
use mucalc::Value;

use super::ir::{Edge, LtlAtom, Program, Role};
use super::propositions::{Test, Tests};
use super::reduce::{Processes, Reduction, symmetry};
use super::split::{MAX_WIDENINGS, Split};
use super::{Promela, open, properties};
use crate::algorithms::explore;
use crate::algorithms::restrict::restrict;
use crate::core::counts::{Count, Counts};
use crate::core::digest;
use crate::core::files::Input;
use crate::core::lts::explain::{Action, Explain};
use crate::core::lts::{Actor, LabelTable, Labels, Lts, Relabelled, Relabelling};
use crate::models::components::{Components, Hierarchy, Indivisible};
use crate::models::coverage::Coverage;
use crate::models::frontend::{
    Frontend, PathEnd, Predicate, Predicates, Preserve, Purpose, Ranges, Reading, StandIn, Watch,
};
use crate::models::network::name_of_file;
use crate::models::partitioned::Partitioned;
use crate::models::symmetry::{Automorphism, Quotient, Request};
use crate::models::temporal::{Property, Temporal};
use crate::{Diagnostic, Limits, Stop};

/// All that a model is read from.
pub struct Source {
    pub input: Input,
    /// Where its includes are found.
    pub folder: PathBuf,
    /// Where they are looked for next.
    pub include_folders: Vec<PathBuf>,
    /// Files that are read after it, each with its folder.
    pub claims: Vec<(Input, PathBuf)>,
    pub defines: Vec<(String, String)>,
    /// The globals whose changes are events.
    pub observed: Vec<String>,
    pub relabelling: Relabelling,
}

impl Source {
    pub fn parse(&self, extra: Option<Extra<'_>>) -> Result<ast::Program, Diagnostic> {
        self.parse_with(&self.defines, extra)
    }

    /// With other `defines` than its own.
    pub fn parse_with(
        &self,
        defines: &[(String, String)],
        extra: Option<Extra<'_>>,
    ) -> Result<ast::Program, Diagnostic> {
        let inputs =
            std::iter::once((&self.input, &self.folder)).chain(self.claims.iter().map(|(it, folder)| (it, folder)));
        let files = Vec::from_iter(inputs.map(|(Input { name, bytes }, folder)| File { name, bytes, folder }));
        formats::promela::parse_files(&files, &self.include_folders, defines, extra)
    }
}

pub struct PromelaModel {
    source: Arc<Source>,
    promela: Arc<Promela>,
    tests: Arc<Tests>,
    /// The processes that its searches have room for.
    slots: usize,
    /// How many models it is wider than. The ranges that are guessed for its components grow with that.
    widenings: u32,
    widened: OnceLock<Box<Self>>,
    has_symmetry: OnceLock<bool>,
    may_have_quotient: OnceLock<bool>,
}

impl PromelaModel {
    /// `tree` must have come from `source`.
    pub fn new(source: Arc<Source>, tree: ast::Program) -> Result<Self, Diagnostic> {
        let promela = Promela::compile(tree, &source.observed)?;
        // Everything would hold of an empty file, or of a model whose `active` was forgotten.
        let Program { initial_processes, proctypes, .. } = promela.program();
        if initial_processes.is_empty() && proctypes.iter().all(|proctype| proctype.role != Role::Never) {
            return Err(Diagnostic::new(format!("{} has no process to run", source.input.name))
                .with_help("add an `active proctype`, or an `init`"));
        }
        let (tests, slots) =
            (Arc::new(Tests::new(promela.program())), promela.expected_slots.max(symmetry::processes_needed(&promela)));
        Ok(Self {
            source,
            promela: Arc::new(promela),
            tests,
            slots,
            widenings: 0,
            widened: OnceLock::new(),
            has_symmetry: OnceLock::new(),
            may_have_quotient: OnceLock::new(),
        })
    }

    #[cfg(test)]
    pub fn promela(&self) -> &Promela {
        &self.promela
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn program(&self) -> &Program {
        self.promela.program()
    }

    /// The LTS of the process `name` by itself, within `interface`, and before renaming and hiding.
    pub fn open_process(&self, name: &str, interface: &Lts, limits: &Limits) -> crate::Result<Lts> {
        let program = super::lower::lower_with(self.source.parse(None)?, &self.source.observed, 1)?;
        let model = Promela::of_program(open::interruptible(program))?;
        let process = open::OpenProcess::new(&model, name, interface.labels(), limits)?;
        restrict(&process, interface, limits)
            .map_err(|stop| process.failure.get().cloned().map_or(stop.into(), Into::into))
    }

    /// The model with `extra` as its last block, and the names given by `-D` that either uses.
    fn extended(&self, extra: Extra<'_>) -> Result<(Self, Vec<String>), Diagnostic> {
        let tree = self.source.parse(Some(extra))?;
        let mut used = Vec::from_iter(self.source.defines.iter().map(|(name, _)| name.clone()));
        used.retain(|name| tree.unused_defines.iter().all(|unused| unused.name != *name));
        let extended = Self::new(self.source.clone(), tree)?;
        // A remote reference makes a labelled jump a step, and then the runs would not be the model's.
        let (own, program) = (self.program(), extended.program());
        let known = IndexSet::<_>::from_iter(own.edges.iter().map(|edge| edge.statement));
        let is_new = |edge: &&Edge| !known.contains(&edge.statement);
        if let Some(jump) = own.process_types().find_map(|id| program.edges_of(id).find(is_new)) {
            let (span, cause) = (
                program.statements[jump.statement].span,
                "the formula names the label of this jump, where no process rests",
            );
            return Err(program
                .sources
                .diagnostic(span, cause)
                .with_help("put `skip;` after the label, or the formula in an `ltl` block"));
        }
        Ok((extended, used))
    }

    fn wider(&self) -> Option<&Self> {
        let slots = self.promela.max_slots.min(self.slots + 2 + self.slots / 2);
        let widen = || {
            let (source, promela, tests) = (self.source.clone(), self.promela.clone(), self.tests.clone());
            Box::new(Self {
                source,
                promela,
                tests,
                slots,
                widenings: self.widenings + 1,
                widened: OnceLock::new(),
                has_symmetry: OnceLock::new(),
                may_have_quotient: OnceLock::new(),
            })
        };
        (slots > self.slots || self.widenings < MAX_WIDENINGS).then(|| &**self.widened.get_or_init(widen))
    }

    fn split(&self, watch: &Watch, widenings: u32, limits: &Limits) -> Result<Result<Split, Indivisible>, Stop> {
        let tests = self.tests.of(&watch.propositions);
        Split::new(&self.promela, (self.slots, widenings), (watch, &tests), &self.source.relabelling, limits)
    }

    /// Whether no run starts more processes than there is room for. It takes a search.
    fn has_room(&self, limits: &Limits) -> Result<bool, Stop> {
        let watch = Watch::default();
        let purpose = Purpose { preserve: Preserve::Errors, ..Purpose::literal(&watch) };
        // This reduction reclaims no finished process, so it needs as much room as the literal system.
        let reduction = Reduction::new(&self.promela, &purpose, &[], &self.source.relabelling);
        let system = reduction.system(self.slots);
        match explore::count(&system, limits) {
            Err(Stop::Outgrown) => Ok(false),
            Err(Stop::Fault(path)) => {
                let run = system.lift(&path, PathEnd::Fault, limits)?.run;
                Err(Stop::Fault(Box::new(run.to_path(&*self.system()))))
            }
            counted => counted.map(|_| true),
        }
    }
}

impl Frontend for PromelaModel {
    fn system(&self) -> Box<dyn Explain + '_> {
        let (system, relabelling) = (Box::new(self.promela.system()), &self.source.relabelling);
        if relabelling.is_identity() { system } else { Box::new(Relabelled::new(system, relabelling)) }
    }

    fn lend_stand_in(&self, purpose: &Purpose<'_>, search: &mut dyn FnMut(&dyn StandIn)) {
        let tests = self.tests.of(&purpose.watch.propositions);
        let (relabelling, may_reclaim) = (&self.source.relabelling, self.wider().is_some());
        search(&Reduction::reclaiming(&self.promela, purpose, &tests, relabelling, may_reclaim).system(self.slots));
    }

    fn has_symmetry(&self) -> bool {
        *self.has_symmetry.get_or_init(|| symmetry::exists(&self.promela))
    }

    fn may_have_quotient(&self) -> bool {
        *self.may_have_quotient.get_or_init(|| self.has_symmetry() || symmetry::may_have_further(&self.promela))
    }

    fn lend_quotient(&self, purpose: &Purpose<'_>, request: Request<'_>, search: &mut dyn FnMut(&Quotient<'_>)) {
        let tests = self.tests.of(&purpose.watch.propositions);
        symmetry::lend((&self.promela, self.slots), (purpose, &tests, request), &self.source.relabelling, search);
    }

    fn automorphisms(&self, watch: &Watch, ignores_hidden_steps: bool) -> Vec<Automorphism<'_>> {
        // Renaming and hiding may treat an event and its image differently.
        if watch.events && !self.source.relabelling.is_identity() {
            return Vec::new();
        }
        symmetry::automorphisms(&self.promela, &self.tests, watch, ignores_hidden_steps)
    }

    fn count_by_symmetry(&self, limits: &Limits) -> Result<Option<Counts<Count>>, Stop> {
        // Renaming and hiding may join two steps of one state, and not their images.
        let applies = self.source.relabelling.is_identity() && self.has_symmetry();
        if applies { symmetry::count(&self.promela, self.slots, limits) } else { Ok(None) }
    }

    fn symmetries(&self) -> Vec<String> {
        symmetry::describe(&self.promela)
    }

    fn lend_partitioned(&self, purpose: &Purpose<'_>, search: &mut dyn FnMut(&dyn StandIn, &mut dyn Partitioned)) {
        let tests = self.tests.of(&purpose.watch.propositions);
        let reduction = Reduction::new(&self.promela, purpose, &tests, &self.source.relabelling);
        let system = reduction.system_of_all_steps(self.slots);
        search(&system, &mut Processes::new(&system));
    }

    fn components(&self, watch: &Watch, limits: &Limits) -> Result<Result<Components, Indivisible>, Stop> {
        Ok(self
            .split(watch, self.widenings, limits)?
            .and_then(|split| split.into_components(&name_of_file(&self.source.input.name))))
    }

    fn setup_time(&self) -> Duration {
        self.promela.compile_time
    }

    fn is_network(&self) -> bool {
        false
    }

    fn hierarchy(&self, limits: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop> {
        match (self.split(&Watch::of_events(), MAX_WIDENINGS, limits)?, self.wider()) {
            (Ok(split), Some(wider)) if split.may_outgrow() && !self.has_room(limits)? => wider.hierarchy(limits),
            (split, _) => Ok(split.map(|split| split.into_hierarchy(&name_of_file(&self.source.input.name)))),
        }
    }

    fn outline(&self, limits: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop> {
        match self.split(&Watch::of_events(), 0, limits)? {
            Ok(split) if split.may_outgrow() && !split.is_bounded() => self.hierarchy(limits),
            split => Ok(split.map(|split| split.into_hierarchy(&name_of_file(&self.source.input.name)))),
        }
    }

    fn actor_count(&self) -> usize {
        self.slots
    }

    fn actors_named(&self, names: &[&str], limits: &Limits) -> Result<Vec<Result<Actor, Diagnostic>>, Stop> {
        super::actors::named(&self.promela, names, limits)
    }

    fn widened(&self) -> Option<&dyn Frontend> {
        Some(self.wider()?)
    }

    fn labels(&self) -> Labels {
        let mut labels = Labels::default();
        self.promela.labels.read().iter().for_each(|(_, text)| _ = labels.intern(self.source.relabelling.apply(text)));
        labels
    }

    fn met_labels(&self) -> Option<&LabelTable> {
        Some(&self.promela.labels)
    }

    fn stated(&self) -> Vec<Property> {
        properties::stated(self.program())
    }

    fn temporal(&self, property: &Property) -> Result<Temporal, Diagnostic> {
        properties::temporal(self.program(), &self.tests, property)
    }

    fn read_ltl(&self, text: &str, _: &mucalc::Context) -> Result<Reading, Diagnostic> {
        let (model, used_defines) = self.extended(Extra::Formula(text))?;
        let block = model.program().ltl.last().expect("the formula is the last block");
        let property = properties::of_block(model.program(), &model.tests, block)?;
        Ok(Reading { model: Some(Box::new(model)), property, used_defines })
    }

    fn read_predicates(&self, predicates: &[Predicate], _: &mucalc::Context) -> Result<Predicates, Diagnostic> {
        let (mut seen, mut texts, mut parts) = (IndexSet::new(), Vec::new(), Vec::new());
        for predicate in predicates {
            let mucalc::Place { source, span } = &predicate.place;
            let (file, is_new) = seen.insert_full(Arc::as_ptr(source));
            if is_new {
                // A byte that is not UTF-8 becomes one character, so that the offsets stay.
                let pieces = source
                    .text
                    .utf8_chunks()
                    .map(|piece| piece.valid().to_owned() + &"?".repeat(piece.invalid().len()));
                texts.push((source.name.as_str(), String::from_iter(pieces)));
            }
            parts.push(formats::promela::Predicate { file, span: span.clone(), values: bindings(predicate)? });
        }
        let files = Vec::from_iter(texts.iter().map(|(name, text)| (*name, text.as_str())));
        let (model, used_defines) = self.extended(Extra::Predicates { files: &files, predicates: &parts })?;
        let block = model.program().ltl.last().expect("the predicates are the last block");
        let proposition = |atom: &LtlAtom| match atom {
            LtlAtom::Test(number, _) => {
                model.tests.proposition(Test::Atom(properties::edge_of_test(model.program(), block, *number)))
            }
            LtlAtom::Action(_) => unreachable!("a predicate is an expression"),
        };
        let propositions = block.formula.atoms().into_iter().map(proposition).collect();
        Ok(Predicates { model: Box::new(model), propositions, used_defines })
    }

    fn unreached(&self, coverage: &Coverage) -> Option<Vec<Action>> {
        Some(self.program().unreached(coverage))
    }

    fn warnings(&self, coverage: &Coverage) -> Vec<Diagnostic> {
        let program = self.program();
        [program.warnings.clone(), program.false_declarations(coverage), self.promela.incidents.cuts(program)].concat()
    }

    fn passed_assertion(&self) -> Option<Diagnostic> {
        self.promela.incidents.failed_assertion(self.program())
    }

    fn doubt(&self, property: &Property) -> Option<Diagnostic> {
        match property {
            Property::Progress => self.program().constant_progress(),
            Property::Never(_) | Property::Ltl(_) => self.program().counted_claim(),
            Property::Deadlock | Property::Assertions | Property::Acceptance => None,
        }
    }

    fn without_assertion(&self, failing: &Action) -> Option<Box<dyn Frontend>> {
        let promela = Arc::new(self.promela.with_program(self.program().without_assertion(failing)?));
        let (source, tests) = (self.source.clone(), self.tests.clone());
        Some(Box::new(Self {
            source,
            promela,
            tests,
            widened: OnceLock::new(),
            has_symmetry: OnceLock::new(),
            may_have_quotient: OnceLock::new(),
            ..*self
        }))
    }

    fn ranges(&self, limits: &Limits) -> (Ranges, Option<Stop>) {
        let system = self.promela.system_of(self.slots);
        match (system.ranges(limits), self.wider()) {
            ((_, Some(Stop::Outgrown)), Some(wider)) => wider.ranges(limits),
            ((ranges, Some(Stop::Fault(path))), _) => {
                let run = path.to_run(&system).expect("the search took these steps");
                (ranges, Some(Stop::Fault(Box::new(run.to_path(&*self.system())))))
            }
            (found, _) => found,
        }
    }

    fn digest(&self) -> u64 {
        digest(Vec::from_iter(self.program().sources.files().map(|(_, text)| text)))
    }
}

/// The variables that `predicate` names, as Promela's values.
fn bindings(predicate: &Predicate) -> Result<Vec<(String, ast::Binding)>, Diagnostic> {
    let words = predicate.place.text().split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    let named = predicate.values.iter().filter(|(name, _)| words.clone().any(|word| word == name.as_bytes()));
    let binding = |(name, value): &(String, Value)| {
        let binding = match value {
            Value::Bool(truth) => Some(ast::Binding::Number((*truth).into())),
            Value::Number(number) => i32::try_from(*number).ok().map(ast::Binding::Number),
            Value::Symbol(text) => Some(ast::Binding::Name(String::from_utf8_lossy(text).into_owned())),
            _ => None,
        };
        let unfit = || predicate.error(format!("`{name}` is {value} here, which is no value of Promela"));
        Ok((name.clone(), binding.ok_or_else(unfit)?))
    };
    named.map(binding).collect()
}

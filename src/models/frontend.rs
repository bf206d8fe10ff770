//! What a modelling language gives the engines.

use std::sync::Arc;
use std::time::Duration;

use super::components::{Components, Hierarchy, Indivisible};
use super::coverage::Coverage;
use super::partitioned::Partitioned;
use super::symmetry::{Automorphism, Quotient, Request};
use super::temporal::{NeverClaim, Property, Temporal, Watcher};
use crate::core::counts::{Count, Counts};
use crate::core::lts::explain::{Action, Explain};
use crate::core::lts::{Actor, Halt, LabelTable, Labels, Lts, Path, Run, System};
use crate::{Diagnostic, Limits, Stop};

/// A model, with its renaming and hiding applied.
pub trait Frontend: Send + Sync {
    /// The literal system, of which all evidence is a run. It never halts as [`Halt::Outgrown`].
    fn system(&self) -> Box<dyn Explain + '_>;

    /// The model itself, if it is an explicit LTS.
    fn as_lts(&self) -> Option<&Arc<Lts>> {
        None
    }

    /// Runs `search`, once, on a system that is as good as the literal one for `purpose`.
    fn lend_stand_in(&self, purpose: &Purpose<'_>, search: &mut dyn FnMut(&dyn StandIn));

    /// Runs `search`, once, on a stand-in for `purpose` and on the same system in parts, unless it has no such view.
    fn lend_partitioned(&self, _purpose: &Purpose<'_>, _search: &mut dyn FnMut(&dyn StandIn, &mut dyn Partitioned)) {}

    /// Whether it has interchangeable actors for some purposes, so that a search copes with many. This is quick.
    fn has_symmetry(&self) -> bool {
        false
    }

    /// Whether it may have a quotient for some purposes, by those or by a lesser symmetry. This is quick.
    fn may_have_quotient(&self) -> bool {
        self.has_symmetry()
    }

    /// Runs `search` on a quotient by symmetry of the stand-in for `purpose`, unless it has none that is worth using. Where
    /// the form of its states proves too narrow, it runs it again, and only the last search counts.
    fn lend_quotient(&self, _purpose: &Purpose<'_>, _request: Request<'_>, _search: &mut dyn FnMut(&Quotient<'_>)) {}

    /// Some that a property can use which sees what `watch` does, and which may ignore hidden steps as in [`Preserve`].
    fn automorphisms(&self, _watch: &Watch, _ignores_hidden_steps: bool) -> Vec<Automorphism<'_>> {
        Vec::new()
    }

    /// The size of the literal system, if symmetry gives it without a visit to each state.
    fn count_by_symmetry(&self, _limits: &Limits) -> Result<Option<Counts<Count>>, Stop> {
        Ok(None)
    }

    /// For each large family of actors, in words: which of them are interchangeable, or why none are known to be.
    fn symmetries(&self) -> Vec<String> {
        Vec::new()
    }

    /// The model as leaves and vectors that show what `watch` asks for. The caller must apply their
    /// [ranking](Components::ranking), or refuse it.
    fn components(&self, watch: &Watch, limits: &Limits) -> Result<Result<Components, Indivisible>, Stop>;

    /// About how long a stand-in or a split takes to set up, in work that polls no limits.
    fn setup_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether [`Self::components`] takes next to no time.
    fn is_network(&self) -> bool {
        true
    }

    /// Whether its states hold numbers that are given out as they are needed, and so mean nothing to another process.
    fn numbers_states_on_demand(&self) -> bool {
        false
    }

    /// The model as a network for a user to read or export. A [`Stop::Fault`] has a path of [`Self::system`].
    fn hierarchy(&self, limits: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop>;

    /// The network that composition starts from, for a user to read. Unlike the hierarchy, it may rest on guesses.
    fn outline(&self, limits: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop> {
        self.hierarchy(limits)
    }

    /// The number of processes or leaves. Each is a participant of a snapshot, in that order, once it exists.
    fn actor_count(&self) -> usize;

    /// The actor that traces show by each of `names`, or why there is none.
    fn actors_named(&self, names: &[&str], _limits: &Limits) -> Result<Vec<Result<Actor, Diagnostic>>, Stop> {
        Ok(vec![Err(Diagnostic::new("a flat LTS has no processes or leaves")); names.len()])
    }

    /// Fails if the actors are not those that the user would expect fairness for.
    fn refuse_fairness(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// The same model with more room in its states, for a search that has ended in [`Stop::Outgrown`].
    fn widened(&self) -> Option<&dyn Frontend> {
        None
    }

    /// The labels that are known so far.
    fn labels(&self) -> Labels;

    /// Where it collects its labels as searches meet them, before renaming and hiding, unless it knows all from the start.
    fn met_labels(&self) -> Option<&LabelTable> {
        None
    }

    /// The properties that the model itself states.
    fn stated(&self) -> Vec<Property> {
        vec![Property::Deadlock]
    }

    /// What violates a property of runs. A model with labels has one for each kind of label, stated or not.
    fn temporal(&self, _property: &Property) -> Result<Temporal, Diagnostic> {
        let refusal =
            Diagnostic::new("only Promela models have `progress` and `accept` labels, claims and `ltl` blocks");
        Err(refusal.with_help("`verify` looks for a deadlock here, and `check` takes other properties"))
    }

    /// Reads an LTL formula. Its propositions are those of the model that comes with it, which has the same runs.
    fn read_ltl(&self, text: &str, context: &mucalc::Context) -> Result<Reading, Diagnostic> {
        super::ltl::read(self, text, context)
    }

    /// Reads one or more predicates on states. They may use the constants of `context`.
    fn read_predicates(&self, predicates: &[Predicate], _context: &mucalc::Context) -> Result<Predicates, Diagnostic> {
        let refusal = predicates[0].error("the states of a flat LTS have no names and no variables");
        Err(refusal.with_help("predicates in backquotes apply to Promela, FC2 and EXP; speak of actions here"))
    }

    /// In a network that has come with predicates, the leaves that those name.
    fn named_leaves(&self) -> &[usize] {
        &[]
    }

    /// The statements that no run takes, from the `coverage` of a complete search.
    fn unreached(&self, _coverage: &Coverage) -> Option<Vec<Action>> {
        None
    }

    /// What a search has found that changes no verdict.
    fn warnings(&self, _coverage: &Coverage) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The warning that a search has gone on past a failed assertion.
    fn passed_assertion(&self) -> Option<Diagnostic> {
        None
    }

    /// Why the text suggests that a verdict on `property` does not mean what it seems to.
    fn doubt(&self, _property: &Property) -> Option<Diagnostic> {
        None
    }

    /// The model with the same runs that does not check the assertion `failing`, if that is one.
    fn without_assertion(&self, _failing: &Action) -> Option<Box<dyn Frontend>> {
        None
    }

    /// Searches the literal states for the ranges of the variables, and says why they are not complete, if they are not.
    /// A [`Stop::Fault`] has a path of [`Self::system`].
    fn ranges(&self, _limits: &Limits) -> (Ranges, Option<Stop>) {
        Default::default()
    }

    /// A hash of all that its files have given, and not of their names.
    fn digest(&self) -> u64;
}

/// By name, the least and the greatest value.
pub type Ranges = indexmap::IndexMap<String, [i32; 2]>;

/// An LTL formula that was not part of the model.
pub struct Reading {
    /// `None` if the model itself will do.
    pub model: Option<Box<dyn Frontend>>,
    pub property: Temporal,
    /// Has each name given by `-D` that the formula uses.
    pub used_defines: Vec<String>,
}

/// What stands between a pair of backquotes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// Without the backquotes.
    pub place: mucalc::Place,
    /// The formula's own variables that it may use. They hide the model's names, and a later one an earlier.
    pub values: Vec<(String, mucalc::Value)>,
}

impl Predicate {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(&self.place.source.name, &self.place.source.text, self.place.span.clone(), message)
    }
}

/// Predicates that were not part of the model.
pub struct Predicates {
    /// It has the same runs, and knows the propositions.
    pub model: Box<dyn Frontend>,
    /// One for each predicate, in order. Predicates that mean the same may share one.
    pub propositions: Vec<Proposition>,
    /// Has each name given by `-D` that a predicate uses.
    pub used_defines: Vec<String>,
}

impl dyn Frontend + '_ {
    /// As [`Frontend::lend_stand_in`], with the result of `search`.
    pub fn with_stand_in<T>(&self, purpose: &Purpose<'_>, search: impl FnOnce(&dyn StandIn) -> T) -> T {
        let (mut search, mut result) = (Some(search), None);
        self.lend_stand_in(purpose, &mut |system| result = search.take().map(|search| search(system)));
        result.expect("a front end runs the search once")
    }
}

/// Something that is true or false of a state. The number means something only to the front end that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Proposition(pub u32);

/// Whose steps have [`Scheduled`](crate::core::lts::Scheduled) labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Actors {
    #[default]
    None,
    /// In ascending order.
    Some(Vec<Actor>),
    All,
}

impl Actors {
    pub fn contains(&self, actor: Actor) -> bool {
        match self {
            Self::None => false,
            Self::Some(actors) => actors.binary_search(&actor).is_ok(),
            Self::All => true,
        }
    }
}

/// What a question can see of a model. It always sees a run-time error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// A failed assertion is a fault.
    pub assertions: bool,
    /// A valid end state differs from a deadlock.
    pub end_states: bool,
    /// Steps have their events. Otherwise a front end may label them all `tau`.
    pub events: bool,
    pub propositions: Vec<Proposition>,
    pub actors: Actors,
}

impl Watch {
    /// Sees the labels, and nothing else.
    pub fn of_events() -> Self {
        Self { events: true, ..Self::default() }
    }
}

/// What a stand-in must have in common with the literal system, as far as the [`Watch`] sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preserve {
    /// Each state and step.
    Everything,
    /// Whether a deadlock and a fault can be reached, and the statements that can.
    Errors,
    /// The endless runs, and the fair ones if actors are watched.
    Runs {
        /// The property cannot tell how many hidden steps that change no proposition a run takes in a row.
        ignores_hidden_steps: bool,
        /// A counterexample may be a lasso.
        has_cycles: bool,
    },
    /// Strong bisimilarity, so the verdict of any formula of the mu-calculus.
    Branching {
        /// Divergence-preserving branching bisimilarity will do, if it respects the propositions.
        ignores_hidden_steps: bool,
        /// Evidence may be a lasso.
        has_cycles: bool,
    },
}

impl Preserve {
    /// What keeps both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (
                Self::Branching { ignores_hidden_steps: own, has_cycles },
                Self::Branching { ignores_hidden_steps: others, has_cycles: also },
            ) => Self::Branching { ignores_hidden_steps: own && others, has_cycles: has_cycles || also },
            _ if self == other => self,
            _ => Self::Everything,
        }
    }
}

/// Which labels a property can tell from `tau`.
pub trait Sight: Sync {
    fn sees(&self, label: &[u8]) -> bool;
}

impl<S: Sight> Sight for Vec<&S> {
    fn sees(&self, label: &[u8]) -> bool {
        self.iter().any(|each| each.sees(label))
    }
}

#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub watch: &'a Watch,
    pub preserve: Preserve,
    /// The steppers report to it what they reach.
    pub coverage: Option<&'a Coverage>,
    /// For [`StandIn::claim`].
    pub claim: Option<NeverClaim>,
    /// Without one, only `tau` is hidden.
    pub sight: Option<&'a dyn Sight>,
}

impl<'a> Purpose<'a> {
    /// For the literal system, with the labels and propositions of `watch`.
    pub fn literal(watch: &'a Watch) -> Self {
        Self { watch, preserve: Preserve::Everything, coverage: None, claim: None, sight: None }
    }
}

/// A system that a search takes in place of the literal one, with the way back.
pub trait StandIn: System {
    /// Whether a state without successors is no deadlock.
    fn is_valid_end(&self, _state: &[u64]) -> bool {
        false
    }

    /// The same for two deadlocks that a user would call one error.
    fn way_to_be_stuck(&self, state: &[u64]) -> Vec<u64> {
        state.to_vec()
    }

    /// Evaluates the propositions of the watch. One that is `touching` can tell its footprint, and need not exist.
    fn valuator(&self, touching: bool) -> Option<Box<dyn Valuator + '_>>;

    /// Runs the never claim of the purpose. `touching` is as for [`Self::valuator`].
    fn claim(&self, _touching: bool) -> Option<Box<dyn Watcher + '_>> {
        None
    }

    /// The literal run that `path` stands for. Words past the system's width are ignored.
    fn lift(&self, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop>;
}

/// What must be true of the last state of a lifted path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathEnd {
    Open,
    /// If no hidden step leaves the path's last state, none leaves that of the run.
    Stable,
    /// A step from it fails.
    Fault,
}

pub struct Lifted {
    pub run: Run,
    /// A step from its last state fails. A reduction may have put off that step, and then the run ends early.
    pub fails: bool,
}

impl Lifted {
    /// For a stand-in with the literal states and steps.
    pub fn literally(system: &dyn System, path: &Path, end: PathEnd) -> Result<Self, Stop> {
        let run = path.to_run(system).ok_or(Stop::Internal("a search has left the system"))?;
        Ok(Self { run, fails: end == PathEnd::Fault })
    }
}

/// One thread's means of evaluating propositions.
pub trait Valuator: Send {
    /// Sets `truth[k]` to the value in `state` of proposition `k` of the watch. It halts with a fault if one has none.
    fn evaluate(&mut self, state: &[u64], truth: &mut [bool]) -> Result<(), Halt>;

    /// Why it last halted with a fault, in words.
    fn failure(&self) -> Option<String> {
        None
    }

    /// Adds to `footprint` the bits that it has read since the last call.
    fn move_touched_to(&mut self, footprint: &mut [u64]);
}

/// For a system of which no proposition is watched.
pub struct NoPropositions;

impl Valuator for NoPropositions {
    fn evaluate(&mut self, _: &[u64], _: &mut [bool]) -> Result<(), Halt> {
        Ok(())
    }

    fn move_touched_to(&mut self, _: &mut [u64]) {}
}

//! Which engines try a question, in what order, and with what share of the time.

use std::sync::Arc;
use std::time::Duration;

use crate::engines::cluster::Distributed;
use crate::engines::compositional::{Compositional, HeadStart};
use crate::engines::explicit::Explicit;
use crate::engines::guided::Guided;
use crate::engines::symbolic::Symbolic;
use crate::engines::{Engine, Options, Question, Strategy};
use crate::models::frontend::Frontend;

/// With this many components a plain search is seldom of use, so composition goes first.
const MANY_COMPONENTS: u64 = 24;
/// A small network that has no more states than this is not composed, and keeps its shortest traces.
const PROBE_STATES: u64 = 1 << 14;
/// Nor is a Promela model with many processes, if a search of so many states takes no longer than this.
const PROMELA_PROBE: (u64, Duration) = (1 << 10, Duration::from_millis(25));
/// The work of a head start, for each pair of components and at most.
const WORK_PER_PAIR: u64 = 200;
const MAX_PAIR_WORK: u64 = 1 << 20;
/// The steps that the split of a head start may try, and those for each process.
const SPLIT_STEPS: [u64; 2] = [1 << 12, 48];
/// The time that a split is given with a whole core, and that for each process.
const SPLIT_TIME: [Duration; 2] = [Duration::from_millis(60), Duration::from_millis(2)];
/// A search that ends sooner than this is left alone by composition, by diagrams, and by diagrams that only count.
const GRACES: [Duration; 3] = [Duration::from_millis(15), Duration::from_millis(60), Duration::from_secs(1)];
/// A setup cannot be suspended, so no rival starts before the search has had the time of so many.
const SETUPS: u32 = 4;
/// On a network, the guided searches and the diagrams get a whole core for so long.
const SPRINTS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(250)];
/// The steps in the diagrams that a count of a Promela model may take.
const COUNTING_WORK: u64 = 1 << 24;

#[derive(Clone, Default)]
pub struct Lineup {
    /// They run in order, each within a bound of its own, until one answers.
    pub openers: Vec<Opener>,
    /// Then the first of these that supports the question runs on all cores.
    pub main: Vec<Arc<dyn Engine>>,
    /// Whether [rivals](Rival::all) are to run beside it.
    pub has_rivals: bool,
}

#[derive(Clone)]
pub struct Opener {
    pub engine: Arc<dyn Engine>,
    /// It gives way after so long, if not sooner.
    pub time: Duration,
}

/// It runs beside the main engine, on a thread of its own.
pub struct Rival {
    pub engine: Arc<dyn Engine>,
    /// How long the main engine runs alone.
    pub grace: Duration,
    /// How long it then runs as if its prospect were the best.
    pub sprint: Duration,
    pub prospect: Prospect,
}

/// How likely an attempt is to be the one that answers. It decides its share of the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    Slight,
    Fair,
    Good,
    Best,
}

impl Lineup {
    /// For `questions` that are asked together.
    pub fn new(model: &dyn Frontend, questions: &[Question<'_>], options: &Options) -> Self {
        let search: Arc<dyn Engine> = Arc::new(Explicit::UNBOUNDED);
        let main: Vec<Arc<dyn Engine>> = match (&options.cluster, options.strategy) {
            (Some(cluster), _) => vec![Arc::new(Distributed(cluster.clone()))],
            (None, Strategy::Compositional) => vec![Arc::new(Compositional::default()), search],
            (None, Strategy::Symbolic) => vec![Arc::new(Symbolic::UNBOUNDED), search],
            (None, Strategy::Auto)
                if !options.literal && !options.swarm && !options.approximate && model.as_lts().is_none() =>
            {
                return Self { openers: Opener::all(model, questions), main: vec![search], has_rivals: true };
            }
            (None, Strategy::Auto | Strategy::OnTheFly) => vec![search],
        };
        Self { main, ..Self::default() }
    }
}

/// Whether the model's own states are wanted, which rules out composition.
fn is_literal(question: &Question<'_>) -> bool {
    matches!(question, Question::Count | Question::Lts(None))
}

fn split_time(model: &dyn Frontend) -> Duration {
    SPLIT_TIME[0] + SPLIT_TIME[1] * model.actor_count() as u32
}

impl Opener {
    /// The main engine waits for these, so the work of each is at most linear in the components.
    fn all(model: &dyn Frontend, questions: &[Question<'_>]) -> Vec<Self> {
        let (components, is_network, setup) = (model.actor_count() as u64, model.is_network(), model.setup_time());
        let probe = |(max_states, time)| Self { engine: Arc::new(Explicit { max_states }), time };
        let head_start = HeadStart {
            work: (WORK_PER_PAIR * components * components).min(MAX_PAIR_WORK),
            split_steps: SPLIT_STEPS[0] + SPLIT_STEPS[1] * components,
            split_time: if is_network { Duration::MAX } else { split_time(model) },
            searches_remainder: is_network && questions.len() == 1,
        };
        let composition =
            Self { engine: Arc::new(Compositional { head_start: Some(head_start) }), time: Duration::MAX };
        match (is_network, components >= MANY_COMPONENTS) {
            _ if questions.iter().all(is_literal) => Vec::new(),
            (true, true) => vec![composition],
            (true, false) => vec![probe((PROBE_STATES, Duration::MAX)), composition],
            (false, true) if setup < SPLIT_TIME[0] => {
                vec![probe((PROMELA_PROBE.0, PROMELA_PROBE.1 + 2 * setup)), composition]
            }
            (false, _) => Vec::new(),
        }
    }
}

impl Rival {
    /// Those that support `question`.
    pub fn all(model: &dyn Frontend, question: &Question<'_>) -> Vec<Self> {
        let (is_network, has_many) = (model.is_network(), model.actor_count() as u64 >= MANY_COMPONENTS);
        // Of many components, a search can cope only with symmetric ones, and diagrams are the likeliest to.
        let is_favoured = has_many && (is_network && is_literal(question) || !model.has_symmetry());
        let (prospect, of_diagrams) = match (is_favoured, is_network) {
            (true, true) => (Prospect::Fair, Prospect::Good),
            (true, false) => (Prospect::Fair, Prospect::Best),
            (false, _) => (Prospect::Slight, Prospect::Slight),
        };
        let rival = |engine, grace, sprint, prospect| Self {
            engine,
            grace: (SETUPS * model.setup_time()).max(grace),
            sprint,
            prospect,
        };
        let (composition, diagrams): (Arc<dyn Engine>, Arc<dyn Engine>) =
            (Arc::new(Compositional::default()), Arc::new(Symbolic::UNBOUNDED));
        let mut rivals = if is_network {
            vec![
                rival(composition, GRACES[0], Duration::ZERO, prospect),
                rival(diagrams, GRACES[1], SPRINTS[1], of_diagrams),
                rival(Arc::new(Guided::UNBOUNDED), GRACES[1], SPRINTS[0], prospect),
            ]
        } else if is_literal(question) {
            vec![rival(Arc::new(Symbolic { work: COUNTING_WORK }), GRACES[2], Duration::ZERO, Prospect::Slight)]
        } else {
            // Meanwhile the diagrams wait for the same split, so the two take one core.
            let sprint = if has_many { split_time(model) } else { Duration::ZERO };
            vec![
                rival(composition, GRACES[0], sprint, prospect),
                rival(diagrams, GRACES[1], Duration::ZERO, of_diagrams),
            ]
        };
        rivals.retain(|rival| rival.engine.supports(model, question).is_ok());
        rivals
    }
}

//! Why a job gave no result.

use formats::Diagnostic;

use crate::core::lts::Path;

/// What a job gives, or why it gave nothing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad input or usage.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// A limit, or a run-time error of the model.
    #[error(transparent)]
    Stopped(#[from] Stop),
}

/// Why a search ended before it had its answer. None of these is a pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The time of the [`Limits`](crate::Limits) is up.
    #[error("the time limit was reached")]
    Timeout,
    /// The process has outgrown their memory.
    #[error("the memory limit was reached")]
    Memory,
    /// They were interrupted, as by Ctrl-C.
    #[error("the search was interrupted")]
    Interrupted,
    /// An attempt passed the budget that its caller gave it, or was cancelled.
    #[error("the attempt outgrew its budget")]
    Budget,
    /// A search that may miss states has found no error.
    #[error("{0}")]
    Approximate(Estimate),
    /// A bound of the implementation was passed.
    #[error(transparent)]
    Capacity(Capacity),
    /// A step from the last state of the path fails with a run-time error.
    #[error("the model has a run-time error")]
    Fault(Box<Path>),
    /// A state needs more room than its system gave it. [`solve`](crate::solve) starts again with more, so it never
    /// ends with this.
    #[error("the model outgrew its state vector")]
    Outgrown,
    /// A process of the cluster was lost, or has stopped. The text names its rank.
    #[error("{0}")]
    Cluster(String),
    /// A check of the program's own work has failed.
    #[error("internal error: {0}")]
    Internal(&'static str),
}

/// How much of a model an approximate search has covered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Estimate {
    millionths: u32,
    /// What has ended the search, unless it ran out of new states.
    pub limit: Option<Box<Stop>>,
}

impl Estimate {
    pub(crate) fn new(coverage: f64, limit: Option<Stop>) -> Self {
        Self { millionths: (coverage * 1e6) as u32, limit: limit.map(Box::new) }
    }

    /// The estimated share of the reachable states that was visited, from 0 to 1.
    pub fn coverage(&self) -> f64 {
        f64::from(self.millionths) / 1e6
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "no error in an estimated {}% of the states", f64::from(self.millionths / 100) / 100.0)?;
        self.limit.iter().try_for_each(|limit| write!(f, " when {limit}"))
    }
}

/// A bound of the implementation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say what each is")]
pub enum Capacity {
    #[error("an LTS holds fewer than 2^32 states and transitions")]
    LtsSize,
    #[error("one rank holds fewer than 2^32 states and 2^31 transitions of an LTS")]
    RankShare,
    #[error("the state store is full")]
    StateStore,
    #[error("a comparison holds fewer than 2^32 states, transitions and pairs of states")]
    Comparison,
    #[error("a symbolic state has room for about 130,000 bits")]
    SymbolicBits,
    #[error("a leaf reaches more than 4194304 states, so a state variable may lack a guard that bounds it")]
    LeafStates,
    #[error("a state has too many successors")]
    Successors,
    #[error("a label has too many images under symmetry")]
    Orbit,
    #[error("the processes have too many local states to be counted")]
    LocalStates,
    #[error("one atomic sequence passes through too many states")]
    StepLength,
    #[error("a never claim passes through too many states after a run has ended")]
    ClaimStates,
    #[error("the property needs more states than its monitor may have")]
    MonitorStates,
    #[error("{0}")]
    Equations(&'static str),
}

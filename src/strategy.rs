//! The ways to reach a verdict.

/// How a model's states are covered. The verdict never depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// Choose for the model and the property
    #[default]
    Auto,
    /// Explore the whole system, and stop once the answer is known
    OnTheFly,
    /// Minimise the components, compose them, and repeat
    Compositional,
    /// Hold sets of states as decision diagrams
    Symbolic,
}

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
    /// As `Symbolic`, with no component minimised, and with shortest paths
    #[value(skip)]
    LiteralSymbolic,
}

impl Strategy {
    /// The nearest strategy that reduces nothing.
    #[must_use]
    pub fn literal(self) -> Self {
        if self.is_symbolic() { Self::LiteralSymbolic } else { Self::OnTheFly }
    }

    pub fn is_symbolic(self) -> bool {
        matches!(self, Self::Symbolic | Self::LiteralSymbolic)
    }
}

//! Formulas of the regular mu-calculus, their equations, verdicts and evidence.

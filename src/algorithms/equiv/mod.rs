//! Minimisation and comparison, with a reason for each difference.

mod bisimulation;
mod closure;
mod collapse;
mod compare;
mod distinguish;
mod formula;
mod futures;
mod inclusion;
mod minimize;
mod refine;
mod relation;
mod rows;
mod shortlist;
mod simulation;
mod subsets;
#[cfg(test)]
pub(crate) mod tests;
mod trace;
mod walk;
mod weak;

pub use compare::{Difference, Reason, Side, compare, refines_on_the_fly};
pub use minimize::{ClassMap, Minimized, minimize, minimize_sharp};
pub use relation::{Divergence, Equivalence, Inclusion, Preorder, Relation};
pub use trace::{Trace, TraceEnd};

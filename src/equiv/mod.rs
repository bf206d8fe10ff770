//! Minimisation and comparison, with a reason for each difference.
//!
//! ```
//! use synvec::equiv::{self, Equivalence};
//! use synvec::{Limits, lts::aut};
//!
//! let text = "des (0,3,3)\n(0,put,1)\n(1,tau,2)\n(2,get,0)";
//! let (buffer, _) = aut::read("buffer.aut", text.as_bytes(), None)?;
//! let minimal = equiv::minimize(&buffer, Equivalence::Branching, &Limits::default())?;
//! assert_eq!(minimal.lts.state_count(), 2);
//! assert_eq!(minimal.classes.class_of(1), minimal.classes.class_of(2));
//! # Ok::<(), synvec::Error>(())
//! ```

mod bisimulation;
mod closure;
mod collapse;
mod compare;
mod distinguish;
mod formula;
mod inclusion;
mod minimize;
mod refine;
mod relation;
mod rows;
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

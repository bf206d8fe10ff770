//! Exact, parallel exploration of an implicit system.

pub(crate) mod backtrace;
mod bitstate;
mod block;
mod build;
pub(crate) mod chunk;
pub(crate) mod engine;
mod lazy;
pub(crate) mod memo;
mod mixed;
pub(crate) mod queue;
mod router;
pub(crate) mod sample;
mod search;
mod shorten;
mod sieve;
pub(crate) mod store;
mod swarm;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod workers;

pub use crate::core::counts::Counts;
pub use build::{Builder, Explored, build};
pub use lazy::Lazy;
pub use mixed::{MixedSearch, Tactic};
#[cfg(test)]
pub use search::search;
pub use search::{Search, Searched, count};
pub use shorten::shorten;
pub(crate) use store::{Interner, prefetch};

/// Says whether a state without successors is what a search looks for.
pub type Goal<'a> = &'a (dyn Fn(&[u64]) -> bool + Sync);

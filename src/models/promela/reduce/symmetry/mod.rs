//! Symmetry reduction: a search keeps one state for all that differ only in which of some processes or values is which.
//!
//! `start`, `sorts`, `scalarset`, `families` and `values` show from the text that each permutation of those maps steps to steps.
//! `atomic_loops` and `scan` deal with loops over ids, and `choices` and `selects` with free choices. `group` and `events` apply
//! a permutation to a state and to a label, and `sorter` picks the one that gives the representative. `ring` and `rotations`
//! do the same for a ring. `lend` makes the `quotient`, and `counted` is the same in a shorter form. `automorphism` gives
//! rotations by which one case of a `forall` stands for all. `docs/reductions.md` has the argument.
//!
//! See Clarke, Emerson, Jha and Sistla, "Symmetry Reductions in Model Checking" (CAV 1998).

mod atomic_loops;
mod automorphism;
mod choices;
mod correspondence;
mod count;
mod counted;
mod counters;
mod events;
mod families;
mod group;
mod labels;
mod lend;
mod overtaking;
mod pilot;
mod quotient;
mod ring;
mod rotations;
mod scalarset;
mod scan;
mod scanner;
mod selects;
mod sorter;
mod sorts;
mod start;
#[cfg(test)]
mod tests;
mod values;

use formats::promela::Span;

use crate::models::promela::Promela;
use crate::models::promela::ir::Program;
use crate::models::symmetry::is_worthwhile;
pub use automorphism::automorphisms;
pub use count::count;
use families::{Observer, Symmetry};
pub use lend::lend;
use ring::Ring;
use start::Start;
use values::Domains;

/// Why some processes are not known to be interchangeable.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Obstacle {
    what: &'static str,
    span: Option<Span>,
}

impl Obstacle {
    fn describe(self, program: &Program) -> String {
        let place = self.span.and_then(|span| program.quote(String::new(), span).location);
        format!("not shown symmetric: {}{}", self.what, place.map(|place| format!(" at {place}")).unwrap_or_default())
    }
}

/// Whether there may be enough processes of one type.
fn has_families(program: &Program) -> bool {
    is_worthwhile(program.proctypes.iter().map(|proctype| proctype.instances.unwrap_or(u8::MAX.into())))
}

/// What a search for errors tries first. No other search has more members.
fn for_errors<'a>(program: &'a Program, start: &'a Start) -> Symmetry<'a> {
    Symmetry::find(program, start, &Observer { assumes_room: true, ..Observer::BLIND })
}

/// A line for each large family of processes: which of them are interchangeable in a search for errors, or why none are. And
/// a line for each set of symmetric values.
pub fn describe(model: &Promela) -> Vec<String> {
    let (program, has_families) = (model.program(), has_families(model.program()));
    let start = match (has_families || Domains::may_exist(program)).then(|| Start::find(model)) {
        Some(Ok(start)) => start,
        Some(Err(obstacle)) if has_families => {
            return vec![format!("the processes are {}", obstacle.describe(program))];
        }
        _ => return Vec::new(),
    };
    let symmetry = for_errors(program, &start);
    let mut lines = symmetry.describe();
    if !lines.is_empty() && symmetry.members().next().is_none() {
        lines.extend(Ring::all(program, &start, &Observer::BLIND).into_iter().map(|ring| ring.summary));
    }
    lines.extend(Domains::find(program, &start, &Observer::BLIND).iter().flat_map(Domains::describe));
    lines
}

/// The processes that a quotient needs room for. A search with less would outgrow it, but perhaps only after very long.
pub fn processes_needed(model: &Promela) -> usize {
    let may_need_more = model.expected_slots < model.max_slots && has_families(model.program());
    may_need_more.then(|| Start::find(model).ok()).flatten().map_or(0, |start| start.processes.len())
}

/// Whether a search for errors has interchangeable processes. No other search has any without that.
pub fn exists(model: &Promela) -> bool {
    has_families(model.program())
        && Start::find(model).is_ok_and(|start| for_errors(model.program(), &start).is_worthwhile())
}

/// Whether any search may have a quotient that [`exists`] does not tell of: by a ring, or by symmetric values.
pub fn may_have_further(model: &Promela) -> bool {
    let program = model.program();
    (has_families(program) || Domains::may_exist(program))
        && Start::find(model).is_ok_and(|start| {
            Ring::for_quotient(program, &start, &Observer::BLIND).is_some()
                || Domains::find(program, &start, &Observer::BLIND).is_some()
        })
}

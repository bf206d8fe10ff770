//! The search for deadlocks, failed assertions and run-time errors.

use super::composed::Safety;
use super::{Options, Searched};
use crate::compose::{self, Solved};
use crate::diagnose::Claim;
use crate::explore::Search;
use crate::lts::System;
use crate::model::{Model, Source};
use crate::promela::Coverage;
use crate::promela::machine::Mode;
use crate::{Limits, Result, Stop};

/// What a search reports. It always reports a run-time error.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub deadlock: bool,
    pub assertions: bool,
}

impl Wanted {
    pub fn claim_of_fault(self) -> Claim {
        if self.assertions { Claim::Failure } else { Claim::RunTimeError }
    }
}

/// Finds one violation. If there is none, and nothing was composed, `coverage` has all that a Promela model can reach.
pub fn search(
    model: &Model,
    wanted: Wanted,
    coverage: &Coverage,
    options: &Options,
    limits: &Limits,
) -> Result<Solved<Searched>> {
    let system: Box<dyn System> = match model.source() {
        Source::Promela(promela) => {
            Box::new(promela.system().with_mode(Mode { assertions: wanted.assertions, unlabelled: true }))
        }
        _ => model.system(),
    };
    let job = Safety { system: &*system, wanted, search: &|limits| search_whole(model, wanted, coverage, limits) };
    Ok(compose::solve(model, &job, options.strategy, &options.cache, limits)?.remove(0)?)
}

fn search_whole(model: &Model, wanted: Wanted, coverage: &Coverage, limits: &Limits) -> Result<Searched> {
    let Source::Promela(promela) = model.source() else {
        return Ok(breadth_first(&*model.system(), wanted, &|_| false, limits)?);
    };
    let mode = Mode { assertions: wanted.assertions, unlabelled: true };
    let system = promela.system().with_mode(mode).with_coverage(coverage);
    Ok(breadth_first(&system, wanted, &|state| system.flags(state).end, limits)?)
}

fn breadth_first(
    system: &dyn System,
    wanted: Wanted,
    is_valid_end: &(dyn Fn(&[u64]) -> bool + Sync),
    limits: &Limits,
) -> Result<Searched, Stop> {
    let is_deadlock = |state: &[u64], successors| successors == 0 && wanted.deadlock && !is_valid_end(state);
    let mut search = Search::new(system, Some(&is_deadlock));
    let found = match search.advance(limits) {
        Ok(searched) => searched.path.map(|path| (path, Claim::Deadlock)),
        Err(Stop::Fault(path)) => Some((*path, wanted.claim_of_fault())),
        Err(stop) => return Err(stop),
    };
    let violation = found.map(|(path, claim)| (path.to_run(system).expect("the search took this path"), claim));
    Ok(Searched { counts: search.counts(), violation })
}

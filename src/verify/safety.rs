//! The search for deadlocks, failed assertions and run-time errors.

use super::{Options, Searched};
use crate::diagnose::Claim;
use crate::explore::Search;
use crate::lts::System;
use crate::model::{Model, Source};
use crate::promela::Coverage;
use crate::promela::machine::Mode;
use crate::{Diagnostic, Limits, Result, Stop, Strategy};

/// What a search reports. It always reports a run-time error.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub deadlock: bool,
    pub assertions: bool,
}

/// Finds one violation. If there is none, `coverage` has all that a Promela model can reach.
pub fn search(
    model: &Model,
    wanted: Wanted,
    coverage: &Coverage,
    options: &Options,
    limits: &Limits,
) -> Result<Searched> {
    if options.strategy == Strategy::Compositional {
        return Err(Diagnostic::new("--strategy compositional is not built yet for `verify`").into());
    }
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
        Err(Stop::Fault(path)) => Some((*path, if wanted.assertions { Claim::Failure } else { Claim::RunTimeError })),
        Err(stop) => return Err(stop),
    };
    let violation = found.map(|(path, claim)| (path.to_run(system).expect("the search took this path"), claim));
    Ok(Searched { counts: search.counts(), violation })
}

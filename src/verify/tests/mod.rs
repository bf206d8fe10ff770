mod differences;
mod errors;
mod naive;
mod properties;
mod spin;

use super::{Answer, Options, Report, Selection, verify};
use crate::Limits;
use crate::model::Model;

/// A generated program with more states is passed over.
const MAX_STATES: u64 = 30_000;

/// Verifies, and checks that each counterexample replays.
fn report(model: &Model, selection: Selection, fair: bool) -> Report {
    let report = verify(model, &Options { selection, fair, ..Options::default() }, &Limits::default()).unwrap();
    for finding in &report.findings {
        if let Answer::Violated(run) = &finding.answer {
            assert_eq!(run.replay(&*model.system(), &Limits::default()).unwrap().parting, None);
        }
    }
    report
}

fn is_violated(model: &Model, selection: Selection, fair: bool) -> bool {
    match &report(model, selection, fair).findings[..] {
        [only] if !matches!(only.answer, Answer::Undecided(_)) => matches!(only.answer, Answer::Violated(_)),
        findings => panic!("expected one verdict: {findings:?}"),
    }
}

#[test]
fn an_invariant_needs_no_counter_that_nothing_tests() {
    let text = "int turns; byte x; active proctype p() { do :: turns++; x = (x + 1) % 3 od } ltl p { [] (x < LIMIT) }";
    for (limit, expected) in [("3", false), ("2", true)] {
        let model = crate::promela::generated::load(&text.replace("LIMIT", limit));
        assert_eq!(is_violated(&model, Selection::Ltl("p".to_owned()), false), expected);
    }
}

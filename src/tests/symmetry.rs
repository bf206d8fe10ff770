//! What the tests of symmetry in each front end share: a search of a quotient against the literal one.

use super::{using, verified};
use crate::{Check, Formulas, Limits, Model, Options, Query, Report, Strategy, Syntax, Verdict, Verify, solve};

/// Tells whether the answer rests on symmetry.
fn compare(context: &dyn std::fmt::Debug, report: impl Fn(&Options) -> Report) -> bool {
    let options = using(Strategy::OnTheFly);
    let (reduced, literal) = (report(&options), report(&Options { literal: true, ..options }));
    assert_eq!(reduced.verdict, literal.verdict, "{context:?}");
    let symmetry = reduced.properties()[0].symmetry.as_ref();
    // With more runs, more statements may be reached.
    if literal.verdict == Some(Verdict::Holds) && symmetry.is_none_or(|used| !used.contains("any order")) {
        let unreached = |report| serde_json::to_value(report).unwrap().get("unreached").cloned();
        assert_eq!(unreached(&reduced), unreached(&literal));
    }
    symmetry.is_some()
}

/// Compares the verdicts and the unreached statements, and replays each trace.
pub fn compare_verify(model: &Model, query: &Verify) -> bool {
    compare(query, |options| verified(model, query, options))
}

fn check_of(formula: &str, witness: bool) -> Query<'static> {
    let text = format!("library standard.mcl, fairness.mcl end_library {formula}");
    Query::Check(Check { formulas: vec![Formulas::text("formula", &text, Syntax::Mcl)], witness, ..Check::default() })
}

/// Whether some cases of a `forall` are left out as images of others.
pub fn rests_on_one_case(model: &Model, formula: &str) -> bool {
    let report =
        solve(model, &check_of(formula, false), &using(Strategy::OnTheFly)).unwrap_or_else(|error| panic!("{error}"));
    report.properties()[0].symmetry.as_ref().is_some_and(|used| used.contains("one case of a forall"))
}

pub fn compare_check(model: &Model, formula: &str, witness: bool) -> bool {
    let query = check_of(formula, witness);
    compare(&formula, |options| {
        let report = solve(model, &query, options).unwrap_or_else(|error| panic!("{formula}: {error}"));
        for trace in report.traces() {
            assert_eq!(model.replay(&trace.0, &Limits::default()).unwrap().parting, None, "{formula}");
        }
        report
    })
}

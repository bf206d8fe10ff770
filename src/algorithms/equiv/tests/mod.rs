//! Each relation against its definition, and each reason against the systems that it is about.

mod formulas;
pub(super) mod naive;
pub(crate) mod samples;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use strum::VariantArray;

use super::*;
use crate::Limits;
use crate::core::lts::{LabelId, Lts};

fn relations() -> impl Iterator<Item = Relation> {
    let equivalences = Equivalence::VARIANTS.iter().copied().map(Relation::Equivalence);
    equivalences.chain(Preorder::VARIANTS.iter().copied().map(Relation::Preorder))
}

fn similar_pair(seed: u64) -> [Lts; 2] {
    let mut rng = Rng::with_seed(seed);
    let original = samples::random(&mut rng, 6);
    let mut pair = [samples::variant(&mut rng, &original), original];
    rng.shuffle(&mut pair);
    pair
}

#[test]
fn a_minimal_lts_is_equivalent_and_has_no_two_equivalent_states() {
    for seed in 0..150 {
        let [lts, _] = similar_pair(seed);
        for &equivalence in Equivalence::VARIANTS {
            let Minimized { lts: minimal, classes } = minimize(&lts, equivalence, &Limits::default()).unwrap();
            let (both, base) = samples::union(&lts, &minimal);
            let related = naive::related(&both, Relation::Equivalence(equivalence));
            let case = format!("seed {seed}, {equivalence}");
            assert!(related(0, base), "{case}");
            assert!(minimal.states().all(|p| (0..p).all(|q| !related(base + p, base + q))), "{case}");
            assert!(classes.iter().all(|(state, class)| related(state, base + class)), "{case}");
            assert_eq!(classes.class_of(0), equivalence.has_classes().then_some(0), "{case}");
            assert!(
                equivalence.has_classes() || subsets::is_deterministic(&minimal, equivalence == Equivalence::WeakTrace)
            );
            let again = minimize(&minimal, equivalence, &Limits::default()).unwrap().lts;
            assert_eq!(again.transition_count(), minimal.transition_count(), "{case}");
        }
    }
}

#[test]
fn sharp_quotients_follow_the_definition() {
    for seed in 0..800 {
        let mut rng = Rng::with_seed(seed);
        let original = samples::random(&mut rng, 8);
        let lts = samples::variant(&mut rng, &original);
        let strong_labels = rng.u8(..8);
        let is_strong = |label: LabelId| strong_labels >> label.0 & 1 == 1;
        let divergence = if rng.bool() { Divergence::Kept } else { Divergence::Ignored };
        let Minimized { lts: minimal, classes } =
            minimize_sharp(&lts, is_strong, divergence, &Limits::default()).unwrap();
        let (both, base) = samples::union(&lts, &minimal);
        let expected = naive::sharp_classes(&both, is_strong, divergence);
        let related = |p, q| expected[p as usize] == expected[q as usize];
        assert_eq!(classes.class_of(0), Some(0));
        assert!(classes.iter().all(|(state, class)| related(state, base + class)), "seed {seed}");
        assert!(minimal.states().all(|p| (0..p).all(|q| !related(base + p, base + q))), "seed {seed}");
        if divergence == Divergence::Ignored && seed % 4 == 0 {
            let pairs = naive::sharp(&both, is_strong);
            assert!(
                both.states().all(|p| both.states().all(|q| pairs.contains(&(p, q)) == related(p, q))),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn states_on_a_hidden_cycle_may_differ_in_their_strong_steps() {
    use samples::{A, B, TAU};
    let lts = samples::lts(4, [(0, TAU, 1), (1, TAU, 2), (2, TAU, 0), (0, A, 3), (1, B, 3)]);
    let count = |strong| {
        minimize_sharp(&lts, |label| label == strong, Divergence::Ignored, &Limits::default())
            .unwrap()
            .lts
            .state_count()
    };
    assert_eq!([count(A), count(B), count(LabelId(9))], [4, 3, 2]);
}

/// The inclusion whose traces explain a relation.
fn implied_inclusion(relation: Relation) -> Inclusion {
    match relation {
        Relation::Preorder(Preorder::FailuresDivergence) => Inclusion::FailuresAndDivergences,
        Relation::Preorder(Preorder::StableFailures) => Inclusion::StableFailures,
        Relation::Preorder(Preorder::Trace | Preorder::Simulation)
        | Relation::Equivalence(Equivalence::Strong | Equivalence::Trace) => Inclusion::Traces,
        _ => Inclusion::WeakTraces,
    }
}

/// Whether `lts` can perform `trace` and end as it says.
fn performs(lts: &Lts, trace: &Trace) -> bool {
    let id = |text| lts.labels().find(text).unwrap();
    let close = |states| if trace.is_weak { naive::hidden(lts, states) } else { states };
    let after = |states, text| close(naive::step(lts, &states, id(text)));
    let states: BTreeSet<_> = trace.labels.iter().fold(close([lts.initial()].into()), after);
    match &trace.end {
        TraceEnd::Step => !states.is_empty(),
        TraceEnd::Divergence => naive::diverges(lts, states, |_| true),
        TraceEnd::Refusal(refused) => states.iter().any(|&state| {
            naive::is_stable(lts, state) && refused.iter().all(|text| lts.edges_with(state, id(text)).is_empty())
        }),
    }
}

#[test]
fn comparisons_follow_the_definitions_and_their_reasons_are_true() {
    let limits = Limits::default();
    let (mut holding, mut traces, mut formulas) = (0, 0, 0);
    for seed in 0..300 {
        let sides = similar_pair(seed);
        let (both, right) = samples::union(&sides[0], &sides[1]);
        for relation in relations() {
            let case = format!("seed {seed}, {relation:?}");
            let mut results = vec![compare(&sides[0], &sides[1], relation, &limits).unwrap()];
            let inclusion = implied_inclusion(relation);
            let mut shortest = naive::shortest_excess(&both, inclusion, 0, right);
            match relation {
                Relation::Preorder(preorder) => results.extend(preorder.as_inclusion().map(|inclusion| {
                    refines_on_the_fly(&sides[0].as_system(), &sides[1], inclusion, &limits).unwrap()
                })),
                _ => shortest = shortest.into_iter().chain(naive::shortest_excess(&both, inclusion, right, 0)).min(),
            }
            for result in results {
                assert_eq!(result.is_none(), naive::related(&both, relation)(0, right), "{case}");
                match result.map(|difference| difference.reason) {
                    None => holding += 1,
                    Some(Reason::Trace(side, trace)) => {
                        traces += 1;
                        assert_eq!(Some(trace.labels.len()), shortest, "{case}");
                        for (side, expected) in [(side, true), (side.other(), false)] {
                            let lts = &sides[side as usize];
                            assert_eq!(performs(lts, &trace), expected, "{case}");
                            assert_eq!(trace.run(&lts.as_system(), &limits).unwrap().is_some(), expected, "{case}");
                        }
                    }
                    Some(Reason::Formula(side, formula)) => {
                        assert!(formulas::distinguishes(&formula, side, &sides), "{case}: {formula}");
                        formulas += 1;
                        assert_eq!(shortest, None, "{case}");
                    }
                    Some(Reason::Stopped(stop)) => panic!("{case}: {stop}"),
                }
            }
        }
    }
    assert!(holding > 500 && traces > 500 && formulas > 100, "{holding} {traces} {formulas}");
}

#[test]
fn the_result_does_not_depend_on_the_number_of_threads() {
    let mut rng = Rng::with_seed(3);
    let lts =
        std::iter::repeat_with(|| samples::random(&mut rng, 30_000)).find(|lts| lts.state_count() > 20_000).unwrap();
    let steps = lts.states().map(|state| (0, samples::B, state));
    let lts = samples::lts(lts.state_count() as u32, samples::triples(&lts).into_iter().chain(steps));
    for equivalence in [Equivalence::Strong, Equivalence::Divbranching] {
        let [one, many] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| minimize(&lts, equivalence, &Limits::default())).unwrap()
        });
        assert!(one.lts.state_count() > 5000 && one.lts.rows() == many.lts.rows() && one.classes == many.classes);
    }
}

const FAN_BRANCHES: u32 = 3000;

/// A chain that can be entered at each state, with `more` steps.
fn fan(more: Option<samples::Triple>) -> Lts {
    let n = FAN_BRANCHES;
    let chain = (1..n).map(|at| (at, samples::A, at + 1));
    samples::lts(n + 1, chain.chain((1..=n).map(|at| (0, samples::B, at))).chain(more))
}

/// Limits that end a job which reads a fan's n² / 2 pairs of states.
fn linear_work() -> Limits {
    let polls = AtomicUsize::new(0);
    Limits::default().with_gate(move || polls.fetch_add(1, Relaxed) < 40)
}

#[test]
fn a_fan_is_minimised_in_linear_work() {
    let mut names = Vec::from_iter(0..=FAN_BRANCHES);
    Rng::with_seed(1).shuffle(&mut names[1..]);
    let rename = |(source, label, target): samples::Triple| (names[source as usize], label, names[target as usize]);
    let shuffled = samples::lts(FAN_BRANCHES + 1, samples::triples(&fan(None)).into_iter().map(rename));
    for equivalence in [Equivalence::Trace, Equivalence::WeakTrace, Equivalence::Safety] {
        for lts in [&fan(None), &shuffled] {
            let minimal = minimize(lts, equivalence, &linear_work()).unwrap().lts;
            assert_eq!([minimal.state_count() - 1, minimal.transition_count()], [FAN_BRANCHES as usize; 2]);
        }
    }
}

#[test]
fn a_simulation_between_two_fans_in_different_orders_is_refuted_in_linear_work() {
    let mut names = Vec::from_iter(1..=2000);
    let mut fan = |extra: &str| {
        Rng::with_seed(extra.len() as u64).shuffle(&mut names);
        let (mut labels, mut triples) = (crate::core::lts::Labels::default(), Vec::new());
        for (branch, name) in (1..).zip(&names) {
            let steps = [(0, "a", branch), (branch, "e", 2000 + branch), (2000 + branch, extra, 0)];
            let own = format!("b{name}");
            let steps = steps.into_iter().chain([(2000 + branch, &*own, 0)]);
            triples.extend(steps.map(|(source, label, target)| (source, labels.intern(label), target)));
        }
        Lts::from_triples(labels, 0, 4001, triples)
    };
    let (left, right) = (fan("c"), fan("dd"));
    assert!(compare(&left, &right, Relation::Preorder(Preorder::Simulation), &linear_work()).unwrap().is_some());
}

#[test]
fn a_fan_is_simulated_by_a_larger_one_in_linear_work() {
    let larger = fan(Some((FAN_BRANCHES, samples::B, 0)));
    assert!(compare(&fan(None), &larger, Relation::Preorder(Preorder::Simulation), &linear_work()).unwrap().is_none());
}

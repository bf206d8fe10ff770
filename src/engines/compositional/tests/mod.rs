//! Every strategy against the literal system: its verdicts, and runs that show what they claim.

pub mod networks;
mod priorities;

use fastrand::Rng;
use mucalc::Property;
use strum::VariantArray;

use super::neighbours::Layout;
use super::planner::{Means, Planner};
use super::pool::Pool;
use super::shape::Meter;
use super::view::View;
use super::{Cache, Congruence, Plan, Reduced};
use crate::algorithms::equiv::{self, Equivalence, Relation};
use crate::algorithms::explore;
use crate::core::lts::{Batch, Labels, Lts, Path, System};
use crate::engines::explicit::formulas::tests::formulas::{self, ANY, Formula, modality, star};
use crate::engines::explicit::formulas::tests::{any_formula, parse, seeds};
use crate::engines::explicit::formulas::{Finding, Wanted, check_lts};
use crate::engines::{Evidence, Failure, Outcome, Question};
use crate::models::frontend::{PathEnd, StandIn, Watch};
use crate::models::model::{LoadOptions, Model};
use crate::models::promela::generated::{self, Construct, Constructs};
use crate::report::End;
use crate::tests::{ask, first_result, literal_lts, only, using};
use crate::{Kind, Limits, Options, Strategy, Verdict};

pub const DEADLOCK_FREE: &str = "[true*] <true> true";

/// The finding, after a check that its evidence is a run of the model.
pub fn try_finding(model: &Model, property: &Property, wanted: Wanted, options: &Options) -> Result<Finding, Failure> {
    let Outcome::Decided(found) = ask(model, Question::Formula { property, wanted }, options)?.outcome else {
        panic!("the model has a run-time error")
    };
    let path = found.evidence.map(|evidence| evidence.path.to_path(&*model.system()));
    path.iter().for_each(|path| assert_is_run(path, &*model.system()));
    Ok(Finding { holds: found.holds, evidence: path.map(|path| Evidence { path, ..Evidence::default() }) })
}

pub fn finding(model: &Model, property: &Property, strategy: Strategy) -> Finding {
    try_finding(model, property, Wanted { witness: true, ..Wanted::default() }, &using(strategy)).unwrap()
}

pub fn equivalent_lts(model: &Model, equivalence: Equivalence, strategy: Strategy) -> (Lts, Plan) {
    let answer = ask(model, Question::Lts(Some(Relation::Equivalence(equivalence))), &using(strategy)).unwrap();
    let Outcome::Lts(lts) = answer.outcome else { panic!("the model has a run-time error") };
    (Lts::clone(&lts), answer.plan.unwrap())
}

pub fn assert_is_run(path: &Path, system: &dyn System) {
    assert!(path.to_run(system).is_some());
    if let Some(start) = path.loop_start {
        let first = start.checked_sub(1).map_or(system.initial(), |step| path.steps[step].1.clone());
        assert!(start < path.steps.len() && path.steps.last().unwrap().1 == first);
    }
}

pub fn ends_in_deadlock(path: &Path, system: &dyn System) -> bool {
    let mut batch = Batch::new(system.width());
    let last = path.steps.last().map_or(system.initial(), |step| step.1.clone());
    system.stepper().successors(&last, &mut batch).is_ok() && batch.is_empty()
}

/// The LTS that has just this run.
pub fn alone(path: &Path, system: &dyn System) -> Lts {
    let (mut labels, count) = (Labels::default(), path.steps.len() as u32);
    let target = |step: u32| path.loop_start.filter(|_| step + 1 == count).map_or(step + 1, |start| start as u32);
    let steps = (0..).zip(&path.steps).map(|(at, step)| (at, labels.intern(system.labels().text(step.0)), target(at)));
    let triples = steps.collect();
    Lts::from_triples(labels, 0, count as usize + 1, triples)
}

pub fn holds_on(lts: &Lts, property: &Property) -> bool {
    check_lts(lts, &[property], Wanted::default(), &Limits::default()).unwrap().findings.remove(0).unwrap().holds
}

pub fn are_equivalent(left: &Lts, right: &Lts, equivalence: Equivalence) -> bool {
    equiv::compare(left, right, Relation::Equivalence(equivalence), &Limits::default()).unwrap().is_none()
}

/// A random network and its LTS, unless that is large.
pub fn small_network(rng: &mut Rng) -> Option<(Model, Lts)> {
    let model = networks::model(rng);
    let lts = literal_lts(&model, 1500).ok()?;
    Some((model, lts))
}

#[test]
fn networks_get_the_literal_verdict() {
    for mut rng in seeds(150) {
        let Some((model, lts)) = small_network(&mut rng) else { continue };
        let invariant = modality(false, star(ANY), formulas::nearly_weak(&mut rng, 2, 0));
        for formula in [any_formula(&mut rng), formulas::nearly_weak(&mut rng, 3, 0), invariant] {
            let property = parse(&formula);
            let expected = holds_on(&lts, &property);
            for strategy in [Strategy::Compositional, Strategy::Symbolic, Strategy::Auto] {
                assert_eq!(finding(&model, &property, strategy).holds, expected, "{formula}");
            }
        }
    }
}

#[test]
fn lifted_runs_refute_by_themselves() {
    let mut counts = [0; 3];
    for mut rng in seeds(200) {
        let model = networks::model(&mut rng);
        let system = model.system();
        let never = modality(false, formulas::regular(&mut rng, 3), Formula::Constant(false)).to_string();
        let ends = ["[true*] mu X . [not \"a\"] X", "[true* . \"b\"] mu X . [tau] X"][rng.usize(..2)];
        for (kind, text) in [DEADLOCK_FREE, &never, ends].into_iter().enumerate() {
            let property = parse(text);
            let Finding { holds: false, evidence } = finding(&model, &property, Strategy::Compositional) else {
                continue;
            };
            let path = evidence.unwrap().path;
            assert!(!holds_on(&alone(&path, &*system), &property), "{text}");
            assert!(kind > 0 || ends_in_deadlock(&path, &*system));
            counts[kind] += usize::from(!path.steps.is_empty());
        }
    }
    assert!(counts.iter().all(|&count| count >= 10), "{counts:?}");
}

#[test]
fn composition_keeps_each_equivalence() {
    for mut rng in seeds(120) {
        let Some((model, lts)) = small_network(&mut rng).filter(|(_, lts)| lts.state_count() < 100) else { continue };
        for &equivalence in Equivalence::VARIANTS {
            let (composed, _) = equivalent_lts(&model, equivalence, Strategy::Compositional);
            assert!(are_equivalent(&composed, &lts, equivalence), "{equivalence}");
        }
    }
}

/// Under a tiny budget most groups fit only within an interface.
#[test]
fn interfaces_keep_the_behaviour_and_the_way_back() {
    let (limits, mut restricted) = (Limits::default(), 0);
    for mut rng in seeds(600) {
        let Some((model, lts)) = small_network(&mut rng) else { continue };
        let parts = model.frontend().components(&Watch::of_events(), &limits).unwrap().unwrap();
        let (flat, system) = (&parts.flat, model.system());
        let view = View::of_all(&flat.labels, Congruence::Divbranching);
        let layout = Layout::new(&flat.nodes, flat.leaves.iter().map(|leaf| leaf.node));
        let mut planner = Planner::new(Pool::of_network(flat, &view, None, &Limits::default()).unwrap(), layout);
        let means = Means { cache: &Cache::default(), meter: &Meter::new(u64::MAX), limits: &limits };
        planner.budget = rng.u64(8..64);
        planner.start(u64::MAX, means).unwrap();
        for _ in 0..8 {
            planner.advance(means).unwrap();
            if planner.restrict(means).unwrap() { restricted += 1 } else { planner.raise_budget() }
        }
        let reduced = Reduced::new(&parts, &view, &planner.pool, &*system);
        assert!(are_equivalent(&explore::build(&reduced, &limits).unwrap().lts, &lts, Equivalence::Divbranching));
        if let Some(path) = explore::search(&reduced, &limits, &|_| true).unwrap().path {
            let lifted = reduced.lift(&path, PathEnd::Stable, &limits).unwrap().run.to_path(&*system);
            assert_is_run(&lifted, &*system);
            assert!(ends_in_deadlock(&lifted, &*system));
        }
    }
    assert!(restricted >= 10, "{restricted}");
}

#[test]
fn promela_gets_the_literal_verdict() {
    use Construct::*;
    let plain = Constructs::only(&[Rendezvous, Buffers, ChannelTests, DStep, Else, Goto, Assertions, Labels]);
    let formulas = [DEADLOCK_FREE, "[true*] <true* . 'a=1'> true", "[true*] mu X . (<true> true and [not 'a=.*'] X)"];
    let mut composed = 0;
    for mut rng in seeds(24) {
        let allowed = if rng.bool() { plain } else { Constructs::ALL.without(&[Ltl, Never]) };
        let text = generated::program(rng.u64(..), allowed);
        let model = generated::try_load(&text, &LoadOptions { observe: vec!["a".into()], ..LoadOptions::default() });
        let model = model.unwrap();
        if literal_lts(&model, 5000).is_err() {
            continue;
        }
        for property in formulas.map(parse) {
            let holds = [Strategy::OnTheFly, Strategy::Compositional, Strategy::Symbolic]
                .map(|how| finding(&model, &property, how).holds);
            assert_eq!([holds[0]; 3], holds, "{text}");
        }
        for kind in [Kind::Deadlock, Kind::Assertions] {
            let holds = [Strategy::OnTheFly, Strategy::Compositional, Strategy::Symbolic].map(|strategy| {
                let result = first_result(&model, &only(kind), &using(strategy));
                composed += usize::from(result.plan.is_some());
                assert!(result.trace.is_none_or(|run| matches!(run.end, End::Stuck { .. } | End::Failure { .. })));
                assert_ne!(result.verdict, Verdict::Inconclusive, "{text}");
                result.verdict
            });
            assert_eq!([holds[0]; 3], holds, "{kind:?}\n{text}");
        }
    }
    assert!(composed >= 10, "{composed}");
}

fn example(name: &str, n: usize, hide: &[&str]) -> Model {
    let hide = hide.iter().map(ToString::to_string).collect();
    let options = crate::LoadOptions { defines: vec![("n".into(), n.to_string())], hide, ..Default::default() };
    Model::load(format!("{}/examples/{name}.fc2", env!("CARGO_MANIFEST_DIR")).as_ref(), &options).unwrap()
}

/// Limits that end a job after `most` polls.
fn polls(most: usize) -> Limits {
    let count = std::sync::atomic::AtomicUsize::new(0);
    Limits::default().with_gate(move || count.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < most)
}

#[test]
fn a_server_takes_its_clients_in_few_groups() {
    let model = example("lock_server", 1000, &[".*"]);
    let (_, plan) = equivalent_lts(&model, Equivalence::Branching, Strategy::Compositional);
    assert!(plan.steps.iter().filter(|step| step.before.states > 700).count() <= 6);
}

#[test]
fn interleaved_hidden_steps_need_no_pairs_of_states() {
    let model = example("tree_arbiter", 9, &[]);
    let lts = literal_lts(&model, u64::MAX).unwrap();
    assert_eq!(equiv::minimize(&lts, Equivalence::Safety, &polls(100)).unwrap().lts.state_count(), 10);
    let preorder = crate::algorithms::equiv::Preorder::WeakTrace;
    assert!(crate::engines::explicit::refines(&*model.system(), &lts, preorder, &polls(300)).unwrap().is_none());
}

#[test]
fn a_shared_counter_is_bounded_by_what_runs_reach_and_widened_where_they_miss_more() {
    // Only one run in millions takes every `up` in a row.
    let climb = "do :: n < TOP -> up: n++ :: n > 0 -> n = 0 :: n = 0 :: n = 0 od";
    for (top, body, verdict) in [
        (1, "do :: atomic { !lock -> lock = 1 }; n++; assert(n == TOP); n--; lock = 0 od".to_owned(), Verdict::Holds),
        (
            20,
            climb.replace("n < TOP -> up: n++", "atomic { lock == 0 && m < TOP -> n++; m++ }; assert(n < TOP)"),
            Verdict::Violated,
        ),
        (
            20,
            climb.replace("n < TOP -> up: n++", "atomic { lock == 0 && m < TOP -> n++; m++ }; assert(n <= TOP)"),
            Verdict::Holds,
        ),
    ] {
        let body = body.replace("n = 0", "d_step { n = 0; m = 0 }").replace("TOP", &top.to_string());
        let model = generated::load(&format!("int n; byte m; bit lock; active [3] proctype p() {{ {body} }}"));
        for strategy in [Strategy::Compositional, Strategy::Symbolic] {
            let result = first_result(&model, &only(Kind::Assertions), &using(strategy));
            assert_eq!(result.verdict, verdict, "{body}");
            assert!(top > 1 || strategy == Strategy::Symbolic || result.plan.is_some());
        }
    }
}

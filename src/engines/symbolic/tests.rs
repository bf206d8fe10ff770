//! The symbolic engine against the explicit ones. The tests of composition hold it to the literal verdict too.

use dashu_int::UBig;

use super::*;
use crate::algorithms::equiv::{self, Equivalence};
use crate::core::lts::{LabelId, Labels, Lts};
use crate::engines::compositional::tests::{
    DEADLOCK_FREE, alone, are_equivalent, assert_is_run, equivalent_lts, finding, holds_on, small_network, try_finding,
};
use crate::engines::explicit::formulas::tests::formulas::{self, ANY, Formula, modality, random_lts, star};
use crate::engines::explicit::formulas::tests::{any_formula, parse, seeds};
use crate::engines::explicit::formulas::{Finding, Wanted, check_lts};
use crate::models::model::Model;
use crate::models::network::{ComponentAction, Composite, Network};
use crate::models::promela::generated::{self, Construct, Constructs};
use crate::tests::{ask, first_result, only, using};
use crate::{Kind, Limits, Options, Strategy, Verdict};

fn census(model: &Model, strategy: Strategy, limits: &Limits) -> Result<Counts<Count>, Failure> {
    Ok(ask(model, Question::Count, &Options::new(strategy, limits))?.counts)
}

const SHORTEST: Wanted = Wanted { witness: true, shortest: true, proof: false };

fn literal_finding(model: &Model, property: &mucalc::Property) -> Result<Finding, Failure> {
    try_finding(model, property, SHORTEST, &Options { literal: true, ..using(Strategy::Symbolic) })
}

/// Cells that `put` fills at one end and `get` empties at the other.
fn pipeline(cells: u32) -> Model {
    cells_with(cells, &[])
}

/// A pipeline if there are no `twins`. Otherwise the cells of each of those fill together, and only the first can be emptied.
fn cells_with(cells: u32, twins: &[[u32; 2]]) -> Model {
    let (mut labels, mut network) = (Labels::default(), Network::default());
    let [fill, empty] = ["fill", "empty"].map(|text| labels.intern(text));
    let cell = network.add_automaton("cell", Lts::from_triples(labels, 0, 2, vec![(0, fill, 1), (1, empty, 0)]));
    let mut row = Composite { components: network.copies(&vec![cell; cells as usize]), ..Composite::default() };
    let part = |component, label| ComponentAction { component, label };
    row.vectors.push(row.labels.intern("put"), [part(0, fill)]);
    let linked = if twins.is_empty() { cells } else { 1 };
    row.vectors.push(row.labels.intern("get"), [part(linked - 1, empty)]);
    (1..linked).for_each(|next| _ = row.vectors.push(LabelId::TAU, [part(next - 1, empty), part(next, fill)]));
    twins.iter().for_each(|both| _ = row.vectors.push(LabelId::TAU, both.map(|cell| part(cell, fill))));
    network.add_composite("pipeline", row);
    Model::from_network("pipeline", network).unwrap()
}

#[test]
fn counts_are_those_of_the_explorer() {
    for mut rng in seeds(200) {
        let Some((model, _)) = small_network(&mut rng) else { continue };
        let [symbolic, explicit] =
            [Strategy::Symbolic, Strategy::OnTheFly].map(|how| census(&model, how, &Limits::default()));
        assert_eq!(symbolic.unwrap(), explicit.unwrap());
    }
}

#[test]
fn promela_has_its_literal_counts_and_shortest_traces() {
    use Construct::*;
    let plain = Constructs::only(&[Rendezvous, Buffers, ChannelTests, Atomic, Run, Else, Goto, Assertions, Labels]);
    let outliving = "init { chan c = [1] of { bit }; run p(c) } proctype p(chan c) { if :: c ! 0 :: c ! 1 :: skip fi }";
    let programs = seeds(16).map(|mut rng| generated::program(rng.u64(..), plain));
    for text in programs.chain([outliving.to_owned()]) {
        let model = generated::load(&text);
        let Ok(explicit) = census(&model, Strategy::OnTheFly, &Limits::default().with_max_states(3000)) else {
            continue;
        };
        assert_eq!(census(&model, Strategy::Symbolic, &Limits::default()).unwrap(), explicit, "{text}");
        for kind in [Kind::Deadlock, Kind::Assertions] {
            let [symbolic, explicit] = [Strategy::Symbolic, Strategy::OnTheFly].map(|strategy| {
                let found = first_result(&model, &only(kind), &Options { literal: true, ..using(strategy) });
                assert_ne!(found.verdict, Verdict::Inconclusive, "{text}");
                found.trace.map_or(Ok((found.states, found.transitions)), |run| Err(run.steps.len()))
            });
            assert_eq!(symbolic, explicit, "{kind:?}\n{text}");
        }
    }
}

#[test]
fn verdicts_are_right_and_finite_traces_are_shortest() {
    for mut rng in seeds(500) {
        let flat = |lts: Lts| (Model::from_lts("flat", lts.clone()), lts);
        let Some((model, lts)) =
            (if rng.bool() { small_network(&mut rng) } else { Some(flat(random_lts(&mut rng, 12))) })
        else {
            continue;
        };
        let formula = any_formula(&mut rng);
        let property = parse(&formula);
        let explicit = check_lts(&lts, &[&property], SHORTEST, &Limits::default()).unwrap().findings.remove(0);
        let found = [literal_finding(&model, &property).unwrap(), explicit.unwrap()];
        assert_eq!(found[0].holds, found[1].holds, "{formula} on {lts:?}");
        let [symbolic, explicit] = found.map(|finding| finding.evidence.unwrap().path);
        assert_is_run(&symbolic, &*model.system());
        if explicit.loop_start.is_none() {
            assert_eq!(
                (symbolic.loop_start, symbolic.steps.len()),
                (None, explicit.steps.len()),
                "{formula} on {lts:?}"
            );
        }
    }
}

#[test]
fn runs_refute_by_themselves() {
    let mut counts = [0; 4];
    for mut rng in seeds(100) {
        let Some((model, _)) = small_network(&mut rng) else { continue };
        let never = modality(false, formulas::regular(&mut rng, 3), Formula::Constant(false)).to_string();
        let often = format!("[{}] mu X . nu Y . ([\"a\"] X and [not \"a\"] Y)", star(ANY));
        for (kind, text) in [DEADLOCK_FREE, &never, "[true*] mu X . [not \"a\"] X", &often].into_iter().enumerate() {
            let property = parse(text);
            let Finding { holds: false, evidence } = finding(&model, &property, Strategy::Symbolic) else { continue };
            assert!(!holds_on(&alone(&evidence.unwrap().path, &*model.system()), &property), "{text}");
            counts[kind] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count >= 5), "{counts:?}");
}

#[test]
fn local_proofs_are_right_and_their_plays_are_won() {
    let (limits, mut found, mut lassos) = (&Limits::default(), [0; 2], 0);
    for mut rng in seeds(600) {
        let Some((model, _)) = small_network(&mut rng) else { continue };
        let (text, flat) = (any_formula(&mut rng), model.frontend().components(&Watch::of_events(), limits));
        let (property, flat) = (parse(&text), flat.unwrap().unwrap().flat);
        let net = &as_net(&flat.automata(), &flat.vectors).unwrap();
        let orders = vec![(0..net.sizes.len()).collect()];
        let reached = Race { net, orders, work: u64::MAX, threads: 1, limits, progress: &|_| () }.run().unwrap();
        let (live, alphabet) =
            (forest::live_events(net, &reached).unwrap(), crate::models::formulas::alphabet(&flat.labels));
        let (space, labels) = (&NetSpace::new(net, &live, &reached), Vec::from_iter(live.keys().map(|label| label.0)));
        let unfolded =
            mucalc::Equations::new(&property, &alphabet).unfold(&alphabet, &labels, 99, || limits.check()).unwrap();
        if unfolded.rules.iter().any(Option::is_none) {
            continue;
        }
        let game = fixpoint::Game::new(space, &unfolded.rules, &[]).unwrap();
        // With little work the inner fixpoints are known only in part. The exact ones must not be in the cache by then.
        let proofs =
            [16, 128, 1024, 1 << 16].map(|work| local::Local::prove(&game, unfolded.root, work, limits).unwrap());
        let exact = game.solve(mucalc::Player::Refuter).unwrap();
        for proof in proofs.into_iter().flatten() {
            let (player, play) = (proof.player, proof.play(unfolded.root).unwrap());
            assert!(play.visits.iter().all(|visit| exact.wins(player, visit.place, &visit.state)), "{text}");
            for [from, to] in play.visits.array_windows() {
                let is_step = |(target, steps): &(usize, _)| {
                    let successors = space.successors(&from.state, steps, &mut { u64::MAX }).unwrap();
                    *target == to.place && successors.iter().any(|it| it.1 == to.state)
                };
                let stays = from.state == to.state && game.rule(from.place).here.contains(&to.place);
                assert!(if to.by.is_some() { game.steps[from.place].iter().any(is_step) } else { stays }, "{text}");
            }
            let last = play.visits.last().unwrap();
            if let Some(cycle) = play.returns_to.map(|start| &play.visits[start..]) {
                assert_eq!((cycle[0].place, &cycle[0].state), (last.place, &last.state));
                assert_eq!(
                    cycle.iter().map(|it| game.rule(it.place).rank).min().unwrap().winner(),
                    Some(player),
                    "{text}"
                );
                lassos += 1;
            } else {
                assert_ne!(game.rule(last.place).owner, player, "{text}");
            }
            found[player as usize] += 1;
        }
    }
    assert!(found.iter().all(|&count| count > 200) && lassos > 30, "{found:?} {lassos}");
}

#[test]
fn quotients_are_minimal_and_equivalent() {
    for mut rng in seeds(80) {
        let Some((model, lts)) = small_network(&mut rng).filter(|(_, lts)| lts.state_count() < 200) else { continue };
        for equivalence in [Equivalence::Strong, Equivalence::Branching, Equivalence::Divbranching] {
            let (quotient, _) = equivalent_lts(&model, equivalence, Strategy::Symbolic);
            let least = equiv::minimize(&lts, equivalence, &Limits::default()).unwrap().lts;
            let size = |lts: &Lts| (lts.state_count(), lts.transition_count());
            assert!(size(&quotient) == size(&least) && are_equivalent(&quotient, &lts, equivalence), "{equivalence}");
        }
    }
}

#[test]
fn data_is_unfolded_as_far_as_the_verdict_needs() {
    let bounded = |bound: u32| {
        parse(format!("nu X (n : nat := 0) . (n <= {bound} and [\"put\"] X(n + 1) and [not \"put\"] X(n))"))
    };
    let path = literal_finding(&pipeline(1), &bounded(150)).unwrap().evidence.unwrap().path;
    assert_eq!(path.steps.len(), 301);
    let undefined = parse("mu X (n : nat := 0) . <\"put\"> X(1 div n)");
    assert!(matches!(literal_finding(&pipeline(2), &undefined), Err(Failure::Input(_))));
}

#[test]
fn a_long_trace_is_found_by_chaining() {
    let found = finding(&pipeline(52), &parse("[true* . \"get\"] false"), Strategy::Symbolic);
    assert!(!found.holds && found.evidence.unwrap().path.steps.len() > 52);
}

#[test]
fn thousands_of_levels_give_exact_counts() {
    let counted = census(&pipeline(1000), Strategy::Symbolic, &Limits::default()).unwrap();
    assert_eq!((&counted.states.0, &counted.transitions.0), (&(UBig::ONE << 1000), &(UBig::from(1003u32) << 998)));
    assert_eq!(serde_json::to_string(&[&counted.states, &Count::from(7)]).unwrap(), format!("[{},7]", counted.states));
}

#[test]
fn invariants_prove_freedom_from_deadlock_where_the_diagrams_give_up() {
    // The matchings of a random graph are a large diagram in every order.
    let mut rng = fastrand::Rng::with_seed(0);
    let twins = Vec::from_iter((0..300).map(|_| [rng.u32(..80), rng.u32(80..160)]));
    let (model, coverage) = (cells_with(160, &twins), &crate::models::coverage::Coverage::default());
    let answer = |literal| {
        let (options, limits) = (&Options { literal, ..Options::default() }, &Limits::default());
        let task = Task { model: model.frontend(), options, limits, splits: &Default::default(), hint: &|_| () };
        Symbolic { work: 0 }.answer(&Question::Errors { deadlock: true, assertions: true, coverage }, &task)
    };
    let Answer { outcome, plan, .. } = answer(false).unwrap();
    assert!(matches!(outcome, Outcome::Decided(finding) if finding.holds) && plan.unwrap().by_invariants);
    assert!(matches!(answer(true), Err(Failure::Stopped(Stop::Budget))));
}

#[test]
fn a_limit_gives_no_verdict() {
    let limited =
        [(Limits::new(Some(Duration::ZERO), None), Stop::Timeout), (Limits::new(None, Some(1 << 16)), Stop::Memory)];
    for (limits, expected) in limited {
        assert!(
            matches!(census(&pipeline(500), Strategy::Symbolic, &limits), Err(Failure::Stopped(stop)) if stop == expected)
        );
    }
}

#[test]
fn dead_nodes_are_collected_and_a_full_store_is_a_limit() {
    let (model, limits) = (pipeline(16), Limits::default());
    let flat = model.frontend().components(&Watch::of_events(), &limits).unwrap().unwrap().flat;
    let (leaves, vectors) = (flat.automata(), &flat.vectors);
    let encoding = Encoding::new(&leaves, vectors);
    let classes = |capacity| {
        diagram::with_capacity(capacity, 32 + quotient::EXTRA_LEVELS, u64::MAX, &limits, |dd| {
            let space = Space::new(dd, &encoding, &leaves, vectors)?;
            Ok(quotient::quotient(&space, Congruence::Branching, &flat.labels, &limits)?.state_count())
        })
    };
    assert_eq!([classes(1 << 14), classes(1 << 7)], [Ok(17), Err(Stop::Memory)]);
}

#[test]
fn auto_counts_what_no_search_can() {
    let limits = Limits::new(None, Some(4 << 30));
    assert_eq!(census(&pipeline(70), Strategy::Auto, &limits).unwrap().states.0, UBig::ONE << 70);
}

#[test]
fn a_fixpoint_takes_its_loops_in_every_order() {
    for steps in ["a b c", "b a c", "a b a b a c", "b b a a c"].map(|word| Vec::from_iter(word.split(' '))) {
        let mut labels = Labels::default();
        let triples = (0..).zip(&steps).map(|(state, label)| (state, labels.intern(label), state + 1)).collect();
        let model = Model::from_lts("word", Lts::from_triples(labels, 0, steps.len() + 1, triples));
        for (formula, holds) in [
            (r#"mu X . (<"c"> true or <"a"> X or <"b"> (X and <true> true))"#, true),
            (r#"nu X . (["c"] false and ["a"] X and ["b"] (X or [true] false))"#, false),
        ] {
            assert_eq!(finding(&model, &parse(formula), Strategy::Symbolic).holds, holds, "{formula} on {steps:?}");
        }
    }
}

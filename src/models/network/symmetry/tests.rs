//! The quotient against the literal product, on networks that are symmetric, or are so in all but one place.

use super::super::tests::lazy::{counters, lazily};
use crate::algorithms::explore;
use crate::models::frontend::{Frontend, PathEnd, Preserve, Purpose, Watch};
use crate::models::promela::generated::seeds;
use crate::models::symmetry::Request;
use crate::tests::symmetry::{compare_check, compare_verify, rests_on_one_case};
use crate::tests::{literal_lts, only};
use crate::{Fairness, Kind, Limits, LoadOptions, Model, Verify};

const CLIENT: &[&str] = &[
    "edge behav 0 -> 1",
    "edge behav 1 -> 0",
    "edge behav 1 -> 2",
    "edge behav 2 -> 0",
    "edge behav 2 -> 1",
    "edge behav 3 -> 2",
    "edge behav tau -> 0",
];
const SERVER: &[&str] = &[
    "edge hook when(length(q) < 2) hook next(q=append(q,k)) behav 0&k -> 0",
    "edge hook when(length(q) > 0) hook next(q=tail(q), who=head(q)) behav 1&head(q) -> 0",
    "edge hook when(k <> who) hook next(who=k) behav 0&k -> 0",
    "edge hook when(k = who) hook next(who=0) behav 1&k -> 0",
    "edge hook when(count < n) hook next(count=count+1) behav 0&k -> 0",
    "edge hook when(count > 0) hook next(count=count-1) behav 1&k -> 0",
];
const VECTORS: &[&str] = &[
    "edge behav 2&k < 2$(1&k) -> 0",
    "edge behav 2&k < 3$(1&k), 2$all(1&j, when(j <> k)) -> 0",
    "edge hook when(j <> k) behav 2&k < 2$(1&k), 3$(1&j) -> 0",
    "edge behav tau < 3$(1&k) -> 0",
];
const ODD_SERVER: &[&str] = &[
    "edge hook when(k > who) hook next(who=k) behav 1&k -> 0",
    "edge hook when(k = 2) hook next(who=0) behav 1&k -> 0",
    "edge hook next(who=3) behav 0&k -> 0",
    "edge hook next(count=k) behav 0&k -> 0",
];
const ODD_VECTORS: &[&str] = &[
    "edge behav 2&1 < 3$(1&1) -> 0",
    "edge hook when(j = k + 1) behav 2&k < 2$(1&k), 3$(1&j) -> 0",
    "edge behav 2&k < 3$(1&k), 2$all(1&j, when(j > k)) -> 0",
    "edge behav 2&k < 2$(1&k), (1&1)$2 -> 0",
];
const FORMULAS: &[&str] = &[
    "[true* . { ask ... } . { ask ... } . { ask ... }] false",
    "[true* . { ask !1 } . (not { get !1 })* . { ask !1 }] false",
    "[true*] FAIRLY ({ get !2 })",
    "[true* . { ask ?m:nat }] <true* . { get !m }> true",
    "forall m:nat among { 1 ... n } . [true* . { ask !m } . (not { get !m })* . { act !m }] false",
    "<true* . { act ?m:nat where m > 3 }> true",
    "INEVITABLE_IF_STRONGLY_FAIR_TO_EACH ({ get !1 }, m, 1, n, { ... !m })",
    "INEVITABLE_IF_WEAKLY_FAIR ({ get ... })",
    "[true*] (`Server.who = 2` implies <true* . { get ... }> true)",
    "<true*> (`Client(1)@b` and `length(Server.q) = 0`)",
];

fn network(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pick =
        |pool: &[&str], count| Vec::from_iter((0..count).map(|_| pool[random.usize(..pool.len())])).join(" ");
    let [a, b, c] = ["a", "b", "c"]
        .map(|name| format!(r#"struct "{name}" edges 3 {} {}"#, CLIENT[usize::from(name != "a")], pick(CLIENT, 2)));
    let server = [pick(SERVER, 2), pick(if seed % 4 == 1 { ODD_SERVER } else { SERVER }, 1)].join(" ");
    let vectors = [pick(VECTORS, 1), pick(if seed % 4 == 3 { ODD_VECTORS } else { VECTORS }, 1)].join(" ");
    format!(
        r#"nets 3 hook "main">0 hook n=5 hook k=set(1,n) hook j=set(1,n)
        net 1 behavs 4 :0 "ask" :1 "get" :2 "left" :3 "right" struct "Client" hook "automaton" vertice 3
          vertex 0 {a} vertex 1 {b} vertex 2 {c}
        net 2 behavs 2 :0 "put"&k :1 "take"&k struct "Server" hook "automaton" hook var(q=_, who=0, count=0) vertice 1
          vertex 0 edges 3 {server}
        net 0 behavs 3 :0 "ask"&k :1 "get"&k :2 "act"&k struct "Shop" struct _< 1&n, 2 hook "synch_vector" vertice 1
          vertex 0 edges 4 edge behav 0&k < 0$(1&k), (0&k)$2 -> 0 edge behav 1&k < 1$(1&k), (1&k)$2 -> 0 {vectors}"#
    )
}

#[test]
fn generated_networks_keep_their_verdicts() {
    let compare = |seed: u64, text: &str| {
        let model = Model::parse("shop.fc2", text, &LoadOptions::default()).unwrap();
        if literal_lts(&model, 3000).is_err() {
            return 0;
        }
        let ltl = ["[] <> { get ... }", "[] ({ ask !1 } -> <> { get !1 })"][seed as usize / 4 % 2].to_owned();
        let fairness = [None, Some(Fairness::Weak), Some(Fairness::Strong)][seed as usize % 3];
        let queries = [only(Kind::Deadlock), Verify { formulas: vec![ltl], fairness, ..Verify::default() }];
        let formulas = (0..2).map(|at| FORMULAS[(seed as usize / 2 + 5 * at) % FORMULAS.len()]);
        let checked = formulas.filter(|formula| compare_check(&model, formula, seed.is_multiple_of(5))).count();
        checked + queries.iter().filter(|query| compare_verify(&model, query)).count()
    };
    let compare = |seed| {
        let text = network(seed);
        std::panic::catch_unwind(|| compare(seed, &text)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = seeds(60).map(compare).sum();
    assert!(used > 40, "{used}");
}

#[test]
fn a_lazy_leaf_that_queues_ids_is_symmetric_by_its_text() {
    let described = |serves| lazily(&counters(6, serves)).symmetries().swap_remove(0);
    assert_eq!(described("length(q) > 0"), "6 leaves Client, symmetric");
    assert_eq!(described("length(q) > 0 and head(q) <> 2"), "6 leaves Client, symmetric but for Client(2)");
    assert!(described("length(q) > 0 and head(q) < 3").contains("not shown symmetric: Shop/Queue(1) tells them apart"));

    let (watch, limits) = (Watch::default(), Limits::default());
    let purpose = Purpose { preserve: Preserve::Errors, ..Purpose::literal(&watch) };
    let mut found = Vec::new();
    for model in [counters(6, "length(q) > 0"), counters(4, "length(q) > 4")].map(|text| lazily(&text)) {
        model.lend_quotient(&purpose, Request::default(), &mut |quotient| {
            let searched = explore::search(quotient.system, &limits, &|_| true).unwrap();
            let run = searched.path.map(|path| quotient.system.lift(&path, PathEnd::Stable, &limits).unwrap().run);
            found.push((searched.counts.states, run.map(|run| run.to_path(&*model.system()).steps.len())));
        });
    }
    // The ways to give two queues at most 6 clients.
    assert_eq!(found[0], (28, None));
    assert_eq!(found[1].1, Some(4));
}

#[test]
fn a_lazy_leaf_that_keeps_ids_in_a_set_is_not_taken_for_symmetric() {
    let text = counters(5, "length(q) > 0");
    assert!(lazily(&text).has_symmetry());
    let with_set = text.replace("var(q=_)", "var(q=_, last=0)").replace("q=append(q,k)", "q=append(q,k), last=enum(k)");
    assert!(!lazily(&with_set).has_symmetry());
}

/// Philosophers and forks. `extra` is one more vector.
fn ring(extra: &str) -> Model {
    let text = format!(
        r#"nets 3 hook "main">0 hook n=3 hook k=set(1,n)
        net 1 behavs 4 :0 "eat" :1 "left" :2 "right" :3 "drop" struct "Phil" hook "automaton" vertice 4
          vertex 0 edges 1 edge behav 1 -> 1 vertex 1 edges 1 edge behav 2 -> 2
          vertex 2 struct "ready" edges 1 edge behav 0 -> 3 vertex 3 edges 1 edge behav 3 -> 0
        net 2 behavs 2 :0 "take" :1 "drop" struct "Fork" hook "automaton" vertice 2
          vertex 0 edges 1 edge behav 0 -> 1 vertex 1 edges 1 edge behav 1 -> 0
        net 0 behavs 2 :0 "eat"&k :1 "done"&k struct "Table" struct _< 1&n, 2&n hook "synch_vector" vertice 1
          vertex 0 edges 5 edge behav 0&k < 0$(1&k) -> 0 edge behav tau < 1$(1&k), 0$(2&k) -> 0
            edge behav tau < 2$(1&k), 0$(2&((k mod n)+1)) -> 0
            edge behav 1&k < 3$(1&k), 1$(2&k), 1$(2&((k mod n)+1)) -> 0 {extra}"#
    );
    Model::parse("table.fc2", &text, &LoadOptions::default()).unwrap()
}

#[test]
fn a_ring_is_checked_for_one_place_unless_a_vector_is_odd() {
    let properties = [
        "[true* . { eat !m } . (not { done !m })* . { eat !(m mod n) + 1 }] false",
        "[true*] not (`Phil(m)@ready` and `Phil((m mod n) + 1)@ready`)",
    ];
    let extras = [
        ("edge behav 0&k < 0$(1&k) -> 0", [true, true]),
        ("edge behav tau < 2$(1&2) -> 0", [false, false]),
        ("edge behav 0&3 < 0$(1&2) -> 0", [false, false]),
    ];
    for (extra, expected) in extras {
        let is_reduced = |property| {
            let (model, property) = (ring(extra), format!("forall m:nat among {{ 1 ... n }} . {property}"));
            compare_check(&model, &property, false);
            rests_on_one_case(&model, &property)
        };
        assert_eq!(properties.map(is_reduced), expected, "{extra}");
    }
}

#[test]
fn the_sizes_of_the_orbits_add_up_to_the_literal_counts() {
    let limits = Limits::default().with_max_states(4000);
    let is_compared = |model: &dyn Frontend, text: &str| {
        let Ok(literal) = explore::count(&*model.system(), &limits) else { return false };
        model
            .count_by_symmetry(&limits)
            .unwrap()
            .inspect(|counts| assert_eq!(*counts, literal.into(), "{text}"))
            .is_some()
    };
    let parsed = |text: &String| Model::parse("shop.fc2", text, &LoadOptions::default()).unwrap();
    let compared = seeds(60).map(network).filter(|text| is_compared(parsed(text).frontend(), text)).count();
    assert!(compared > 10, "{compared}");
    let text = counters(4, "length(q) > 0");
    assert!(is_compared(&lazily(&text), &text));
}

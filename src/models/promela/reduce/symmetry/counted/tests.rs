//! Counted states against sorted ones, and their verdicts against the literal ones.

use super::super::lend::with_sorted;
use super::super::tests::{compare, with_error_quotient};
use super::*;
use crate::algorithms::explore;
use crate::core::lts::Relabelling;
use crate::models::frontend::{Actors, Preserve, Purpose, Watch};
use crate::models::promela::generated::{self, compile};
use crate::models::symmetry::Request;

/// Statements of a process whose index is `ME`. The last ones make some states more than their counts.
const STATEMENTS: &[&str] = &[
    "atomic { n < 3 -> n++ }",
    "atomic { n > 0 -> n-- }",
    "own = n; n = (own + 1) % 3",
    "own = 1 - own",
    "ghost++; assert(ghost < 4); ghost--",
    "assert(n < 3 || !f)",
    "if :: f -> own = 1 :: else -> f = 1 fi",
    "flag[ME] = !flag[ME]",
    "meet ! own",
    "meet ? own",
    "if :: meet ! 1 :: meet ? f fi",
    "if :: meet ! 0 :: else -> f = !f fi",
    "atomic { meet ? own; if :: meet ! own :: else -> n = 3 fi }",
    "queue ! 1",
    "queue ? own",
    "box[ME] ! 1; box[ME] ? own",
    "timeout -> f = 0",
    "d_step { n = 0; for (i : 0 .. N - 1) { n = n + flag[i] } }; flag[ME] = 1",
    "d_step { for (i : 0 .. N - 1) { flag[i] = 0 } }; flag[ME] = 1",
    "progress: f = 0",
    "ids ! ME",
    "ids ? i; f = (i == ME)",
    "atomic { f -> do :: skip :: n == 0 -> break od }; skip",
];
const OTHERS: &[&str] =
    &["meet ! f", "meet ? f", "queue ? f", "queue ! 0", "n = 0", "timeout -> n = 1", "assert(ghost < 5)"];
const FORMULAS: &[&str] =
    &["[] (n < 3)", "[] <> (n == 0)", "[] (f -> <> !f)", "[] <> flag[1]", "[] (ghost < 2)", "<> timeout"];
const PROPERTIES: &[&str] = &[
    "[true* . { top ... } . { top ... } . { meet ... }] false",
    "[true*] FAIRLY ({ top !2 })",
    "[true* . { top !1 } . (not { top !1 })* . { queue ... }] `n < 2`",
    "INEVITABLE_IF_WEAKLY_FAIR ({ top !1 })",
];

fn program(seed: u64) -> String {
    let mut pick = generated::picker(seed);
    let shape = pick(&["do :: A :: B :: C od", "do :: A; B :: C od", "do :: A; B; C od", "A; B; C"]);
    let part = |body: String, name: &str| {
        body.replace(name, &pick(STATEMENTS).replace("progress", &format!("progress{}", name.to_lowercase())))
    };
    let body = ["A", "B", "C"].into_iter().fold(shape.to_owned(), part);
    let (head, init, me) = match pick(&["active", "run"]) {
        "run" => ("proctype P(byte me)", "init { byte k; atomic { for (k : 0 .. N - 1) { run P(k) } } }", "me"),
        _ => ("active [N] proctype P()", "", "_pid"),
    };
    let count = if init.is_empty() { pick(&["0", "1", "2"]) } else { "0" };
    format!(
        "#define N {}\n#define ME {me}
        byte n, ghost; bit f, flag[N] = {}; chan meet = [0] of {{ bit }}; chan queue = [1] of {{ bit }};
        chan ids = [0] of {{ byte }}; chan box[N] = [1] of {{ bit }};
        {head} {{ byte own, i; top: {body} }}
        active [{count}] proctype Q() {{ end: do :: {} :: {} od }}
        {init}
        ltl p {{ {} }}",
        pick(&["5", "6"]),
        pick(&["0", "0", "{ 1, 0, 1, 0, 0 }"]),
        pick(OTHERS),
        pick(OTHERS),
        pick(FORMULAS),
    )
}

/// Each state has the successors of the representative that it stands for, in their order.
fn check_isomorphism(counted: &Counted<'_>) {
    let (mut own, mut sorted, mut translator) = (counted.stepper(), counted.sorted.stepper(), Translator::new(counted));
    let (mut states, mut next) = (IndexSet::from([counted.initial()]), 0);
    assert_eq!(*translator.expand(&states[0]), *counted.sorted.initial());
    while let Some(state) = states.get_index(next).filter(|_| next < 1500) {
        let (mut found, mut wanted) = (Batch::new(counted.width()), Batch::new(counted.sorted.width()));
        let halt = own.successors(state, &mut found);
        if counted.misfit.get().is_some() {
            return;
        }
        assert_eq!(halt, sorted.successors(translator.expand(state), &mut wanted));
        if halt.is_ok() {
            let expanded = Vec::from_iter(found.iter().map(|(label, it)| (label, State::from(translator.expand(it)))));
            assert_eq!(expanded, Vec::from_iter(wanted.iter().map(|(label, it)| (label, State::from(it)))));
            states.extend(found.iter().map(|(_, it)| State::from(it)));
        }
        next += 1;
    }
}

#[test]
fn counting_is_sorting_in_another_form() {
    let runs = Preserve::Runs { ignores_hidden_steps: true, has_cycles: true };
    let purposes = [
        (Watch::default(), Preserve::Errors),
        (Watch::of_events(), Preserve::Branching { ignores_hidden_steps: true, has_cycles: false }),
        (Watch { actors: Actors::Some(vec![1]), ..Watch::default() }, runs),
    ];
    let mut counted = 0;
    for seed in generated::seeds(240) {
        let (text, (watch, preserve)) = (program(seed), &purposes[seed as usize % purposes.len()]);
        let check = std::panic::AssertUnwindSafe(|| {
            let (model, purpose) = (compile(&text), Purpose { preserve: *preserve, ..Purpose::literal(watch) });
            let question = (&purpose, &[][..], Request::default());
            with_sorted((&model, model.max_slots), question, &Relabelling::default(), |sorted, _| {
                lend(sorted, &mut check_isomorphism)
            })
        });
        let is_counted = std::panic::catch_unwind(check).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"));
        counted += usize::from(is_counted == Some(true));
    }
    assert!(counted > 100, "{counted}");
}

#[test]
fn a_step_that_clears_a_local_array_moves_every_member() {
    let model = compile(
        "byte who; chan ask = [0] of { byte };
        active [9] proctype P() { do :: ask ! _pid od }
        active proctype S() {
            do
            :: skip; bit seen[9];
               do :: atomic { ask ? who -> if :: seen[who] :: else -> seen[who] = 1 fi } :: break od
            od
        }",
    );
    assert_eq!(with_error_quotient(&model, |sorted| lend(sorted, &mut check_isomorphism)), Some(true));
}

#[test]
fn a_dead_array_whose_initialiser_is_needed_starts_as_zeros() {
    for globals in ["byte a = 4, b = 2, t; byte dead[9] = a / b", "byte dead[9] = 2, t = dead[0]"] {
        let model = compile(&format!(
            "{globals};
            active [9] proctype P() {{
                bit x; do :: atomic {{ x = !x; t = (t + 1) % 5; assert(x < 2) }} :: t == 4 -> dead[_pid] = 1 od
            }}"
        ));
        assert_eq!(with_error_quotient(&model, |sorted| lend(sorted, &mut check_isomorphism)), Some(true));
    }
}

#[test]
fn counted_programs_keep_their_verdicts() {
    let compare = |seed| {
        let (text, properties) = (program(seed), [PROPERTIES[seed as usize % PROPERTIES.len()]]);
        std::panic::catch_unwind(|| compare(&text, &properties)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(60).map(compare).sum();
    assert!(used > 30, "{used}");
}

#[test]
fn the_width_does_not_grow_with_the_members() {
    let searched = |count: usize| {
        let text = format!("short n; active [{count}] proctype P() {{ do :: n++; assert(n <= {count}); n-- od }}");
        let mut found = None;
        let search =
            &mut |it: &Counted<'_>| found = Some((it.width(), explore::count(it, &Limits::default()).unwrap().states));
        assert_eq!(with_error_quotient(&compile(&text), |sorted| lend(sorted, search)), Some(true));
        found.unwrap()
    };
    assert_eq!(searched(200), (searched(20).0, 202 * 201 / 2));
}

#[test]
fn a_search_that_runs_out_of_counters_gets_more() {
    let model = compile("active [8] proctype P() { byte x; do :: x = (x + 1) % 12; x < 20 od }");
    let mut results = Vec::new();
    let search =
        &mut |it: &Counted<'_>| results.push(explore::count(it, &Limits::default().with_max_states(3000)).err());
    assert_eq!(with_error_quotient(&model, |sorted| lend(sorted, search)), Some(true));
    assert!(matches!(results[..], [Some(Stop::Capacity(Capacity::LocalStates)), .., None | Some(Stop::Budget)]));
}

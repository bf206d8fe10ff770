//! The quotient against the literal system, on programs that are symmetric, or are so in all but one place.

mod broadcasts;
mod overtaking;
mod rotations;
mod values;

use std::collections::BTreeSet;

use super::super::Reduction;
use super::lend::with_sorted;
use super::quotient::Sorted;
use super::*;
use crate::algorithms::explore;
use crate::core::lts::{Batch, Relabelling, State, System};
use crate::models::frontend::{Preserve, Purpose, Watch};
use crate::models::promela::generated::{self, compile, load};
use crate::models::symmetry::Request;
use crate::tests::symmetry::{compare_check, compare_verify};
use crate::tests::{literal_lts, only, using, verified};
use crate::{Fairness, Kind, Limits, Stop, Strategy, Verdict, Verify};

/// Statements of a family whose first pid is `F`.
const SYMMETRIC: &[&str] = &[
    "atomic { owner == NONE -> owner = _pid }",
    "atomic { owner == _pid -> owner = NONE }",
    "last = _pid",
    "seen = last",
    "if :: seen == _pid -> f = !f :: else fi",
    "flag[_pid - F] = !flag[_pid - F]",
    "atomic { last != NONE -> flag[last - F] = 0 }",
    "atomic { next[_pid - F] = last; last = _pid }",
    "atomic { next[_pid - F] != NONE -> last = next[_pid - F]; next[_pid - F] = NONE }",
    "queue ! _pid",
    "queue ? seen",
    "queue ?? eval(_pid)",
    "meet ! _pid",
    "meet ? seen",
    "atomic { meet ? last; f = 1 }",
    "box[_pid - F] ! 1",
    "box[_pid - F] ? _",
    "d_step { last != NONE && nfull(box[last - F]) -> box[last - F] ! 0 }",
    "post ! box[_pid - F]",
    "atomic { post ? reply; reply ! 1 }",
    "n = (n + 1) % 3",
    "assert(n < 2 || owner != _pid)",
    "assert(!f || last != _pid)",
    "atomic { f -> do :: skip :: n == 0 -> break od }; skip",
    "slot[_pid - F].used = 1; slot[_pid - F].from = last",
    "if :: slot[_pid - F].from == last -> n = 1 :: else fi",
    "timeout -> f = 0",
    "if :: last != NONE && P[last]@top -> f = 1 :: else fi",
    "d_step { for (i : 0 .. N - 1) { if :: i != _pid - F -> flag[i] = 0 :: else fi } }",
    "atomic { n = 0; for (i : 0 .. N - 1) { n = n + flag[i] }; n = n % 3 }",
    "atomic { f = 1; for (i : 0 .. N - 1) { f = f && next[i] != _pid } }",
    "select (seen : F .. F + N - 1); last = seen",
    "atomic { select (seen : F .. F + N - 1); flag[seen - F] = 1 }",
    "if :: queue ! F :: queue ! F + 1 :: queue ! F + 2 :: queue ! F + 3 :: queue ! F + N - 1 fi",
];

/// Each sets some processes apart, or all.
const ODD: &[&str] = &[
    "if :: _pid == F + 1 -> n = 2 :: else fi",
    "if :: last < _pid -> f = 1 :: else fi",
    "flag[(_pid + 1) % N] = 1",
    "flag[2] = 1",
    "last = F + 3",
    "if :: _pid -> f = 0 :: else -> f = 1 fi",
    "queue !! _pid",
    "queue ? 2",
    "if :: table[_pid - F] -> n = 2 :: else fi",
    "if :: boss == _pid -> n = 2 :: else fi",
    "few[_pid - F] = 1; f = few[_pid - F]",
    "tiny = _pid; f = (tiny == _pid)",
    "wide = 258; last = wide",
    "n = _pid % 3",
    "f = (_nr_pr == N)",
    "f = (_last == 2)",
    "f = P[F + 2]@top",
    "f = P@top",
    "box[1] ! 1",
    "f = (box[_pid - F] > box[0])",
    "f = (last + 1 == _pid)",
    "d_step { for (i : 0 .. N - 1) { if :: flag[i] -> last = i + F :: else fi } }",
    "d_step { for (i : 0 .. N - 1) { flag[i] = !flag[_pid - F] } }",
    "d_step { for (i : 0 .. N - 2) { flag[i] = 1 } }",
    "atomic { for (i : 0 .. N - 1) { if :: !f -> flag[i] = 1; f = 1 :: else fi } }",
    "for (i : 0 .. N - 1) { flag[i] = 1 }",
    "select (last : F .. F + N - 1)",
    "select (seen : F + 1 .. F + N - 1); last = seen",
];

const SERVER: &[&str] = &[
    "queue ? who; served[who - F] = !served[who - F]; f = served[who - F]",
    "meet ? who; box[who - F] ! 1",
    "post ? back; back ! 0",
    "owner = NONE",
    "who = last; assert(who == NONE || who != owner || n == 0)",
];

const FORMULAS: &[&str] = &[
    "[] (n < 2)",
    "[] <> (n == 0)",
    "<> [] !f",
    "[] (f -> <> !f)",
    "[] <> P[F]@top",
    "[] (flag[1] -> <> (last != F + 1))",
    "[] (owner == NONE || owner != last)",
    "[] (f -> X f)",
];

/// Over the labels `top`, and the events of the channels.
const PROPERTIES: &[&str] = &[
    "[true* . { top ... } . { top ... } . { queue ... }] false",
    "[true* . { top !F } . (not { top ... })* . { top !F }] false",
    "[true*] FAIRLY ({ top !F + 1 })",
    "<true* . { queue !2 } . true* . { box[1] ... }> true",
    "[true* . { top ?k:nat }] <true* . { top !k }> true",
    "[true* . { meet ?k:nat where k > 2 }] `f`",
    "<true* . 'box.[01].*'> `n == 0`",
    "forall k:nat among { F ... F + N - 1 } . [true* . { top !k } . { top !k } . { top !k }] false",
    "INEVITABLE_IF_WEAKLY_FAIR_TO_EACH ({ top !F }, k, F, F + N - 1, { ... !k })",
    "INEVITABLE_IF_WEAKLY_FAIR ({ top !F })",
    "[true*] <true* . { post ... }> true",
    "<true*> [true] false",
];

fn program(seed: u64) -> String {
    let mut pick = generated::picker(seed);
    let mut body = [pick(SYMMETRIC), pick(SYMMETRIC), pick(SYMMETRIC)];
    if seed % 2 == 1 {
        body[seed as usize / 2 % 3] = pick(ODD);
    }
    let [a, b, c] = body;
    let shapes = ["do :: A :: B :: C od", "do :: A; B :: C od", "do :: A; B; C od", "if :: A :: B fi; C", "A; B; C"];
    let body = pick(&shapes).replace('A', a).replace('B', b).replace('C', c);
    let (count, place) = (pick(&["1", "1", "2"]), pick(&["before", "after", "none"]));
    let server = format!(
        "active [{count}] proctype S() {{ byte who; bit served[N]; chan back; end: do :: {} :: {} od }}",
        pick(SERVER),
        pick(SERVER)
    );
    let at = |wanted| if place == wanted { &server[..] } else { "" };
    let (first, before, after) = (if place == "before" { count } else { "0" }, at("before"), at("after"));
    let (first, start, init) = match (pick(&["active", "run"]), place) {
        ("run", "none") => ("1", "", "init { byte k; atomic { for (k : 1 .. N) { run P() } } }"),
        _ => (first, "active [N]", ""),
    };
    let own = pick(&["chan reply", "chan reply", "chan reply; chan own = [1] of { bit }"]);
    let body = if own.contains("own") { body.replace("box[_pid - F]", "own") } else { body };
    format!(
        "#define N {}\n#define F {first}\n#define NONE 255
        typedef Slot {{ bit used; byte from = NONE }}
        byte owner = NONE, last = {}, next[N] = NONE, n, boss = 2; bit f, flag[N], few[N - 1], table[N] = {{ 0, 1, 0 }};
        unsigned tiny : 2; short wide; Slot slot[N];
        chan queue = [2] of {{ byte }}; chan meet = [0] of {{ byte }}; chan post = [1] of {{ chan }};
        chan box[N] = [1] of {{ bit }};
        {before}
        {start} proctype P() {{ byte seen = NONE, i; {own}; top: {body} }}
        {after} {init}
        ltl p {{ {} }}",
        pick(&["4", "5"]),
        pick(&["NONE", "NONE", "F"]),
        pick(FORMULAS),
    )
}

pub(super) fn with_error_quotient<T>(model: &Promela, search: impl FnOnce(&Sorted<'_>) -> T) -> Option<T> {
    let watch = Watch { assertions: true, ..Watch::default() };
    let purpose = Purpose { preserve: Preserve::Errors, ..Purpose::literal(&watch) };
    let request = Request { may_add_failures: true, ..Request::default() };
    with_sorted((model, model.max_slots), (&purpose, &[], request), &Relabelling::default(), |system, _| search(system))
}

/// On a random walk, permuting and stepping commute, and both ways to sort agree.
fn check_automorphisms(quotient: &Sorted<'_>, seed: u64) {
    let Reduction { literal, liveness: Some((_, liveness)), .. } = quotient.reduced.reduction else { unreachable!() };
    let system = literal.system().with_mode(quotient.reduced.inner.mode);
    let (mut stepper, mut random) = (system.stepper(), fastrand::Rng::with_seed(seed));
    let mut successors = |state: &[u64]| {
        let mut batch = Batch::new(system.width());
        stepper.successors(state, &mut batch).map(|()| Vec::from_iter(batch.iter().map(|(_, next)| State::from(next))))
    };
    let forget = |state: &State| liveness.forget(system.program(), system.layout(), state);
    let (mut state, mut sorting) = (system.initial(), quotient.sorting_stepper());
    for _ in 0..60 {
        let nexts = successors(&state);
        let is_started = quotient.start.is_reached(system.layout(), &state);
        let mut commutes = |rename: &dyn Fn(&mut [u64])| {
            let renamed = |state: &State| {
                let mut state = state.clone();
                rename(&mut state);
                state
            };
            assert_eq!(
                nexts.clone().map(|all| BTreeSet::from_iter(all.iter().map(|next| forget(&renamed(next))))),
                successors(&renamed(&state)).map(|all| BTreeSet::from_iter(all.iter().map(forget)))
            );
        };
        for group in quotient.groups.iter().filter(|_| is_started) {
            let mut places = Vec::from_iter(0..group.pids.len());
            random.shuffle(&mut places);
            commutes(&|state| group.rename(state, &places));
        }
        for group in quotient.further.iter().filter(|_| is_started) {
            let mut places = Vec::from_iter(0..group.degree());
            match group.moves_processes() {
                true => places.rotate_left(random.usize(..group.degree())),
                false => random.shuffle(&mut places),
            }
            commutes(&|state| group.rename(state, &places));
        }
        let Some(next) = nexts.ok().and_then(|all| random.choice(all)) else {
            state = system.initial();
            continue;
        };
        let (mut quickly, mut slowly) = (next.clone(), next);
        for sorter in sorting.sorters.iter_mut().filter(|_| is_started) {
            sorter.enter(&state, &mut sorting.inner.twins);
            sorter.sort_successor(&state, &mut quickly);
            sorter.sort(&mut slowly);
        }
        assert_eq!(quickly, slowly);
        state = quickly;
    }
}

#[test]
fn each_permutation_that_is_found_maps_steps_to_steps() {
    let mut found = [0, 0];
    for seed in generated::seeds(300) {
        let text = program(seed);
        let check = || with_error_quotient(&compile(&text), |quotient| check_automorphisms(quotient, seed));
        let checked = std::panic::catch_unwind(check).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"));
        found[seed as usize % 2] += usize::from(checked.is_some());
    }
    assert!(found[0] > 80 && found[1] > 10, "{found:?}");
}

/// Compares the answers to `verify`, and to `check` with the `properties`, with the literal ones. Gives the number of those
/// that rest on symmetry.
pub(super) fn compare(text: &str, properties: &[&str]) -> usize {
    let model = load(text);
    let has_error = match literal_lts(&model, 6000) {
        Err(Stop::Budget) => return 0,
        explored => explored.is_err(),
    };
    let formula = |fairness| Verify { blocks: vec!["p".to_owned()], fairness, ..Verify::default() };
    let mut queries = vec![only(Kind::Deadlock)];
    queries.extend(text.contains("assert").then(|| only(Kind::Assertions)));
    // A search for a violation of a formula may or may not meet a run-time error.
    queries
        .extend([None, Some(Fairness::Weak), Some(Fairness::Strong)].map(formula).into_iter().filter(|_| !has_error));
    let checked = properties
        .iter()
        .filter(|property| !has_error && compare_check(&model, property, text.len().is_multiple_of(4)));
    checked.count() + queries.iter().filter(|query| compare_verify(&model, query)).count()
}

#[test]
fn generated_programs_keep_their_verdicts_and_coverage() {
    let compare = |seed| {
        let text = program(seed);
        let properties = [0, 5].map(|offset| PROPERTIES[(seed as usize / 2 + offset) % PROPERTIES.len()]);
        std::panic::catch_unwind(|| compare(&text, &properties)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(120).map(compare).sum();
    assert!(used > 40, "{used}");
}

#[test]
fn processes_that_store_no_id_are_counted() {
    let model = compile("byte n; active [20] proctype P() { do :: n++; assert(n <= 20); n-- od }");
    let counts = with_error_quotient(&model, |quotient| explore::count(quotient, &Limits::default()).unwrap());
    // The ways to share 20 processes among 3 locations.
    assert_eq!(counts.unwrap().states, 22 * 21 / 2);
}

#[test]
fn a_loop_of_representatives_is_followed_until_the_real_state_repeats() {
    let text = "chan line = [4] of { byte }; bit f;
        active [4] proctype P() { do :: line ! _pid; atomic { len(line) == 4 && line ? [eval(_pid)] -> line ? _; f = !f } od }
        ltl p { <> [] f }";
    assert!(compare(text, &[]) >= 2);
}

#[test]
fn fairness_to_one_process_leaves_the_others_symmetric() {
    let model = load("active [9] proctype P() { do :: skip; here: skip od } ltl p { [] <> P[0]@here }");
    let query = Verify { blocks: vec!["p".to_owned()], fairness: Some(Fairness::Weak), ..Verify::default() };
    let report = verified(&model, &query, &using(Strategy::OnTheFly));
    assert_eq!(report.verdict, Some(Verdict::Holds));
    assert!(report.properties()[0].symmetry.as_ref().is_some_and(|used| used.contains("symmetric but for P[0]")));
}

#[test]
fn a_family_is_described_with_the_line_in_the_way() {
    let described = |statement: &str| {
        let text = format!("byte x, a[5];\nactive [5] proctype P() {{\ndo :: {statement} od }}");
        describe(&compile(&text)).concat()
    };
    assert_eq!(described("x = _pid; a[x] = 1"), "5 processes P, symmetric");
    assert_eq!(described("x = _pid; a[x] = a[3]"), "5 processes P, symmetric but for P[3]");
    let ordered = described("x < _pid -> x++");
    assert!(ordered.starts_with("5 processes P, not shown symmetric: an id is ordered or computed at model.pml:3"));
}

/// The bodies of loops over `i`, and what clients do meanwhile. Some treat the ids unevenly, or tell their order.
const ROUNDS: &[&str] = &[
    "box[i] ! 1",
    "if :: wants[i] -> box[i] ! 1 :: else fi",
    "if :: wants[i] -> back[i] ? _; wants[i] = 0 :: else fi",
    "back[i] ? _",
    "wants[i] = flag[i]",
    "flag[i] = 0",
    "if :: flag[i] -> who = i; break :: else fi",
    "if :: flag[i] -> who = i :: else fi",
    "asks ? who; wants[who] = 1",
    "assert(!flag[i] || who != i)",
    "if :: i < 2 -> flag[i] = 1 :: else fi",
    "if :: wants[i] -> assert(i > 0 || !f); f = 1 :: else fi",
    "if :: wants[i] -> assert(!flag[who]); who = i :: else fi",
    "flag[i] = flag[(i + 1) % N]",
];
const LOOPS: &[&str] = &[
    "for (i : 0 .. N - 1) { R }",
    "for (i : 0 .. N - 1) { R }",
    "for (i : 0 .. N - 1) { R }",
    "i = N - 1; do :: i >= 0 -> R; i-- :: else -> break od",
    "for (i : 1 .. N - 1) { R }",
    "asks ? who; wants[who] = 1; for (i : 0 .. N - 1) { R }",
];
const CLIENTS: &[&str] = &[
    "box[_pid] ? _; back[_pid] ! 1",
    "atomic { box[_pid] ? _; flag[_pid] = 1; back[_pid] ! 1 }",
    "atomic { !flag[_pid] -> flag[_pid] = 1; asks ! _pid }",
    "asks ! _pid; box[_pid] ? _",
    "atomic { flag[_pid] -> assert(!f); flag[_pid] = 0 }",
    "box[_pid] ? _; got: f = !f",
];

#[test]
fn a_scan_proves_nothing_that_is_false() {
    let compare = |seed: u64| {
        let mut pick = generated::picker(seed);
        let [first, second] = [(); 2].map(|()| pick(LOOPS).replace('R', pick(ROUNDS)));
        let ([a, b], again) = ([pick(CLIENTS), pick(&CLIENTS[..5])], pick(&["goto top", "skip"]));
        let text = format!(
            "#define N 4
            chan box[N] = [1] of {{ bit }}; chan back[N] = [1] of {{ bit }}; chan asks = [1] of {{ byte }}; bit f, flag[N];
            active [N] proctype P() {{ end: do :: {a} :: {b} od }}
            active proctype S() {{ short i; byte who; bit wants[N]; top: skip; {first}; {second}; {again} }}
            ltl p {{ {} }}",
            pick(&["[] !f", "<> [] !f", "[] <> (len(asks) == 0)", "<> f"])
        );
        let properties = [pick(&[
            "[true* . { got ... } . { got ... }] false",
            "[true*] INEVITABLE ({ top ... })",
            "[true*] <true* . { top ... }> true",
        ])];
        std::panic::catch_unwind(|| compare(&text, &properties)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(80).map(compare).sum();
    assert!(used > 20, "{used}");
}

#[test]
fn a_broadcast_in_a_loop_is_one_step_for_any_order() {
    let model = load(
        "chan box[30] = [1] of { bit }; byte n;
        active [30] proctype P() { box[_pid] ? _; n++; assert(n <= 30) }
        active proctype S() { byte i; for (i : 0 .. 29) { box[i] ! 1 } }",
    );
    let report = verified(&model, &only(Kind::Assertions), &using(Strategy::OnTheFly));
    let result = &report.properties()[0];
    assert_eq!(result.symmetry.as_deref(), Some("30 processes P, symmetric if S may take them in any order"));
    assert!(result.verdict == Verdict::Holds && result.states.as_ref().is_some_and(|states| states.saturated() < 1000));
}

#[test]
fn processes_that_init_starts_at_once_are_symmetric_in_their_parameters() {
    let described = |init: &str| {
        let text = format!(
            "chan c[5] = [1] of {{ bit }}; bit a[5]; proctype P(byte id; chan own) {{ do :: a[id] = !a[id]; own ! a[id] od }}\ninit {{ byte i; {init} }}"
        );
        describe(&compile(&text)).concat()
    };
    assert_eq!(described("atomic { for (i : 0 .. 4) { run P(i, c[i]) } }"), "5 processes P, symmetric");
    assert!(described("atomic { for (i : 0 .. 4) { run P(i, c[(i + 1) % 5]) } }").contains("different constants"));
    assert_eq!(described("for (i : 0 .. 4) { run P(i, c[i]) }"), "5 processes P, symmetric");
    assert!(
        described("for (i : 0 .. 4) { a[0] = 1; run P(i, c[i]) }").contains("while others can move at model.pml:2")
    );
}

#[test]
fn a_start_is_given_up_once_its_states_take_too_much_memory() {
    let described = |cells: usize| {
        describe(&compile(&format!(
            "int table[{cells}]; bit x; proctype P() {{ do :: x = !x od }}
            init {{ short i; for (i : 0 .. 999) {{ table[i] = 1 }}; atomic {{ for (i : 1 .. 5) {{ run P() }} }} }}"
        )))
        .concat()
    };
    assert_eq!(described(1000), "5 processes P, symmetric");
    assert!(described(10_000).contains("too many steps come before the last `run`"));
}

#[test]
fn the_sizes_of_the_orbits_add_up_to_the_literal_counts() {
    let mut compared = 0;
    for seed in generated::seeds(150) {
        let (text, limits) = (program(seed), Limits::default().with_max_states(4000));
        let model = compile(&text);
        if let Ok(literal) = explore::count(&model.system(), &limits)
            && let Some(counts) = count(&model, model.max_slots, &limits).unwrap()
        {
            assert_eq!(counts, literal.into(), "seed {seed}:\n{text}");
            compared += 1;
        }
    }
    assert!(compared > 10, "{compared}");
}

#[test]
fn a_counter_that_a_provided_clause_reads_is_no_cursor() {
    let model = load(
        "byte n; active proctype Home() { byte i; end: do :: i < 5 -> i++ od }
        active [5] proctype P() provided (Home[0]:i == _pid) { n++; assert(n < 5); end: do :: false od }",
    );
    assert_eq!(verified(&model, &only(Kind::Assertions), &using(Strategy::OnTheFly)).verdict, Some(Verdict::Violated));
}

#[test]
fn a_parameter_that_is_only_printed_sets_no_process_apart() {
    let states = |printed: &str| {
        let model = compile(&format!(
            "byte n; proctype P(byte id) {{ do :: atomic {{ n < 2 -> n++ }}; printf(\"%d\", id); n-- od }}
            init {{ byte i; atomic {{ for (i : 1 .. 9) {{ run P({printed}) }} }} }}"
        ));
        with_error_quotient(&model, |quotient| explore::count(quotient, &Limits::default()).unwrap().states).unwrap()
    };
    assert_eq!(states("i"), states("0"));
}

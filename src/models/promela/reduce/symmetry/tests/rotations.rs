//! One case of a `forall` against all, on rings and cliques that are symmetric, or are so in all but one place.

use super::*;
use crate::tests::symmetry::rests_on_one_case;

/// Statements of the process at place `ME` of a ring, between `LEFT` and `RIGHT`.
const STATEMENTS: &[&str] = &[
    "atomic { !flag[LEFT] && !flag[RIGHT] -> flag[ME] = 1 }",
    "atomic { !flag[RIGHT] -> flag[ME] = 1 }",
    "flag[ME] = 0",
    "flag[ME] = !flag[LEFT]",
    "link[RIGHT] ! flag[ME]",
    "link[ME] ? flag[ME]",
    "out ! 1",
    "link[ME] ? _; got: skip",
    "fork[ME] ! 1; fork[RIGHT] ! 1; fork[ME] ! 0; fork[RIGHT] ! 0",
    "atomic { n < 2 -> n++; flag[next] = 1 }",
    "grid[ME].cell[n % 2] = 1; flag[ME] = grid[RIGHT].cell[0]",
    "if :: empty(link[LEFT]) -> flag[ME] = 1 :: link[LEFT] ? [1] -> n = 0 fi",
];

/// Each treats some place unlike the rest.
const ODD: &[&str] = &[
    "flag[ME] = (ME == 2)",
    "flag[2] = 1",
    "flag[(ME < N - 1 -> ME + 1 : ME)] = 1",
    "flag[ME * 2 % N] = 1",
    "flag[n] = 1",
    "flag[ME] = table[ME]",
    "flag[ME] = table[next]; next = 0",
    "link[1] ! 1",
    "link[RIGHT] ! ME % 2",
    "short_link[ME] ! 1; short_link[ME] ! 1; flag[ME] = 1",
    "atomic { turn == ME -> flag[ME] = 1; turn = RIGHT }",
    "flag[ME] = uneven[ME]; uneven[ME] = 0",
    "mine[ME] = 1; flag[ME] = mine[2]",
    "flag[ME] = (_nr_pr < N)",
];

/// Over the places `k`, of which the first has the pid `F`. Some tell places apart.
const PROPERTIES: &[&str] = &[
    "[true*] not `flag[k]`",
    "[true*] not (`flag[k]` and `flag[(k + 1) % N]`)",
    "[true*] not (`flag[k]` and not `flag[2]`)",
    "[true*] (`flag[k]` implies <true*> not `flag[k]`)",
    "[true* . { top !F + k } . (not { top !F + (k + 1) mod N })* . { top !F + k }] not `flag[k]`",
    "[true* . { top !F + k } . { top !F + k + 1 }] false",
    "not <true* . { top !F + k } . true* . { top !F + k + 3 }> true",
    "[true* . { link[k] !1 }] false",
    "[true* . { link[1] !k }] false",
    "[true*] (k = 2 implies not `flag[k]`)",
    "forall j:nat among { 0 ... N - 1 } . (j <> k implies [true*] not (`flag[k]` and `flag[j]`))",
    "[true* . { top ?j:nat where j > F + k }] <true*> `flag[k]`",
    "[true* . \"top(2)\"] not `flag[k]`",
];

const FORMULAS: &[&str] =
    &["[] !flag[k]", "[] (flag[k] -> <> !flag[k])", "[] !(flag[k] && !flag[1])", "[] ({ top !F + k } -> <> flag[k])"];

fn ring(seed: u64) -> String {
    let mut pick = generated::picker(seed);
    let (a, b) = (pick(STATEMENTS), pick(if seed % 2 == 1 { ODD } else { STATEMENTS }).replace("got:", ""));
    let body = pick(&["do :: A :: B od", "do :: A; B od", "A; B"]).replace('A', "@").replace('B', &b).replace('@', a);
    let forks = if body.contains("fork") {
        "active [N] proctype Fork() { end: do :: fork[_pid - N] ? 1; fork[_pid - N] ? 0 od }"
    } else {
        ""
    };
    let (first, me, head, rest) = match pick(&["active", "run"]) {
        "run" if forks.is_empty() => {
            (1, "me", "proctype P(byte me)", "init { byte i; atomic { for (i : 0 .. N - 1) { run P(i) } } }")
        }
        _ => (0, "_pid", "active [N] proctype P()", forks),
    };
    format!(
        "#define N 3\n#define F {first}\n#define ME {me}\n#define RIGHT {}\n#define LEFT ((ME + N - 1) % N)
        typedef Row {{ bit cell[2] }}; Row grid[N]; byte n, turn; bit flag[N], table[N] = {{ 0, 0, 1 }}, uneven[N] = {{ 0, 0, 1 }};
        chan link[N] = [1] of {{ bit }}; chan fork[N] = [0] of {{ bit }};
        chan one = [1] of {{ bit }}; chan two = [1] of {{ bit }}; chan three = [2] of {{ bit }};
        {head} {{ chan out = link[RIGHT]; bit mine[N]; byte next; next = RIGHT; top: {} }}
        {rest}",
        pick(&["((ME + 1) % N)", "(ME == N - 1 -> 0 : ME + 1)"]),
        body.replace("short_link[ME]", "own"),
    )
    .replace("chan out", "chan own = (ME == 0 -> one : (ME == 1 -> two : three)); chan out")
}

#[test]
fn generated_rings_keep_their_verdicts() {
    let compare = |seed: u64, text: &str| {
        let model = load(text);
        if literal_lts(&model, 4000).is_err() {
            return 0;
        }
        let pick = |pool: &[&str], at: usize| pool[(seed as usize / 2 + at) % pool.len()].to_owned();
        // The first tells which places are odd.
        let properties = [PROPERTIES[0].to_owned(), pick(PROPERTIES, 0), pick(PROPERTIES, 5)];
        let checked = properties
            .iter()
            .filter(|it| compare_check(&model, &format!("forall k:nat among {{ 0 ... N - 1 }} . ({it})"), false));
        let formulas = vec![format!("forall (k : 0 .. N - 1) ({})", pick(FORMULAS, 0))];
        let fairness = seed.is_multiple_of(3).then_some(Fairness::Weak);
        checked.count() + usize::from(compare_verify(&model, &Verify { formulas, fairness, ..Verify::default() }))
    };
    let compare = |seed| {
        let text = ring(seed);
        std::panic::catch_unwind(|| compare(seed, &text)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(80).map(compare).sum();
    assert!(used > 40, "{used}");
}

#[test]
fn each_odd_statement_stops_the_rotation() {
    let is_ring = |statement: &str| {
        let text = ring(0);
        let (head, _) = text.split_once("top:").unwrap();
        let init =
            if head.contains("active") { "" } else { "init { byte i; atomic { for (i : 0 .. N - 1) { run P(i) } } }" };
        let model = compile(&format!(
            "{head} do :: flag[ME] = 0; link[ME] ! 0 :: {} od }} {init}",
            statement.replace("short_link[ME]", "own")
        ));
        !Ring::all(model.program(), &Start::find(&model).unwrap(), &Observer::BLIND).is_empty()
    };
    STATEMENTS.iter().for_each(|statement| assert!(is_ring(statement), "{statement}"));
    ODD.iter().for_each(|statement| assert!(!is_ring(statement), "{statement}"));
}

#[test]
fn only_a_property_that_treats_the_places_alike_is_checked_for_one() {
    let model = load(
        "#define N 3\n#define F 0\nbit flag[N]; chan link[N] = [1] of { bit };
        active [N] proctype P() { top: do :: link[(_pid + 1) % N] ! 1; flag[_pid] = 1 :: link[_pid] ? flag[_pid] od }",
    );
    let is_reduced =
        |property: &&str| rests_on_one_case(&model, &format!("forall k:nat among {{ 0 ... N - 1 }} . ({property})"));
    let expected = [true, true, false, true, true, false, false, true, false, false, true, false, false];
    assert_eq!(Vec::from_iter(PROPERTIES.iter().map(is_reduced)), expected);
}

#[test]
fn interchangeable_processes_that_send_their_ids_are_checked_for_one() {
    let model = |granted: &str| {
        load(&format!(
            "chan ask = [2] of {{ byte }}; chan grant[4] = [0] of {{ bit }}; chan done = [0] of {{ byte }};
            active [4] proctype P() {{ do :: ask ! _pid; grant[_pid] ? _; work: done ! _pid od }}
            active proctype S() {{ byte who = 9; do :: ask ? who; grant[who] ! 1; {granted} od }}"
        ))
    };
    let property = "forall i:nat among { 0 ... 3 } . forall j:nat among { 0 ... 3 } .
        (i <> j implies [true* . { grant[i] !1 } . (not { done !i })* . { grant[j] !1 }] false)";
    for granted in ["done ? _", "if :: who == 2 :: done ? _ fi", "skip"] {
        compare_check(&model(granted), property, false);
    }
    assert!(rests_on_one_case(&model("done ? _"), property));
}

#[test]
fn the_quotient_of_a_ring_keeps_verdicts_and_coverage() {
    let compare = |seed: u64, text: &str| {
        let is_rotated = with_error_quotient(&compile(text), |quotient| check_automorphisms(quotient, seed));
        let formula = ["[] (n < 2)", "<> [] (n == 0)", "[] <> (n == 0)", "[] <> flag[1]"][seed as usize / 2 % 4];
        (usize::from(is_rotated.is_some()), compare(&format!("{text} ltl p {{ {formula} }}"), &["[true*] <true> true"]))
    };
    let compare = |seed| {
        let text = ring(seed);
        std::panic::catch_unwind(|| compare(seed, &text)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let (found, used): (Vec<_>, Vec<_>) = generated::seeds(100).map(compare).unzip();
    assert!(found.iter().sum::<usize>() > 20 && used.iter().sum::<usize>() > 40, "{found:?} {used:?}");
}

#[test]
fn a_ring_of_bits_has_one_state_for_each_necklace() {
    let model = compile(
        "bit x[12]; active [12] proctype P() { do :: atomic { !x[(_pid + 1) % 12] -> x[_pid] = 1 } :: x[_pid] = 0 od }",
    );
    let counts = with_error_quotient(&model, |quotient| explore::count(quotient, &Limits::default()).unwrap());
    // All 352 but that of only ones, since a bit is set only beside a zero.
    assert_eq!(counts.unwrap().states, 351);
}

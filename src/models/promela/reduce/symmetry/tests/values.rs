//! The quotient against the literal system, on programs whose data values are symmetric, or are so in all but one place.

use super::*;

/// Ways to give `v` one of the values `LOW` to `HIGH`, which are four.
const CHOICES: &[&str] = &[
    "select (v : LOW .. HIGH)",
    "select (v : LOW .. (HIGH))",
    "atomic { select (v : LOW .. (HIGH)); last = v }",
    "atomic { select (last : LOW .. (HIGH)) }; v = last",
    "if :: v = LOW :: v = LOW + 1 :: v = LOW + 2 :: v = HIGH :: f = 1 fi",
    "if :: line ! 1, LOW :: line ! 1, LOW + 1 :: line ! 1, LOW + 2 :: line ! 1, HIGH fi",
    "if :: meet ! LOW :: meet ! LOW + 1 :: meet ! LOW + 2 :: meet ! HIGH fi",
];

const STATEMENTS: &[&str] = &[
    "line ! 0, v",
    "line ? _, v",
    "line ? f, last",
    "line ?? 0, eval(v)",
    "meet ! v",
    "meet ? v",
    "meet ? eval(last)",
    "last = v",
    "if :: last == v -> f = 1 :: else -> f = 0 fi",
    "assert(last != v || n < 2)",
    "if :: v != NONE -> seen[v - LOW] = !seen[v - LOW]; f = seen[v - LOW] :: else fi",
    "if :: v != NONE -> box[v - LOW] ! 1 :: else fi",
    "atomic { last != NONE && nempty(box[last - LOW]) -> box[last - LOW] ? _ }",
    "kept[n % 2] = v; last = kept[0]",
    "n = (n + 1) % 3",
    "d_step { n = 0; for (i : 0 .. 3) { n = n + seen[i] }; n = n % 3 }",
    "atomic { f -> do :: last = v :: n == 0 -> break od }; skip",
];

/// Each sets some values apart, or all.
const ODD: &[&str] = &[
    "f = (v == HIGH)",
    "f = (v < last)",
    "v = LOW",
    "f = (v -> 1 : 0)",
    "n = v % 3",
    "line ? _, HIGH",
    "line !! 0, v",
    "if :: last = LOW :: last = HIGH fi",
    "if :: last = LOW :: last = LOW + 1 :: last = LOW + 2 :: last = HIGH; f = 1 fi",
    "if :: line ! 0, LOW :: line ! 0, LOW + 1 :: line ! 1, LOW + 2 :: line ! 1, HIGH fi",
    "d_step { if :: last = LOW :: last = LOW + 1 :: last = LOW + 2 :: last = HIGH fi }",
    "select (last : LOW .. (HIGH))",
    "select (v : LOW + 1 .. (HIGH))",
    "v = LOW; do :: v < HIGH -> v++ :: else -> break od",
    "v = LOW; do :: v < HIGH -> v++; f = !f :: break od",
    "seen[1] = 1",
    "if :: v != NONE -> f = table[v - LOW] :: else fi",
    "tiny = v; f = (tiny == v)",
    "atomic { do :: last = LOW :: last = LOW + 1 :: last = LOW + 2 :: last = HIGH :: f -> break od }; skip",
];

const FORMULAS: &[&str] =
    &["[] (n < 2)", "[] <> !f", "<> [] f", "[] (f -> X f)", "[] (last == HIGH -> <> f)", "[] <> (len(line) == 0)"];

/// A branching property can tell a `select` that has counted some rounds from one that has not.
const PROPERTIES: &[&str] = &["[true*] <true> true", "[true*] <true*> `f`", "[true* . { line ?b:nat !HIGH }] false"];

fn program(seed: u64) -> String {
    let mut pick = generated::picker(seed);
    let (choice, [a, b, c]) = (pick(CHOICES), [(); 3].map(|()| pick(STATEMENTS)));
    let d = pick(if seed % 2 == 1 { ODD } else { STATEMENTS });
    let shapes = ["do :: @; # :: $ od", "do :: @; #; $ od", "@; #; $"];
    let mut body = |[x, y, z]: [&str; 3]| pick(&shapes).replace('@', x).replace('#', y).replace('$', z);
    let (first, second) = (body([choice, a, d]), body([b, c, "skip"]));
    let (low, high) = pick(&["0 3", "1 4"]).split_once(' ').unwrap();
    format!(
        "#define LOW {low}\n#define HIGH {high}\n#define NONE 9
        byte last = {}, kept[2] = NONE, n; bit f, seen[4], table[4] = {{ 0, 0, 0, 1 }}; unsigned tiny : 1;
        chan line = [2] of {{ bit, byte }}; chan meet = [0] of {{ byte }}; chan box[4] = [1] of {{ bit }};
        active proctype A() {{ byte v = NONE, i; {first} }}
        active [{}] proctype B() {{ byte v = NONE, i; {second} }}
        ltl p {{ {} }}",
        pick(&["NONE", "LOW"]),
        pick(&["1", "1", "1", "4"]),
        pick(FORMULAS),
    )
}

#[test]
fn each_permutation_of_values_that_is_found_maps_steps_to_steps() {
    let mut found = [0, 0];
    for seed in generated::seeds(300) {
        let text = program(seed);
        let check = || {
            with_error_quotient(&compile(&text), |quotient| {
                check_automorphisms(quotient, seed);
                quotient.further.len()
            })
        };
        found[seed as usize % 2] +=
            std::panic::catch_unwind(check).unwrap_or_else(|_| panic!("seed {seed}:\n{text}")).unwrap_or(0);
    }
    assert!(found[0] > 40 && found[1] > 10, "{found:?}");
}

#[test]
fn generated_programs_with_data_keep_their_verdicts_and_coverage() {
    let compare = |seed| {
        let (text, property) = (program(seed), PROPERTIES[seed as usize / 2 % PROPERTIES.len()]);
        std::panic::catch_unwind(|| compare(&text, &[property])).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(100).map(compare).sum();
    assert!(used > 60, "{used}");
}

#[test]
fn a_queue_of_chosen_values_has_one_state_for_each_pattern_of_equality() {
    // The Bell numbers of 0 to 4. The one step of a full queue is merged with the one before, unless the `select` is a loop.
    for (bound, states) in [("6", 1 + 1 + 2 + 5), ("(7 - 1)", 1 + 1 + 2 + 5 + 15)] {
        let model = compile(&format!(
            "chan line = [4] of {{ byte }};
            active proctype P() {{ byte v; do :: atomic {{ nfull(line) -> select (v : 1 .. {bound}); line ! v }} :: line ? _ od }}"
        ));
        assert_eq!(describe(&model), ["6 values in line, symmetric"]);
        let counts = with_error_quotient(&model, |quotient| explore::count(quotient, &Limits::default()).unwrap());
        assert_eq!(counts.unwrap().states, states);
    }
}

#[test]
fn a_free_choice_among_ids_sets_no_process_apart() {
    let described = |choice: &str| {
        let text =
            format!("bit flag[6]; active [6] proctype P() {{ byte i; do :: {choice}; flag[i] = !flag[_pid] od }}");
        describe(&compile(&text)).concat()
    };
    assert_eq!(described("select (i : 0 .. 5)"), "6 processes P, symmetric");
    assert_eq!(described("select (i : 0 .. 6 - 1)"), "6 processes P, symmetric");
    assert_eq!(described("select (i : 1 .. 6 - 1)"), "6 processes P, symmetric but for P[0]");
}

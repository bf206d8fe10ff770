//! Processes that are started outside an `atomic`, in programs where that can be seen and where it cannot.

use super::*;

const BODIES: &[&str] = &[
    "atomic { n < 4 -> n++ }",
    "atomic { n > 0 -> n-- }",
    "flag[me] = !flag[me]; f = flag[me]",
    "meet ! 1",
    "meet ? f",
    "if :: meet ! 1 :: else -> assert(me > 0 || n > 0) fi",
    "assert(_pid == me + 1)",
    "assert(_nr_pr > N)",
    "assert(ready)",
    "assert(seen == 0); n = 1",
    "timeout -> f = 1",
];
const ROUNDS: &[&str] = &[
    "skip",
    "skip",
    "skip",
    "ready = (k == N - 1)",
    "assert(n == 0)",
    "pids[k] = run P(k); assert(pids[k] == k + 1); k++",
];
const FORMULAS: &[&str] = &[
    "[] (n < 4)",
    "[] <> (n == 0)",
    "<> f",
    "[] (n > 0 -> _nr_pr > N)",
    "[] (P[N]@top || n == 0 || f)",
    "X X X X (n == 0)",
];

#[test]
fn generated_programs_keep_their_verdicts() {
    let compare = |seed: u64| {
        let mut pick = generated::picker(seed);
        let (a, b) = (pick(&BODIES[..5]), pick(BODIES));
        let body = pick(&["do :: @ :: # od", "#; @", "do :: #; @ od"]).replace('@', a).replace('#', b);
        let text = format!(
            "#define N 4\nbyte n; bit f, ready, flag[N]; chan meet = [0] of {{ bit }};
            proctype P(byte me) {{ byte seen = {}; top: {body} }}
            init {{ byte k, pids[N]; for (k : 0 .. N - 1) {{ {}; run P(k) }}; {} }}
            ltl p {{ {} }}",
            pick(&["0", "0", "n"]),
            pick(ROUNDS),
            pick(&["skip", "ready = 1"]),
            pick(FORMULAS),
        );
        let properties = [pick(&["[true* . { top !4 }] <true*> `n == 0`", "<(not { top !4 })* . { top !1 }> true"])];
        std::panic::catch_unwind(|| compare(&text, &properties)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(60).map(compare).sum();
    assert!(used > 15, "{used}");
}

#[test]
fn what_can_see_the_order_of_the_starts_is_in_the_way() {
    let is_symmetric = |body: &str, round: &str| {
        let text = format!(
            "byte n; chan meet = [0] of {{ bit }}; proctype P() {{ {body} }} init {{ byte k; for (k : 1 .. 5) {{ {round}; run P() }} }}"
        );
        describe(&compile(&text)) == ["5 processes P, symmetric"]
    };
    assert!(is_symmetric("do :: n = _pid od", "skip") && is_symmetric("n++", "skip"));
    assert!(
        !is_symmetric("n = _pid", "skip")
            && !is_symmetric("n++", "n = 0")
            && !is_symmetric("byte own = n; n = own + 1", "skip")
    );
    assert!(!is_symmetric("do :: meet ? _ :: skip; if :: meet ! 1 :: else -> n++ fi od", "skip"));
}

#[test]
fn the_quotient_has_room_for_processes_that_a_random_walk_never_starts() {
    let model = load(
        "byte n; proctype P() { do :: atomic { n < 2 -> n++ }; n-- :: n == 2 -> skip od }
        init { byte k; do :: k < 60 -> run P(); k++ :: else -> break od }",
    );
    let report = verified(&model, &only(Kind::Deadlock), &using(Strategy::OnTheFly));
    assert_eq!(report.properties()[0].symmetry.as_deref(), Some("60 processes P, symmetric"));
}

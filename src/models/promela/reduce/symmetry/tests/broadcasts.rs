//! Copies that send to one another in a loop over their ids.

use super::*;

const DECLARATIONS: &str = "#define N 4\n#define NONE 255
    chan box[N] = [1] of { byte }; chan meet[N] = [0] of { byte }; chan all = [N] of { byte };
    byte pending; unsigned n : 2; bit wants[N];";
const LOCALS: &str = "byte i, from = NONE; chan own = box[_pid];";
/// The bodies of a loop over `i`. The first [`ALIKE`] treat the ids alike.
const ROUNDS: &[&str] = &[
    "box[i] ! _pid",
    "if :: i != _pid -> box[i] ! _pid :: else fi",
    "if :: nfull(box[i]) -> box[i] ! _pid :: full(box[i]) fi",
    "if :: box[i] ! _pid :: full(box[i]) fi",
    "if :: i == _pid :: i != _pid -> box[i] ! _pid fi",
    "if :: !wants[i] :: wants[i] -> box[i] ! _pid fi",
    "if :: box[i] ! _pid :: skip fi",
    "if :: box[i] ! _pid :: box[i] ! NONE fi",
    "if :: len(box[i]) == 0 -> box[i] ! _pid; n = n + 1 :: else fi",
    "if :: wants[i] -> box[i] ! _pid; wants[i] = 0 :: else -> assert(n < 2) fi",
    "if :: box[i] ? _ :: skip fi",
    "box[i] ? _",
    "if :: empty(box[i]) -> box[i] ! _pid :: wants[i] fi",
    "if :: i == _pid :: i != from -> box[i] ! _pid fi",
    "all ! len(box[i])",
    "box[_pid] ! len(box[i])",
    "if :: len(box[_pid]) == 0 -> box[i] ! _pid :: else fi",
    "if :: len(own) == 0 -> box[i] ! _pid :: else fi",
    "if :: box[i] ? from :: skip fi",
    "box[i] ! from; from = i",
    "meet[i] ! _pid",
];
const ALIKE: usize = 11;
/// What must hold before a broadcast. Some let a buffer fill.
const GUARDS: &[&str] = &["pending == 0 -> pending = N", "pending == 0 -> pending = N - 1", "n == 0 -> n = 1", "skip"];
const REACTIONS: &[&str] = &[
    "atomic { box[_pid] ? from -> pending = (pending > 0 -> pending - 1 : 0); n = 0 }",
    "atomic { box[_pid] ? from -> pending = (pending > 0 -> pending - 1 : 0); assert(from != _pid) }",
    "box[_pid] ? _; got: atomic { pending > 0 -> pending--; wants[_pid] = 1; n = 0 }",
    "atomic { meet[_pid] ? from; n = 0 }",
];

fn program(seed: u64) -> String {
    let mut pick = generated::picker(seed);
    format!(
        "{DECLARATIONS} active [N] proctype P() {{ {LOCALS}
            end: do :: {} {{ {}; for (i : 0 .. N - 1) {{ {} }} }} :: {} od }}
        ltl p {{ {} }}",
        pick(&["atomic", "atomic", "d_step"]),
        pick(GUARDS),
        ROUNDS[seed as usize % ROUNDS.len()],
        pick(REACTIONS),
        pick(&["[] (n < 2)", "[] <> (pending == 0)", "<> [] (n == 0)", "[] (pending > 0 -> <> (len(box[0]) == 0))"]),
    )
}

#[test]
fn a_loop_of_sends_keeps_its_verdicts_whether_or_not_it_blocks() {
    let compare = |seed| {
        let text = program(seed);
        let check = || {
            with_error_quotient(&compile(&text), |quotient| check_automorphisms(quotient, seed));
            compare(&text, &["[true* . { got ... } . { got ... }] false"])
        };
        std::panic::catch_unwind(check).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let used: usize = generated::seeds(3 * ROUNDS.len() as u64).map(compare).sum();
    assert!(used > 20, "{used}");
}

#[test]
fn a_loop_is_symmetric_only_if_its_rounds_share_no_buffer_and_wait_for_no_message() {
    for (number, round) in ROUNDS.iter().enumerate() {
        let model = compile(&format!(
            "{DECLARATIONS} active [N] proctype P() {{ {LOCALS}
                do :: atomic {{ for (i : 0 .. N - 1) {{ {round} }} }} :: own ? from :: meet[_pid] ? from :: wants[_pid] = 1 od }}"
        ));
        assert_eq!(exists(&model), number < ALIKE, "{round}");
    }
}

#[test]
fn a_buffer_with_a_second_name_sets_its_round_apart() {
    let with = |alias: &str, read: &str| {
        compile(&format!(
            "chan box[5] = [1] of {{ bit }}; {alias} bit saw[5];
            active [5] proctype P() {{ byte i; atomic {{ for (i : 0 .. 4) {{ saw[i] = len({read}); box[i] ! 1 }} }} }}"
        ))
    };
    assert!(exists(&with("", "box[i]")));
    assert!(!exists(&with("chan mid = box[2];", "mid")));
}

#[test]
fn a_broadcast_is_not_blamed_for_another_obstacle() {
    let model = compile(
        "chan box[4] = [4] of { byte };
        active [4] proctype P() { byte i, j; bit heard[4];
            atomic { for (i : 0 .. 3) { box[i] ! _pid } }
            do :: box[_pid] ? j -> assert(!heard[j]); heard[j] = 1 od }",
    );
    let described = describe(&model).concat();
    assert!(described.contains("a variable has a cell for each pair of them at model.pml:2"), "{described}");
}

fn verify_broadcasts(rounds: usize) -> (Verdict, Option<String>) {
    let model = load(&format!(
        "chan box[5] = [1] of {{ bit }}; byte sent, got;
        active [5] proctype P() {{ byte i; end: do
            :: atomic {{ sent < {rounds} -> sent++; for (i : 0 .. 4) {{ box[i] ! 1 }} }}
            :: atomic {{ box[_pid] ? _ -> got++; assert(got <= 5 * sent) }} od }}"
    ));
    let report = verified(&model, &only(Kind::Assertions), &using(Strategy::OnTheFly));
    (report.properties()[0].verdict, report.properties()[0].symmetry.clone())
}

#[test]
fn a_broadcast_is_symmetric_unless_it_meets_a_full_buffer() {
    let symmetry = "5 processes P, symmetric if no send in an atomic loop blocks".to_owned();
    assert_eq!(verify_broadcasts(1), (Verdict::Holds, Some(symmetry)));
    assert_eq!(verify_broadcasts(2), (Verdict::Holds, None));
}

//! The memo against the stepper.

use super::*;
use crate::algorithms::explore::Lazy;
use crate::algorithms::explore::chunk::Chunk;
use crate::core::lts::{Relabelled, Relabelling, State, System};
use crate::engines::compositional::tests::networks;
use crate::models::promela::generated::{self, Constructs, compile};
use crate::models::promela::machine::Mode;
use crate::tests::with_reduced;

const MAX_STATES: usize = 4000;

/// How many states were looked at, how many of them the memo expanded, and how many parts it had to step for that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub states: usize,
    pub recalled: usize,
    pub fills: i64,
}

/// Checks each successor that a memo gives for the first states of `system`, which it meets in a random order.
pub fn compare(system: &dyn System, tally: &mut Tally) {
    let Some(part_stepper) = system.part_stepper() else { return };
    let (mut lazy, mut states) = (Lazy::new(system), Vec::<State>::new());
    while states.len() < lazy.state_count().min(MAX_STATES) {
        // A state that halts is among those to compare.
        lazy.edges(states.len() as u32).ok();
        states.push(lazy.state(states.len() as u32));
    }
    let (initial, mut codec) = (system.initial(), Codec::new(system.initial()));
    for id in 0..lazy.state_count() as u32 {
        codec.learn(&Vec::from_iter(lazy.state(id).iter().zip(&initial).map(|(word, initial)| word ^ initial)));
    }
    fastrand::Rng::with_seed(tally.states as u64).shuffle(&mut states);
    let pack = |words: &[u64]| {
        let mut keys = Vec::new();
        assert!(codec.pack(words, &mut keys, &mut vec![0; system.width()]));
        keys
    };
    let mut memo = Memo::new(part_stepper, system.width(), &Limits::default());
    let Some(mut steps) = steps_for(&memo.selectors, &codec, memo.max_bytes) else { return };
    let (mut stepper, mut batch, keys) = (system.stepper(), Batch::new(system.width()), pack(&states.concat()));
    let mut next = 0;
    while next < states.len() {
        let mut chunk = Chunk::default();
        chunk.extend(steps.expand(&keys[next * codec.key_words()..], 0, &codec, &mut memo.filler));
        let recalled = chunk.ends.len();
        batch.clear();
        for (state, &end) in states[next..].iter().zip(&chunk.ends) {
            stepper.successors(state, &mut batch).expect("a state that halts is not covered");
            assert_eq!(batch.len(), end as usize, "the number of successors of {state:x?}");
        }
        assert_eq!((&chunk.keys, &chunk.labels[..]), (&pack(batch.words()), batch.labels()));
        next += recalled.max(1);
        tally.recalled += recalled;
    }
    (tally.states, tally.fills) = (tally.states + states.len(), tally.fills + memo.filler.fills);
}

fn compare_model(text: &str, tally: &mut Tally) {
    let (model, hiding) = (compile(text), Relabelling::new(&[], &[".*!.*".to_owned()], &[]).unwrap());
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        compare(&model.system(), tally);
        compare(&model.system().with_mode(Mode { assertions: true, unlabelled: true }), tally);
        compare(&Relabelled::new(Box::new(model.system()), &hiding), tally);
        with_reduced(&generated::load(text), true, |system| compare(system, tally));
    }));
    assert!(outcome.is_ok(), "{text}");
}

#[test]
fn generated_programs_have_the_successors_that_the_stepper_gives() {
    let mut tally = Tally::default();
    generated::seeds(200).for_each(|seed| compare_model(&generated::program(seed, Constructs::ALL), &mut tally));
    assert!(tally.recalled > tally.states / 2 && (tally.fills as usize) < tally.recalled, "{tally:?}");
}

#[test]
fn random_networks_have_the_successors_that_the_stepper_gives() {
    let mut tally = Tally::default();
    for seed in 0..300 {
        compare(&*networks::model(&mut fastrand::Rng::with_seed(seed)).system(), &mut tally);
    }
    assert!(tally.recalled > tally.states / 2 && (tally.fills as usize) < 2 * tally.recalled, "{tally:?}");
}

#[test]
fn what_other_processes_decide_is_in_the_footprint() {
    let counter = "active proctype counter() { byte n; do :: n = (n + 1) % 3 od }";
    for text in [
        // The receiver is not always there, listens on a channel that varies, or has a test.
        "chan c = [0] of { bit }; active proctype s() { do :: c ! 1 :: else od }
         active proctype r() { do :: skip; skip; c ? 1 od }",
        "chan c[2] = [0] of { bit }; active proctype s() { do :: atomic { skip; c[0] ! 1; c[1] ! 0 } od }
         active proctype r() { bit i; do :: i = !i :: c[i] ? eval(i) od }",
        // A bystander's subscript fails only in the middle of another's step, and only where it listens.
        "chan c[2] = [0] of { bit }, d = [0] of { bit }; byte i;
         active proctype s() { do :: atomic { i = 2; if :: d ! 1 :: else fi; i = 0 } od }
         active proctype r() { do :: skip; skip; if :: c[i] ? 1 :: skip fi od }",
        // The same, where an escape comes before the send.
        "chan c[2] = [0] of { bit }, d = [0] of { bit }; byte i;
         active proctype s() { do :: atomic { i = 2; { d ! 1 } unless { i == 2 }; i = 0 } od }
         active proctype r() { do :: skip; skip; if :: c[i] ? 1 :: skip fi od }",
        // A slot holds a listener in some states, and a deaf process in others.
        "chan c = [0] of { bit }; proctype deaf() { do :: skip od } proctype keen() { do :: c ? 1 od }
         active proctype s() { do :: c ! 1 :: else od } init { if :: run deaf() :: run keen() fi }",
        // A subscript fails where no one sends.
        "chan c[2] = [0] of { bit }; active proctype r() { byte i; do :: i = (i + 1) % 3 :: c[i] ? 1 od }",
        // Whether two processes are independent follows from a parameter.
        "bit cell[2]; proctype p(bit own) { do :: cell[own] = !cell[own]; cell[own] < 2; cell[own] < 3 od }
         init { atomic { run p(0); if :: run p(1) :: run p(0) :: run p(1) :: run p(1) fi } }",
    ] {
        let mut tally = Tally::default();
        (0..6).for_each(|_| compare_model(&format!("{counter} {text}"), &mut tally));
        assert!(tally.recalled > 0, "{text}");
    }
}

#[test]
fn processes_that_share_little_are_stepped_seldom() {
    let model = compile(
        "chan link[4] = [0] of { bit }; byte cell[4];
         active [4] proctype p() { do :: link[_pid] ? cell[_pid] :: link[(_pid + 1) % 4] ! 1 :: cell[_pid] = (cell[_pid] + 1) % 7 od }",
    );
    let mut tally = Tally::default();
    compare(&model.system(), &mut tally);
    assert_eq!((tally.states, tally.recalled), (2401, 2401));
    assert!(tally.fills <= 4 * 49, "{tally:?}");
}

/// One part that reads the whole state, and has a successor where its first word is a multiple of 16.
struct Nosy;

impl PartStepper for Nosy {
    fn selectors(&self) -> Vec<Vec<Mask>> {
        vec![Vec::new()]
    }

    fn step_part(&mut self, state: &[u64], _: usize, out: &mut Batch, footprint: &mut [u64]) -> Option<Contribution> {
        footprint.fill(!0);
        if state[0].is_multiple_of(16) {
            out.push(LabelId::TAU, state)[3] = state[0];
        }
        Some(Contribution::PLAIN)
    }
}

#[test]
fn wide_keys_are_forgotten_within_the_bound_on_memory() {
    let mut codec = Codec::new([0; 4].into());
    codec.learn(&[!0; 4]);
    let (mut memo, mut chunk) = (Memo::new(Box::new(Nosy), 4, &Limits::new(None, Some(64 << 20))), Chunk::default());
    let mut steps = Steps::<4>::new(&memo.selectors, &codec, memo.max_bytes);
    // The first states come again after they were forgotten.
    let numbers = (0..140_000).chain(0..100);
    let keys: Vec<_> = numbers.clone().flat_map(|number| [number, 0, 0, 0]).collect();
    while 4 * chunk.ends.len() < keys.len() {
        let block = steps.expand(&keys[4 * chunk.ends.len()..], 0, &codec, &mut memo.filler);
        assert!(!block.ends.is_empty());
        chunk.extend(block);
        assert!(steps.table_bytes() <= (4 << 20));
    }
    assert_eq!(memo.filler.fills, 140_100);
    assert!(chunk.keys.into_iter().eq(numbers.step_by(16).flat_map(|number| [number, 0, 0, number])));
}

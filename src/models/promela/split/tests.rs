//! The product of a split model against its literal LTS.

use std::collections::BTreeSet;

use super::*;
use crate::algorithms::explore::Lazy;
use crate::core::lts::{Batch, Label, System};
use crate::models::promela::generated::{self, Constructs, compile};
use crate::models::promela::machine::Mode;

/// Walks the product, and checks that each state has the steps of the literal state that it stands for.
/// Returns the number of components.
fn assert_splits_faithfully(model: &Promela, max_states: u32) -> Option<usize> {
    let watch = Watch { assertions: true, end_states: true, ..Watch::of_events() };
    let split = Split::new(
        model,
        (model.expected_slots, MAX_WIDENINGS),
        (&watch, &[]),
        &Relabelling::default(),
        &Limits::default(),
    );
    let Components { flat, legend, ranking, .. } =
        split.unwrap().and_then(|split| split.into_components("test")).ok()?;
    let literal = model.system_of(model.expected_slots).with_mode(Mode { assertions: true, unlabelled: false });
    let product = flat.product();
    let (mut graph, mut stepper) = (Lazy::new(&product), literal.stepper());
    let meaning = |graph: &Lazy<'_>, id| legend.state(&product.locals(&graph.state(id)).collect::<Vec<_>>());
    assert_eq!(meaning(&graph, 0), literal.initial());
    let (mut open, mut seen) = (vec![0], BTreeSet::from([0]));
    while let Some(id) = open.pop().filter(|&id| id < max_states) {
        let (state, mut edges) = (meaning(&graph, id), graph.edges(id).unwrap().to_vec());
        let ranked = |label| ranking.iter().find(|ranked| ranked.label == label);
        let rank = |label| ranked(label).map(|it| it.rank).or(flat.labels.get(label).marker().is_none().then_some(0));
        let highest = edges.iter().filter_map(|edge| rank(edge.label)).max();
        edges.retain(|edge| rank(edge.label).is_none_or(|own| Some(own) == highest));
        let step = |edge: &crate::core::lts::Edge| {
            let label = ranked(edge.label).map_or(edge.label, |ranked| ranked.step);
            (flat.labels.get(label).clone(), meaning(&graph, edge.target))
        };
        let (mut found, mut batch) =
            (edges.iter().map(step).collect::<rustc_hash::FxHashSet<_>>(), Batch::new(literal.width()));
        let fails = stepper.successors(&state, &mut batch).is_err();
        assert_eq!(found.remove(&(Label::Marker(Marker::Fault), state.clone())), fails);
        assert_eq!(found.remove(&(Label::Marker(Marker::ValidEnd), state.clone())), literal.flags(&state).end);
        if !fails {
            assert_eq!(
                found,
                batch.iter().map(|(label, next)| (literal.labels().read().get(label).clone(), next.into())).collect()
            );
            open.extend(edges.iter().map(|edge| edge.target).filter(|&target| seen.insert(target)));
        }
    }
    Some(flat.leaves.len())
}

fn components(text: &str) -> Option<usize> {
    assert_splits_faithfully(&compile(text), u32::MAX)
}

#[test]
fn processes_buffers_and_shared_cells_are_components() {
    let text = "chan c = [2] of { bit }; byte seen[2], own; byte fixed = 1;
        active [2] proctype p() { c ! _pid; seen[_pid] == fixed; done: skip }
        active proctype q() { bit who; end: do :: c ? who -> own++; seen[who] = 1; assert(own < 2) od }";
    assert_eq!(components(text), Some(6));
}

#[test]
fn a_model_that_starts_its_processes_late_is_not_taken_for_one_process() {
    let model = generated::load(
        "proctype p() { do :: skip od }
        init { byte i; for (i : 1 .. 200) { skip }; i = 0; do :: i < 3 -> run p(); i++ :: else -> break od }",
    );
    let hierarchy = model.frontend().hierarchy(&Limits::default()).unwrap();
    assert_eq!(hierarchy.err().map(|Indivisible(reason)| reason), None);
}

#[test]
fn info_says_where_the_components_end_at_a_guess() {
    let info = |body: &str| {
        let text = format!("int i; active proctype p() {{ {body} }} active proctype q() {{ i < 0 }}");
        generated::load(&text).info(&Limits::default(), &()).unwrap()
    };
    assert!(!info("i = 3").is_bounded);
    assert!(info("for (i : 1 .. 1000000) { skip }").to_string().contains("guessed bounds"));
}

#[test]
fn processes_that_init_starts_in_a_loop_are_components() {
    let ring = |open: &str| {
        format!(
            "proctype node(chan from, to; byte id) {{ byte got; do :: id == 0 -> to ! 0; from ? got :: id > 0 -> from ? got; to ! got + 1 od }}
            init {{ chan link[4] = [1] of {{ byte }}; byte i; {open} {{ for (i : 0 .. 3) {{ run node(link[i], link[(i + 1) % 4], i) }} }} }}"
        )
    };
    assert_eq!(components(&ring("atomic")), Some(9));
    assert_eq!(components(&ring("")), Some(9));
}

#[test]
fn a_step_that_depends_on_a_missing_partner_involves_every_possible_one() {
    let text = "chan c = [0] of { byte }; chan d = [0] of { bit }; byte x;
        active proctype p() { do :: c ! 1 :: else -> x = 1 - x :: atomic { x == 1; c ! 2; x = 0 } od }
        active proctype q() { do :: c ? 1; skip :: atomic { c ? 2; d ! 0 } od }
        active proctype r() { do :: { d ? 0; skip } unless { c ! x } od }
        active proctype other() { skip }";
    assert_eq!(components(text), Some(5));
}

#[test]
fn a_counter_without_a_bound_of_its_own_is_merged_with_its_writer() {
    let text = "int n; active proctype p() { do :: n < 3 -> n++ :: n == 3 -> n = 0 od }
        active proctype q() { do :: n == 2 -> two: skip od }";
    assert_eq!(components(text), Some(2));
}

#[test]
fn timeout_and_priorities_become_ranks() {
    assert_eq!(components("active [2] proctype p() { timeout; if :: timeout -> assert(false) :: else fi }"), Some(2));
    let text = "bit x; active proctype low() priority 2 { do :: x = 1 :: x == 1 -> assert(false) od }
        active proctype high() priority 3 { do :: atomic { x == 1 -> x = 0 } od }";
    assert_eq!(components(text), Some(3));
}

#[test]
fn a_process_keeps_its_own_channels() {
    let text = "chan ask = [1] of { chan };
        active [2] proctype client() { chan reply = [1] of { bit }; chan now = [0] of { bit }; ask ! reply; reply ? _; ask ! now; now ? _ }
        active proctype server() { chan to; end: do :: ask ? to -> to ! 1 :: to != 0 -> to ! 0 od }";
    assert_eq!(components(text), Some(4));
    let started = |open: &str| {
        format!(
            "chan last; proctype a() {{ chan own = [1] of {{ bit }}; last = own }}
            proctype b() {{ chan own = [1] of {{ byte }}; own ! 2; last != 0; last ! 1 }}
            init {{ {open} {{ run a(); run b() }} }}"
        )
    };
    assert_eq!(components(&started("atomic")), Some(4));
    assert_eq!(components(&started("")), None);
}

#[test]
fn an_atomic_does_not_multiply_the_domains_of_what_it_updates_or_tests() {
    let text = "byte a, b, c, d[2]; active [2] proctype p() {
        do :: atomic { a = (a + 1) % 50; b = (b + 2) % 50; c = (c + _pid) % 50; d[_pid] = (d[_pid] + 1) % 3 }
           :: d_step { a == 1 && b == 2 && c == 3 -> a = 0; b = 0 } od }";
    assert_eq!(assert_splits_faithfully(&compile(text), 3000), Some(7));
}

#[test]
fn generated_programs_split_faithfully() {
    let allowed = Constructs::ALL;
    let mut split = 0;
    for seed in generated::seeds(150) {
        let text = generated::program(seed, allowed);
        let outcome = std::panic::catch_unwind(|| assert_splits_faithfully(&compile(&text), 300));
        split += usize::from(outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}")).is_some());
    }
    assert!(split > 50, "only {split} programs split");
}

#[test]
fn a_loop_that_is_long_only_for_unreachable_values_keeps_the_model_whole() {
    for block in ["d_step", "atomic"] {
        let text = format!(
            "int i; bit turn; active proctype q() {{ turn; i = 6 }}
            active proctype p() {{ {block} {{ do :: i != 5 -> i++ :: else -> break od }}; turn = 1 }}"
        );
        assert_eq!(components(&text), None);
    }
}

#[test]
fn an_atomic_that_may_loop_for_ever_keeps_the_model_whole() {
    let text = "bit lock; active proctype p() { atomic { do :: !lock -> break :: else od } }
        active proctype q() { lock = 1; lock = 0 }";
    assert_eq!(components(text), None);
}

#[test]
fn a_rendezvous_inside_an_atomic_involves_only_those_that_can_answer() {
    let text = "chan link[7] = [0] of { byte };
        active proctype source() { do :: link[0] ! 0 :: link[0] ! 1 :: link[6] ? _ od }
        active [6] proctype stage() { byte got, round;
            do :: link[_pid - 1] ? got; atomic { round = (round + 1) % 4; link[_pid] ! got } od }";
    assert_eq!(assert_splits_faithfully(&compile(text), 3000), Some(7));
}

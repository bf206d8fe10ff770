//! The reduced system against the literal one.

use std::collections::BTreeSet;

use super::*;
use crate::Limits;
use crate::algorithms::explore::{self, Explored};
use crate::models::coverage::Coverage;
use crate::models::frontend::Watch;
use crate::models::promela::generated::{self, Construct, Constructs, compile};
use crate::report::{Claim, Counterexample, End};

/// Runs `search` on the literal system and on the reduced one, and gives the statements that each has not reached.
fn with_both(model: &Promela, assertions: bool, search: impl FnOnce(&Reduced<'_>, &Reduced<'_>)) -> [String; 2] {
    let (watch, coverages) = (Watch { assertions, ..Watch::default() }, [Coverage::default(), Coverage::default()]);
    let purposes = [(Preserve::Everything, &coverages[0]), (Preserve::Errors, &coverages[1])]
        .map(|(preserve, coverage)| Purpose { preserve, coverage: Some(coverage), ..Purpose::literal(&watch) });
    let relabelling = Relabelling::default();
    let [literal, reduced] = purposes.each_ref().map(|purpose| Reduction::new(model, purpose, &[], &relabelling));
    let slots = model.max_slots.min(model.expected_slots + 4);
    search(&literal.system(slots), &reduced.system(slots));
    coverages.map(|coverage| format!("{:?}", model.program().unreached(&coverage)))
}

/// Checks that the reduced system fails if the literal one does, and otherwise has the same last states and reaches the
/// same statements, with runs that lift. Gives the numbers of states, literal and reduced, unless it is large or fails.
fn compare(model: &Promela) -> Option<(usize, usize)> {
    let (limits, mut sizes) = (Limits::default().with_max_states(8000), None);
    let tell = |reduced: &Reduced<'_>, path: &Path, end, claim| {
        Counterexample::new(&model.system(), &reduced.lift(path, end, &limits).unwrap().run, claim).end
    };
    for assertions in [true, false] {
        sizes = None;
        let unreached = with_both(model, assertions, |literal, reduced| {
            let (whole, part) = match (explore::build(literal, &limits), explore::build(reduced, &limits)) {
                (Ok(whole), Ok(part)) => (whole, part),
                (Err(Stop::Budget), _) | (Err(Stop::Fault(_)), Err(Stop::Budget)) => return,
                (Err(Stop::Fault(_)), Err(Stop::Fault(path))) => {
                    let claim = if assertions { Claim::Failure } else { Claim::RunTimeError };
                    return assert!(matches!(tell(reduced, &path, PathEnd::Fault, claim), End::Failure { .. }));
                }
                (whole, part) => panic!("the literal system gives {:?}, and the reduced {:?}", whole.err(), part.err()),
            };
            let (_, liveness) = reduced.reduction.liveness.as_ref().unwrap();
            // Ghosts may end with fewer values.
            let liveness =
                reduced.reduction.unchecked.get().and_then(Option::as_ref).map_or(liveness, |it| &it.liveness);
            let ends = |graph: &Explored| -> BTreeSet<_> {
                let last = graph.lts.states().filter(|&id| graph.lts.edges(id).is_empty());
                last.map(|id| liveness.forget(model.program(), literal.inner.layout(), &graph.state(id))).collect()
            };
            assert_eq!(ends(&part), ends(&whole));
            if let Some(path) = explore::search(reduced, &limits, &|_| true).unwrap().path {
                assert!(matches!(tell(reduced, &path, PathEnd::Stable, Claim::Deadlock), End::Stuck { .. }));
            }
            sizes = Some((whole.lts.state_count(), part.lts.state_count()));
        });
        assert!(sizes.is_none() || unreached[0] == unreached[1]);
    }
    sizes
}

fn sizes(text: &str) -> (usize, usize) {
    compare(&compile(text)).unwrap()
}

#[test]
fn generated_programs_keep_their_ends_failures_and_coverage() {
    let (mut literal, mut reduced) = (0, 0);
    let unusual = [Construct::RunInLoop, Construct::RunTimeErrors, Construct::AtomicLoops];
    for seed in generated::seeds(300) {
        let text =
            generated::program(seed, if seed % 3 == 0 { Constructs::ALL.with(&unusual) } else { Constructs::ALL });
        let outcome = std::panic::catch_unwind(|| compare(&compile(&text)).unwrap_or_default());
        let sizes = outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}"));
        (literal, reduced) = (literal + sizes.0, reduced + sizes.1);
    }
    assert!(0 < reduced && reduced < literal, "{reduced} of {literal} states are left");
}

#[test]
fn a_pipeline_of_buffers_needs_no_xr_or_xs() {
    let (literal, reduced) = sizes(
        "chan link[5] = [2] of { byte };
        proctype stage(chan from, to) { byte item; end: do :: from ? item; to ! item od }
        init { byte i; atomic { for (i : 0 .. 3) { run stage(link[i], link[i + 1]) } }
               for (i : 1 .. 5) { link[0] ! i }; for (i : 1 .. 5) { link[4] ? eval(i) } }",
    );
    assert!(reduced * 10 < literal, "{reduced} of {literal} states are left");
}

#[test]
fn a_false_xr_changes_nothing() {
    sizes(
        "chan c = [2] of { bit }; active proctype source() { c ! 0; c ! 1 }
        active proctype greedy() { bit got; xr c; c ? got; assert(got == 0) }
        active proctype thief() { c ? _ }",
    );
}

#[test]
fn a_local_loop_does_not_put_off_the_others() {
    let spinner = "active proctype spinner() { bit b; do :: if :: b = 0 :: b = 1 fi; b = !b od }";
    sizes(&format!("bit x; {spinner} active [2] proctype p() {{ x = !x; assert(x) }}"));
    sizes(
        "bit x; active proctype spinner() { atomic { do :: skip; skip od } } active [2] proctype p() { x = !x; assert(x) }",
    );
}

#[test]
fn a_counter_that_nothing_tests_adds_no_states() {
    let (literal, reduced) =
        sizes("byte turns; bit x; active proctype p() { do :: x = !x; turns++; printf(\"%d\", turns); x < 2 od }");
    assert_eq!(literal, 1024);
    assert!(reduced <= 8, "{reduced} states are left");
}

#[test]
fn counters_in_an_array_add_no_states_unless_a_run_time_error_can_depend_on_them() {
    let model = |step: &str| {
        format!("byte n[2], other[2]; bit t; active [2] proctype p() {{ do :: t == _pid -> {step}; t = !t od }}")
    };
    for step in ["n[_pid]++", "n[_pid] = (n[_pid] * 5 + 1) % 64", "n[t] = n[t] / (t + 1) + 1"] {
        let (literal, reduced) = sizes(&model(step));
        assert!(literal > 100 && reduced <= 6, "{step}: {reduced} of {literal} states are left");
    }
    for risk in [
        "9 / (n[_pid] - 7) + 1",
        "other[n[_pid] / 9] + 1",
        "1 + (n[_pid] == 9 && other[t + 2])",
        "1 + (n[_pid] < 9 || other[t + 2])",
        "1 + (n[_pid] == 9 -> other[t + 2] : 0)",
    ] {
        // Both fail, or `compare` would panic.
        assert_eq!(compare(&compile(&model(&format!("n[_pid]++; other[_pid] = {risk}")))), None, "{risk}");
    }
}

#[test]
fn becoming_ready_for_a_rendezvous_is_not_local_if_a_sender_can_notice() {
    sizes(
        "chan c = [0] of { bit }; active proctype late() { skip; end: c ? 1 }
        active proctype impatient() { if :: c ! 1 :: else -> assert(false) fi }",
    );
}

#[test]
fn a_ring_of_receive_loops_is_not_interleaved_but_puts_no_one_off() {
    let ring = |other: &str| {
        format!(
            "chan link[4] = [4] of {{ byte }}; {other}
            active [4] proctype node() {{ byte got; link[(_pid + 1) % 4] ! _pid % 2;
                do :: link[_pid % 4] ? got -> link[(_pid + 1) % 4] ! got od }}"
        )
    };
    let (literal, reduced) = sizes(&ring(""));
    assert!(reduced * 20 < literal, "{reduced} of {literal} states are left");
    assert_eq!(compare(&compile(&ring("bit x; active [2] proctype late() { x = !x; x = 1 / x }"))), None);
}

#[test]
fn a_channel_in_a_variable_is_known_from_its_last_assignment_on() {
    let (literal, reduced) = sizes(
        "chan link[4] = [2] of { byte };
        active [4] proctype node() { chan from, to; byte got, i; skip; from = link[_pid]; to = link[(_pid + 1) % 4];
            to ! _pid; from ? got; to ! got; from ? got }",
    );
    assert!(reduced * 8 < literal, "{reduced} of {literal} states are left");
}

#[test]
fn a_global_that_each_step_writes_before_it_reads_adds_no_states() {
    let model = |block: &str, guard: &str| {
        format!(
            "byte cell[2], spare; active [2] proctype p() {{
                do :: {block} {{ spare = cell[1 - _pid]; {guard} cell[_pid] = (spare + cell[_pid] + 1) % 4 }}
                   :: {block} {{ spare = cell[_pid]; cell[_pid] = spare / 2 }}
                   :: cell[_pid] > 3 od }}"
        )
    };
    assert_eq!([sizes(&model("d_step", "")).1, sizes(&model("atomic", "")).1], [15, 15]);
    // Here a step can end before the read.
    assert!(sizes(&model("atomic", "cell[0] < 3;")).1 > 16);
}

#[test]
fn finished_processes_are_reclaimed_only_where_nothing_can_tell() {
    use crate::tests::{first_result, only, using};
    use crate::{Kind, Strategy, Verdict};
    let verdict = |calls: usize, body: &str, after: &str| {
        let model = generated::load(&format!(
            "chan kept; proctype a(chan ret) {{ chan own = [1] of {{ bit }}; own ! 0; {body}; ret ! 0 }} proctype b(chan ret) {{ ret ! 0 }}
            init {{ chan ret = [1] of {{ bit }}; short i; for (i : 1 .. {calls}) {{ if :: run a(ret) :: i < 30 -> run b(ret) fi; ret ? 0 }}; {after} }}"
        ));
        let result = first_result(&model, &only(Kind::Assertions), &using(Strategy::OnTheFly));
        (result.verdict, result.states.map_or(0, |states| states.saturated()))
    };
    assert!(matches!(verdict(40, "skip", "skip"), (Verdict::Holds, ..1000)));
    for (body, after) in [
        ("assert(_pid == 1)", "skip"),
        ("skip", "assert(_nr_pr < 3)"),
        ("kept = own", "assert(kept == 0 || len(kept) == 0)"),
    ] {
        assert_eq!(verdict(3, body, after).0, Verdict::Violated, "{body}; {after}");
    }
    // In the literal system they may all stay, and then pass the limit of processes.
    assert_eq!(verdict(300, "skip", "skip").0, Verdict::Violated);
}

#[test]
fn a_finished_process_stays_if_its_provided_clause_can_fail() {
    use crate::tests::{first_result, only, using};
    use crate::{Kind, Strategy, Verdict};
    // `p` outlives the `timeout` only if `q` starts after it.
    let model = generated::load(
        "byte g, cell[2]; proctype p() provided (cell[g] == 0) { skip } proctype q() { end: false }
        init { run p(); timeout; g = 2 } active proctype starter() { run q() }",
    );
    let result = first_result(&model, &only(Kind::Deadlock), &using(Strategy::OnTheFly));
    assert_eq!(result.verdict, Verdict::Violated);
}

/// Processes that start others, and meet them on channels of their own and in a global. None can tell a pid.
fn spawning_program(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut body = |level: usize| {
        let mut statement = || {
            let (channel, value) = (["up", "own", "own"][random.usize(..3)], random.u8(..2));
            let channel = if level == 0 { "own" } else { channel };
            match random.usize(..14) {
                0..5 if level < 2 => {
                    format!("run p{}({channel}, {})", random.usize(level + 1..3), ["g", "1"][usize::from(value)])
                }
                0 | 5 => format!("{channel} ! {value}"),
                1 | 6 => format!("{channel} ? v"),
                2 | 7 => format!("g = {value}"),
                3 | 8 => "g = v".to_owned(),
                4 | 9 => format!("assert(g + v + w != {})", 2 + value),
                10 => format!("if :: {channel} ! v :: else fi"),
                11 => "if :: timeout :: g == 1 fi".to_owned(),
                _ => "skip".to_owned(),
            }
        };
        let all = [(); 4].map(|()| statement());
        let (size, first) = (random.u8(..3), ["g", "0", "0"][random.usize(..3)]);
        let [a, b, c, d] = all.map(|it| if random.bool() { format!("end{}: {it}", random.u32(..)) } else { it });
        let middle = if random.u8(..4) == 0 { format!("atomic {{ {b}; {c} }}") } else { format!("{b}; {c}") };
        format!("{{ chan own = [{size}] of {{ bit }}; bit w = {first}; {a}; {middle}; {d} }}")
    };
    let [top, middle, bottom] = [0, 1, 2].map(&mut body);
    format!(
        "bit g; proctype p2(chan up; bit v) {bottom} proctype p1(chan up; bit v) {middle} active proctype p0(bit v) {top}"
    )
}

#[test]
fn starting_processes_first_keeps_deadlocks_and_failures() {
    use crate::tests::{first_result, only};
    use crate::{Kind, Options, Strategy, Verdict};
    let (mut verdicts, limits) = (Vec::new(), Limits::default().with_max_states(3000));
    for seed in generated::seeds(60) {
        let text = spawning_program(seed);
        let model = generated::load(&text);
        for kind in [Kind::Deadlock, Kind::Assertions] {
            let options = |literal| Options { literal, ..Options::new(Strategy::OnTheFly, &limits) };
            let verdict = |literal| first_result(&model, &only(kind), &options(literal)).verdict;
            let literal = verdict(true);
            assert!(literal == Verdict::Inconclusive || verdict(false) == literal, "seed {seed}:\n{text}");
            verdicts.push(literal);
        }
    }
    assert!(verdicts.contains(&Verdict::Holds) && verdicts.contains(&Verdict::Violated));
}

#[test]
fn an_endless_loop_of_calls_passes_the_limit_of_processes_only_if_they_can_stay() {
    use crate::tests::{first_result, only, using};
    use crate::{Kind, Strategy, Verdict};
    let result = |calls: &str| {
        let model = generated::load(&format!(
            "proctype a(chan ret) {{ ret ! 0 }} proctype b(chan ret) {{ skip; ret ! 0 }}
            init {{ chan ret = [1] of {{ bit }}; do {calls} od }}"
        ));
        let result = first_result(&model, &only(Kind::Assertions), &using(Strategy::OnTheFly));
        let replay = result.trace.map(|trace| trace.replay(&*model.system(), &Limits::default()));
        assert_eq!(replay.and_then(|replay| replay.unwrap().parting), None);
        result.verdict
    };
    assert_eq!(result(":: run a(ret); ret ? 0 :: run b(ret); ret ? 0"), Verdict::Violated);
    assert_eq!(result(":: run a(ret); ret ? 0; timeout"), Verdict::Holds);
}

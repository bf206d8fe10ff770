//! `--strategy symbolic`, and its use by `auto`.

use crate::Sandbox;

const EXCLUSIVE: &str = "[true* . 'enter.*' . (not 'leave.*')* . 'enter.*'] false";

fn ring() -> Sandbox {
    Sandbox::with(&[("ring.fc2", include_str!("../../examples/token_ring.fc2"))])
}

#[test]
fn counts_past_64_bits_are_plain_integers_in_the_json() {
    let sandbox = ring();
    let holder_and_others = |n: u32| (3 * u128::from(n)) << (n - 1);
    let states = |n: u32, strategy| {
        let define = format!("n={n}");
        sandbox.run(&["explore", "ring.fc2", "-D", &define, "--strategy", strategy, "--json"]).exits(0).stdout
    };
    for (n, strategy) in [(5, "on-the-fly"), (100, "symbolic")] {
        let json = states(n, strategy);
        assert!(json.contains(&format!("\"states\":{},", holder_and_others(n))), "{json}");
    }
}

#[test]
fn auto_turns_to_diagrams_where_composition_stalls() {
    let result = ring().json(&["check", "ring.fc2", "-D", "n=40", "-f", EXCLUSIVE], 0);
    assert!(result["plan"]["symbolic"]["bits"].is_u64());
}

#[test]
fn a_symbolic_trace_replays() {
    let sandbox = ring();
    let never = "[true* . \"enter(40)\"] false";
    sandbox.json(&["check", "ring.fc2", "-D", "n=40", "--strategy", "symbolic", "-f", never, "--trace", "t.json"], 1);
    sandbox.run(&["simulate", "ring.fc2", "-D", "n=40", "--replay", "t.json"]).exits(0);
}

#[test]
fn a_run_that_a_limit_ends_gives_no_count_of_states() {
    let sandbox = Sandbox::with_examples();
    for command in [&["explore"][..], &["verify"], &["check", "-f", "[true*] <true> true"], &["minimize"]] {
        let model = ["examples/tree_arbiter.fc2", "-Dn=3000", "--strategy=symbolic", "--timeout=0.5"];
        let printed = sandbox.run(&[command, &model].concat()).exits(3).stdout;
        assert!(printed.contains("time limit") && !printed.contains("state"), "{printed}");
    }
}

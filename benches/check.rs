//! Times `check` against a bare `explore`, both with `--literal`.
//!
//! `cargo bench --bench check -- MODEL [OPTIONS]` takes any model with the events `eat(1)` and
//! `think(1)`. Without one, it takes the ring of 9 philosophers beside this file.

use std::process::Command;
use std::time::Instant;

use serde_json::Value;

const RUNS: usize = 3;

/// On the ring, all but the first inevitability hold, and so need every state.
const PROPERTIES: [(&str, &str); 6] = [
    ("deadlock freedom", "[true*] <true> true"),
    ("safety", r#"[true* . "eat(1)" . (not "think(1)")* . "eat(1)"] false"#),
    ("fair reachability", r#"[true*] <true* . "eat(1)"> true"#),
    ("inevitability, of one", r#"[true*] mu X . (<true> true and [not "eat(1)"] X)"#),
    ("inevitability, of any", "[true*] mu X . (<true> true and [not 'eat.*'] X)"),
    ("alternation depth 2", "nu X . mu Y . (['eat.*'] X and [not 'eat.*'] Y)"),
];

/// The least time of a few runs, and the result.
fn measure(command: &str, model: &[String], more: &[&str]) -> (f64, Value) {
    let run = |_| {
        let mut synvec = Command::new(env!("CARGO_BIN_EXE_synvec"));
        synvec.arg(command).args(model).args(more).args(["--literal", "--json"]);
        let start = Instant::now();
        let output = synvec.output().expect("the binary starts");
        assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
        (start.elapsed().as_secs_f64(), serde_json::from_slice(&output.stdout).expect("the output is JSON"))
    };
    (0..RUNS).map(run).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a run")
}

fn main() {
    let (flags, mut model): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--bench");
    // `cargo test --all-targets` runs this too, without the flag.
    if flags.is_empty() {
        return;
    }
    if model.is_empty() {
        model.push(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/ring.pml").to_owned());
    }
    let (bare, explored) = measure("explore", &model, &[]);
    println!("| Job | Verdict | States | Seconds | Ratio |\n| --- | --- | ---: | ---: | ---: |");
    println!("| explore | | {} | {bare:.3} | 1.00 |", explored["states"]);
    for (name, formula) in PROPERTIES {
        let (seconds, result) = measure("check", &model, &["-f", formula]);
        let verdict = result["verdict"].as_str().unwrap_or_default();
        println!("| {name} | {verdict} | {} | {seconds:.3} | {:.2} |", result["states"], seconds / bare);
    }
}

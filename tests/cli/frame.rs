//! What all commands share: options, messages and exit statuses.

use crate::Sandbox;

#[test]
fn bad_usage_names_its_cause() {
    let sandbox = Sandbox::default();
    sandbox.run(&["simulate", "absent.aut"]).is_refused_with("cannot read absent.aut");
    sandbox.run(&["simulate", "model.txt"]).is_refused_with("--from");
    sandbox.run(&["simulate", "a.aut", "--hide", "("]).is_refused_with("bad pattern for --hide");
    sandbox.run(&["simulate", "a.aut", "--observe", "x"]).is_refused_with("only to Promela");
    sandbox.run(&["simulate", "a.aut", "--threads", "0"]).is_refused_with("--threads");
    sandbox.run(&["simulate", "\u{1b}[2J.aut"]).is_refused_with(r"\u{1b}[2J.aut");
}

#[test]
fn the_timeout_ends_a_command_that_is_blocked() {
    let sandbox = Sandbox::default();
    let mut child = sandbox.command(&["simulate", "-", "--from=aut", "--timeout=0.01", "--json"]).spawn().unwrap();
    let _open_input = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(output.stdout.starts_with(br#"{"verdict":"inconclusive""#));
}

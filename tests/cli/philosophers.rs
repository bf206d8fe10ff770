//! The case study of docs/examples.md.

use serde_json::Value;

use crate::Sandbox;

const MENDED: [&str; 2] = ["--instance", "mended.fc2"];

/// Runs `command` on the table, with the example's other files at hand.
#[track_caller]
fn run(command: &str, args: &[&str], status: i32) -> Value {
    let sandbox = Sandbox::default();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/philosophers")).unwrap().flatten() {
        std::fs::copy(file.path(), sandbox.path("").join(file.file_name())).ok();
    }
    sandbox.json(&[&[command, "table.fc2"], args].concat(), status)
}

fn labels(trace: &Value) -> Vec<&str> {
    trace.as_array().unwrap().iter().map(|step| step["label"].as_str().unwrap()).collect()
}

#[test]
fn the_deadlock_is_found_and_the_mended_table_has_none() {
    let found = run("check", &["-f", "[true*] <true> true", "--literal"], 1);
    assert_eq!(labels(&found["trace"]).len(), 12);
    let stuck = found["last_state"]["participants"].as_array().unwrap();
    let state = |name: &str| stuck.iter().find(|participant| participant["name"] == name).unwrap()["state"].clone();
    assert_eq!(state("Table/Philosopher(2)"), "wanting");
    assert_eq!(state("Table/Fork(2)/Queue"), "takes=[left],drop=0");
    run("check", &["-f", "[true*] <true> true", MENDED[0], MENDED[1]], 0);
}

#[test]
fn both_statements_of_the_third_request_agree() {
    for (patient, room, overflows) in
        [("patient=1", "room=3", false), ("patient=0", "room=3", true), ("patient=0", "room=2", false)]
    {
        let defines = ["-D", "n=2", "-D", patient, "-D", room];
        run("check", &[&["no_third_request.mcl"][..], &defines].concat(), overflows.into());
        for file in ["third_request.fc2", "third_request.abs"] {
            let result = run("explore", &[&["--abstract", file][..], &defines].concat(), 0);
            let action = &result["abstract_actions"][0];
            assert_eq!(action["occurs"], overflows, "{file} {defines:?}");
            if overflows {
                assert_eq!(
                    (&action["name"], labels(&action["trace"])),
                    (&"overflow(1)".into(), vec!["ReqTake(1,1)"; 3])
                );
            }
        }
    }
}

#[test]
fn eating_stays_reachable_but_is_not_inevitable() {
    let reachable = r#"AG_A(true, EF_A(true, <"eat(1)"> true))"#;
    run("check", &["-f", reachable, MENDED[0], MENDED[1]], 0);
    run("check", &["-f", reachable], 1);
    let starved = run("check", &["-f", r#"AF_A(true, <"eat(1)"> true)"#, MENDED[0], MENDED[1]], 1);
    assert_eq!(starved["end"]["kind"], "loop");
    assert!(!labels(&starved["trace"]).contains(&"eat(1)"));
}

#[test]
fn each_drop_follows_its_take_and_stays_reachable() {
    run("check", &["drops.mcl", MENDED[0], MENDED[1]], 0);
    run("check", &["drops.mcl"], 1);
}

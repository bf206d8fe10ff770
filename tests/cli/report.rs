//! `--report`, in a real browser. Without one these tests pass with a remark, unless `CHROMIUM` names one.

use std::process::Command;

use crate::Sandbox;

/// Each case opens its report in a frame, and runs its checks there as a user's key presses would.
const DRIVER: &str = include_str!("report.js");

fn browser() -> Option<String> {
    let is_there = |name: &&str| Command::new(name).arg("--version").output().is_ok_and(|ran| ran.status.success());
    let found = || ["chromium", "chromium-browser", "google-chrome"].into_iter().find(is_there).map(str::to_owned);
    std::env::var("CHROMIUM").ok().or_else(found)
}

#[test]
fn reports_work_in_a_browser() {
    let sandbox = Sandbox::with_examples();
    let markup = "</script><b><!--<img src=x onerror=alert(1)>";
    sandbox.write("<b>\u{1b}[2J.aut", format!("des (0,1,2)\n(0,\"{markup}\",1)\n"));
    sandbox.write(
        "long.pml",
        "chan c = [1] of { short }\nshort sent, got\nactive proctype P() { do :: c!sent; sent++ od }\n\
         active proctype Q() {\n do :: c?got; assert(got < 2600) :: false -> printf(\"</script>\") od }",
    );
    sandbox.write("dead.pml", "active proctype P() {\n if :: true :: false ->\n printf(\"never\") fi }");
    let jobs = [
        ("markup", "verify ./'<b>'*.aut"),
        ("long", "verify long.pml --only assertions --literal"),
        ("lasso", "check examples/philosophers.pml -D MENDED -f 'mu X . [not \"eat(0)\"] X'"),
        ("wide", "check examples/philosophers.pml -D N=50 -f '[true*] <true> true' --strategy compositional"),
        ("network", "verify examples/philosophers/table.fc2 --literal"),
        ("dead", "verify dead.pml"),
        ("sweep", "sweep examples/philosophers.pml -D N=2..4"),
    ];
    for (name, args) in jobs {
        let ran = sandbox.shell(&format!("synvec {args} --report {name}.html"));
        assert!(matches!(ran.status, Some(0 | 1)), "{args}: {}", ran.stderr);
        assert_eq!(sandbox.read(&format!("{name}.html")).matches("</script").count(), 2, "{name}");
    }
    let Some(browser) = browser() else { return eprintln!("skipped: there is no Chromium") };
    sandbox.write("driver.js", DRIVER);
    sandbox.write("driver.html", "<!doctype html><meta charset=utf-8><body><script src=driver.js></script>");
    let ran = sandbox.shell(&format!(
        "'{browser}' --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile \
         $([ \"$(id -u)\" = 0 ] && echo --no-sandbox) --allow-file-access-from-files --dump-dom \"file://$PWD/driver.html\""
    ));
    let results = Vec::from_iter(ran.stdout.split("<li>").skip(1).filter_map(|item| item.split("</li>").next()));
    assert_eq!(results.len(), jobs.len(), "{}", ran.stderr);
    assert!(results.iter().all(|result| result.ends_with(": ok")), "{results:#?}");
}

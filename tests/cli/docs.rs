//! Runs the commands that the README, the pages under docs/ and `--help` show. docs/architecture.md has the rules.

use std::path::Path;

use regex::Regex;

use crate::Sandbox;

/// Its commands are benchmarks.
const NOT_RUN: &str = "performance.md";

/// A command, and the output that a `console` block gives for it.
struct Shown {
    command: String,
    output: Option<Vec<String>>,
}

fn commands(page: &str) -> Vec<Shown> {
    let (mut all, mut fence) = (Vec::<Shown>::new(), None);
    for line in page.replace("cargo run --release --", "synvec").replace("\\\n", "").lines() {
        let is_command = ["synvec ", "cd "].iter().any(|start| line.trim_start().starts_with(start));
        match (line.strip_prefix("```"), fence) {
            (Some(language), None) => fence = Some(language),
            (Some(_), Some(_)) => fence = None,
            (None, Some("console")) => match line.strip_prefix("$ ") {
                Some(command) => all.push(Shown { command: command.to_owned(), output: Some(Vec::new()) }),
                None => {
                    all.last_mut().and_then(|shown| shown.output.as_mut()).expect("a command").push(line.to_owned())
                }
            },
            // A synopsis has placeholders in capitals.
            _ if line.contains(" MODEL") => {}
            (None, fence) if is_command && (fence == Some("sh") || fence.is_none() && line.starts_with("    ")) => {
                all.push(Shown { command: line.trim().to_owned(), output: None });
            }
            _ => {}
        }
    }
    all
}

/// A line `...` stands for any lines, and `[..]` for any part of one.
fn matches(expected: &[String], actual: &str) -> bool {
    let pattern = |line: &String| match line.trim() {
        "..." => r"(.*\n)*".to_owned(),
        _ => regex::escape(line.trim_end()).replace(r"\[\.\.\]", ".*") + r" *\n",
    };
    Regex::new(&format!(r"\A{}\z", String::from_iter(expected.iter().map(pattern)))).unwrap().is_match(actual)
}

/// Runs the commands in turn in one copy of the examples, and describes each that does not do as shown.
fn faults(commands: Vec<Shown>) -> Vec<String> {
    let (sandbox, mut setting, mut status) = (Sandbox::with_examples(), String::new(), 0);
    let run = |Shown { command, output }| {
        if command.starts_with("cd ") {
            setting += &format!("{command} || exit 99\n");
            return None;
        }
        // Without its output, only the command's form matters.
        let is_bounded = output.is_some() || command.contains("--timeout");
        let bound = if is_bounded { "" } else { "synvec() { command synvec \"$@\" --timeout 2; }" };
        let ran = sandbox.shell(&format!("exec 2>&1\n{bound}\n{setting}(exit {status})\n{command}"));
        status = ran.status.unwrap_or(-1);
        let fits = match &output {
            Some(expected) => matches(expected, &ran.stdout),
            None => matches!(status, 0 | 1 | 3) || status == 2 && ran.stdout.contains("cannot read"),
        };
        (!fits).then(|| format!("$ {command}\n{}", ran.stdout))
    };
    commands.into_iter().filter_map(run).collect()
}

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = std::fs::read_dir(root.join("docs")).unwrap().flatten().map(|entry| entry.path());
    let paths = paths.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn commands_do_what_the_pages_show() {
    let mut all = String::new();
    for (path, text) in pages().into_iter().filter(|(path, _)| !path.ends_with(NOT_RUN)) {
        all.extend(faults(commands(&text)).iter().map(|fault| format!("\n{}: {fault}", path.display())));
    }
    assert!(all.is_empty(), "{all}");
}

#[test]
fn a_wrong_page_is_noticed() {
    let page = "```console\n$ synvec explore examples/philosophers.pml --literal\n241 states[..]\n```\n    synvec verify --fast a.pml";
    assert_eq!(faults(commands(page)).len(), 2);
    assert_eq!(faults(commands(&page.replace("241", "242").replace("--fast", "--fair"))), [""; 0]);
}

#[test]
fn links_lead_to_files_and_the_readme_lists_each_page() {
    let (link, pages) = (Regex::new(r"\]\(([\w./-]+\.(md|png|svg))(#[\w-]+)?\)").unwrap(), pages());
    let readme = &pages.last().unwrap().1;
    for (path, text) in &pages {
        for found in link.captures_iter(text).filter(|found| !found[1].ends_with(NOT_RUN)) {
            assert!(path.with_file_name(&found[1]).exists(), "{} links to {}", path.display(), &found[1]);
        }
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("(docs/{name})")), "the README does not list {name}");
    }
}

#[test]
fn the_examples_of_help_run() {
    let sandbox = Sandbox::with_examples();
    let page = sandbox.run(&["man"]).exits(0).stdout;
    let names = Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix(".SH \"SYNVEC ")?.strip_suffix('"')));
    assert!(names.contains(&"VERIFY"), "{page}");
    for name in names {
        let help = sandbox.run(&[&name.to_lowercase(), "--help"]).exits(0).stdout;
        let examples = Vec::from_iter(help.lines().filter(|line| line.starts_with("  synvec ")));
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let ran = sandbox.shell(&format!("cd examples && {example}"));
            assert!(matches!(ran.status, Some(0 | 1)), "{example}: {}", ran.stderr);
        }
    }
    assert!(sandbox.read("examples/synvec.bash").contains("--strategy"));
}

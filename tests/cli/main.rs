//! Tests that run the binary as a user does. Each topic is a module.

mod check;
mod composition;
mod equivalences;
mod frame;
mod networks;
mod philosophers;
mod simulate;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

/// An empty folder in which commands run.
pub struct Sandbox(tempfile::TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Sandbox {
    /// A folder that holds these files, each a name and its content.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::default();
        files.iter().for_each(|(name, content)| sandbox.write(name, content));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_synvec"));
        command.args(args).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Finished {
        let mut child = self.command(args).spawn().unwrap();
        // A command may end without reading its input.
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Finished { status: output.status.code(), stdout, stderr }
    }

    /// Runs with `--json`, checks the exit status, and gives the object.
    #[track_caller]
    pub fn json(&self, args: &[&str], status: i32) -> Value {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat()).exits(status).stdout).unwrap()
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that the input was refused with a message that holds `text`.
    #[track_caller]
    pub fn is_refused_with(self, text: &str) {
        let stderr = self.exits(2).stderr;
        assert!(stderr.contains(text), "`{text}` is not in:\n{stderr}");
    }
}

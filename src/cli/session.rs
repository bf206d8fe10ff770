//! Runs one command: its threads and limits, and the way from its result to an exit status.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use sysinfo::MemoryRefreshKind;

use super::{Abort, CommonOptions, Outcome, Verdict, terminal};
use crate::diagnose::{Counterexample, counted};
use crate::model::Model;
use crate::{Diagnostic, Error, Limits, Result, Stop, files};

/// Passes over syntax trees recurse. A stack costs only the pages that it touches.
const STACK_SIZE: usize = 256 << 20;
/// The main thread looks at the limits this often, and ends a command that has been past one for
/// [`PATIENCE`] looks in a row.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const PATIENCE: usize = 16;
const BAD_INPUT: u8 = 2;
/// The status that Rust gives a panic.
const INTERNAL_ERROR: u8 = 101;

/// What a command runs in.
pub struct Session {
    pub limits: Limits,
    pub options: CommonOptions,
    /// Whether a file has gone to standard output, so that the text must not.
    output_taken: AtomicBool,
}

impl Session {
    /// Writes an output file, as [`files::write`] does, and keeps standard output clear for `-`.
    pub fn write(&self, path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
        self.reserve_output(path)?;
        files::write(path, content)
    }

    fn reserve_output(&self, path: &Path) -> Result<(), Diagnostic> {
        if files::is_standard_stream(path) && (self.options.json || self.output_taken.swap(true, Relaxed)) {
            return Err(Diagnostic::new("cannot write to `-`: standard output is taken by --json or another file"));
        }
        Ok(())
    }

    /// Runs `command` in the thread pool, and reports its result.
    pub(super) fn run(
        options: CommonOptions,
        command: impl FnOnce(&Self) -> Result<Outcome, Abort> + Send + 'static,
    ) -> ExitCode {
        let max_memory = options.max_memory.map(|size| size.as_u64()).or_else(free_memory);
        let limits = Limits::new(options.timeout, max_memory.and_then(|bytes| bytes.try_into().ok()));
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = options.threads.map_or_else(cores, |threads| threads.get().into());
        let session = Arc::new(Self { limits, options, output_taken: AtomicBool::new(false) });
        // A panic prints its message and closes the channel.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).panic_handler(drop);
        let result = match pool.build_global() {
            Ok(()) => {
                let ((sender, receiver), shared) = (mpsc::channel(), Arc::clone(&session));
                rayon::spawn(move || drop(sender.send(command(&shared))));
                let Some(result) = session.watch(&receiver) else { return INTERNAL_ERROR.into() };
                result
            }
            Err(error) => Err(Diagnostic::new(format!("cannot start {}: {error}", counted(threads, "thread"))).into()),
        };
        let status = session.report(result).unwrap_or_else(|diagnostic| {
            terminal::error(&diagnostic);
            BAD_INPUT
        });
        status.into()
    }

    /// Waits for the result. This is the backstop for work that does not poll its limits.
    fn watch(&self, receiver: &mpsc::Receiver<Result<Outcome, Abort>>) -> Option<Result<Outcome, Abort>> {
        let mut overdue = 0;
        loop {
            match receiver.recv_timeout(WATCH_INTERVAL) {
                Ok(result) => return Some(result),
                Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                Err(mpsc::RecvTimeoutError::Timeout) => match self.limits.check() {
                    Ok(()) => overdue = 0,
                    Err(stop) if overdue == PATIENCE => return Some(Err(stop.into())),
                    Err(_) => overdue += 1,
                },
            }
        }
    }

    fn report(&self, result: Result<Outcome, Abort>) -> Result<u8, Diagnostic> {
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(Abort::Fault(outcome)) => *outcome,
            Err(Abort::Error(Error::Stopped(stop))) => Outcome::stopped(&stop, &self.limits),
            Err(Abort::Error(Error::Input(diagnostic))) => return Err(diagnostic),
        };
        let saved = match (&self.options.trace, &outcome.trace) {
            (Some(path), Some(trace)) => self.reserve_output(path).and_then(|()| trace.write(path)),
            _ => Ok(()),
        };
        if self.options.json {
            terminal::print(&(outcome.to_json().expect("results have text keys") + "\n"))?;
        } else if self.output_taken.load(Relaxed) {
            terminal::print_aside(&outcome.text);
        } else {
            terminal::print_text(&outcome.text)?;
        }
        saved.map(|()| outcome.status())
    }
}

/// Runs a `job` that searches `model`. It starts again if the model outgrows its states, so it must
/// take a fresh system each time. A run-time error becomes a violation with its trace.
pub fn attempt<T>(model: &Model, job: impl FnMut() -> Result<T>) -> Result<T, Abort> {
    match model.retrying(job) {
        Err(Error::Stopped(Stop::Fault(path))) => {
            let Some(counterexample) = Counterexample::of_fault(&*model.system(), &path) else {
                return Err(Stop::Fault(path).into());
            };
            let mut outcome = Outcome::default();
            outcome.verdict(Verdict::Violated).line(format_args!("violated: {}", counterexample.claim));
            outcome.counterexample(model, counterexample);
            Err(Abort::Fault(Box::new(outcome)))
        }
        result => Ok(result?),
    }
}

/// What the machine or the cgroup can give, less a margin for what is allocated between two polls.
fn free_memory() -> Option<u64> {
    let mut machine = sysinfo::System::new();
    machine.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let available = Some(machine.available_memory()).filter(|&bytes| bytes > 0)?;
    // The cgroup's own figure for free memory counts the page cache as used.
    let in_cgroup = machine.cgroup_limits().map_or(u64::MAX, |cgroup| cgroup.total_memory.saturating_sub(cgroup.rss));
    Some(available.min(in_cgroup) / 16 * 15)
}

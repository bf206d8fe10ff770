//! The status line of long work.

use std::io;
use std::time::Duration;

use bytesize::ByteSize;

use super::terminal;
use crate::Limits;

/// Shorter work shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Progress {
    /// The time and the count of states at the last update.
    last: (Duration, u64),
}

impl Progress {
    /// Gives `None` unless standard error is a terminal that no text `streams` to.
    pub fn new(streams: bool) -> Option<Self> {
        (!streams && terminal::is_capable(&io::stderr())).then_some(Self { last: (Duration::ZERO, 0) })
    }

    pub fn update(&mut self, limits: &Limits) {
        let (now, limits) = (limits.elapsed(), limits.part().unwrap_or_else(|| limits.clone()));
        let states = limits.visited_states();
        if now < DELAY.max(self.last.0 + INTERVAL) {
            return;
        }
        let (then, earlier) = std::mem::replace(&mut self.last, (now, states));
        let rate = states.saturating_sub(earlier) as f64 / (now - then).as_secs_f64();
        let phases = match limits.phases().join(", ") {
            phases if !phases.is_empty() => phases,
            _ if states == 0 => "loading".to_owned(),
            _ => "working".to_owned(),
        };
        let count = limits.progress().map(|states| format!("{} states  {}/s  ", brief(states as f64), brief(rate)));
        let (count, memory) = (count.unwrap_or_default(), ByteSize(limits.resident() as u64));
        terminal::show_status(&format!("{} s  {count}{memory}  {phases}", now.as_secs()));
    }
}

/// Such as `950`, `12.3k` or `4.5M`.
fn brief(count: f64) -> String {
    match [(1e9, 'G'), (1e6, 'M'), (1e3, 'k')].into_iter().find(|&(unit, _)| count >= unit) {
        Some((unit, prefix)) => format!("{:.1}{prefix}", count / unit),
        None => format!("{count:.0}"),
    }
}

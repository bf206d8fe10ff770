//! Decides who runs next.

use std::time::{Duration, Instant};

use super::gate::Permit;
use super::{Attempt, Portfolio, Prospect, Track};
use crate::Stop;
use crate::engines::EngineKind;

/// The turn of an attempt, and so the first turn of each question.
const TIME_SLICE: Duration = Duration::from_millis(25);
/// How often the schedule is looked at while there is a choice, and otherwise.
const TICKS: [Duration; 2] = [Duration::from_millis(3), Duration::from_millis(50)];
/// By [`Prospect`], the share of one core's time that each kind of rival gets. In a long search no prospect is slight.
/// A rival holds up one thread of the search, and so at worst halves its speed. Three fair rivals then cost it under 30%.
const SHARES: [f64; 4] = [0.06, 0.15, 0.5, 1.0];
const SHORT_SEARCH: Duration = Duration::from_secs(8);
/// An optional question gets this long, or [`PATIENCE`] times the longest so far.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE: u32 = 4;
/// Each has threads and memory of its own, so no more than so many of a track are under way.
const MAX_STARTED: usize = 64;
const TRACKS: [Track; 4] = [
    Track::Main,
    Track::Rival(EngineKind::OnTheFly),
    Track::Rival(EngineKind::Compositional),
    Track::Rival(EngineKind::Symbolic),
];

pub struct Clock {
    start: Instant,
    last_tick: Instant,
    last_look_at_memory: Instant,
    /// By track, the attempt whose turn it is, and the seconds that the track has earned and not used.
    turns: [Option<usize>; TRACKS.len()],
    credits: [f64; TRACKS.len()],
    /// The most time that an attempt has taken for an answer.
    pub longest: Duration,
}

impl Clock {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            start: now,
            last_tick: now,
            last_look_at_memory: now,
            turns: [None; TRACKS.len()],
            credits: [0.0; TRACKS.len()],
            longest: Duration::ZERO,
        }
    }
}

impl Attempt<'_> {
    /// An attempt works on after its turn, up to its next poll.
    fn is_working(&self) -> bool {
        self.gate.as_ref().is_some_and(|gate| !gate.is_suspended())
    }
}

impl Portfolio<'_, '_> {
    /// Gives out the permits, and says how long they can stand.
    pub(super) fn schedule(&mut self) -> Duration {
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut self.clock.last_tick, now);
        for &index in &self.live {
            if self.attempts[index].is_working() {
                self.attempts[index].used += elapsed;
            }
        }
        self.drop_optional();
        self.make_room();
        if self.live.len() > 1 && now - self.clock.last_look_at_memory > TIME_SLICE {
            self.clock.last_look_at_memory = now;
            if self.options.limits.is_memory_tight() {
                self.free_memory();
            }
        }
        // Past a limit of the user's, each attempt need only run to its next poll to end.
        if matches!(self.options.limits.check(), Err(Stop::Timeout | Stop::Interrupted)) {
            return self.wind_up();
        }
        let has_one_core = rayon::current_num_threads() == 1;
        let mut is_core_taken = false;
        for (number, track) in TRACKS.into_iter().enumerate().rev() {
            let next = self.next_of(track, self.clock.turns[number], now);
            let is_working =
                self.live.iter().any(|&index| self.attempts[index].track == track && self.attempts[index].is_working());
            let has_credit = next.is_some_and(|next| self.earn(number, next, elapsed, is_working));
            self.clock.turns[number] = next.filter(|_| has_credit && !(has_one_core && is_core_taken));
            is_core_taken |= is_working || self.clock.turns[number].is_some();
        }
        for index in self.live.clone() {
            match (&self.attempts[index].gate, self.clock.turns.contains(&Some(index))) {
                (Some(gate), has_turn) => gate.set(if has_turn { Permit::Run } else { Permit::Wait }),
                (None, true) => self.start(index),
                (None, false) => {}
            }
        }
        let next_due = self
            .live
            .iter()
            .filter(|&&index| Some(index) != self.clock.turns[0])
            .map(|&index| self.attempts[index].due)
            .min();
        next_due.map_or(TICKS[1], |due| due.saturating_duration_since(now).clamp(TICKS[0], TICKS[1]))
    }

    /// The attempt of `track` that has had the least time, unless the `current` one is still within its slice.
    fn next_of(&self, track: Track, current: Option<usize>, now: Instant) -> Option<usize> {
        let own = || {
            self.live
                .iter()
                .copied()
                .filter(|&index| self.attempts[index].track == track && self.attempts[index].due <= now)
        };
        let may_start = own().filter(|&index| self.attempts[index].gate.is_some()).count() < MAX_STARTED;
        let is_ready =
            |&index: &usize| !self.attempts[index].is_postponed && (may_start || self.attempts[index].gate.is_some());
        let lead = |&index: &usize| {
            self.attempts[index].used + if Some(index) == current { Duration::ZERO } else { TIME_SLICE }
        };
        own().filter(is_ready).min_by_key(lead).or_else(|| own().next())
    }

    /// Credits a track with its share of the time `elapsed`, and tells whether it may run. It rests until it has
    /// earned its share of a slice, which keeps the switches few.
    fn earn(&mut self, number: usize, next: usize, elapsed: Duration, is_working: bool) -> bool {
        let least = if self.clock.start.elapsed() > SHORT_SEARCH { Prospect::Fair } else { Prospect::Slight };
        let Attempt { prospect, sprint, used, .. } = self.attempts[next];
        let share = SHARES[if used < sprint { Prospect::Best } else { prospect.max(least) } as usize];
        if share >= 1.0 && (TRACKS[number] == Track::Main || rayon::current_num_threads() > 1) {
            return true;
        }
        // On one core a rival stops the search altogether, so it gets half as much.
        let share = if rayon::current_num_threads() == 1 { share / 2.0 } else { share };
        let (credit, burst) = (&mut self.clock.credits[number], share * TIME_SLICE.as_secs_f64());
        *credit = (*credit + elapsed.as_secs_f64() * (share - f64::from(u8::from(is_working)))).min(burst);
        if self.clock.turns[number].is_some() { *credit > 0.0 } else { *credit >= burst }
    }

    fn drop_optional(&mut self) {
        let patience = LEAST_PATIENCE.max(PATIENCE * self.clock.longest);
        let slow = self
            .live
            .iter()
            .map(|&index| &self.attempts[index])
            .filter(|attempt| attempt.track == Track::Main && attempt.used > patience);
        let optional = slow
            .flat_map(|attempt| &attempt.work.questions)
            .map(|asked| asked.id)
            .filter(|id| self.entries[id.0].is_optional);
        Vec::from_iter(optional).into_iter().for_each(|id| self.settle(id, Err(Stop::Budget.into()), true));
    }

    /// Where a question waits for its first turn and no more attempts may start, the last that has had its own gives way.
    fn make_room(&mut self) {
        let main =
            || self.live.iter().map(|&index| (index, &self.attempts[index])).filter(|(_, it)| it.track == Track::Main);
        if main().filter(|(_, attempt)| attempt.gate.is_some()).count() >= MAX_STARTED
            && main().any(|(_, attempt)| attempt.gate.is_none() && !attempt.is_postponed)
            && let Some((index, _)) = main().rfind(|(_, attempt)| attempt.used > TIME_SLICE)
        {
            self.postpone(index);
        }
    }

    fn postpone(&mut self, index: usize) {
        self.cancel(index);
        self.add(self.attempts[index].work.clone(), Track::Main, Duration::ZERO, Prospect::Best).is_postponed = true;
    }

    /// Ends the rivals, and postpones each main attempt that has had its first turn but the oldest.
    fn free_memory(&mut self) {
        let (mut is_first, mut has_rivals) = (true, false);
        for index in self.live.clone() {
            let Attempt { track, ref gate, used, .. } = self.attempts[index];
            if track != Track::Main {
                has_rivals |= gate.is_some();
                self.cancel(index);
            } else if gate.is_some() && used > TIME_SLICE && !std::mem::take(&mut is_first) {
                self.postpone(index);
            }
        }
        if has_rivals {
            self.options.cache.clear();
        }
    }

    /// Lets the main attempts that have started run to their ends, and settles the other questions.
    fn wind_up(&mut self) -> Duration {
        let stop = self.options.limits.check().err().unwrap_or(Stop::Timeout);
        for index in self.live.clone() {
            let attempt = &self.attempts[index];
            let ids = Vec::from_iter(attempt.work.questions.iter().map(|asked| asked.id));
            match &attempt.gate {
                _ if attempt.track != Track::Main => self.cancel(index),
                Some(gate) => gate.set(Permit::Run),
                None => ids.into_iter().for_each(|id| self.settle(id, Err(stop.clone().into()), false)),
            }
        }
        TICKS[1]
    }
}

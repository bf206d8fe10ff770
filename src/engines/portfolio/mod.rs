//! The one place that shares out time and memory, over questions and over engines.
//!
//! Each attempt at a question has threads of its own, and is suspended at a poll of its limits when its time slice is
//! over. The main attempts take equal turns on all cores. Rivals run beside them, each kind on one thread and for a share
//! of its time. Once half the memory is in use the rivals end, and the main attempts run one after the other.

mod gate;
mod lineup;
mod schedule;
mod worker;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::{Answer, EngineKind, Failure, Hint, Options, Question, Splits, Unsupported};
use crate::Stop;
use crate::core::limits::thread_pool;
use crate::models::frontend::Frontend;
use gate::{Gate, Permit};
use lineup::{Lineup, Prospect, Rival};
use schedule::Clock;
use worker::{Asked, Event, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QuestionId(usize);

/// What has come of a question.
pub struct Reply {
    pub id: QuestionId,
    pub result: Result<Answer, Failure>,
    /// The engine that the strategy asked for, and why another had to try.
    pub declined: Option<(EngineKind, Unsupported)>,
    /// The most states that one search of the main attempt had found.
    pub states: u64,
    /// The portfolio has ended it, since it was optional and took long. The result is [`Stop::Budget`].
    pub was_dropped: bool,
}

struct Entry<'env> {
    asked: Asked<'env>,
    model: &'env dyn Frontend,
    has_rivals: bool,
    declined: Option<(EngineKind, Unsupported)>,
    states: Arc<AtomicU64>,
    is_optional: bool,
    /// The main attempt has run out of memory, so the rivals have it all.
    is_left_to_rivals: bool,
}

/// Attempts of one track take turns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Track {
    Main,
    Rival(EngineKind),
}

struct Attempt<'env> {
    work: Work<'env>,
    track: Track,
    /// It does not start sooner.
    due: Instant,
    prospect: Prospect,
    /// Until it has run for so long, its prospect counts as the best.
    sprint: Duration,
    /// Present once it has started.
    gate: Option<Arc<Gate>>,
    used: Duration,
    /// It was cancelled for want of memory or threads, and starts again when no other main attempt is left.
    is_postponed: bool,
    /// It has ended or was cancelled.
    is_over: bool,
}

pub struct Portfolio<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    options: &'env Options,
    splits: Arc<Splits>,
    entries: Vec<Entry<'env>>,
    attempts: Vec<Attempt<'env>>,
    /// The attempts that are not over, by their places in that list.
    live: Vec<usize>,
    replies: VecDeque<Reply>,
    sender: mpsc::Sender<(usize, Event)>,
    receiver: mpsc::Receiver<(usize, Event)>,
    clock: Clock,
    /// Who gave the last answer, and so is likely to give the next.
    last_winner: Track,
}

/// Runs `drive` with a portfolio, and then ends whatever is still running.
pub fn with_portfolio<'env, T>(
    options: &'env Options,
    drive: impl for<'scope> FnOnce(&mut Portfolio<'scope, 'env>) -> T,
) -> T {
    std::thread::scope(|scope| {
        let ((sender, receiver), (splits, entries, attempts, live, replies)) = (mpsc::channel(), Default::default());
        drive(&mut Portfolio {
            scope,
            options,
            splits,
            entries,
            attempts,
            live,
            replies,
            sender,
            receiver,
            clock: Clock::new(),
            last_winner: Track::Main,
        })
    })
}

/// The reply to one question.
pub fn ask_one(model: &dyn Frontend, question: Question<'_>, options: &Options) -> Reply {
    with_portfolio(options, |portfolio| {
        portfolio.ask(model, &[question]);
        portfolio.next().expect("each question gets a reply")
    })
}

/// Why no engine that `options` allow can answer, as far as that is known before any work.
pub fn refusal(model: &dyn Frontend, question: Question<'_>, options: &Options) -> Option<Unsupported> {
    Lineup::new(model, &[question], options).main.last()?.supports(model, &question).err()
}

impl<'env> Portfolio<'_, 'env> {
    /// Adds questions. An engine may answer those that are asked together from one exploration.
    pub fn ask(&mut self, model: &'env dyn Frontend, questions: &[Question<'env>]) -> Vec<QuestionId> {
        let (Lineup { openers, main, has_rivals }, first) =
            (Lineup::new(model, questions, self.options), self.entries.len());
        let mut groups = Vec::<Vec<Asked<'env>>>::new();
        for &question in questions {
            let asked =
                Asked { id: QuestionId(self.entries.len()), question, is_settled: Arc::<AtomicBool>::default() };
            let group = groups.iter_mut().find(|group| main[0].groups(model, [&group[0].question, &question]));
            let states = group.as_ref().map_or_else(Arc::default, |group| self.entries[group[0].id.0].states.clone());
            match group {
                Some(group) => group.push(asked.clone()),
                None => groups.push(vec![asked.clone()]),
            }
            let (declined, is_optional, is_left_to_rivals) = Default::default();
            self.entries.push(Entry { asked, model, has_rivals, declined, states, is_optional, is_left_to_rivals });
        }
        for questions in groups {
            let work = Work { model, questions, openers: openers.clone(), engines: main.clone() };
            self.add(work, Track::Main, Duration::ZERO, Prospect::Best);
        }
        (first..self.entries.len()).map(QuestionId).collect()
    }

    /// Lets the portfolio drop a question once it has taken several times as long as any that was answered.
    pub fn make_optional(&mut self, id: QuestionId) {
        self.entries[id.0].is_optional = true;
    }

    /// Ends the work on a question, which then gets no reply.
    pub fn withdraw(&mut self, id: QuestionId) {
        self.settle(id, Err(Stop::Budget.into()), true);
        self.replies.retain(|reply| reply.id != id);
    }

    fn add(&mut self, work: Work<'env>, track: Track, grace: Duration, prospect: Prospect) -> &mut Attempt<'env> {
        self.live.push(self.attempts.len());
        let due = Instant::now() + grace;
        self.attempts.push(Attempt {
            work,
            track,
            due,
            prospect,
            sprint: Duration::ZERO,
            gate: None,
            used: Duration::ZERO,
            is_postponed: false,
            is_over: false,
        });
        self.attempts.last_mut().expect("it was just added")
    }

    fn add_rivals(&mut self, id: QuestionId) {
        let Entry { ref asked, model, has_rivals: true, is_left_to_rivals, .. } = self.entries[id.0] else { return };
        let asked = asked.clone();
        for Rival { engine, grace, sprint, prospect } in Rival::all(model, &asked.question) {
            let track = if is_left_to_rivals { Track::Main } else { Track::Rival(engine.kind()) };
            let is_due = is_left_to_rivals || self.last_winner == track;
            let work = Work { model, questions: vec![asked.clone()], openers: Vec::new(), engines: vec![engine] };
            let (grace, prospect) = if is_due { (Duration::ZERO, Prospect::Best) } else { (grace, prospect) };
            self.add(work, track, grace, prospect).sprint = sprint;
        }
    }

    fn start(&mut self, index: usize) {
        let (attempt, gate) = (&mut self.attempts[index], Arc::<Gate>::default());
        gate.set(Permit::Run);
        attempt.gate = Some(gate.clone());
        let (work, options, splits, sender) =
            (attempt.work.clone(), self.options, self.splits.clone(), self.sender.clone());
        let mut limits = options.limits.with_gate(move || gate.pass());
        if attempt.track == Track::Main {
            limits = limits.with_tally(self.entries[work.questions[0].id.0].states.clone());
        }
        // Of a count that is beyond a search, the diagrams are the only hope.
        let has_all_cores = attempt.track == Track::Main || matches!(work.questions[0].question, Question::Count);
        let threads = if has_all_cores { rayon::current_num_threads() } else { 1 };
        self.scope.spawn(move || {
            let run = || match thread_pool(threads).build() {
                Ok(pool) => pool.install(|| work.run(options, &splits, &limits, (index, &sender))),
                Err(_) => {
                    let no_thread = |asked: &Asked<'_>| Event::Result(asked.id, Box::new(Err(Stop::Memory.into())));
                    work.questions.iter().for_each(|asked| drop(sender.send((index, no_thread(asked)))));
                }
            };
            let panic = catch_unwind(AssertUnwindSafe(run)).err();
            sender.send((index, Event::Ended(panic))).ok();
        });
    }

    fn cancel(&mut self, index: usize) {
        self.attempts[index].is_over = true;
        self.attempts[index].gate.iter().for_each(|gate| gate.set(Permit::Cancel));
        self.live.retain(|&live| live != index);
    }

    fn attempts_at(&self, id: QuestionId) -> Vec<usize> {
        let has_it = |&index: &usize| self.attempts[index].work.questions.iter().any(|asked| asked.id == id);
        self.live.iter().copied().filter(has_it).collect()
    }

    /// Sets the prospect of the main attempt that has just this question.
    fn rate_search(&mut self, id: QuestionId, prospect: Prospect) {
        for index in self.attempts_at(id) {
            let attempt = &mut self.attempts[index];
            if attempt.track == Track::Main && attempt.work.questions.len() == 1 {
                attempt.prospect = prospect;
            }
        }
    }

    fn settle(&mut self, id: QuestionId, result: Result<Answer, Failure>, was_dropped: bool) {
        let entry = &mut self.entries[id.0];
        if entry.asked.is_settled.swap(true, Relaxed) {
            return;
        }
        self.replies.push_back(Reply {
            id,
            result,
            declined: entry.declined.take(),
            states: entry.states.load(Relaxed),
            was_dropped,
        });
        for index in self.attempts_at(id) {
            if self.attempts[index].work.questions.iter().all(|asked| asked.is_settled.load(Relaxed)) {
                self.cancel(index);
            }
        }
    }

    fn handle(&mut self, index: usize, event: Event) {
        let Attempt { track, is_over, used, .. } = self.attempts[index];
        let is_main = track == Track::Main && !is_over;
        let asked = Vec::from_iter(self.attempts[index].work.questions.iter().map(|asked| asked.id));
        match event {
            Event::Result(id, result) => match *result {
                Ok(answer) => {
                    (self.clock.longest, self.last_winner) = (self.clock.longest.max(used), track);
                    self.settle(id, Ok(answer), false);
                }
                Err(_) if !is_main || self.entries[id.0].is_left_to_rivals => {}
                // The search has freed its memory, so the rivals start again with all of it.
                Err(Failure::Stopped(Stop::Memory)) if self.entries[id.0].has_rivals => {
                    self.attempts_at(id)
                        .into_iter()
                        .filter(|&other| other != index)
                        .for_each(|other| self.cancel(other));
                    self.entries[id.0].is_left_to_rivals = true;
                    self.add_rivals(id);
                }
                Err(failure) => self.settle(id, Err(failure), false),
            },
            Event::Declined(id, engine, reason) => self.entries[id.0].declined = Some((engine, reason)),
            Event::Hint(Hint::Stalled) if is_main => {
                let is_alone = |&id: &QuestionId| {
                    !self.entries[id.0].asked.is_settled.load(Relaxed) && self.attempts_at(id) == [index]
                };
                let open = Vec::from_iter(
                    asked.into_iter().filter(|id| !self.entries[id.0].is_left_to_rivals).filter(is_alone),
                );
                open.into_iter().for_each(|id| self.add_rivals(id));
            }
            Event::Hint(Hint::Stalled) => {}
            Event::Hint(Hint::BeyondSearch) if is_main || is_over => {}
            Event::Hint(Hint::BeyondSearch) => {
                for rival in self.attempts_at(asked[0]) {
                    self.attempts[rival].prospect = self.attempts[rival].prospect.max(Prospect::Good);
                }
                self.attempts[index].prospect = Prospect::Best;
                // A search may still meet an error or an early proof, but it cannot count.
                let is_count = matches!(self.entries[asked[0].0].asked.question, Question::Count);
                self.rate_search(asked[0], if is_count { Prospect::Slight } else { Prospect::Fair });
            }
            Event::Ended(Some(panic)) => resume_unwind(panic),
            Event::Ended(None) => {
                self.cancel(index);
                for id in asked {
                    self.rate_search(id, Prospect::Best);
                    if self.entries[id.0].is_left_to_rivals && self.attempts_at(id).is_empty() {
                        self.settle(id, Err(Stop::Memory.into()), false);
                    }
                }
            }
        }
    }
}

/// Waits for the next question to be settled. It gives `None` once all are.
impl Iterator for Portfolio<'_, '_> {
    type Item = Reply;

    fn next(&mut self) -> Option<Reply> {
        loop {
            while let Ok((index, event)) = self.receiver.try_recv() {
                self.handle(index, event);
            }
            if self.replies.is_empty() && !self.live.is_empty() {
                let wait = self.schedule();
                if let Ok((index, event)) =
                    self.receiver.recv_timeout(if self.replies.is_empty() { wait } else { Duration::ZERO })
                {
                    self.handle(index, event);
                }
            } else {
                return self.replies.pop_front();
            }
        }
    }
}

impl Drop for Portfolio<'_, '_> {
    fn drop(&mut self) {
        self.attempts.iter().filter_map(|attempt| attempt.gate.as_ref()).for_each(|gate| gate.set(Permit::Cancel));
    }
}

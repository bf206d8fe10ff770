//! What the thread of one attempt does: it gives some questions to one engine after another.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::time::Duration;

use super::QuestionId;
use super::lineup::Opener;
use crate::engines::{
    Answer, Engine, EngineKind, Failure, Hint, Options, Outcome, Question, Splits, Task, Unsupported,
};
use crate::models::frontend::Frontend;
use crate::{Limits, Stop};

/// What an attempt tells the portfolio.
pub enum Event {
    Result(QuestionId, Box<Result<Answer, Failure>>),
    /// An engine that was asked for cannot answer, so the next one tries.
    Declined(QuestionId, EngineKind, Unsupported),
    Hint(Hint),
    /// It is the last event. It has the payload of a panic, if there was one.
    Ended(Option<Box<dyn Any + Send>>),
}

#[derive(Clone)]
pub struct Asked<'a> {
    pub id: QuestionId,
    pub question: Question<'a>,
    /// Some attempt has settled it.
    pub is_settled: Arc<AtomicBool>,
}

#[derive(Clone)]
pub struct Work<'a> {
    pub model: &'a dyn Frontend,
    pub questions: Vec<Asked<'a>>,
    /// Where one of these reaches a limit, the next one tries. Past them, only one that cannot answer at all gives way.
    pub openers: Vec<Opener>,
    pub engines: Vec<Arc<dyn Engine>>,
}

impl Work<'_> {
    /// Sends a result for each question that is not settled by then.
    pub fn run(
        mut self,
        options: &Options,
        splits: &Splits,
        limits: &Limits,
        (attempt, sender): (usize, &Sender<(usize, Event)>),
    ) {
        let send = |event| drop(sender.send((attempt, event)));
        let hint = &|hint| send(Event::Hint(hint));
        let openers = self.openers.iter().map(|opener| (&opener.engine, opener.time));
        for (stage, (engine, time)) in openers.chain(self.engines.iter().map(|it| (it, Duration::MAX))).enumerate() {
            let limits = &limits.with_time_slice(time);
            let (is_opener, is_last) =
                (stage < self.openers.len(), stage + 1 == self.openers.len() + self.engines.len());
            if stage == self.openers.len() && !self.questions.is_empty() {
                hint(Hint::Stalled);
            }
            let (mut open, mut passed_on) = (std::mem::take(&mut self.questions), Vec::new());
            while !open.is_empty() {
                let (model, mut outgrown) = (self.model, Vec::new());
                let mut take = |asked: &Asked<'_>, result| match with_say(&asked.question, engine.kind(), result) {
                    Err(Failure::Stopped(Stop::Outgrown)) => outgrown.push(asked.id),
                    Err(Failure::Stopped(_) | Failure::Unsupported(_)) if is_opener => passed_on.push(asked.id),
                    Err(Failure::Unsupported(reason)) if !is_last => {
                        send(Event::Declined(asked.id, engine.kind(), reason));
                        passed_on.push(asked.id);
                    }
                    result => send(Event::Result(asked.id, Box::new(result))),
                };
                let mut supported = Vec::new();
                for asked in open.iter().filter(|asked| !asked.is_settled.load(Relaxed)) {
                    match engine.supports(model, &asked.question) {
                        Ok(()) => supported.push(asked),
                        Err(reason) => take(asked, Err(reason.into())),
                    }
                }
                let questions = Vec::from_iter(supported.iter().map(|asked| &asked.question));
                let task = Task { model, options, limits, splits, hint };
                engine.answer_group(&questions, &task, &mut |index, result| take(supported[index], result));
                self.questions.extend(open.extract_if(.., |asked| passed_on.contains(&asked.id)));
                open.retain(|asked| outgrown.contains(&asked.id));
                if !open.is_empty() {
                    self.model = model.widened().expect("only a model that can be widened outgrows its states");
                }
            }
        }
    }
}

/// A search that can pass early need not meet a run-time error that another engine meets, so it has the say.
fn with_say(question: &Question<'_>, engine: EngineKind, result: Result<Answer, Failure>) -> Result<Answer, Failure> {
    match result {
        Ok(Answer { outcome: Outcome::Fault(_), .. })
            if engine != EngineKind::OnTheFly && question.can_pass_early() =>
        {
            Err(Unsupported::RunTimeError.into())
        }
        result => result,
    }
}

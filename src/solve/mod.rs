//! The one way in: a query becomes questions for the portfolio, and its answers a report.

mod check;
mod formulas;
mod goals;
mod labels;
mod references;
mod relations;
mod results;
mod verify;

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::core::digest;
use crate::engines::portfolio::{Reply, ask_one};
use crate::engines::{Answer, EngineKind, Failure, Outcome, Question, Unsupported};
use crate::models::components::Hierarchy;
use crate::models::coverage::Coverage;
use crate::models::frontend::Frontend;
use crate::models::network::{Network, name_of_file};
use crate::report::{Details, Info, Instance, Provisional, Ranges, Report};
use crate::{Diagnostic, Error, Limits, Model, Options, Query, Result, Stop, Strategy};
pub(crate) use goals::{Demand, Goal, goals};
pub(crate) use references::ACTOR_COUNT;
pub(crate) use relations::minimize_file_across;

/// Hears of a query's work while it goes on. Each method does nothing unless it is overridden.
pub trait Listener {
    /// Gets each warning of the report, but for the model's own, as soon as it is known.
    fn warn(&self, _warning: &Diagnostic) {}

    /// Gets each note of the report likewise.
    fn note(&self, _note: &str) {}

    /// Is told of files that have been read, such as the libraries of formulas. An error ends the work.
    fn has_read(&self, _files: &[PathBuf]) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Is told of a file that is about to be written, but for those of EXP. An error ends the work.
    fn will_write(&self, _path: &Path) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Gets the place where the verdicts on properties will be recorded as they come.
    fn has_started(&self, _verdicts: &Provisional) {}

    /// Gets each row of a sweep.
    fn has_measured(&self, _instance: &Instance) {}
}

/// It hears nothing.
impl Listener for () {}

/// Answers `query`. A limit that is reached and a run-time error of the model are part of the report, so only bad input
/// is an error. Given the model itself and not a reference, it frees the model once it can.
pub fn solve(model: impl Borrow<Model>, query: &Query<'_>, options: &Options) -> Result<Report, Diagnostic> {
    solve_with(model, query, options, &())
}

/// As [`solve`], with someone to hear of the work while it goes on.
pub fn solve_with(
    model: impl Borrow<Model>,
    query: &Query<'_>,
    options: &Options,
    listener: &dyn Listener,
) -> Result<Report, Diagnostic> {
    let others = if let Query::Compare(other, _) = query { other.warnings() } else { &[] };
    let warnings = model.borrow().warnings().iter().chain(others).cloned().collect();
    let mut solver = Solver { options, listener, warnings, notes: Vec::new() };
    let report = match solver.solve(model, query) {
        Ok(report) => report,
        Err(Error::Input(diagnostic)) => return Err(diagnostic),
        Err(Error::Stopped(stop)) => Report::stopped(stop, None, &options.limits),
    };
    // A rank that has bad input ends the others.
    match options.cluster.as_ref().and_then(|cluster| cluster.refusal()) {
        Some(refusal) => Err(refusal),
        None => Ok(Report { warnings: solver.warnings, notes: solver.notes, ..report }),
    }
}

/// The work on one query.
struct Solver<'a> {
    options: &'a Options,
    listener: &'a dyn Listener,
    warnings: Vec<Diagnostic>,
    notes: Vec<String>,
}

impl Solver<'_> {
    fn solve(&mut self, model: impl Borrow<Model>, query: &Query<'_>) -> Result<Report> {
        let (options, subject) = (self.options, model.borrow());
        if options.literal && options.strategy == Strategy::Compositional {
            return Err(Diagnostic::new("--literal forbids the reductions that --strategy compositional makes").into());
        }
        let is_plain_search =
            matches!(options.strategy, Strategy::Auto | Strategy::OnTheFly) && options.cluster.is_none();
        if options.approximate && !(is_plain_search && matches!(query, Query::Verify(_))) {
            return Err(Diagnostic::new("--approximate applies only to `verify`, on the fly and in one process").into());
        }
        if let Some(cluster) = &options.cluster {
            // The formulas of `Check` are confirmed once they are parsed, with their libraries.
            let asked = match query {
                Query::Verify(verify) => format!("{verify:?}"),
                Query::Minimize(equivalence) => equivalence.to_string(),
                other => format!("{:?}", std::mem::discriminant(other)),
            };
            cluster.confirm([("the query".to_owned(), digest((asked, options.literal)))], &options.limits)?;
        }
        options.limits.set_uncounted(options.strategy == Strategy::Symbolic);
        match query {
            Query::Verify(verify) => self.verify(subject, verify),
            Query::Check(check) => self.check(subject, check),
            Query::Count => self.explore(subject, Question::Count),
            Query::Generate => self.explore(subject, Question::Lts(None)),
            Query::Minimize(equivalence) => self.minimize(model, *equivalence),
            Query::Compare(other, relation) => self.compare([subject, other], *relation),
        }
    }

    fn warn(&mut self, warning: Diagnostic) {
        if !self.warnings.contains(&warning) {
            self.listener.warn(&warning);
            self.warnings.push(warning);
        }
    }

    /// Warns of what the searches of a model and of its copies have met, once for each place.
    fn warn_of_searches<'m>(&mut self, models: impl IntoIterator<Item = &'m dyn Frontend>, coverage: &Coverage) {
        for warning in models.into_iter().flat_map(|model| model.warnings(coverage)) {
            if self.warnings.iter().all(|earlier| earlier.position != warning.position) {
                self.warn(warning);
            }
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.listener.note(&note);
            self.notes.push(note);
        }
    }

    /// Says why the engine of the strategy did not answer for `subject`.
    fn note_declined(&mut self, subject: &str, declined: Option<(EngineKind, Unsupported)>) {
        if let Some((engine, reason)) = declined {
            self.note(format!("--strategy {engine} cannot answer for {subject}, so a search does: {reason}"));
        }
    }

    /// What must be so before any search: the ranks of a cluster have one model, and no pattern is misspelled.
    fn prepare(&mut self, models: &[&Model]) -> Result<()> {
        if let Some(cluster) = &self.options.cluster {
            let own = digest((models[0].frontend().digest(), models[0].parameters().as_slice()));
            cluster.confirm([("the model".to_owned(), own)], &self.options.limits)?;
        }
        Ok(self.check_patterns(models, labels::Searched::NotYet)?)
    }

    /// The answer to a question about the whole of `model`. A run-time error is a [`Stop::Fault`] of its system.
    fn ask(&mut self, model: &Model, question: Question<'_>) -> Result<Answer> {
        let Reply { result, declined, .. } = ask_one(model.frontend(), question, self.options);
        self.note_declined(model.name(), declined);
        match result {
            Ok(Answer { outcome: Outcome::Fault(run), .. }) => {
                Err(Stop::Fault(Box::new(run.to_path(&*model.system()))).into())
            }
            Ok(answer) => Ok(answer),
            Err(Failure::Stopped(stop)) => Err(stop.into()),
            Err(Failure::Input(diagnostic)) => Err(diagnostic.into()),
            Err(Failure::Unsupported(reason)) => Err(refusal(model.name(), &reason).into()),
        }
    }

    /// Gives `Err` for the report of a limit, or of a run-time error of `model`.
    fn ask_or_report(&mut self, model: &Model, question: Question<'_>) -> Result<Result<Answer, Box<Report>>> {
        match self.ask(model, question) {
            Err(Error::Stopped(stop)) => Ok(Err(Box::new(Report::stopped(stop, Some(model), &self.options.limits)))),
            answer => answer.map(Ok),
        }
    }

    fn explore(&mut self, model: &Model, question: Question<'_>) -> Result<Report> {
        model.refuse_unused_defines(|_| false)?;
        self.prepare(&[model])?;
        let Answer { outcome, counts, engine, plan, .. } = match self.ask_or_report(model, question)? {
            Ok(answer) => answer,
            Err(report) => return Ok(*report),
        };
        self.check_patterns(&[model], labels::Searched::Wholly)?;
        self.warn_of_searches([model.frontend()], &Coverage::default());
        let lts = if let Outcome::Lts(lts) = outcome { Some(Arc::unwrap_or_clone(lts)) } else { None };
        Ok(Report {
            engine: Some(engine),
            plans: plan.map(Arc::new).into_iter().collect(),
            ..Report::new(Details::Explored { counts, lts })
        })
    }
}

/// Only a cluster has no search to fall back on.
fn refusal(subject: &str, reason: &Unsupported) -> Diagnostic {
    Diagnostic::new(format!("a cluster cannot check `{subject}`: {reason}")).with_help("one process can")
}

impl Model {
    /// The hierarchy, the sizes of the components, the parameters and the labels, as `synvec info` shows them.
    pub fn info(&self, limits: &Limits, listener: &dyn Listener) -> Result<Info> {
        self.refuse_unused_defines(|_| false)?;
        self.check_patterns(listener)?;
        Ok(Info::new(self, self.frontend().outline(limits)?)?)
    }

    /// Searches the literal states of a Promela model for the ranges that `synvec info --ranges` shows. A limit leaves
    /// them incomplete, while a run-time error is an `Err`.
    pub fn ranges(&self, limits: &Limits, listener: &dyn Listener) -> Result<Ranges> {
        match self.frontend().ranges(limits) {
            (_, Some(fault @ Stop::Fault(_))) => Err(fault.into()),
            (ranges, stop) => {
                let warnings = self.frontend().warnings(&Coverage::default());
                warnings.iter().filter(|it| !self.warnings().contains(it)).for_each(|warning| listener.warn(warning));
                Ok(Ranges { ranges, reason: stop.map(crate::report::Reason::Stopped) })
            }
        }
    }

    /// For work that searches nothing: warns of a pattern of the relabelling that matches no label, and fails if it is
    /// misspelled.
    pub(crate) fn check_patterns(&self, listener: &dyn Listener) -> Result<(), Diagnostic> {
        let mut solver = Solver { options: &Options::default(), listener, warnings: Vec::new(), notes: Vec::new() };
        solver.check_patterns(&[self], labels::Searched::NotYet)
    }

    /// The model as a network with the same LTS. One that has no hierarchy is a network of one leaf. A network cannot
    /// show a run-time error, so where the model may have one, it is searched for.
    pub(crate) fn network(&self, options: &Options) -> Result<Arc<Network>> {
        let mut solver = Solver { options, listener: &(), warnings: Vec::new(), notes: Vec::new() };
        let Ok(Hierarchy { network, may_fail, has_priorities: false, .. }) =
            self.frontend().hierarchy(&options.limits)?
        else {
            let Outcome::Lts(lts) = solver.ask(self, Question::Lts(None))?.outcome else {
                unreachable!("an LTS was asked for")
            };
            return Ok(Arc::new(Network::new(name_of_file(self.name()), lts)));
        };
        if may_fail {
            solver
                .ask(self, Question::Errors { deadlock: false, assertions: false, coverage: &Coverage::default() })?;
        }
        Ok(network)
    }
}

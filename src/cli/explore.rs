//! `explore`: the size of a model's flat LTS, or the LTS itself.

use std::path::PathBuf;

use super::{Abort, ModelOptions, Outcome, SearchOptions, Session, attempt};
use crate::diagnose::counted;
use crate::explore::{self, Counts};
use crate::lts::aut;
use crate::{Diagnostic, Strategy};

#[derive(clap::Args)]
pub struct Args {
    /// A Promela, FC2, EXP or AUT file
    model: PathBuf,
    /// Write the LTS to this file; without it, the states are only counted
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    model_options: ModelOptions,
    #[command(flatten)]
    search: SearchOptions,
}

pub fn run(args: &Args, session: &Session) -> Result<Outcome, Abort> {
    if args.search.strategy()? == Strategy::Compositional {
        let refusal = Diagnostic::new("`explore` gives the flat LTS, so it takes no --strategy compositional");
        return Err(refusal.with_help("`minimize` composes, and gives the least LTS").into());
    }
    let model = args.model_options.load(&args.model)?;
    let counts = match &args.output {
        None => attempt(&model, || Ok(explore::count(&*model.system(), &session.limits)?))?,
        Some(path) => {
            let lts = attempt(&model, || Ok(explore::build(&*model.system(), &session.limits)?.lts))?;
            session.write(path, |out| aut::write(&lts, args.model_options.hidden_label.as_deref(), out))?;
            let deadlocks = lts.states().filter(|&state| lts.edges(state).is_empty()).count() as u64;
            Counts { states: lts.state_count() as u64, transitions: lts.transition_count() as u64, deadlocks }
        }
    };
    let Counts { states, transitions, deadlocks } = counts;
    let mut outcome = Outcome::default();
    outcome.field("states", states).field("transitions", transitions).field("deadlocks", deadlocks);
    let (states, transitions) = (counted(states, "state"), counted(transitions, "transition"));
    outcome.line(format_args!("{states}, {transitions}, {} without a successor", counted(deadlocks, "state")));
    Ok(outcome)
}

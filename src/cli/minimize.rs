//! `minimize`: the least LTS that is equivalent to a model.

use std::path::PathBuf;
use std::time::Instant;

use super::{Abort, AbstractOptions, ModelOptions, Outcome, OutputOptions, SearchOptions, Session, attempt};
use crate::diagnose::counted;
use crate::equiv::{self, Equivalence, Minimized};
use crate::{Diagnostic, Strategy};

#[derive(clap::Args)]
pub struct Args {
    /// A Promela, FC2, EXP or AUT file
    model: PathBuf,
    /// What the result must have in common with the model
    #[arg(short, long, value_name = "EQ", value_enum, default_value_t)]
    equivalence: Equivalence,
    #[command(flatten)]
    output: OutputOptions,
    /// Write the class of each state, as CSV
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    #[command(flatten)]
    abstraction: AbstractOptions,
    #[command(flatten)]
    model_options: ModelOptions,
    #[command(flatten)]
    search: SearchOptions,
}

pub fn run(args: &Args, session: &Session) -> Result<Outcome, Abort> {
    let Args { equivalence, .. } = *args;
    if args.search.strategy()? == Strategy::Compositional {
        return Err(Diagnostic::new("--strategy compositional is not built yet").into());
    }
    if args.classes.is_some() && !equivalence.has_classes() {
        let cause = format!(
            "--classes does not apply to `{equivalence}`, where a state can be in several states of the result"
        );
        return Err(Diagnostic::new(cause).into());
    }
    let output = args.output.target(&args.model_options)?;
    let mut outcome = Outcome::default();
    let lts = match args.abstraction.load(&args.model_options, &args.model, session, &mut outcome)?.into_flat() {
        Ok(lts) => lts,
        Err(model) => attempt(&model, || Ok(model.to_lts(&session.limits)?.into_owned()))?,
    };
    let before = (lts.state_count(), lts.transition_count());
    session.limits.check_states(before.0 as u64)?;
    let start = Instant::now();
    let Minimized { lts, classes } = equiv::minimize(lts, equivalence, &session.limits)?;
    let seconds = start.elapsed().as_secs_f64();
    let after = (lts.state_count(), lts.transition_count());

    if let Some(output) = output {
        output.write_lts(session, &args.model, &lts)?;
    }
    if let Some(path) = &args.classes {
        session.write(path, |out| {
            writeln!(out, "state,class")?;
            classes.iter().try_for_each(|(state, class)| writeln!(out, "{state},{class}"))
        })?;
    }
    let size =
        |(states, transitions)| format!("{} and {}", counted(states, "state"), counted(transitions, "transition"));
    outcome.field("equivalence", equivalence.to_string()).field("states", after.0).field("transitions", after.1);
    outcome.field("largest_states", before.0.max(after.0)).field("reduce_seconds", seconds);
    outcome.line(format_args!("{equivalence}: {}, from {}", size(after), size(before)));
    Ok(outcome)
}

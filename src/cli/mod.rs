//! The command line. Each command is one file with `Args` and `run`, and one line in each list here.

mod abstraction;
mod allocator;
mod clashes;
mod cluster;
mod help;
mod json;
mod options;
mod outcome;
mod output;
mod progress;
mod session;
mod signals;
mod terminal;

mod check;
mod compare;
mod convert;
mod explore;
mod info;
mod minimize;
mod simulate;
mod sweep;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::Verdict;
use abstraction::AbstractOptions;
pub use allocator::Allocator;
use options::{CommonOptions, FocusOptions, ModelOptions, SearchOptions, choice, parse_define};
use outcome::{Abort, Outcome};
use output::OutputOptions;
use session::Session;
use terminal::note;

#[derive(Parser)]
#[command(name = "synvec", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Check all that a model states: end states, assertions, labels, claims and LTL
    Verify(verify::Args),
    /// Count a model's states, or write its flat LTS
    Explore(explore::Args),
    /// Check mu-calculus properties
    Check(check::Args),
    /// Reduce a model to the least equivalent LTS
    Minimize(minimize::Args),
    /// Decide whether two models are equivalent, or one refines the other
    Compare(compare::Args),
    /// Link, instantiate and translate a model, or draw it
    Convert(convert::Args),
    /// Show a model's hierarchy, sizes, parameters and labels
    Info(info::Args),
    /// Run a model at random, by hand, or along a saved trace
    Simulate(simulate::Args),
    /// Check or verify for each value of some parameters, or prove for every value
    Sweep(sweep::Args),
    /// Print a script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

impl Command {
    fn run(&self, session: &Session) -> Result<Outcome, Abort> {
        match self {
            Self::Verify(args) => verify::run(args, session),
            Self::Explore(args) => explore::run(args, session),
            Self::Check(args) => check::run(args, session),
            Self::Minimize(args) => minimize::run(args, session),
            Self::Compare(args) => compare::run(args, session),
            Self::Convert(args) => convert::run(args, session),
            Self::Info(args) => info::run(args, session),
            Self::Simulate(args) => simulate::run(args, session),
            Self::Sweep(args) => sweep::run(args, session),
            Self::Completions { shell } => help::completions(*shell, session),
            Self::Man => help::manual_page(session),
        }
    }
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let matches = match definition().try_get_matches() {
        Ok(matches) => matches,
        Err(error) => return help::show(&error),
    };
    let Cli { mut command, mut common } = Cli::from_arg_matches(&matches).expect("the definition is that of `Cli`");
    if let Command::Sweep(args) = &mut command {
        args.time_for_each = common.timeout.take();
        let listed = matches.subcommand().and_then(|(_, own)| own.get_many("strategy"));
        args.strategies = listed.into_iter().flatten().copied().collect();
    }
    let streams = matches!(command, Command::Simulate(_));
    Session::run(common, clashes::Outputs::of(&matches), streams, move |session| {
        session.join_cluster(&matches)?;
        command.run(session)
    })
}

fn definition() -> clap::Command {
    help::with_examples(Cli::command())
}

//! `synvec simulate`

use std::path::PathBuf;

use super::{Abort, ModelOptions, Outcome, Session};
use crate::Diagnostic;

#[derive(clap::Args)]
pub struct Args {
    model: PathBuf,
    #[command(flatten)]
    options: ModelOptions,
}

pub fn run(args: &Args, _: &Session) -> Result<Outcome, Abort> {
    args.options.load(&args.model)?;
    Err(Diagnostic::new("`simulate` is not built yet").into())
}

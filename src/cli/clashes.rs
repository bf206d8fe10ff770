//! Refuses, before any work, a command line on which an output would replace another of its files.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use crate::{Diagnostic, files};

/// The options that write something other than a model. `-o` may replace its input only if both are AUT.
const SIDE_OUTPUTS: [&str; 7] = ["trace", "report", "classes", "evidence", "save_formula", "csv", "svg"];

pub(super) fn refuse(matches: &ArgMatches) -> Result<(), Diagnostic> {
    let Some((_, matches)) = matches.subcommand() else { return Ok(()) };
    let mut named = Vec::new();
    for id in matches.ids().map(clap::Id::as_str) {
        let paths = matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten();
        named.extend(paths.filter_map(|path| Some((id, path, identity(path)?))));
    }
    let changes_format = matches.ids().any(|id| id == "to");
    let stays_flat = |path: &Path| !changes_format && files::format_extension(path).as_deref() == Some("aut");
    let outputs =
        named.iter().filter(|(id, path, _)| SIDE_OUTPUTS.contains(id) || *id == "output" && !stays_flat(path));
    for (id, path, file) in outputs {
        // A run that goes on from a saved trace may be saved over it.
        if named.iter().any(|(other, _, same)| same == file && other != id && (*id, *other) != ("trace", "replay")) {
            let (option, path) = (id.replace('_', "-"), path.display());
            return Err(Diagnostic::new(format!("--{option} would overwrite {path}, which this command also uses")));
        }
    }
    // The files that those name in turn are known only once they are read.
    files::guard_inputs(named.into_iter().filter(|(id, ..)| ["model", "replay"].contains(id)).map(|(.., file)| file));
    Ok(())
}

/// The one name of a file, which need not exist yet. Streams and devices have none.
fn identity(path: &Path) -> Option<PathBuf> {
    match path.canonicalize() {
        _ if files::is_standard_stream(path) => None,
        Ok(file) => file.is_file().then_some(file),
        Err(_) => std::path::absolute(path).ok(),
    }
}

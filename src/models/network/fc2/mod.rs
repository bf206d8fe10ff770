//! FC2 files, plain or parameterized, to networks and back.

mod action;
mod estimate;
mod graph;
mod instantiate;
mod labels;
mod lazy;
mod members;
mod pattern;
mod scalarset;
mod scope;
mod synchronise;
mod uniform;
mod unit;
pub(super) mod value;
mod variables;
mod write;

use std::sync::Arc;

use formats::Diagnostic;
use formats::fc2::{File, parse, parse_value};
use indexmap::IndexMap;

pub use self::graph::Valuation;
use self::instantiate::Instantiation;
pub use self::lazy::LazyLeaf;
pub use self::pattern::{PatternAutomaton, read_pattern};
pub use self::scalarset::IdPlaces;
use self::scope::{Definition, Definitions, Passed};
pub use self::uniform::uniformity;
use self::unit::{Instance, Unit};
pub use self::write::{write, write_lts};
use super::Read;
use crate::core::files::{self, Input};
use crate::models::links;
use crate::models::model::LoadOptions;

type Checked<T> = Result<T, Diagnostic>;

/// The automata of which a network has only the outlines, each with the limit that its unfolding has passed.
pub type LazyLeaves = Vec<(Arc<LazyLeaf>, Diagnostic)>;

/// What completes an FC2 model.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Parameters and their values. They override the instantiation file, and a later one an earlier.
    pub defines: &'a [(String, String)],
    pub instance: Option<&'a Input>,
    /// The files whose main nets fill stubs.
    pub links: &'a [Input],
}

/// As [`read`], for the file at `path` and those that `options` names. An automaton that is too large is left lazy.
pub fn read_with_files(model: &Input, options: &LoadOptions) -> Checked<(Read, LazyLeaves)> {
    let instance = options.instance.as_deref().map(files::read).transpose()?;
    let paths = Vec::from_iter(options.links.iter().filter(|link| links::as_substitution(link).is_none()));
    let mut warnings = Vec::new();
    let filler = |path: &&std::path::PathBuf| links::read_filler(path, options.hidden_label.as_deref(), &mut warnings);
    let links: Vec<Input> = paths.iter().map(filler).collect::<Checked<_>>()?;
    let completion = Options { defines: &options.defines, instance: instance.as_ref(), links: &links };
    let files = options.instance.iter().chain(paths).cloned().collect();
    let (read, lazy_leaves) = instantiate(model, completion, Some(graph::MAX_STATES))?;
    Ok((Read { files, warnings: [warnings, read.warnings].concat(), ..read }, lazy_leaves))
}

/// Parses, links and instantiates.
pub fn read(model: &Input, options: Options<'_>) -> Checked<Read> {
    Ok(instantiate(model, options, None)?.0)
}

/// An automaton with more states than `lazy_past` is left lazy.
pub(super) fn instantiate(
    model: &Input,
    options: Options<'_>,
    lazy_past: Option<usize>,
) -> Checked<(Read, LazyLeaves)> {
    with_units(model, options, |units, instance, overrides| {
        let (model, mut instantiation) = (&units[0], Instantiation::new(units, overrides.clone()));
        let mut root = model.main;
        if let Some((file, Instance { net: Some((name, at)), .. })) = instance {
            let is_file = labels::Context { file: model.file, net: None }.given_name().as_ref() == Some(name);
            match [root].into_iter().chain(&model.file.nets).find(|net| model.name(net) == *name) {
                _ if is_file => {}
                Some(net) => root = net,
                None => return Err(file.error(*at, format!("{} has no net named `{name}`", model.file.path))),
            }
        }
        if let Some(states) = lazy_past {
            (instantiation.lazy_leaves, instantiation.max_states) = (Some(Vec::new()), states);
        }
        instantiation.build(root)?;
        let scope = instantiation.scope(0, root, Passed::default())?;
        let Instantiation { used, network, mut warnings, linked, lazy_leaves, .. } = instantiation;
        let mut names = used.borrow().clone();
        names.extend(model.defaults.keys());
        if let Some((file, instance)) = instance {
            for (name, definition) in instance.definitions.iter().filter(|(name, _)| !names.contains(*name)) {
                let at = definition.as_ref().map_or(0, |definition| definition.exp.at);
                warnings.extend([file.error(at, format!("the model does not use the parameter `{name}`"))]);
            }
            names.extend(instance.definitions.keys());
        }
        let idle = units.iter().enumerate().skip(1).filter(|(index, _)| !linked.contains(index));
        warnings.extend(idle.map(|(_, unit)| {
            unit.file
                .error(unit.main.at, format!("there is no stub named `{}` for this file to fill", unit.name(unit.main)))
        }));
        let value = |name| Some((str::to_owned(name), scope.lookup(name).ok()??.to_string()));
        let parameters: IndexMap<_, _> = names.into_iter().filter_map(value).collect();
        let read = Read { network, parameters, warnings: warnings.finish(), files: Vec::new() };
        Ok((read, lazy_leaves.unwrap_or_default()))
    })
}

/// Parses the files and the values of `-D`, and runs `job` on the syntax trees, which live only for this call.
fn with_units<T>(
    model: &Input,
    options: Options<'_>,
    job: impl for<'a> FnOnce(&[Unit<'a>], Option<&(&'a File<'a>, Instance<'a>)>, &Definitions<'a>) -> Checked<T>,
) -> Checked<T> {
    let files: Vec<File<'_>> = [model].into_iter().chain(options.links).map(parse_input).collect::<Checked<_>>()?;
    let units: Vec<Unit<'_>> = files.iter().map(Unit::new).collect::<Checked<_>>()?;
    let instance_file = options.instance.map(parse_input).transpose()?;
    let instance =
        instance_file.as_ref().map(|file| Instance::new(file).map(|instance| (file, instance))).transpose()?;
    let texts = Vec::from_iter(options.defines.iter().map(|(name, value)| {
        let interval = value.split_once("..").filter(|_| !value.contains('"'));
        (format!("-D {name}"), interval.map_or_else(|| value.clone(), |(low, high)| format!("set({low},{high})")))
    }));
    let values = Vec::from_iter(texts.iter().map(|(origin, text)| parse_value(origin, text.as_bytes())));
    let mut overrides = instance.as_ref().map(|(_, instance)| instance.definitions.clone()).unwrap_or_default();
    for ((name, _), value) in options.defines.iter().zip(&values) {
        let definition = value.as_ref().map(|(file, exp)| Definition { file, exp: *exp, high: None });
        overrides.insert(name, definition.map_err(Diagnostic::clone));
    }
    job(&units, instance.as_ref(), &overrides)
}

fn parse_input(input: &Input) -> Checked<File<'_>> {
    parse(&input.name, &input.bytes)
}

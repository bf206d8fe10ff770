//! A model's hierarchy, the sizes of its components, its parameters and its labels.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::counted;
use super::results::as_object;
use crate::Diagnostic;
use crate::core::lts::spelled;
use crate::engines::compositional::Size;
use crate::models::components::{Hierarchy, Indivisible};
use crate::models::model::{Format, Model, Source};
use crate::models::network::draw::size;
use crate::models::network::{Body, Component, Flat, Net, NetId, Network};

/// Unless all is wanted, the text lists this many labels, and this many lines of the tree.
const LISTED_LABELS: usize = 40;
const LISTED_LINES: usize = 200;
/// Deeper levels are not indented further.
const MAX_INDENT: usize = 40;

/// The result of [`Model::info`]. It displays as text, which is abridged except with `{:#}`.
#[derive(Debug, Serialize)]
pub struct Info {
    /// The model's language.
    pub format: Format,
    /// Each merge of a Promela model's parts and its cause, or why the model is one component.
    pub merges: Vec<String>,
    /// The components end at guessed bounds, so the model may have more than is shown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_bounded: bool,
    /// For each large family of processes, which are interchangeable, or why none are known to be.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub symmetries: Vec<String>,
    /// The number of components that have none of their own.
    pub leaves: usize,
    /// Absent for a Promela model that is one component.
    #[serde(flatten)]
    pub network: Option<NetworkInfo>,
    #[serde(skip)]
    name: String,
}

/// A model as a network.
#[derive(Debug, Serialize)]
pub struct NetworkInfo {
    /// The number of vectors over the leaves.
    pub vectors: usize,
    /// The model's own parameters and each `-D`, with their values.
    pub parameters: serde_json::Map<String, serde_json::Value>,
    /// The visible labels.
    pub labels: Vec<String>,
    /// The id of the whole among `nets`.
    pub root: u32,
    /// Each distinct net once.
    pub nets: Vec<NetInfo>,
    /// The size of the model, if it is one automaton.
    #[serde(flatten)]
    pub size: Option<Size>,
    #[serde(skip)]
    tree: Vec<String>,
}

/// An automaton, or a composition of nets.
#[derive(Debug, Serialize)]
pub struct NetInfo {
    /// Components refer to it by this.
    pub id: u32,
    /// As the model calls it.
    pub name: String,
    /// Its size, if it is an automaton.
    #[serde(flatten)]
    pub size: Option<Size>,
    /// Those of a composition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<Vec<ComponentInfo>>,
    /// The number of a composition's own vectors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vectors: Option<usize>,
}

/// One copy of a net inside another.
#[derive(Debug, Serialize)]
pub struct ComponentInfo {
    /// Such as `Fork(2)`.
    pub name: String,
    /// The id of its net.
    pub net: u32,
}

impl Info {
    pub(crate) fn new(model: &Model, hierarchy: Result<Hierarchy, Indivisible>) -> Result<Self, Diagnostic> {
        let (format, name) = (model.format(), model.name().to_owned());
        let symmetries = model.frontend().symmetries();
        let is_bounded = hierarchy.as_ref().is_ok_and(|hierarchy| hierarchy.is_bounded);
        let (flat, merges) = match (model.source(), hierarchy) {
            (_, Err(Indivisible(reason))) => {
                return Ok(Self {
                    format,
                    merges: vec![reason],
                    is_bounded,
                    symmetries,
                    leaves: 1,
                    network: None,
                    name,
                });
            }
            (Source::Network(network), _) => (network.flat.clone(), Vec::new()),
            (_, Ok(Hierarchy { network, merges, .. })) => (Flat::new(network)?.into(), merges),
        };
        let network = &*flat.written;
        let info = NetworkInfo {
            vectors: flat.vectors.len(),
            parameters: model.parameters().into_iter().map(|(name, value)| (name, value.into())).collect(),
            labels: flat.labels.iter().skip(1).map(|(_, text)| spelled(text)).collect(),
            root: network.root().0,
            nets: network.used_nets().into_iter().map(|id| NetInfo::new(network, id)).collect(),
            size: NetInfo::new(network, network.root()).size,
            tree: tree(network),
        };
        Ok(Self { format, merges, is_bounded, symmetries, leaves: flat.leaves.len(), network: Some(info), name })
    }
}

impl NetInfo {
    fn new(network: &Network, id: NetId) -> Self {
        let net = network.net(id);
        let component = |component: &Component| ComponentInfo { name: component.name.clone(), net: component.net.0 };
        let (size, components, vectors) = match net.body() {
            Body::Automaton(automaton) => (Some(Size::of(&automaton.lts)), None, None),
            Body::Composite(composite) => {
                (None, Some(composite.components.iter().map(component).collect()), Some(composite.vectors.len()))
            }
        };
        Self { id: id.0, name: net.name().to_owned(), size, components, vectors }
    }
}

impl Display for Info {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.symmetries.iter().try_for_each(|symmetry| writeln!(f, "{symmetry}"))?;
        let Some(NetworkInfo { vectors, parameters, labels, size, tree, .. }) = &self.network else {
            return writeln!(f, "{} is one component: {}\n`explore` gives its size", self.name, self.merges.join("; "));
        };
        let [lines, listed] = [LISTED_LINES, LISTED_LABELS].map(|limit| if f.alternate() { usize::MAX } else { limit });
        writeln!(f, "{}", abridged(tree, lines, "\n"))?;
        if size.is_none() {
            let leaves = if self.leaves == 1 { "1 leaf".to_owned() } else { format!("{} leaves", self.leaves) };
            writeln!(f, "\nflattened: {leaves}, {}", counted(vectors, "vector"))?;
        }
        self.merges.iter().try_for_each(|merge| writeln!(f, "merged {merge}"))?;
        if self.is_bounded {
            writeln!(f, "the components end at guessed bounds, which composition widens if a run passes them")?;
        }
        if !parameters.is_empty() {
            let values =
                parameters.iter().map(|(name, value)| format!("{name} = {}", value.as_str().unwrap_or_default()));
            writeln!(f, "parameters: {}", Vec::from_iter(values).join(", "))?;
        }
        let listed = if labels.is_empty() { String::new() } else { format!(": {}", abridged(labels, listed, "  ")) };
        writeln!(f, "{}{listed}", counted(labels.len(), "visible label"))
    }
}

fn abridged(items: &[String], limit: usize, separator: &str) -> String {
    match items.split_at_checked(limit) {
        Some((first, rest @ [_, ..])) => {
            format!("{}{separator}and {} more (see --all)", first.join(separator), rest.len())
        }
        _ => items.join(separator),
    }
}

fn summary(net: &Net) -> String {
    match net.body() {
        Body::Automaton(automaton) => size(&automaton.lts),
        Body::Composite(composite) => {
            format!(
                "{}, {}",
                counted(composite.components.len(), "component"),
                counted(composite.vectors.len(), "vector")
            )
        }
    }
}

/// Neighbours that are copies of one net share a line, and each net is opened only once.
fn tree(network: &Network) -> Vec<String> {
    let runs = |net| network.net(net).components().chunk_by(|a: &Component, b: &Component| a.net == b.net).peekable();
    let root = network.net(network.root());
    let mut lines = vec![format!("{}: {}", root.name(), summary(root))];
    let (mut levels, mut opened) = (vec![runs(network.root())], FxHashSet::default());
    while let Some(level) = levels.last_mut() {
        let Some(run) = level.next() else {
            levels.pop();
            continue;
        };
        let (id, branch) = (run[0].net, if level.peek().is_some() { "├─ " } else { "└─ " });
        let outer = (levels.len() - 1).min(MAX_INDENT);
        let indent = String::from_iter(
            levels[..outer].iter_mut().map(|level| if level.peek().is_some() { "│  " } else { "   " }),
        );
        let names = match run {
            [first, .., last] => format!("{} to {}, {} copies", first.name, last.name, run.len()),
            _ => run[0].name.clone(),
        };
        let is_repeat = !network.net(id).components().is_empty() && !opened.insert(id);
        lines.push(format!(
            "{indent}{branch}{names}: {}{}",
            summary(network.net(id)),
            if is_repeat { ", as above" } else { "" }
        ));
        levels.extend((!is_repeat).then(|| runs(id)));
    }
    lines
}

/// The result of [`Model::ranges`]. It displays as a table.
#[derive(Debug, Serialize)]
pub struct Ranges {
    /// The least and the greatest value of each variable, and as `len(c)` the fill of each buffer. The cells of an array
    /// share a range, and so do the locals `P:x` of all processes of a proctype.
    #[serde(serialize_with = "as_object")]
    pub ranges: indexmap::IndexMap<String, [i32; 2]>,
    /// Why the search did not see every state, so that the true ranges may be wider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<super::Reason>,
}

impl Display for Ranges {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Some(reason) => writeln!(f, "\ninconclusive: {reason}. The ranges so far:")?,
            None if self.ranges.is_empty() => writeln!(f, "\nThe model has no variables and no buffers.")?,
            None => writeln!(f, "\nranges:")?,
        }
        let width = self.ranges.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        self.ranges.iter().try_for_each(|(name, [low, high])| writeln!(f, "  {name:width$}  {low}..{high}"))
    }
}

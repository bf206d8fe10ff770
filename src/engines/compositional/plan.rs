//! What was composed, for the user to read.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::piece::Size;
use super::pool::Pool;
use super::view::View;
use crate::core::wording::counted;
use crate::models::components::Components;

/// Deeper levels of the tree are not indented further.
const MAX_INDENT: usize = 24;

/// The order in which components were minimised and composed, with the sizes on the way.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Plan {
    /// By which they were minimised.
    pub equivalence: String,
    /// The model's visible labels.
    pub labels: usize,
    /// How many of them were hidden.
    pub hidden_labels: usize,
    /// Why parts of a Promela model stayed together.
    pub merges: Vec<String>,
    /// A step comes after its members.
    pub steps: Vec<Step>,
    /// The steps whose results were searched together in the end.
    pub roots: Vec<usize>,
    /// Their size, if they were held as decision diagrams.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbolic: Option<Diagrams>,
    /// Invariants of theirs gave the verdict, and no state was visited.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_invariants: bool,
}

/// The size of decision diagrams.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Diagrams {
    /// The bits of a state.
    pub bits: u32,
    /// The most nodes that were held at once.
    pub peak_nodes: usize,
}

/// The minimisation of one component, or of a group.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// The path of the component, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component: Option<String>,
    /// The steps whose results it composes, if it is a group.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<usize>,
    /// How many of the model's components it covers.
    pub leaves: usize,
    /// Its size as it was built.
    pub before: Size,
    /// Its size once minimised.
    pub after: Size,
    /// The states of the interface that restricted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface_states: Option<u64>,
    /// An earlier step that is equal up to renaming, and whose result it took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<usize>,
}

impl Plan {
    pub(super) fn new(parts: &Components, view: &View, pool: &Pool) -> Self {
        let (mut steps, mut first) = (Vec::<Step>::new(), FxHashMap::default());
        // The step of each component. A leaf that was minimised shares it with its result.
        let mut places = vec![0; pool.components.len()];
        for (id, component) in pool.components.iter().enumerate() {
            let (after, built) = (component.piece.size(), component.built.as_ref());
            let place = match component.members[..] {
                [leaf] => places[leaf as usize],
                _ => {
                    let members = Vec::from_iter(component.members.iter().map(|&member| places[member as usize]));
                    let leaves = members.iter().map(|&member: &usize| steps[member].leaves).sum::<usize>().max(1);
                    let component = members.is_empty().then(|| parts.flat.leaf_path(id));
                    let (interface_states, same_as) = (None, None);
                    steps.push(Step { component, members, leaves, before: after, after, interface_states, same_as });
                    steps.len() - 1
                }
            };
            places[id] = place;
            if let Some(built) = built {
                let step = &mut steps[place];
                step.after = after;
                step.before = if step.members.is_empty() { step.before } else { built.before };
                step.interface_states = built.shape.interface.as_ref().map(|interface| interface.size().states);
                step.same_as = Some(*first.entry(Arc::as_ptr(built)).or_insert(place)).filter(|&at| at != place);
            }
        }
        let own = parts.flat.labels.iter().map(|(label, _)| label);
        let own = Vec::from_iter(own.filter(|&l| !l.is_tau() && !parts.is_marker(l)));
        Self {
            equivalence: view.congruence.to_string(),
            labels: own.len(),
            hidden_labels: own.iter().filter(|&&label| view.class_of(label).is_tau()).count(),
            merges: parts.merges.clone(),
            steps,
            roots: pool.live().map(|id| places[id as usize]).collect(),
            symbolic: None,
            by_invariants: false,
        }
    }

    /// For diagrams of a model that was not split.
    pub(crate) fn of_diagrams(diagrams: Diagrams) -> Self {
        Self { equivalence: "strong".to_owned(), symbolic: Some(diagrams), ..Self::default() }
    }

    pub(crate) fn is_learnt(&self) -> bool {
        self.roots.is_empty() && self.symbolic.is_some()
    }

    /// The most states that a step had.
    pub fn largest_states(&self) -> u64 {
        self.steps.iter().map(|step| step.before.states).max().unwrap_or(0)
    }

    /// The plan on one line.
    pub fn summary(&self) -> String {
        let leaves = self.roots.iter().map(|&root| self.steps[root].leaves).sum::<usize>();
        if self.by_invariants {
            return format!("proved from the pairs of states that {} can have together", counted(leaves, "component"));
        } else if let Some(Diagrams { bits, peak_nodes }) = &self.symbolic {
            let (leaves, bits, nodes) =
                (counted(leaves, "component"), counted(bits, "bit"), counted(peak_nodes, "node"));
            let held =
                if self.is_learnt() { format!("states of {bits}") } else { format!("{leaves} of {bits} in all") };
            return format!("held {held} as decision diagrams, with {nodes} at the peak");
        }
        let hidden = format!(", with {} of {} hidden", self.hidden_labels, counted(self.labels, "label"));
        format!(
            "composed {} by {} bisimulation{}; the largest group had {}",
            counted(leaves, "component"),
            self.equivalence,
            if self.labels == 0 { "" } else { &hidden },
            counted(self.largest_states(), "state"),
        )
    }
}

/// The tree. A group that repeats one which is shown already is not opened again.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_learnt() {
            return writeln!(f, "no components: the relations were learnt from the model's own steps");
        }
        self.merges.iter().try_for_each(|merge| writeln!(f, "merged: {merge}"))?;
        writeln!(f, "product of {} (states/transitions, before -> after)", counted(self.roots.len(), "part"))?;
        let mut shown = FxHashMap::default();
        let mut stack = Vec::from_iter(self.roots.iter().rev().map(|&root| (root, 1)));
        while let Some((place, depth)) = stack.pop() {
            let Step { component, members, leaves, before, after, interface_states, same_as } = &self.steps[place];
            write!(f, "{:1$}#{place} ", "", 2 * depth.min(MAX_INDENT))?;
            match component {
                Some(name) => write!(f, "{name}")?,
                None => write!(f, "group of {leaves}")?,
            }
            write!(f, ": {}/{} -> {}/{}", before.states, before.transitions, after.states, after.transitions)?;
            if let Some(states) = interface_states {
                write!(f, ", within an interface of {}", counted(*states, "state"))?;
            }
            match *shown.entry(same_as.unwrap_or(place)).or_insert(place) {
                twin if twin != place => write!(f, ", as #{twin}")?,
                _ => stack.extend(members.iter().rev().map(|&member| (member, depth + 1))),
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

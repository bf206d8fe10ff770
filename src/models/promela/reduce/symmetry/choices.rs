//! Free choices among constants, as in `if :: x = 1 :: x = 2 fi`. One tells no two of its constants apart.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::families::Observer;
use super::selects::{self, Select};
use crate::models::promela::ir::*;

/// What an edge does in a choice. Choices are numbered.
#[derive(Clone)]
pub enum Part {
    /// It stands for a whole [`Select`], which gives the place one of these values.
    Entry(usize, Place, RangeInclusive<i32>),
    /// It is another edge of such a loop.
    Control,
    /// By each value that it stores or sends: the choice among the edges that differ from it only in that constant.
    Option(Vec<Option<usize>>),
}

#[derive(Default)]
pub struct Choices {
    pub parts: FxHashMap<EdgeId, Part>,
    pub selects: Vec<Select>,
    /// The most constants in one choice.
    pub widest: usize,
}

impl Choices {
    /// A scan would take the counter of a [`Select`] for its own, so an `observer` that allows one gets only options.
    pub fn find(program: &Program, observer: &Observer<'_>) -> Self {
        let selects = if observer.allows_scan { Vec::new() } else { selects::find(program, observer) };
        let (mut this, mut options) = (Self { selects, ..Self::default() }, options(program));
        if this.selects.is_empty() && options.is_empty() {
            return this;
        }
        // Which states stand for an endless step depends on the order of the options that lead to it.
        let endless = may_be_endless(program, &this.selects);
        let ends = |edge: EdgeId| continuation(program, &program.edges[edge]).all(|node| !endless.contains(node));
        this.selects.retain(|select| ends(select.exit));
        options.retain(|(_, edges)| ends(edges[0]));
        for (number, Select { entries, test, increment, exit, place, values, .. }) in this.selects.iter().enumerate() {
            this.parts.extend(entries.iter().map(|&edge| (edge, Part::Entry(number, place.clone(), values.clone()))));
            this.parts.extend([test, increment, exit].map(|&edge| (edge, Part::Control)));
            this.widest = this.widest.max(values.clone().count());
        }
        for (number, (position, edges)) in (this.selects.len()..).zip(options) {
            for edge in &edges {
                if let Part::Option(choices) = this.parts.entry(*edge).or_insert(Part::Option(Vec::new())) {
                    choices.resize(choices.len().max(position + 1), None);
                    choices[position] = Some(number);
                }
            }
            this.widest = this.widest.max(edges.len());
        }
        this
    }

    /// The choice that offers value number `position` of `edge`.
    pub fn of_option(&self, edge: EdgeId, position: usize) -> Option<usize> {
        if let Part::Option(choices) = self.parts.get(&edge)? { *choices.get(position)? } else { None }
    }
}

/// What an assignment stores, or the fields that a send gives.
fn values_of(action: &mut Action) -> &mut [Expr] {
    match action {
        Action::Assign(sets) if sets.len() == 1 => std::slice::from_mut(&mut sets[0].value),
        Action::Send(send) => &mut send.values,
        _ => &mut [],
    }
}

/// Each set of edges that differ only in the constant at one position, after that position.
fn options(program: &Program) -> Vec<(usize, Vec<EdgeId>)> {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for (id, edge @ Edge { source, target, keeps_control, rank, marks, .. }) in program.edges.iter().enumerate() {
        let may_be_option = matches!(edge.action, Action::Assign(_) | Action::Send(_))
            && program.edges_at(*source).len() > 1
            && program.proctype_at(*source).role == Role::Process;
        for position in 0..if may_be_option { values_of(&mut edge.action.clone()).len() } else { 0 } {
            let mut rest = edge.action.clone();
            if let Expr::Const(value) = &mut values_of(&mut rest)[position] {
                *value = 0;
                alike.entry((position, rest, (source, target, keeps_control, rank, marks))).or_default().push(id);
            }
        }
    }
    alike.into_iter().filter(|(_, edges)| edges.len() > 1).map(|((position, ..), edges)| (position, edges)).collect()
}

/// Where the step of `edge` may go on: at a location, or past the last of those, with the receiver of a rendezvous.
fn continuation(program: &Program, edge: &Edge) -> impl Iterator<Item = usize> {
    let offers = edge.action.sends_on(|channel| program.may_be_rendezvous(channel));
    [edge.keeps_control.then_some(edge.target.into()), offers.then_some(program.locations.len())].into_iter().flatten()
}

/// The [continuations](continuation) from which a step can reach a loop, other than one of the `selects`.
fn may_be_endless(program: &Program, selects: &[Select]) -> FixedBitSet {
    let (mut arcs, receiver) = (Vec::new(), program.locations.len());
    let increments = FixedBitSet::from_iter(selects.iter().map(|select| select.increment));
    for (_, edge) in program.edges.iter().enumerate().filter(|(id, _)| !increments.contains(*id)) {
        let listens = edge.action.guard().receives().iter().any(|it| program.may_be_rendezvous(&it.channel));
        arcs.extend(continuation(program, edge).map(|next| (edge.source.into(), next)));
        arcs.extend((listens && edge.keeps_control).then_some((receiver, edge.target.into())));
    }
    let graph = DiGraph::<(), (), usize>::from_edges::<Vec<(usize, usize)>>(arcs);
    let mut endless = FixedBitSet::with_capacity(receiver + 1);
    // Each component comes after those that it leads to.
    for nodes in tarjan_scc(&graph) {
        if nodes.len() > 1 || graph.neighbors(nodes[0]).any(|next| next == nodes[0] || endless.contains(next.index())) {
            endless.extend(nodes.iter().map(|node| node.index()));
        }
    }
    endless
}

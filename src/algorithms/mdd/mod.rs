//! Sets of states as multi-valued decision diagrams, with one level for each variable and no level skipped.
//!
//! Steps are [`Event`]s, in which each variable moves by itself. So a relation needs no diagram of pairs of states.

mod count;
mod endless;
mod kernel;
mod layers;
mod nodes;
mod order;
mod reach;
mod relation;
mod rivals;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::net::{Event, merged};
use crate::{Limits, Stop};
use kernel::{ANY, Connective, Kernel, RELATION_BITS};
use layers::Layers;
use nodes::{EMPTY, Edge, Node, UNIT};
pub use reach::{Race, Reached};
use relation::{Chain, Relations};

/// Dead nodes are left alone while there are fewer nodes and edges than this.
const FIRST_COLLECTION: usize = 1 << 24;
/// The stack that operations need for each level.
pub const STACK_PER_LEVEL: usize = 4 << 10;

/// A set of states of one forest.
#[derive(Clone, Debug)]
pub struct Set(Arc<AtomicU32>);

impl PartialEq for Set {
    fn eq(&self, other: &Self) -> bool {
        self.node() == other.node()
    }
}

impl Set {
    fn node(&self) -> Node {
        self.0.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.node() == EMPTY
    }
}

/// Some events, made ready for one forest.
#[derive(Clone, Copy, Debug)]
pub struct Relation(relation::Relation);

/// Diagrams with one order of the variables.
pub struct Forest<'a> {
    /// The variables from the top down, and the level of each.
    order: Vec<usize>,
    levels: Vec<usize>,
    /// By level, the number of values.
    sizes: Vec<usize>,
    limits: &'a Limits,
    kernel: RefCell<Kernel<'a>>,
    relations: RefCell<Relations>,
    /// The sets that have been given out. A collection renames their nodes.
    held: RefCell<Vec<Set>>,
    next_collection: Cell<usize>,
    /// What [`Self::ended_turn`] gives.
    turn: Cell<Option<u64>>,
    peak_nodes: Cell<usize>,
}

impl<'a> Forest<'a> {
    /// `sizes` has the number of values of each variable, and `order` the variables from the top down.
    pub fn new(sizes: &[usize], order: Vec<usize>, limits: &'a Limits) -> Self {
        let mut levels = vec![0; order.len()];
        order.iter().enumerate().for_each(|(level, &variable)| levels[variable] = level);
        let sizes = Vec::from_iter(order.iter().map(|&variable| sizes[variable]));
        Self {
            kernel: Kernel::new(&sizes, limits).into(),
            relations: Relations::new().into(),
            held: RefCell::default(),
            next_collection: limits.max_memory().map_or(FIRST_COLLECTION, |all| FIRST_COLLECTION.min(all / 256)).into(),
            turn: Cell::default(),
            peak_nodes: Cell::default(),
            order,
            levels,
            sizes,
            limits,
        }
    }

    pub fn level(&self, variable: usize) -> usize {
        self.levels[variable]
    }

    /// The steps of recursion so far.
    pub fn work(&self) -> u64 {
        self.kernel.borrow().work
    }

    /// The most nodes that it has held, dead ones too.
    pub fn peak_nodes(&self) -> usize {
        self.peak_nodes.get().max(self.kernel.borrow().nodes.count())
    }

    fn hold(&self, node: Node) -> Set {
        let (set, mut held) = (Set(Arc::new(node.into())), self.held.borrow_mut());
        if held.len() == held.capacity() {
            held.retain(|set| Arc::strong_count(&set.0) > 1);
            let live = held.len();
            held.reserve(live);
        }
        held.push(set.clone());
        set
    }

    fn is_collection_due(&self) -> bool {
        self.kernel.borrow().nodes.size() > self.next_collection.get()
    }

    /// Frees the nodes that no set leads to.
    fn collect(&self) {
        self.peak_nodes.set(self.peak_nodes());
        let (mut kernel, mut held) = (self.kernel.borrow_mut(), self.held.borrow_mut());
        held.retain(|set| Arc::strong_count(&set.0) > 1);
        let mut roots = Vec::from_iter(held.iter().map(Set::node));
        kernel.nodes.retain(&mut roots);
        kernel.cache.clear();
        held.iter().zip(roots).for_each(|(set, root)| set.0.store(root, Relaxed));
        self.next_collection.set(self.next_collection.get().max(3 * kernel.nodes.size()));
    }

    /// `operation` must read the nodes of its sets itself, since a collection may come first.
    fn with_kernel<T>(&self, operation: impl FnOnce(&mut Kernel<'a>) -> T) -> Result<T, Stop> {
        if self.is_collection_due() {
            self.collect();
        }
        let mut kernel = self.kernel.borrow_mut();
        kernel.tick();
        let result = operation(&mut kernel);
        kernel.is_cut = false;
        kernel.stop.take().map_or(Ok(result), Err)
    }

    fn run(&self, operation: impl FnOnce(&mut Kernel<'a>, &Relations) -> Node) -> Result<Set, Stop> {
        Ok(self.hold(self.with_kernel(|kernel| operation(kernel, &self.relations.borrow()))?))
    }

    pub fn empty(&self) -> Set {
        self.hold(EMPTY)
    }

    /// A state has the value of each variable.
    pub fn singleton(&self, state: &[u32]) -> Set {
        let nodes = &mut self.kernel.borrow_mut().nodes;
        let above = |child, &variable: &usize| nodes.intern(&[Edge { value: state[variable], child }]);
        self.hold(self.order.iter().rev().fold(UNIT, above))
    }

    pub fn contains(&self, set: &Set, state: &[u32]) -> bool {
        let nodes = &self.kernel.borrow().nodes;
        let below = |node, &variable: &usize| (node != EMPTY).then(|| nodes.child(node, state[variable]));
        self.order.iter().try_fold(set.node(), below) == Some(UNIT)
    }

    /// The least member of a set that has one.
    pub fn pick(&self, set: &Set) -> Vec<u32> {
        let (nodes, mut node, mut state) = (&self.kernel.borrow().nodes, set.node(), vec![0; self.order.len()]);
        for &variable in &self.order {
            Edge { value: state[variable], child: node } = nodes.edges(node)[0];
        }
        state
    }

    pub fn and(&self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.run(|kernel, _| kernel.apply(Connective::And, a.node(), b.node()))
    }

    pub fn or(&self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.run(|kernel, _| kernel.apply(Connective::Or, a.node(), b.node()))
    }

    pub fn minus(&self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.run(|kernel, _| kernel.apply(Connective::Minus, a.node(), b.node()))
    }

    fn chain(&self, event: &Event) -> Chain {
        let mut chain = Vec::from_iter(event.iter().map(|(variable, moves)| (self.levels[*variable], moves.clone())));
        chain.sort_unstable_by_key(|part| part.0);
        chain
    }

    pub fn relation<'e>(&self, events: impl IntoIterator<Item = &'e Event>) -> Result<Relation, Stop> {
        let events = merged(events.into_iter().cloned().collect());
        let mut chains = Vec::from_iter(events.iter().map(|event| self.chain(event)));
        chains.sort_unstable();
        chains.dedup();
        let mut relations = self.relations.borrow_mut();
        let relation = relations.sum(chains.iter().map(Vec::as_slice).collect());
        if relations.count() > 1 << RELATION_BITS { Err(Stop::Memory) } else { Ok(Relation(relation)) }
    }

    /// The states of `set` in which `relation` has no step.
    pub fn disabling(&self, set: &Set, relation: Relation) -> Result<Set, Stop> {
        self.run(|kernel, relations| kernel.avoid(relations, 0, relation.0, set.node()))
    }

    /// The states of `care` that one step leads to from `set`.
    pub fn image(&self, set: &Set, relation: Relation, care: &Set) -> Result<Set, Stop> {
        self.run(|kernel, relations| kernel.image(relations, relation.0, set.node(), care.node()))
    }

    /// The states that any number of steps within `care` lead to from `set`, which must lie within it.
    pub fn closure(&self, set: &Set, relation: Relation, care: &Set) -> Result<Set, Stop> {
        self.run(|kernel, relations| kernel.closure(relations, relation.0, set.node(), care.node()))
    }

    /// States that steps lead to from `set`, as many as about so much `work` finds, and whether those are all. The cache
    /// lets another call with the same set go on about where this one has ended.
    fn reach(&self, set: &Set, relation: Relation, work: u64) -> Result<(Set, bool), Stop> {
        let mut is_whole = false;
        let reached = self.run(|kernel, relations| {
            kernel.deadline = kernel.work.saturating_add(work);
            let reached = kernel.closure(relations, relation.0, set.node(), ANY);
            (kernel.deadline, is_whole) = (u64::MAX, !kernel.is_cut);
            reached
        })?;
        Ok((reached, is_whole))
    }

    /// The number of nodes of a set.
    fn size(&self, set: &Set) -> usize {
        if set.is_empty() { 0 } else { self.export(set).size() }
    }

    /// The set must not be empty.
    fn export(&self, set: &Set) -> Layers {
        Layers::new(&self.kernel.borrow().nodes, set.node(), &self.order)
    }

    /// The layers must have the order of this forest.
    fn import(&self, layers: &Layers) -> Set {
        assert_eq!(layers.order(), self.order);
        let node = layers.copy_to(&mut self.kernel.borrow_mut().nodes);
        self.hold(node)
    }
}

//! The recursive operations.
//!
//! Closures are computed by saturation: Ciardo, Lüttgen and Siminiceanu, "Saturation: An Efficient Iteration Strategy
//! for Symbolic State-Space Generation" (TACAS 2001). Those within a set follow Zhao and Ciardo, "Symbolic CTL Model
//! Checking of Asynchronous Systems Using Constrained Saturation" (ATVA 2009).

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::nodes::{Cache, EMPTY, Edge, Key, Node, Nodes, UNIT};
use super::relation::{BOTTOM, NEVER, Relation, Relations};
use crate::{Limits, Stop};

/// As a bound on a result, every state.
pub(super) const ANY: Node = Node::MAX;

/// The limits are polled after so many steps.
const POLL: u64 = 1 << 11;
const MAX_CACHE_BYTES: usize = 1 << 28;
/// The arena stays this far below the largest name of a node.
const MAX_SIZE: usize = 3 << 30;

/// The low bits of an operation's number have its relation. The high bits have its kind, or which closure it serves.
pub(super) const RELATION_BITS: u32 = 26;
const IMAGE: u32 = 1 << RELATION_BITS;
const AVOID: u32 = 2 << RELATION_BITS;
const FIRST_CLOSURE: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connective {
    And = 1,
    Or,
    Minus,
}

/// When a closure saturates the states that an event leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Saturation {
    /// Node by node, as the event is fired. That is mostly the faster.
    Eager,
    /// Once they have joined the states that were there. That spares saturating many small sets with one large union.
    Deferred,
}

/// The node that is being built at one level.
struct Draft {
    /// By value.
    children: Vec<Node>,
    /// The values that have a child.
    values: Vec<u32>,
    /// The values whose children have grown since the events of this level were last fired from them.
    pending: Vec<u32>,
    is_pending: Vec<bool>,
}

pub(super) struct Kernel<'a> {
    pub nodes: Nodes,
    pub cache: Cache,
    /// In steps of recursion, of which those on wide nodes count for more.
    pub work: u64,
    next_poll: u64,
    /// Past this much work a closure fires no more events, and so gives only some of its states.
    pub deadline: u64,
    /// Once another thread sets this, the deadline counts as passed.
    pub is_overtaken: Arc<AtomicBool>,
    pub is_cut: bool,
    pub saturation: Saturation,
    /// Past this much work every operation gives way with [`Stop::Budget`].
    pub allowed_work: u64,
    /// Why the operation under way gives nonsense.
    pub stop: Option<Stop>,
    limits: &'a Limits,
    stack: Vec<Edge>,
    drafts: Vec<Draft>,
    /// The relations of the closures that the cache knows.
    closures: Vec<Relation>,
}

/// What an image or a closure is taken under.
pub(super) struct Pass<'r> {
    relations: &'r Relations,
    operation: u32,
    /// For a closure, by level, the branch of the events that start there. It ends with the last level that has some.
    tops: Vec<Relation>,
}

impl<'r> Pass<'r> {
    fn of_image(relations: &'r Relations) -> Self {
        Self { relations, operation: IMAGE, tops: Vec::new() }
    }
}

impl<'a> Kernel<'a> {
    pub fn new(sizes: &[usize], limits: &'a Limits) -> Self {
        let draft = |&size: &usize| Draft {
            children: vec![EMPTY; size],
            values: Vec::new(),
            pending: Vec::new(),
            is_pending: vec![false; size],
        };
        Self {
            nodes: Nodes::new(),
            cache: Cache::new(),
            work: 0,
            next_poll: 0,
            deadline: u64::MAX,
            is_overtaken: Arc::default(),
            is_cut: false,
            saturation: Saturation::Eager,
            allowed_work: u64::MAX,
            stop: None,
            limits,
            stack: Vec::new(),
            drafts: sizes.iter().map(draft).collect(),
            closures: Vec::new(),
        }
    }

    /// Sets [`Self::allowed_work`], and gives the old one.
    pub fn allow(&mut self, work: u64) -> u64 {
        self.next_poll = self.next_poll.min(work.saturating_add(1));
        std::mem::replace(&mut self.allowed_work, work)
    }

    /// Counts a step, and tells whether to give up.
    #[inline]
    pub fn tick(&mut self) -> bool {
        self.work += 1;
        if self.work >= self.next_poll {
            self.poll();
        }
        self.stop.is_some()
    }

    #[cold]
    fn poll(&mut self) {
        self.next_poll = (self.work + POLL).min(self.allowed_work.saturating_add(1));
        self.is_cut |= self.work > self.deadline || self.is_overtaken.load(Relaxed);
        let bytes = self.cache.bytes();
        let most = self.limits.max_memory().map_or(MAX_CACHE_BYTES, |all| MAX_CACHE_BYTES.min(all / 16));
        if self.cache.is_crowded() && bytes < most && self.limits.reserve(2 * bytes).is_ok() {
            self.cache.grow();
        }
        let full = (self.nodes.size() > MAX_SIZE).then_some(Stop::Memory);
        self.stop = self
            .stop
            .take()
            .or(full)
            .or((self.work > self.allowed_work).then_some(Stop::Budget))
            .or_else(|| self.limits.check().err());
    }

    #[inline]
    fn remember(&mut self, key: Key, result: Node) -> Node {
        if self.is_cut || self.stop.is_some() { result } else { self.cache.insert(key, result) }
    }

    /// The node with the edges on the stack from `start` on.
    #[inline]
    fn pop_node(&mut self, start: usize) -> Node {
        self.pop_known(start, None)
    }

    /// The same, with no look in the unique table if the node is `known`.
    #[inline]
    fn pop_known(&mut self, start: usize, known: Option<Node>) -> Node {
        let node = known.unwrap_or_else(|| self.nodes.intern(&self.stack[start..]));
        self.work += (self.stack.len() - start) as u64 / 8;
        self.stack.truncate(start);
        node
    }

    #[inline]
    fn push_edge(&mut self, value: u32, child: Node) {
        if child != EMPTY {
            self.stack.push(Edge { value, child });
        }
    }

    #[inline]
    pub fn apply(&mut self, connective: Connective, a: Node, b: Node) -> Node {
        match connective {
            Connective::And if a == b || a == EMPTY || b == ANY => a,
            Connective::And if b == EMPTY => b,
            Connective::Or if a == b || b == EMPTY => a,
            Connective::Or if a == EMPTY => b,
            Connective::Minus if a == b || a == EMPTY => EMPTY,
            Connective::Minus if b == EMPTY => a,
            Connective::Minus => self.merge(connective, a, b),
            _ => self.merge(connective, a.min(b), a.max(b)),
        }
    }

    fn merge(&mut self, connective: Connective, a: Node, b: Node) -> Node {
        let key = [connective as u32, a, b];
        if let Some(known) = self.cache.get(key) {
            return known;
        } else if self.tick() {
            return EMPTY;
        }
        let (start, mut left, mut right) = (self.stack.len(), self.nodes.places(a), self.nodes.places(b));
        // Neighbouring values often have the same children, and the result is often one of the operands.
        let (mut last, mut is_a, mut is_b) = (([EMPTY; 2], EMPTY), true, true);
        while !left.is_empty() || !right.is_empty() {
            let first = |places: &std::ops::Range<usize>| {
                if places.is_empty() { Edge { value: u32::MAX, child: EMPTY } } else { self.nodes.edge(places.start) }
            };
            let (own, other) = (first(&left), first(&right));
            let value = own.value.min(other.value);
            let children = [own, other].map(|edge| if edge.value == value { edge.child } else { EMPTY });
            left.start += usize::from(own.value == value);
            right.start += usize::from(other.value == value);
            if children != last.0 {
                last = (children, self.apply(connective, children[0], children[1]));
                (is_a, is_b) = (is_a && last.1 == children[0], is_b && last.1 == children[1]);
            }
            self.push_edge(value, last.1);
        }
        let result = self.pop_known(start, if is_a { Some(a) } else { is_b.then_some(b) });
        // A cut leaves the connectives exact, and a closure that is cut still needs them to be quick.
        if self.stop.is_some() { result } else { self.cache.insert(key, result) }
    }

    /// The states of `node` in which `relation` has no step.
    pub fn avoid(&mut self, relations: &Relations, level: usize, relation: Relation, node: Node) -> Node {
        let branch = &relations[relation];
        if branch.level == BOTTOM || node == EMPTY {
            return if relation == NEVER { node } else { EMPTY };
        }
        let key = [AVOID | relation, node, 0];
        if let Some(known) = self.cache.get(key) {
            return known;
        } else if self.tick() {
            return EMPTY;
        }
        let (start, is_here) = (self.stack.len(), branch.level == level);
        for place in self.nodes.places(node) {
            let Edge { value, mut child } = self.nodes.edge(place);
            child = self.avoid(relations, level + 1, if is_here { branch.rest } else { relation }, child);
            for step in branch.moves_from(value).take_while(|_| is_here) {
                child = self.avoid(relations, level + 1, step.next, child);
            }
            self.push_edge(value, child);
        }
        let result = self.pop_node(start);
        self.remember(key, result)
    }

    /// The states of `care` that one step of `relation` leads to from `set`.
    pub fn image(&mut self, relations: &Relations, relation: Relation, set: Node, care: Node) -> Node {
        self.fire(&Pass::of_image(relations), 0, relation, set, care)
    }

    /// The states that any number of steps within `care` lead to from `set`, which lies within it.
    pub fn closure(&mut self, relations: &Relations, relation: Relation, set: Node, care: Node) -> Node {
        if !self.closures.contains(&relation) {
            if FIRST_CLOSURE + self.closures.len() as u32 == 1 << (u32::BITS - RELATION_BITS) {
                self.closures.clear();
                self.cache.clear();
            }
            self.closures.push(relation);
        }
        let number = self.closures.iter().take_while(|&&known| known != relation).count() as u32;
        let mut pass = Pass { relations, operation: (FIRST_CLOSURE + number) << RELATION_BITS, tops: Vec::new() };
        let mut top = relation;
        while relations[top].level != BOTTOM {
            pass.tops.resize(relations[top].level, NEVER);
            pass.tops.push(top);
            top = relations[top].rest;
        }
        self.saturate(&pass, 0, set, care)
    }

    #[inline]
    fn bound(&self, care: Node, value: u32) -> Node {
        if care == ANY { ANY } else { self.nodes.child(care, value) }
    }

    /// Closes `node` under the events that start at its level or below.
    fn saturate(&mut self, pass: &Pass<'_>, level: usize, node: Node, care: Node) -> Node {
        if level >= pass.tops.len() || node == EMPTY || node == care || self.is_cut {
            return node;
        }
        let key = [pass.operation | NEVER, node, care];
        if let Some(known) = self.cache.get(key) {
            return known;
        } else if self.tick() {
            return EMPTY;
        }
        let plain = &Pass::of_image(pass.relations);
        let (firing, mut result) = (if self.saturation == Saturation::Eager { pass } else { plain }, node);
        loop {
            for place in self.nodes.places(result) {
                let Edge { value, child } = self.nodes.edge(place);
                let child = self.saturate(pass, level + 1, child, self.bound(care, value));
                self.add(level, value, child);
            }
            let before = std::mem::replace(&mut result, self.finish(firing, level, pass.tops[level], care));
            if self.saturation == Saturation::Eager || result == before || self.is_cut || self.stop.is_some() {
                return self.remember(key, result);
            }
        }
    }

    /// The image of `node`. In a closure, `node` is saturated, and so is the result.
    #[inline]
    fn fire(&mut self, pass: &Pass<'_>, level: usize, relation: Relation, node: Node, care: Node) -> Node {
        if relation == NEVER || node == EMPTY || care == EMPTY {
            EMPTY
        } else if pass.relations[relation].level != BOTTOM {
            self.fire_above_bottom(pass, level, relation, node, care)
        } else if care == ANY || node == UNIT {
            node
        } else {
            let kept = self.apply(Connective::And, node, care);
            self.saturate(pass, level, kept, care)
        }
    }

    fn fire_above_bottom(&mut self, pass: &Pass<'_>, level: usize, relation: Relation, node: Node, care: Node) -> Node {
        let key = [pass.operation | relation, node, care];
        if let Some(known) = self.cache.get(key) {
            return known;
        } else if self.tick() || self.is_cut {
            return EMPTY;
        }
        let branch = &pass.relations[relation];
        let passing = if branch.level == level { branch.rest } else { relation };
        if passing != NEVER {
            let mut last = ([EMPTY; 2], EMPTY);
            for place in self.nodes.places(node) {
                let Edge { value, child } = self.nodes.edge(place);
                let operands = [child, self.bound(care, value)];
                if operands != last.0 {
                    last = (operands, self.fire(pass, level + 1, passing, child, operands[1]));
                }
                self.add(level, value, last.1);
            }
        }
        if branch.level == level && branch.moves.len() <= self.nodes.places(node).len() {
            for step in &branch.moves {
                self.take(pass, level, (step.target, step.next), self.nodes.child(node, step.source), care);
            }
        } else if branch.level == level {
            for place in self.nodes.places(node) {
                let Edge { value, child } = self.nodes.edge(place);
                branch.moves_from(value).for_each(|step| self.take(pass, level, (step.target, step.next), child, care));
            }
        }
        let result = self.finish(pass, level, pass.tops.get(level).copied().unwrap_or(NEVER), care);
        self.remember(key, result)
    }

    /// Adds to the draft, under `target`, the image of `child` by `next`.
    #[inline]
    fn take(&mut self, pass: &Pass<'_>, level: usize, (target, next): (u32, Relation), child: Node, care: Node) {
        if child != EMPTY
            && let bound = self.bound(care, target)
            && bound != self.drafts[level].children[target as usize]
        {
            let image = self.fire(pass, level + 1, next, child, bound);
            self.add(level, target, image);
        }
    }

    #[inline]
    fn add(&mut self, level: usize, value: u32, child: Node) {
        let old = self.drafts[level].children[value as usize];
        let new = self.apply(Connective::Or, old, child);
        if new != old && self.stop.is_none() {
            let draft = &mut self.drafts[level];
            draft.children[value as usize] = new;
            if old == EMPTY {
                draft.values.push(value);
            }
            if !std::mem::replace(&mut draft.is_pending[value as usize], true) {
                draft.pending.push(value);
            }
        }
    }

    /// Fires the events of `top` that start at `level` until the draft grows no more, and makes it a node.
    fn finish(&mut self, pass: &Pass<'_>, level: usize, top: Relation, care: Node) -> Node {
        let branch = &pass.relations[top];
        while let Some(value) = self.drafts[level].pending.pop() {
            self.drafts[level].is_pending[value as usize] = false;
            for step in branch.moves_from(value) {
                self.take(pass, level, (step.target, step.next), self.drafts[level].children[value as usize], care);
            }
        }
        let (start, Draft { children, values, .. }) = (self.stack.len(), &mut self.drafts[level]);
        values.sort_unstable();
        let edge = |value: u32| Edge { value, child: std::mem::replace(&mut children[value as usize], EMPTY) };
        self.stack.extend(values.drain(..).map(edge));
        self.pop_node(start)
    }
}

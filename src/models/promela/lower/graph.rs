//! The statements of one body, linked as they are written. Jumps and choices are still nodes here.
//!
//! Where a process can rest decides the number of states, so the nodes are those that Spin has.

use std::cmp::Reverse;

use formats::promela::Span;
use rustc_hash::FxHashMap;

use crate::models::promela::ir::{Action, Flags};

pub type NodeId = usize;

#[derive(Clone, Debug)]
pub enum Kind {
    Step(Action),
    /// Where the options of a choice meet again.
    Join,
    /// `goto` or `break`. Its target is `next`.
    Jump,
    Choice(Vec<NodeId>),
    /// Braces or `atomic`, with the first node inside.
    Block(NodeId),
    /// The nodes inside come right after this one. Their last has no `next`.
    DStep(NodeId),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub next: Option<NodeId>,
    pub span: Span,
    pub labels: Vec<String>,
    pub context: Context,
    /// After this node the process goes on at once.
    pub keeps_control: bool,
    /// The user wrote this statement.
    pub written: bool,
    /// Spin's number for it.
    pub number: u32,
}

/// What encloses a node.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub atomic: bool,
    pub d_step: Option<NodeId>,
    /// A join before the escape of each enclosing `unless`, outermost first.
    pub escapes: Vec<NodeId>,
    /// The enclosing blocks, by which a label of an `inline` is told from its other copies.
    pub blocks: Vec<NodeId>,
    /// Where `break` goes.
    pub loop_exit: Option<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The body starts at node 0.
    pub nodes: Vec<Node>,
    pub context: Context,
    /// Each `goto`, and the label that it names.
    pub gotos: Vec<(NodeId, String)>,
    /// The nodes that have each label.
    labelled: FxHashMap<String, Vec<NodeId>>,
    pub numbered: u32,
    /// The body is that of a `D_proctype`.
    pub is_deterministic: bool,
}

impl Node {
    pub fn flags(&self) -> Flags {
        let has = |prefix| self.labels.iter().any(|label| label.starts_with(prefix));
        let is_exit = matches!(self.kind, Kind::Step(Action::Exit));
        Flags { end: has("end") || is_exit, progress: has("progress"), accept: has("accept") }
    }
}

impl Graph {
    pub fn add(&mut self, kind: Kind, span: Span) -> NodeId {
        let (context, keeps_control) = (self.context.clone(), self.context.atomic);
        self.nodes.push(Node {
            kind,
            next: None,
            span,
            labels: Vec::new(),
            context,
            keeps_control,
            written: false,
            number: 0,
        });
        self.nodes.len() - 1
    }

    /// Gives nodes their numbers, which Spin does once their text has ended.
    pub fn number(&mut self, nodes: &[NodeId]) {
        for &node in nodes {
            self.numbered += 1;
            self.nodes[node].number = self.numbered;
        }
    }

    /// Makes `next` follow `node`, unless that jumps elsewhere.
    pub fn link(&mut self, node: NodeId, next: NodeId) {
        if !matches!(self.nodes[node].kind, Kind::Jump) {
            self.nodes[node].next = Some(next);
        }
    }

    pub fn add_label(&mut self, node: NodeId, label: &str) {
        self.nodes[node].labels.push(label.to_owned());
        self.labelled.entry(label.to_owned()).or_default().push(node);
    }

    /// The first of the nodes with this label that are nearest, in blocks, to `from`.
    pub fn find_label(&self, label: &str, from: &Context) -> Option<NodeId> {
        let nearness = |&node: &NodeId| {
            let blocks = &self.nodes[node].context.blocks;
            let shared = blocks.iter().zip(&from.blocks).take_while(|(ours, theirs)| ours == theirs).count();
            (shared, shared == blocks.len(), Reverse(node))
        };
        self.labelled.get(label)?.iter().copied().max_by_key(nearness)
    }

    /// Lets a process rest at a label, which on a jump it would pass over.
    pub fn pin_label(&mut self, label: &str) -> Option<NodeId> {
        let node = self.find_label(label, &Context::default())?;
        self.pin(node);
        Some(node)
    }

    pub fn pin(&mut self, node: NodeId) {
        if let Kind::Jump = self.nodes[node].kind {
            self.nodes[node].kind = Kind::Step(Action::Skip);
        }
    }
}

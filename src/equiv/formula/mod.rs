//! Distinguishing formulas, as graphs in which equal subformulas are shared.
//!
//! A conjunct is added only for a rival that the conjuncts so far do not rule out. Each pair of states is explained
//! once, so the graph is polynomial, and the printer names shared parts where writing them out would be long.

mod print;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) use print::Moves;

use super::closure::targets;
use crate::limits::Ticker;
use crate::lts::{LabelId, Lts, StateId};
use crate::{Limits, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Modality {
    Not,
    /// `<a>`
    Step(LabelId),
    /// `<tau?>`
    HiddenOrNone,
    /// `<tau*>`
    AnyHidden,
    /// Hidden steps lead to an endless run of them, along which the body holds.
    Diverge,
}

/// One layer of a formula: `modality`, over a conjunction that is true of `witness` and false of each rival.
/// A recipe lists its stages from the inside out, and each stage is the first conjunct of the next.
pub(super) struct Stage {
    pub witness: StateId,
    pub rivals: Vec<StateId>,
    pub modality: Modality,
}

/// An index into [`Formula::nodes`].
type NodeId = usize;

/// A modality over the conjunction of earlier nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    modality: Modality,
    conjuncts: Vec<NodeId>,
}

pub(super) struct Formula {
    nodes: IndexSet<Node, FxBuildHasher>,
    root: NodeId,
}

/// A recipe that is being followed.
struct Frame {
    pair: (StateId, StateId),
    /// Those still to do, from the outside in. Their rivals are reversed too.
    stages: Vec<Stage>,
    conjuncts: Vec<NodeId>,
}

impl Formula {
    /// A formula that is true of `pair.0` and false of `pair.1`. `recipe` explains a pair by others, without cycles.
    /// Where it uses `AnyHidden` or `Diverge`, the only hidden cycles of `lts` must be loops on one state.
    pub fn distinguishing(
        lts: &Lts,
        pair: (StateId, StateId),
        limits: &Limits,
        mut recipe: impl FnMut(StateId, StateId) -> Vec<Stage>,
    ) -> Result<Self, Stop> {
        let mut judge =
            Judge { lts, nodes: IndexSet::default(), verdicts: FxHashMap::default(), ticker: limits.ticker() };
        let mut explained = FxHashMap::default();
        let mut open = |pair: (StateId, StateId)| {
            let mut stages = recipe(pair.0, pair.1);
            stages.reverse();
            stages.iter_mut().for_each(|stage| stage.rivals.reverse());
            Frame { pair, stages, conjuncts: Vec::new() }
        };
        let mut frames = vec![open(pair)];
        while let Some(frame) = frames.last_mut() {
            judge.ticker.tick(1)?;
            let Some(stage) = frame.stages.last_mut() else {
                explained.insert(frame.pair, frame.conjuncts[0]);
                frames.pop();
                continue;
            };
            let Some(&rival) = stage.rivals.last() else {
                let node = Node { modality: stage.modality, conjuncts: std::mem::take(&mut frame.conjuncts) };
                frame.conjuncts.push(judge.nodes.insert_full(node).0);
                frame.stages.pop();
                continue;
            };
            if judge.all_hold(&frame.conjuncts, rival)? {
                let pair = (stage.witness, rival);
                let Some(&conjunct) = explained.get(&pair) else {
                    frames.push(open(pair));
                    continue;
                };
                frame.conjuncts.push(conjunct);
            }
            stage.rivals.pop();
        }
        Ok(Self { nodes: judge.nodes, root: explained[&pair] })
    }
}

/// Evaluates nodes in states, on demand.
struct Judge<'a> {
    lts: &'a Lts,
    nodes: IndexSet<Node, FxBuildHasher>,
    verdicts: FxHashMap<Question, bool>,
    ticker: Ticker<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Holds(NodeId, StateId),
    /// Whether one of the node's conjuncts is false.
    BodyFails(NodeId, StateId),
}

impl Judge<'_> {
    fn all_hold(&mut self, nodes: &[NodeId], state: StateId) -> Result<bool, Stop> {
        for &node in nodes {
            if !self.answer(Question::Holds(node, state))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn answer(&mut self, question: Question) -> Result<bool, Stop> {
        let mut stack = Vec::new();
        if !self.verdicts.contains_key(&question) {
            stack.push((question, self.grounds(question)));
        }
        while let Some((question, grounds)) = stack.last_mut() {
            self.ticker.tick(1)?;
            let verdict = match grounds.last().map(|&(ground, wanted)| (ground, wanted, self.verdicts.get(&ground))) {
                None => false,
                Some((_, wanted, Some(&verdict))) if verdict == wanted => true,
                Some((_, _, Some(_))) => {
                    grounds.pop();
                    continue;
                }
                Some((ground, _, None)) => {
                    stack.push((ground, self.grounds(ground)));
                    continue;
                }
            };
            self.verdicts.insert(*question, verdict);
            stack.pop();
        }
        Ok(self.verdicts[&question])
    }

    /// The answer is yes if one of these questions has the answer beside it. The last is tried first.
    fn grounds(&self, question: Question) -> Vec<(Question, bool)> {
        let (node, state) = match question {
            Question::Holds(node, state) => (node, state),
            Question::BodyFails(node, state) => {
                return self.nodes[node].conjuncts.iter().map(|&part| (Question::Holds(part, state), false)).collect();
            }
        };
        let body_holds = |state| (Question::BodyFails(node, state), false);
        let hidden = targets(self.lts.split_edges(state).0);
        let onwards = targets(self.lts.split_edges(state).0).filter(|&next| next != state);
        let onwards = onwards.map(|next| (Question::Holds(node, next), true));
        match self.nodes[node].modality {
            Modality::Not => vec![(Question::BodyFails(node, state), true)],
            Modality::Step(label) => targets(self.lts.edges_with(state, label)).map(body_holds).collect(),
            Modality::HiddenOrNone => hidden.chain([state]).map(body_holds).collect(),
            Modality::AnyHidden => onwards.chain([body_holds(state)]).collect(),
            Modality::Diverge => onwards.chain(self.lts.has_hidden_loop(state).then(|| body_holds(state))).collect(),
        }
    }
}

//! Decides a relation between two systems, and explains a "no".

use std::borrow::Cow;

use bstr::BString;
use fixedbitset::FixedBitSet;

use super::bisimulation::Classes;
use super::closure::targets;
use super::collapse::collapse;
use super::distinguish::History;
use super::formula::{Formula, Moves};
use super::futures::impossible_future;
use super::inclusion::{Counterexample, Search};
use super::minimize::bisimulation_quotient;
use super::refine::Hidden;
use super::simulation::Simulation;
use super::walk::Aligned;
use super::{Divergence, Equivalence, Inclusion, Minimized, Preorder, Relation, Trace, TraceEnd, weak};
use crate::core::lts::{Edge, LabelId, Labels, Lts, StateId, System};
use crate::{Limits, Stop};

/// Where the verdict needs no trace, but one would explain it better than a formula, the search for one may read this
/// many states and edges, and the reduced systems [`TRACE_SWEEPS`] times besides. Unbounded, it could take exponential time.
const TRACE_EFFORT: usize = 1 << 24;
const TRACE_SWEEPS: usize = 32;

/// One of the two models of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    /// The first, which in a preorder is the implementation.
    Left,
    /// The second.
    Right,
}

impl Side {
    const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// The opposite side.
    #[must_use]
    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// Why a relation does not hold.
#[derive(Clone, Debug)]
pub struct Difference {
    /// By side, the visible labels that it can reach and the other cannot.
    pub own_labels: [Vec<BString>; 2],
    /// What tells the two apart.
    pub reason: Reason,
}

#[derive(Clone, Debug)]
pub enum Reason {
    /// A shortest trace that this side has and the other lacks.
    Trace(Side, Trace),
    /// A formula in MCL that is true of this side and false of the other. Related systems agree on it, or for a
    /// preorder, the right side has it if the left does.
    Formula(Side, BString),
    /// The verdict is certain, but the search for its reason was stopped.
    Stopped(Stop),
}

/// Gives `None` if the relation holds.
pub fn compare(left: &Lts, right: &Lts, relation: Relation, limits: &Limits) -> Result<Option<Difference>, Stop> {
    let _phase = limits.phase("comparing");
    let (inclusion, method) = plan(relation);
    let both = Both::union(left, right, limits)?;
    let roots = both.roots;
    let branching = match relation {
        Relation::Equivalence(Equivalence::Divbranching) => Some(Divergence::Kept),
        _ => finer_bisimulation(inclusion),
    };
    let both = Both::of(roots, bisimulation_quotient(Cow::Owned(both.lts), &roots, branching, limits)?);
    let [left, right] = both.roots;
    if left == right {
        return Ok(None);
    }
    let questions = [(left, right), (right, left)];
    let questions = if matches!(relation, Relation::Preorder(_)) { &questions[..1] } else { &questions[..] };
    let trace = |effort| {
        let search = Search { inclusion, specification: &both.lts, shares_states: true, effort, limits };
        Ok(search
            .run(&mut &both.lts, questions)?
            .map(|counterexample| as_reason(counterexample, inclusion, both.lts.labels())))
    };
    let explain = |side: usize, moves, formula: &dyn Fn() -> Result<Formula, Stop>| {
        let effort = TRACE_EFFORT + TRACE_SWEEPS * (both.lts.state_count() + both.lts.transition_count());
        let formula = || Ok(Reason::Formula(Side::BOTH[side], formula()?.to_mcl(both.lts.labels(), moves)));
        trace(effort).and_then(|trace| trace.map_or_else(formula, Ok)).unwrap_or_else(Reason::Stopped)
    };
    let reason = match method {
        Method::Inclusion => trace(usize::MAX)?,
        Method::ImpossibleFutures => match trace(usize::MAX)? {
            None => impossible_future(&both.lts, (left, right), limits)?
                .map(|formula| Reason::Formula(Side::Left, formula.to_mcl(both.lts.labels(), Moves::Delay))),
            trace => trace,
        },
        Method::Branching(divergence) => Some(explain(0, Moves::Steps, &|| {
            let collapsed = collapse(Cow::Borrowed(&both.lts), None, divergence, limits)?;
            distinguish(&collapsed.lts, Hidden::Inert, both.roots.map(|root| collapsed.nodes[root as usize]), limits)
        })),
        Method::Bisimulation(moves) => {
            let (lts, roots) = both.moves(moves, weak::delay_moves, limits)?;
            let is_related = matches!(&lts, Cow::Owned(lts) if {
                let classes = Classes::strong(Cow::Borrowed(lts), limits)?;
                classes.block(roots[0]) == classes.block(roots[1])
            });
            (!is_related).then(|| explain(0, moves, &|| distinguish(&lts, Hidden::Letter, roots, limits)))
        }
        Method::Simulation(moves) => {
            let (lts, roots) = both.moves(moves, weak::greatest_delay_moves, limits)?;
            let mut simulation = Simulation::new(&lts, limits);
            let mut reason = None;
            for side in 0..questions.len() {
                let pair = (roots[side], roots[1 - side]);
                if reason.is_none() && !simulation.holds(pair.0, pair.1)? {
                    let formula =
                        || Formula::distinguishing(&lts, pair, limits, |low, high| simulation.stages_for(low, high));
                    reason = Some(explain(side, moves, &formula));
                }
            }
            reason
        }
    };
    let Some(reason) = reason else { return Ok(None) };
    let [left, right] = both.roots.map(|root| reachable_labels(&both.lts, root));
    let own_labels =
        [(&left, &right), (&right, &left)].map(|(own, other)| texts(both.lts.labels(), own.difference(other)));
    Ok(Some(Difference { own_labels, reason }))
}

/// As [`compare`] with a preorder, but generates `left` only as far as the first difference. The labels of `left`
/// that the result lists are among those met by then, and those of `right` are certain to be missing from `left`.
pub fn refines_on_the_fly(
    left: &dyn System,
    right: &Lts,
    inclusion: Inclusion,
    limits: &Limits,
) -> Result<Option<Difference>, Stop> {
    let right = bisimulation_quotient(right.into(), &[right.initial()], finer_bisimulation(inclusion), limits)?.lts;
    let mut walk = Aligned::new(left, right.labels().clone(), limits);
    let search = Search { inclusion, specification: &right, shares_states: false, effort: usize::MAX, limits };
    let Some(counterexample) = search.run(&mut walk, &[(0, 0)])? else { return Ok(None) };
    let (met, of_right) = (walk.met.iter().flatten().map(|label| label.index()), reachable_labels(&right, 0));
    let only_left = texts(&walk.labels, met.filter(|&label| !of_right.contains(label)));
    let mut only_right = texts(&walk.labels, of_right.ones());
    only_right.retain(|label| left.knows_all_labels() && left.labels().read().find(label).is_none());
    Ok(Some(Difference {
        own_labels: [only_left, only_right],
        reason: as_reason(counterexample, inclusion, &walk.labels),
    }))
}

/// What decides a relation once both sides are reduced by a finer bisimulation.
enum Method {
    Inclusion,
    ImpossibleFutures,
    /// That bisimulation is the relation.
    Branching(Divergence),
    Bisimulation(Moves),
    Simulation(Moves),
}

/// The inclusion that a relation implies, and how to decide it.
fn plan(relation: Relation) -> (Inclusion, Method) {
    use Inclusion::{FailuresAndDivergences, StableFailures, Traces, WeakTraces};
    match relation {
        Relation::Equivalence(equivalence) => match equivalence {
            Equivalence::Strong => (Traces, Method::Bisimulation(Moves::Steps)),
            Equivalence::Branching => (WeakTraces, Method::Branching(Divergence::Ignored)),
            Equivalence::Divbranching => (WeakTraces, Method::Branching(Divergence::Kept)),
            Equivalence::Weak => (WeakTraces, Method::Bisimulation(Moves::Weak)),
            Equivalence::Trace => (Traces, Method::Inclusion),
            Equivalence::WeakTrace => (WeakTraces, Method::Inclusion),
            Equivalence::TauStar => (WeakTraces, Method::Bisimulation(Moves::Delay)),
            Equivalence::Safety => (WeakTraces, Method::Simulation(Moves::Delay)),
        },
        Relation::Preorder(preorder) => match preorder {
            Preorder::Simulation => (Traces, Method::Simulation(Moves::Steps)),
            Preorder::WeakSimulation => (WeakTraces, Method::Simulation(Moves::Delay)),
            Preorder::Trace => (Traces, Method::Inclusion),
            Preorder::WeakTrace => (WeakTraces, Method::Inclusion),
            Preorder::FailuresDivergence => (FailuresAndDivergences, Method::Inclusion),
            Preorder::StableFailures => (StableFailures, Method::Inclusion),
            Preorder::ImpossibleFutures => (WeakTraces, Method::ImpossibleFutures),
        },
    }
}

/// The branching bisimulation that keeps an inclusion, or `None` where only the strong one does.
fn finer_bisimulation(inclusion: Inclusion) -> Option<Divergence> {
    match inclusion {
        Inclusion::Traces => None,
        Inclusion::WeakTraces => Some(Divergence::Ignored),
        Inclusion::FailuresAndDivergences | Inclusion::StableFailures => Some(Divergence::Kept),
    }
}

/// Both sides in one LTS.
struct Both {
    lts: Lts,
    roots: [StateId; 2],
}

impl Both {
    fn union(left: &Lts, right: &Lts, limits: &Limits) -> Result<Self, Stop> {
        let (states, transitions) =
            (left.state_count() + right.state_count(), left.transition_count() + right.transition_count());
        if states.max(transitions) >= u32::MAX as usize {
            return Err(Stop::Capacity(crate::Capacity::Comparison));
        }
        limits.reserve(4 * states + 8 * transitions)?;
        let mut labels = left.labels().clone();
        let ids = Vec::from_iter(right.labels().iter().map(|(_, text)| labels.intern(text)));
        let ((left_offsets, left_edges), (right_offsets, right_edges)) = (left.rows(), right.rows());
        let (state_base, edge_base) = (left.state_count() as u32, left_edges.len() as u32);
        let offsets = left_offsets.iter().copied().chain(right_offsets[1..].iter().map(|offset| edge_base + offset));
        let right_edges =
            right_edges.iter().map(|edge| Edge { label: ids[edge.label.index()], target: state_base + edge.target });
        let edges = left_edges.iter().copied().chain(right_edges).collect();
        let lts = Lts::from_unsorted_rows(labels, left.initial(), offsets.collect(), edges, |_| {});
        Ok(Self { lts, roots: [left.initial(), state_base + right.initial()] })
    }

    fn of(roots: [StateId; 2], Minimized { lts, classes }: Minimized) -> Self {
        Self { lts, roots: roots.map(|root| classes.class_of(root).expect("a root is reachable")) }
    }

    /// The LTS of these moves, and its roots. It is borrowed if it is this one, and so is still minimal.
    fn moves(
        &self,
        moves: Moves,
        delay_moves: impl Fn(&Lts, &[StateId], &Limits) -> Result<Minimized, Stop>,
        limits: &Limits,
    ) -> Result<(Cow<'_, Lts>, [StateId; 2]), Stop> {
        let Self { lts, roots } = match moves {
            Moves::Weak if self.lts.has_hidden_step() => {
                Self { lts: weak::weak_moves(&self.lts, limits)?, roots: self.roots }
            }
            Moves::Delay if self.lts.has_hidden_step() => {
                Self::of(self.roots, delay_moves(&self.lts, &self.roots, limits)?)
            }
            _ => return Ok((Cow::Borrowed(&self.lts), self.roots)),
        };
        Ok((Cow::Owned(lts), roots))
    }
}

fn distinguish(lts: &Lts, hidden: Hidden, roots: [StateId; 2], limits: &Limits) -> Result<Formula, Stop> {
    let mut history = History::new(lts, hidden, roots, limits)?;
    Formula::distinguishing(lts, roots.into(), limits, |state, other| history.stages_for(state, other))
}

fn as_reason(Counterexample { question, labels, end }: Counterexample, inclusion: Inclusion, table: &Labels) -> Reason {
    let texts = |labels: Vec<LabelId>| labels.into_iter().map(|label| table.text(label).to_owned()).collect();
    let end = match end {
        TraceEnd::Step => TraceEnd::Step,
        TraceEnd::Refusal(refused) => TraceEnd::Refusal(texts(refused)),
        TraceEnd::Divergence => TraceEnd::Divergence,
    };
    Reason::Trace(Side::BOTH[question], Trace { labels: texts(labels), is_weak: inclusion.is_weak(), end })
}

fn reachable_labels(lts: &Lts, root: StateId) -> FixedBitSet {
    let [mut labels, mut is_seen] = [lts.labels().count(), lts.state_count()].map(FixedBitSet::with_capacity);
    let mut pending = vec![root];
    while let Some(state) = pending.pop() {
        labels.extend(lts.edges(state).iter().map(|edge| edge.label.index()));
        pending.extend(targets(lts.edges(state)).filter(|&target| !is_seen.put(target as usize)));
    }
    labels
}

/// The sorted texts of the visible ones among `labels`.
fn texts(table: &Labels, labels: impl Iterator<Item = usize>) -> Vec<BString> {
    let visible = labels.map(|label| LabelId(label as u32)).filter(|label| !label.is_tau());
    let mut texts = Vec::from_iter(visible.map(|label| table.text(label).to_owned()));
    texts.sort_unstable();
    texts
}

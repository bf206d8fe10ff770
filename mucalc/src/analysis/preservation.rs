//! How far a model may be reduced while a property keeps its verdict. `docs/reductions.md` has the
//! argument for each rule.
//!
//! Maximal hiding is from Mateescu and Wijs, "Property-dependent reductions adequate with divergence-sensitive
//! branching bisimilarity", Science of Computer Programming 96, 2014.

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::action::AtomKind;
use crate::equations::Var;
use crate::property::Rank;
use crate::{Alphabet, Equations, Label, Player, Property, TAU};

/// The most equations, and the most pairs of an equation and a label, that are looked at one by one.
const MAX_VARIABLES: usize = 1 << 12;
const MAX_CELLS: usize = 1 << 22;

/// An equivalence that may keep a verdict, from the coarsest to the finest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Equivalence {
    /// Branching bisimulation.
    Branching,
    /// Divergence-preserving branching bisimulation.
    DivBranching,
    /// Divergence-preserving sharp bisimulation, in which these labels are strong. They are sorted and
    /// visible, and hold every label that has the same representative as one of them.
    DivSharp(Vec<Label>),
    /// Strong bisimulation.
    Strong,
}

/// The verdict is the same after each label is renamed to its representative, and the result is
/// replaced by an equivalent LTS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preservation {
    /// For each label, the first that the property cannot tell from it. So those with [`TAU`] can be
    /// hidden. A label with several events counts as a whole.
    pub representatives: Vec<Label>,
    /// The coarsest equivalence that is proven to keep the verdict.
    pub equivalence: Equivalence,
}

impl Preservation {
    /// `alphabet` must hold every label of the model, and may hold more.
    pub fn new(property: &Property, alphabet: &Alphabet) -> Self {
        if property.needs_all_labels() {
            return Self { representatives: alphabet.labels().collect(), equivalence: Equivalence::Strong };
        }
        let mut equations = Equations::new(property, alphabet);
        if !equations.instantiate(alphabet, (MAX_CELLS / alphabet.labels().len()).clamp(64, MAX_VARIABLES)) {
            let signature = |label| {
                let matching = property.atoms.iter().map(|atom| (atom, atom.may_match(alphabet, label)));
                let tells = matching.map(|(atom, matches)| {
                    matches.then_some(matches!(atom.kind, AtomKind::Patterns(..)).then_some(label))
                });
                (property.mentions_tau && alphabet.is_hidden(label), alphabet.actors(label), tells.collect::<Vec<_>>())
            };
            return Self { representatives: classes(alphabet, signature), equivalence: Equivalence::Strong };
        }
        let signature = |label| equations.vars().map(|var| equations.known_after(var, label)).collect::<Vec<_>>();
        let representatives = classes(alphabet, signature);
        let visible = alphabet.labels().filter(|&label| label != TAU && representatives[label as usize] == label);
        let mut proof = Proof::new(&equations, visible.collect());
        let equivalence = match proof.complete() {
            None => Equivalence::Strong,
            Some(()) if !proof.strong.is_empty() => Equivalence::DivSharp(
                alphabet.labels().filter(|&l| proof.strong.contains(&representatives[l as usize])).collect(),
            ),
            Some(()) if proof.needs_divergence => Equivalence::DivBranching,
            Some(()) => Equivalence::Branching,
        };
        Self { representatives, equivalence }
    }

    /// Whether the property cannot tell the label from the hidden action.
    pub fn is_hidden(&self, label: Label) -> bool {
        self.representatives[label as usize] == TAU
    }
}

/// Whether the proof needs no strong label, whatever labels there are. It asks the most of a label that leads everywhere.
pub(super) fn is_weak_for_any_labels(property: &Property) -> bool {
    let alphabet = Alphabet::with_wildcard();
    let mut equations = Equations::new(property, &alphabet);
    equations.instantiate(&alphabet, MAX_VARIABLES) && {
        let mut proof = Proof::new(&equations, alphabet.labels().skip(1).collect());
        proof.complete().is_some() && proof.strong.is_empty()
    }
}

/// For each label, the first with the same signature.
fn classes<K: Hash + Eq>(alphabet: &Alphabet, signature: impl Fn(Label) -> K) -> Vec<Label> {
    let mut first = FxHashMap::default();
    alphabet.labels().map(|label| *first.entry(signature(label)).or_insert(label)).collect()
}

/// A proof that the root is invariant: that it has the same value in equivalent states.
struct Proof<'a, 'p> {
    equations: &'a Equations<'p>,
    /// One label of each class but the hidden one.
    visible: Vec<Label>,
    /// The variables that the proof has assumed to be invariant.
    pending: Vec<Var>,
    strong: BTreeSet<Label>,
    needs_divergence: bool,
}

impl<'a, 'p> Proof<'a, 'p> {
    fn new(equations: &'a Equations<'p>, visible: Vec<Label>) -> Self {
        Self { equations, visible, pending: vec![equations.root], strong: BTreeSet::new(), needs_divergence: false }
    }

    /// Fails where only strong bisimulation will do.
    fn complete(&mut self) -> Option<()> {
        let mut proven = FxHashSet::default();
        while let Some(var) = self.pending.pop() {
            if proven.insert(var) {
                match self.stuttering_player(var) {
                    Some(player) => self.stuttering_loop(var, player)?,
                    None => self.plain(var)?,
                }
            }
        }
        Some(())
    }

    fn is_fixpoint(&self, var: Var) -> bool {
        self.equations.equation(var).rank != Rank::NONE
    }

    /// `var`, and the operands in the same state down to the next fixpoints.
    fn body(&self, var: Var) -> Vec<Var> {
        let mut body = indexmap::IndexSet::from([var]);
        let mut next = 0;
        while let Some(&var) = body.get_index(next) {
            body.extend(self.equations.equation(var).here.iter().filter(|&&operand| !self.is_fixpoint(operand)));
            next += 1;
        }
        body.into_iter().collect()
    }

    fn returns_by_tau(&self, var: Var, head: Var) -> bool {
        self.equations.known_after(var, TAU) == [head]
    }

    /// The player who can come back to the fixpoint `head` by one hidden step.
    fn stuttering_player(&self, head: Var) -> Option<Player> {
        let step = self.body(head).into_iter().find(|&var| self.is_fixpoint(head) && self.returns_by_tau(var, head))?;
        Some(self.equations.equation(step).owner)
    }

    /// The targets of the visible steps must be invariant. If not `is_weak`, their labels must be strong.
    fn visible_steps(&mut self, var: Var, is_weak: bool) {
        for &label in &self.visible {
            let targets = self.equations.known_after(var, label);
            self.pending.extend(targets);
            self.strong.extend((!is_weak && !targets.is_empty()).then_some(label));
        }
    }

    /// An equation with no hidden step, over strong labels and invariant operands.
    fn plain(&mut self, var: Var) -> Option<()> {
        self.visible_steps(var, false);
        self.pending.extend(&self.equations.equation(var).here);
        self.equations.known_after(var, TAU).is_empty().then_some(())
    }

    /// A fixpoint in which `player` may take hidden steps until it reaches a state that suits it.
    fn stuttering_loop(&mut self, head: Var, player: Player) -> Option<()> {
        let equations = self.equations;
        self.needs_divergence |= equations.equation(head).rank.winner() == Some(player);
        // Each operand comes with whether the player could have taken a hidden step instead of choosing it.
        let mut operands = vec![(head, false)];
        let mut seen = FxHashSet::default();
        while let Some((var, may_wait)) = operands.pop() {
            if !seen.insert((var, may_wait)) {
                continue;
            }
            let equation = equations.equation(var);
            let after_tau = equations.known_after(var, TAU);
            let mut inner: Vec<_> =
                equation.here.iter().copied().filter(|&operand| !self.is_fixpoint(operand)).collect();
            let may_wait = may_wait || (equation.owner == player && self.returns_by_tau(var, head));
            if equation.owner == player {
                (after_tau.is_empty() || self.returns_by_tau(var, head)).then_some(())?;
                self.visible_steps(var, may_wait);
            } else if may_wait && after_tau == [Var::won(!player)] {
                // The player wins this only in a stable state, and equivalent stable states have the same steps.
                self.needs_divergence = true;
                self.visible_steps(var, true);
                inner.clear();
            } else {
                after_tau.is_empty().then_some(())?;
                self.visible_steps(var, false);
                // Hidden steps may be taken on behalf of one of the opponent's operands only. The others must be
                // invariant on their own, so the one that is least likely to be is chosen.
                let need = |&operand: &Var| {
                    let steps =
                        |var| (!equations.known_after(var, TAU).is_empty(), equations.equation(var).has_steps());
                    self.body(operand).into_iter().map(steps).max()
                };
                inner = inner.into_iter().max_by_key(need).into_iter().collect();
            }
            self.pending.extend(equation.here.iter().filter(|operand| !inner.contains(operand)));
            operands.extend(inner.into_iter().map(|operand| (operand, may_wait)));
        }
        Some(())
    }
}

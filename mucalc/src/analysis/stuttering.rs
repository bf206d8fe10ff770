//! What a search may leave out before it knows the model's labels. `docs/reductions.md` has the arguments.

use super::preservation::is_weak_for_any_labels;
use crate::action::Action;
use crate::property::{Kind, TermId};
use crate::{Alphabet, Label, Player, Property, TAU, Value};

/// Whether divergence-preserving branching bisimulation keeps the verdict on every model, if it respects the predicates.
pub fn ignores_hidden_steps(property: &Property) -> bool {
    let captures_nothing = property.terms.iter().all(|term| {
        let Kind::Step(_, action, next) = &term.kind else { return true };
        let mut captured = Vec::new();
        action.variables(&property.atoms, &mut Vec::new(), &mut captured);
        !property.terms[*next].live.iter().any(|slot| captured.contains(slot))
    });
    captures_nothing && property.actors().is_empty() && !property.needs_all_labels() && is_weak_for_any_labels(property)
}

/// Whether the property may tell `label` from the hidden action. The answer errs towards `true`.
pub fn sees(property: &Property, alphabet: &Alphabet, label: Label) -> bool {
    let tells = |atom: &crate::action::Atom| match (atom.may_match(alphabet, label), atom.may_match(alphabet, TAU)) {
        (true, true) => atom.depends_on_data(),
        (own, hidden) => own != hidden,
    };
    !alphabet.is_hidden(label) && (property.mentions_tau || property.atoms.iter().any(tells))
}

/// Whether its evidence may be a lasso.
pub fn has_lassos(property: &Property, with_witness: bool) -> bool {
    property.has_endless_win(Player::Refuter) || (with_witness && property.has_endless_win(Player::Verifier))
}

/// Whether it says just that no state without successors can be reached, or that one can.
pub fn is_about_deadlock(property: &Property) -> bool {
    let kind = |term: TermId| &property.terms[term].kind;
    let is_any_step = |term, player, to: TermId| match kind(term) {
        Kind::Step(owner, action, next) if *owner == player && *next == to => {
            matches!(&**action, Action::Test(test) if test.constant() == Some(Value::Bool(true)))
        }
        _ => false,
    };
    let Kind::Fixpoint(rank, body) = kind(property.root) else { return false };
    let Kind::Junction(seeker, operands) = kind(*body) else { return false };
    rank.winner() == Some(!*seeker)
        && matches!(operands[..], [stuck, on] if is_any_step(stuck, !*seeker, !*seeker as TermId) && is_any_step(on, *seeker, property.root))
}

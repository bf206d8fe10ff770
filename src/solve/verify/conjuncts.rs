//! A formula under `forall`, decided both as a whole and one instance after another. The first to finish answers.
//!
//! The whole needs one search of the model where the instances need one each. But an instance sees little of the model,
//! so reductions and composition can hide the rest. One that a symmetry of the model makes of the one before it is left out.

use super::selection::Watched;
use super::{Role, Verifier};
use crate::Model;
use crate::engines::portfolio::{Portfolio, QuestionId, Reply};
use crate::engines::{Answer, Failure, Finding, Outcome};
use crate::models::temporal::Temporal;

impl<'a> Verifier<'a, '_> {
    pub(super) fn ask_temporal(&mut self, portfolio: &mut Portfolio<'_, 'a>, index: usize, watched: &'a Watched) {
        self.ask(portfolio, Role::Temporal { index, watched, conjunct: None });
        // Only the whole gives a shortest counterexample.
        if !watched.property.written.conjuncts.is_empty()
            && !self.solver.options.literal
            && !self.solver.options.approximate
        {
            self.ask(portfolio, Role::Temporal { index, watched, conjunct: Some(0) });
        }
    }

    /// Gives `reply` if it is the last word on the property, and otherwise lets the work on that go on.
    pub(super) fn last_word(
        &mut self,
        portfolio: &mut Portfolio<'_, 'a>,
        (index, watched, conjunct): (usize, &'a Watched, Option<usize>),
        mut reply: Reply,
    ) -> Option<Reply> {
        let is_rival = |role: &Role<'_>| matches!(role, Role::Temporal { index: other, .. } if *other == index);
        let rival: Option<QuestionId> = self.roles.iter().find(|(_, role)| is_rival(role)).map(|(&id, _)| id);
        let cases = conjunct.map(|number| (number, watched.cases(self.recorder.model)));
        let next = cases.and_then(|(number, cases)| cases.needed.iter().copied().find(|&next| next > number));
        if let (Ok(answer), Some((_, Cases { symmetry: Some(symmetry), .. }))) = (&mut reply.result, cases) {
            answer.add_symmetry(symmetry);
        }
        match reply.result {
            Ok(Answer { outcome: Outcome::Decided(Finding { holds: true, .. }), .. }) if next.is_some() => {
                self.ask(portfolio, Role::Temporal { index, watched, conjunct: next });
                None
            }
            Err(Failure::Stopped(_)) if rival.is_some() => None,
            _ => {
                if let Some(rival) = rival {
                    self.roles.remove(&rival);
                    portfolio.withdraw(rival);
                }
                Some(reply)
            }
        }
    }
}

/// The conjuncts that must be decided.
pub struct Cases {
    /// In ascending order.
    needed: Vec<usize>,
    /// Why the others need not be, in words.
    symmetry: Option<String>,
}

impl Watched {
    fn cases(&self, model: &Model) -> &Cases {
        self.cases.get_or_init(|| {
            let conjuncts = &self.property.written.conjuncts;
            let ignores_hidden_steps = conjuncts.iter().all(|conjunct| conjunct.ignores_hidden_steps);
            let mut cases = Cases { needed: Vec::from_iter(0..conjuncts.len()), symmetry: None };
            for automorphism in self.model(model).automorphisms(&self.question(None).watch(), ignores_hidden_steps) {
                let before = cases.needed.len();
                cases.needed.retain(|&at| at == 0 || !automorphism.maps_conjunct(&conjuncts[at - 1], &conjuncts[at]));
                cases.symmetry = (cases.needed.len() < before).then(|| automorphism.describe()).or(cases.symmetry);
            }
            cases
        })
    }

    /// The conjunct of this number, or else the whole.
    pub(super) fn part(&self, conjunct: Option<usize>) -> &Temporal {
        conjunct.map_or(&self.property, |number| &self.property.written.conjuncts[number])
    }
}

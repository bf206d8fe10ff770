//! Formulas of the mu-calculus.

use std::collections::BTreeSet;

use mucalc::solver::Wanted;
use mucalc::{Property, analysis};

use super::labels::{Searched, pool_labels};
use super::results::{Rest, Slot};
use super::{Solver, formulas, references, refusal};
use crate::engines::Question;
use crate::engines::portfolio::{self, with_portfolio};
use crate::models::coverage::Coverage;
use crate::models::formulas::diagnostic;
use crate::models::frontend::Frontend;
use crate::models::symmetry::Automorphism;
use crate::report::{Claim, Report, Style};
use crate::{Check, Diagnostic, Model, Options, Result, Strategy, Verdict};

/// A property that is selected.
struct Named {
    name: String,
    property: Property,
    /// The model that knows its predicates, if it has any.
    model: Option<Box<dyn Frontend>>,
}

/// `property` without the cases that are images of others, and the symmetry in words, if there are such cases.
fn fewer_cases(model: &dyn Frontend, property: &Property, wanted: Wanted) -> Option<(Property, String)> {
    // A witness for one case would be none for the whole, and a shortest counterexample is one of the literal LTS.
    (!(wanted.witness || wanted.proof || wanted.shortest) && analysis::has_cases(property)).then_some(())?;
    let watch = Question::Formula { property, wanted }.watch();
    let fewer = |found: Option<(Property, String)>, automorphism: Automorphism<'_>| {
        let fewer = automorphism.fewer_cases(found.as_ref().map_or(property, |(fewer, _)| fewer));
        fewer.map(|fewer| (fewer, automorphism.describe())).or(found)
    };
    model.automorphisms(&watch, analysis::ignores_hidden_steps(property)).into_iter().fold(None, fewer)
}

impl Solver<'_> {
    pub(super) fn check(&mut self, model: &Model, query: &Check) -> Result<Report> {
        let mut options = self.options.clone();
        if query.proof && matches!(options.strategy, Strategy::Compositional | Strategy::Symbolic) {
            let cause =
                "--evidence needs the model's own states, which the compositional and symbolic strategies never list";
            return Err(Diagnostic::new(cause).with_help("--trace saves the counterexample").into());
        } else if query.proof {
            options = Options { strategy: Strategy::OnTheFly, ..options };
        }
        let named = self.read_formulas(model, query)?;
        self.prepare(&[model])?;
        let wanted = Wanted { witness: query.witness, shortest: options.literal, proof: query.proof };
        let frontend = |index: usize| named[index].model.as_deref().unwrap_or(model.frontend());
        let fewer = Vec::from_iter((0..named.len()).map(|at| fewer_cases(frontend(at), &named[at].property, wanted)));
        let question = |index: usize| Question::Formula {
            property: fewer[index].as_ref().map_or(&named[index].property, |(fewer, _)| fewer),
            wanted,
        };
        for (index, Named { name, .. }) in named.iter().enumerate() {
            portfolio::refusal(frontend(index), question(index), &options)
                .map_or(Ok(()), |reason| Err(refusal(name, &reason)))?;
        }

        let recorder = self.recorder(model, Style::Check, named.iter().map(|each| each.name.clone()));
        with_portfolio(&options, |portfolio| {
            let (plain, others): (Vec<_>, Vec<_>) = (0..named.len()).partition(|&index| named[index].model.is_none());
            let mut asked = Vec::new();
            for group in others.chunks(1).chain([&plain[..]]).filter(|group| !group.is_empty()) {
                let ids =
                    portfolio.ask(frontend(group[0]), &Vec::from_iter(group.iter().map(|&index| question(index))));
                asked.extend(ids.into_iter().zip(group.iter().copied()));
            }
            for mut reply in portfolio {
                let &(_, index) = asked.iter().find(|(id, _)| *id == reply.id).expect("it was asked here");
                if let (Ok(answer), Some((_, symmetry))) = (&mut reply.result, &fewer[index]) {
                    answer.add_symmetry(symmetry);
                }
                match self.record(&recorder, index, reply, "")? {
                    Rest::Nothing => {}
                    Rest::Fault(run) => {
                        let failure = references::failure_after(frontend(index), &named[index].property, &run);
                        let of_predicate = |cause| Claim::Property(format!("a predicate has no value: {cause}"));
                        self.record_fault_as(&recorder, index, &run, failure.map_or(Claim::RunTimeError, of_predicate));
                    }
                    Rest::Evidence { run, holds, .. } => {
                        let subject = if named.len() == 1 {
                            "the property".to_owned()
                        } else {
                            format!("`{}`", named[index].name)
                        };
                        let claim =
                            Claim::Property(format!("{subject} {}", if holds { "holds" } else { "is violated" }));
                        self.tell(&recorder, Slot::Asked(index), &run, claim, None);
                    }
                }
            }
            Ok::<_, Diagnostic>(())
        })?;
        let is_decided = Vec::from_iter(
            recorder.verdicts.results().asked.iter().map(|result| result.verdict != Verdict::Inconclusive),
        );
        pool_labels(model, named.iter().flat_map(|each| each.model.as_deref()));
        self.check_patterns(&[model], Searched::Partly)?;
        let decided = named.iter().map(|each| &each.property).zip(is_decided.iter().copied());
        self.check_formulas(model, decided);
        self.check_order(model, named.iter().map(|each| &each.property));
        let searched = || named.iter().flat_map(|each| each.model.as_deref()).chain([model.frontend()]);
        self.warn_of_searches(searched(), &Coverage::default());
        searched().find_map(Frontend::passed_assertion).into_iter().for_each(|warning| self.warn(warning));
        Ok(self.conclude(&recorder))
    }

    /// The properties that are selected, each with its name. It refuses a `-D` that nothing uses.
    fn read_formulas(&mut self, model: &Model, query: &Check) -> Result<Vec<Named>> {
        let (context, mut all, mut used) = (formulas::context(model), Vec::new(), BTreeSet::new());
        for text in &query.formulas {
            let (properties, parsed) = formulas::parse(text, &context)?;
            self.listener.has_read(&parsed.libraries)?;
            parsed.warnings.iter().for_each(|warning| self.warn(diagnostic(warning)));
            used.extend(parsed.used_constants);
            all.extend(properties);
        }
        if all.is_empty() {
            let help = "give a .mcl or .mcf file, or a formula such as -f '[true*] <true> true'";
            return Err(Diagnostic::new("there is no property to check").with_help(help).into());
        }
        if let Some(unknown) = query.selected.iter().find(|&wanted| all.iter().all(|(name, _)| name != wanted)) {
            let help =
                format!("the properties are: {}", Vec::from_iter(all.iter().map(|(name, _)| name.as_str())).join(", "));
            return Err(Diagnostic::new(format!("no property is named `{unknown}`")).with_help(help).into());
        }
        let mut named = Vec::new();
        for (name, mut property) in all {
            if !formulas::is_selected(query, &name) {
                used.extend(property.words_in_predicates());
                continue;
            }
            let read = references::bind(model.frontend(), &mut property, &context, &self.options.limits)?;
            used.extend(read.iter().flat_map(|read| read.used_defines.iter().cloned()));
            named.push(Named { name, property, model: read.map(|read| read.model) });
        }
        model.refuse_unused_defines(|name| used.contains(name))?;
        Ok(named)
    }
}

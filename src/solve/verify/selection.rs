//! The properties that a query of `verify` picks. Every refusal comes from here, before any search.

use std::sync::OnceLock;

use super::conjuncts::Cases;
use crate::engines::Question;
use crate::models::frontend::{Frontend, Reading};
use crate::models::temporal::{Property, Temporal};
use crate::{Diagnostic, Fairness, Format, Kind, Model, Verify};

pub struct Selected {
    pub deadlock: bool,
    pub assertions: bool,
    pub temporal: Vec<Watched>,
    pub warnings: Vec<Diagnostic>,
}

/// A property of runs.
pub struct Watched {
    pub name: String,
    /// How the command line asks for it alone.
    pub option: String,
    pub property: Temporal,
    /// The model with the propositions of a formula that it does not state itself.
    extended: Option<Box<dyn Frontend>>,
    pub(super) cases: OnceLock<Cases>,
}

impl Watched {
    pub fn model<'a>(&'a self, model: &'a Model) -> &'a dyn Frontend {
        self.extended.as_deref().unwrap_or(model.frontend())
    }

    pub fn question(&self, fairness: Option<Fairness>) -> Question<'_> {
        Question::Temporal { property: &self.property, fairness }
    }
}

fn kind_of(property: &Property) -> Kind {
    match property {
        Property::Deadlock => Kind::Deadlock,
        Property::Assertions => Kind::Assertions,
        Property::Progress => Kind::Progress,
        Property::Acceptance | Property::Never(_) => Kind::Acceptance,
        Property::Ltl(_) => Kind::Ltl,
    }
}

impl Selected {
    pub fn new(model: &Model, query: &Verify) -> Result<Self, Diagnostic> {
        let (frontend, mut warnings) = (model.frontend(), Vec::new());
        query.fairness.map_or(Ok(()), |_| frontend.refuse_fairness())?;
        let properties = pick(model, query, &mut warnings)?;
        let mut temporal = Vec::new();
        for property in
            properties.iter().filter(|property| !matches!(property, Property::Deadlock | Property::Assertions))
        {
            warnings.extend(frontend.doubt(property));
            let option = if let Property::Ltl(name) = property {
                format!("--ltl {name}")
            } else {
                format!("--only {}", kind_of(property))
            };
            temporal.push(Watched {
                name: property.to_string(),
                option,
                property: frontend.temporal(property)?,
                extended: None,
                cases: OnceLock::new(),
            });
        }
        let mut used = Vec::new();
        for (number, text) in (1..).zip(&query.formulas) {
            let Reading { model: extended, property, used_defines } =
                frontend.read_ltl(text, &model.formula_context())?;
            let name =
                if query.formulas.len() == 1 { "ltl formula".to_owned() } else { format!("ltl formula-{number}") };
            warnings.extend(extended.as_deref().unwrap_or(frontend).doubt(&Property::Ltl(String::new())));
            temporal.push(Watched {
                name,
                option: "--ltl-formula alone".to_owned(),
                property,
                extended,
                cases: OnceLock::new(),
            });
            used.extend(used_defines);
        }
        model.refuse_unused_defines(|name| used.iter().any(|used| used == name))?;
        let [deadlock, assertions] =
            [Property::Deadlock, Property::Assertions].map(|error| properties.contains(&error));
        Ok(Self { deadlock, assertions, temporal, warnings })
    }
}

/// The stated properties that the query names, and those about labels that it names and the model lacks.
fn pick(model: &Model, query: &Verify, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Property>, Diagnostic> {
    let stated = model.frontend().stated();
    if query.only.is_empty() && query.blocks.is_empty() && query.formulas.is_empty() {
        return Ok(stated);
    }
    if model.format() != Format::Promela
        && (!query.blocks.is_empty() || query.only.iter().any(|&kind| kind != Kind::Deadlock))
    {
        let refusal = Diagnostic::new("only Promela models have assertions, labels and `ltl` blocks");
        return Err(refusal.with_help("`verify` looks for a deadlock here, or takes --ltl-formula"));
    }
    let blocks = Vec::from_iter(
        stated.iter().filter_map(|each| if let Property::Ltl(name) = each { Some(name.as_str()) } else { None }),
    );
    let help = if blocks.is_empty() {
        "give a formula with --ltl-formula".to_owned()
    } else {
        format!("it has {}", blocks.join(", "))
    };
    if let Some(name) = query.blocks.iter().find(|name| !blocks.contains(&name.as_str())) {
        return Err(Diagnostic::new(format!("the model has no `ltl` block named `{name}`")).with_help(help));
    }
    let is_named = |each: &&Property| {
        query.only.contains(&kind_of(each)) || matches!(each, Property::Ltl(name) if query.blocks.contains(name))
    };
    let mut picked = Vec::from_iter(stated.iter().filter(is_named).cloned());
    for &kind in query.only.iter().filter(|&&kind| stated.iter().all(|each| kind_of(each) != kind)) {
        let property = match kind {
            Kind::Ltl => return Err(Diagnostic::new("the model has no `ltl` block").with_help(help)),
            // Spin checks a block as a claim, so the user may well mean the blocks.
            Kind::Acceptance if !blocks.is_empty() => {
                let refusal = Diagnostic::new("the model has no `accept` label and no never claim, only `ltl` blocks");
                return Err(refusal.with_help("--only ltl checks those, and --ltl NAME one of them"));
            }
            Kind::Acceptance => {
                warnings.push(Diagnostic::new(
                    "the model has no `accept` label and no never claim, so it has no acceptance cycle",
                ));
                Property::Acceptance
            }
            Kind::Deadlock => Property::Deadlock,
            Kind::Assertions => Property::Assertions,
            Kind::Progress => Property::Progress,
        };
        if !picked.contains(&property) {
            picked.push(property);
        }
    }
    Ok(picked)
}

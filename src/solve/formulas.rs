//! Parses the formulas of a `check`.

use mucalc::{Context, Property, Source, Specification};

use super::references;
use crate::models::formulas::diagnostic;
use crate::{Check, Diagnostic, Formulas, Model, Syntax};

/// What the formulas about `model` may name.
pub fn context(model: &Model) -> Context {
    let mut context = model.formula_context();
    let actors = mucalc::Value::Number(references::most_actors(model.frontend()) as i64);
    context.constants.insert(references::ACTOR_COUNT.to_owned(), actors);
    context
}

/// Gives the properties apart, each with its own name or else that of the text.
pub fn parse(formulas: &Formulas, context: &Context) -> Result<(Vec<(String, Property)>, Specification), Diagnostic> {
    let syntax = if formulas.syntax == Syntax::Mcf { mucalc::Syntax::Mcf } else { mucalc::Syntax::Mcl };
    let source = Source::new(formulas.origin.clone(), formulas.text.clone());
    let mut parsed = Specification::parse(&source, syntax, context).map_err(|message| diagnostic(&message))?;
    let named = |property: Property| (property.name.clone().unwrap_or_else(|| formulas.name.clone()), property);
    Ok((parsed.properties.drain(..).map(named).collect(), parsed))
}

pub fn is_selected(query: &Check, name: &String) -> bool {
    query.selected.is_empty() || query.selected.contains(name)
}

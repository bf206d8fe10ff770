//! The actions of LTL formulas, which match labels as they do in MCL.

use std::sync::Arc;

use crate::action::{Action, Matcher};
use crate::property::Kind;
use crate::{Alphabet, Context, Label, Message, Property, Source, Specification, Syntax, analysis};

/// A string or a pattern of MCL.
#[derive(Debug)]
pub struct ActionPattern {
    /// `< ACTION > true`
    property: Property,
    action: Arc<Action>,
}

impl ActionPattern {
    /// Reads one string in quotes, or one pattern in braces. The places in messages are not those of `text`.
    pub fn parse(text: &str, context: &Context) -> Result<Self, Message> {
        let source = Source::new("", format!("< {text} > true"));
        let property = Specification::parse(&source, Syntax::Mcl, context)?.properties.swap_remove(0);
        let step = property.terms.iter().find_map(|term| match &term.kind {
            Kind::Step(_, action, _) => Some(action.clone()),
            _ => None,
        });
        Ok(Self { action: step.unwrap_or_else(|| Arc::new(Action::Or(Vec::new()))), property })
    }

    /// It fails where an expression of the pattern has no value for this label.
    pub fn matches(&self, alphabet: &Alphabet, label: Label) -> Result<bool, Message> {
        let values = vec![None; self.property.variables.len()];
        let ways = Matcher::new(&self.property, alphabet).matches(&self.action, alphabet, label, &values);
        ways.map(|ways| !ways.is_empty()).map_err(|fault| fault.message(&self.property.text))
    }

    /// `< ACTION > true`
    pub fn as_property(&self) -> &Property {
        &self.property
    }

    pub(crate) fn action(&self) -> &Action {
        &self.action
    }

    /// See [`analysis::unmatched_patterns`].
    pub fn warning(&self, alphabet: &Alphabet, is_complete: bool) -> Option<Message> {
        analysis::unmatched_patterns(&self.property, alphabet, is_complete).pop()
    }
}

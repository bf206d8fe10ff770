//! The text of formulas, and messages that point into it.

use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The file's path, as messages show it. Its libraries are looked for beside it.
    pub name: String,
    pub text: Vec<u8>,
    /// Whether this is one of our own libraries.
    pub built_in: bool,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl AsRef<[u8]>) -> Arc<Self> {
        let text = text.as_ref();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        Arc::new(Self { name: name.into(), text: text.to_vec(), built_in: false })
    }
}

/// Some bytes of a source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Place {
    pub fn text(&self) -> &[u8] {
        &self.source.text[self.span.clone()]
    }
}

/// An error or a warning about a formula.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Message {
    pub text: String,
    pub place: Place,
    /// What the user can do about it.
    pub help: Option<String>,
    /// The names in the macro calls that brought `place` into the formula, innermost first.
    pub calls: Vec<Place>,
}

impl Message {
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The innermost place that the user wrote.
    pub fn user_place(&self) -> &Place {
        std::iter::once(&self.place).chain(&self.calls).find(|place| !place.source.built_in).unwrap_or(&self.place)
    }
}

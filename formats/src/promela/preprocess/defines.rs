//! Which of the defines that were given can have no effect. Such a one is mostly a typing error.

use super::Preprocessor;
use crate::promela::ast::UnusedDefine;
use crate::promela::lexer::{Gap, Kind, Token};
use crate::promela::parser::{is_keyword, is_name};

/// Longer names are compared by their first characters, since a comparison takes quadratic time.
const COMPARED_CHARS: usize = 64;

impl<'a> Preprocessor<'a> {
    pub(super) fn note_words(&mut self, tokens: &[Token<'a>]) {
        let Some(words) = &mut self.words else { return };
        for line in tokens.chunk_by(|_, next| next.gap != Gap::Break) {
            let is_directive = line[0].text == "#";
            for word in line.iter().skip(if is_directive { 2 } else { 0 }).filter(|token| token.kind == Kind::Word) {
                *words.entry(word.text).or_default() |= is_directive && is_name(word);
            }
        }
    }

    /// The nearest name disregards case. Of two that are as near, one that a directive mentions is preferred.
    pub fn unused_defines(&self) -> Vec<UnusedDefine> {
        let Some(words) = &self.words else { return Vec::new() };
        let folded = |name: &str| name.chars().take(COMPARED_CHARS).collect::<String>().to_ascii_lowercase();
        let unused = |(given, name): &(String, &str)| {
            let wanted = folded(name);
            let rank = |(&word, &in_directive): (&&'a str, &bool)| {
                (strsim::osa_distance(&wanted, &folded(word)), !in_directive, word)
            };
            UnusedDefine {
                name: given.clone(),
                nearest: words
                    .iter()
                    .filter(|(word, _)| !is_keyword(word))
                    .map(rank)
                    .min()
                    .map(|(.., word)| word.to_owned()),
            }
        };
        self.given.iter().filter(|(_, name)| !words.contains_key(name)).map(unused).collect()
    }
}

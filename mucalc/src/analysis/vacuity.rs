//! Action patterns that match no label, which are most often typos.

use bstr::ByteSlice;

use crate::action::AtomKind;
use crate::{Alphabet, Message, Property};

/// Longer labels are compared by their start.
const COMPARED_LENGTH: usize = 100;
const MAX_WARNINGS: usize = 20;

/// A warning, with the nearest label, for each pattern that no label can match. `is_complete` says
/// whether the alphabet is the whole model's, or only what a search has met.
pub fn unmatched_patterns(property: &Property, alphabet: &Alphabet, is_complete: bool) -> Vec<Message> {
    let mut warnings: Vec<Message> = Vec::new();
    for atom in property.atoms.iter().filter(|atom| !alphabet.labels().any(|label| atom.may_match(alphabet, label))) {
        let written = property.text.quote(atom.span);
        let among = if is_complete { "of the model" } else { "that the search met" };
        let mut warning = property.text.message(atom.span, format!("{written} matches no label {among}"));
        if warnings.len() == MAX_WARNINGS || warnings.iter().any(|earlier| earlier.place == warning.place) {
            continue;
        }
        let wanted = match &atom.kind {
            AtomKind::Text(text) => text.clone(),
            _ => written.replace(".*", "").trim_matches(['\'', '{', '}', ' ']).into(),
        };
        let distance = |label: &&[u8]| strsim::generic_damerau_levenshtein(start(&wanted), start(label));
        let nearest = alphabet.labels().skip(1).flat_map(|label| alphabet.spellings(label)).min_by_key(distance);
        warning.help = nearest.map(|label| format!("the nearest label is \"{}\"", label.as_bstr()));
        warnings.push(warning);
    }
    warnings
}

fn start(text: &[u8]) -> &[u8] {
    &text[..text.len().min(COMPARED_LENGTH)]
}

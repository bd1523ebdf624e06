//! The turns of phrase that the messages of the compiler and of the runtime share.

use std::fmt;

/// The name that a misspelt word most likely stands for, if one is close.
pub fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 64;
    const MOST_NAMES: usize = 10_000;
    let tolerance = (word.len() / 3).max(1);
    let distance = |name: &str| match name.eq_ignore_ascii_case(word) {
        true => 0,
        false => strsim::osa_distance(word, name),
    };
    (names.into_iter().take(MOST_NAMES))
        .filter(|name| word.len() <= LONGEST_WORD && name.len().abs_diff(word.len()) <= tolerance)
        .map(|name| (distance(name), name))
        .filter(|&(distance, name)| distance <= tolerance && distance < word.len() && name != word)
        .min()
        .map(|(_, name)| name)
}

/// Prints as a number and its noun: `1 operand`, `2 operands`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counted(pub usize, pub &'static str);

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}

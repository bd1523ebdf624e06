//! Turns any text into identifiers that every tool takes.

use std::collections::{HashMap, HashSet};

/// Leaves room for suffixes within the length of a file name.
const LONGEST_NAME: usize = 96;

/// Those of IEEE 1800-2017, which include Verilog's, and a few that simulators add.
const KEYWORDS: &str = include_str!("keywords.txt");

/// Letters, digits and underscores, with no digit first. It may still be a keyword.
pub fn identifier(text: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = text.chars().take(LONGEST_NAME).map(plain).collect();
    if name.starts_with(|first: char| !first.is_ascii_digit()) { name } else { format!("n{name}") }
}

/// The identifier, with `_top` after it if it is a keyword or `is_taken`.
pub fn module_name(text: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let name = identifier(text);
    let is_keyword = KEYWORDS.split_whitespace().any(|keyword| keyword == name);
    if is_keyword || is_taken(&name) { name + "_top" } else { name }
}

/// Hands out each identifier once. Letter case does not tell two apart, since it does not in
/// VHDL or on every file system.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    repeats: HashMap<String, usize>,
}

impl Names {
    pub fn claim(&mut self, text: &str) -> String {
        let wanted = identifier(text);
        let mut name = wanted.clone();
        while !self.reserve(&name) {
            let repeats = self.repeats.entry(wanted.clone()).or_insert(1);
            *repeats += 1;
            name = format!("{wanted}_v{repeats}");
        }
        name
    }

    /// Whether the name was free.
    pub(super) fn reserve(&mut self, name: &str) -> bool {
        self.taken.insert(name.to_ascii_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_meet_are_told_apart() {
        let mut names = Names::default();
        let claimed = ["a.b", "a_b", "A_B", "a_b_v2", "", "9"].map(|text| names.claim(text));
        assert_eq!(claimed, ["a_b", "a_b_v2", "A_B_v3", "a_b_v2_v2", "n", "n9"]);
    }

    #[test]
    fn a_module_is_never_named_by_a_keyword() {
        let names = ["table", "logic", "Table", "clk"];
        let expected = ["table_top", "logic_top", "Table", "clk_top"];
        assert_eq!(names.map(|text| module_name(text, |name| name == "clk")), expected);
    }
}

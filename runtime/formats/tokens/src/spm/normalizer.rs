//! Rewrites a line by the model's character map and its rules for spaces.

use super::{prefixes, proto};

const BROKEN_MAP: &str = "the model's character map is broken";

pub struct Normalizer {
    /// A double-array trie, whose values are offsets in `replacements`.
    units: Vec<u32>,
    /// Each ends with a zero byte.
    replacements: Vec<u8>,
    /// The user-defined pieces, which are never rewritten. Sorted.
    protected: Vec<(Vec<u8>, ())>,
    /// What stands for a space.
    space: &'static [u8],
    squeezes: bool,
    opens_with_space: bool,
    closes_with_space: bool,
}

impl Normalizer {
    pub fn new(
        rules: proto::Normalizer,
        trainer: &proto::Trainer,
        pieces: &[proto::Piece],
    ) -> Result<Self, String> {
        let (units, replacements) = split_map(&rules.character_map).ok_or(BROKEN_MAP)?;
        let protected = pieces.iter().filter(|piece| piece.kind() == proto::USER_DEFINED);
        let mut protected: Vec<_> = protected.map(|piece| (piece.text.clone(), ())).collect();
        protected.sort_unstable();
        Ok(Normalizer {
            units,
            replacements,
            protected,
            space: if rules.escape_whitespaces() { "\u{2581}" } else { " " }.as_bytes(),
            squeezes: rules.remove_extra_whitespaces(),
            opens_with_space: rules.add_dummy_prefix() && !trainer.treat_whitespace_as_suffix(),
            closes_with_space: rules.add_dummy_prefix() && trainer.treat_whitespace_as_suffix(),
        })
    }

    pub fn normalize(&self, mut rest: &[u8]) -> Result<Vec<u8>, String> {
        let mut text = if self.opens_with_space { self.space.to_vec() } else { Vec::new() };
        let (mut follows_space, mut is_blank) = (true, true);
        while !rest.is_empty() {
            let (mut written, length) = self.rewrite_start(rest).ok_or(BROKEN_MAP)?;
            rest = &rest[length..];
            is_blank &= self.squeezes && written == b" ";
            while let (true, [b' ', after @ ..]) = (self.squeezes && follows_space, written) {
                written = after;
            }
            for byte in written {
                text.extend(if *byte == b' ' { self.space } else { std::slice::from_ref(byte) });
                follows_space = *byte == b' ';
            }
        }
        if is_blank {
            return Ok(Vec::new());
        }
        while self.squeezes && text.ends_with(self.space) {
            text.truncate(text.len() - self.space.len());
        }
        if self.closes_with_space {
            text.extend(self.space);
        }
        Ok(text)
    }

    /// What the start of the text becomes, and how long that start is.
    fn rewrite_start<'a>(&'a self, text: &'a [u8]) -> Option<(&'a [u8], usize)> {
        if let Some((piece, ())) = prefixes(&self.protected, text).last() {
            return Some((piece, piece.len()));
        }
        if let Some((offset, length)) = self.longest_rule(text) {
            let replacement = self.replacements.get(offset..)?.split(|&byte| byte == 0).next()?;
            return Some((replacement, length));
        }
        let character = text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next();
        Some(character.map_or(("\u{fffd}".as_bytes(), 1), |character| {
            (&text[..character.len_utf8()], character.len_utf8())
        }))
    }

    fn longest_rule(&self, text: &[u8]) -> Option<(usize, usize)> {
        const IS_VALUE: u32 = 1 << 31;
        const HAS_VALUE: u32 = 1 << 8;
        let children = |unit: u32| ((unit >> 10) << ((unit & (1 << 9)) >> 6)) as usize;
        let (mut node, mut longest) = (children(*self.units.first()?), None);
        for (position, &byte) in text.iter().enumerate() {
            node ^= usize::from(byte);
            let is_labelled = |unit: &&u32| *unit & (IS_VALUE | 0xFF) == u32::from(byte);
            let Some(&unit) = self.units.get(node).filter(is_labelled) else { break };
            node ^= children(unit);
            if unit & HAS_VALUE != 0 {
                // A value outside the trie points outside the replacements too, and so is refused.
                let value =
                    self.units.get(node).map_or(usize::MAX, |unit| (unit & !IS_VALUE) as usize);
                longest = Some((value, position + 1));
            }
        }
        longest
    }
}

/// A map is the trie's length in bytes, the trie, and then the replacements.
fn split_map(map: &[u8]) -> Option<(Vec<u32>, Vec<u8>)> {
    if map.is_empty() {
        return Some(Default::default());
    }
    let (length, rest) = map.split_first_chunk()?;
    let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let (units @ [_, ..], []) = trie.as_chunks() else { return None };
    let units = units.iter().copied().map(u32::from_le_bytes).collect();
    replacements.ends_with(&[0]).then(|| (units, replacements.to_vec()))
}

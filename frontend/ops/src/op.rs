//! An op together with the object parameters that it was given.

use core::fmt;
use core::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::row::Fallback;
use crate::{Holds, Key, OpKind, Rounding};

/// The largest arity, which is that of `batchnorm`.
pub const MAX_OPERANDS: usize = 5;
/// The most numbers in a key's list.
pub const MAX_LIST: usize = 12;
/// The most numbers in a key that [holds sizes](Holds::Sizes): those of `pads`, on three axes.
pub const MAX_SIZES: usize = 6;
const MAX_KEYS: usize = 8;
/// Enough for the fullest object of any row, as a test checks.
const WORDS: usize = 27;

/// Plain bytes, so that an object file can hold one for the runtime's shape bookkeeping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Op {
    pub kind: OpKind,
    /// For each of the row's keys, 0 if it was not given, or else 1 more than its words.
    spans: [u8; MAX_KEYS],
    /// The values, in the row's order of keys.
    words: [i32; WORDS],
}

impl From<OpKind> for Op {
    fn from(kind: OpKind) -> Self {
        Op { kind, spans: [0; MAX_KEYS], words: [0; WORDS] }
    }
}

impl Op {
    /// Sets a number, or the position of a word, if the op has the key. Only an
    /// [internal](Holds::Internal) value may lie outside int32.
    #[must_use]
    pub fn with(self, key: Key, value: i64) -> Self {
        let halves = [value as i32, (value >> 32) as i32];
        self.with_list(key, &halves[..1 + usize::from(key.holds() == Holds::Internal)])
    }

    /// Sets a list of at most [`MAX_LIST`] numbers, if the op has the key.
    #[must_use]
    pub fn with_list(mut self, key: Key, values: &[i32]) -> Self {
        let Some((position, old)) = self.place(key) else { return self };
        let (before, end) = (self.words, old.start + values.len());
        self.words[old.start..end].copy_from_slice(values);
        let mut later = before[old.end..].iter();
        self.words[end..].fill_with(|| later.next().copied().unwrap_or(0));
        self.spans[position] = values.len() as u8 + 1;
        self
    }

    /// Like [`with_list`](Self::with_list), if the key can hold these words.
    pub fn checked_with(self, key: Key, words: &[i32]) -> Option<Self> {
        let is_below =
            |count: usize| words.first().is_some_and(|&it| (0..count as i32).contains(&it));
        let fits = match key.holds() {
            Holds::Whole | Holds::Value => words.len() == 1,
            Holds::List => words.len() <= MAX_LIST,
            Holds::Sizes => words.len() <= MAX_SIZES,
            Holds::Switch => words.len() == 1 && is_below(2),
            Holds::Word(known) => words.len() == 1 && is_below(known.len()),
            Holds::Internal if key == Key::Output => {
                matches!(words, [_, 0]) && is_below(self.kind.results())
            }
            Holds::Internal => words.len() == 2,
        };
        fits.then(|| self.with_list(key, words))
    }

    /// Whether workers took it so before the second version of the wide encoding.
    pub fn has_early_form(&self) -> bool {
        use Key::{Axes, Dilation, Groups, Pads, Shape, Unit};
        let is_early = |key, words: &[i32]| {
            words.len() == 1 && ![Axes, Dilation, Groups, Pads, Shape, Unit].contains(&key)
        };
        self.kind.has_early_opcode()
            && self.kind.keys().all(|key| self.list(key).is_none_or(|it| is_early(key, it)))
    }

    /// The list as it was written. A number is a list of one.
    pub fn list(&self, key: Key) -> Option<&[i32]> {
        let (position, words) = self.place(key)?;
        self.words.get(words).filter(|_| self.spans[position] > 0)
    }

    /// The number as it was written.
    pub fn given(&self, key: Key) -> Option<i64> {
        match *self.list(key)? {
            [low, high] if key.holds() == Holds::Internal => {
                Some(i64::from(high) << 32 | i64::from(low as u32))
            }
            [value] => Some(value.into()),
            _ => None,
        }
    }

    /// What the op does without the key, if a value says that.
    pub fn default_of(&self, key: Key) -> Option<i64> {
        match self.kind.fallback(key) {
            Fallback::Unstated => None,
            Fallback::Is(value) => Some(value.into()),
            Fallback::Like(other) => self.given(other),
        }
    }

    /// The number, or its default. One that has no default reads as 0.
    pub fn get(&self, key: Key) -> i64 {
        self.given(key).or_else(|| self.default_of(key)).unwrap_or(0)
    }

    /// The number for one axis of a window, or its default.
    pub fn size(&self, key: Key, axis: usize) -> i64 {
        match (self.list(key), self.kind.fallback(key)) {
            (Some(&[all]), _) => all.into(),
            (Some(each), _) => each.get(axis).map_or(0, |&size| size.into()),
            (None, Fallback::Like(other)) => self.size(other, axis),
            (None, _) => self.get(key),
        }
    }

    /// The stored integer that stands for 1, where the program's is this.
    pub fn unit(&self, of_program: i64) -> i64 {
        self.given(Key::Unit).unwrap_or(of_program)
    }

    pub fn rounding(&self) -> Rounding {
        Rounding::ALL[self.get(Key::Round) as usize]
    }

    /// The keys that were written, in the row's order, each with its value as a program writes it.
    pub fn parameters(&self) -> impl Iterator<Item = (Key, impl fmt::Display)> {
        self.kind.keys().filter_map(move |key| {
            let list = self.list(key)?;
            let shown = fmt::from_fn(move |f| match key.holds() {
                Holds::List => write!(f, "{list:?}"),
                Holds::Sizes if list.len() != 1 => write!(f, "{list:?}"),
                Holds::Whole | Holds::Value | Holds::Sizes | Holds::Switch | Holds::Internal => {
                    write!(f, "{}", self.get(key))
                }
                Holds::Word(words) => f.write_str(words[list[0] as usize]),
            });
            Some((key, shown))
        })
    }

    /// The key's position in the row, and the words that it has now.
    fn place(&self, key: Key) -> Option<(usize, Range<usize>)> {
        let position = self.kind.keys().position(|taken| taken == key)?;
        let length = |span: &u8| usize::from(span.saturating_sub(1));
        let start = self.spans[..position].iter().map(length).sum();
        Some((position, start..start + length(&self.spans[position])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_op_holds_its_fullest_object_in_any_order() {
        for &kind in OpKind::ALL {
            let number = |key: Key| if key.holds() == Holds::Internal { -7 << 40 } else { 1 };
            let set = |op: Op, key: Key| match key.holds() {
                Holds::List => op.with_list(key, &[]).with_list(key, &[key as i32; MAX_LIST]),
                Holds::Sizes => op.with_list(key, &[key as i32; MAX_SIZES]),
                _ => op.with(key, 0).with(key, number(key)),
            };
            let op = kind.keys().fold(kind.into(), set);
            assert_eq!(op, kind.keys().rev().fold(kind.into(), set));
            for key in kind.keys() {
                match key.holds() {
                    Holds::List => assert_eq!(op.list(key), Some(&[key as i32; MAX_LIST][..])),
                    Holds::Sizes => assert_eq!(op.list(key), Some(&[key as i32; MAX_SIZES][..])),
                    _ => assert_eq!(op.given(key), Some(number(key))),
                }
            }
        }
    }
}

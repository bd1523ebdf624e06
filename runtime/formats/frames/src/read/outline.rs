//! Tells a whole table in one object, as pandas' `to_json()` writes it, from a row.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::spelling::Spelling;

/// The members that `orient="split"` and `orient="table"` write, each with its value's first byte.
const ENVELOPES: [&[(&str, Option<u8>)]; 4] = [
    &[("columns", Some(b'[')), ("index", Some(b'[')), ("data", Some(b'['))],
    &[("columns", Some(b'[')), ("data", Some(b'['))],
    &[("name", None), ("index", Some(b'[')), ("data", Some(b'['))],
    &[("schema", Some(b'{')), ("data", Some(b'['))],
];

/// The two outer levels of one object.
#[derive(Default)]
pub struct Outline {
    outer: Keys,
    inner: Keys,
    /// How many members are objects.
    objects: usize,
    /// For each envelope, how many of its members were met.
    enveloping: [usize; ENVELOPES.len()],
    /// A digest of the keys within the current member, and that of the member before it.
    digest: DefaultHasher,
    earlier_digest: Option<u64>,
    has_unlike_members: bool,
}

#[derive(Default)]
struct Keys {
    count: usize,
    has_name: bool,
}

impl Keys {
    fn add(&mut self, key: &[u8]) {
        self.count += 1;
        self.has_name |= Spelling::of(key).is_none();
    }
}

impl Outline {
    /// `opening` is the first byte of the key's value.
    pub fn add_member(&mut self, level: usize, key: &[u8], opening: Option<u8>) {
        match level {
            1 => {
                if self.outer.count > 0 {
                    let digest = std::mem::take(&mut self.digest).finish();
                    let earlier = self.earlier_digest.replace(digest);
                    self.has_unlike_members |= earlier.is_some_and(|earlier| earlier != digest);
                }
                self.outer.add(key);
                self.objects += usize::from(opening == Some(b'{'));
                let is_this = |&(name, first): &(&str, Option<u8>)| {
                    name.as_bytes() == key && (first.is_none() || first == opening)
                };
                for (met, envelope) in self.enveloping.iter_mut().zip(ENVELOPES) {
                    *met += usize::from(envelope.iter().any(is_this));
                }
            }
            2 => {
                self.inner.add(key);
                key.hash(&mut self.digest);
            }
            _ => {}
        }
    }

    pub fn is_a_table(&self) -> bool {
        let members = self.outer.count;
        let is_by_row_number = members > 1 && !self.outer.has_name;
        let are_alike =
            !self.has_unlike_members && self.earlier_digest == Some(self.digest.finish());
        let is_grid = self.objects == members
            && self.inner.count > members
            && (are_alike || !self.inner.has_name);
        let mut envelopes = self.enveloping.iter().zip(ENVELOPES);
        let is_envelope = envelopes.any(|(&met, envelope)| met == members && met == envelope.len());
        is_by_row_number || is_grid || is_envelope
    }
}

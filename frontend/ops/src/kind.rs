//! What the table says of each op.

use crate::row::Fallback;
use crate::table::{ROWS, Row};
use crate::{Domain, Family, Immediate, Key, OpKind, Places};

impl OpKind {
    /// Finds the op by any of its spellings.
    pub fn named(name: &str) -> Option<OpKind> {
        OpKind::ALL.iter().copied().find(|kind| kind.spellings().contains(&name))
    }

    /// The op that fits the algorithm with this id, if one op does.
    pub fn fit(algorithm: i64) -> Option<OpKind> {
        OpKind::ALL.iter().copied().find(|kind| kind.fitted_algorithm() == Some(algorithm))
    }

    /// The id of the algorithm whose model the op gives.
    pub fn fitted_algorithm(self) -> Option<i64> {
        self.row().traits.algorithm
    }

    /// Whether the result is a model or a packed value, whose slots are not numbers at the
    /// program's scale and so are never saturated.
    pub fn gives_descriptor(self) -> bool {
        self == OpKind::PackRows || self.fitted_algorithm().is_some()
    }

    /// The op's name in messages.
    pub fn label(self) -> &'static str {
        if let Family::Loop(_) = self.family() { OpKind::Scan.name() } else { self.name() }
    }

    /// The op's name in the `maned` dialect.
    pub fn name(self) -> &'static str {
        self.row().names[0]
    }

    /// How a program writes it. The ops behind `calc::ml::` definitions have no word, and the
    /// frontend makes those of a loop from a `scan`.
    pub fn spellings(self) -> &'static [&'static str] {
        let is_hidden = self == OpKind::PcaPart
            || self.fitted_algorithm().is_some()
            || matches!(self.family(), Family::Loop(_));
        if is_hidden { &[] } else { self.row().names }
    }

    /// If not, its name means the op only where no value or flow has that name.
    pub fn is_reserved(self) -> bool {
        self.row().traits.reserved
    }

    pub fn family(self) -> Family {
        self.row().family
    }

    pub fn arity(self) -> usize {
        self.row().arity
    }

    /// An op with several results ends its statement, which binds them in order. Each result is a
    /// value of its own, whose op says by [`Key::Output`] which one it is.
    pub fn results(self) -> usize {
        self.row().traits.results
    }

    pub fn keys(self) -> impl DoubleEndedIterator<Item = Key> + ExactSizeIterator + Clone {
        self.row().keys.iter().map(|&(key, _)| key)
    }

    pub(crate) fn fallback(self, key: Key) -> Fallback {
        let entry = self.row().keys.iter().find(|&&(taken, _)| taken == key);
        entry.map_or(Fallback::Unstated, |&(_, fallback)| fallback)
    }

    /// The keys that a program may write only with this value, which is what the op does anyway.
    pub fn fixed_keys(self) -> &'static [(Key, i64)] {
        self.row().traits.fixed_keys
    }

    /// The op's code in bark IR, if a worker has the op.
    pub fn opcode(self) -> Option<u8> {
        self.row().traits.opcode
    }

    /// Whether workers had it before the second version of the wide encoding.
    pub fn has_early_opcode(self) -> bool {
        self.opcode().is_some_and(|code| code < 0x90)
    }

    pub fn immediate(self) -> Immediate {
        self.row().traits.immediate
    }

    /// How many leading operands give a dimension of the result by their value.
    pub fn size_operands(self) -> usize {
        self.row().traits.sizes
    }

    /// The operand whose elements the op may refuse, and what is wrong with such a one.
    pub fn domain(self) -> Option<(usize, Domain)> {
        self.row().traits.domain
    }

    /// Whether its operands can be exchanged.
    pub fn commutes(self) -> bool {
        self.row().traits.commutes
    }

    /// If not, a result outside int32 refuses the run, unless the run saturates.
    pub fn wraps(self) -> bool {
        self.row().traits.wraps
    }

    pub fn places(self) -> Places {
        self.row().traits.places
    }

    pub fn summary(self) -> &'static str {
        self.row().summary
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

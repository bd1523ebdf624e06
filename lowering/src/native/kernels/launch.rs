//! One run of a kernel: which kernel, on which buffers, over how many items.

use bytemuck::{bytes_of, cast_slice};
use mnc_core::abi::{self, Spreads};
use mnc_graph::ValueId;
use mnc_primitives::{BufferId, Index, Nest, Operand, Program, Spread};

use super::header;
use super::loops::{Input, Loops, Walk, Word};
use super::scalar::widths;
use super::scope::Scope;
use crate::Target;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// Any nest.
    Loops(Box<Loops>),
    Check,
    Tuned(Routine),
}

/// A tuned kernel, which is known by its name. Its file says what its items, buffers and words are.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Routine {
    pub(super) name: &'static str,
    pub(super) emit: fn(&Scope),
    pub(super) has_vectors: bool,
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::hash::Hash for Routine {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: Kernel,
    /// The ops of the source that it computes. A refusal is about the last.
    pub sites: Vec<ValueId>,
    /// The result, unless the kernel is a check, and then what the kernel reads.
    pub buffers: Vec<BufferId>,
    /// `None` is for the runtime to fill in, when it works out the spreads.
    pub words: Vec<Option<Index>>,
    pub items: Index,
    /// About how many vectorised additions of one element an item is worth.
    pub cost: Index,
    /// The position in `buffers` of each operand that may broadcast, with its shapes. In `words`
    /// the length of a row comes first, and then a shift and a step for each of these.
    pub spreads: Vec<(usize, Spread)>,
    /// Whether it is a few steps within a repeat, which cost less than a call would.
    pub is_inline: bool,
}

impl Launch {
    pub fn new(
        kernel: Kernel,
        site: ValueId,
        buffers: Vec<BufferId>,
        words: &[Index],
        [items, cost]: [Index; 2],
    ) -> Self {
        let words = words.iter().cloned().map(Some).collect();
        Launch {
            kernel,
            sites: vec![site],
            buffers,
            words,
            items,
            cost,
            spreads: Vec::new(),
            is_inline: false,
        }
    }

    pub fn site(&self) -> ValueId {
        self.sites[self.sites.len() - 1]
    }

    pub fn loops(&self) -> Option<&Loops> {
        if let Kernel::Loops(loops) = &self.kernel { Some(loops) } else { None }
    }

    pub fn result(&self) -> Option<BufferId> {
        (self.kernel != Kernel::Check).then(|| self.buffers[0])
    }

    pub fn may_refuse(&self) -> bool {
        self.kernel == Kernel::Check || self.loops().is_some_and(|loops| loops.body.may_trap())
    }

    /// The buffers that it reads only at the place that it is about to write.
    pub fn read_in_place(&self) -> Vec<BufferId> {
        let Some(loops) = self.loops().filter(|it| it.outer == it.lengths.len()) else {
            return Vec::new();
        };
        let figures = |Walk(base, strides): &Walk| {
            let figure = |word: &Word| match *word {
                Word::Zero => Some(Index::from(0)),
                Word::One => Some(1.into()),
                Word::At(position) => self.words[position].clone(),
            };
            Vec::from_iter([base].into_iter().chain(strides).map(figure))
        };
        let is_in_place = |&buffer: &BufferId| {
            let mut reads = loops
                .inputs
                .iter()
                .filter(|it| it.buffer.map(|at| self.buffers[at]) == Some(buffer));
            reads.all(|it| !it.is_indexed && figures(&it.at) == figures(&loops.place))
        };
        self.buffers[1..]
            .iter()
            .copied()
            .filter(|it| self.spreads.is_empty() && is_in_place(it))
            .collect()
    }

    /// The words of the kernel's argument that the longest of the launches needs.
    pub fn room_for<'a>(launches: impl Iterator<Item = &'a Launch>) -> usize {
        let lengths = launches.map(|launch| launch.buffers.len() + launch.words.len());
        header::LENGTH + lengths.max().unwrap_or(0)
    }

    /// Each buffer with its place in the kernel's argument.
    pub fn placed_buffers(&self) -> impl Iterator<Item = (usize, BufferId)> {
        (header::LENGTH..).zip(self.buffers.iter().copied())
    }

    /// Likewise each word that the driver has to supply.
    pub fn placed_words(&self, built_in: &[Option<i64>]) -> impl Iterator<Item = (usize, &Index)> {
        let placed = (header::LENGTH + self.buffers.len()..).zip(&self.words).zip(built_in);
        placed.filter_map(|((place, word), built_in)| {
            Some((place, word.as_ref().filter(|_| built_in.is_none())?))
        })
    }

    /// What the runtime needs to know of the spreads.
    pub fn spread_table(&self) -> Vec<u8> {
        let first_word = (header::LENGTH + self.buffers.len()) as u32;
        let places = |(&(buffer, spread), at): (_, u32)| {
            (header::LENGTH + buffer, spread, first_word + 1 + 2 * at)
        };
        let width = if self.loops().is_some_and(|loops| loops.has_rows) { first_word } else { 0 };
        spread_table(
            self.site(),
            self.spreads.iter().zip(0..).map(places),
            width,
            abi::PRODUCT_BLOCKS,
        )
    }
}

/// Each spread comes with the place of its address and that of its shift. Copies go to the
/// context's blocks from `first_block` on.
pub fn spread_table(
    site: ValueId,
    spreads: impl Iterator<Item = (usize, Spread, u32)>,
    width: u32,
    first_block: u32,
) -> Vec<u8> {
    let entry = |((buffer, spread, shift), block): ((usize, Spread, u32), u32)| abi::Spread {
        buffer: buffer as u32,
        shapes: [spread.from as u32, spread.to as u32],
        of_matrices: spread.of_matrices.into(),
        shift,
        block,
    };
    let spreads = Vec::from_iter(spreads.zip(first_block..).map(entry));
    let value = if spreads.is_empty() { 0 } else { site as u32 };
    [bytes_of(&Spreads { count: spreads.len() as u32, value, width }), cast_slice(&spreads)]
        .concat()
}

struct Words(Vec<Option<Index>>);

impl Words {
    fn add(&mut self, index: &Index) -> Word {
        // Equal constants stay apart, or chance would decide which launches share a kernel.
        let equal = self.0.iter().position(|word| word.as_ref() == Some(index));
        match (index.fixed(), equal) {
            (Some(0), _) => Word::Zero,
            (Some(1), _) => Word::One,
            (None, Some(position)) => Word::At(position),
            _ => {
                self.0.push(Some(index.clone()));
                Word::At(self.0.len() - 1)
            }
        }
    }
}

impl Launch {
    pub fn of_nest(nest: &Nest, program: &Program, target: &Target, is_inline: bool) -> Launch {
        let stored_bits = program.buffers[nest.result].bits;
        let widths = widths(&nest.body, &nest.bounds(&program.buffers), stored_bits);
        let is_scalar = widths.iter().any(|width| !width.suits_vectors(target));
        // Threads merge their parts of a total in one word. Otherwise one item does all the terms.
        let fits_a_word =
            nest.body.reduction().is_none_or(|(total, _)| widths[total].working <= 64);
        let added = usize::from(
            nest.outer.is_empty()
                && (target.is_freestanding() || is_inline || nest.is_running() || !fits_a_word),
        );
        let (levels, outer) = (nest.lengths().count(), nest.outer.len() + added);

        let spread_count = nest.accesses().filter(|access| access.spread.is_some()).count();
        let mut words = Words(vec![None; if spread_count == 0 { 0 } else { 1 + 2 * spread_count }]);
        let walk = |words: &mut Words, position: &Index| {
            let strides = (0..levels).map(|level| words.add(&position.stride(level)));
            let strides = std::iter::repeat_n(Word::Zero, added).chain(strides).collect();
            Walk(words.add(&position.base()), strides)
        };
        let (mut buffers, mut spreads, mut inputs) = (vec![nest.result], Vec::new(), Vec::new());
        for operand in &nest.operands {
            inputs.push(match operand {
                Operand::Position(at) => Input {
                    buffer: None,
                    at: walk(&mut words, at),
                    within: Vec::new(),
                    shift: None,
                    is_indexed: false,
                },
                Operand::Element(access) => {
                    let (buffer, shift) = (
                        buffers.len(),
                        access.spread.filter(|it| !it.of_matrices).map(|_| 1 + 2 * spreads.len()),
                    );
                    buffers.push(access.buffer);
                    spreads.extend(access.spread.map(|shapes| (buffer, shapes)));
                    let sides = access.within.iter();
                    let within = sides
                        .map(|[at, length]| (walk(&mut words, at), words.add(length)))
                        .collect();
                    Input {
                        buffer: Some(buffer),
                        at: walk(&mut words, &access.at),
                        within,
                        shift,
                        is_indexed: access.is_indexed,
                    }
                }
            });
        }
        let place = walk(&mut words, &nest.place);
        let mut lengths = vec![Word::One; added];
        // The range of items stands in for the length of the outermost loop.
        let length =
            |(level, length)| if level + added == 0 { Word::Zero } else { words.add(length) };
        lengths.extend(nest.lengths().enumerate().map(length));
        let is_flat =
            |input: &Input| input.shift.is_none() || input.at == Walk(Word::Zero, vec![Word::One]);
        let has_rows =
            inputs.iter().any(|input| input.shift.is_some()) && inputs.iter().all(is_flat);
        let lane =
            outer.checked_sub(1).filter(|&lane| !nest.outer.get(lane).is_none_or(|it| it.is(1)));
        let is_scalar =
            is_scalar || lane.map_or(nest.is_running(), |lane| place.1[lane] != Word::One);
        let body = nest.body.clone();
        let mut loops =
            Loops { lengths, outer, inputs, body, widths, place, has_rows, count: None, is_scalar };

        let [results, terms] =
            [&nest.outer, &nest.inner].map(|loops| loops.iter().product::<Index>());
        let step_cost = 1 + nest.body.cost() as i64;
        let (items, cost) =
            if outer == 0 { (terms, step_cost.into()) } else { (results, terms * step_cost) };
        let may_stream = nest.is_dense_map() && stored_bits == 32 && loops.is_bound_by_memory();
        let is_large = items.fixed().is_none_or(|count| count >= loops.least_uncached_count());
        loops.count = (outer == 0 || may_stream && is_large).then(|| words.add(&items));
        let (kernel, sites) = (Kernel::Loops(Box::new(loops)), nest.sites.clone());
        Launch { kernel, sites, buffers, words: words.0, items, cost, spreads, is_inline }
    }
}

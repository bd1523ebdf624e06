//! A checked program: each flow as instructions over numbered locals, with the names resolved and
//! the stack gone, but calls and loops still in place.
//!
//! The numbers are positions, so a module borrows nothing and a script can own it beside its tree.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use mnc_graph::{Action, Device, Format, Frame, Promise, Scale, Source, Tensor};
use mnc_learn::Fit;

use crate::syntax::{Span, Word};
use crate::trail::Trail;
use crate::vocabulary::Operation;

/// A value within one call of a routine. The parameters come first.
pub type Local = usize;

pub struct Module {
    pub scale: Scale,
    /// One for each `calc::` definition of the program's own file, in source order, then the
    /// helpers: the flows of libraries, and a copy of a flow for each other set of keys.
    pub routines: Vec<Routine>,
    /// How many definitions the program's own file has.
    pub own: usize,
    /// The last declaration of each `in::` and `const::` name, in source order, then the tensors
    /// that are read from whole files.
    pub inputs: Vec<DeclaredInput>,
    pub data: Data,
    /// No two are equal.
    pub literals: Vec<Stored>,
    pub top_level: TopLevel,
    pub devices: Vec<Device>,
    pub device_positions: HashMap<String, usize>,
}

/// A literal at the program's scale.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stored {
    pub tensor: Arc<Tensor>,
    /// Whether it was written with a decimal.
    pub is_real: bool,
}

/// The statements outside every flow.
pub struct TopLevel {
    /// Its parameters are all the names that flows return, and it returns each printed value.
    pub routine: Routine,
    /// In source order.
    pub prints: Vec<Printed>,
}

pub enum Printed {
    Line(String),
    /// A position among the routine's returns. The span of that return's name covers the terms.
    Value(usize),
}

pub struct Routine {
    pub name: Word,
    /// Which `calc::` definition of all the files it comes from, if it comes from one.
    pub definition: Option<usize>,
    /// Whether a message about its ops shows the calls that lead there.
    pub shows_calls: bool,
    pub parameters: Vec<Word>,
    /// Each with the position of its parameter.
    pub declared: Vec<(usize, Declared)>,
    /// The first key that only a call can give it.
    pub required_key: Option<Word>,
    pub returns: Vec<(Word, Local)>,
    pub locals: usize,
    pub instructions: Vec<Instruction>,
    /// Each call, even in a statement that does nothing: the callee and where it is named.
    pub calls: Vec<(usize, Span)>,
    /// How deep self-calls run.
    pub depth: u32,
    /// Each `@device` on the flow or within it.
    pub routes: Vec<Route>,
    pub is_helper: bool,
    pub is_model: bool,
    /// Present for a `calc::ml::` definition that expands into several flows.
    pub fit: Option<Fit>,
    /// The value of the name that an editor asks about, if that is written here.
    pub probed: Option<Local>,
}

pub struct Route {
    pub span: Span,
    pub aliases: Vec<Word>,
    /// Whether it stands on the definition, and not on a statement.
    pub is_whole: bool,
    /// The instructions that it places.
    pub instructions: Range<usize>,
}

pub enum Instruction {
    /// Reads an `in::` name, unless an earlier pass of a loop has assigned the local.
    Input {
        result: Local,
        input: usize,
        span: Span,
    },
    Literal {
        result: Local,
        literal: usize,
        site: Site,
    },
    Apply {
        result: Local,
        operation: Operation,
        operands: Vec<Operand>,
        site: Site,
    },
    Call {
        results: Range<Local>,
        callee: usize,
        arguments: Vec<Local>,
        /// The callee's name.
        span: Span,
    },
    /// Makes every assignment at once.
    Assign(Vec<Assignment>),
    /// Goes back to `start` until the instructions between have run `count` times.
    Repeat {
        start: usize,
        count: u32,
    },
}

pub struct Assignment {
    pub to: Local,
    pub from: Local,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub local: Local,
    /// The terms that compute it.
    pub span: Span,
}

/// Where a value is written.
pub struct Site {
    pub span: Span,
    /// The first target of its statement.
    pub binding: Arc<str>,
    /// Whether it is the statement's result.
    pub is_bound: bool,
    /// The number of its `@clock` section.
    pub clock: Option<i64>,
}

impl Routine {
    pub fn new(name: Word, parameters: Vec<Word>) -> Self {
        Routine {
            name,
            definition: None,
            shows_calls: false,
            declared: Vec::new(),
            required_key: None,
            locals: parameters.len(),
            parameters,
            returns: Vec::new(),
            instructions: Vec::new(),
            calls: Vec::new(),
            depth: 1,
            routes: Vec::new(),
            is_helper: false,
            is_model: false,
            fit: None,
            probed: None,
        }
    }

    pub fn new_locals(&mut self, count: usize) -> Range<Local> {
        self.locals += count;
        self.locals - count..self.locals
    }
}

impl Module {
    /// A position in `devices`.
    pub fn device(&self, alias: &str) -> Option<usize> {
        self.device_positions.get(alias).copied()
    }

    /// The flows of the program's own file.
    pub fn own_flows(&self) -> &[Routine] {
        &self.routines[..self.own]
    }

    /// The routines that a whole run executes.
    pub fn scheduled(&self) -> Vec<&Routine> {
        self.own_flows().iter().filter(|routine| !routine.is_helper).collect()
    }
}

/// An `in::` or a `const::` name.
pub struct DeclaredInput {
    /// A library's constant has that library's name in front, as in `filters::taps`.
    pub name: Word,
    pub value: Initial,
    pub is_constant: bool,
    pub declared: Option<Declared>,
    /// For a tensor of a whole file, the calls that lead to where it is first named.
    pub trail: Trail,
}

/// A shape and a range as the source gives them.
pub struct Declared {
    pub promise: Promise,
    pub span: Span,
}

pub enum Initial {
    /// The host finds the value, with no flow.
    Loaded(Format, Option<Source>),
    Constructor(Box<Routine>),
}

impl Initial {
    /// Each run has to supply the value.
    pub const NONE: Initial = Initial::Loaded(Format::CSV, None);
}

impl From<Source> for Initial {
    fn from(source: Source) -> Self {
        Initial::Loaded(Format::CSV, Some(source))
    }
}

/// What the `out::`, `frame::`, `profile::` and `tensor::` lines declare.
/// Every list is in source order.
#[derive(Default)]
pub struct Data {
    pub actions: Vec<Action>,
    pub frames: Vec<Frame>,
    pub outputs: Vec<DeclaredOutput>,
    /// Each name once.
    pub profiles: Vec<String>,
}

pub struct DeclaredOutput {
    pub name: String,
    /// A position in [`Data::frames`], if it writes a frame.
    pub frame: Option<usize>,
    pub format: Format,
    pub path: String,
}

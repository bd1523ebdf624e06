//! The syntax tree.

use std::sync::Arc;

use mnc_graph::Tensor;

pub use crate::source::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A name, or the text between a string's quotes.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

pub type Item = Spanned<ItemKind>;

#[derive(Clone, Debug, PartialEq)]
pub enum ItemKind {
    Directive(Field),
    Use(Library),
    Input(Input),
    Output(Output),
    Definition(Definition),
    Frame(Frame),
    Device(Device),
    /// `tensor::name(...)`.
    Action(Application),
    Profile(Word),
    Status(Word),
    Statement(Statement),
    Broken(Broken),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Library {
    /// `use "path"`.
    File(Word),
    /// `use std::name`.
    Carried(Word),
}

/// Text that has drawn an error. Its names may have been declared or read there, so no later
/// check complains of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Broken {
    pub names: Vec<String>,
}

/// An `in::` or a `const::` line.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub name: Word,
    /// Whether it is a `const::` line.
    pub is_constant: bool,
    pub declaration: Option<Declaration>,
    pub value: Spanned<InputValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InputValue {
    Literal(Literal),
    /// Literals and objects, then the constructor's name.
    Constructor(Vec<Term>, Word),
    Source(Application, Option<Vec<Field>>),
    /// `frame.values`, or a field of an input's profile.
    Property(Word, Vec<Word>),
    /// `frame cols(...)`.
    Columns(Word, Application),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub name: Word,
    pub writer: Application,
}

/// A format, frame verb or tensor action, with its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Application {
    pub name: Word,
    pub arguments: Arguments,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    pub positional: Vec<Spanned<Value>>,
    pub named: Vec<Field>,
}

impl Arguments {
    /// In source order, with or without a key.
    pub fn values(&self) -> Vec<&Spanned<Value>> {
        let named = self.named.iter().map(|field| &field.value);
        let mut values: Vec<_> = self.positional.iter().chain(named).collect();
        values.sort_by_key(|value| value.span.start);
        values
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub name: Word,
    /// With no bases, the first step is the source.
    pub bases: Vec<Word>,
    pub steps: Vec<Application>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub alias: Word,
    pub settings: Vec<(Word, Setting)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// A string, a number or a bare word. It may be a secret.
    Text(Word),
    /// `env("NAME")`.
    Environment(Word),
}

/// A `calc::` item.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: Word,
    pub decorators: Vec<Decorator>,
    pub parameters: Vec<Word>,
    /// Each with the position of its parameter.
    pub declarations: Vec<(usize, Declaration)>,
    pub keys: Vec<OwnKey>,
    pub body: Body,
    pub returns: Vec<Word>,
}

/// `: [?, 64] in -127..127` after a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// `None` is any length.
    pub shape: Option<Vec<Option<i64>>>,
    /// Where the two bounds are written.
    pub range: Option<[Span; 2]>,
    /// It covers the name too.
    pub span: Span,
}

/// A key that a flow declares.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnKey {
    pub name: Word,
    pub fallback: Fallback,
}

/// What holds if a call leaves a key out.
#[derive(Clone, Debug, PartialEq)]
pub enum Fallback {
    /// `key`: the call is refused.
    Required,
    /// `key?`: the key is left out wherever it is passed on.
    Optional,
    /// `key: value`.
    Is(Spanned<Value>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Flow(Vec<Element>),
    Model { algorithm: Word, hyperparameters: Vec<Field> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Clock(Spanned<i64>),
    Repeat { count: Spanned<i64>, statements: Vec<Statement> },
    Statement(Vec<Decorator>, Statement),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decorator {
    /// Without the `@`, which the span covers.
    pub name: Word,
    pub arguments: Arguments,
    /// Whether no brackets follow it, not even empty ones.
    pub is_bare: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Bind {
        terms: Vec<Term>,
        targets: Vec<Word>,
    },
    /// `return(...)`, with the span of the keyword.
    Print(Vec<Term>, Span),
    /// `... memory::write`, with the span of those words.
    Write(Vec<Term>, Span),
    Broken(Broken),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// Stored integers.
    Whole(Arc<Tensor>),
    Real(Arc<Reals>),
}

/// A decimal, or a tensor that has one. Only the program's scale tells its stored integers.
#[derive(Debug, PartialEq)]
pub struct Reals {
    pub shape: Vec<i64>,
    /// Where each element is written.
    pub numbers: Vec<Span>,
}

pub type Term = Spanned<TermKind>;

#[derive(Clone, Debug, PartialEq)]
pub enum TermKind {
    Literal(Literal),
    String(String),
    Object(Vec<Field>),
    /// One of the symbols; `gt` and its kin are names.
    Comparison(String),
    /// A plain name, or a qualified one such as `memory::W`.
    Name(String),
    /// A name, then more words joined by dots.
    Property(String),
    /// A name followed by square brackets, which may hold something other than an index.
    Index {
        name: String,
        is_well_formed: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub key: Word,
    pub value: Spanned<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// The digits as written, since each use rounds and wraps in its own way.
    Integer(String),
    Float(String),
    String(String),
    Name(String),
    Tensor(Arc<Tensor>),
    /// A tensor of rank 2 or more that has a decimal.
    Reals(Arc<Reals>),
    /// A tuple, the list of a sweep, or a key's list of numbers that no tensor holds.
    Sequence(Vec<Spanned<Value>>),
}

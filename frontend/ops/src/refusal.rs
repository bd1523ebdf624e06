//! The words of a refusal at run time, so that every target gives the same message.

use core::fmt;

use crate::shape::{ShapeError, Shown};
use crate::{Domain, MAX_OPERANDS, OpKind};

/// The words by which a refusal of `--trap-overflow` is known.
pub const OVERFLOW_TRAP: &str = "overflow trap";

/// Where an op stands in the source, and what its values are called there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site<'a> {
    /// The target of the op's statement.
    pub binding: &'a str,
    /// Each operand as the statement wrote it.
    pub operands: [&'a str; MAX_OPERANDS],
    /// The file, line and column, then the source line with the op marked.
    pub excerpt: &'a str,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// The shape rule refused operands of these shapes.
    Shape(ShapeError, &'a [&'a [i64]]),
    /// An element lies outside the op's [domain](OpKind::domain), which ends at `most`.
    Domain { element: i64, value: i32, most: i32 },
    /// The operand at this position is no model, or does not suit the model. The fault
    /// reads on from the operand's name.
    Operand { position: usize, fault: &'a dyn fmt::Display },
    /// The operands are not the packed values that the op needs, as this sentence says.
    Packing(&'a dyn fmt::Display),
    /// `--trap-overflow` met a result element with this exact value.
    Overflow { element: i64, exact: &'a dyn fmt::Display },
    /// There was no memory for this many elements.
    Memory { elements: i64 },
    /// A result that never wraps has an element with this exact value.
    TooLarge { element: i64, exact: &'a dyn fmt::Display },
}

/// Prints as a sentence followed by the source excerpt, with no `error:` in front.
pub struct Refusal<'a> {
    pub kind: OpKind,
    pub site: Site<'a>,
    pub cause: Cause<'a>,
}

impl fmt::Display for Refusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Site { binding, operands, excerpt } = self.site;
        write!(f, "{} cannot compute '{binding}'", self.kind.label())?;
        match self.cause {
            Cause::Shape(error, shapes) => {
                // The loop itself is no operand that a program writes.
                let hidden = usize::from(self.kind.label() != self.kind.name());
                let (operands, shapes) = (&operands[hidden..], &shapes[hidden..]);
                for (position, (name, shape)) in operands.iter().zip(shapes).enumerate() {
                    let joint = match position {
                        0 => " from",
                        _ if position + 1 == shapes.len() => " and",
                        _ => ",",
                    };
                    write!(f, "{joint} '{name}' {}", Shown(shape))?;
                }
                write!(f, ": {error}")?;
            }
            Cause::Domain { element, value, most } => {
                let (position, fault) = self.kind.domain().unwrap_or((0, Domain::Index));
                let name = operands[position];
                let subject = format_args!("element {element} of '{name}' is {value}");
                match fault {
                    Domain::Element(fault) => write!(f, ": {subject}, which {fault}"),
                    Domain::Index => {
                        write!(
                            f,
                            ": {subject}, which is no index of an axis of length {}",
                            most + 1
                        )
                    }
                    Domain::Whole(fault) => write!(f, ": '{name}' {fault}"),
                }?;
            }
            Cause::Operand { position, fault } => write!(f, ": '{}' {fault}", operands[position])?,
            Cause::Packing(fault) => write!(f, ": {fault}")?,
            Cause::Overflow { element, exact } if self.kind.wraps() => {
                write!(f, ": {OVERFLOW_TRAP}: element {element} is {exact}, outside int32")?;
            }
            Cause::Memory { elements } => write!(f, ": out of memory for {elements} elements")?,
            Cause::Overflow { element, exact } | Cause::TooLarge { element, exact } => write!(
                f,
                ": element {element} is {exact}, outside int32; lower quantres, or scale the data down"
            )?,
        }
        if excerpt.is_empty() { Ok(()) } else { write!(f, "\n{excerpt}") }
    }
}

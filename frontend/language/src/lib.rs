//! Parses, lints and expands Maned source into flow graphs and the plan that wires them.
//! Never opens a file, computes a tensor element or knows a target.
//!
//! ```text
//! text ─ library ─ syntax ─ trees ─ check ─ routines ─ expand ─ live values ─┬─ compile ─ Program
//!                                                    └ wiring ───────────────┘
//! ```

mod check;
mod compile;
mod cycle;
mod diagnostic;
pub mod editor;
mod expand;
mod library;
mod limits;
mod portable;
mod promises;
mod routine;
mod script;
mod source;
pub mod syntax;
mod trail;
mod vocabulary;
mod wiring;

pub use compile::PROBED;
pub use diagnostic::{Code, Diagnostic, Levels, Severity, Warnings};
pub use library::{Files, STANDARD_LIBRARIES, carrier_of, is_standard_file};
pub use limits::{
    MAX_COPIED_BYTES, MAX_EXPANSION_STEPS, MAX_FILES, MAX_GRAPH_BYTES, MAX_NAME_BYTES, MAX_NESTING,
    MAX_PORTS, MAX_SOURCE_BYTES, MAX_TOKENS, MAX_VALUES,
};
pub use script::{Extent, Script, Settings};
pub use vocabulary::{has_meaning, term_names};

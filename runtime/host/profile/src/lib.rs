//! The host's `profile::` report, which adds floating-point spectra to the exact properties of
//! `mnc-linalg`. Also reads one field of such a descriptor, and builds a matrix from one.
//! Reads no file and ignores `quantres`. What is not exact uses only the IEEE operations that every
//! machine rounds alike, in a fixed order, so a descriptor has the same bytes everywhere.

mod analysis;
mod determinant;
mod groups;
mod path;
mod profile;
mod real;
mod singular;
mod spectrum;
mod synth;
#[cfg(test)]
mod tests;
mod value;

pub use path::field;
pub use profile::Profile;
pub use synth::synth;

//! The `tensor::` actions. Each streams its sources, replaces no file until all its results are
//! whole, and returns its notes.

mod ingest;
mod pack;
mod profile;
mod progress;
mod quantize;
mod reads;
mod recipe;
mod results;
mod sources;
mod survey;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use mnc_formats::BUFFER_BYTES;

pub use ingest::{Container, ingest};
pub use pack::{PackOptions, pack};
pub use profile::profile;
pub use quantize::quantize;
pub use reads::{recipe_files, weight_files};

/// Why a file was not written.
enum Fault {
    Refused(String),
    Write(io::Error),
}

impl From<String> for Fault {
    fn from(reason: String) -> Fault {
        Fault::Refused(reason)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::Write(error)
    }
}

impl Fault {
    /// Says where a refusal arose.
    fn within(self, place: impl FnOnce(&str) -> String) -> Fault {
        match self {
            Fault::Refused(reason) => Fault::Refused(place(&reason)),
            Fault::Write(_) => self,
        }
    }
}

fn about_file(path: &Path, text: &str) -> String {
    format!("{}: {text}", path.display())
}

fn buffered<T>(
    file: impl Write,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
    let written = write(&mut out)?;
    out.flush()?;
    Ok(written)
}

//! The `tensor::` actions. Each streams its sources, replaces a file only once the new one is whole,
//! and returns its notes.

mod ingest;
mod pack;
mod profile;
mod progress;
mod quantize;
mod reads;
mod recipe;
mod sources;
mod survey;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use mnc_formats::{BUFFER_BYTES, replace_atomically};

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

/// Lends the file that will replace `path` if `write` succeeds.
fn replace<T>(path: &Path, write: impl FnOnce(&File) -> Result<T, Fault>) -> Result<T, String> {
    let mut outcome = None;
    let replaced = replace_atomically(path, |file| {
        let written = outcome.insert(write(file)).as_ref();
        written.map(drop).map_err(|_| io::ErrorKind::Other.into())
    });
    let cannot_write = |error: io::Error| format!("cannot write {}: {error}", path.display());
    match (outcome, replaced) {
        (Some(Err(Fault::Refused(reason))), _) => Err(reason),
        (Some(Err(Fault::Write(error))), _) | (_, Err(error)) => Err(cannot_write(error)),
        (Some(Ok(written)), Ok(())) => Ok(written),
        (None, Ok(())) => unreachable!("a file is replaced only after it is written"),
    }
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

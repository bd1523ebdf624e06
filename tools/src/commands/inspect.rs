//! `mnc inspect`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use mnc_bundle::Bundle;
use mnc_formats::{read_all, unreadable};
use mnc_graph::Failure;

const EXAMPLES: &str = "\
Examples:
  mnc inspect weights.dqt
  mnc inspect job.mnpk";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .dqt, safetensors, .npy, gguf, .mnm or .mnv file; a bundle; a bark module, job or reply
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments) -> Result<(), Failure> {
    let listing = listing(file);
    crate::print(
        listing.map_err(|reason| Failure::Refused(format!("{}: {reason}", file.display())))?,
    )
}

/// The content decides the format, and the whole file is checked.
fn listing(path: &Path) -> Result<String, String> {
    let mut source = mnc_formats::open(path).map_err(unreadable)?;
    let start = read_all(&mut source.by_ref().take(4))?;
    source.rewind().map_err(unreadable)?;
    if mnc_bark_wire::is_listable(&start) {
        return mnc_bark_wire::listing(&read_all(&mut source)?).map_err(|fault| fault.detail);
    }
    if let Some(listing) = mnc_native::features::inspect(&mut *source)? {
        return Ok(listing);
    }
    let bundle =
        if path.is_file() { Bundle::open(File::open(path).map_err(unreadable)?)? } else { None };
    match bundle {
        Some(bundle) => Ok(bundle.listing()),
        None if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("dqt")) => {
            mnc_native::features::inspect_dqt(source)
        }
        None => {
            Err("it is no .dqt, safetensors, .npy, gguf, .mnm or .mnv file of mnc's, no bundle and no bark file"
                .to_owned())
        }
    }
}

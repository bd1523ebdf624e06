//! `mnc inspect`.

use std::fs::File;
use std::path::{Path, PathBuf};

use mnc_bundle::Bundle;
use mnc_formats::unreadable;
use mnc_graph::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .dqt, safetensors, .npy, gguf, .mnm or .mnv file, or a bundle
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
    if let Some(listing) = mnc_parts::inspect(&mut *source)? {
        return Ok(listing);
    }
    let bundle =
        if path.is_file() { Bundle::open(File::open(path).map_err(unreadable)?)? } else { None };
    bundle.map(|bundle| bundle.listing()).ok_or_else(|| {
        "it is no .dqt, safetensors, .npy, gguf, .mnm or .mnv file of mnc's, and no bundle"
            .to_owned()
    })
}

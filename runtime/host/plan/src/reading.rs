//! Opens a file, and hands it to the reader of its format.

use std::path::Path;

use mnc_formats::{Loaded, Rewindable, csv, text};
use mnc_graph::{Failure, Format, Promise, Scale};

use crate::hooks::{self, CARRIED, READERS, Reading, Shelf};

/// A path, and whether a flag gave it in place of the program's.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub path: &'a str,
    pub is_given: bool,
}

impl Place<'_> {
    /// NumPy files stand in for CSV anywhere, and for any format on the command line.
    pub fn format(self, declared: &Format) -> &Format {
        let is_npy = self
            .path
            .rsplit_once('.')
            .is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("npy"));
        let may_differ = self.is_given || matches!(declared, Format::Csv { .. } | Format::Integers);
        if is_npy && may_differ { &Format::Npy } else { declared }
    }

    pub fn open(self) -> Result<Box<dyn Rewindable>, String> {
        let carried = CARRIED.installed().filter(|_| !self.is_given);
        let carried = carried.and_then(|open| open(self.path));
        let source = carried.map_or_else(|| mnc_formats::open(Path::new(self.path)), Ok);
        source.map_err(|error| format!("cannot read {}: {error}", self.path))
    }
}

/// A refusal names the path, but not the input.
pub fn read_file(
    place: Place,
    declared: &Format,
    scale: Scale,
    shelf: &mut Shelf,
) -> Result<Loaded, Failure> {
    let (path, format, scale) = (place.path, place.format(declared), declared.scale(scale));
    if let (Format::Npy, Format::Csv { selector }) = (format, declared)
        && !selector.is_empty()
    {
        let reason =
            format!("{path}: a NumPy file has no named columns to select \"{selector}\" from");
        return Err(Failure::Refused(reason));
    }
    let code = match format {
        Format::Dqt { .. } => "E026: ",
        Format::Spm { .. } => "E034: ",
        _ => "",
    };
    let source = place.open().map_err(|reason| Failure::Refused(format!("{code}{reason}")))?;
    read(Reading { source, path, format, scale, shelf }).map_err(|failure| about(path, failure))
}

/// Reads a file that came with a request, and so has no path.
pub fn read_upload(
    source: Box<dyn Rewindable>,
    format: &Format,
    scale: Scale,
    shelf: &mut Shelf,
) -> Result<Loaded, Failure> {
    read(Reading { source, path: "", format, scale: format.scale(scale), shelf })
}

fn read(mut reading: Reading) -> Result<Loaded, Failure> {
    let loaded = match (hooks::codec(reading.format), reading.format) {
        (Some(feature), _) => READERS[feature as usize].get()?(reading),
        (None, Format::Csv { selector }) => {
            csv::read(&mut *reading.source, selector, reading.scale)
        }
        (None, Format::Integers) => csv::read(&mut *reading.source, "", reading.scale),
        (None, _) => text::read(&mut *reading.source),
    };
    loaded.map_err(Failure::Refused)
}

/// A table has no way to spell a vector or a scalar, other than as one row, column or cell.
pub fn in_promised_rank(
    Loaded { tensor, notes }: Loaded,
    promise: &Promise,
) -> Result<Loaded, Failure> {
    let tensor = match (tensor.shape(), promise.shape.as_deref()) {
        ([1, 1], Some([])) => tensor.reshaped(&[])?,
        (&([1, length] | [length, 1]), Some([_])) => tensor.reshaped(&[length])?,
        _ => tensor,
    };
    Ok(Loaded { tensor, notes })
}

/// Puts the subject of a refusal before its reason.
pub fn about(subject: &str, failure: Failure) -> Failure {
    match failure {
        Failure::Refused(reason) => Failure::Refused(format!("{subject}: {reason}")),
        other => other,
    }
}

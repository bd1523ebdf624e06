//! Tells files of tensors apart by their first bytes, and lists them.

use std::io::Read;

use mnc_formats::Rewindable;
use mnc_ops::shape::Shown;

use crate::safetensors::check_exponents;
use crate::safetensors::header::{self, Header};
use crate::stored::Stored;
use crate::{dqt, gguf, npy, unreadable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Dqt,
    Safetensors,
    Npy,
    Gguf,
    Zip,
}

impl Format {
    pub fn of(source: &mut dyn Rewindable) -> Result<Option<Format>, String> {
        let mut start = Vec::new();
        source
            .rewind()
            .and_then(|()| source.take(16).read_to_end(&mut start))
            .map_err(unreadable)?;
        let matches = [
            (Format::Dqt, dqt::is_dqt(&start)),
            (Format::Npy, start.starts_with(npy::MAGIC)),
            (Format::Gguf, start.starts_with(gguf::MAGIC)),
            (Format::Zip, start.starts_with(npy::ARCHIVE_MAGIC)),
            (Format::Safetensors, header::has_magic(&start)),
        ];
        Ok(matches.into_iter().find_map(|(format, is_match)| is_match.then_some(format)))
    }
}

/// Checks a `.dqt`, safetensors, `.npy` or gguf file and lists it, in whole lines. Gives `None` for
/// any other file.
pub fn inspect(source: &mut dyn Rewindable) -> Result<Option<String>, String> {
    let (title, mut tensors) = match Format::of(source)? {
        None | Some(Format::Zip) => return Ok(None),
        Some(Format::Dqt) => return dqt::Reader::open(Box::new(source))?.inspect().map(Some),
        Some(Format::Gguf) => ("gguf", gguf::tensors(source)?),
        Some(Format::Npy) => {
            ("npy", vec![Stored { name: "array".to_owned(), ..npy::array(source)? }])
        }
        Some(Format::Safetensors) => {
            let header = Header::read(source)?;
            check_exponents(&header, source)?;
            ("safetensors", header.tensors)
        }
    };
    tensors.sort_by(|left, right| left.name.cmp(&right.name));
    let lines = tensors.iter().map(|tensor| {
        let (name, shape) = (tensor.name.escape_debug(), Shown(&tensor.shape));
        let meaning = header::spell(tensor).map(|text| format!(" ({text})")).unwrap_or_default();
        format!("{name} : {shape} {}{meaning}, {} bytes\n", tensor.element, tensor.bytes())
    });
    Ok(Some(format!("{title}\n{}{} tensor(s)\n", String::from_iter(lines), tensors.len())))
}

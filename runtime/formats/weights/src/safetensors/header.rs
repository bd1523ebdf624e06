//! The header of a safetensors file, and what mnc records in its metadata.

use std::collections::BTreeMap;

use ::safetensors::tensor::{Dtype, Metadata, TensorInfo};
use mnc_descriptors::packed::{BLOCK, Width};
use mnc_formats::Rewindable;

use crate::element::Element;
use crate::stored::{Meaning, Stored};
use crate::{about_tensor, checked_shape, length_of, read_at, unknown_tensor, zeros};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const PREFIX_BYTES: u64 = 8;

const METADATA: &str = "__metadata__";
const VERSION_KEY: &str = "mnc.version";
const VERSION: &str = "1";
/// With a tensor's name after it, the key of what the tensor's integers stand for.
const MEANING_KEY: &str = "mnc.tensor.";
const SIGNED: [Dtype; 4] = [Dtype::I8, Dtype::I16, Dtype::I32, Dtype::I64];

pub fn has_magic(start: &[u8]) -> bool {
    matches!(start, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}

pub fn dtype_of(width: Width) -> Dtype {
    SIGNED[width as usize]
}

pub fn width_of(element: Element) -> Option<Width> {
    Width::ALL.into_iter().find(|&width| element.is(dtype_of(width)))
}

/// The name of the tensor that holds the exponents of a packed one.
pub fn companion_name(packed: &Stored) -> String {
    format!("{}.pack_scale", packed.name)
}

pub fn companion_of(packed: &Stored) -> Stored {
    let mut shape = packed.shape.clone();
    shape.pop();
    shape.push(packed.depth().div_ceil(BLOCK) as i64);
    Stored::new(companion_name(packed), shape, Element::Plain(Dtype::I8), 0)
}

#[derive(Default)]
pub struct Header {
    /// In the order of their bytes.
    pub tensors: Vec<Stored>,
    /// Without mnc's own keys.
    pub metadata: BTreeMap<String, String>,
    /// Whether an action wrote the file.
    pub is_result: bool,
}

impl Header {
    pub fn read(source: &mut dyn Rewindable) -> Result<Header, String> {
        let length = length_of(source)?;
        let mut start = [0; PREFIX_BYTES as usize + 1];
        read_at(source, 0, &mut start[..length.min(PREFIX_BYTES + 1) as usize])?;
        if !has_magic(&start) {
            return Err("this is not a safetensors file".to_owned());
        }
        let [prefix @ .., _] = start;
        let header_bytes = u64::from_le_bytes(prefix);
        if header_bytes > MAX_HEADER_BYTES {
            return Err(format!("the header passes the limit of {MAX_HEADER_BYTES} bytes"));
        }
        if header_bytes > length - PREFIX_BYTES {
            return Err("the file is cut short in its header".to_owned());
        }
        let mut text = zeros(header_bytes as usize)?;
        read_at(source, PREFIX_BYTES, &mut text)?;
        let parsed: Metadata = serde_json::from_slice(&text).map_err(|error| {
            format!("the header is damaged: {}", error.to_string().escape_debug())
        })?;

        let mut metadata = BTreeMap::from_iter(parsed.metadata().clone().unwrap_or_default());
        let is_result = metadata.contains_key(VERSION_KEY);
        if let Some(version) = metadata.remove(VERSION_KEY).filter(|found| found != VERSION) {
            return Err(format!("it has {VERSION_KEY} {version:?}, which needs a newer mnc"));
        }
        let mut infos = Vec::from_iter(parsed.tensors());
        infos.sort_by(|(a, left), (b, right)| (left.data_offsets, a).cmp(&(right.data_offsets, b)));
        let tensors = infos.into_iter().map(|(name, info)| {
            let meaning = metadata.remove(&format!("{MEANING_KEY}{name}"));
            let tensor = describe(&name, info, PREFIX_BYTES + header_bytes, meaning.as_deref());
            let checked = tensor.and_then(|tensor| tensor.check_within(length).map(|()| tensor));
            checked.map_err(|reason| about_tensor(&name, &reason))
        });
        Ok(Header { tensors: tensors.collect::<Result<_, _>>()?, metadata, is_result })
    }

    pub fn find(&self, name: &str) -> Result<&Stored, String> {
        let names = || self.tensors.iter().map(|tensor| tensor.name.as_str());
        let found = self.tensors.iter().find(|tensor| tensor.name == name);
        found.ok_or_else(|| unknown_tensor(name, names()))
    }

    /// The bytes that go before those of the tensors, which follow in order with no gaps. Keys are
    /// sorted, so the same header always gives the same bytes.
    pub fn encode(&self) -> Result<Vec<u8>, String> {
        let mut metadata = self.metadata.clone();
        metadata.insert(VERSION_KEY.to_owned(), VERSION.to_owned());
        let (mut entries, mut start) = (BTreeMap::new(), 0);
        for tensor in &self.tensors {
            let end = start + tensor.bytes();
            let (dtype, shape) = (tensor.element.to_string(), &tensor.shape);
            let info =
                serde_json::json!({"data_offsets": [start, end], "dtype": dtype, "shape": shape});
            if entries.insert(tensor.name.as_str(), info).is_some() || tensor.name == METADATA {
                return Err(tensor.about("the name is taken by another entry of the result"));
            }
            if let Some(meaning) = spell(tensor) {
                metadata.insert(format!("{MEANING_KEY}{}", tensor.name), meaning);
            }
            start = end;
        }
        entries.insert(METADATA, metadata.into_iter().collect());
        let mut text = serde_json::to_vec(&entries).map_err(|error| error.to_string())?;
        text.resize(text.len().next_multiple_of(PREFIX_BYTES as usize), b' ');
        if text.len() as u64 > MAX_HEADER_BYTES {
            return Err(format!("the header would pass the limit of {MAX_HEADER_BYTES} bytes"));
        }
        Ok([&(text.len() as u64).to_le_bytes(), &text[..]].concat())
    }
}

/// The value of the tensor's [`MEANING_KEY`].
pub fn spell(tensor: &Stored) -> Option<String> {
    match tensor.meaning {
        Meaning::Themselves => None,
        Meaning::Scaled(places) => Some(format!("scale={places}")),
        Meaning::Packed { is_transposed } => {
            let bits = width_of(tensor.element)?.bits();
            Some(format!("bits={bits} transpose={}", u8::from(is_transposed)))
        }
    }
}

fn describe(
    name: &str,
    info: &TensorInfo,
    data_start: u64,
    meaning: Option<&str>,
) -> Result<Stored, String> {
    let shape = checked_shape(info.shape.iter().map(|&length| length as u64))?;
    let offset = data_start.saturating_add(info.data_offsets.0 as u64);
    let mut tensor = Stored::new(name.to_owned(), shape, Element::Plain(info.dtype), offset);
    let Some(text) = meaning else { return Ok(tensor) };
    tensor.meaning = match text.strip_prefix("scale=").map(str::parse) {
        Some(Ok(places)) if info.dtype == Dtype::I64 => Meaning::Scaled(places),
        _ => Meaning::Packed { is_transposed: text.ends_with('1') && tensor.shape.len() >= 2 },
    };
    if spell(&tensor).as_deref() != meaning {
        return Err(format!("its metadata {text:?} does not suit its type and shape"));
    }
    Ok(tensor)
}

//! The tensor list of a gguf file, versions 2 and 3. Other metadata is skipped.

pub mod blocks;

use std::io::{BufReader, Read, Seek};

use ::safetensors::Dtype;
use mnc_formats::Rewindable;

use crate::element::Element;
use crate::stored::Stored;
use crate::{MAX_RANK, about_tensor, checked_shape, length_of, unreadable};

pub const MAGIC: &[u8; 4] = b"GGUF";
const DEFAULT_ALIGNMENT: u32 = 32;
const MAX_NAME_BYTES: u64 = u16::MAX as u64;
const MAX_TENSORS: u64 = 1 << 20;
const MAX_ARRAY_NESTING: usize = 8;

const U32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

/// The source starts with [`MAGIC`].
pub fn tensors(source: &mut dyn Rewindable) -> Result<Vec<Stored>, String> {
    let length = length_of(source)?;
    let mut header = Header { source: BufReader::new(source), length };
    header.skip(MAGIC.len() as u64)?;
    match header.u32()? {
        2 | 3 => {}
        version if matches!(version.swap_bytes(), 2 | 3) => {
            return Err("a big-endian gguf file is not supported".to_owned());
        }
        version => return Err(format!("gguf version {version} is not supported; 2 and 3 are")),
    }
    let (count, keys) = (header.u64()?, header.u64()?);
    if count > MAX_TENSORS {
        return Err(format!("{count} tensors pass the limit of {MAX_TENSORS}"));
    }
    let mut alignment = DEFAULT_ALIGNMENT;
    for _ in 0..keys {
        match (header.name()?.as_str(), header.u32()?) {
            ("general.alignment", U32) => alignment = header.u32()?,
            (_, kind) => header.skip_values(kind, 1, 0)?,
        }
    }
    let mut tensors = (0..count).map(|_| header.tensor()).collect::<Result<Vec<_>, _>>()?;
    let end = header.source.stream_position().map_err(unreadable)?;
    let start = end.checked_next_multiple_of(alignment.into()).ok_or("the alignment is 0")?;
    tensors.sort_by_key(|tensor| (tensor.offset, tensor.bytes()));
    let mut taken = start;
    for tensor in &mut tensors {
        tensor.offset = tensor.offset.saturating_add(start);
        tensor.check_within(length).map_err(|reason| tensor.about(&reason))?;
        if tensor.offset < taken {
            return Err(tensor.about("it overlaps another tensor"));
        }
        taken = tensor.offset + tensor.bytes();
    }
    Ok(tensors)
}

struct Header<'a> {
    source: BufReader<&'a mut dyn Rewindable>,
    length: u64,
}

impl Header<'_> {
    fn bytes<const COUNT: usize>(&mut self) -> Result<[u8; COUNT], String> {
        let mut bytes = [0; COUNT];
        self.source.read_exact(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    fn u32(&mut self) -> Result<u32, String> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64, String> {
        self.bytes().map(u64::from_le_bytes)
    }

    /// Skipping past the end makes the next read fail.
    fn skip(&mut self, bytes: u64) -> Result<(), String> {
        if bytes > self.length {
            return Err(format!("the header holds a value of {bytes} bytes, more than the file"));
        }
        self.source.seek_relative(bytes as i64).map_err(unreadable)
    }

    fn name(&mut self) -> Result<String, String> {
        let length = self.u64()?;
        if length > MAX_NAME_BYTES {
            return Err(format!("a name passes the limit of {MAX_NAME_BYTES} bytes"));
        }
        let mut bytes = vec![0; length as usize];
        self.source.read_exact(&mut bytes).map_err(unreadable)?;
        String::from_utf8(bytes).map_err(|_| "a name is not UTF-8".to_owned())
    }

    fn skip_values(&mut self, kind: u32, count: u64, nesting: usize) -> Result<(), String> {
        let size = match kind {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            STRING => return (0..count).try_for_each(|_| self.u64().and_then(|n| self.skip(n))),
            ARRAY if nesting == MAX_ARRAY_NESTING => {
                return Err(format!("arrays nest past the limit of {MAX_ARRAY_NESTING}"));
            }
            ARRAY => {
                return (0..count).try_for_each(|_| {
                    let (kind, count) = (self.u32()?, self.u64()?);
                    self.skip_values(kind, count, nesting + 1)
                });
            }
            _ => return Err(format!("the header holds a value of the unknown type {kind}")),
        };
        self.skip(count.saturating_mul(size))
    }

    fn tensor(&mut self) -> Result<Stored, String> {
        let name = self.name()?;
        let about = |reason: String| about_tensor(&name, &reason);
        let rank = self.u32()?;
        if rank as usize > MAX_RANK {
            return Err(about(format!("the rank {rank} passes the limit of {MAX_RANK}")));
        }
        let lengths = (0..rank).map(|_| self.u64()).collect::<Result<Vec<_>, _>>()?;
        // The file lists the innermost dimension first.
        let shape = checked_shape(lengths.into_iter().rev()).map_err(about)?;
        let element = element(self.u32()?).map_err(about)?;
        let tensor = Stored::new(name, shape, element, self.u64()?);
        match element {
            Element::Blocks(blocks) if !tensor.depth().is_multiple_of(blocks.values) => {
                let reason =
                    format!("its rows are not whole {element} blocks of {}", blocks.values);
                Err(tensor.about(&reason))
            }
            _ => Ok(tensor),
        }
    }
}

fn element(kind: u32) -> Result<Element, String> {
    if let Some((_, blocks)) = blocks::TYPES.iter().find(|(number, _)| *number == kind) {
        return Ok(Element::Blocks(blocks));
    }
    Ok(match kind {
        0 => Element::Plain(Dtype::F32),
        1 => Element::Plain(Dtype::F16),
        24 => Element::Plain(Dtype::I8),
        25 => Element::Plain(Dtype::I16),
        26 => Element::Plain(Dtype::I32),
        27 => Element::Plain(Dtype::I64),
        28 => Element::Plain(Dtype::F64),
        30 => Element::Plain(Dtype::BF16),
        _ => {
            let known = OTHER_TYPES.iter().find(|(number, _)| *number == kind);
            let name = known.map_or_else(|| kind.to_string(), |(_, name)| (*name).to_owned());
            return Err(format!(
                "the gguf type {name} is not supported; convert the file with \
                 `llama-quantize --allow-requantize IN OUT Q8_0`"
            ));
        }
    })
}

const OTHER_TYPES: [(u32, &str); 10] = [
    (9, "Q8_1"),
    (16, "IQ2_XXS"),
    (17, "IQ2_XS"),
    (18, "IQ3_XXS"),
    (19, "IQ1_S"),
    (21, "IQ3_S"),
    (22, "IQ2_S"),
    (29, "IQ1_M"),
    (40, "NVFP4"),
    (41, "Q1_0"),
];

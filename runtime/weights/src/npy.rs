//! NumPy's `.npy`, versions 1 to 3, with one number in each element.

use std::io::{self, Write};

use ::safetensors::Dtype;
use mnc_formats::{Loaded, Rewindable, quoted, reserve};
use mnc_graph::{Scale, Tensor};

use crate::element::Element;
use crate::load::load;
use crate::stored::{Arrangement, Stored};
use crate::{checked_shape, length_of, read_at};

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// An `.npz` is a zip archive.
pub(crate) const ARCHIVE_MAGIC: &[u8; 4] = b"PK\x03\x04";
pub(crate) const UNZIP_ADVICE: &str = "unzip an .npz to get the .npy files in it";
const MAX_HEADER_BYTES: usize = u16::MAX as usize;

/// Floats cross the decimal boundary, and integers are stored values.
pub fn read(source: &mut dyn Rewindable, scale: Scale) -> Result<Loaded, String> {
    let Header { stored, is_column_major } = Header::read(source)?;
    let (mut data, notes) = load(&stored, source, scale)?;
    if is_column_major {
        data = row_major(&stored.shape, &data)?;
    }
    Loaded::new(&stored.shape, data, notes)
}

/// Writes the stored integers as int32.
pub fn write(tensor: &Tensor, out: &mut dyn Write) -> io::Result<()> {
    const ALIGNMENT: usize = 64;
    let lengths: Vec<_> = tensor.shape().iter().map(i64::to_string).collect();
    let (lengths, comma) = (lengths.join(", "), if lengths.len() == 1 { "," } else { "" });
    let text = format!("{{'descr': '<i4', 'fortran_order': False, 'shape': ({lengths}{comma}), }}");
    let prefix = MAGIC.len() + 4;
    let length = (prefix + text.len() + 1).next_multiple_of(ALIGNMENT) - prefix;
    let [low, high] = u16::try_from(length).map_err(io::Error::other)?.to_le_bytes();
    out.write_all(MAGIC)?;
    out.write_all(&[1, 0, low, high])?;
    writeln!(out, "{text:0$}", length - 1)?;
    out.write_all(bytemuck::cast_slice(tensor.data()))
}

pub(crate) struct Header {
    /// It has no name.
    pub stored: Stored,
    pub is_column_major: bool,
}

impl Header {
    pub fn read(source: &mut dyn Rewindable) -> Result<Header, String> {
        let length = length_of(source)?;
        let mut start = [0; 12];
        read_at(source, 0, &mut start[..length.min(12) as usize])?;
        if start.starts_with(ARCHIVE_MAGIC) {
            return Err(format!("this is a zip archive; {UNZIP_ADVICE}"));
        }
        let (offset, header_bytes) = match start.strip_prefix(MAGIC) {
            Some(&[1, _, low, high, ..]) => (10, u16::from_le_bytes([low, high]).into()),
            Some(&[2 | 3, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            Some(&[version, ..]) => return Err(format!(".npy version {version} is not supported")),
            _ => return Err("this is not an .npy file; write one with numpy.save".to_owned()),
        };
        if header_bytes > MAX_HEADER_BYTES {
            return Err(format!("the header passes the limit of {MAX_HEADER_BYTES} bytes"));
        }
        let mut text = vec![0; header_bytes];
        read_at(source, offset, &mut text)?;
        let header = Header::parse(&text, offset + header_bytes as u64)?;
        header.stored.check_within(length)?;
        if header.stored.offset + header.stored.bytes() < length {
            return Err("more bytes follow the array; save one array in each file".to_owned());
        }
        Ok(header)
    }

    /// The text is a Python dictionary of three keys.
    fn parse(text: &[u8], offset: u64) -> Result<Header, String> {
        let damaged = || format!("the header is damaged: {}", quoted(text));
        let compact = String::from_utf8_lossy(text).replace(char::is_whitespace, "");
        let compact = compact.replace('"', "'");
        let after = |key: &str| compact.split_once(key).map(|(_, rest)| rest);
        let between = |key: &str, end: char| Some(after(key)?.split_once(end)?.0);
        if after("'descr':[").is_some() {
            return Err("a structured dtype is not supported; save a plain array".to_owned());
        }
        let (dtype, arrangement) = dtype(between("'descr':'", '\'').ok_or_else(damaged)?)?;
        let is_fortran = match after("'fortran_order':") {
            Some(rest) if rest.starts_with("True") => true,
            Some(rest) if rest.starts_with("False") => false,
            _ => return Err(damaged()),
        };
        // Python 2 wrote an L after a long integer.
        let lengths = between("'shape':(", ')').ok_or_else(damaged)?.split_terminator(',');
        let lengths: Result<Vec<u64>, _> =
            lengths.map(|length| length.trim_end_matches('L').parse()).collect();
        let shape = checked_shape(lengths.map_err(|_| damaged())?.into_iter())?;
        let stored = Stored::new(String::new(), shape, Element::Plain(dtype), offset);
        Ok(Header { stored: Stored { arrangement, ..stored }, is_column_major: is_fortran })
    }
}

fn dtype(description: &str) -> Result<(Dtype, Arrangement), String> {
    let dtype = match description.trim_start_matches(['<', '>', '|', '=']) {
        "b1" => Dtype::BOOL,
        "i1" => Dtype::I8,
        "i2" => Dtype::I16,
        "i4" => Dtype::I32,
        "i8" => Dtype::I64,
        "u1" => Dtype::U8,
        "u2" => Dtype::U16,
        "u4" => Dtype::U32,
        "u8" => Dtype::U64,
        "f2" => Dtype::F16,
        "f4" => Dtype::F32,
        "f8" => Dtype::F64,
        other => {
            let kind = if other.starts_with('O') { "object " } else { "" };
            let description = quoted(description.as_bytes());
            return Err(format!(
                "the {kind}dtype {description} is not supported; convert it with astype(float)"
            ));
        }
    };
    let is_big_endian = description.starts_with('>') && dtype.bitsize() > 8;
    Ok((dtype, if is_big_endian { Arrangement::BigEndian } else { Arrangement::Plain }))
}

fn row_major(shape: &[i64], column_major: &[i32]) -> Result<Vec<i32>, String> {
    let position = |index: usize| {
        let step = |(rest, position): (usize, usize), &length: &i64| {
            (rest / length as usize, position * length as usize + rest % length as usize)
        };
        shape.iter().rfold((index, 0), step).1
    };
    let mut data = Vec::new();
    reserve(&mut data, column_major.len())?;
    data.extend((0..column_major.len()).map(|index| column_major[position(index)]));
    Ok(data)
}

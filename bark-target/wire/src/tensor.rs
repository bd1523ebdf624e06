//! A tensor entry.

use mnc_graph::Tensor;
use mnc_ops::shape;

use crate::reader::Reader;
use crate::{Code, Fault};

/// The most tensors in a job, and in a reply.
pub const MAX_TENSORS: usize = 16;

const MAX_RANK: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dtype {
    Int8 = 1,
    Int32 = 2,
}

impl Dtype {
    pub fn narrowest_for(elements: &[i32]) -> Dtype {
        let is_narrow = elements.iter().all(|&element| i8::try_from(element).is_ok());
        if is_narrow { Dtype::Int8 } else { Dtype::Int32 }
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Dtype, Fault> {
        match reader.u8()? {
            1 => Ok(Dtype::Int8),
            2 => Ok(Dtype::Int32),
            code => Err(reader.fault(format_args!("the dtype is {code}, not 1 or 2"))),
        }
    }

    fn bytes(self) -> usize {
        if self == Dtype::Int8 { 1 } else { 4 }
    }
}

/// Whether an entry can hold a tensor of this shape. A scalar travels as `[1]`.
pub fn travels(shape: &[i64]) -> bool {
    shape.len() <= MAX_RANK && !shape.contains(&0)
}

pub fn entry_bytes(shape: &[i64], dtype: Dtype) -> usize {
    4 + 4 * shape.len().max(1) + shape::count(shape) as usize * dtype.bytes()
}

/// The tensor [`travels`]. Its dtype is the narrowest that holds it, from `least` up.
pub fn write(index: usize, tensor: &Tensor, least: Dtype, out: &mut Vec<u8>) {
    let shape = if tensor.shape().is_empty() { &[1] } else { tensor.shape() };
    let dtype = if least == Dtype::Int8 { Dtype::narrowest_for(tensor.data()) } else { least };
    out.reserve(entry_bytes(shape, dtype));
    out.extend([index as u8, dtype as u8, shape.len() as u8, 0]);
    out.extend(shape.iter().flat_map(|&length| (length as u32).to_le_bytes()));
    match dtype {
        Dtype::Int8 => out.extend(tensor.data().iter().map(|&element| element as u8)),
        Dtype::Int32 => out.extend(tensor.data().iter().flat_map(|element| element.to_le_bytes())),
    }
}

pub fn read(index: usize, reader: &mut Reader) -> Result<Tensor, Fault> {
    let found = usize::from(reader.u8()?);
    reader.require(found == index, format_args!("tensor {index} has the index {found}"))?;
    let dtype = Dtype::read(reader)?;
    let rank = usize::from(reader.u8()?);
    let is_ranked = (1..=MAX_RANK).contains(&rank);
    reader.require(is_ranked, format_args!("the rank is {rank}, outside 1..{MAX_RANK}"))?;
    reader.zero(1, "the reserved byte")?;
    let mut shape = Vec::new();
    for _ in 0..rank {
        shape.push(reader.array().map(u32::from_le_bytes)?.into());
        reader.require(travels(&shape), "a dimension is 0")?;
    }
    // The elements are there before any room is made for them.
    let (count, mut elements) = (shape::count(&shape) as usize, Vec::new());
    let bytes = reader.bytes(count.saturating_mul(dtype.bytes()))?;
    elements.try_reserve_exact(count).map_err(|_| {
        Code::ExecFailed.because(format_args!("out of memory for a tensor of {count} elements"))
    })?;
    match dtype {
        Dtype::Int8 => elements.extend(bytes.iter().map(|&byte| i32::from(byte.cast_signed()))),
        Dtype::Int32 => {
            elements.extend(bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes))
        }
    }
    Tensor::new(shape, elements).ok_or_else(|| reader.fault("the tensor has too many elements"))
}

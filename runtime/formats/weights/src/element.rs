//! The types of element that files hold, and the numbers that their bytes stand for.

use std::fmt;

use ::safetensors::Dtype;
use half::{bf16, f16};
use mnc_formats::reserve;
use mnc_packed::Decimal;

use crate::{fp8, shortest};

/// Values that are stored together, and expand to `f32`.
pub struct BlockType {
    pub name: &'static str,
    pub values: usize,
    pub bytes: usize,
    pub expand: fn(&[u8], &mut [f32]),
}

/// Every format's types are named as safetensors names them. All are little-endian.
#[derive(Clone, Copy)]
pub enum Element {
    Plain(Dtype),
    Blocks(&'static BlockType),
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Plain(dtype) => dtype.fmt(f),
            Element::Blocks(blocks) => f.write_str(blocks.name),
        }
    }
}

impl Element {
    pub fn is(self, wanted: Dtype) -> bool {
        matches!(self, Element::Plain(dtype) if dtype == wanted)
    }

    pub fn is_integer(self) -> bool {
        use Dtype::*;
        matches!(self, Element::Plain(BOOL | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64))
    }

    /// The bytes of the smallest piece that can be read alone.
    pub fn unit_bytes(self) -> usize {
        match self {
            Element::Plain(dtype) => dtype.bitsize().div_ceil(8),
            Element::Blocks(blocks) => blocks.bytes,
        }
    }

    pub fn bytes_of(self, count: usize) -> u64 {
        match self {
            Element::Plain(dtype) => (count * dtype.bitsize() / 8) as u64,
            Element::Blocks(blocks) => (count / blocks.values * blocks.bytes) as u64,
        }
    }

    pub fn append_integers(self, bytes: &[u8], to: &mut Vec<i128>) -> Result<(), String> {
        let Element::Plain(dtype) = self else { return Err(self.unsupported()) };
        match dtype {
            Dtype::BOOL => append(bytes, to, |[byte]| (byte != 0).into()),
            Dtype::I8 => append(bytes, to, |bytes| i8::from_le_bytes(bytes).into()),
            Dtype::I16 => append(bytes, to, |bytes| i16::from_le_bytes(bytes).into()),
            Dtype::I32 => append(bytes, to, |bytes| i32::from_le_bytes(bytes).into()),
            Dtype::I64 => append(bytes, to, |bytes| i64::from_le_bytes(bytes).into()),
            Dtype::U8 => append(bytes, to, |[byte]| byte.into()),
            Dtype::U16 => append(bytes, to, |bytes| u16::from_le_bytes(bytes).into()),
            Dtype::U32 => append(bytes, to, |bytes| u32::from_le_bytes(bytes).into()),
            Dtype::U64 => append(bytes, to, |bytes| u64::from_le_bytes(bytes).into()),
            _ => Err(self.unsupported()),
        }
    }

    /// For F32 and the narrower floats, what gives the `f32` that one element's bytes equal.
    pub fn widening(self) -> Option<fn(&[u8]) -> f32> {
        let Element::Plain(dtype) = self else { return None };
        Some(match dtype {
            Dtype::F32 => |bytes| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            Dtype::F16 => |bytes| f16::from_le_bytes([bytes[0], bytes[1]]).to_f32(),
            Dtype::BF16 => |bytes| bf16::from_le_bytes([bytes[0], bytes[1]]).to_f32(),
            Dtype::F8_E4M3 => |bytes| fp8::e4m3(bytes[0]),
            Dtype::F8_E5M2 => |bytes| fp8::e5m2(bytes[0]),
            Dtype::F8_E4M3FNUZ => |bytes| fp8::e4m3_fnuz(bytes[0]),
            Dtype::F8_E5M2FNUZ => |bytes| fp8::e5m2_fnuz(bytes[0]),
            Dtype::F8_E8M0 => |bytes| fp8::e8m0(bytes[0]),
            _ => return None,
        })
    }

    /// Appends each float's shortest decimal, or `None` for one that is not finite.
    pub fn append_floats(self, bytes: &[u8], to: &mut Vec<Option<Decimal>>) -> Result<(), String> {
        match self {
            Element::Plain(Dtype::F16) => append(bytes, to, shortest::of_f16),
            Element::Plain(Dtype::BF16) => append(bytes, to, shortest::of_bf16),
            Element::Plain(Dtype::F32) => {
                append(bytes, to, |bytes| shortest::of_f32(f32::from_le_bytes(bytes)))
            }
            Element::Plain(Dtype::F64) => {
                append(bytes, to, |bytes| shortest::of_f64(f64::from_le_bytes(bytes)))
            }
            Element::Plain(_) => {
                let widen = self.widening().ok_or_else(|| self.unsupported())?;
                // Every float of one byte is also a BF16.
                append(bytes, to, |[byte]| {
                    shortest::of_bf16(bf16::from_f32(widen(&[byte])).to_le_bytes())
                })
            }
            Element::Blocks(blocks) => {
                reserve(to, bytes.len() / blocks.bytes * blocks.values)?;
                let mut floats = vec![0.0; blocks.values];
                for block in bytes.chunks_exact(blocks.bytes) {
                    (blocks.expand)(block, &mut floats);
                    to.extend(floats.iter().copied().map(shortest::of_f32));
                }
                Ok(())
            }
        }
    }

    fn unsupported(self) -> String {
        format!("the type {self} is not supported; save it as F32 or an integer")
    }
}

fn append<const BYTES: usize, T>(
    bytes: &[u8],
    to: &mut Vec<T>,
    decode: impl Fn([u8; BYTES]) -> T,
) -> Result<(), String> {
    reserve(to, bytes.len() / BYTES)?;
    to.extend(bytes.as_chunks().0.iter().copied().map(decode));
    Ok(())
}

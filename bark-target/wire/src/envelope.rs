//! MNPK, which carries a job, and MNRS, which carries its reply.

use mnc_graph::{Scale, Tensor};

use crate::reader::{Reader, opening};
use crate::{Code, Dtype, Fault, MAX_TENSORS, Module, tensor};

pub(crate) const JOB_MAGIC: &str = "MNPK";
pub(crate) const REPLY_MAGIC: &str = "MNRS";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantization {
    pub places: u8,
    /// What the reply is asked to hold.
    pub dtype: Dtype,
    /// `quantmin` and `quantmax` in real units. No op reads them.
    pub range: [i16; 2],
}

impl Quantization {
    /// What Maned sends. A foreign worker fails an int8 job whose results do not fit.
    pub fn as_declared(scale: Scale) -> Self {
        let bounds = [scale.lowest, scale.highest];
        let is_narrow = bounds.iter().all(|&bound| i8::try_from(bound).is_ok());
        let range = bounds.map(|bound| {
            i16::try_from(bound / scale.unit()).unwrap_or(i16::MAX * bound.signum() as i16)
        });
        let dtype = if is_narrow { Dtype::Int8 } else { Dtype::Int32 };
        Quantization { places: scale.places as u8, dtype, range }
    }

    /// Asks for int32 results, with a range that agrees in case the worker compares the two.
    pub fn for_any_result(scale: Scale) -> Self {
        match Quantization::as_declared(scale) {
            declared @ Quantization { dtype: Dtype::Int32, .. } => declared,
            narrow => Quantization { dtype: Dtype::Int32, range: [-i16::MAX, i16::MAX], ..narrow },
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Job<T = Tensor> {
    pub quantization: Quantization,
    pub module: Module,
    pub tensors: Vec<T>,
}

impl Job<&Tensor> {
    /// The tensors are at most [`MAX_TENSORS`], and each [`travels`](crate::travels).
    pub fn encode(&self) -> Vec<u8> {
        let (module, Quantization { places, dtype, range }) =
            (self.module.encode(), self.quantization);
        let mut out = opening(JOB_MAGIC, 1);
        out.extend([module.len(), self.tensors.len()].map(|n| (n as u32).to_le_bytes()).concat());
        out.extend([places, dtype as u8, 0, 0]);
        out.extend(range.map(i16::to_le_bytes).concat());
        out.extend(module);
        for (index, tensor) in self.tensors.iter().enumerate() {
            tensor::write(index, tensor, Dtype::Int8, &mut out);
        }
        out
    }
}

impl Job {
    pub const HEADER_BYTES: usize = 24;

    pub fn decode(bytes: &[u8]) -> Result<Job, Fault> {
        let mut reader = Reader::new(bytes);
        reader.opening(&[(JOB_MAGIC, 1)])?;
        reader.zero(2, "the flags")?;
        let module_bytes = reader.count("bytes of IR", usize::MAX)?;
        let count = reader.count("tensors", MAX_TENSORS)?;
        let (places, dtype) = (reader.u8()?, Dtype::read(&mut reader)?);
        reader.zero(2, "the reserved field")?;
        let range = [reader.u16()?, reader.u16()?].map(u16::cast_signed);
        let module = Module::read(reader.part(module_bytes)?)?;
        let tensors = tensors(count, reader)?;
        Ok(Job { quantization: Quantization { places, dtype, range }, module, tensors })
    }
}

/// The codec of MNRS.
pub struct Reply;

impl Reply {
    pub const HEADER_BYTES: usize = 12;

    /// A tensor that does not fit `dtype` goes as int32, which every client takes.
    pub fn encode(tensors: &[&Tensor], dtype: Dtype) -> Vec<u8> {
        let mut out = opening(REPLY_MAGIC, 1);
        out.extend((tensors.len() as u32).to_le_bytes());
        for (index, tensor) in tensors.iter().enumerate() {
            tensor::write(index, tensor, dtype, &mut out);
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Vec<Tensor>, Fault> {
        let mut reader = Reader::new(bytes);
        reader.opening(&[(REPLY_MAGIC, 1)])?;
        match reader.u16()? {
            0 => tensors(reader.count("tensors", MAX_TENSORS)?, reader),
            status => Err(Code::ExecFailed.because(format_args!("the reply has status {status}"))),
        }
    }
}

fn tensors(count: usize, mut reader: Reader) -> Result<Vec<Tensor>, Fault> {
    let tensors = (0..count).map(|index| tensor::read(index, &mut reader));
    let tensors = tensors.collect::<Result<_, _>>()?;
    reader.end().map(|()| tensors)
}

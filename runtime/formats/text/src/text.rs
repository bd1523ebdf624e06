//! A file's bytes as they are.

use std::io::{self, SeekFrom, Write};

use mnc_graph::Tensor;
use mnc_ops::shape::{MAX_ELEMENTS, Shown};

use crate::{BUFFER_BYTES, Loaded, Rewindable, reserve, unreadable};

pub fn read(source: &mut dyn Rewindable) -> Result<Loaded, String> {
    // Some files, such as those of /proc, cannot tell their length.
    let length = source.seek(SeekFrom::End(0)).unwrap_or(0);
    if length > MAX_ELEMENTS as u64 {
        return Err(format!("its {length} bytes pass the limit of {MAX_ELEMENTS} elements"));
    }
    source.rewind().map_err(unreadable)?;
    let (mut data, mut buffer) = (Vec::new(), vec![0; BUFFER_BYTES]);
    reserve(&mut data, length as usize)?;
    loop {
        let count = source.read(&mut buffer).map_err(unreadable)?;
        if count == 0 {
            return Loaded::new(&[data.len() as i64], data, Vec::new());
        }
        reserve(&mut data, count)?;
        data.extend(buffer[..count].iter().copied().map(i32::from));
    }
}

pub fn write(tensor: &Tensor, out: &mut dyn Write) -> io::Result<()> {
    let shape = tensor.shape();
    if shape.len() > 1 {
        let (rank, shape) = (shape.len(), Shown(shape));
        return Err(io::Error::other(format!("text expects rank <= 1, got rank {rank} {shape}")));
    }
    out.write_all(&bytes(tensor)?)
}

/// Refuses a value that is no byte.
pub fn bytes(tensor: &Tensor) -> io::Result<Vec<u8>> {
    let values = tensor.data();
    if let Some(position) = values.iter().position(|&value| u8::try_from(value).is_err()) {
        return Err(io::Error::other(format!(
            "the stored integer {} at element {position} is outside 0..255; \
             scale the values, or limit them with {{lo: 0, hi: 255}} clip",
            values[position]
        )));
    }
    Ok(values.iter().map(|&value| value as u8).collect())
}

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

/// Gives the note of [`bytes`].
pub fn write(tensor: &Tensor, out: &mut dyn Write) -> io::Result<Option<String>> {
    let shape = tensor.shape();
    if shape.len() > 1 {
        let (rank, shape) = (shape.len(), Shown(shape));
        return Err(io::Error::other(format!("text expects rank <= 1, got rank {rank} {shape}")));
    }
    let (bytes, note) = bytes(tensor);
    out.write_all(&bytes).map(|()| note)
}

/// Clamps each value to a byte, and counts those that change in a note.
pub fn bytes(tensor: &Tensor) -> (Vec<u8>, Option<String>) {
    let clamped = tensor.data().iter().filter(|&&value| u8::try_from(value).is_err()).count();
    let bytes = tensor.data().iter().map(|&value| value.clamp(0, 255) as u8).collect();
    (bytes, (clamped > 0).then(|| format!("{clamped} value(s) clamped to 0..255")))
}

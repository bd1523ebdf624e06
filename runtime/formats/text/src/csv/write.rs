//! Writes a tensor as rows of decimals.

use std::io::{self, BufWriter, Write};

use mnc_graph::Tensor;
use mnc_ops::shape::Shown;

use crate::{BUFFER_BYTES, decimal};

/// A tensor that CSV can hold: a scalar is one cell, and a vector one row.
pub struct Table<'a> {
    height: usize,
    width: usize,
    data: &'a [i32],
}

impl<'a> Table<'a> {
    pub fn of(tensor: &'a Tensor) -> Result<Self, String> {
        let (height, width) = match *tensor.shape() {
            [] => (1, 1),
            [width] => (1, width as usize),
            [height, width] => (height as usize, width as usize),
            ref shape => {
                let (rank, shape) = (shape.len(), Shown(shape));
                return Err(format!(
                    "csv expects rank <= 2, got rank {rank} {shape}; reshape it, or use --json"
                ));
            }
        };
        Ok(Table { height, width, data: tensor.data() })
    }

    pub fn write(&self, places: u32, out: &mut dyn Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        for row in 0..self.height {
            let cells = &self.data[row * self.width..][..self.width];
            decimal::write_all(cells, places, b",", &mut out)?;
            out.write_all(b"\n")?;
        }
        out.flush()
    }
}

//! The frame, and the tensors that a flow can read from it.

use mnc_graph::{Projection, Tensor};

use crate::{Column, quoted};

/// Rows are transposed this many at a time, so that the part being written stays in the cache.
const BLOCK_ROWS: usize = 64;

#[derive(Clone, Debug)]
pub struct Frame {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Column>,
    pub(crate) places: u32,
}

impl Frame {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The decimals of its `double` columns.
    pub fn places(&self) -> u32 {
        self.places
    }

    pub fn project(&self, projection: &Projection) -> Result<Tensor, String> {
        let (rows, width) = (self.rows as i64, self.columns.len() as i64);
        let (shape, data) = match projection {
            Projection::Values => (vec![rows, width], self.row_major(Column::values)?),
            Projection::Present => (vec![rows, width], self.row_major(Column::present)?),
            Projection::Shape => (vec![2], vec![rows as i32, width as i32]),
            Projection::Missing => {
                (vec![width], self.columns.iter().map(|column| column.missing() as i32).collect())
            }
            Projection::Columns(names) => return self.cols(names)?.project(&Projection::Values),
        };
        Ok(Tensor::new(shape, data).expect("a frame's limits are below a tensor's"))
    }

    fn row_major<T: Copy + Into<i32>>(
        &self,
        cells: fn(&Column) -> &[T],
    ) -> Result<Vec<i32>, String> {
        let width = self.columns.len();
        let mut data = Vec::new();
        mnc_formats::reserve(&mut data, self.rows * width)?;
        for first in (0..self.rows).step_by(BLOCK_ROWS) {
            let end = self.rows.min(first + BLOCK_ROWS);
            data.resize(end * width, 0);
            for (position, column) in self.columns.iter().enumerate() {
                let places = data[first * width + position..].iter_mut().step_by(width);
                places.zip(&cells(column)[first..end]).for_each(|(to, &from)| *to = from.into());
            }
        }
        Ok(data)
    }

    /// The position of the first column of that name.
    pub(crate) fn position(&self, name: &str) -> Result<usize, String> {
        self.columns.iter().position(|column| column.name == name).ok_or_else(|| self.lacks(name))
    }

    pub(crate) fn column(&self, name: &str) -> Result<&Column, String> {
        Ok(&self.columns[self.position(name)?])
    }

    pub(crate) fn lacks(&self, name: &str) -> String {
        const MOST_LISTED: usize = 20;
        let listed = self.columns.iter().take(MOST_LISTED).map(|column| quoted(&column.name));
        let listed = Vec::from_iter(listed).join(", ");
        let known = match self.columns.len() {
            0 => "the frame has none".into(),
            1..=MOST_LISTED => format!("the columns are {listed}"),
            count => format!("the columns are {listed} and {} more", count - MOST_LISTED),
        };
        format!("no column {}; {known}", quoted(name))
    }

    pub(crate) fn clamped(&self) -> u64 {
        self.columns.iter().map(|column| column.clamped).sum()
    }
}

//! Turns a photo as its EXIF orientation says, since a camera stores the sensor's rows.

use image::metadata::Orientation;

pub struct Upright {
    pub height: usize,
    pub width: usize,
    is_transposed: bool,
    reverses_rows: bool,
    reverses_columns: bool,
}

impl Upright {
    pub fn of(orientation: Orientation, height: usize, width: usize) -> Upright {
        // The reversals are those of the stored axes.
        let (is_transposed, reverses_rows, reverses_columns) = match orientation {
            Orientation::NoTransforms => (false, false, false),
            Orientation::FlipHorizontal => (false, false, true),
            Orientation::FlipVertical => (false, true, false),
            Orientation::Rotate180 => (false, true, true),
            Orientation::Rotate90FlipH => (true, false, false),
            Orientation::Rotate270 => (true, false, true),
            Orientation::Rotate90 => (true, true, false),
            Orientation::Rotate270FlipH => (true, true, true),
        };
        let (height, width) = if is_transposed { (width, height) } else { (height, width) };
        Upright { height, width, is_transposed, reverses_rows, reverses_columns }
    }

    /// Where the pixel that is shown at this place is stored.
    pub fn source(&self, row: usize, column: usize) -> usize {
        let (down, across) = ((row, self.height), (column, self.width));
        let (down, across) = if self.is_transposed { (across, down) } else { (down, across) };
        let place = |(at, length), is_reversed| if is_reversed { length - 1 - at } else { at };
        place(down, self.reverses_rows) * across.1 + place(across, self.reverses_columns)
    }
}

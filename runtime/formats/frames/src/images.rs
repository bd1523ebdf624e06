//! A frame with one row for each image file.

use std::sync::Arc;

use glob::MatchOptions;
use mnc_graph::{Scale, Tensor};
use mnc_ops::shape::Shown;

use crate::memory::{self, collected, filled};
use crate::strings::Strings;
use crate::{Column, Frame, Kind, limits};

const SIZE_NAMES: [&str; 3] = ["width", "height", "channels"];

/// The files that a glob matches, sorted bytewise. No match is an error.
pub fn matching_paths(pattern: &str) -> Result<Vec<String>, String> {
    // As in a shell, `*` passes over hidden files, such as the `._a.png` that macOS leaves.
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let matches = glob::glob_with(pattern, options)
        .map_err(|error| format!("'{pattern}' is not a valid glob: {}", error.msg))?;
    let mut paths = Vec::new();
    for path in matches {
        let path = path.map_err(|error| format!("cannot list '{pattern}': {error}"))?;
        if !path.is_dir() {
            let unreadable = |path| format!("the path {path:?} is not UTF-8");
            paths.push(path.into_os_string().into_string().map_err(unreadable)?);
        }
    }
    if paths.is_empty() {
        return Err(format!("no file matches '{pattern}'"));
    }
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

/// The paths are distinct. `decode` gives a file's bytes as `[H,W]` or `[H,W,C]`, and its errors
/// are passed on as they are.
pub fn read_images(
    paths: &[String],
    decode: &mut dyn FnMut(&str) -> Result<Tensor, String>,
    scale: Scale,
) -> Result<Frame, String> {
    let rows = paths.len();
    let (mut shape, mut pixels) = (Vec::new(), Vec::<u8>::new());
    for (row, path) in paths.iter().enumerate() {
        let image = decode(path)?;
        if row == 0 {
            limits::check_size(rows, 1 + SIZE_NAMES.len() + image.data().len())
                .map_err(|excess| format!("with a column for each pixel of '{path}', {excess}"))?;
            mnc_formats::reserve(&mut pixels, rows * image.data().len())?;
            shape = image.shape().to_vec();
        } else if image.shape() != shape {
            let (found, first, expected) = (Shown(image.shape()), &paths[0], Shown(&shape));
            return Err(format!(
                "'{path}' has shape {found}, but '{first}' has {expected}; \
                 resize it or narrow the glob"
            ));
        }
        pixels.extend(image.data().iter().map(|&byte| byte as u8));
    }

    let present = Arc::new(filled(rows, true)?);
    let integers = |name: String, value: &dyn Fn(usize) -> i32| {
        let values = collected(rows, (0..rows).map(value));
        values.map(|values| Column::of_numbers(name, Kind::Raw, values.into(), present.clone()))
    };
    let mut dictionary = Strings::default();
    for path in paths {
        dictionary.push(path)?;
    }
    let codes = integers("path".into(), &|row| row as i32 + 1)?;
    let mut columns =
        vec![Column { kind: Kind::String, dictionary: Some(Arc::new(dictionary)), ..codes }];
    for (name, axis) in SIZE_NAMES.into_iter().zip([1, 0, 2]) {
        columns.push(integers(name.into(), &|_| shape.get(axis).map_or(1, |&size| size as i32))?);
    }
    let count = pixels.len() / rows.max(1);
    for pixel in 0..count {
        let column = integers(format!("px{pixel}"), &|row| pixels[row * count + pixel].into())?;
        memory::push(&mut columns, column)?;
    }
    Ok(Frame { rows, columns, scale })
}

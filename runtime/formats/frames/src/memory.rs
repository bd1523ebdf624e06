//! Vectors that grow with a frame's rows. A frame within the limits may still not fit in memory, and
//! a server has to refuse that request and take the next.

use mnc_formats::reserve;

/// There are at most `count` items.
pub fn collected<T>(count: usize, items: impl Iterator<Item = T>) -> Result<Vec<T>, String> {
    let mut all = Vec::new();
    reserve(&mut all, count)?;
    all.extend(items);
    Ok(all)
}

/// Like [`collected`], and stops at the first error.
pub fn try_collected<T>(
    count: usize,
    items: impl Iterator<Item = Result<T, String>>,
) -> Result<Vec<T>, String> {
    let mut all = Vec::new();
    reserve(&mut all, count)?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}

pub fn filled<T: Clone>(count: usize, item: T) -> Result<Vec<T>, String> {
    collected(count, std::iter::repeat_n(item, count))
}

#[inline]
pub fn push<T>(all: &mut Vec<T>, item: T) -> Result<(), String> {
    if all.len() == all.capacity() {
        reserve(all, 1)?;
    }
    all.push(item);
    Ok(())
}

/// For a map or a string that could not grow.
pub fn exhausted<Error>(_: Error) -> String {
    "out of memory".to_owned()
}

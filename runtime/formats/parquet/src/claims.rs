//! Checks the sizes that pages claim. The `parquet` crate fills memory for a claim, and only then
//! looks for what bears it out.

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType};
use parquet::column::page::Page;

use crate::thrift::Compact;

/// The ids, in a page's header, of its kind, its size once expanded and its size as stored.
const HEADER_IDS: [u64; 3] = [1, 2, 3];

/// Checks the header of the next of a column's stored pages, and moves past that page.
pub fn check_size(pages: &mut Bytes, codec: Compression) -> Result<(), String> {
    // The most bytes that one stored byte can stand for.
    let greatest_ratio: u64 = match codec {
        Compression::UNCOMPRESSED => return Ok(()),
        Compression::SNAPPY => 22,
        Compression::LZ4 | Compression::LZ4_RAW => 255,
        Compression::GZIP(_) => 1032,
        // Zstandard's.
        _ => 1 << 15,
    };
    let mut rest = Compact(pages);
    while !rest.0.is_empty() {
        let [kind, size, stored] = rest.counts(HEADER_IDS).ok_or("a page's header is malformed")?;
        rest.bytes(stored).ok_or("a page ends after its column")?;
        if size > stored * greatest_ratio {
            return Err(format!("a page of {stored} bytes claims to expand to {size}"));
        }
        // The crate passes over an index page.
        if kind != PageType::INDEX_PAGE as u64 {
            break;
        }
    }
    *pages = pages.slice_ref(rest.0);
    Ok(())
}

/// Checks an expanded page of a flat column of so many rows.
pub fn check_counts(page: &Page, is_optional: bool, rows: usize) -> Result<(), String> {
    let (bytes, values) = (page.buffer().len(), page.num_values());
    if page.is_dictionary_page() && values as usize > bytes {
        return Err(format!("a dictionary of {bytes} bytes claims {values} values"));
    }
    match excess_lengths(page, is_optional, rows as u64) {
        Some(count) => Err(format!("a page claims {count} values in a group of {rows} rows")),
        None => Ok(()),
    }
}

/// The delta encodings of bytes start with one list of lengths or two, each with its own count. A
/// list that breaks off is for the crate to judge.
fn excess_lengths(page: &Page, is_optional: bool, rows: u64) -> Option<u64> {
    let lists = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return None,
    };
    let mut data = after_levels(page, is_optional)?;
    for _ in 0..lists {
        let (block, parts, count) = (data.varint()?, data.varint()?, data.varint()?);
        if count > rows {
            return Some(count);
        }
        let (_first, per_part) = (data.varint()?, block.checked_div(parts)?);
        let mut left = count.saturating_sub(1);
        while left > 0 {
            let _least_step = data.varint()?;
            for &bits in data.bytes(parts)? {
                if left > 0 {
                    data.bytes(per_part.checked_mul(bits.into())? / 8)?;
                    left = left.saturating_sub(per_part);
                }
            }
        }
    }
    None
}

fn after_levels(page: &Page, is_optional: bool) -> Option<Compact<'_>> {
    let mut data = Compact(page.buffer());
    let level_bytes = match *page {
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len)
        }
        _ if !is_optional => 0,
        Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
            u32::from_le_bytes(data.bytes(4)?.try_into().ok()?).into()
        }
        // The older encoding has a bit for each row.
        _ => page.num_values().div_ceil(8).into(),
    };
    data.bytes(level_bytes)?;
    Some(data)
}

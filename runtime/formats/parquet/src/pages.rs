//! Gives a column's pages, each checked before the `parquet` crate decodes it.
//!
//! Brotli is undone here, because the crate's own support for it also builds the large encoder.

use std::io::Read;
use std::sync::Arc;

use brotli_decompressor::Decompressor;
use bytes::Bytes;
use mnc_formats::BUFFER_BYTES;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::claims;

pub struct Pages {
    stored: SerializedPageReader<Bytes>,
    /// If the pages are in Brotli, the most bytes that one may hold.
    brotli_limit: Option<u64>,
    /// The stored pages that are still to come.
    unread: Bytes,
    codec: Compression,
    is_optional: bool,
    rows: usize,
}

impl Pages {
    pub fn of(file: &Bytes, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Pages> {
        let is_brotli = matches!(chunk.compression(), Compression::BROTLI(_));
        let size = chunk.uncompressed_size().clamp(0, i32::MAX.into()) as u64;
        let codec = if is_brotli { Compression::UNCOMPRESSED } else { chunk.compression() };
        let chunk = chunk.clone().into_builder().set_compression(codec).build()?;
        let stored = SerializedPageReader::new(Arc::new(file.clone()), &chunk, rows, None)?;
        let (start, length) = chunk.byte_range();
        let mut unread = file.slice(file.len().min(start as usize)..);
        unread.truncate(length as usize);
        let is_optional = chunk.column_descr().max_def_level() > 0;
        Ok(Pages {
            stored,
            brotli_limit: is_brotli.then_some(size),
            unread,
            codec,
            is_optional,
            rows,
        })
    }
}

fn expand(page: &mut Page, limit: u64) -> Result<()> {
    // The levels of a version 2 page are not compressed.
    let (bytes, levels) = match page {
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
    };
    let (levels, compressed) = bytes.split_at(levels.min(bytes.len()));
    let mut expanded = levels.to_vec();
    if !compressed.is_empty() {
        Decompressor::new(compressed, BUFFER_BYTES).take(limit + 1).read_to_end(&mut expanded)?;
    }
    if expanded.len() as u64 > limit {
        return Err(ParquetError::General("a page is larger than its column".to_owned()));
    }
    *bytes = expanded.into();
    Ok(())
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        claims::check_size(&mut self.unread, self.codec).map_err(ParquetError::General)?;
        let mut page = self.stored.get_next_page()?;
        if let (Some(page), Some(limit)) = (&mut page, self.brotli_limit) {
            expand(page, limit)?;
        }
        if let Some(page) = &page {
            claims::check_counts(page, self.is_optional, self.rows)
                .map_err(ParquetError::General)?;
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

//! Checks each page before the `parquet` crate decodes it.

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};

pub struct CheckedPages(pub Box<dyn PageReader>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.0.get_next_page()? {
            // The decoder fills memory for every value claimed, and only then looks for them.
            Some(Page::DictionaryPage { buf, num_values, .. })
                if num_values as usize > buf.len() =>
            {
                let bytes = buf.len();
                let claim = format!("a dictionary of {bytes} bytes claims {num_values} values");
                Err(ParquetError::General(claim))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

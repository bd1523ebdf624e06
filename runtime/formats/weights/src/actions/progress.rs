//! A bar on stderr that follows the bytes read. It shows only on a terminal, and is erased at the
//! end.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(stage: &'static str, bytes: u64) -> Progress {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>3}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Progress(ProgressBar::new(bytes).with_style(style).with_message(stage))
    }

    pub fn open(&self, path: &Path) -> Result<Counted<File>, String> {
        let file = File::open(path).map_err(|error| format!("cannot read: {error}"))?;
        Ok(self.count(file))
    }

    pub fn count<R>(&self, source: R) -> Counted<R> {
        Counted { source, bar: self.0.clone() }
    }
}

/// Unlike indicatif's own wrapper, it leaves the bar alone on a seek.
pub struct Counted<R> {
    source: R,
    bar: ProgressBar,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        self.source.read(to).inspect(|&bytes| self.bar.inc(bytes as u64))
    }
}

impl<R: Seek> Seek for Counted<R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.source.seek(position)
    }
}

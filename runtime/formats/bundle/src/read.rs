//! Reads a bundle in place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use mnc_formats::{read_all, unreadable, write_atomically};
use sha2::{Digest, Sha256};

use crate::manifest::{self, Entry, Manifest, Role};
use crate::{MAGIC, TRAILER_BYTES};

pub struct Bundle {
    file: File,
    manifest: Manifest,
    manifest_text: Vec<u8>,
}

/// A range of a file, with a position of its own.
struct Window<'a> {
    file: &'a File,
    start: u64,
    length: u64,
    position: u64,
}

impl Bundle {
    /// Checks the manifest and every hash. Gives `None` for a file that does not end as a bundle.
    pub fn open(file: File) -> Result<Option<Bundle>, String> {
        let range =
            |start, length| read_all(&mut Window { file: &file, start, length, position: 0 });
        let length = file.metadata().map_err(unreadable)?.len();
        let Some(end) = length.checked_sub(TRAILER_BYTES as u64) else { return Ok(None) };
        let trailer = range(end, TRAILER_BYTES as u64)?;
        let Some((size, digest)) = trailer.strip_suffix(MAGIC).and_then(<[u8]>::split_first_chunk)
        else {
            return Ok(None);
        };
        let size = u64::from_le_bytes(*size).min(end).min(manifest::MOST_BYTES);
        let manifest_text = range(end - size, size)?;
        if *Sha256::digest(&manifest_text) != *digest {
            return Err("the bundle is damaged: its manifest does not match its hash".to_owned());
        }
        let manifest = Manifest::parse(&manifest_text)?;
        let total =
            manifest.entries.iter().try_fold(size, |total, entry| total.checked_add(entry.bytes));
        if total != Some(end) {
            return Err("the bundle is damaged: its length is not the manifest's".to_owned());
        }
        let bundle = Bundle { file, manifest, manifest_text };
        for (entry, mut window) in bundle.entries() {
            if !entry.matches(&mut window).map_err(unreadable)? {
                return Err(format!(
                    "the bundle is damaged: {} does not match its hash",
                    title(entry)
                ));
            }
        }
        Ok(Some(bundle))
    }

    pub fn check_platform(&self) -> Result<(), String> {
        let (built, here) = (&self.manifest.platform, manifest::platform());
        if *built == here { Ok(()) } else { Err(format!("the bundle is for {built}, not {here}")) }
    }

    pub fn script_sha256(&self) -> &str {
        &self.manifest.script_sha256
    }

    /// The data file that the program knows by this path.
    pub fn data<'a>(&'a self, path: &str) -> Option<impl Read + Seek + use<'a>> {
        let found =
            self.entries().find(|(entry, _)| entry.role == Role::Data && entry.path == path);
        found.map(|(_, window)| window)
    }

    pub fn listing(&self) -> String {
        let Manifest { mnc, platform, entries, .. } = &self.manifest;
        let line =
            |entry: &Entry| format!("{}  {:>12}  {}\n", entry.sha256, entry.bytes, title(entry));
        let lines: String = entries.iter().map(line).collect();
        format!("bundle built by mnc {mnc} for {platform}; every hash holds\n{lines}")
    }

    /// Replaces no file that holds something else. Gives the verdict to print.
    pub fn extract(&self, folder: &Path) -> Result<String, String> {
        let saved = || {
            let entries = self.entries();
            entries.filter_map(|(entry, window)| {
                Some((folder.join(entry.saved_as.as_ref()?), entry, window))
            })
        };
        for (path, entry, _) in saved() {
            match File::open(&path).and_then(|mut file| entry.matches(&mut file)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Ok(true) => {}
                _ => return Err(in_the_way(&path)),
            }
        }
        let manifest = folder.join(manifest::FILE_NAME);
        if fs::read(&manifest).is_ok_and(|found| found != self.manifest_text) {
            return Err(in_the_way(&manifest));
        }
        saved().try_for_each(|(path, _, mut window)| save(&path, &mut window))?;
        save(&manifest, &mut self.manifest_text.as_slice())?;
        Ok(format!("bundle: {} file(s) extracted to {}\n", saved().count(), folder.display()))
    }

    fn entries(&self) -> impl Iterator<Item = (&Entry, Window<'_>)> {
        self.manifest.entries.iter().scan(0, |end, entry| {
            let window = Window { file: &self.file, start: *end, length: entry.bytes, position: 0 };
            *end += entry.bytes;
            Some((entry, window))
        })
    }
}

fn in_the_way(path: &Path) -> String {
    format!("{} is in the way; use another folder", path.display())
}

fn title(entry: &Entry) -> String {
    match entry.role {
        Role::Runner => "the runner".to_owned(),
        Role::Script => format!("{} (the script)", entry.path),
        Role::Library => format!("{} (a library)", entry.path),
        Role::Constant => format!("{} (constants)", entry.path),
        Role::Data => entry.path.clone(),
    }
}

fn save(path: &Path, content: &mut dyn Read) -> Result<(), String> {
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| write_atomically(path, |file| io::copy(content, file).map(drop)))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.length.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let offset = self.start + self.position.min(self.length);
        let count = self.file.read_at(&mut buffer[..wanted], offset)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Window<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

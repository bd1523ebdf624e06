mod dqt;
mod gguf;
mod ingest;
mod npy;
mod pack;
mod quantize;
mod safetensors;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use mnc_formats::Loaded;
use mnc_graph::Scale;
use serde_json::json;

use crate::dqt::Reader;

fn scale(places: u32) -> Scale {
    Scale { places, lowest: i64::MIN, highest: i64::MAX }
}

fn golden(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("golden").join(name)).unwrap()
}

/// A name, a dtype, a shape and the bytes.
type Entry<'a> = (&'a str, &'a str, &'a [usize], Vec<u8>);

fn floats<'a>(name: &'a str, shape: &'a [usize], values: &[f32]) -> Entry<'a> {
    (name, "F32", shape, bytes_of(values))
}

fn bytes_of<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

fn shard(entries: &[Entry]) -> Vec<u8> {
    let (mut header, mut data) = (json!({}), Vec::<u8>::new());
    for (name, dtype, shape, bytes) in entries {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
        data.extend(bytes);
    }
    let header = header.to_string();
    [&header.len().to_le_bytes(), header.as_bytes(), &data].concat()
}

/// The same bytes with one piece of text in place of another that is as long.
fn edited(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    let mut bytes = bytes.to_vec();
    bytes[start..][..old.len()].copy_from_slice(new.as_bytes());
    bytes
}

/// Every file that differs from this one by a byte.
fn flips(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..bytes.len()).flat_map(move |position| {
        [1, 2, 4, 8, 16, 32, 64, 128, 255].map(|mask| {
            let mut flipped = bytes.to_vec();
            flipped[position] ^= mask;
            flipped
        })
    })
}

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, words: &str) {
    let Err(message) = result else { panic!("accepted, and should say: {words}") };
    assert!(message.contains(words), "{message}");
}

#[track_caller]
fn assert_noted(notes: &[String], words: &str) {
    assert!(notes.iter().any(|note| note.contains(words)), "{notes:#?}");
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for (name, bytes) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), bytes).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn open(&self, name: &str) -> File {
        File::open(self.path(name)).unwrap()
    }

    /// Reads a `.dqt` or a safetensors file.
    fn load(&self, file: &str, name: &str, places: u32) -> Loaded {
        let loaded = if file.ends_with(".dqt") {
            Reader::open(Box::new(self.open(file))).unwrap().read(name, places)
        } else {
            crate::safetensors::read(&mut self.open(file), name, scale(places))
        };
        loaded.unwrap()
    }

    fn values(&self, file: &str, name: &str, places: u32) -> Vec<i32> {
        self.load(file, name, places).tensor.data().to_vec()
    }

    fn listing(&self, file: &str) -> String {
        crate::inspect(&mut self.open(file)).unwrap().unwrap()
    }
}

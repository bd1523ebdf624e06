//! `tokens()` and `spm()`, with the sidecar files that they name.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use mnc_formats::{Loaded, unreadable, write_atomically};
use mnc_graph::Format;
use mnc_host::parts::{Reading, Writing};
use mnc_tokens::{Document, Vocabulary, spm};

use crate::foreign;

/// The first source to name a missing sidecar creates it, and later ones find it frozen.
pub fn read_words(mut reading: Reading) -> Result<Loaded, String> {
    let Format::Tokens { vocabulary: sidecar, most } = reading.format else {
        foreign(reading.format)
    };
    let document = Document::read(&mut reading.source, *most)?;
    let Some(path) = sidecar else {
        let vocabulary = document.vocabulary();
        reading.shelf.vocabulary = Some(vocabulary.to_bytes()?);
        return document.encode(&vocabulary);
    };
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => create_sidecar(&document, path),
        opened => document.encode(&read_sidecar(path, opened)?),
    }
}

fn create_sidecar(document: &Document, path: &str) -> Result<Loaded, String> {
    let vocabulary = document.vocabulary();
    let (bytes, count) = (vocabulary.to_bytes()?, vocabulary.words().len());
    write_atomically(Path::new(path), |file| file.write_all(&bytes))
        .map_err(|error| format!("E030: cannot write the vocabulary {path}: {error}"))?;
    let mut loaded = document.encode(&vocabulary)?;
    loaded.notes.push(format!("created the vocabulary {path}, of {count} word(s)"));
    Ok(loaded)
}

fn read_sidecar(path: &str, opened: io::Result<File>) -> Result<Vocabulary, String> {
    let vocabulary = opened.map_err(unreadable).and_then(|mut file| Vocabulary::read(&mut file));
    vocabulary.map_err(|reason| format!("E030: the vocabulary {path}: {reason}"))
}

pub fn write_words(writing: &Writing, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let (format, _) = writing.items[0];
    let Format::Tokens { vocabulary: sidecar, .. } = format else { foreign(format) };
    let vocabulary = match (sidecar, writing.vocabulary) {
        (Some(path), _) => read_sidecar(path, File::open(path)),
        (None, Some(mut bytes)) => Vocabulary::read(&mut bytes),
        (None, None) => Err("E031: this run read no text, and so has no vocabulary; name a .mnv \
                             sidecar in tokens(\"path\", \"vocabulary\")"
            .to_owned()),
    };
    let note = vocabulary.map_err(io::Error::other)?.decode(writing.tensor()?.data(), out)?;
    Ok(Vec::from_iter(note))
}

pub fn read_pieces(mut reading: Reading) -> Result<Loaded, String> {
    let Format::Spm { model: path, most } = reading.format else { foreign(reading.format) };
    let model =
        File::open(path).map_err(unreadable).and_then(|mut file| spm::Model::read(&mut file));
    let model = model.map_err(|reason| format!("E034: the model {path}: {reason}"))?;
    model.encode(&mut reading.source, *most).map_err(|reason| format!("E034: {reason}"))
}

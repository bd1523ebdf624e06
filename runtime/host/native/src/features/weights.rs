//! Files of tensors, and the `tensor::` actions.

use std::collections::btree_map::Entry;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mnc_formats::Loaded;
use mnc_graph::{Action, Container, Format};
use mnc_host::hooks::{Reading, Writing};
use mnc_weights::actions::{self, PackOptions};
use mnc_weights::{dqt, npy, safetensors};

use super::foreign;

pub fn read_npy(mut reading: Reading) -> Result<Loaded, String> {
    npy::read(&mut *reading.source, reading.scale)
}

pub fn write_npy(writing: &Writing, out: &mut dyn Write) -> io::Result<Vec<String>> {
    npy::write(writing.tensor()?, out)?;
    let places = writing.places;
    let note = (places > 0).then(|| format!("written as stored integers, at scale 10^-{places}"));
    Ok(Vec::from_iter(note))
}

pub fn read_safetensors(mut reading: Reading) -> Result<Loaded, String> {
    match reading.format {
        Format::Safetensors { tensor } => {
            safetensors::read(&mut *reading.source, tensor, reading.scale)
        }
        Format::Packed { tensor } => safetensors::read_packed(&mut *reading.source, tensor),
        other => foreign(other),
    }
}

/// Opening checks the whole file, so that is done once for all the inputs that read it.
pub fn read_dqt(Reading { source, path, format, scale, shelf }: Reading) -> Result<Loaded, String> {
    let Format::Dqt { tensor } = format else { foreign(format) };
    let opened = match shelf.opened.entry(path.to_owned()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(Box::new(dqt::Reader::open(source)?)),
    };
    let reader: &mut dqt::Reader = opened.downcast_mut().ok_or("it is open as another format")?;
    reader.read(tensor, scale.places)
}

pub fn write_dqt(writing: &Writing, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let mut tensors = Vec::new();
    for (format, value) in writing.items {
        let Format::Dqt { tensor } = format else { foreign(format) };
        tensors.push((tensor.as_str(), value.tensor()?));
    }
    Ok(vec![dqt::write(&tensors, writing.places, out)?])
}

pub fn perform(action: &Action) -> Result<Vec<String>, String> {
    let path = Path::new;
    match action {
        Action::Ingestion { source, target, places, container } => {
            let container = match container {
                Container::Safetensors => actions::Container::Safetensors,
                Container::Dqt => actions::Container::Dqt,
            };
            actions::ingest(path(source), path(target), *places, container)
        }
        Action::Quantize { recipe, target, verifies } => {
            actions::quantize(path(recipe), path(target), *verifies)
        }
        &Action::Pack { ref source, ref target, bits, transposes, packs_all } => {
            let options = PackOptions {
                bits: bits.map(u32::from),
                transpose: transposes,
                pack_all: packs_all,
            };
            actions::pack(path(source), path(target), options)
        }
        Action::Profile { source } => actions::profile(path(source)),
        Action::Provision(_) => unreachable!("the client of model workers performs it"),
    }
}

/// Those that can be found now, whether or not the action would succeed.
pub fn files_read_by(action: &Action) -> Vec<PathBuf> {
    match action {
        Action::Ingestion { source, .. }
        | Action::Pack { source, .. }
        | Action::Profile { source } => actions::weight_files(Path::new(source)),
        Action::Quantize { recipe, .. } => actions::recipe_files(Path::new(recipe)),
        Action::Provision(provision) => vec![provision.path.clone().into()],
    }
}

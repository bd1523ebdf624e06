//! `tensor::ingestion`: every float as an exact integer, at one decimal scale.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use ::safetensors::Dtype;
use mnc_descriptors::packed::Width;
use mnc_formats::Rewindable;

use super::progress::Progress;
use super::results::Results;
use super::sources::{Accepted, Source, Sources};
use super::survey::{Extent, copy, scaled, write_scaled};
use super::{Fault, buffered};
use crate::dqt::{self, Description};
use crate::element::Element;
use crate::inspect::Format;
use crate::safetensors::header::Header;
use crate::stored::{Meaning, Stored};
use crate::{gguf, npy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Safetensors,
    Dqt,
}

const ACCEPTED: Accepted = Accepted { names: "safetensors, .npy or gguf", read: read_header };

/// The scale is the most decimal places that any value needs, and `extra_places` more.
pub fn ingest(
    source: &Path,
    target: &Path,
    extra_places: u32,
    container: Container,
) -> Result<Vec<String>, String> {
    run(source, target, extra_places, container)
        .map_err(|reason| format!("tensor::ingestion: {reason}"))
}

fn run(
    source: &Path,
    target: &Path,
    extra_places: u32,
    container: Container,
) -> Result<Vec<String>, String> {
    let mut sources = Sources::find(source, Some(target), &ACCEPTED)?;
    let extension = if container == Container::Dqt { "dqt" } else { "safetensors" };
    let targets = sources.targets(target, extension)?;
    for source in &mut sources.files {
        arrange(source, container).map_err(|reason| source.about(&reason))?;
    }
    let (scale, scale_note) = choose_scale(&sources, extra_places, container)?;
    let mut notes: Vec<_> = sources.notes.iter().map(|note| format!("ingestion {note}")).collect();
    notes.push(scale_note);

    let progress = Progress::new("tensor::ingestion writes", sources.bytes());
    let mut results = Results::default();
    for (source, target) in sources.files.iter().zip(&targets) {
        let written = results.add(target, |file| {
            buffered(file, |out| match container {
                Container::Safetensors => write_safetensors(source, scale, &progress, out),
                Container::Dqt => write_dqt(source, scale, &progress, out),
            })
        })?;
        notes.extend(receipt(source, target, extension, written));
    }
    results.commit()?;
    Ok(notes)
}

fn read_header(format: Format, path: &Path, file: &mut File) -> Option<Result<Header, String>> {
    let tensors = match format {
        Format::Safetensors => return Some(Header::read(file)),
        Format::Gguf => gguf::tensors(file),
        Format::Npy => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            npy::array(file).map(|stored| vec![Stored { name, ..stored }])
        }
        Format::Dqt | Format::Zip => return None,
    };
    Some(tensors.map(|tensors| Header { tensors, ..Header::default() }))
}

/// Puts the tensors in the order of the result, and checks the names that they will have.
fn arrange(source: &mut Source, container: Container) -> Result<(), String> {
    let tensors = &mut source.header.tensors;
    if container == Container::Safetensors {
        // The widest come first, so that every tensor is aligned.
        tensors
            .sort_by_cached_key(|it| (Reverse(twin(it, 0).element.unit_bytes()), it.name.clone()));
        return twin_header(source, 0).encode().map(drop);
    }
    tensors.sort_by_cached_key(|tensor| dqt_name(&tensor.name));
    if let Some(tensor) = tensors.iter().find(|tensor| !dqt::is_name(&dqt_name(&tensor.name))) {
        return Err(tensor.about(dqt::NAME_RULE));
    }
    match tensors.array_windows().find(|[a, b]| dqt_name(&a.name) == dqt_name(&b.name)) {
        Some([first, second]) => Err(second.about(&format!(
            "it and '{}' would both be named '{}' in a .dqt",
            first.name.escape_debug(),
            dqt_name(&first.name)
        ))),
        None => Ok(()),
    }
}

fn dqt_name(name: &str) -> String {
    name.bytes().map(|byte| if dqt::is_name_byte(byte) { byte.into() } else { '_' }).collect()
}

/// Reads every value, so that a refusal comes before anything is written.
fn choose_scale(
    sources: &Sources,
    extra_places: u32,
    container: Container,
) -> Result<(u16, String), String> {
    let progress = Progress::new("tensor::ingestion scans", sources.bytes());
    let mut extents = Vec::new();
    for source in &sources.files {
        let found = source.map_tensors(&progress, |tensor, file| scan(tensor, file, container))?;
        extents.extend(source.header.tensors.iter().zip(found));
    }
    let finest = extents.iter().max_by_key(|(_, extent)| extent.places);
    let largest = extents.iter().max_by(|(_, a), (_, b)| a.greatest.compare_magnitude(b.greatest));
    let places = finest.map_or(0, |(_, extent)| extent.places);
    let greatest = largest.map(|(_, extent)| extent.greatest).unwrap_or_default();
    let wanted = places.saturating_add(extra_places);
    let Some(scale) = (Extent { greatest, places }).scale(wanted) else {
        let [finest, largest] =
            [finest, largest].map(|found| found.map_or("", |(it, _)| &it.name).escape_debug());
        return Err(format!(
            "the value {greatest} of '{largest}' leaves int64 at the scale 10^-{wanted}: \
             '{finest}' needs {places} decimal places, and quantres adds {extra_places}. \
             tensor::quantize and tensor::pack round instead"
        ));
    };
    let reals = extents.iter().filter(|(tensor, _)| tensor.holds_reals());
    let (files, values) = (sources.files.len(), reals.map(|(it, _)| it.count()).sum::<usize>());
    let note = format!(
        "ingestion scale: 10^-{scale} per unit ({places} precision places + {extra_places} \
         quantres zeros), {files} file(s), {values} float value(s), max |value| {greatest}"
    );
    Ok((scale, note))
}

fn scan(
    tensor: &Stored,
    file: &mut dyn Rewindable,
    container: Container,
) -> Result<Extent, String> {
    if tensor.holds_reals() {
        return Extent::of(tensor, file);
    }
    if container == Container::Dqt && tensor.element.is(Dtype::U64) {
        tensor.for_each_integer(file, |index, integer| narrowed(index, integer).map(drop))?;
    }
    Ok(Extent::default())
}

fn narrowed(index: usize, integer: i128) -> Result<i64, String> {
    i64::try_from(integer).map_err(|_| format!("element {index} is {integer}, which leaves int64"))
}

/// What a tensor becomes in a safetensors file.
fn twin(tensor: &Stored, scale: u16) -> Stored {
    let mut twin = tensor.clone();
    if tensor.holds_reals() {
        (twin.element, twin.meaning) = (Element::Plain(Dtype::I64), Meaning::Scaled(scale));
    }
    twin
}

fn twin_header(source: &Source, scale: u16) -> Header {
    let tensors = source.header.tensors.iter().map(|tensor| twin(tensor, scale)).collect();
    Header { tensors, metadata: source.header.metadata.clone(), is_result: true }
}

fn write_safetensors(
    source: &Source,
    scale: u16,
    progress: &Progress,
    out: &mut dyn Write,
) -> Result<u64, Fault> {
    let header = twin_header(source, scale);
    let start = header.encode()?;
    out.write_all(&start)?;
    source.for_each_tensor(progress, |_, tensor, file| {
        if tensor.holds_reals() {
            write_scaled(tensor, file, scale, out)
        } else {
            copy(tensor, file, out)
        }
    })?;
    Ok(start.len() as u64 + header.tensors.iter().map(Stored::bytes).sum::<u64>())
}

fn write_dqt(
    source: &Source,
    scale: u16,
    progress: &Progress,
    out: &mut dyn Write,
) -> Result<u64, Fault> {
    let mut writer = dqt::Writer::new(out)?;
    source.for_each_tensor(progress, |_, tensor, file| {
        let (name, shape) = (&dqt_name(&tensor.name), &tensor.shape);
        let digest = if tensor.holds_reals() {
            writer.add(Description { name, shape, width: Width::Bits64, scale }, |tiles| {
                tensor.for_each_real(file, |_, real| Ok(tiles.push(scaled(real, scale)?)?))
            })
        } else {
            let width = signed_width(tensor.element);
            writer.add(Description { name, shape, width, scale: 0 }, |tiles| {
                tensor.for_each_integer(file, |index, it| Ok(tiles.push(narrowed(index, it)?)?))
            })
        };
        digest.map(drop)
    })?;
    Ok(writer.finish(dqt::CREATOR.to_owned(), BTreeMap::new())?)
}

/// The narrowest width that holds an integer type.
fn signed_width(element: Element) -> Width {
    match element {
        Element::Plain(Dtype::BOOL | Dtype::I8) => Width::Bits8,
        Element::Plain(Dtype::U8 | Dtype::I16) => Width::Bits16,
        Element::Plain(Dtype::U16 | Dtype::I32) => Width::Bits32,
        _ => Width::Bits64,
    }
}

fn receipt(source: &Source, target: &Path, kind: &str, written: u64) -> [String; 2] {
    let (tensors, before) = (&source.header.tensors, source.bytes());
    let twin: u64 = tensors.iter().map(|tensor| twin(tensor, 0).bytes()).sum();
    let [of_source, of_twin] = [before, twin].map(|bytes| 100 * written / bytes.max(1));
    [
        format!(
            "ingestion wrote '{}' ({} tensors): source {before} B, I64-safetensors equivalent \
             {twin} B, {kind} {written} B",
            target.display(),
            tensors.len()
        ),
        format!(
            "ingestion {kind} receipt: {written} B written = {of_source}% of the source, \
             {of_twin}% of the I64-safetensors equivalent"
        ),
    ]
}

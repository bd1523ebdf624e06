//! `tensor::quantize`: rounds float weights to a scale for each tensor, as a recipe says.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use ::safetensors::Dtype;
use mnc_formats::Rewindable;
use mnc_ops::shape::Shown;
use sha2::{Digest, Sha256};

use super::progress::Progress;
use super::recipe::{Recipe, Wanted};
use super::results::Results;
use super::sources::check_not_sources;
use super::{Fault, about_file, buffered};
use crate::dqt::{self, Description};
use crate::element::Element;
use crate::safetensors::header::Header;
use crate::stored::Stored;
use crate::{about_tensor, checked_shape, hexadecimal, unknown_tensor, unreadable};

/// With `verify`, the file is read back before it replaces `target`.
pub fn quantize(recipe: &Path, target: &Path, verify: bool) -> Result<Vec<String>, String> {
    let mut passes_bound = false;
    run(recipe, target, verify, &mut passes_bound).map_err(|reason| {
        format!("tensor::quantize: {}: {reason}", if passes_bound { "E033" } else { "E032" })
    })
}

/// One tensor of the result, and where its values lie.
struct Step<'a> {
    name: &'a str,
    wanted: &'a Wanted,
    path: &'a Path,
    stored: Stored,
}

fn run(
    recipe_path: &Path,
    target: &Path,
    verify: bool,
    passes_bound: &mut bool,
) -> Result<Vec<String>, String> {
    let recipe = Recipe::read(recipe_path).map_err(|reason| about_file(recipe_path, &reason))?;
    let source = recipe.source.safetensors.as_path();
    let header = open(source).and_then(|mut file| Header::read(&mut file));
    let header = header.map_err(|reason| about_file(source, &reason))?;
    let steps = plan(&recipe, &header)?;
    let paths = steps.iter().map(|step| step.path);
    check_not_sources(&[target], paths.chain([recipe_path, source]))?;
    check_pin(source, recipe.source.sha256.as_deref())?;
    for step in steps.iter().filter(|step| step.wanted.from.is_some()) {
        check_pin(step.path, step.wanted.sha256.as_deref())?;
    }

    let mut results = Results::default();
    let (bytes, digest) = results.add(target, |file| {
        let mut hashed = Hashed { out: file, digest: Sha256::new() };
        let (bytes, digests) =
            buffered(&mut hashed, |out| write(&recipe, &steps, passes_bound, out))?;
        if verify {
            read_back(file, bytes, &digests).map_err(|reason| about_file(target, &reason))?;
        }
        Ok((bytes, hashed.digest.finalize()))
    })?;
    results.commit()?;

    let taken = steps.iter().filter(|step| step.wanted.from.is_none()).count();
    let left_out = header.tensors.len().saturating_sub(taken);
    let notes = [
        (left_out > 0)
            .then(|| format!("left out {left_out} tensor(s) that the recipe does not name")),
        verify.then(|| "read the file back, and every tensor's digest holds".to_owned()),
        Some(format!("wrote '{}': {} tensor(s), {bytes} bytes", target.display(), steps.len())),
        Some(format!("sha256 {}", hexadecimal(&digest))),
    ];
    Ok(notes.into_iter().flatten().map(|note| format!("quantize {note}")).collect())
}

/// Opening a pipe could wait for ever, and its bytes could not be read twice.
fn open(path: &Path) -> Result<File, String> {
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err("this is not a regular file".to_owned());
    }
    File::open(path).map_err(unreadable)
}

fn plan<'a>(recipe: &'a Recipe, header: &Header) -> Result<Vec<Step<'a>>, String> {
    let source = recipe.source.safetensors.as_path();
    let mut by_name: BTreeMap<&str, Vec<&Stored>> = BTreeMap::new();
    for tensor in &header.tensors {
        let name = tensor.name.strip_prefix(&recipe.source.strip_prefix).unwrap_or(&tensor.name);
        by_name.entry(name).or_default().push(tensor);
    }
    let find = |name: &str, wanted: &Wanted| {
        let about = |reason: String| about_tensor(name, &reason);
        let shape = checked_shape(wanted.shape.iter().copied()).map_err(about)?;
        if let Some(path) = &wanted.from {
            let table = Stored::new(name.to_owned(), shape, Element::Plain(Dtype::I32), 0);
            let length = open(path)?.metadata().map_err(unreadable)?.len();
            if length != table.bytes() {
                let (shape, bytes) = (Shown(&table.shape), table.bytes());
                return Err(about(format!(
                    "{shape} needs {bytes} bytes, and the file has {length}"
                )));
            }
            return Ok(table);
        }
        match by_name.get(name).map(Vec::as_slice) {
            None => Err(unknown_tensor(name, by_name.keys().copied())),
            Some(&[found]) if !recipe.source.admits(found.element) => {
                let (found, dtype) = (found.element, recipe.source.dtype);
                Err(about(format!("its type is {found}, and the recipe says {dtype}")))
            }
            Some(&[found]) if found.shape != shape => {
                let (found, shape) = (Shown(&found.shape), Shown(&shape));
                Err(about(format!("its shape is {found}, and the recipe says {shape}")))
            }
            Some(&[found]) => Ok(found.clone()),
            Some(_) => Err(about("two tensors have this name once the prefix is gone".to_owned())),
        }
    };
    let steps = recipe.tensors.iter().map(|(name, wanted)| {
        let path = wanted.from.as_deref().unwrap_or(source);
        let stored = find(name, wanted).map_err(|reason| about_file(path, &reason))?;
        Ok(Step { name, wanted, path, stored })
    });
    steps.collect()
}

fn check_pin(path: &Path, pin: Option<&str>) -> Result<(), String> {
    let Some(pin) = pin else { return Ok(()) };
    let checked = open(path).and_then(|file| {
        let length = file.metadata().map_err(unreadable)?.len();
        let (progress, mut digest) =
            (Progress::new("tensor::quantize hashes", length), Sha256::new());
        io::copy(&mut progress.count(file), &mut digest).map_err(unreadable)?;
        compare(&digest.finalize(), pin)
    });
    checked.map_err(|reason| about_file(path, &reason))
}

fn compare(digest: &[u8], pin: &str) -> Result<(), String> {
    let found = hexadecimal(digest);
    let differs = || format!("its SHA-256 is {found}, and the recipe pins {pin:?}");
    found.eq_ignore_ascii_case(pin).then_some(()).ok_or_else(differs)
}

/// Returns the size of the file, and each tensor's digest.
fn write(
    recipe: &Recipe,
    steps: &[Step],
    passes_bound: &mut bool,
    out: &mut dyn Write,
) -> Result<(u64, Vec<[u8; 32]>), Fault> {
    let total = steps.iter().map(|step| step.stored.bytes()).sum();
    let progress = Progress::new("tensor::quantize writes", total);
    let (mut writer, mut digests) = (dqt::Writer::new(out)?, Vec::new());
    for step @ Step { name, wanted, path, stored } in steps {
        let place = |reason: &str| about_file(path, &about_tensor(name, reason));
        let mut file = progress.open(path).map_err(|reason| place(&reason))?;
        let (scale, bound, width) = (wanted.scale, recipe.bound, recipe.width);
        let digest =
            writer.add(Description { name, shape: &stored.shape, width, scale }, |tiles| {
                for_each_rounded(step, &mut file, |index, rounded| {
                    let refuse = |limit: String| {
                        Fault::Refused(format!(
                            "element {index} is {rounded} at scale {scale}, {limit}"
                        ))
                    };
                    // The casts saturate.
                    if rounded.abs() as u128 > bound.into() {
                        *passes_bound = true;
                        return Err(refuse(format!("past the bound {bound}")));
                    }
                    match i64::try_from(rounded as i128) {
                        Ok(value) if tiles.holds(value) => Ok(tiles.push(value)?),
                        _ => Err(refuse(format!("past the logical_width {}", width.bits()))),
                    }
                })
            });
        let digest = digest.map_err(|fault| fault.within(place))?;
        if let (None, Some(pin)) = (&wanted.from, &wanted.sha256) {
            compare(&digest, pin).map_err(|reason| place(&reason))?;
        }
        digests.push(digest);
    }
    let creator = recipe.creator.as_deref().unwrap_or(dqt::CREATOR).to_owned();
    Ok((writer.finish(creator, recipe.user.clone())?, digests))
}

/// Passes each index, and the whole number that is to be stored there.
fn for_each_rounded(
    Step { wanted, stored, .. }: &Step,
    file: &mut dyn Rewindable,
    mut each: impl FnMut(usize, f64) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let Some(widen) = stored.element.widening() else {
        return stored.for_each_integer(file, |index, value| each(index, f64::from(value as i32)));
    };
    let (factor, mut index) = (10_u128.pow(wanted.scale.into()) as f64, 0);
    stored.for_each_chunk(file, &mut |bytes| {
        for float in bytes.chunks_exact(stored.element.unit_bytes()).map(widen) {
            if !float.is_finite() {
                return Err(stored.not_finite(index).into());
            }
            // The recipe's rule, in which the addition rounds too. `round` would differ.
            let scaled = f64::from(float) * factor;
            each(index, (scaled.abs() + 0.5).floor().copysign(scaled))?;
            index += 1;
        }
        Ok(())
    })
}

fn read_back(file: &File, bytes: u64, digests: &[[u8; 32]]) -> Result<(), String> {
    // Opening and decoding each read the whole file.
    let progress = Progress::new("tensor::quantize verifies", 2 * bytes);
    let found = dqt::Reader::open(Box::new(progress.count(file)))
        .and_then(|mut reader| reader.check_digests())
        .map_err(|reason| format!("it cannot be read back: {reason}"))?;
    if found == digests { Ok(()) } else { Err("it reads back with other values".to_owned()) }
}

struct Hashed<'a> {
    out: &'a File,
    digest: Sha256,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&written| self.digest.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

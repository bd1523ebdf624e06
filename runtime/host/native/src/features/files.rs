//! The formats whose file is one tensor: images, Parquet tables and models.

use std::io::{self, Write};

use mnc_formats::{Loaded, read_all};
use mnc_graph::ImageKind;
use mnc_host::hooks::{Reading, Writing};
use mnc_ops::shape::Shown;

pub fn read_image(mut reading: Reading) -> Result<Loaded, String> {
    mnc_image::read(&mut *reading.source)
}

pub fn write_image(writing: &Writing, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let kind = ImageKind::of(writing.path).ok_or_else(|| io::Error::other(ImageKind::RULE))?;
    mnc_image::write(writing.tensor()?, kind, out).map(|()| Vec::new())
}

pub fn read_parquet(mut reading: Reading) -> Result<Loaded, String> {
    mnc_parquet::read(&mut *reading.source, reading.scale)
}

pub fn read_model(mut reading: Reading) -> Result<Loaded, String> {
    let bytes = read_all(&mut reading.source)?;
    let slots: Vec<i32> =
        mnc_ml::file::decode(&bytes).map_err(|fault| format!("the file {fault}"))?;
    Loaded::new(&[slots.len() as i64], slots, Vec::new())
}

pub fn write_model(writing: &Writing, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let tensor = writing.tensor()?;
    if tensor.shape().len() != 1 {
        let shape = Shown(tensor.shape());
        return Err(io::Error::other(format!("a model has rank 1, and this value is {shape}")));
    }
    let words = mnc_ml::file::encode(tensor.data());
    let mut words = words.map_err(|fault| io::Error::other(format!("the value {fault}")))?;
    words.try_for_each(|word| out.write_all(&word)).map(|()| Vec::new())
}

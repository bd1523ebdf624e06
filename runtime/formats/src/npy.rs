//! NumPy's array files. Floats cross the decimal boundary, and integers are stored values.

use std::fmt::{LowerExp, Write};
use std::io::{BufReader, ErrorKind};

use mnc_graph::Scale;
use mnc_ops::shape;
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use crate::decimal::{Encoder, Real};
use crate::{BUFFER_BYTES, Loaded, Rewindable, reserve, subscripts, too_large};

type Array<'a> = NpyFile<BufReader<&'a mut dyn Rewindable>>;

pub fn read(source: &mut dyn Rewindable, scale: Scale) -> Result<Loaded, String> {
    let array = NpyFile::new(BufReader::with_capacity(BUFFER_BYTES, source))
        .map_err(|error| format!("not a .npy file: {error}"))?;
    let narrow = |&length: &u64| i64::try_from(length).unwrap_or(i64::MAX);
    let shape: Vec<_> = array.shape().iter().map(narrow).collect();
    if !shape::within_limit(&shape) {
        return Err(too_large(&shape));
    }
    let element = match array.dtype() {
        DType::Plain(element) => Some((element.type_char(), element.size_field())),
        _ => None,
    };
    match element {
        Some((TypeChar::Bool, 1)) => integers::<bool>(array, &shape),
        Some((TypeChar::Int, 1)) => integers::<i8>(array, &shape),
        Some((TypeChar::Int, 2)) => integers::<i16>(array, &shape),
        Some((TypeChar::Int, 4)) => integers::<i32>(array, &shape),
        Some((TypeChar::Int, 8)) => integers::<i64>(array, &shape),
        Some((TypeChar::Uint, 1)) => integers::<u8>(array, &shape),
        Some((TypeChar::Uint, 2)) => integers::<u16>(array, &shape),
        Some((TypeChar::Uint, 4)) => integers::<u32>(array, &shape),
        Some((TypeChar::Uint, 8)) => integers::<u64>(array, &shape),
        Some((TypeChar::Float, 4)) => floats::<f32>(array, &shape, scale),
        Some((TypeChar::Float, 8)) => floats::<f64>(array, &shape, scale),
        _ => Err(format!(
            "its dtype is {}; save it as bool, an integer type, float32 or float64",
            array.dtype().descr()
        )),
    }
}

/// Integers wrap, as literals do.
fn integers<T: Deserialize + Into<i128>>(array: Array, shape: &[i64]) -> Result<Loaded, String> {
    let mut wrapped = 0;
    let data = convert(array, shape, |element: T| {
        let wide: i128 = element.into();
        wrapped += u64::from(i32::try_from(wide).is_err());
        Ok(wide as i32)
    })?;
    let note = (wrapped > 0).then(|| format!("{wrapped} value(s) wrapped to int32"));
    Loaded::new(shape, data, Vec::from_iter(note))
}

/// A float stands for the shortest decimal that reads back as it, which is what Rust prints.
fn floats<T: Deserialize + LowerExp>(
    array: Array,
    shape: &[i64],
    scale: Scale,
) -> Result<Loaded, String> {
    let (mut encoder, mut text) = (Encoder::new(scale), String::new());
    let data = convert(array, shape, |element: T| {
        text.clear();
        write!(text, "{element:e}").expect("a string accepts any text");
        let real = Real::parse(text.as_bytes()).ok_or_else(|| format!("is {text}"))?;
        encoder.encode(real).map_err(|fault| format!("is {text}, which {fault}"))
    })?;
    Loaded::new(shape, data, Vec::from_iter(encoder.note()))
}

/// Gives the elements in row-major order. Memory grows with the data, not with the header's claim.
fn convert<T: Deserialize>(
    array: Array,
    shape: &[i64],
    mut store: impl FnMut(T) -> Result<i32, String>,
) -> Result<Vec<i32>, String> {
    let (order, mut data) = (array.order(), Vec::new());
    for element in array.data().map_err(|error| error.to_string())? {
        let element = element.map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                format!("the file ends after {} of {} elements", data.len(), shape::count(shape))
            }
            _ => error.to_string(),
        })?;
        let stored = store(element).map_err(|fault| {
            format!("the element{} {fault}", subscripts(&coordinates(data.len(), shape, order)))
        })?;
        reserve(&mut data, 1)?;
        data.push(stored);
    }
    match order {
        Order::C => Ok(data),
        Order::Fortran => to_row_major(&data, shape),
    }
}

fn coordinates(mut position: usize, shape: &[i64], order: Order) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for step in 0..shape.len() {
        let axis = if order == Order::Fortran { step } else { shape.len() - 1 - step };
        let length = shape[axis] as usize;
        (coordinates[axis], position) = (position % length, position / length);
    }
    coordinates
}

fn to_row_major(column_major: &[i32], shape: &[i64]) -> Result<Vec<i32>, String> {
    let mut data = Vec::new();
    reserve(&mut data, column_major.len())?;
    data.extend((0..column_major.len()).map(|element| {
        let reverse = |(rest, position): (usize, usize), &length: &i64| {
            let length = length as usize;
            (rest / length, position * length + rest % length)
        };
        column_major[shape.iter().rev().fold((element, 0), reverse).1]
    }));
    Ok(data)
}

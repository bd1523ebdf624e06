//! Parses the argument of one `--in`.

use std::num::IntErrorKind;

use mnc_graph::Tensor;
use mnc_ops::shape::{self, Shown};

pub enum Assigned<'a> {
    Value(Tensor),
    File(&'a str),
}

/// Gives the input's name and what it is assigned, or the reason why the text is malformed.
pub fn parse(text: &str) -> Result<(&str, Assigned<'_>), String> {
    let Some((name, value)) = text.split_once('=') else {
        return Err("expected NAME=INT, NAME=2x2:1,2,3,4 or NAME=@FILE".to_owned());
    };
    let assigned = match (value.strip_prefix('@'), value.split_once(':')) {
        (Some(""), _) => return Err("expected a path after '@'".to_owned()),
        (Some(path), _) => Assigned::File(path),
        (None, Some((dimensions, values))) => Assigned::Value(tensor(dimensions, values)?),
        (None, None) => Assigned::Value(Tensor::scalar(scalar(name, value)?)),
    };
    Ok((name, assigned))
}

fn scalar(name: &str, text: &str) -> Result<i32, String> {
    let is_numeric = |character: char| character.is_ascii_digit() || "+-., ".contains(character);
    stored(text).map_err(|reason| match text.split(',').count() {
        _ if !text.chars().all(is_numeric) => format!("{reason}; for a file, write {name}=@FILE"),
        1 => reason,
        count => format!("a tensor needs its shape first, as in {name}={count}:..."),
    })
}

fn tensor(dimensions: &str, values: &str) -> Result<Tensor, String> {
    let dimension = |text: &str| {
        let length = text.trim().parse().ok().filter(|&length: &i64| length > 0);
        length.ok_or_else(|| format!("the dimension '{text}' is not a positive integer"))
    };
    let shape = dimensions.split('x').map(dimension).collect::<Result<Vec<_>, _>>()?;
    let data = values.split(',').map(stored).collect::<Result<Vec<_>, _>>()?;
    let given = data.len();
    Tensor::new(shape.clone(), data).ok_or_else(|| {
        let (shown, needed) = (Shown(&shape), shape::count(&shape));
        format!("the shape {shown} needs {needed} value(s), but {given} follow")
    })
}

fn stored(text: &str) -> Result<i32, String> {
    let digits = text.trim().trim_start_matches(['+', '-']);
    let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit());
    text.trim().parse::<i32>().map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow if is_whole => {
            format!("'{text}' is outside int32, which is {}..{}", i32::MIN, i32::MAX)
        }
        _ if digits.contains('.') && digits.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("'{text}' is not a stored integer; --inputs takes real numbers")
        }
        _ => format!("'{text}' is not an integer"),
    })
}

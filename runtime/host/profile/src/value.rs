//! The value of a descriptor's field, and how it prints.

use std::fmt::{self, Display};

/// A real this near to an integer is that integer.
const INTEGER_DISTANCE: f64 = 1e-12;
const JSON_DIGITS: usize = 17;
const REPORT_DIGITS: usize = 4;

pub type Fields = Vec<(&'static str, Value)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// The field is left out.
    Absent,
    Bool(bool),
    Integer(i128),
    Real(f64),
    Text(String),
    List(Vec<Value>),
    Object(Fields),
}

/// Lists fields, and converts each value.
macro_rules! fields {
    ($($name:ident: $value:expr),* $(,)?) => {
        vec![$((stringify!($name), $crate::value::Value::from($value))),*]
    };
}
pub(crate) use fields;

macro_rules! conversions {
    ($($from:ty => $convert:expr,)*) => {
        $(impl From<$from> for Value {
            fn from(value: $from) -> Value {
                ($convert)(value)
            }
        })*
    };
}

conversions! {
    bool => Value::Bool,
    usize => |count| Value::Integer(count as i128),
    i64 => |integer: i64| Value::Integer(integer.into()),
    f64 => Value::Real,
    &str => |text: &str| Value::Text(text.into()),
    String => Value::Text,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Absent, T::into)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Json,
    Report,
}

impl Value {
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::List(items.into_iter().map(T::into).collect())
    }

    pub fn shown(&self, style: Style) -> impl Display {
        fmt::from_fn(move |f| self.write(style, f))
    }

    fn write(&self, style: Style, f: &mut fmt::Formatter) -> fmt::Result {
        let is_json = style == Style::Json;
        let comma = |position| match (position, style) {
            (0, _) => "",
            (_, Style::Json) => ",",
            (_, Style::Report) => ", ",
        };
        match self {
            Value::Absent => f.write_str("null"),
            Value::Bool(truth) => truth.fmt(f),
            Value::Integer(integer) => integer.fmt(f),
            &Value::Real(real) => match as_integer(real) {
                Some(integer) => integer.fmt(f),
                None if !real.is_finite() && is_json => f.write_str("null"),
                None if !real.is_finite() => real.fmt(f),
                None => {
                    f.write_str(&general(real, if is_json { JSON_DIGITS } else { REPORT_DIGITS }))
                }
            },
            Value::Text(text) if is_json => serde_json::Value::from(text.as_str()).fmt(f),
            Value::Text(text) => text.fmt(f),
            Value::List(items) => {
                f.write_str("[")?;
                for (position, item) in items.iter().enumerate() {
                    write!(f, "{}{}", comma(position), item.shown(style))?;
                }
                f.write_str("]")
            }
            Value::Object(fields) => {
                f.write_str("{")?;
                for (position, (name, value)) in present(fields).enumerate() {
                    let (comma, value) = (comma(position), value.shown(style));
                    match style {
                        Style::Json => write!(f, r#"{comma}"{name}":{value}"#)?,
                        Style::Report => write!(f, "{comma}{name}: {value}")?,
                    }
                }
                f.write_str("}")
            }
        }
    }
}

pub fn present(fields: &Fields) -> impl Iterator<Item = &(&'static str, Value)> {
    fields.iter().filter(|(_, value)| *value != Value::Absent)
}

/// Past 17 digits a real is written with an exponent instead.
fn as_integer(real: f64) -> Option<i64> {
    let nearest = libm::round(real);
    ((real - nearest).abs() <= INTEGER_DISTANCE && real.abs() < 1e17).then_some(nearest as i64)
}

/// A finite real as C's `%.{digits}g` prints it.
pub fn general(real: f64, digits: usize) -> String {
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
            .to_owned()
    };
    let scientific = format!("{real:.*e}", digits - 1);
    let (fraction, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("an exponent is an integer");
    if (-4..digits as i32).contains(&exponent) {
        trimmed(&format!("{real:.*}", (digits as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trimmed(fraction))
    }
}

//! Dotted paths: one field of a descriptor as a tensor.

use mnc_graph::Tensor;
use mnc_linalg::TIER_2_SIDE;
use mnc_linalg::matrix::Matrix;

use crate::analysis::{Analysis, planes};
use crate::groups::{GROUPS, Group};
use crate::spectrum::Eigenvalue;
use crate::value::{Fields, Style, Value, fields};

/// The path is given without the value's name. The planes of a rank-3 value have to agree on the field.
pub fn field(value: &Tensor, path: &[String]) -> Result<Tensor, String> {
    let (field, mut planes) = (Field::at(path)?, planes(value)?);
    planes.dedup_by_key(|plane| plane.data);
    let read = |plane: Matrix| field.read(&Analysis::of(plane)?);
    let (name, first) = (field.name, read(planes[0])?);
    for &plane in &planes[1..] {
        if read(plane)? != first {
            return Err(format!("the planes differ in {name}; slice one out first"));
        }
    }
    let narrow = |item: &Value| {
        let stored = match *item {
            Value::Bool(truth) => Some(truth.into()),
            Value::Integer(integer) => i32::try_from(integer).ok(),
            _ => None,
        };
        stored.ok_or_else(|| {
            format!("{name} is {}, which does not fit int32", first.shown(Style::Report))
        })
    };
    let Value::List(items) = &first else { return narrow(&first).map(Tensor::scalar) };
    let data = items.iter().map(narrow).collect::<Result<_, _>>()?;
    Ok(Tensor::new(vec![items.len() as i64], data).expect("the shape is the list's length"))
}

/// A field that a path may name.
#[derive(Clone, Copy)]
pub struct Field {
    group: Group,
    pub name: &'static str,
}

impl Field {
    fn at(mut path: &[String]) -> Result<Field, String> {
        while path.len() > 1 && path[0] == "properties" {
            path = &path[1..];
        }
        match path {
            [name] => Field::named(name),
            [group, name] => match Field::named(name)? {
                field if field.group.0 == group => Ok(field),
                field => Err(format!("{name} is in the group {}, not {group}", field.group.0)),
            },
            _ => Err(format!(
                "'{}' is not a field of a profile, or a group and a field",
                path.join(".")
            )),
        }
    }

    pub fn named(name: &str) -> Result<Field, String> {
        let (sample, mut known) = (sample()?, Vec::new());
        for group in GROUPS {
            for (other, value) in path_fields(group, &sample) {
                let is_excluded = matches!(other, "condition_number" | "computed");
                match (other == name, as_integers(&value).is_some() && !is_excluded) {
                    (true, true) => return Ok(Field { group, name: other }),
                    (true, false) => {
                        return Err(format!("{name} is not an integer field of a profile"));
                    }
                    (false, is_known) => known.extend(is_known.then_some(other)),
                }
            }
        }
        let nearest = mnc_graph::nearest(name, known);
        let hint = nearest.map(|other| format!("; did you mean '{other}'?")).unwrap_or_default();
        Err(format!("a profile has no integer field '{name}'{hint}"))
    }

    /// Gives a boolean, an integer, or a list of integers.
    pub fn read(self, analysis: &Analysis) -> Result<Value, String> {
        let (name, Matrix { rows, cols, .. }) = (self.name, analysis.matrix);
        let not_square = || format!("a {rows} x {cols} matrix is not square, so it has no {name}");
        let absent = || match (rows == cols, analysis.is_computed()) {
            (true, true) => {
                format!("{name} is unknown: the spectrum is undetermined, and may be complex")
            }
            (false, _) if rows.max(cols) <= TIER_2_SIDE || name == "order" => not_square(),
            _ => format!("{name} is not computed above {TIER_2_SIDE} x {TIER_2_SIDE}"),
        };
        if name == "determinant" {
            return match analysis.properties.determinant {
                Some(exact) => Ok(Value::Integer(exact)),
                None if rows == cols => Err("the determinant is too large to be exact".into()),
                None => Err(not_square()),
            };
        }
        // An irrational eigenvalue can round to a whole binary64.
        let is_irrational = |radius: Option<f64>| {
            let counts = |each: &&Eigenvalue| radius.is_none_or(|size| each.value.abs() == size);
            analysis.spectrum().distinct.iter().filter(counts).any(|each| !each.is_exact)
        };
        let found = path_fields(self.group, analysis).into_iter().find(|&(other, _)| other == name);
        match found.map_or(Value::Absent, |(_, value)| value) {
            Value::Absent => Err(absent()),
            Value::List(items) if items.is_empty() => Err(absent()),
            value
                if match value {
                    Value::Real(radius) => is_irrational(Some(radius)),
                    _ => {
                        matches!(name, "eigenvalues" | "distinct_eigenvalues")
                            && is_irrational(None)
                    }
                } =>
            {
                let shown = value.shown(Style::Report);
                Err(format!("{name} is only about {shown}, and a path takes only integers"))
            }
            value => Ok(as_integers(&value).expect("a path names only fields of numbers")),
        }
    }
}

/// A matrix whose descriptor lacks no field, and so tells each one's name and type.
pub fn sample() -> Result<Analysis<'static>, String> {
    Analysis::of(Matrix { data: &[1], rows: 1, cols: 1 })
}

/// A group's fields, with flat forms in place of those that nest.
fn path_fields((group, fields_of): Group, analysis: &Analysis) -> Fields {
    let mut fields = fields_of(analysis);
    if group == "structure" {
        let zeros = analysis.properties.structure.zeros();
        fields.extend(fields! { sparsity_num: zeros, sparsity_den: analysis.matrix.data.len() });
    } else if group == "spectral" {
        let spectrum = analysis.spectrum();
        let distinct = || spectrum.distinct.iter();
        fields.retain(|&(name, _)| name != "determined");
        fields.extend(fields! {
            spectrum_determined: spectrum.is_determined(),
            eigenvalues_exact: spectrum.is_exact(),
            distinct_eigenvalues: Value::list(distinct().map(|eigenvalue| eigenvalue.value)),
            algebraic_multiplicities: Value::list(distinct().map(Eigenvalue::algebraic)),
            geometric_multiplicities: Value::list(distinct().map(Eigenvalue::geometric)),
            jordan_block_sizes: Value::list(spectrum.blocks().map(|(_, size)| size)),
            jordan_block_count: spectrum.is_determined().then(|| spectrum.blocks().count()),
        });
    }
    fields
}

fn as_integers(value: &Value) -> Option<Value> {
    match value {
        Value::Bool(_) | Value::Integer(_) => Some(value.clone()),
        &Value::Real(real) => (real == libm::trunc(real)).then_some(Value::Integer(real as i128)),
        Value::List(items) => items.iter().map(as_integers).collect::<Option<_>>().map(Value::List),
        Value::Absent | Value::Text(_) | Value::Object(_) => None,
    }
}

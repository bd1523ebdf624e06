//! The keys of a `synth`, checked for their names and types.

use mnc_graph::Requirement;

use crate::path::{Field, sample};
use crate::value::Value;

/// The matrix is built, profiled and stored while the program compiles.
const MOST_ELEMENTS: usize = 1 << 22;

#[derive(Default)]
pub struct Request {
    pub rows: usize,
    pub cols: usize,
    pub depth: Option<usize>,
    pub diagonal_value: Option<i32>,
    pub off_diagonal_value: Option<i32>,
    /// In the order given.
    pub eigenvalues: Option<Vec<i32>>,
    /// What each field of the profile has to be.
    pub checks: Vec<(Field, Value)>,
}

impl Request {
    pub fn parse(settings: &[(String, Requirement)]) -> Result<Request, String> {
        let mut request = Request::default();
        for (key, setting) in settings {
            request.add(key, setting).map_err(|cause| format!("synth: {cause}"))?;
        }
        let order = request.count("order").or(request.eigenvalues.as_ref().map(Vec::len));
        let (rows, cols) = (request.count("rows").or(order), request.count("cols").or(order));
        (request.rows, request.cols) = (rows.or(cols).zip(cols.or(rows)))
            .ok_or("synth needs a size: give order, rows and cols, or eigenvalues")?;
        let depth = request.depth.unwrap_or(1);
        match request.rows.saturating_mul(request.cols).saturating_mul(depth) {
            0 => Err("synth: order, rows, cols and depth are at least 1".into()),
            1..=MOST_ELEMENTS => Ok(request),
            _ => Err(format!("synth: the size passes the limit of {MOST_ELEMENTS} elements")),
        }
    }

    fn add(&mut self, key: &str, setting: &Requirement) -> Result<(), String> {
        let element = |value: i64| {
            i32::try_from(value).map_err(|_| format!("{value} in {key} does not fit int32"))
        };
        match (key, setting) {
            ("depth", &Requirement::Integer(depth)) => {
                self.depth = Some(depth.try_into().unwrap_or(0))
            }
            ("diagonal_value", &Requirement::Integer(value)) => {
                self.diagonal_value = Some(element(value)?)
            }
            ("off_diagonal_value", &Requirement::Integer(value)) => {
                self.off_diagonal_value = Some(element(value)?);
            }
            ("depth" | "diagonal_value" | "off_diagonal_value", _) => {
                return Err(format!("{key} takes an integer"));
            }
            ("eigenvalues", Requirement::List(values)) => {
                self.eigenvalues =
                    Some(values.iter().copied().map(element).collect::<Result<_, _>>()?);
                let mut ascending = values.clone();
                ascending.sort_unstable();
                self.checks.push((Field::named(key)?, Value::list(ascending)));
            }
            _ => {
                let (field, wanted) = check(key, setting)?;
                if self.wanted(field.name).is_some() {
                    return Err(format!(
                        "{} is given twice; keep the one that is meant",
                        field.name
                    ));
                }
                self.checks.push((field, wanted));
            }
        }
        Ok(())
    }

    fn wanted(&self, name: &str) -> Option<&Value> {
        self.checks.iter().find(|(field, _)| field.name == name).map(|(_, value)| value)
    }

    pub fn wants(&self, name: &str) -> bool {
        self.wanted(name) == Some(&Value::Bool(true))
    }

    pub fn wants_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.wants(name))
    }

    pub fn forbids(&self, name: &str) -> bool {
        self.wanted(name) == Some(&Value::Bool(false))
    }

    /// A negative one counts as 0, and then fails its check.
    pub fn count(&self, name: &str) -> Option<usize> {
        match self.wanted(name)? {
            &Value::Integer(count) => Some(count.try_into().unwrap_or(0)),
            _ => None,
        }
    }

    pub fn wants_defective(&self) -> bool {
        self.wants_any(&["is_defective", "is_nilpotent"]) || self.forbids("is_diagonalizable")
    }

    pub fn wants_diagonalizable(&self) -> bool {
        self.wants("is_diagonalizable") || self.forbids("is_defective")
    }

    pub fn wants_symmetric(&self) -> bool {
        self.wants_any(&["is_symmetric", "is_positive_definite"])
    }
}

fn check(key: &str, setting: &Requirement) -> Result<(Field, Value), String> {
    let advice = |unknown| {
        let own = mnc_graph::nearest(key, ["depth", "diagonal_value", "off_diagonal_value"]);
        own.map_or(unknown, |own| format!("there is no key '{key}'; did you mean '{own}'?"))
    };
    let field = Field::named(key)
        .or_else(|unknown| Field::named(&format!("is_{key}")).map_err(|_| advice(unknown)))?;
    let wanted = match (field.read(&sample()?)?, setting) {
        (Value::Bool(_), &Requirement::Boolean(truth)) => truth.into(),
        (Value::Bool(_), &Requirement::Integer(bit @ (0 | 1))) => (bit == 1).into(),
        (Value::Bool(_), _) => return Err(format!("{key} takes true or false")),
        (Value::List(_), Requirement::List(values)) => Value::list(values.iter().copied()),
        (Value::List(_), _) => return Err(format!("{key} takes a list")),
        (_, &Requirement::Integer(integer)) => integer.into(),
        _ => return Err(format!("{key} takes an integer")),
    };
    Ok((field, wanted))
}

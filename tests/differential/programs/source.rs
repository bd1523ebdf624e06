//! Writes a sample as Maned source, and its inputs as flags.

use std::fmt::{self, Display};

use mnc_graph::Tensor;
use mnc_ops::{Key, OpKind, shape};

use super::sample::{Form, Name, Sample, Statement, Term};

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

fn names<'a>(names: impl IntoIterator<Item = &'a Name>, separator: &str) -> String {
    joined(names.into_iter().map(|&name| Term::Name(name)), separator)
}

fn literal(shape: &[i64], data: &[i32]) -> String {
    let Some((_, inner)) = shape.split_first() else { return data[0].to_string() };
    let rows = data.chunks(shape::count(inner) as usize).map(|row| literal(inner, row));
    format!("[{}]", joined(rows, ", "))
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (op, operands) = match self {
            Term::Name(name) => return write!(f, "v{name}"),
            Term::Literal(value) => return f.write_str(&literal(value.shape(), value.data())),
            Term::Apply(op, operands) => (op, operands),
        };
        match &operands[..] {
            [left, right] if left == right => write!(f, "{left} dup")?,
            [left @ Term::Literal(_), right] => write!(f, "{right} {left} swap")?,
            _ => f.write_str(&joined(operands, " "))?,
        }
        if op.kind.results() > 1 {
            return write!(f, " {}_{}", op.kind.name(), op.get(Key::Output));
        }
        let is_fit = op.kind.fitted_algorithm().is_some();
        let fields = op.parameters().map(|(key, value)| format!("{}: {value}", key.name()));
        let algorithm = is_fit.then(|| format!("algorithm: {}", op.kind.name()));
        let fields = joined(fields.chain(algorithm), ", ");
        if !fields.is_empty() {
            write!(f, " {{{fields}}}")?;
        }
        write!(f, " {}", op.kind.spellings().last().unwrap_or(&"ml_fit"))
    }
}

/// An op with several results ends its statement, so a term calls a flow for the one that it wants.
fn result_flows(text: &str) -> String {
    let flow = |kind: OpKind, output: usize| {
        let (name, op) = (format!("{}_{output}", kind.name()), kind.name());
        let (operands, targets) =
            (Vec::from_iter(0..kind.arity()), Vec::from_iter(100..=100 + output));
        let body = format!("{} {op} {} =", names(&operands, " "), names(&targets, ", "));
        let head = format!("calc::lambda_flow {name}({})", names(&operands, ", "));
        text.contains(&name).then(|| format!("{head} {{ {body} }} return v{};\n", 100 + output))
    };
    let several = OpKind::ALL.iter().filter(|kind| kind.results() > 1);
    several
        .flat_map(|&kind| (0..kind.results()).filter_map(move |output| flow(kind, output)))
        .collect()
}

impl Statement {
    /// The lines of the flow's body, and the helper that they call.
    fn written(&self) -> (String, String) {
        let Statement { name, term, form } = self;
        let call = |decorator: &str, parameters: &[Name], body: &str| {
            let (operands, parameters) = (names(parameters, " "), names(parameters, ", "));
            let opening = format!("{decorator}calc::lambda_flow h{name}({parameters})");
            (
                format!("{operands} h{name} v{name} ="),
                format!("{opening} {{ {body} r = }} return r;\n"),
            )
        };
        match *form {
            Form::Plain => (format!("{term} v{name} ="), String::new()),
            Form::Call => call("", &Vec::from_iter(term.names()), &term.to_string()),
            Form::Loop { passes, carried, is_recursive: true } => {
                let others = Vec::from_iter(term.names().into_iter().filter(|&it| it != carried));
                let body = format!("{term} {} h{name}", names(&others, " "));
                call(&format!("@unroll({passes}) "), &[&[carried], &others[..]].concat(), &body)
            }
            Form::Loop { passes, carried, is_recursive: false } => {
                let step = term.replacing(carried, &Term::Name(*name));
                let lines =
                    format!("v{carried} v{name} =\nrepeat({passes}):\n{step} v{name} =\nend");
                (lines, String::new())
            }
        }
    }
}

impl Sample {
    pub fn source(&self) -> String {
        let (body, helpers): (Vec<_>, String) =
            self.statements.iter().map(Statement::written).unzip();
        let helpers = result_flows(&(body.concat() + &helpers)) + &helpers;
        let Sample { places, bounds: [lowest, highest], .. } = self;
        format!(
            "mnd::quantmax={highest}; mnd::quantmin={lowest}; mnd::quantres={places};\n\
             {helpers}calc::lambda_flow f({}) {{\n{}\n}} return {};\n",
            names(self.inputs.keys(), ", "),
            body.join("\n"),
            names(&self.returns, ", ")
        )
    }

    pub fn flags(&self) -> String {
        let flag = |(name, value): (&Name, &Tensor)| {
            let colon = if value.shape().is_empty() { "" } else { ":" };
            format!(
                "--in v{name}={}{colon}{}",
                joined(value.shape(), "x"),
                joined(value.data(), ",")
            )
        };
        joined(self.inputs.iter().map(flag), " ")
    }
}

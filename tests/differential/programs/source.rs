//! Writes a sample as Maned source, and its inputs as flags.

use std::fmt::{self, Display};

use mnc_graph::Tensor;
use mnc_ops::{Holds, Key, OpKind, shape};

use super::sample::{Form, Name, Sample, Scan, Statement, Term};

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
        let is_fit = op.kind.fitted_algorithm().is_some();
        let fields = op.parameters().filter(|(key, _)| *key != Key::Output);
        let fields = fields.map(|(key, value)| format!("{}: {value}", key.name()));
        let algorithm = is_fit.then(|| format!("algorithm: {}", op.kind.name()));
        let fields = joined(fields.chain(algorithm), ", ");
        if !fields.is_empty() {
            write!(f, " {{{fields}}}")?;
        }
        if op.kind.results() > 1 {
            return write!(f, " {}_{}", op.kind.name(), op.get(Key::Output));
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
        let keys = kind.keys().filter(|key| key.holds() != Holds::Internal).map(Key::name);
        let passed = joined(keys.clone().map(|key| format!("{key}: {key}")), ", ");
        let body =
            format!("{} {{{passed}}} {op} {} =", names(&operands, " "), names(&targets, ", "));
        let keys = joined(keys.map(|key| format!("{key}?")), ", ");
        let keys = if keys.is_empty() { keys } else { format!(", {{{keys}}}") };
        let head = format!("calc::lambda_flow {name}({}{keys})", names(&operands, ", "));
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
            Form::Scan(scan) => scan.written(*name, term),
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

impl Scan {
    fn written(self, name: Name, term: &Term) -> (String, String) {
        let (slice, series) = self.sliced.unzip();
        let is_fixed = |it: &Name| ![self.carried, slice].contains(&Some(*it));
        let fixed = Vec::from_iter(term.names().into_iter().filter(is_fixed));
        let [parameters, operands] = [slice, series].map(|middle| {
            Vec::from_iter(self.carried.into_iter().chain(middle).chain(fixed.clone()))
        });
        let is_second = self.carried.is_some() && self.stacks;
        let (returns, targets) =
            if is_second { ("r, r", format!("last{name}, ")) } else { ("r", String::new()) };
        let mut helpers = format!(
            "calc::lambda_flow h{name}({}) {{ {term} r = }} return {returns};\n",
            names(&parameters, ", ")
        );
        let steps =
            if slice.is_none() { format!(", steps: {}", self.steps) } else { String::new() };
        let (carry, all) = (u8::from(self.carried.is_some()), names(&operands, " "));
        let mut scan =
            format!("{all} {{flow: h{name}, carry: {carry}, fixed: {}{steps}}} scan", fixed.len());
        if self.is_nested {
            helpers += &format!(
                "calc::lambda_flow g{name}({}) {{ {scan} r = }} return r;\n",
                names(&operands, ", ")
            );
            scan = format!("{all} {{flow: g{name}, fixed: {}, steps: 2}} scan", operands.len() - 1);
        }
        (format!("{scan} {targets}v{name} ="), helpers)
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

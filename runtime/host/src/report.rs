//! Prints a run's results and writes its `out::` files, or prints the JSON reply in their place.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use mnc_formats::{BUFFER_BYTES, csv, decimal, json};
use mnc_graph::{Failure, Format, Output, Plan, Print, Step, Tensor};
use mnc_ops::shape::Shown;

use crate::{Inputs, OutputFlags, Results, write_atomically};

pub fn report(
    plan: &Plan,
    inputs: &Inputs,
    results: &Results,
    flags: &OutputFlags,
    out: &mut dyn Write,
) -> Result<(), Failure> {
    let paths = flags.paths(plan)?;
    let run = Run { plan, inputs, results };
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    if flags.json {
        let outputs = run.reply_outputs()?;
        let printed = json::write_reply(&outputs, &run.notes(), plan.scale.places, &mut out);
        return flush(printed.and_then(|()| out.write_all(b"\n")), &mut out)
            .map_err(Failure::Refused);
    }
    let mut faults = Vec::from_iter(flush(run.print(&mut out), &mut out).err());
    if let Some(reason) = &results.unprinted {
        // If stderr is closed, the results still stand.
        let _ = writeln!(io::stderr(), "warning: 'return(...)' prints no values: {reason}");
    }
    for (output, path) in plan.outputs.iter().zip(paths) {
        let announced = run
            .write(output, path)
            .and_then(|()| flush(writeln!(out, "out::{} -> {path}", output.name), &mut out));
        faults.extend(announced.err());
    }
    faults.dedup();
    if faults.is_empty() { Ok(()) } else { Err(Failure::Refused(faults.join("\nerror: "))) }
}

/// Flushing keeps the order when an `out::` goes to the same stream. A reader that has left, as
/// `head` does, is no failure.
fn flush(printed: io::Result<()>, out: &mut impl Write) -> Result<(), String> {
    match printed.and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot print the results: {error}"))
        }
        _ => Ok(()),
    }
}

fn print_value(label: &str, tensor: &Tensor, out: &mut impl Write) -> io::Result<()> {
    let (open, close) = if tensor.shape().is_empty() { ("", "") } else { ("[", "]") };
    write!(out, "{label} : {} = {open}", Shown(tensor.shape()))?;
    decimal::write_all(tensor.data(), 0, b", ", out)?;
    writeln!(out, "{close}")
}

struct Run<'a> {
    plan: &'a Plan,
    inputs: &'a Inputs,
    results: &'a Results,
}

impl<'a> Run<'a> {
    /// The scheduled flows in definition order, each with its returns.
    fn flows(&self) -> impl Iterator<Item = (&'a Step, &'a [Tensor])> {
        let steps = self.plan.steps.iter().zip(&self.results.steps);
        let flows = steps.filter(|(step, _)| step.is_listed());
        flows.filter_map(|(step, returns)| Some((step, returns.as_deref()?)))
    }

    fn notes(&self) -> Vec<String> {
        [&self.inputs.notes[..], &self.results.notes].concat()
    }

    fn produced(&self, output: &Output) -> Result<&'a Tensor, String> {
        let value = output.value.and_then(|wire| self.results.value(self.plan, self.inputs, wire));
        value.ok_or_else(|| {
            format!("out::{} was not produced: the flow that returns it did not run", output.name)
        })
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        for (step, returns) in self.flows() {
            writeln!(out, "flow '{}' outputs:", step.name)?;
            for (name, tensor) in step.returns.iter().zip(returns) {
                print_value(name, tensor, out)?;
            }
        }
        for print in &self.plan.prints {
            match print {
                Print::Line(text) => writeln!(out, "{text}")?,
                Print::Value { label, value } => {
                    if let Some(tensor) = self.results.value(self.plan, self.inputs, *value) {
                        print_value(label, tensor, out)?;
                    }
                }
            }
        }
        self.notes().iter().try_for_each(|note| writeln!(out, "note: {note}"))
    }

    fn write(&self, output: &Output, path: &str) -> Result<(), String> {
        let tensor = self.produced(output)?;
        let about = |reason: String| format!("out::{}: {reason}", output.name);
        let written = match output.format {
            Format::Csv { .. } => {
                let table = csv::Table::of(tensor).map_err(about)?;
                write_atomically(Path::new(path), |file| table.write(self.plan.scale.places, file))
            }
        };
        written.map_err(|error| about(format!("cannot write {path}: {error}")))
    }

    /// Each `out::` name once or, if there is none, each return.
    fn reply_outputs(&self) -> Result<Vec<(&'a str, &'a Tensor)>, Failure> {
        let mut outputs: Vec<(&str, &Tensor)> = Vec::new();
        let mut add = |name: &'a str, tensor| {
            if outputs.iter().all(|(listed, _)| *listed != name) {
                outputs.push((name, tensor));
            }
        };
        for output in &self.plan.outputs {
            add(&output.name, self.produced(output).map_err(Failure::Refused)?);
        }
        if self.plan.outputs.is_empty() {
            for (step, returns) in self.flows() {
                step.returns.iter().zip(returns).for_each(|(name, tensor)| add(name, tensor));
            }
        }
        Ok(outputs)
    }
}

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use mnc_graph::Output;

use super::*;
use crate::{Inputs, OutputFlags, Results, report};

/// Reports a run whose `out::` lines write these names into a folder.
fn report_to(
    out: &mut dyn Write,
    folder: &Path,
    names: &[&str],
    flags: &OutputFlags,
) -> Result<(), Failure> {
    let returns = ["count", "grid", "cube"];
    let steps = vec![
        step("in::x", &[], &["x"]),
        step("layer", &[], &returns),
        step("return::top", &[], &["print1"]),
    ];
    let mut plan = plan(vec![input("x", Some(Source::Initializer(0)))], steps);
    for &name in names {
        let returned = returns.iter().position(|&found| found == name);
        let value = returned.map(|position| Wire::Return { step: 1, position });
        let value = value.or((name == "x").then_some(Wire::Input(0)));
        let path = format!("{}/{name}.csv", folder.display());
        plan.outputs.push(Output {
            name: name.to_owned(),
            value,
            frame: None,
            format: csv(),
            path,
        });
    }
    let values = [Tensor::scalar(20), tensor(&[2, 2], &[19, -22, 0, 500]), tensor(&[1, 0, 2], &[])];
    let value = Wire::Return { step: 2, position: 0 };
    plan.prints =
        vec![Print::Value { label: "x 1 add".to_owned(), value }, Print::Line("done".to_owned())];
    let steps = [vec![tensor(&[1], &[7])], values.to_vec(), vec![tensor(&[1], &[8])]];
    let results = Results { steps: steps.map(Some).to_vec(), ..Results::default() };
    let inputs = Inputs { notes: strings(&["mind this"]), ..Inputs::of(vec![None]) };
    report(&plan, &inputs, &results, flags, out)
}

fn printed(folder: &Path, names: &[&str], flags: &OutputFlags) -> Result<String, Failure> {
    let mut out = Vec::new();
    report_to(&mut out, folder, names, flags)?;
    Ok(String::from_utf8(out).unwrap().replace(folder.to_str().unwrap(), "."))
}

fn redirecting(redirection: &str) -> OutputFlags {
    OutputFlags { redirections: strings(&[redirection]), ..Default::default() }
}

#[test]
fn results_come_first_then_prints_then_notes_then_files() {
    let folder = tempfile::tempdir().unwrap();
    let flags = redirecting(&format!("x={}/moved.csv", folder.path().display()));
    let expected = "\
flow 'layer' outputs:
count : scalar = 20
grid : [2x2] = [19, -22, 0, 500]
cube : [1x0x2] = []
x 1 add : [1] = [8]
done
note: mind this
out::grid -> ./grid.csv
out::x -> ./moved.csv
";
    assert_eq!(printed(folder.path(), &["grid", "x"], &flags).unwrap(), expected);
    let content = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(content("grid.csv"), "0.19,-0.22\n0.00,5.00\n");
    assert_eq!(content("moved.csv"), "0.07\n");
}

#[test]
fn every_write_is_tried_before_the_failures_are_reported() {
    let folder = tempfile::tempdir().unwrap();
    let flags = redirecting(&format!("grid={}/absent/grid.csv", folder.path().display()));
    let outcome = printed(folder.path(), &["cube", "skipped", "grid", "count"], &flags);
    for words in ["cube.csv: csv expects rank <= 2", "skipped was not produced", "absent/grid"] {
        assert_fails(outcome.clone(), 1, words);
    }
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(files), ["count.csv"]);
}

#[test]
fn json_is_all_that_is_printed_and_no_file_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let reply =
        |names| printed(folder.path(), names, &OutputFlags { json: true, ..Default::default() });
    let holding =
        |outputs| Ok(format!("{{\"outputs\":{{{outputs}}},\"notes\":[\"mind this\"]}}\n"));
    assert_eq!(reply(&["x", "cube"]), holding(r#""x":[0.07],"cube":[[]]"#));
    assert_eq!(
        reply(&[]),
        holding(r#""count":0.20,"grid":[[0.19,-0.22],[0.00,5.00]],"cube":[[]]"#)
    );
    assert_fails(reply(&["skipped"]), 1, "was not produced");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_bad_redirection_is_bad_usage() {
    let outcome = |redirection| printed(Path::new("unused"), &["grid"], &redirecting(redirection));
    assert_fails(outcome("gird=a.csv"), 2, "did you mean 'grid'?");
    assert_fails(outcome("grid="), 2, "expected NAME=PATH");
}

#[test]
fn a_closed_pipe_is_no_failure_and_the_files_are_still_written() {
    let (folder, flags) = (tempfile::tempdir().unwrap(), OutputFlags::default());
    let (_, mut closed) = io::pipe().unwrap();
    assert_eq!(report_to(&mut closed, folder.path(), &["count"], &flags), Ok(()));
    assert!(folder.path().join("count.csv").exists());
    let mut full: &mut [u8] = &mut [];
    assert_fails(report_to(&mut full, folder.path(), &[], &flags), 1, "cannot print the results");
}

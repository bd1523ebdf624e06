use std::fs;

use super::*;
use crate::{InputFlags, Inputs, gather, load};

fn load_with(inputs: &[Input], assignments: &[&str], json: &str) -> Result<Inputs, Failure> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json).unwrap();
    let flags =
        InputFlags { assignments: strings(assignments), json_file: Some(file.path().into()) };
    load(&plan(inputs.to_vec(), Vec::new()), &flags)
}

fn assign(text: &str) -> Result<Tensor, Failure> {
    Ok(load_with(&[input("mass", None)], &[text], "{}")?.values.remove(0).unwrap())
}

#[test]
fn assigned_integers_are_stored_values_within_int32() {
    assert_eq!(assign("mass=-70000"), Ok(Tensor::scalar(-70_000)));
    assert_eq!(assign("mass=2147483647"), Ok(Tensor::scalar(i32::MAX)));
    assert_eq!(assign("mass=2x1:-2147483648, 007"), Ok(tensor(&[2, 1], &[i32::MIN, 7])));
    for text in ["mass=2147483648", "mass=2:1,-2147483649", "mass=1:99999999999999999999"] {
        assert_fails(assign(text), 2, "is outside int32");
    }
}

#[test]
fn a_malformed_assignment_is_bad_usage() {
    for (text, words) in [
        ("mass", "expected NAME=INT"),
        ("mass=", "'' is not an integer"),
        ("mass=1.5", "--inputs takes real numbers"),
        ("mass=99999999999999999999x", "is not an integer"),
        ("mass=1,2,3", "mass=3:"),
        ("mass=data.csv", "mass=@FILE"),
        ("mass=@", "expected a path"),
        ("mass=0x2:1", "'0' is not a positive integer"),
        ("mass=2x2:1,2,3", "needs 4 value(s), but 3 follow"),
        ("mas=1", "did you mean 'mass'?"),
    ] {
        assert_fails(assign(text), 2, words);
    }
}

#[test]
fn the_last_assignment_beats_json_which_beats_the_default() {
    let absent = || Some(Source::File("absent.csv".to_owned()));
    let literal = Some(Source::Literal(Tensor::scalar(9)));
    let inputs = [input("a", absent()), input("b", absent()), input("c", literal)];
    let loaded = load_with(&inputs, &["a=@absent.csv", "a=2"], r#"{"a": 3, "b": 400}"#).unwrap();
    assert_eq!(loaded.values, [2, 10_000, 9].map(|value| Some(Tensor::scalar(value))));
    assert_eq!(loaded.notes, ["in 'b': 1 value(s) clamped to the quant range [-10000, 10000]"]);
}

#[test]
fn a_supplied_file_is_read_with_the_declared_selector() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "a,b\nx,1.5\n").unwrap();
    let inputs = [Input { format: Format::Csv { selector: "b".to_owned() }, ..input("x", None) }];
    let loaded = load_with(&inputs, &[&format!("x=@{}", file.path().display())], "{}").unwrap();
    assert_eq!(loaded.values, [Some(tensor(&[1, 1], &[150]))]);
}

#[test]
fn bad_data_is_refused_by_the_name_of_its_input() {
    let inputs = [input("x", None)];
    assert_fails(assign("mass=@absent.csv"), 1, "in 'mass': cannot read absent.csv");
    assert_fails(load_with(&inputs, &[], r#"{"x": true}"#), 1, "in 'x': 'true'");
    assert_fails(load_with(&inputs, &[], r#"{"other": 1}"#), 1, "no input named 'other'");
}

#[test]
fn a_frozen_input_cannot_be_supplied() {
    let inputs = [Input { is_frozen: true, is_needed: false, ..input("w", None) }];
    assert_fails(load_with(&inputs, &["w=1"], "{}"), 2, "'w' is frozen");
    assert_fails(load_with(&inputs, &[], r#"{"w": 1}"#), 2, "'w' is frozen");
}

#[test]
fn load_names_every_missing_input_and_gather_none() {
    let unneeded = Input { is_needed: false, ..input("b", Some(Source::File("absent".into()))) };
    let computed = input("c", Some(Source::Initializer(0)));
    let plan = plan(vec![input("a", None), unneeded, computed, input("d", None)], Vec::new());
    let flags = InputFlags::default();
    assert_fails(load(&plan, &flags), 1, "the inputs 'a', 'd'\n  supply one with --in a=3");
    assert_eq!(gather(&plan, &flags, |input| input.is_needed).unwrap().values, vec![None; 4]);
}

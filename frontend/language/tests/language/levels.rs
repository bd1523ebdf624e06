//! Denied and allowed warnings.

use mnc_language::{Levels, Script, Settings, Warnings};

use crate::{check_with, flow};

fn under(denied: &str, allowed: &str, body: &str) -> Script {
    let parse = |words: &str| words.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let levels = Levels { denied: parse(denied), allowed: parse(allowed) };
    check_with(&flow(body), Settings { levels, ..Settings::default() })
}

#[test]
fn a_code_outranks_all_warnings_and_denying_outranks_allowing() {
    for (denied, allowed, expected) in [
        ("", "", "warning W004, warning W106"),
        ("W004", "", "error W004, warning W106"),
        ("warnings", "", "error W004, error W106"),
        ("warnings", "w004", "error W106"),
        ("W106", "warnings", "error W106"),
        ("W004", "W004 W106", "error W004"),
        ("", "warnings", ""),
    ] {
        let script = under(denied, allowed, "a z =\na a mul a add y =");
        let found = script.diagnostics().iter();
        let found = found.map(|it| format!("{} {}", it.severity().name(), it.code().unwrap()));
        assert_eq!(Vec::from_iter(found).join(", "), expected);
        assert_eq!(script.has_errors(), expected.contains("error"));
        for only_flow in [None, Some("f")] {
            assert_eq!(script.compile(only_flow).is_err(), script.has_errors());
        }
    }
}

#[test]
fn allowed_warnings_crowd_out_no_other() {
    let body = "a y =\n".repeat(300) + "a 1 y =";
    assert_eq!(under("W103", "warnings", &body).diagnostics().len(), 1);
}

#[test]
fn no_error_can_be_allowed() {
    assert!(under("", "warnings", "b y =").has_errors());
    assert_eq!("E003".parse::<Warnings>(), Err("E003 is always an error".to_owned()));
    assert!("W005".parse::<Warnings>().is_err());
}

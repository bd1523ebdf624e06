//! The codes of diagnostics, and what `--deny` and `--allow` make of the warnings.

use std::fmt;
use std::str::FromStr;

macro_rules! codes {
    (errors: $($error:ident)*; warnings: $($warning:ident)*;) => {
        /// A code keeps its meaning for good. `docs/diagnostics.md` lists them.
        #[allow(clippy::upper_case_acronyms, reason = "each variant is spelled as it is printed")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($error,)* $($warning,)* }

        const ERRORS: &[Code] = &[$(Code::$error),*];
        const WARNINGS: &[Code] = &[$(Code::$warning),*];
    };
}

codes! {
    errors:
        E001 E002 E003 E004 E005 E006 E007 E008 E009 E010 E011 E012 E013 E014 E015 E016 E017 E019
        E020 E021 E022 E023 E024 E025 E028 E029 E031 E034 E035 E036
        E101 E102 E103 E104 E105 E106 E107 E108 E109 E110 ELIMIT EPARSE;
    warnings:
        W001 W002 W003 W004 W006 W007 W010 W011 W012 W013 W014
        W102 W103 W104 W105 W106 W107 WPARSE;
}

impl Code {
    pub fn all() -> impl Iterator<Item = Code> {
        ERRORS.iter().chain(WARNINGS).copied()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

/// Written as a warning's code, or as `warnings`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warnings {
    Of(Code),
    All,
}

impl FromStr for Warnings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_named = |code: &&Code| code.to_string().eq_ignore_ascii_case(text);
        match (WARNINGS.iter().find(is_named), ERRORS.iter().find(is_named)) {
            _ if text == "warnings" => Ok(Warnings::All),
            (Some(&code), _) => Ok(Warnings::Of(code)),
            (_, Some(code)) => Err(format!("{code} is always an error")),
            _ => {
                let codes = Vec::from_iter(WARNINGS.iter().map(Code::to_string));
                Err(format!("expected 'warnings' or one of {}", codes.join(", ")))
            }
        }
    }
}

/// Which warnings are errors, and which are not shown.
#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub denied: Vec<Warnings>,
    pub allowed: Vec<Warnings>,
}

impl Levels {
    /// `None` if the warning is allowed. A code outranks `warnings`, and then denying outranks allowing.
    pub(super) fn of_warning(&self, code: Option<Code>) -> Option<Severity> {
        for warnings in code.map(Warnings::Of).into_iter().chain([Warnings::All]) {
            if self.denied.contains(&warnings) {
                return Some(Severity::Error);
            } else if self.allowed.contains(&warnings) {
                return None;
            }
        }
        Some(Severity::Warning)
    }
}

//! Formatting changes no program's meaning and no comment, and a second pass changes nothing.

use std::fs;
use std::path::Path;

use mnc::Disk;
use mnc_language::syntax::format;
use mnc_language::{Script, Settings};
use tempfile::TempDir;

use crate::case::cases_about;
use crate::programs::{Palette, generate, seeds, setting};

/// The MLIR as it is emitted, which shows no locations, or the codes of the diagnostics.
fn meaning(path: &Path, text: &str) -> String {
    let settings = Settings { files: Some(&Disk), ..Settings::default() };
    let script = Script::check_with(path.to_str().unwrap(), text, settings);
    let mut meaning =
        format!("{:?}", Vec::from_iter(script.diagnostics().iter().map(|it| it.code())));
    if let Ok(program) = script.compile(None) {
        thread_local!(static CONTEXT: melior::Context = mnc_dialect::new_context());
        meaning += &CONTEXT.with(|context| {
            mnc_dialect::import(context, &program.flows, program.plan.overflow)
                .as_operation()
                .to_string()
        });
        meaning += &format!("{:?}{:?}", program.plan.prints, program.plan.devices);
    }
    meaning
}

/// Written apart from the lexer, so that the two cannot agree on a mistake.
fn comments(text: &str) -> Vec<&str> {
    let start = |line: &str| {
        let mut quote = None;
        line.find(|letter| {
            quote = match quote {
                None => Some(letter).filter(|it| "\"'".contains(*it)),
                Some(open) => Some(open).filter(|&it| it != letter),
            };
            letter == '#' && quote.is_none()
        })
    };
    text.lines().filter_map(|line| Some(&line[start(line)?..])).collect()
}

/// Gives the formatted text, if the text parses.
fn check(path: &Path, text: &str) -> Option<String> {
    let Ok(once) = format("p.mnd", text, false) else {
        assert!(Script::check("p.mnd", text).has_errors(), "{text}");
        return None;
    };
    assert_eq!(format("p.mnd", &once, false).as_ref(), Ok(&once), "{text}");
    assert_eq!(comments(&once), comments(text), "{text}");
    assert_eq!(meaning(path, &once), meaning(path, text), "{text}\n{once}");
    Some(once)
}

/// Also with a comment at the end of each line, and another below it.
fn check_with_comments(path: &Path, text: &str) -> bool {
    let remarked =
        String::from_iter(text.lines().map(|line| format!("{line} # after\n\n  # below \n")));
    check(path, &remarked);
    check(path, text).is_some()
}

#[test]
fn on_every_case() {
    let folder =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases")).unwrap();
    let files = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    let cases = cases_about(files.iter().map(|path| path.file_stem().unwrap().to_str().unwrap()));
    let formatted = cases.iter().filter(|case| {
        let folder = TempDir::new().unwrap();
        case.write_to(folder.path());
        check_with_comments(&folder.path().join("p.mnd"), &case.program)
    });
    assert!(10 * formatted.count() > 9 * cases.len());
}

#[test]
fn on_every_example_and_library() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for folder in ["examples", "frontend/language/std"].map(|folder| top.join(folder)) {
        let paths = Vec::from_iter(mnc_lsp::files_under(&folder, ".mnd").map(Result::unwrap));
        assert!(!paths.is_empty());
        for path in paths {
            let text = fs::read_to_string(&path).unwrap();
            assert!(check_with_comments(&path, &text));
            assert!(check(&path, &text) == Some(text), "run `mnc fmt {}`", path.display());
        }
    }
}

#[test]
fn on_generated_programs_however_they_are_spaced() {
    for (seed, mut rng) in seeds().take(setting("MNC_TEST_PROGRAMS", 100) as usize) {
        let (source, path) = (generate(&mut rng, Palette::ANY, None).source(), Path::new("p.mnd"));
        assert!(check_with_comments(path, &source), "seed {seed}");
        let untidy = String::from_iter(source.chars().map(|letter| match letter {
            ' ' => ["  ", "\t", " "][rng.usize(..3)].into(),
            '\n' => [" \r\n", "\n      "][rng.usize(..2)].into(),
            ',' | '{' | '}' | '(' | ')' if rng.bool() => format!(" {letter} "),
            _ => letter.to_string(),
        }));
        assert_eq!(check(path, &untidy), check(path, &source), "seed {seed}");
    }
}

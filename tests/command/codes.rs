//! `mnc explain CODE`.

use crate::folder::{Folder, check_all};

/// The wrong and the mended program, as an explanation shows them.
fn examples(shown: &str) -> [String; 2] {
    let (wrong, right) =
        shown.split_once(" for this program:\n").unwrap().1.split_once("\nFix: ").unwrap();
    [wrong, right.split_once("\n\n    ").map_or("", |(prose, _)| &right[prose.len()..])].map(
        |text| {
            let code = text.lines().filter_map(|line| line.strip_prefix("    "));
            String::from_iter(code.flat_map(|line| [line, "\n"]))
        },
    )
}

#[test]
fn each_example_draws_its_code_and_its_mended_form_none() {
    let all: toml::Table =
        include_str!("../../tools/src/commands/explain/codes.toml").parse().unwrap();
    check_all(&Vec::from_iter(all), |(code, entry)| {
        let shown = Folder::new().run(&format!("mnc explain {code}")).succeeds();
        let command =
            shown.split_once(&format!("` reports {code}")).unwrap().0.rsplit('`').next().unwrap();
        let [wrong, right] = examples(&shown).map(|program| {
            let folder = Folder::new();
            for (name, text) in
                entry.get("files").iter().flat_map(|files| files.as_table().unwrap())
            {
                folder.write(name, text.as_str().unwrap());
            }
            folder.write("example.mnd", program);
            folder.run(command)
        });
        let is_sound =
            wrong.stderr.contains(code) && right.status == Some(0) && right.stderr.is_empty();
        (!is_sound || shown.contains('\0')).then(|| format!("{shown}\n{wrong:?}\n{right:?}"))
    });
}

#[test]
fn a_code_is_told_from_a_file() {
    let folder = Folder::with_program(0, crate::folder::LAYER);
    assert!(folder.run("mnc explain eparse").succeeds().starts_with("EPARSE: "));
    folder.run("mnc explain E999").fails(2, "no diagnostic has the code E999; the codes are E001 ");
    folder.run("mnc explain example.mnd").fails(2, "cannot read example.mnd");
    folder.write("E003", folder.read("p.mnd"));
    assert!(folder.run("mnc explain E003").succeeds().starts_with("flow 'layer'"));
}

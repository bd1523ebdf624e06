//! What the pages' prose names has to exist: links, flags and targets of `make`.

use std::collections::BTreeMap;
use std::process::Command;

use super::page::Page;
use super::script;
use super::terminal::Terminal;
use crate::folder::{Finished, Folder, LAYER, check_all};

const FLAGS_OF_OTHER_TOOLS: [&str; 1] = ["--gc-sections"];

fn check_pages(pages: &[Page], faults: impl Fn(&Page) -> Vec<String> + Sync) {
    check_all(pages, |page| {
        let faults = faults(page);
        (!faults.is_empty()).then(|| format!("{}: {}", page.path.display(), faults.join(", ")))
    });
}

#[test]
fn each_relative_link_leads_to_a_file_or_a_heading() {
    let pages = Page::all();
    let resolves = |page: &Page, link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
        path.canonicalize().is_ok_and(|path| {
            let has_anchor = |it: &Page| it.path == path && it.anchors.contains(&anchor.to_owned());
            anchor.is_empty() || pages.iter().any(has_anchor)
        })
    };
    check_pages(&pages, |page| {
        let relative = page.links.iter().filter(|link| !link.contains("://"));
        relative.filter(|link| !resolves(page, link)).cloned().collect()
    });
}

fn flags(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    words.filter(|word| word.starts_with("--"))
}

/// The help of each command, and of a bundle, which has every flag of an executable.
fn helps() -> BTreeMap<String, String> {
    let folder = Folder::with_program(0, LAYER);
    folder.run("mnc build p.mnd -o bundle --bundle").succeeds();
    let help = |command: String| {
        let text = folder.run(&format!("{command} --help")).succeeds();
        (command, text)
    };
    let (_, overview) = help("mnc".to_owned());
    let listed = overview.split_once("Commands:\n").unwrap().1.lines();
    let names =
        listed.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let commands = names.map(|name| format!("mnc {name}")).chain(["./bundle".to_owned()]);
    let mut helps = BTreeMap::from_iter(commands.map(help));
    let passes = Finished::of(Command::new(env!("CARGO_BIN_EXE_mnc-opt")).arg("--help"));
    helps.insert("mnc-opt".to_owned(), passes.succeeds());
    helps
}

#[test]
fn each_flag_is_in_the_help_of_its_command() {
    let helps = helps();
    let is_known = |span: &str, flag: &str| {
        // A span that opens with a flag does not say whose it is.
        let mut owners =
            helps.iter().filter(|(command, _)| span.starts_with('-') || span.starts_with(*command));
        owners.any(|(_, help)| flags(help).any(|it| it == flag))
            || FLAGS_OF_OTHER_TOOLS.contains(&flag)
    };
    check_pages(&Page::all(), |page| {
        let is_ours = |span: &&String| span.starts_with("--") || span.starts_with("mnc");
        let spans = page.code_spans.iter().filter(is_ours);
        spans.filter(|span| !flags(span).all(|flag| is_known(span, flag))).cloned().collect()
    });
}

#[test]
fn each_target_of_make_has_a_rule() {
    check_pages(&Page::all(), |page| {
        let mut terminal = Terminal::new();
        let is_ours = |span: &&String| span.starts_with("make ") && !span.starts_with("make -C ");
        let spans = page.code_spans.iter().filter(is_ours);
        spans.filter_map(|span| terminal.run(&script(span)).err()).collect()
    });
}

//! Every Markdown page of the repository, followed as a reader would follow it.
//! `CONTRIBUTING.md` says what each kind of block means.

mod mentions;
mod page;
mod terminal;

use crate::folder::check_all;
use page::{Block, Page};
use terminal::Terminal;

#[test]
fn each_page_runs_and_prints_what_it_shows() {
    check_all(&Page::all(), |page| {
        let mut terminal = Terminal::new();
        page.blocks.iter().enumerate().find_map(|(index, block)| {
            let fault = follow(block, &page.blocks[index + 1..], &mut terminal).err()?;
            Some(format!("{}:{}: {fault}", page.path.display(), block.line))
        })
    });
}

fn follow(block: &Block, later: &[Block], terminal: &mut Terminal) -> Result<(), String> {
    match Vec::from_iter(block.info.split(' '))[..] {
        [kind @ ("maned" | "c" | "csv" | "json" | "jsonl"), name] => {
            let is_data = !matches!(kind, "maned" | "c");
            let can_use = |it: &&Block| is_data || matches!(&*it.info, "sh" | "console" | "python");
            terminal.folder.write(name, &block.text);
            let is_used = later.iter().filter(can_use).any(|it| it.text.contains(name));
            is_used.then_some(()).ok_or(format!("nothing below uses {name}"))
        }
        ["toml", name] => {
            terminal.folder.write(name, &block.text);
            let is_run = later.iter().any(|it| it.text.contains("mnc test"));
            is_run.then_some(()).ok_or(format!("nothing below runs {name}"))
        }
        ["toml"] => block.text.parse::<toml::Table>().map(drop).map_err(|error| error.to_string()),
        ["sh"] => terminal.run(&script(&block.text)),
        ["console"] => terminal.run(&transcript(&block.text)?),
        // Python's tests run the first, `make test-models` the second and Neovim the third.
        ["python"] | ["sh", "download"] | ["lua"] | ["text"] => Ok(()),
        _ => Err(format!("'{}' is no known kind of block", block.info)),
    }
}

struct Step {
    command: String,
    shown: Option<String>,
}

fn joined(text: &str) -> String {
    text.replace("\\\n", "")
}

fn script(text: &str) -> Vec<Step> {
    joined(text).lines().map(|line| Step { command: line.to_owned(), shown: None }).collect()
}

fn transcript(text: &str) -> Result<Vec<Step>, String> {
    let text = joined(text.strip_prefix("$ ").ok_or("a console block starts with '$ '")?);
    let step = |step: &str| {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        Step { command: command.to_owned(), shown: Some(shown.to_owned()) }
    };
    Ok(text.split("\n$ ").map(step).collect())
}

#[test]
fn a_wrong_block_fails() {
    for (markdown, saying) in [
        ("```\ntrue\n```", "no known kind"),
        ("    true", "no known kind"),
        ("```maned\n```", "no known kind"),
        ("```maned p.mnd\n```\n```text\np.mnd\n```", "nothing below uses p.mnd"),
        ("```console\ntrue\n```", "starts with '$ '"),
        ("```sh\ntrue\nfalse | true\n```", "ended with Some(1)"),
        ("```sh\nmake nothing\n```", "No rule to make target"),
        ("```sh\ncargo build && false\n```", "a line of its own"),
        ("```sh\nmnc serve examples/served.mnd &\n```", "needs --port"),
        ("```console\n$ echo a b\na\n```", "printed:\na b"),
        ("```console\n$ echo a b c\na...c...b\n```", "printed:\na b c"),
        ("```console\n$ echo error: none\nerror: none\n```", "ended with Some(0)"),
    ] {
        let blocks = Page::parse("wrong.md".into(), markdown).blocks;
        let fault = follow(&blocks[0], &blocks[1..], &mut Terminal::new()).expect_err(markdown);
        assert!(fault.contains(saying), "{markdown}\n{fault}");
    }
}

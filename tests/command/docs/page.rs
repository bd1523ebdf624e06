//! What a Markdown page holds that can be checked.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::{DirEntry, WalkDir};

use crate::folder::repository;

pub struct Block {
    pub line: usize,
    pub info: String,
    pub text: String,
}

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    pub code_spans: Vec<String>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Page> {
        let is_source = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0
                || !(name.starts_with('.') || name == "target" || name == "node_modules")
        };
        let walk = WalkDir::new(repository("").canonicalize().unwrap()).sort_by_file_name();
        let paths = walk.into_iter().filter_entry(is_source).map(|it| it.unwrap().into_path());
        let pages = Vec::from_iter(
            paths
                .filter(|path| path.extension().is_some_and(|found| found == "md"))
                .map(|path| Page::parse(path.clone(), &fs::read_to_string(path).unwrap())),
        );
        assert!(pages.iter().any(|page| page.path.ends_with("docs/language.md")));
        pages
    }

    pub fn parse(path: PathBuf, markdown: &str) -> Page {
        let mut page = Page { path, ..Page::default() };
        // What has been read since the last heading or block began.
        let mut text = String::new();
        for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let line = markdown[..range.start].lines().count() + 1;
                    let info = match kind {
                        CodeBlockKind::Fenced(info) => info.to_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    page.blocks.push(Block { line, info, text: String::new() });
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.last_mut().unwrap().text.clone_from(&text);
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Code(span) => {
                    text += &span;
                    page.code_spans.push(span.to_string());
                }
                Event::Text(more) => text += &more,
                _ => {}
            }
        }
        page
    }
}

/// The name that GitHub gives to a heading.
fn anchor(heading: &str) -> String {
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")
}

//! The open documents, and the script that each one was last checked as.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Location,
    TextDocumentContentChangeEvent as Change, TextDocumentItem, TextDocumentPositionParams, Uri,
};
use mnc_language::editor::{self, Occurrence};
use mnc_language::{Code, Files, Script, Settings, is_standard_file};
use serde::{Deserialize, Serialize};

use crate::Host;
use crate::text::{Lines, path_of, uri_of};

/// The texts that stand in for files on the disk, by each file's one true path.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Buffers(pub(crate) BTreeMap<PathBuf, String>);

struct Overlay<'a>(&'a Buffers, &'a dyn Files);

impl Files for Overlay<'_> {
    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        let is_unsaved = |_: &io::Error| self.0.0.contains_key(path);
        self.1
            .identify(path)
            .or_else(|error| if is_unsaved(&error) { Ok(path.into()) } else { Err(error) })
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        self.0
            .0
            .get(&self.identify(path)?)
            .map_or_else(|| self.1.read(path), |text| Ok(text.clone()))
    }
}

/// A file with the libraries that it uses.
pub struct Checked {
    pub script: Script,
    /// The file's own position in the script. An empty program stands before a library.
    pub own: usize,
    /// The true path of each of the script's files, unless mnc carries it.
    pub paths: Vec<Option<PathBuf>>,
}

impl Buffers {
    pub fn check(&self, path: &Path, disk: &dyn Files, probe: Option<u32>) -> Checked {
        let files = Overlay(self, disk);
        let text = files.read(path).unwrap_or_default();
        let is_library = editor::is_library(&text);
        let settings = Settings { files: Some(&files), is_library, probe, ..Settings::default() };
        let script = Script::check_with(&path.to_string_lossy(), &text, settings);
        let paths = script.files().map(|file| files.identify(file.path?).ok()).collect();
        Checked { script, own: is_library.into(), paths }
    }
}

impl Checked {
    /// Any new file could then be the one that it waits for.
    fn lacks_a_library(&self) -> bool {
        self.script.diagnostics().iter().any(|it| it.code() == Some(Code::E106))
    }

    pub fn position_of(&self, path: &Path) -> Option<usize> {
        self.paths.iter().position(|known| known.as_deref() == Some(path))
    }
}

pub struct Document {
    /// As the editor names it, which is where its `use` lines start.
    pub path: PathBuf,
    /// Its key among the buffers.
    pub true_path: PathBuf,
    pub version: i32,
    pub checked: Option<Checked>,
}

pub struct Workspace<'h> {
    pub host: &'h dyn Host,
    pub roots: Vec<PathBuf>,
    pub buffers: Buffers,
    pub documents: HashMap<Uri, Document>,
    /// Those whose diagnostics the client has yet to hear.
    stale: Vec<Uri>,
}

/// A place in an open document.
pub struct Cursor<'w> {
    pub document: &'w Document,
    pub checked: &'w Checked,
    pub lines: Lines<'w>,
    pub offset: usize,
}

impl Cursor<'_> {
    pub fn occurrence(&self) -> Option<Occurrence> {
        self.checked.script.occurrence_at(self.checked.own, self.offset)
    }
}

impl<'h> Workspace<'h> {
    pub fn new(host: &'h dyn Host) -> Self {
        let (roots, buffers, documents, stale) = Default::default();
        Workspace { host, roots, buffers, documents, stale }
    }

    pub fn set_roots<'u>(&mut self, uris: impl Iterator<Item = &'u str>) {
        self.roots = uris.map(path_of).collect();
        self.roots.dedup();
    }

    pub fn open(&mut self, DidOpenTextDocumentParams { text_document }: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = text_document;
        self.set(uri, version, text);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let uri = params.text_document.text_document_identifier.uri;
        let mut text = self.text(&uri).unwrap_or_default().to_owned();
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::of(&text);
                    let (start, end) = (lines.byte(part.range.start), lines.byte(part.range.end));
                    text.replace_range(start..end.max(start), &part.text);
                }
            }
        }
        self.set(uri, params.text_document.version, text);
    }

    fn set(&mut self, uri: Uri, version: i32, text: String) {
        self.forget(&uri);
        let path = path_of(uri.as_ref());
        let true_path = self.host.disk().identify(&path).unwrap_or_else(|_| path.clone());
        self.buffers.0.insert(true_path.clone(), text);
        self.documents
            .insert(uri, Document { path, true_path: true_path.clone(), version, checked: None });
        self.outdate(|checked| {
            checked.position_of(&true_path).is_some() || checked.lacks_a_library()
        });
    }

    pub fn close(&mut self, params: DidCloseTextDocumentParams) {
        self.forget(&params.text_document.uri);
        self.disk_has_changed();
    }

    pub fn close_all(&mut self) {
        Vec::from_iter(self.documents.keys().cloned()).iter().for_each(|uri| self.forget(uri));
    }

    fn forget(&mut self, uri: &Uri) {
        if let Some(Document { true_path, .. }) = self.documents.remove(uri)
            && self.documents.values().all(|other| other.true_path != true_path)
        {
            self.buffers.0.remove(&true_path);
        }
        if !self.stale.contains(uri) {
            self.stale.push(uri.clone());
        }
    }

    /// A new file has its true path only once it is saved.
    pub fn disk_has_changed(&mut self) {
        for document in self.documents.values_mut() {
            if let Ok(saved) = self.host.disk().identify(&document.path)
                && let Some(text) = self.buffers.0.remove(&document.true_path)
            {
                self.buffers.0.insert(saved.clone(), text);
                document.true_path = saved;
            }
        }
        self.outdate(|checked| checked.paths.len() > checked.own + 1 || checked.lacks_a_library());
    }

    fn outdate(&mut self, is_affected: impl Fn(&Checked) -> bool) {
        for (uri, document) in &self.documents {
            if document.checked.as_ref().is_some_and(&is_affected) && !self.stale.contains(uri) {
                self.stale.push(uri.clone());
            }
        }
    }

    pub fn next_stale(&mut self) -> Option<Uri> {
        (!self.stale.is_empty()).then(|| self.stale.remove(0))
    }

    pub fn recheck(&mut self, uri: &Uri) {
        if let Some(document) = self.documents.get_mut(uri) {
            // The old script goes first, since a huge one takes much memory.
            document.checked = None;
            document.checked = Some(self.buffers.check(&document.path, self.host.disk(), None));
        }
    }

    pub fn text(&self, uri: &Uri) -> Option<&str> {
        self.buffers.0.get(&self.documents.get(uri)?.true_path).map(String::as_str)
    }

    pub fn cursor(&self, at: &TextDocumentPositionParams) -> Option<Cursor<'_>> {
        let uri = &at.text_document.uri;
        let (document, lines) = (self.documents.get(uri)?, Lines::of(self.text(uri)?));
        let offset = lines.offset(at.position);
        Some(Cursor { document, checked: document.checked.as_ref()?, lines, offset })
    }

    /// How the editor knows one of a script's files, and its text there.
    pub fn file<'w>(&'w self, checked: &'w Checked, file: usize) -> Option<(Uri, Lines<'w>)> {
        let source = checked.script.files().nth(file)?;
        let Some(path) = &checked.paths[file] else {
            // A user's file that has just gone has no true path either, and must not be written.
            let carried = is_standard_file(source.name).then_some(source.name)?;
            let copy = self.host.standard_file(carried, source.text)?;
            return Some((uri_of(&copy), Lines::of(source.text)));
        };
        Some(match self.documents.iter().find(|(_, document)| document.true_path == *path) {
            Some((uri, _)) => (uri.clone(), Lines::of(self.text(uri)?)),
            None => (uri_of(path), Lines::of(source.text)),
        })
    }

    pub fn location(&self, checked: &Checked, location: &editor::Location) -> Option<Location> {
        let (uri, lines) = self.file(checked, location.file)?;
        Some(Location { uri, range: lines.range(&location.bytes) })
    }
}

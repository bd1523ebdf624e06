//! Finds a name in every file of the workspace, and renames it if no program changes its meaning.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range as Bytes;
use std::path::PathBuf;

use gen_lsp_types::{
    Location, Range, ReferenceParams, RenameParams, TextDocumentPositionParams as At, TextEdit,
    WorkspaceEdit,
};
use mnc_language::editor::{self, Occurrence, Symbol};
use mnc_language::{Diagnostic, Severity};

use crate::folders::files_under;
use crate::workspace::{Checked, Cursor, Workspace};

/// A symbol as every script knows it. A library that mnc carries goes by its name.
type Identity = Symbol<PathBuf>;

fn identity(checked: &Checked, symbol: &Symbol) -> Identity {
    let carried = |file| checked.script.files().nth(file).map_or("", |it| it.name).into();
    symbol.with_file(|file| checked.paths[file].clone().unwrap_or_else(|| carried(file)))
}

/// A file that names the symbol, or uses a library that does.
struct User {
    path: PathBuf,
    checked: Checked,
    occurrences: Vec<Occurrence>,
}

impl Workspace<'_> {
    /// For a rename, all that use its file: a name of theirs may be captured, or a seed change.
    fn users(&self, cursor: &Cursor, wanted: &Occurrence, is_rename: bool) -> Vec<User> {
        let symbol = identity(cursor.checked, &wanted.symbol);
        let mut paths = BTreeSet::from([cursor.document.path.clone()]);
        if is_rename || matches!(symbol, Symbol::Flow(_) | Symbol::Key(..) | Symbol::Global(_)) {
            let nearby = cursor.document.path.parent().filter(|_| self.roots.is_empty());
            let saved = self
                .roots
                .iter()
                .map(PathBuf::as_path)
                .chain(nearby)
                .flat_map(|root| files_under(root, ".mnd").flatten());
            let mentions = |path: &PathBuf| {
                self.host.disk().read(path).is_ok_and(|text| {
                    text.contains(&wanted.name) || is_rename && text.contains("use")
                })
            };
            paths.extend(saved.filter(mentions));
            paths.extend(self.documents.values().map(|document| document.path.clone()));
        }
        let declarer = cursor.checked.paths
            [wanted.definition.as_ref().unwrap_or(&wanted.location).file]
            .clone();
        let user = |path: PathBuf| {
            let checked = self.buffers.check(&path, self.host.disk(), None);
            let mut occurrences = checked.script.occurrences(&wanted.name);
            let sees_it = checked.paths.contains(&declarer);
            occurrences.retain(|it| identity(&checked, &it.symbol) == symbol);
            (sees_it || !occurrences.is_empty()).then_some(User { path, checked, occurrences })
        };
        paths.into_iter().filter_map(user).collect()
    }

    fn locations(&self, users: &[User]) -> Vec<Location> {
        let (mut locations, mut seen) = (Vec::new(), BTreeSet::new());
        for User { checked, occurrences, .. } in users {
            for within in occurrences.chunk_by(|one, next| one.location.file == next.location.file)
            {
                let Some((uri, lines)) = self.file(checked, within[0].location.file) else {
                    continue;
                };
                let fresh = within
                    .iter()
                    .filter(|it| seen.insert((uri.0.clone(), it.location.bytes.start)));
                locations.extend(fresh.map(|it| Location {
                    uri: uri.clone(),
                    range: lines.range(&it.location.bytes),
                }));
            }
        }
        locations
    }

    pub fn references(&self, params: &ReferenceParams) -> Option<Vec<Location>> {
        let cursor = self.cursor(&params.text_document_position_params)?;
        let mut users = self.users(&cursor, &cursor.occurrence()?, false);
        for User { occurrences, .. } in
            users.iter_mut().filter(|_| !params.context.include_declaration)
        {
            occurrences.retain(|it| it.definition.as_ref() != Some(&it.location));
        }
        Some(self.locations(&users))
    }

    fn renameable(&self, at: &At) -> Result<(Cursor<'_>, Occurrence), String> {
        let found = self.cursor(at).and_then(|cursor| cursor.occurrence().map(|it| (cursor, it)));
        let (cursor, occurrence) = found.ok_or("there is no name here")?;
        let name = &occurrence.name;
        let declarer = occurrence
            .definition
            .as_ref()
            .and_then(|it| cursor.checked.script.files().nth(it.file));
        match occurrence.symbol {
            Symbol::Op | Symbol::OpKey(_) => Err(format!("'{name}' is part of the language")),
            Symbol::Library(_) => Err("a library has the name of its file".into()),
            _ if declarer.is_some_and(|file| file.path.is_none()) => {
                Err(format!("'{name}' is part of the standard library"))
            }
            _ => Ok((cursor, occurrence)),
        }
    }

    pub fn prepare_rename(&self, at: &At) -> Result<Range, String> {
        self.renameable(at)
            .map(|(cursor, occurrence)| cursor.lines.range(&occurrence.location.bytes))
    }

    pub fn rename(&self, params: &RenameParams) -> Result<WorkspaceEdit, String> {
        let (cursor, occurrence) = self.renameable(&params.text_document_position_params)?;
        let new_name = &params.new_name;
        if !editor::is_name(new_name) {
            return Err(format!("'{}' is not a name", new_name.escape_debug()));
        }
        let users = self.users(&cursor, &occurrence, true);
        // A statement that does not parse may hold the name too.
        if let Some(user) = users.iter().find(|user| user.checked.script.has_errors()) {
            return Err(format!("mend the errors of {} first", user.path.display()));
        }
        self.try_renaming(&users, &identity(cursor.checked, &occurrence.symbol), new_name)?;
        let mut changes: HashMap<_, Vec<_>> = HashMap::new();
        for Location { uri, range } in self.locations(&users) {
            changes.entry(uri).or_default().push(TextEdit { range, new_text: new_name.clone() });
        }
        Ok(WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() })
    }

    /// Checks each user again, with the new name in place.
    fn try_renaming(
        &self,
        users: &[User],
        symbol: &Identity,
        new_name: &str,
    ) -> Result<(), String> {
        let mut edits: BTreeMap<&PathBuf, (&str, BTreeMap<usize, &Bytes<usize>>)> = BTreeMap::new();
        for User { checked, occurrences, .. } in users {
            let files = Vec::from_iter(checked.script.files());
            for editor::Location { file, bytes } in occurrences.iter().map(|it| &it.location) {
                let Some(path) = &checked.paths[*file] else { continue };
                edits
                    .entry(path)
                    .or_insert((files[*file].text, BTreeMap::new()))
                    .1
                    .insert(bytes.start, bytes);
            }
        }
        let mut renamed = self.buffers.clone();
        for (path, (text, places)) in edits {
            let starts = [0].into_iter().chain(places.values().map(|place| place.end));
            let ends = places.keys().copied().chain([text.len()]);
            let kept = Vec::from_iter(starts.zip(ends).map(|(start, end)| &text[start..end]));
            renamed.0.insert(path.clone(), kept.join(new_name));
        }
        for User { path, checked: before, occurrences } in users {
            let (after, path) = (renamed.check(path, self.host.disk(), None), path.display());
            let is_error = |it: &&Diagnostic| it.severity() == Severity::Error;
            let is_renamed = |it: &&Occurrence| identity(&after, &it.symbol) == *symbol;
            if let Some(error) = after.script.diagnostics().iter().find(is_error) {
                return Err(format!("{path} would have an error: {error}"));
            } else if after.script.occurrences(new_name).iter().filter(is_renamed).count()
                != occurrences.len()
            {
                return Err(format!("'{new_name}' already means something else in {path}"));
            } else if before.own == 0 && !after.script.computes_as(&before.script) {
                return Err(format!(
                    "{path} would give other results: `random` and masks go by names"
                ));
            }
        }
        Ok(())
    }
}

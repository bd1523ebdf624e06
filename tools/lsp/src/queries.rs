//! The requests that concern one document: hover, definition, completion and formatting.

use gen_lsp_types::{
    CompletionItem, CompletionItemKind, Contents, DocumentFormattingParams, Documentation, Hover,
    Location, MarkupContent, MarkupKind, TextDocumentPositionParams as At, TextEdit,
};
use mnc_language::editor::{Completion, CompletionKind, Occurrence, Symbol};

use crate::Probe;
use crate::text::Lines;
use crate::workspace::{Cursor, Workspace};

impl Workspace<'_> {
    pub fn hover(&self, at: &At) -> Option<Hover> {
        let cursor = self.cursor(at)?;
        let occurrence = cursor.occurrence()?;
        let mut text = cursor.checked.script.describe(&occurrence);
        if matches!(occurrence.symbol, Symbol::Local(..) | Symbol::Global(_) | Symbol::Key(..))
            && let Some(facts) = self.facts(&cursor, &occurrence)
        {
            text = format!("{}\n\n{facts}", text.trim_end());
        }
        let range = Some(cursor.lines.range(&occurrence.location.bytes));
        let content = MarkupContent { kind: MarkupKind::Markdown, value: text };
        Some(Hover { contents: Contents::MarkupContent(content), range })
    }

    /// A library's values have facts only within an open program that uses it.
    fn facts(&self, cursor: &Cursor, occurrence: &Occurrence) -> Option<String> {
        let (document, checked, file) =
            [cursor.document].into_iter().chain(self.documents.values()).find_map(|document| {
                let checked = document
                    .checked
                    .as_ref()
                    .filter(|it| it.own == 0 && !it.script.has_errors())?;
                Some((document, checked, checked.position_of(&cursor.document.true_path)?))
            })?;
        let here = checked.script.occurrence_at(file, cursor.offset)?;
        // A declaration's value is known from where a flow uses it.
        let uses = || {
            checked
                .script
                .occurrences(&occurrence.name)
                .into_iter()
                .filter(|it| it.symbol == here.symbol)
        };
        let probe = here.probe.or_else(|| uses().find_map(|it| it.probe))?;
        self.host.probe(&Probe {
            program: document.path.clone(),
            buffers: self.buffers.clone(),
            probe,
        })
    }

    pub fn definition(&self, at: &At) -> Option<Location> {
        let cursor = self.cursor(at)?;
        self.location(cursor.checked, &cursor.occurrence()?.definition?)
    }

    pub fn completions(&self, at: &At) -> Option<Vec<CompletionItem>> {
        let Cursor { checked, offset, .. } = self.cursor(at)?;
        let item = |Completion { word, kind, detail, about }| CompletionItem {
            label: word,
            kind: Some(match kind {
                CompletionKind::Op => CompletionItemKind::Operator,
                CompletionKind::Flow => CompletionItemKind::Function,
                CompletionKind::Value => CompletionItemKind::Variable,
                CompletionKind::Key => CompletionItemKind::Field,
                CompletionKind::Keyword => CompletionItemKind::Keyword,
            }),
            detail: (!detail.is_empty()).then_some(detail),
            documentation: (!about.is_empty()).then(|| Documentation::String(about.trim().into())),
            ..CompletionItem::default()
        };
        Some(checked.script.completions(checked.own, offset).into_iter().map(item).collect())
    }

    /// Text that does not parse stays as it is, and its diagnostics say why.
    pub fn formatting(&self, params: &DocumentFormattingParams) -> Option<Vec<TextEdit>> {
        // The editor may have bytes where the server has this, and they would be lost.
        let text = self
            .text(&params.text_document.uri)
            .filter(|it| !it.contains(char::REPLACEMENT_CHARACTER))?;
        let new_text = mnc_language::syntax::format("", text, false).ok()?;
        Some(Vec::from_iter(
            (new_text != text).then(|| TextEdit { range: Lines::of(text).whole(), new_text }),
        ))
    }
}

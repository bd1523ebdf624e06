//! What a run gives after its flows: `out::` and `profile::`.

use std::collections::HashSet;

use super::Checker;
use super::forms::{FRAME_WRITERS, TENSOR_WRITERS};
use crate::diagnostic::Problem;
use crate::syntax::{Application, Input, InputValue, Item, ItemKind, Output, Word};

impl Checker<'_> {
    pub(super) fn outputs(&mut self, items: &[Item]) {
        let has_one_vocabulary = self.vocabularies(items);
        let mut paths = HashSet::new();
        let mut exports = HashSet::new();
        for item in items {
            if let ItemKind::Profile(name) = &item.value {
                self.result(name);
            }
            let ItemKind::Output(Output { name, writer }) = &item.value else { continue };
            let text = name.text.as_str();
            let is_frame = self.frames.contains(text) && !self.returns.contains(text);
            if !is_frame && !self.result(name) {
                continue;
            }
            let place = if is_frame { &FRAME_WRITERS } else { &TENSOR_WRITERS };
            let Some((form, strings)) = self.application(writer, place) else { continue };
            let argument = |position: usize| writer.arguments.positional[position].span;
            match (form.name(), strings.as_slice()) {
                ("dqt", &[_, tensor]) if !is_tensor_name(tensor) => {
                    self.report.add(argument(1), Problem::BadTensorName);
                }
                ("dqt", &[path, tensor]) if !exports.insert((path, tensor)) => {
                    self.report.add(argument(1), Problem::DuplicateExport);
                }
                // Every export to one path goes into one file.
                ("dqt", _) => {}
                ("tokens", [_]) if !has_one_vocabulary => {
                    self.report.add(writer.name.span, Problem::AmbiguousVocabulary);
                }
                _ if !paths.insert(strings[0]) => self.report.add(argument(0), Problem::SharedPath),
                _ => {}
            }
        }
    }

    /// Whether the name is known to be an input or a return.
    fn result(&mut self, name: &Word) -> bool {
        let text = name.text.as_str();
        let is_known = self.returns.contains(text) || self.inputs.contains_key(text);
        if !is_known && !self.doubtful.contains(text) {
            let known = self.returns.iter().chain(self.inputs.keys()).chain(&self.frames);
            let nearest = self.report.suggest(text, known.copied());
            self.report.add(name.span, Problem::UnknownResult { name: text.to_owned(), nearest });
        }
        is_known
    }

    /// Whether the `tokens` sources give exactly one vocabulary.
    fn vocabularies(&mut self, items: &[Item]) -> bool {
        let mut sources = items.iter().filter_map(|item| match &item.value {
            ItemKind::Input(Input { value, .. }) => match &value.value {
                InputValue::Source(source, _) if source.name.text == "tokens" => Some(source),
                _ => None,
            },
            _ => None,
        });
        let sidecar = |source: &Application| {
            source.arguments.positional.get(1).map(|path| path.value.clone())
        };
        let Some(shared) = sources.next().map(sidecar) else {
            return self.doubtful.contains("tokens");
        };
        let other = sources.find(|source| shared.is_none() || sidecar(source) != shared);
        other
            .inspect(|source| self.report.add(source.name.span, Problem::SeveralVocabularies))
            .is_none()
    }
}

fn is_tensor_name(name: &str) -> bool {
    (1..=256).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte))
}

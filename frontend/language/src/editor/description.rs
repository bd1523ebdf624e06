//! Says in Markdown what a name stands for.

use mnc_ops::{Holds, Key, OpKind};

use super::declarations::Declarations;
use super::{Location, Occurrence, Symbol};
use crate::script::Script;
use crate::source::{Span, bytes};
use crate::syntax::{Definition, Fallback, Word};
use crate::vocabulary::{Operation, SCAN, Shuffle};

/// Of a comment above a declaration.
const MOST_LINES: usize = 40;
const MOST_BYTES: u32 = 4096;
const SCAN_SUMMARY: &str =
    "Calls a flow once for each slice of a series, and carries a state from step to step";

impl Script {
    pub fn describe(&self, occurrence: &Occurrence) -> String {
        let Occurrence { name, symbol, definition, .. } = occurrence;
        let declared = definition.as_ref().map(|location| self.span_at(location));
        let comment = declared.map(|span| self.comment_above(span)).unwrap_or_default();
        match symbol {
            Symbol::Op => describe_op(name),
            Symbol::OpKey(op) => match OpKind::named(op).and_then(|kind| key_of(kind, name)) {
                Some(key) => format!("`{name}`, a key of `{op}`: {}", holds(key)),
                None => describe_op(op),
            },
            Symbol::Flow(file) | Symbol::Key(file, _) => {
                let flow = if let Symbol::Key(_, flow) = symbol { flow } else { name };
                let flow = Declarations::of(self).flow(*file, flow);
                flow.map_or(String::new(), |(_, flow)| {
                    code(&self.signature(flow)) + &self.comment_above(flow.name.span)
                })
            }
            Symbol::Library(file) => {
                let text = &self.source.text[bytes(self.source.span_of(*file))];
                code(self.source.name(*file)) + &prose(text.lines().map_while(uncommented))
            }
            Symbol::Local(..) | Symbol::Global(_) | Symbol::Frame(_) | Symbol::Device(_) => {
                let line = declared.map(|span| self.source.window(span).text);
                code(line.as_deref().unwrap_or(name).trim()) + &comment
            }
        }
    }

    fn span_at(&self, Location { file, bytes }: &Location) -> Span {
        let start = self.source.span_of(*file).start;
        (start + bytes.start as u32..start + bytes.end as u32).into()
    }

    /// As in `dense(x, w, b, {unit?}) -> y`.
    pub(super) fn signature(&self, flow: &Definition) -> String {
        let names = |words: &[Word]| Vec::from_iter(words.iter().map(|word| word.text.clone()));
        let keys = flow.keys.iter().map(|key| match &key.fallback {
            Fallback::Required => key.name.text.clone(),
            Fallback::Optional => format!("{}?", key.name.text),
            Fallback::Is(value) => format!("{}: {}", key.name.text, self.source.quote(value.span)),
        });
        let (mut taken, keys) = (names(&flow.parameters), Vec::from_iter(keys).join(", "));
        taken.extend((!keys.is_empty()).then(|| format!("{{{keys}}}")));
        format!("{}({}) -> {}", flow.name.text, taken.join(", "), names(&flow.returns).join(", "))
    }

    pub(super) fn comment_above(&self, span: Span) -> String {
        let start = self.source.span_of(self.source.file(span)).start;
        let start = self
            .source
            .text
            .floor_char_boundary(start.max(span.start.saturating_sub(MOST_BYTES)) as usize);
        let above = self.source.text[start..span.start as usize].rsplit('\n').skip(1);
        let above = above.skip_while(|line| line.starts_with('@')).map_while(uncommented);
        prose(Vec::from_iter(above.take(MOST_LINES)).into_iter().rev())
    }
}

fn uncommented(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix('#')?.trim())
}

fn prose<'t>(lines: impl Iterator<Item = &'t str>) -> String {
    String::from_iter(lines.take(MOST_LINES).flat_map(|line| ["\n", line]))
}

/// The text is one line, so only a leading fence could end the block.
fn code(text: &str) -> String {
    format!("```maned\n{}\n```\n", text.trim_start_matches(['`', ' ']))
}

pub fn key_of(kind: OpKind, name: &str) -> Option<Key> {
    kind.keys().find(|key| key.name() == name)
}

pub fn holds(key: Key) -> String {
    match key.holds() {
        Holds::Whole | Holds::Internal => "a whole number".into(),
        Holds::Value => "a stored integer, or a decimal for that real number".into(),
        Holds::List => "a list of whole numbers".into(),
        Holds::Sizes => "a whole number, or a list with one for each axis".into(),
        Holds::Switch => "true or false".into(),
        Holds::Word(words) => format!("one of {}", words.join(", ")),
    }
}

fn operands(positions: impl Iterator<Item = usize>) -> Vec<String> {
    positions.map(|position| char::from(b'a' + position as u8).to_string()).collect()
}

/// How the op is written, and what it does.
pub fn op_summary(name: &str) -> (String, String) {
    if let Some(Shuffle { taken, given, .. }) = Shuffle::named(name) {
        let [taken, given] =
            [operands(0..*taken), operands(given.iter().copied())].map(|it| it.join(" "));
        let given = if given.is_empty() { "nothing" } else { &given };
        return (format!("{taken} {name}"), format!("Leaves {given} on the stack"));
    }
    let Some(operation) = Operation::named(name) else {
        return (format!("state series {{flow, carry, fixed, steps}} {SCAN}"), SCAN_SUMMARY.into());
    };
    let (mut words, keys) = (operands(0..operation.arity()), operation.keys().unwrap_or_default());
    words.extend((!keys.is_empty()).then(|| format!("{{{}}}", keys.join(", "))));
    words.push(name.to_owned());
    let summary = operation.kind().map_or("A word of Maned that no flow can run", OpKind::summary);
    (words.join(" "), summary.into())
}

fn describe_op(name: &str) -> String {
    let (written, summary) = op_summary(name);
    let keys = OpKind::named(name).into_iter().flat_map(OpKind::keys);
    let keys = keys.filter(|key| key.holds() != Holds::Internal);
    let keys = String::from_iter(keys.map(|key| format!("\n- `{}`: {}", key.name(), holds(key))));
    // A summary is a formula, whose stars are not emphasis.
    format!("{}\n{}.\n{keys}", code(&written), summary.replace('*', "\\*"))
}

//! What may be written at the cursor. The tokens before it decide, since text that is being typed
//! seldom parses.

use std::collections::BTreeMap;

use mnc_learn::{Algorithm, Fitting};
use mnc_ops::{Holds, Key, OpKind};

use super::declarations::{Declarations, Declared};
use super::description::{holds, key_of, op_summary};
use crate::library::STANDARD_LIBRARIES;
use crate::script::Script;
use crate::source::bytes;
use crate::syntax::lexer::lex;
use crate::syntax::token::{Bracket, ITEM_HEADS, Token};
use crate::syntax::{Body, Element, ItemKind, Statement};
use crate::vocabulary::{DIRECTIVE_KEYS, Operation, SCAN, SCAN_KEYS, is_reserved, term_names};

pub struct Completion {
    pub word: String,
    pub kind: CompletionKind,
    /// How it is written, or what it takes.
    pub detail: String,
    pub about: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CompletionKind {
    Op,
    Flow,
    Value,
    Key,
    Keyword,
}

type Written<'s> = (Token, &'s str);

fn tokens(text: &str) -> Vec<Written<'_>> {
    lex(text, &mut 0).0.into_iter().map(|(token, span)| (token, &text[bytes(span)])).collect()
}

fn plain<'w>(words: impl IntoIterator<Item = &'w str>, kind: CompletionKind) -> Vec<Completion> {
    let completion = |word: &str| Completion {
        word: word.into(),
        kind,
        detail: String::new(),
        about: String::new(),
    };
    words.into_iter().map(completion).collect()
}

/// The position of the innermost bracket that is still open.
fn open_bracket(before: &[Written]) -> Option<usize> {
    let mut closed = 0;
    before.iter().rposition(|(token, _)| {
        closed += i32::from(matches!(token, Token::Close(_)))
            - i32::from(matches!(token, Token::Open(_)));
        closed < 0
    })
}

impl Script {
    /// The editor filters them by the part of a word that is already there.
    pub fn completions(&self, file: usize, offset: usize) -> Vec<Completion> {
        use Token::{Close, Colon, Comma, Name, Open, Path};
        let Some((left, right)) =
            self.files().nth(file).and_then(|it| it.text.split_at_checked(offset))
        else {
            return Vec::new();
        };
        let mut before = tokens(left);
        if matches!(before.last(), Some((Token::Comment | Token::UnclosedString, _))) {
            return Vec::new();
        }
        before.pop_if(|&mut (token, text)| token == Name && left.ends_with(text));
        before.retain(|(token, _)| !matches!(token, Token::Comment | Token::Newline));
        let keywords = |words: &[&str]| plain(words.iter().copied(), CompletionKind::Keyword);
        let site = Site { script: self, declarations: Declarations::of(self), file };
        let opening = open_bracket(&before).map(|at| (before[at].0, &before[..at]));
        match (&before[..], opening) {
            ([.., (_, "std"), (Path, _)], _) => {
                keywords(&Vec::from_iter(STANDARD_LIBRARIES.iter().map(|it| it.0)))
            }
            ([.., (_, "mnd"), (Path, _)], _) => keywords(&DIRECTIVE_KEYS),
            ([.., (_, "calc"), (Path, _)], _) => keywords(&["lambda_flow", "ml"]),
            ([.., (_, "ml"), (Path, _)], _) => keywords(&Algorithm::ALL.map(Algorithm::name)),
            ([.., (Path | Token::Dot, _)], _) => Vec::new(),
            (_, None) => keywords(&[&ITEM_HEADS[..], &["use"]].concat()),
            (last, Some((Open(Bracket::Curly), head))) => {
                let follows_signature = matches!(head, [.., (Close(Bracket::Round), _)]);
                let item = &head[head.iter().rposition(|it| it.1 == "calc").unwrap_or(0)..];
                let is_body = follows_signature || open_bracket(item).is_none();
                match (item, last) {
                    ([_, _, (_, "ml"), _, (_, name), ..], [.., (Open(_) | Comma, _)])
                        if is_body =>
                    {
                        settings_of(name)
                    }
                    ([_, _, (_, "ml"), ..], _) if is_body => Vec::new(),
                    _ if is_body => site.terms(offset),
                    (_, [.., (Open(_) | Comma, _)]) => site.keys(right),
                    (_, [.., (Name, key), (Colon, _)]) => {
                        words_of(key).map_or_else(|| site.terms(offset), keywords)
                    }
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        }
    }
}

fn settings_of(algorithm: &str) -> Vec<Completion> {
    let methods = Algorithm::named(algorithm)
        .into_iter()
        .flat_map(|it| [false, true].map(|descends| it.method(descends)));
    let keys =
        BTreeMap::from_iter(methods.flat_map(|method| method.rules(1)).map(|rule| (rule.key, ())));
    plain(keys.into_keys(), CompletionKind::Key)
}

fn all_keys() -> impl Iterator<Item = Key> {
    let written = OpKind::ALL.iter().filter(|kind| !kind.spellings().is_empty());
    written.flat_map(|kind| kind.keys()).filter(|key| key.holds() != Holds::Internal)
}

fn words_of(key: &str) -> Option<&'static [&'static str]> {
    match all_keys().find(|known| known.name() == key)?.holds() {
        Holds::Word(words) => Some(words),
        Holds::Switch => Some(&["true", "false"]),
        _ => None,
    }
}

struct Site<'s> {
    script: &'s Script,
    declarations: Declarations<'s>,
    file: usize,
}

impl Site<'_> {
    /// Those of the op or the flow after the object, or of every op if none is written yet.
    fn keys(&self, after: &str) -> Vec<Completion> {
        let of_op = |key: Key| Completion {
            word: key.name().into(),
            kind: CompletionKind::Key,
            detail: holds(key),
            about: String::new(),
        };
        let rest = after.split_once('}').and_then(|(_, rest)| rest.lines().next());
        for (_, name) in
            tokens(rest.unwrap_or_default()).into_iter().filter(|it| it.0 == Token::Name)
        {
            if let Some((_, flow)) = self.declarations.flow(self.file, name) {
                return plain(flow.keys.iter().map(|key| &*key.name.text), CompletionKind::Key);
            } else if let Some((kind, keys)) =
                Operation::named(name).and_then(|op| op.kind().zip(op.keys()))
            {
                return keys.into_iter().filter_map(|key| key_of(kind, key)).map(of_op).collect();
            } else if name == SCAN {
                return plain(SCAN_KEYS, CompletionKind::Key);
            }
        }
        BTreeMap::from_iter(all_keys().map(|key| (key.name(), key)))
            .into_values()
            .map(of_op)
            .collect()
    }

    /// Of two things with one name, it offers the one that the name would mean.
    fn terms(&self, offset: usize) -> Vec<Completion> {
        let can_run = |name: &&str| Operation::named(name).is_none_or(|op| op.kind().is_some());
        let is_word = |name: &&str| name.starts_with(|first: char| first.is_alphabetic());
        let ops = term_names().filter(can_run).filter(is_word).map(|name| {
            let (detail, about) = op_summary(name);
            Completion { word: name.into(), kind: CompletionKind::Op, detail, about }
        });
        let declared = self.declarations.visible(self.file).map(|(name, declared)| {
            let (kind, detail, span) = match declared {
                Declared::Flow(flow) => {
                    (CompletionKind::Flow, self.script.signature(flow), flow.name.span)
                }
                Declared::Input { span, is_constant } => (
                    CompletionKind::Value,
                    if is_constant { "constant" } else { "input" }.into(),
                    span,
                ),
            };
            Completion { word: name.into(), kind, detail, about: self.script.comment_above(span) }
        });
        let mut all = BTreeMap::from_iter(ops.chain(declared).map(|it| (it.word.clone(), it)));
        let (values, are_certain) = self.values(offset);
        for value in plain(values, CompletionKind::Value) {
            if are_certain || !all.contains_key(&value.word) && !is_reserved(&value.word) {
                all.insert(value.word.clone(), value);
            }
        }
        all.into_values().collect()
    }

    /// The names that the flow around the cursor has bound by then. Of a flow that does not parse,
    /// they are all its names, and so not certain.
    fn values(&self, offset: usize) -> (Vec<&str>, bool) {
        let at = self.script.source.span_of(self.file).start + offset as u32;
        let flow = match self.script.item_at(self.file, at) {
            Some(ItemKind::Definition(flow)) => flow,
            Some(ItemKind::Broken(broken)) => {
                return (broken.names.iter().map(String::as_str).collect(), false);
            }
            _ => return (Vec::new(), true),
        };
        let elements = if let Body::Flow(elements) = &flow.body { &elements[..] } else { &[] };
        let statements = elements.iter().flat_map(|element| match element {
            Element::Statement(_, statement) => std::slice::from_ref(statement),
            Element::Repeat { statements, .. } => statements,
            Element::Clock(_) => &[],
        });
        let targets = statements.flat_map(|it| {
            if let Statement::Bind { targets, .. } = it { &targets[..] } else { &[] }
        });
        let bound =
            flow.parameters.iter().chain(flow.keys.iter().map(|key| &key.name)).chain(targets);
        (bound.filter(|word| word.span.end < at).map(|word| &*word.text).collect(), true)
    }
}

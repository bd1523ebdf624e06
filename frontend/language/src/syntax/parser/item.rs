//! The items of a program.

use chumsky::prelude::*;
use mnc_learn::{Algorithm, Fitting};

use super::atom::*;
use super::body::repeat_head;
use super::declaration::declared_name;
use super::definition::{decorators, definition};
use super::literal::{field, literal, object, scalar};
use super::recovery::skip_item;
use super::statement::{arguments, constant, properties, statement};
use super::{Mistake, Rule};
use crate::diagnostic::{Nearest, Problem};
use crate::syntax::token::{Ahead, Bracket, Token};
use crate::syntax::{
    Application, Broken, Device, Frame, Input, InputValue, Item, ItemKind, Library, Output,
    Setting, Span,
};
use crate::vocabulary::DIRECTIVE_KEYS;

pub fn program<'s>() -> Rule<'s, Vec<Item>> {
    let item = item().recover_with(via_parser(skip_item().map(ItemKind::Broken)));
    let has_more = when(|ahead| ahead.token(0).is_some());
    let items = has_more.ignore_then(spanned(item.boxed())).then_ignore(separators()).repeated();
    separators().ignore_then(items.collect()).boxed()
}

fn item<'s>() -> Rule<'s, ItemKind> {
    let declared = |head| namespace(head).ignore_then(name()).then_ignore(just(Token::Equals));
    let bases = name().then_ignore(when(|ahead| ahead.token(0) == Some(Token::Name))).repeated();
    let frame = (declared("frame").then(bases.collect()))
        .then(application().repeated().at_least(1).collect())
        .map(|((name, bases), steps)| ItemKind::Frame(Frame { name, bases, steps }));
    let library =
        string().map(Library::File).or(namespace("std").ignore_then(name()).map(Library::Carried));
    let input = (namespace("in").to(false).or(namespace("const").to(true)))
        .then(declared_name().then_ignore(just(Token::Equals)))
        .then(spanned(input_value()))
        .map(|((is_constant, (name, declaration)), value)| Input {
            name,
            is_constant,
            declaration,
            value,
        });
    let one_line = choice((
        keyword("use").ignore_then(library).map(ItemKind::Use),
        namespace("mnd").ignore_then(field(Token::Equals, scalar(name()))).map(ItemKind::Directive),
        input.map(ItemKind::Input),
        (declared("out").then(application()))
            .map(|(name, writer)| ItemKind::Output(Output { name, writer })),
        frame,
        namespace("tensor").ignore_then(application()).map(ItemKind::Action),
        namespace("profile").ignore_then(name()).map(ItemKind::Profile),
        namespace("status").ignore_then(alias()).map(ItemKind::Status),
    ));
    let refused =
        look(refusal).then(skip_item()).validate(|((span, problem), broken), _, emitter| {
            emitter.emit(Mistake::custom(span, problem));
            ItemKind::Broken(broken)
        });
    let definition = decorators().then(definition()).map(|(mut leading, mut definition)| {
        leading.append(&mut definition.decorators);
        definition.decorators = leading;
        ItemKind::Definition(definition)
    });
    choice((
        decorators().ignore_then(refused).boxed(),
        one_line.then_ignore(statement_end()).boxed(),
        definition.boxed(),
        device().map(ItemKind::Device).boxed(),
        top_level_repeat().map(ItemKind::Broken).boxed(),
        statement().map(ItemKind::Statement).boxed(),
    ))
    .labelled("a declaration or a statement")
    .boxed()
}

/// The items that are refused by their first words, whatever follows.
fn refusal(item: Ahead) -> Option<(Span, Problem)> {
    let (head, word) = (item.namespace()?, item.name(2)?);
    let is_legacy =
        word.starts_with("quant") && (word.ends_with("_fwd") || word.ends_with("_grad"));
    let problem = match (head, word) {
        ("mnd", _) if DIRECTIVE_KEYS.contains(&word) => return None,
        ("mnd", "quantrange") => Problem::QuantRange,
        ("mnd", "routing_policy") => Problem::RoutingPolicy,
        ("mnd", "device") => Problem::DirectiveDevice,
        ("mnd", "checkpoint_every") => Problem::Checkpointing,
        ("mnd", _) if is_legacy || matches!(word, "quant" | "register_backward") => {
            Problem::LegacyQuantization { key: word.to_owned() }
        }
        ("mnd", _) => Problem::UnknownDirective {
            key: word.to_owned(),
            nearest: Nearest::among(word, DIRECTIVE_KEYS),
        },
        ("calc", "lambda_flow") => return None,
        ("calc", "lambda_symphony") => Problem::Symphony,
        ("calc", "lambda_calculator") => Problem::Calculator,
        ("calc", "ml") => match item.skip(2).namespace().and(item.name(4)) {
            Some(name) if Algorithm::named(name).is_some() => return None,
            Some(name) if item.token(5) != Some(Token::Open(Bracket::Round)) => {
                let nearest = Nearest::among(name, Algorithm::ALL.map(Algorithm::name));
                return Some((
                    item.lexemes[4].1,
                    Problem::UnknownAlgorithm { name: name.to_owned(), nearest },
                ));
            }
            _ => Problem::MissingAlgorithm,
        },
        ("calc", _) => Problem::UnknownCalc {
            word: word.to_owned(),
            nearest: Nearest::among(word, ["lambda_flow", "ml"]),
        },
        _ => return None,
    };
    Some((item.lexemes[2].1, problem))
}

fn application<'s>() -> Rule<'s, Application> {
    let key = when(|ahead| ahead.token(1) == Some(Token::Equals));
    let named = key.ignore_then(field(Token::Equals, scalar(name())));
    (name().then(arguments(named.boxed(), scalar(name()))))
        .map(|(name, arguments)| Application { name, arguments })
        .boxed()
}

fn input_value<'s>() -> Rule<'s, InputValue> {
    let second_is = |token| when(move |ahead| ahead.token(1) == Some(token));
    let options = when(|ahead| ahead.token(0) != Some(Token::Open(Bracket::Curly))).to(None);
    choice((
        (application().then(options.or(object().map(Some))))
            .map(|(source, options)| InputValue::Source(source, options)),
        (second_is(Token::Dot).ignore_then(name()).then(properties()))
            .map(|(base, path)| InputValue::Property(base, path)),
        (second_is(Token::Name).ignore_then(name()).then(application()))
            .map(|(base, verb)| InputValue::Columns(base, verb)),
        literal().then_ignore(statement_end()).map(InputValue::Literal),
        (spanned(constant()).repeated().collect().then(name().labelled("a constructor")))
            .map(|(terms, name)| InputValue::Constructor(terms, name)),
    ))
    .labelled("a literal, a constructor or a source")
    .boxed()
}

fn device<'s>() -> Rule<'s, Device> {
    const BARE: &[Token] = &[Token::Name, Token::Hyphen, Token::Integer, Token::Float, Token::Dot];
    let bare = choice([Token::Name, Token::Integer, Token::Float].map(|first| joined(first, BARE)));
    let setting = choice((
        keyword("env").ignore_then(within(Bracket::Round, string())).map(Setting::Environment),
        string().or(bare).map(Setting::Text),
    ));
    let end = statement_end().or(text_of(Token::Comma).ignored()).then(separators());
    let settings = (name().then_ignore(just(Token::Equals)).then(setting.labelled("a value")))
        .then_ignore(end)
        .repeated()
        .collect();
    (namespace("device").ignore_then(alias()).then_ignore(newline()))
        .then(within(Bracket::Curly, separators().ignore_then(settings).boxed()))
        .map(|(alias, settings)| Device { alias, settings })
        .boxed()
}

/// Refuses the loop as a whole, so that its `end` is not a second error.
fn top_level_repeat<'s>() -> Rule<'s, Broken> {
    let head = spanned(repeat_head()).validate(|head, _, emitter| {
        emitter
            .emit(Mistake::custom(head.span, Problem::MisplacedRepeat { place: "outside a flow" }));
    });
    let statements = statement().then(separators()).repeated();
    (head.then(separators()).then(statements).then(keyword("end").or_not()))
        .to(Broken::default())
        .boxed()
}

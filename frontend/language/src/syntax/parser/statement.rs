//! Terms, statements and decorators.

use chumsky::prelude::*;

use super::atom::*;
use super::literal::{field, integer, literal, object, value};
use super::recovery::skip_group;
use super::{Mistake, Rule};
use crate::diagnostic::Problem;
use crate::syntax::token::{Ahead, Bracket, Token};
use crate::syntax::{Arguments, Broken, Decorator, Field, Statement, Term, TermKind, Value, Word};

pub fn statement<'s>() -> Rule<'s, Statement> {
    let terms = term().repeated().at_least(1).collect::<Vec<_>>().boxed();
    let print = (word(keyword("return")).then_ignore(when(opens(Bracket::Round))))
        .then(within(Bracket::Round, terms.clone()))
        .map(|(keyword, terms)| Statement::Print(terms, keyword.span));

    let annotation = matching(|_, text| matches!(text, "oc" | "ot" | "os"))
        .then(text_of(Token::Path).then(name()).repeated().at_least(1));
    let more_targets = text_of(Token::Comma).ignore_then(value_name()).repeated().collect();
    let binding = more_targets.then_ignore(annotation.or_not()).then_ignore(just(Token::Equals));
    let write = spanned(namespace("memory").ignore_then(keyword("write")).boxed());
    let ending = write.map(|write| Err(write.span)).or(binding.map(Ok));
    let other = terms.then(ending).validate(|(mut terms, ending), _, emitter| {
        let mut targets: Vec<Word> = match ending {
            Ok(targets) => targets,
            Err(span) => return Statement::Write(terms, span),
        };
        // Only the `=` shows that the last term was the first target.
        let last = terms.pop().expect("a statement has at least one term");
        let TermKind::Name(text) = last.value else {
            emitter.emit(Mistake::custom(last.span, Problem::BadTarget));
            let names = terms.into_iter().chain([last]).filter_map(|term| match term.value {
                TermKind::Name(name) | TermKind::Index { name, .. } => Some(name),
                _ => None,
            });
            let names = names.chain(targets.into_iter().map(|target| target.text)).collect();
            return Statement::Broken(Broken { names });
        };
        targets.insert(0, Word { text, span: last.span });
        Statement::Bind { terms, targets }
    });
    print.or(other).then_ignore(statement_end()).boxed()
}

fn opens(bracket: Bracket) -> impl Fn(Ahead) -> bool {
    move |ahead| ahead.token(0) == Some(Token::Open(bracket))
}

/// A plain name or a qualified one.
fn value_name<'s>() -> Rule<'s, Word> {
    let space = matching(|_, text| matches!(text, "port" | "receiver" | "responser" | "memory"));
    let member = matching(|token, _| matches!(token, Token::Name | Token::Integer));
    let qualified = (space.then_ignore(text_of(Token::Path)).then(member.labelled("a name")))
        .map_with(|(space, member), extra| Word {
            text: format!("{space}::{member}"),
            span: extra.span(),
        });
    let ends_terms = |ahead: Ahead| match ahead.namespace() {
        Some("memory") => ahead.name(2) == Some("write"),
        Some("port" | "receiver" | "responser") | None => false,
        Some(_) => true,
    };
    when(move |ahead| !ends_terms(ahead))
        .ignore_then(qualified.or(name()))
        .labelled("a name")
        .boxed()
}

fn term<'s>() -> Rule<'s, Term> {
    let number = || text_of(Token::Integer);
    let range = number().or_not().then(text_of(Token::Colon)).then(number().or_not());
    let index = within(Bracket::Square, range.ignored().or(number().ignored()).boxed());
    let brackets =
        when(opens(Bracket::Square)).ignore_then(index.to(true).or(skip_group().to(false)));
    let indexes = brackets.repeated().collect::<Vec<bool>>();
    let named = value_name().then(dotted()).then(indexes).map(|((base, rest), indexes)| {
        let name = base.text + &rest;
        match (rest.is_empty(), indexes.is_empty()) {
            (true, true) => TermKind::Name(name),
            (false, true) => TermKind::Property(name),
            _ => TermKind::Index { name, is_well_formed: !indexes.contains(&false) },
        }
    });
    // A qualified name takes no index, so a `[` after it starts a literal.
    let qualified = when(|ahead| {
        ahead.namespace().is_some() && ahead.token(3) == Some(Token::Open(Bracket::Square))
    })
    .ignore_then(value_name())
    .map(|name| TermKind::Name(name.text));
    let kind = choice((
        qualified,
        named,
        constant(),
        text_of(Token::Comparison).map(|text| TermKind::Comparison(text.to_owned())),
        string().map(|word| TermKind::String(word.text)),
    ));
    spanned(kind.labelled("a term").boxed())
}

pub fn properties<'s>() -> Rule<'s, Vec<Word>> {
    text_of(Token::Dot).ignore_then(name()).repeated().collect().boxed()
}

/// A literal or an object.
pub fn constant<'s>() -> Rule<'s, TermKind> {
    literal().map(TermKind::Literal).or(object().map(TermKind::Object)).labelled("a value").boxed()
}

pub fn decorator<'s>() -> Rule<'s, Decorator> {
    let name = word(text_of(Token::Decorator).map(|text| &text[1..]).boxed());
    let field = field(Token::Colon, value(alias()));
    let positional = integer().or(alias().map(|word| Value::Name(word.text))).boxed();
    let object = list(Bracket::Curly, field.clone())
        .map(|named| Arguments { named, positional: Vec::new() });
    let is_bare = |ahead: Ahead| !opens(Bracket::Round)(ahead) && !opens(Bracket::Curly)(ahead);
    let arguments = when(is_bare).to(None).or(arguments(field, positional).or(object).map(Some));
    (name.then(arguments))
        .map(|(name, arguments)| Decorator {
            name,
            is_bare: arguments.is_none(),
            arguments: arguments.unwrap_or_default(),
        })
        .boxed()
}

/// Named and positional arguments in round brackets, in any order.
pub fn arguments<'s>(named: Rule<'s, Field>, positional: Rule<'s, Value>) -> Rule<'s, Arguments> {
    let argument = named.map(Ok).or(spanned(positional).map(Err)).labelled("an argument");
    let sort = |mut sorted: Arguments, argument| {
        match argument {
            Ok(field) => sorted.named.push(field),
            Err(value) => sorted.positional.push(value),
        }
        sorted
    };
    list(Bracket::Round, argument.boxed())
        .map(move |arguments| arguments.into_iter().fold(Arguments::default(), sort))
        .boxed()
}

//! Which decorators exist, where each may stand and what it needs.

use super::Checker;
use super::objects::last_field;
use crate::diagnostic::{Nearest, Problem};
use crate::routine::Route;
use crate::syntax::{Decorator, Spanned, Value, Word};

const NAMES: [&str; 7] = ["clock", "unroll", "device", "tile", "quantize", "prefetch", "autodiff"];

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Flow,
    Statement,
}

impl Checker<'_> {
    /// Gives the placement that the decorators ask for, covering no instructions yet.
    pub(super) fn decorators(
        &mut self,
        decorators: &[Decorator],
        subject: Subject,
    ) -> Option<Route> {
        let mut route = None;
        for decorator @ Decorator { name: Word { text, span }, arguments, .. } in decorators {
            self.repeated_keys(&arguments.named);
            let name = text.clone();
            let is_bare = decorator.is_bare;
            let problem = match (text.as_str(), subject) {
                ("clock", _) => Problem::MisplacedDecorator { name, place: "inside a flow's body" },
                ("unroll", Subject::Statement) => Problem::UnrollOnStatement,
                ("tile", _) if is_bare => {
                    Problem::DecoratorArguments { name, example: "@tile {tile_m: 2}" }
                }
                ("quantize", _) if is_bare => {
                    Problem::DecoratorArguments { name, example: "@quantize {bits: 8}" }
                }
                // Its count matters only if the flow calls itself.
                ("unroll", _) => continue,
                ("device", _) => match aliases(decorator) {
                    Some(aliases) => {
                        let is_whole = subject == Subject::Flow;
                        route = Some(Route { span: *span, aliases, is_whole, instructions: 0..0 });
                        continue;
                    }
                    None => Problem::DecoratorArguments { name, example: "@device(alias)" },
                },
                ("tile" | "quantize" | "prefetch" | "autodiff", _) => {
                    Problem::InertDecorator { name }
                }
                _ => Problem::UnknownDecorator { name, nearest: Nearest::among(text, NAMES) },
            };
            self.report.add(*span, problem);
        }
        route
    }
}

fn aliases(device: &Decorator) -> Option<Vec<Word>> {
    let target = last_field(&device.arguments.named, "target").map(|field| &field.value);
    let alias = |argument: &Spanned<Value>| match &argument.value {
        Value::Name(text) | Value::String(text) => {
            Some(Word { text: text.clone(), span: argument.span })
        }
        _ => None,
    };
    let aliases: Option<Vec<Word>> =
        device.arguments.positional.iter().chain(target).map(alias).collect();
    aliases.filter(|aliases| !aliases.is_empty())
}

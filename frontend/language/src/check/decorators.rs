//! Which decorators exist, where each may stand and what it needs.

use super::objects::last_field;
use super::{Checker, repeated};
use crate::diagnostic::{Counted, Nearest, Problem};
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
        let names = decorators.iter().map(|decorator| &decorator.name);
        for name in repeated(names.filter(|name| matches!(&*name.text, "device" | "unroll"))) {
            self.report.add(name.span, Problem::RepeatedDecorator { name: name.text.clone() });
        }
        let mut route = None;
        for decorator @ Decorator { name: Word { text, span }, .. } in decorators {
            self.decorator_arguments(decorator);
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
                    // Its key has drawn an error.
                    None if decorator.arguments.named.iter().any(|it| it.key.text != "target") => {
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

    fn decorator_arguments(&mut self, Decorator { name, arguments, .. }: &Decorator) {
        self.repeated_keys(&arguments.named);
        let taker = format!("@{}", name.text);
        match name.text.as_str() {
            "device" => self.only_keys(&arguments.named, &taker, &["target"]),
            // These would swallow an object that was meant for the op after them.
            "prefetch" | "autodiff" => self.only_keys(&arguments.named, &taker, &[]),
            "unroll" => {
                if let Some(second) = arguments.values().get(1) {
                    let needed = Counted(1, "argument");
                    self.report.add(second.span, Problem::SurplusArgument { name: taker, needed });
                }
            }
            _ => {}
        }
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

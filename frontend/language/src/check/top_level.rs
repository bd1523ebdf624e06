//! The statements outside every flow, which matter only for what `return(...)` prints.

use super::Checker;
use super::flow::{Outside, Resolver};
use crate::routine::{Local, Printed, Routine, TopLevel};
use crate::syntax::{Item, ItemKind, Span, Statement, Word};

impl<'a> Checker<'a> {
    pub(super) fn top_level(&mut self, items: &'a [Item]) -> TopLevel {
        let statements = items.iter().filter_map(|item| match &item.value {
            ItemKind::Statement(statement) => Some(statement),
            _ => None,
        });
        let mut outside = Outside::default();
        let mut parameters = Vec::new();
        for name in self.definitions[..self.own].iter().flat_map(|definition| &definition.returns) {
            outside.returns.entry(&name.text).or_insert_with(|| {
                parameters.push(name.clone());
                parameters.len() - 1
            });
        }
        let mut first_print = None;
        for statement in statements.clone() {
            match statement {
                Statement::Bind { targets, .. } => {
                    outside.targets.extend(targets.iter().map(|target| target.text.as_str()));
                }
                Statement::Print(_, span) => first_print = first_print.or(Some(*span)),
                _ => {}
            }
        }

        let name =
            Word { text: "return::top".to_owned(), span: first_print.unwrap_or((0..0).into()) };
        let mut resolver = Resolver::new(self, Routine::new(name, parameters));
        resolver.outside = Some(outside);
        let mut prints = Vec::new();
        for statement in statements {
            match statement {
                Statement::Print(terms, _) => {
                    let span = (terms[0].span.start..terms[terms.len() - 1].span.end).into();
                    let local = resolver.evaluate_print(terms, span);
                    prints.push(resolver.printed(local, span));
                }
                _ => resolver.statement(statement),
            }
        }
        TopLevel { routine: resolver.finish(), prints }
    }
}

impl Resolver<'_, '_> {
    fn printed(&mut self, local: Local, span: Span) -> Printed {
        if let Some(&text) = self.outside.as_ref().and_then(|outside| outside.strings.get(&local)) {
            return Printed::Line(self.checker.copy(text, span));
        }
        let position = self.routine.returns.len();
        self.routine.returns.push((Word { text: format!("print{}", position + 1), span }, local));
        Printed::Value(position)
    }
}

//! What a run loads before its flows: `tensor::` actions, frames and inputs.

use super::Checker;
use super::flow::Resolver;
use super::forms::{ACTIONS, FRAME_SOURCES, FRAME_VERBS, PROJECTIONS, READERS};
use super::objects::last_field;
use crate::declared::{DeclaredInput, Initial};
use crate::diagnostic::{Counted, Problem};
use crate::routine::Construct;
use crate::syntax::{
    Application, Field, Frame, Input, InputValue, Item, ItemKind, Value, Word, number,
};
use crate::vocabulary::{Operation, term_names};

impl<'a> Checker<'a> {
    /// Checks every declaration, and gives the values of those in `last`.
    pub(super) fn sources(&mut self, items: &'a [Item], last: &[&Input]) -> Vec<DeclaredInput> {
        let mut declared = Vec::new();
        for item in items {
            match &item.value {
                ItemKind::Action(action) => drop(self.application(action, &ACTIONS)),
                ItemKind::Frame(frame) => self.frame(frame),
                ItemKind::Input(input) => {
                    self.value_name(&input.name, "an input");
                    let value = self.initial(input);
                    if last.get(declared.len()).is_some_and(|&next| std::ptr::eq(next, input)) {
                        declared.push(DeclaredInput { name: input.name.clone(), value });
                    }
                }
                _ => {}
            }
        }
        declared
    }

    fn initial(&mut self, input: &'a Input) -> Initial {
        let description = match &input.value.value {
            InputValue::Literal(tensor) => return Initial::Literal(tensor.clone()),
            InputValue::Constructor(terms, name) => {
                if let Some(operation) = self.constructor(name) {
                    let routine = Resolver::initializer(self, &input.name, terms, name, operation);
                    if operation.kind().is_some() {
                        return Initial::Constructor(Box::new(routine));
                    }
                }
                format!("'{}'", name.text)
            }
            InputValue::Source(source, options) => {
                if let Some(csv) = self.source(source, options.as_deref().unwrap_or_default()) {
                    return csv;
                }
                format!("the {}() format", source.name.text)
            }
            InputValue::Property(base, path) if self.frames.contains(base.text.as_str()) => {
                const PROPERTIES: [&str; 4] = ["values", "present", "shape", "missing"];
                let text = path
                    .iter()
                    .map(|part| part.text.as_str())
                    .take(2)
                    .collect::<Vec<_>>()
                    .join(".");
                self.choose(
                    &Word { text, span: path[0].span },
                    "a property of a frame",
                    &PROPERTIES,
                );
                "a projection of a frame".to_owned()
            }
            InputValue::Property(base, _) => {
                if !self.inputs.contains_key(base.text.as_str()) {
                    self.frame_above(base);
                }
                "a field of a profile".to_owned()
            }
            InputValue::Columns(base, verb) => {
                self.frame_above(base);
                self.application(verb, &PROJECTIONS);
                "a projection of a frame".to_owned()
            }
        };
        Initial::Unsupported(Construct { description, span: input.value.span })
    }

    fn constructor(&mut self, name: &Word) -> Option<Operation> {
        let find = |name: &str| Operation::named(name).filter(Operation::is_constructor);
        find(&name.text).or_else(|| {
            let known: Vec<&str> = term_names().filter(|name| find(name).is_some()).collect();
            self.choose(name, "a constructor", &known);
            None
        })
    }

    /// Gives a value only for a well-formed `csv` source.
    fn source(&mut self, source: &Application, options: &[Field]) -> Option<Initial> {
        let (form, strings) = self.application(source, &READERS)?;
        let format = form.name();
        self.repeated_keys(options);
        let limit = last_field(options, "max").map(|field| match &field.value.value {
            Value::Integer(digits) => (number::truncated(digits), field.value.span),
            _ => (0, field.value.span),
        });
        match (format, limit) {
            ("spm", Some((..2 | 513.., span))) => self.report.add(span, Problem::BadPieceLimit),
            ("tokens", Some((..1, span))) => self.report.add(span, Problem::BadWordLimit),
            _ => {}
        }
        self.ignored_keys(
            options,
            format,
            if matches!(format, "spm" | "tokens") { &["max"] } else { &[] },
        );
        let string = |position: usize| strings.get(position).map(|&text| text.to_owned());
        (format == "csv")
            .then(|| Initial::Csv { path: string(0), selector: string(1).unwrap_or_default() })
    }

    fn frame(&mut self, frame: &'a Frame) {
        frame.bases.iter().for_each(|base| self.frame_above(base));
        // Verbs work on a stack of frames, as ops do on values.
        let mut depth = frame.bases.len();
        for step in &frame.steps {
            let is_source = depth == 0;
            self.application(step, if is_source { &FRAME_SOURCES } else { &FRAME_VERBS });
            if step.name.text == "merge" && depth == 1 {
                let (name, needed) = (step.name.text.clone(), Counted(2, "frame"));
                self.report.add(step.name.span, Problem::Underflow { name, needed, found: depth });
            }
            depth = depth.saturating_sub(usize::from(step.name.text == "merge")).max(1);
        }
        self.frames.insert(&frame.name.text);
    }

    fn frame_above(&mut self, name: &Word) {
        let text = name.text.as_str();
        if !self.frames.contains(text) && !self.doubtful.contains(text) {
            let nearest = self.report.suggest(text, self.frames.iter().copied());
            self.report.add(name.span, Problem::UnknownFrame { name: text.to_owned(), nearest });
        }
    }
}

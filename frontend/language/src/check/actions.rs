//! `tensor::` lines.

use mnc_graph::{Action, Container, Provision};

use super::Checker;
use super::forms::ACTIONS;
use super::objects::last_field;
use crate::diagnostic::Problem;
use crate::syntax::{Application, Field, Value, number};

impl Checker<'_> {
    pub(super) fn action(&mut self, application: &Application) {
        let Some((form, strings)) = self.application(application, &ACTIONS) else { return };
        let fields = &application.arguments.named;
        let (source, target) = (strings[0].to_owned(), strings[strings.len() - 1].to_owned());
        let action = match form.name() {
            "ingestion" => {
                let places = self.named_argument(fields, "quantres", "an integer in 0..18", places);
                let container =
                    self.named_argument(fields, "format", "\"safetensors\" or \"dqt\"", container);
                let container = container.unwrap_or(Container::Safetensors);
                Action::Ingestion { source, target, places: places.unwrap_or(0), container }
            }
            "quantize" => {
                let verifies = self.switch(fields, "verify").unwrap_or(true);
                Action::Quantize { recipe: source, target, verifies }
            }
            "pack" => Action::Pack {
                source,
                target,
                bits: self
                    .named_argument(fields, "bits", "8, 16, 32, 64 or auto", bits)
                    .unwrap_or(Some(16)),
                transposes: self.switch(fields, "transpose").unwrap_or(false),
                packs_all: self.switch(fields, "pack_all").unwrap_or(false),
            },
            "profile" => Action::Profile { source },
            _ => {
                self.model_worker(application, &source, |alias, nearest| {
                    Problem::UnknownRecipient { alias, nearest }
                });
                Action::Provision(Provision {
                    device: source,
                    path: target,
                    forces: self.switch(fields, "force").unwrap_or(false),
                    slot: self.named_argument(fields, "slot", "an integer from 0", slot),
                })
            }
        };
        self.data.actions.push(action);
    }

    /// Gives `None` if the key is absent, or after an error.
    fn named_argument<T>(
        &mut self,
        fields: &[Field],
        key: &str,
        expected: &'static str,
        read: fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = &last_field(fields, key)?.value;
        read(&value.value).or_else(|| {
            self.report.add(value.span, Problem::BadSetting { key: key.to_owned(), expected });
            None
        })
    }

    fn switch(&mut self, fields: &[Field], key: &str) -> Option<bool> {
        self.named_argument(fields, key, "0 or 1", |value| match spelling(value)? {
            "0" | "false" => Some(false),
            "1" | "true" => Some(true),
            _ => None,
        })
    }
}

fn spelling(value: &Value) -> Option<&str> {
    match value {
        Value::Integer(text) | Value::String(text) | Value::Name(text) => Some(text),
        _ => None,
    }
}

fn places(value: &Value) -> Option<u32> {
    let Value::Integer(digits) = value else { return None };
    u32::try_from(number::truncated(digits)).ok().filter(|&places| places <= 18)
}

fn slot(value: &Value) -> Option<u32> {
    spelling(value)?.parse().ok()
}

fn container(value: &Value) -> Option<Container> {
    match spelling(value)? {
        "safetensors" => Some(Container::Safetensors),
        "dqt" => Some(Container::Dqt),
        _ => None,
    }
}

fn bits(value: &Value) -> Option<Option<u8>> {
    match spelling(value)? {
        "auto" => Some(None),
        digits => digits.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits)).map(Some),
    }
}

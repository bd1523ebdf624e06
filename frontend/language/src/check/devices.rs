//! `device::` blocks and the names that refer to them. No message here holds a field's value.

use std::collections::HashMap;

use mnc_graph::{Device, Setting};

use super::{Checker, repeated};
use crate::diagnostic::{Nearest, Problem};
use crate::routine::Routine;
use crate::syntax::{self, Application, Item, ItemKind, Span, Word};

const FIELDS: [&str; 6] = ["host", "port", "discover", "user", "pass", "token"];

/// Makes the problem of an alias that no block declares.
type Unknown = fn(String, Nearest) -> Problem;

impl<'a> Checker<'a> {
    /// Gives the devices, and the position of each alias among them.
    pub(super) fn devices(&mut self, items: &'a [Item]) -> (Vec<Device>, HashMap<String, usize>) {
        let mut devices = Vec::new();
        for item in items {
            if let ItemKind::Device(block) = &item.value {
                devices.push(self.device(block));
            }
        }
        let positions: HashMap<String, usize> =
            devices.iter().map(|device| device.alias.clone()).zip(0..).collect();
        for item in items {
            if let ItemKind::Status(alias) = &item.value {
                self.alias(alias);
                if let Some(&position) = positions.get(&alias.text) {
                    devices[position].shows_status = true;
                }
            }
        }
        (devices, positions)
    }

    fn device(&mut self, syntax::Device { alias, settings }: &'a syntax::Device) -> Device {
        if !self.devices.insert(&alias.text) {
            self.report.add(alias.span, Problem::DuplicateDevice { alias: alias.text.clone() });
        }
        for key in repeated(settings.iter().map(|(key, _)| key)) {
            self.report.add(key.span, Problem::DuplicateKey { key: key.text.clone() });
        }
        let errors = self.report.errors();
        let mut device = Device { alias: alias.text.clone(), ..Device::default() };
        for (key, written) in settings {
            let (field, is_secret) = match key.text.as_str() {
                "host" => (&mut device.host, false),
                "port" => (&mut device.port, false),
                "discover" => (&mut device.discover, false),
                "user" => (&mut device.user, false),
                "pass" => (&mut device.pass, true),
                "token" => (&mut device.token, true),
                unknown => {
                    let problem = Problem::UnknownKey {
                        key: unknown.to_owned(),
                        taker: format!("device::{}", alias.text),
                        nearest: Nearest::among(unknown, FIELDS),
                        known: FIELDS.join(", "),
                    };
                    self.report.add(key.span, problem);
                    continue;
                }
            };
            let setting = field.insert(match written {
                syntax::Setting::Environment(name) => Setting::Environment(name.text.clone()),
                syntax::Setting::Text(value) if is_secret => Setting::secret(&value.text),
                syntax::Setting::Text(value) => Setting::Text(value.text.clone()),
            });
            if is_secret && matches!(setting, Setting::Text(_)) {
                self.report.add(key.span, Problem::PlainSecret { key: key.text.clone() });
            }
        }
        // A field that seems to be missing may be the one that was misspelt.
        if let Some(reason) = device.fault().filter(|_| self.report.errors() == errors) {
            self.report.add(alias.span, Problem::BadDevice { alias: alias.text.clone(), reason });
        }
        device
    }

    pub(super) fn routes(&mut self, routine: &Routine) {
        for route in &routine.routes {
            if routine.is_helper {
                self.report
                    .add(route.span, Problem::DeviceOnHelper { name: routine.name.text.clone() });
                continue;
            }
            route.aliases.iter().for_each(|alias| self.alias(alias));
            if let Some(second) = route.aliases.get(1).filter(|_| !routine.is_model) {
                self.report.add(second.span, Problem::SeveralDevices);
            }
        }
    }

    /// Checks the alias that `embed()` and `tensor::provision` take first.
    pub(super) fn model_worker(&mut self, call: &Application, alias: &str, unknown: Unknown) {
        self.find_device(alias, call.arguments.positional[0].span, unknown);
    }

    fn alias(&mut self, alias: &Word) {
        let unknown = |alias, nearest| Problem::UnknownDevice { alias, nearest };
        self.find_device(&alias.text, alias.span, unknown);
    }

    fn find_device(&mut self, alias: &str, span: Span, unknown: Unknown) {
        if !self.devices.contains(alias) && !self.doubtful.contains("device") {
            let nearest = self.report.suggest(alias, self.devices.iter().copied());
            self.report.add(span, unknown(alias.escape_debug().to_string(), nearest));
        }
    }
}

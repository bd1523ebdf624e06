//! `device::` blocks and the names that refer to them. No message here holds a field's value.

use std::collections::HashMap;

use mnc_graph::{Device, Setting};

use super::{Checker, repeated};
use crate::diagnostic::Problem;
use crate::routine::Routine;
use crate::syntax::{self, Item, ItemKind, Word};

impl<'a> Checker<'a> {
    pub(super) fn devices(&mut self, items: &'a [Item]) -> Vec<Device> {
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
        devices
    }

    fn device(&mut self, syntax::Device { alias, settings }: &'a syntax::Device) -> Device {
        if !self.devices.insert(&alias.text) {
            self.report.add(alias.span, Problem::DuplicateDevice { alias: alias.text.clone() });
        }
        for key in repeated(settings.iter().map(|(key, _)| key)) {
            self.report.add(key.span, Problem::DuplicateField { key: key.text.clone() });
        }
        let mut device = Device { alias: alias.text.clone(), ..Device::default() };
        for (key, written) in settings {
            let (field, is_secret) = match key.text.as_str() {
                "host" => (&mut device.host, false),
                "port" => (&mut device.port, false),
                "discover" => (&mut device.discover, false),
                "user" => (&mut device.user, false),
                "pass" => (&mut device.pass, true),
                "token" => (&mut device.token, true),
                _ => continue,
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
        if let Some(reason) = device.fault() {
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

    fn alias(&mut self, alias: &Word) {
        if !self.devices.contains(alias.text.as_str()) && !self.doubtful.contains("device") {
            let nearest = self.report.suggest(&alias.text, self.devices.iter().copied());
            let text = alias.text.clone();
            self.report.add(alias.span, Problem::UnknownDevice { alias: text, nearest });
        }
    }
}

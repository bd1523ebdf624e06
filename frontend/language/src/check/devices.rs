//! `device::` blocks and the names that refer to them. No message here holds a field's value.

use super::{Checker, repeated};
use crate::diagnostic::Problem;
use crate::routine::Routine;
use crate::syntax::{Item, ItemKind, Setting, Word};

impl<'a> Checker<'a> {
    pub(super) fn devices(&mut self, items: &'a [Item]) {
        for item in items {
            let ItemKind::Device(device) = &item.value else { continue };
            if !self.devices.insert(&device.alias.text) {
                let alias = device.alias.text.clone();
                self.report.add(device.alias.span, Problem::DuplicateDevice { alias });
            }
            for key in repeated(device.settings.iter().map(|(key, _)| key)) {
                self.report.add(key.span, Problem::DuplicateField { key: key.text.clone() });
            }
            for (key, setting) in &device.settings {
                let is_plain =
                    matches!(setting, Setting::Text(value) if !value.text.starts_with("env:"));
                if is_plain && matches!(key.text.as_str(), "pass" | "token") {
                    self.report.add(key.span, Problem::PlainSecret { key: key.text.clone() });
                }
            }
        }
        for item in items {
            if let ItemKind::Status(alias) = &item.value {
                self.alias(alias);
            }
        }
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

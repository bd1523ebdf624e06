//! What each file declares, and which of that another file sees.

use std::collections::BTreeMap;

use crate::check::is_private;
use crate::library::Unit;
use crate::syntax::{Definition, ItemKind, Span};

#[derive(Clone, Copy)]
pub enum Declared<'s> {
    Flow(&'s Definition),
    Input { span: Span, is_constant: bool },
}

pub struct Declarations<'s> {
    units: &'s [Unit],
    /// One for each unit.
    own: Vec<BTreeMap<&'s str, Declared<'s>>>,
}

impl<'s> Declarations<'s> {
    pub fn of(units: &'s [Unit]) -> Self {
        let own = |unit: &'s Unit| {
            BTreeMap::from_iter(unit.items.iter().filter_map(|item| match &item.value {
                ItemKind::Definition(flow) => Some((&*flow.name.text, Declared::Flow(flow))),
                ItemKind::Input(input) => {
                    let (span, is_constant) = (input.name.span, input.is_constant);
                    Some((&*input.name.text, Declared::Input { span, is_constant }))
                }
                _ => None,
            }))
        };
        Declarations { units, own: units.iter().map(own).collect() }
    }

    /// What the name means in `file`, and which file declares that.
    pub fn find(&self, file: usize, name: &str) -> Option<(usize, Declared<'s>)> {
        let declared = |file: usize| Some((file, *self.own[file].get(name)?));
        let of_libraries = self.units[file].uses.iter().filter_map(|&(used, _)| declared(used));
        let shared = of_libraries.filter(|&(_, declared)| is_shared(name, declared));
        // A library's flow hides another library's constant.
        declared(file).or_else(|| shared.min_by_key(|it| !matches!(it.1, Declared::Flow(_))))
    }

    pub fn flow(&self, file: usize, name: &str) -> Option<(usize, &'s Definition)> {
        match self.find(file, name)? {
            (owner, Declared::Flow(flow)) => Some((owner, flow)),
            _ => None,
        }
    }

    pub fn visible(&self, file: usize) -> BTreeMap<&'s str, Declared<'s>> {
        let of_libraries = self.units[file].uses.iter().flat_map(|&(used, _)| &self.own[used]);
        let shared = of_libraries.filter(|&(name, &declared)| is_shared(name, declared));
        shared.chain(&self.own[file]).map(|(&name, &declared)| (name, declared)).collect()
    }
}

fn is_shared(name: &str, declared: Declared) -> bool {
    !is_private(name) && !matches!(declared, Declared::Input { is_constant: false, .. })
}

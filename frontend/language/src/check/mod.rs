//! Resolves names and lints the tree, giving a [`Module`]. Inlines nothing.

mod actions;
mod calls;
mod decorators;
mod destinations;
mod devices;
mod flow;
mod forms;
mod frames;
mod header;
mod inputs;
mod literals;
mod model;
mod objects;
mod outputs;
mod settings;
mod stack;
mod top_level;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mnc_graph::Scale;

use crate::diagnostic::{Problem, Report};
use crate::limits::MAX_COPIED_BYTES;
use crate::routine::{Data, Module, Stored};
use crate::source::SourceFile;
use crate::syntax::{Definition, Input, Item, ItemKind, Span, Word};
use crate::vocabulary::is_reserved;

/// What the whole file declares. The maps are ordered so that suggestions never vary.
struct Checker<'a> {
    source: &'a SourceFile,
    report: &'a mut Report,
    definitions: Vec<&'a Definition>,
    /// Positions in `definitions`.
    flows: BTreeMap<&'a str, usize>,
    /// Positions in [`Module::inputs`].
    inputs: BTreeMap<&'a str, usize>,
    returns: BTreeSet<&'a str>,
    /// Positions in [`Data::frames`].
    frames: BTreeMap<&'a str, usize>,
    data: Data,
    devices: BTreeSet<&'a str>,
    /// The names in items that did not parse. Any of them may have been declared there.
    doubtful: HashSet<&'a str>,
    literals: HashMap<Stored, usize>,
    /// `None` if the header has errors.
    scale: Option<Scale>,
    copied_bytes: usize,
}

/// The module is sound only if no error is reported.
pub fn check<'a>(items: &'a [Item], source: &'a SourceFile, report: &'a mut Report) -> Module {
    let mut checker = Checker {
        source,
        report,
        definitions: Vec::new(),
        flows: BTreeMap::new(),
        inputs: BTreeMap::new(),
        returns: BTreeSet::new(),
        frames: BTreeMap::new(),
        data: Data::default(),
        devices: BTreeSet::new(),
        doubtful: HashSet::new(),
        literals: HashMap::new(),
        scale: None,
        copied_bytes: 0,
    };
    let declarations = checker.declare(items);
    let errors = checker.report.errors();
    let scale = checker.header(items);
    checker.scale = (checker.report.errors() == errors).then_some(scale);
    let (devices, device_positions) = checker.devices(items);
    let inputs = checker.sources(items, &declarations);
    checker.outputs(items);
    let top_level = checker.top_level(items);
    let mut routines: Vec<_> =
        (0..checker.definitions.len()).map(|position| checker.definition(position)).collect();
    checker.call_graph(&mut routines);
    routines.iter().for_each(|routine| checker.routes(routine));

    let mut literals: Vec<_> = checker.literals.into_iter().collect();
    literals.sort_unstable_by_key(|&(_, position)| position);
    let literals = literals.into_iter().map(|(stored, _)| stored).collect();
    let data = checker.data;
    Module { scale, routines, inputs, data, literals, top_level, devices, device_positions }
}

impl<'a> Checker<'a> {
    /// Collects the names that hold throughout the file, and gives the inputs that count.
    fn declare(&mut self, items: &'a [Item]) -> Vec<&'a Input> {
        let mut inputs = Vec::new();
        for item in items {
            match &item.value {
                ItemKind::Definition(definition) => {
                    let name = &definition.name;
                    let position = self.definitions.len();
                    if is_reserved(&name.text) {
                        self.value_name(name, "a flow");
                    } else if *self.flows.entry(&name.text).or_insert(position) != position {
                        self.report
                            .add(name.span, Problem::DuplicateFlow { name: name.text.clone() });
                    }
                    self.definitions.push(definition);
                    self.returns.extend(definition.returns.iter().map(|name| name.text.as_str()));
                }
                ItemKind::Input(input) => {
                    if self.inputs.insert(&input.name.text, inputs.len()).is_some() {
                        let name = input.name.text.clone();
                        self.report.add(input.name.span, Problem::Redeclaration { name });
                    }
                    inputs.push(input);
                }
                ItemKind::Broken(broken) => {
                    self.doubtful.extend(broken.names.iter().map(String::as_str))
                }
                _ => {}
            }
        }
        let is_last = |&(position, input): &(usize, &Input)| {
            self.inputs[input.name.text.as_str()] == position
        };
        let last: Vec<&Input> =
            inputs.into_iter().enumerate().filter(is_last).map(|(_, input)| input).collect();
        self.inputs =
            last.iter().zip(0..).map(|(input, at)| (input.name.text.as_str(), at)).collect();
        last
    }

    /// Checks a name that is being declared. `role` says as what.
    fn value_name(&mut self, word: &Word, role: &'static str) {
        let name = || word.text.clone();
        let member = word.text.split_once("::").map_or(word.text.as_str(), |(_, member)| member);
        if is_reserved(member) {
            self.report.add(word.span, Problem::ReservedName { name: member.to_owned(), role });
        } else if self.flows.contains_key(word.text.as_str()) {
            self.report.add(word.span, Problem::FlowNameAsValue { name: name(), role });
        }
    }

    /// A string that is written elsewhere, for the use at `span`. It is empty past the limit.
    fn copy(&mut self, text: &str, span: Span) -> String {
        if self.copied_bytes <= MAX_COPIED_BYTES {
            self.copied_bytes += text.len();
            if self.copied_bytes <= MAX_COPIED_BYTES {
                return text.to_owned();
            }
            self.report.add(span, Problem::TooMuchCopied);
        }
        String::new()
    }
}

/// The words that repeat an earlier one.
fn repeated<'w>(words: impl IntoIterator<Item = &'w Word>) -> impl Iterator<Item = &'w Word> {
    let mut seen = HashSet::new();
    words.into_iter().filter(move |word| !seen.insert(word.text.as_str()))
}

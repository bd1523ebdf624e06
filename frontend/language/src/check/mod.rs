//! Resolves names and lints the tree, giving a [`Module`]. Inlines nothing.

mod actions;
mod calls;
mod constants;
mod declarations;
mod decorators;
mod destinations;
mod devices;
mod flow;
mod forms;
mod frames;
mod header;
mod inputs;
mod instances;
mod keys;
mod literals;
pub(crate) mod model;
mod names;
mod objects;
mod outputs;
mod settings;
mod stack;
mod top_level;
mod verbs;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mnc_graph::Scale;

use self::constants::Constants;
use self::instances::Instances;
pub(crate) use self::keys::base_of;
use self::names::Names;
pub(crate) use self::names::Scopes;
use crate::diagnostic::{Problem, Report};
use crate::library::Unit;
use crate::limits::{MAX_COPIED_BYTES, MAX_EXPANSION_STEPS};
use crate::routine::{Data, DeclaredInput, Module, Stored};
use crate::source::Sources;
use crate::syntax::{Definition, Span, Word};
use crate::vocabulary::is_reserved;

/// What the whole program declares. The maps are ordered so that suggestions never vary.
struct Checker<'a> {
    units: &'a [Unit],
    source: &'a Sources,
    report: &'a mut Report,
    /// Those of all the files, the program's own first.
    definitions: Vec<&'a Definition>,
    /// The length of the text of each.
    sizes: Vec<usize>,
    /// How many of them are the program's own.
    own: usize,
    /// One for each unit.
    names: Vec<Names<'a>>,
    /// The unit that is being checked.
    file: usize,
    instances: Instances,
    inputs: Vec<DeclaredInput>,
    constants: Constants<'a>,
    returns: BTreeSet<&'a str>,
    /// Positions in [`Data::frames`].
    frames: BTreeMap<&'a str, usize>,
    data: Data,
    devices: BTreeSet<&'a str>,
    /// The names in items that did not parse. Any of them may have been declared there.
    doubtful: HashSet<&'a str>,
    literals: HashMap<Stored, usize>,
    /// `None` if the header has errors, and in a library's flow that nothing calls.
    scale: Option<Scale>,
    copied_bytes: usize,
    steps: usize,
    probe: Option<u32>,
}

/// The module is sound only if no error is reported, but the scopes always are. With `is_library`
/// the program is empty, and has no header.
pub fn check<'a>(
    units: &'a [Unit],
    is_library: bool,
    probe: Option<u32>,
    source: &'a Sources,
    report: &'a mut Report,
) -> (Module, Scopes) {
    let mut checker = Checker {
        units,
        source,
        report,
        definitions: Vec::new(),
        sizes: Vec::new(),
        own: 0,
        names: Vec::new(),
        file: 0,
        instances: Instances::default(),
        inputs: Vec::new(),
        constants: Constants::default(),
        returns: BTreeSet::new(),
        frames: BTreeMap::new(),
        data: Data::default(),
        devices: BTreeSet::new(),
        doubtful: HashSet::new(),
        literals: HashMap::new(),
        scale: None,
        copied_bytes: 0,
        steps: 0,
        probe,
    };
    let items = &units[0].items;
    let declarations = checker.declare();
    let scopes = checker.scopes(&declarations);
    let mut scale = Scale { places: 0, lowest: 0, highest: 0 };
    if !is_library {
        let errors = checker.report.errors();
        scale = checker.header(items);
        checker.scale = (checker.report.errors() == errors).then_some(scale);
    }
    (1..units.len()).for_each(|file| checker.library(file));
    let (devices, device_positions) = checker.devices(items);
    checker.sources(items, &declarations);
    checker.outputs(items);
    checker.instantiate_own_flows();
    let top_level = checker.top_level(items);
    let mut routines = checker.routines();
    checker.check_unread();
    checker.call_graph(&mut routines);
    for (position, routine) in routines.iter().enumerate() {
        // The other routines of the program's own flows differ from those only in their keys.
        if position < checker.own || routine.definition >= Some(checker.own) {
            checker.routes(routine);
            checker.declarations_of_helper(routine);
        }
    }

    let Checker { own, inputs, data, literals, .. } = checker;
    let mut literals = Vec::from_iter(literals);
    literals.sort_unstable_by_key(|&(_, position)| position);
    let literals = literals.into_iter().map(|(stored, _)| stored).collect();
    let module = Module {
        scale,
        routines,
        own,
        inputs,
        data,
        literals,
        top_level,
        devices,
        device_positions,
    };
    (module, scopes)
}

impl<'a> Checker<'a> {
    /// What the file that is being checked can name.
    fn here(&self) -> &Names<'a> {
        &self.names[self.file]
    }

    /// Charges for work that the size of the source does not bound, and says whether it is allowed.
    fn spend(&mut self, steps: usize, span: Span) -> bool {
        if self.steps <= MAX_EXPANSION_STEPS {
            self.steps += steps;
            if self.steps > MAX_EXPANSION_STEPS {
                self.report.add(span, Problem::TooManyCopies);
            }
        }
        self.steps <= MAX_EXPANSION_STEPS
    }

    /// Checks a name that is being declared. `role` says as what.
    fn value_name(&mut self, word: &Word, role: &'static str) {
        let name = || word.text.clone();
        let member = word.text.split_once("::").map_or(word.text.as_str(), |(_, member)| member);
        if is_reserved(member) {
            self.report.add(word.span, Problem::ReservedName { name: member.to_owned(), role });
        } else if self.here().flows.contains_key(word.text.as_str()) {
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

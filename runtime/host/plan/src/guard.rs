//! The files that a run or a build must not replace.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::Path;

use mnc_formats::Identity;
use mnc_graph::{Action, Failure, Plan};

/// What each guarded file is, in words that follow "that is".
#[derive(Default)]
pub struct Guard(BTreeMap<Identity, String>);

impl Guard {
    /// What no run may replace: the program with its constants, and the files that say how its
    /// data is read. The data itself is left out, since a program may update its own state.
    pub fn of_program(plan: &Plan) -> Guard {
        let mut guard = Guard::default();
        plan.sources.iter().for_each(|source| guard.add(source, "the source"));
        let mut seen = BTreeSet::new();
        for input in &plan.inputs {
            let file = input.constant.as_ref().and_then(|constant| constant.file.as_ref());
            if let Some(path) = file.filter(|&path| seen.insert(path) && !plan.makes(path)) {
                guard.add(path, &format!("the file of the constant '{}'", input.name));
            }
        }
        if let Ok(executable) = env::current_exe() {
            guard.add(executable, "the running program");
        }
        plan.sidecars().for_each(|path| guard.add(path, "a vocabulary of the program"));
        for action in &plan.actions {
            if let Action::Quantize { recipe, .. } = action {
                guard.add(recipe, "the recipe of a tensor::quantize");
            }
        }
        guard
    }

    /// A file keeps its first role.
    pub fn add(&mut self, path: impl AsRef<Path>, role: &str) {
        if let Some(identity) = Identity::of(path.as_ref()) {
            self.0.entry(identity).or_insert_with(|| role.to_owned());
        }
    }

    /// Gives the reason why nothing may be written there.
    pub fn check(&self, path: &Path) -> Result<(), String> {
        let Some(identity) = Identity::of(path) else { return Ok(()) };
        // An executable may run far from its source, and then knows it only by its extension.
        let is_source = |path: &Path| {
            path.is_file() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("mnd"))
        };
        match self.0.get(&identity) {
            Some(role) => Err(format!("that is {role}")),
            None if is_source(path) || path.canonicalize().is_ok_and(|path| is_source(&path)) => {
                Err("that is the source of a program".to_owned())
            }
            None => Ok(()),
        }
    }
}

pub(crate) fn check_actions(plan: &Plan) -> Result<(), Failure> {
    let guard = Guard::of_program(plan);
    plan.actions.iter().filter_map(Action::target).try_for_each(|target| {
        guard.check(Path::new(target)).map_err(|reason| {
            Failure::Refused(format!("a tensor:: action cannot write to {target}: {reason}"))
        })
    })
}

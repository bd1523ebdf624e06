//! The files that a run or a build must not replace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mnc_formats::Identity;
use mnc_graph::{Action, Failure, Plan};

use crate::action_files;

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
        if let Ok(executable) = crate::running_file() {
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

    /// What no `out::` may replace.
    pub(crate) fn of_outputs(plan: &Plan) -> Guard {
        let mut guard = Guard::of_program(plan);
        for files in action_files::of(plan) {
            files
                .results
                .iter()
                .for_each(|path| guard.add(path, "the target of a tensor:: action"));
            files.sources.iter().for_each(|path| guard.add(path, "an input of a tensor:: action"));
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

/// Refuses an action that would replace the program, or what an earlier action converts or writes.
pub(crate) fn check_actions(plan: &Plan) -> Result<(), Failure> {
    let mut guard = Guard::of_program(plan);
    for (action, files) in plan.actions.iter().zip(action_files::of(plan)) {
        let Some(target) = action.target() else { continue };
        for path in files.results.iter().map(PathBuf::as_path).chain([Path::new(target)]) {
            guard.check(path).map_err(|reason| {
                let path = path.display();
                Failure::Refused(format!("a tensor:: action cannot write to {path}: {reason}"))
            })?;
        }
        for path in &files.results {
            guard.add(path, "the target of an earlier tensor:: action");
        }
        // A search also finds what later actions wrote in the last run.
        for path in files.sources.iter().filter(|_| !files.is_search) {
            guard.add(path, "an input of an earlier tensor:: action");
        }
    }
    Ok(())
}

//! The files that a program's `tensor::` actions read and write, as far as is known before they run.

use std::path::{Component, Path, PathBuf};

use mnc_graph::{Action, Container, Plan};

use crate::hooks::ACTION_SOURCES;

pub struct ActionFiles {
    pub sources: Vec<PathBuf>,
    /// Whether it found them by searching a folder.
    pub is_search: bool,
    pub results: Vec<PathBuf>,
}

/// By position in [`Plan::actions`].
pub fn of(plan: &Plan) -> Vec<ActionFiles> {
    let mut files = Vec::new();
    for action in &plan.actions {
        files.push(ActionFiles::of(action, &files));
    }
    files
}

impl ActionFiles {
    fn of(action: &Action, earlier: &[ActionFiles]) -> ActionFiles {
        let listed = || ACTION_SOURCES.installed().map_or(Vec::new(), |list| list(action));
        let named = |sources, results| ActionFiles { sources, is_search: false, results };
        let (source, extension) = match action {
            Action::Ingestion { source, container: Container::Dqt, .. } => (source, "dqt"),
            Action::Ingestion { source, container: Container::Safetensors, .. }
            | Action::Pack { source, .. }
            | Action::Profile { source } => (source, "safetensors"),
            Action::Quantize { target, .. } => return named(listed(), vec![target.into()]),
            Action::Provision(provision) => {
                return named(vec![provision.path.clone().into()], Vec::new());
            }
        };
        let source = Path::new(source);
        // The folder may hold, by then, what an earlier action writes.
        let made = earlier.iter().flat_map(|files| &files.results);
        let made = Vec::from_iter(made.filter(|path| within(source, path).is_some()).cloned());
        let is_search = source.is_dir() || !made.is_empty();
        let sources = if is_search { [listed(), made].concat() } else { vec![source.into()] };
        let result = |path: &PathBuf| {
            let target = action.target()?;
            let names_folder = target.ends_with('/') || Path::new(target).is_dir();
            let relative = match (is_search, names_folder) {
                (true, _) => within(source, path)?,
                (false, true) => path.file_name()?.into(),
                (false, false) => return Some(target.into()),
            };
            Some(Path::new(target).join(relative).with_extension(extension))
        };
        ActionFiles { results: sources.iter().filter_map(result).collect(), sources, is_search }
    }
}

/// The way from a folder to a path that is written as lying in it.
fn within(folder: &Path, path: &Path) -> Option<PathBuf> {
    let plain =
        |path: &Path| PathBuf::from_iter(path.components().filter(|&it| it != Component::CurDir));
    let rest = plain(path).strip_prefix(plain(folder)).ok()?.to_owned();
    matches!(rest.components().next(), Some(Component::Normal(_))).then_some(rest)
}

//! Lists the files that an action would read, so that nothing else is written over them.

use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::recipe::Recipe;
use crate::inspect::Format;

/// The file itself, or the files in a folder whose format some action takes.
pub fn weight_files(root: &Path) -> Vec<PathBuf> {
    if !root.is_dir() {
        return vec![root.to_owned()];
    }
    let holds_tensors = |path: &PathBuf| {
        path.is_file()
            && File::open(path).is_ok_and(|mut file| {
                matches!(
                    Format::of(&mut file),
                    Ok(Some(Format::Safetensors | Format::Npy | Format::Gguf))
                )
            })
    };
    let entries = WalkDir::new(root).follow_links(true).into_iter().flatten();
    entries.map(DirEntry::into_path).filter(holds_tensors).collect()
}

/// The files that a recipe names.
pub fn recipe_files(recipe: &Path) -> Vec<PathBuf> {
    let Ok(recipe) = Recipe::read(recipe) else { return Vec::new() };
    let tables = recipe.tensors.into_values().filter_map(|wanted| wanted.from);
    tables.chain([recipe.source.safetensors]).collect()
}

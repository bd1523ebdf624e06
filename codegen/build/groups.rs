//! Merges the sections of the runtime that are kept or dropped together.
//!
//! The compiler gives each function a section, so that the linker can drop what a program does not
//! reach. Weighing tens of thousands of them would take most of a small program's build.

use std::collections::HashMap;

use object::build::Id;
use object::build::elf::{Builder, SectionData};

/// Gives one name to the sections of a kind that the same entry points reach. A relocatable link
/// then joins them. The first entry point is the one that every artifact has.
pub fn name_by_reach(object: &[u8], entries: &[&str]) -> object::build::Result<Vec<u8>> {
    let mut file = Builder::read(object)?;
    let mut references = HashMap::new();
    for section in &file.sections {
        if let SectionData::Relocation(relocations) = &section.data {
            let targets = relocations.iter().filter_map(|it| file.symbols.get(it.symbol?).section);
            let targets = Vec::from_iter(targets.map(|target| target.index()));
            references.insert(section.sh_info_section.map(|it| it.index()), targets);
        }
    }
    let mut reached_by: HashMap<_, Vec<usize>> = HashMap::new();
    for (number, entry) in entries.iter().enumerate() {
        let symbols = file.symbols.iter().filter(|symbol| *symbol.name == *entry.as_bytes());
        let mut pending =
            Vec::from_iter(symbols.filter_map(|symbol| Some(symbol.section?.index())));
        while let Some(section) = pending.pop() {
            let entries = reached_by.entry(section).or_default();
            // What the first reaches is always kept, whatever else reaches it.
            if entries.last().is_none_or(|&last| last != number && last != 0) {
                entries.push(number);
                pending.extend(references.get(&Some(section)).into_iter().flatten());
            }
        }
    }
    let mut groups = HashMap::new();
    for section in &mut file.sections {
        let kinds = [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".tdata", ".tbss"];
        let kind = kinds.into_iter().find(|kind| section.name.starts_with(kind.as_bytes()));
        if let Some((kind, entries)) = kind.zip(reached_by.get(&section.id().index())) {
            let (key, next) = ((entries, section.sh_flags, section.sh_entsize), groups.len());
            section.name =
                format!("{kind}.{}", groups.entry(key).or_insert(next)).into_bytes().into();
        }
    }
    let mut bytes = Vec::new();
    file.write(&mut bytes).map(|()| bytes)
}

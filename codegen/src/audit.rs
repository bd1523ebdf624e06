//! Reads back what was emitted, so that a wrong import or export is caught at every build.

use std::collections::BTreeSet;

use mnc_graph::Failure;
use mnc_host::Part;
use mnc_runtime::abi::Service;
use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol};

/// LLVM may turn any loop into one of these.
const MEMORY_FUNCTIONS: [&str; 3] = ["memcpy", "memmove", "memset"];

fn parse(bytes: &[u8]) -> Result<File<'_>, Failure> {
    File::parse(bytes)
        .map_err(|error| Failure::Internal(format!("cannot read the emitted file: {error}")))
}

/// Generated code calls the runtime's services and nothing else, and names its parts and holds
/// its plan whole.
pub fn generated(bytes: &[u8], embedded: &[u8], parts: &[Part]) -> Result<(), Failure> {
    let file = parse(bytes)?;
    let is_allowed = |name: &str| {
        MEMORY_FUNCTIONS.contains(&name)
            || Service::ALL.iter().any(|service| service.symbol() == name)
            || parts.iter().any(|part| part.installer() == name)
    };
    let imports =
        file.symbols().filter(ObjectSymbol::is_undefined).filter_map(|symbol| symbol.name().ok());
    if let Some(name) = imports.into_iter().find(|name| !is_allowed(name)) {
        return Err(Failure::Internal(format!(
            "generated code calls {name}, which is no runtime service"
        )));
    }
    if embedded.is_empty() {
        return Ok(());
    }
    let plan = file.symbol_by_name(crate::llvm::PLAN_SYMBOL).and_then(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        section.data_range(symbol.address(), symbol.size()).ok()?
    });
    if plan == Some(embedded) {
        Ok(())
    } else {
        Err(Failure::Internal("the object lacks its plan".into()))
    }
}

/// Passes a library or an object through if it exports exactly these names.
pub fn exporting(bytes: Vec<u8>, exports: &[String]) -> Result<Vec<u8>, Failure> {
    let file = parse(&bytes)?;
    let symbols =
        if file.kind() == ObjectKind::Dynamic { file.dynamic_symbols() } else { file.symbols() };
    let defined = symbols.filter(|symbol| symbol.is_global() && symbol.is_definition());
    let found: BTreeSet<_> = defined.filter_map(|symbol| symbol.name().ok()).collect();
    let wanted: BTreeSet<_> = exports.iter().map(String::as_str).collect();
    if let Some(name) = found.symmetric_difference(&wanted).next() {
        return Err(Failure::Internal(format!("the linked file's exports are wrong about {name}")));
    }
    Ok(bytes)
}

//! Reads back what was emitted, so that a wrong import or export is caught at every build.

use std::collections::BTreeSet;

use mnc_core::abi::Service;
use mnc_graph::Failure;
use mnc_host::Feature;
use mnc_lowering::{Architecture, Machine};
use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol};

/// LLVM may turn any loop into one of these.
const MEMORY_FUNCTIONS: [&str; 3] = ["memcpy", "memmove", "memset"];

/// What Cortex-M has no instruction for. Arm's run-time ABI names them, and libgcc has them all.
const ARM_INTEGER_HELPERS: [&str; 11] = [
    "__aeabi_idiv",
    "__aeabi_idivmod",
    "__aeabi_uidiv",
    "__aeabi_uidivmod",
    "__aeabi_ldivmod",
    "__aeabi_uldivmod",
    "__aeabi_lmul",
    "__aeabi_llsl",
    "__aeabi_llsr",
    "__aeabi_lasr",
    "__clzsi2",
];

fn parse(bytes: &[u8]) -> Result<File<'_>, Failure> {
    File::parse(bytes)
        .map_err(|error| Failure::Internal(format!("cannot read the emitted file: {error}")))
}

fn imports<'a>(file: &'a File) -> impl Iterator<Item = &'a str> {
    file.symbols().filter(ObjectSymbol::is_undefined).filter_map(|symbol| symbol.name().ok())
}

/// Passes a freestanding object through if it needs no library, and has exactly these exports.
pub fn freestanding(
    bytes: Vec<u8>,
    machine: &Machine,
    exports: &[String],
) -> Result<Vec<u8>, Failure> {
    let helpers: &[&str] = match machine.architecture {
        // It is not ELF.
        Architecture::Wasm32 => return Ok(bytes),
        Architecture::CortexM => &ARM_INTEGER_HELPERS,
        _ => &[],
    };
    if let Some(name) = imports(&parse(&bytes)?).find(|name| !helpers.contains(name)) {
        return Err(Failure::Internal(format!("freestanding code calls {name}")));
    }
    exporting(bytes, exports)
}

/// Generated code calls the runtime's services and nothing else, and names its features and holds
/// its plan whole.
pub fn generated(bytes: &[u8], embedded: &[u8], features: &[Feature]) -> Result<(), Failure> {
    let file = parse(bytes)?;
    let is_allowed = |name: &str| {
        MEMORY_FUNCTIONS.contains(&name)
            || Service::ALL.iter().any(|service| service.symbol() == name)
            || features.iter().any(|feature| feature.installer() == name)
    };
    if let Some(name) = imports(&file).find(|name| !is_allowed(name)) {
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

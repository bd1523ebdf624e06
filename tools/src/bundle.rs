//! `--bundle`: an executable that carries its data.

use std::path::Path;

use mnc_graph::Failure;
use mnc_native::Embedded;

/// Puts the files that the plan names into what the executable carries.
pub fn pack(_embedded: &mut Embedded, _source: &Path) -> Result<(), Failure> {
    Err(Failure::Unsupported("bundles are not supported yet".into()))
}

/// `mnc run --bundle-verify DIR`.
pub fn verify_extracted(_folder: &Path) -> Result<(), Failure> {
    Err(Failure::Unsupported("bundles are not supported yet".into()))
}

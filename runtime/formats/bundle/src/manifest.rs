//! The JSON that lists a bundle's content.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Its name in an extracted folder.
pub const FILE_NAME: &str = "mnc-bundle.json";
pub const VERSION: u32 = 1;
pub const MOST_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub bundle: u32,
    pub mnc: String,
    pub platform: String,
    pub script_sha256: String,
    /// In the order of their bytes, from the start of the file.
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub role: Role,
    /// As the program names it.
    pub path: String,
    /// Where it is extracted to. The runner is not.
    pub saved_as: Option<String>,
    pub bytes: u64,
    pub sha256: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Runner,
    Script,
    Data,
    Library,
    Constant,
}

pub fn platform() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS)
}

/// Whether the path names something below the folder that it is joined to.
pub fn stays_inside(path: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    Path::new(path).components().all(is_plain) && Path::new(path).file_name().is_some()
}

impl Manifest {
    pub fn parse(text: &[u8]) -> Result<Manifest, String> {
        let manifest: Manifest = serde_json::from_slice(text)
            .map_err(|error| format!("the manifest is damaged: {error}"))?;
        if manifest.bundle != VERSION {
            return Err(format!(
                "its version is {}, and this mnc reads {VERSION}",
                manifest.bundle
            ));
        }
        if let Some((_, path)) = manifest.saved().find(|(_, path)| !stays_inside(path)) {
            return Err(format!("the manifest's path {path:?} leaves its folder"));
        }
        Ok(manifest)
    }

    fn saved(&self) -> impl Iterator<Item = (&Entry, &str)> {
        self.entries.iter().filter_map(|entry| Some((entry, entry.saved_as.as_deref()?)))
    }
}

impl Entry {
    pub fn matches(&self, source: &mut dyn Read) -> io::Result<bool> {
        let mut digest = Sha256::new();
        // One byte too many settles it, and a link may lead to a device that never ends.
        let source = source.take(self.bytes.saturating_add(1));
        let mut source = io::BufReader::with_capacity(mnc_formats::BUFFER_BYTES, source);
        let bytes = io::copy(&mut source, &mut digest)?;
        Ok(bytes == self.bytes && format!("{:x}", digest.finalize()) == self.sha256)
    }
}

/// Checks every file of an extracted bundle, and gives the verdict to print.
pub fn verify_extracted(folder: &Path) -> Result<String, String> {
    let (path, mut text) = (folder.join(FILE_NAME), Vec::new());
    File::open(&path)
        .and_then(|file| file.take(MOST_BYTES).read_to_end(&mut text))
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let manifest =
        Manifest::parse(&text).map_err(|reason| format!("{}: {reason}", path.display()))?;
    let fault = |(entry, saved_as): (&Entry, &str)| {
        let path = folder.join(saved_as);
        match File::open(&path).and_then(|mut file| entry.matches(&mut file)) {
            Ok(true) => None,
            Ok(false) => Some(format!("{} differs from the manifest", path.display())),
            Err(error) => Some(format!("cannot read {}: {error}", path.display())),
        }
    };
    let faults: Vec<_> = manifest.saved().filter_map(fault).collect();
    if !faults.is_empty() {
        return Err(faults.join("\nerror: "));
    }
    Ok(format!("bundle: PASS: {} file(s) match the manifest\n", manifest.saved().count()))
}

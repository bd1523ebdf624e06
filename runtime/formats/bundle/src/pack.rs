//! Appends files to an executable.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::MAGIC;
use crate::manifest::{self, Entry, Manifest, Role};

/// Takes the files whose own paths cannot be used in an extracted folder.
const ELSEWHERE: &str = "mnc-elsewhere";

pub struct Contents {
    pub script_name: String,
    pub script: Vec<u8>,
    /// If not, the manifest holds only the script's hash.
    pub carries_script: bool,
    /// As the program names them, each once.
    pub paths: Vec<String>,
    pub libraries: Vec<Companion>,
    /// The files of `const::` lines.
    pub constants: Vec<Companion>,
}

/// A file that the build read, and that is carried so that the extracted script builds again.
pub struct Companion {
    pub path: String,
    /// Its path from the script's folder.
    pub name: String,
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

impl Contents {
    pub fn append_to(&self, mut bundle: Vec<u8>) -> Result<Vec<u8>, String> {
        let mut entries = vec![entry(Role::Runner, "", None, &bundle)];
        let mut taken = vec![PathBuf::from(manifest::FILE_NAME), PathBuf::from(ELSEWHERE)];
        let data = self.paths.iter().map(|path| (Role::Data, path, path));
        let libraries = self.libraries.iter().map(|it| (Role::Library, &it.path, &it.name));
        let constants = self.constants.iter().map(|it| (Role::Constant, &it.path, &it.name));
        for (role, path, name) in data.chain(libraries).chain(constants) {
            let start = bundle.len();
            File::open(path)
                .and_then(|mut file| file.read_to_end(&mut bundle))
                .map_err(|error| format!("cannot bundle {path}: {error}"))?;
            entries.push(entry(role, name, Some(place(name, &mut taken)), &bundle[start..]));
        }
        if self.carries_script {
            let saved_as = place(&self.script_name, &mut taken);
            entries.push(entry(Role::Script, &self.script_name, Some(saved_as), &self.script));
            bundle.extend(&self.script);
        }
        let manifest = Manifest {
            bundle: manifest::VERSION,
            mnc: env!("CARGO_PKG_VERSION").to_owned(),
            platform: manifest::platform(),
            script_sha256: sha256(&self.script),
            entries,
        };
        let text =
            serde_json::to_string_pretty(&manifest).map_err(|error| error.to_string())? + "\n";
        let length = (text.len() as u64).to_le_bytes();
        bundle.extend([text.as_bytes(), &length, &Sha256::digest(&text), MAGIC].concat());
        Ok(bundle)
    }
}

fn entry(role: Role, path: &str, saved_as: Option<String>, content: &[u8]) -> Entry {
    let (bytes, sha256) = (content.len() as u64, sha256(content));
    Entry { role, path: path.to_owned(), saved_as, bytes, sha256 }
}

/// A file keeps its own path where it can, so that the extracted script finds it.
fn place(path: &str, taken: &mut Vec<PathBuf>) -> String {
    let own: PathBuf =
        Path::new(path).components().filter(|part| *part != Component::CurDir).collect();
    let is_free = !taken.iter().any(|other| own.starts_with(other) || other.starts_with(&own));
    let name = own.file_name().unwrap_or_default().display();
    let chosen = if manifest::stays_inside(path) && is_free {
        own.display().to_string()
    } else {
        format!("{ELSEWHERE}/{}-{name}", taken.len() - 1)
    };
    taken.push(PathBuf::from(&chosen));
    chosen
}

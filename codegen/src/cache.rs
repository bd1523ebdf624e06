//! Keeps the libraries that `mnc run` builds, so that a second run starts at once.
//!
//! Runs share it without locks: an entry appears by a rename, is read whole into memory, and is
//! used only if its seal holds. The cache is never needed, so its own failures are not errors.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use mnc_graph::Failure;
use sha2::{Digest, Sha256};

use crate::{Artifact, Build};

/// Past this, the entries that were used least recently go.
const CAPACITY: u64 = 256 << 20;
const EXTENSION: &str = "mnclib";

pub struct Cache {
    folder: Option<PathBuf>,
    capacity: u64,
}

impl Cache {
    /// `$MNC_CACHE_DIR`, else `mnc` in the user's cache folder.
    pub fn for_user() -> Self {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let base = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        Cache {
            folder: variable("MNC_CACHE_DIR").or_else(|| Some(base()?.join("mnc"))),
            capacity: CAPACITY,
        }
    }

    /// Its folder, which only this user may write, since the entries are code that they will run.
    pub fn made_folder(&self) -> Option<&Path> {
        let folder = self.folder.as_deref()?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder).ok().map(|()| folder)
    }

    /// The bytes of the build's shared library.
    pub fn library(&self, build: &Build) -> Result<Vec<u8>, Failure> {
        let compile = || build.compile(Artifact::Library(None));
        key(build).map_or_else(|_| compile(), |key| self.get_or_make(&key, compile))
    }

    fn get_or_make(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<Vec<u8>, Failure>,
    ) -> Result<Vec<u8>, Failure> {
        let Some(folder) = &self.folder else { return make() };
        let path = folder.join(key).with_extension(EXTENSION);
        if let Some(content) = fs::read(&path).ok().and_then(unsealed) {
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(content);
        }
        let content = make()?;
        let _ = self.made_folder().map(|folder| self.store(folder, &path, &content));
        Ok(content)
    }

    fn store(&self, folder: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
        mnc_host::write_atomically(path, |file| {
            file.write_all(&[content, &Sha256::digest(content)].concat())
        })?;
        let entries = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let mut entries: Vec<_> = (entries
            .filter(|path| path.extension().is_some_and(|found| found == EXTENSION)))
        .filter_map(|path| {
            path.metadata().and_then(|facts| Ok((facts.modified()?, facts.len(), path))).ok()
        })
        .collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries.iter().rev() {
            total += bytes;
            if total > self.capacity {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn unsealed(mut entry: Vec<u8>) -> Option<Vec<u8>> {
    let seal = entry.split_off(entry.len().checked_sub(Sha256::output_size())?);
    (*Sha256::digest(&entry) == *seal).then_some(entry)
}

/// Covers all that the library depends on, the compiler's own file included.
fn key(build: &Build) -> io::Result<String> {
    struct Digester(Sha256);

    impl Hasher for Digester {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            u64::from_le_bytes(std::array::from_fn(|position| self.0.clone().finalize()[position]))
        }
    }

    let compiler = env::current_exe()?.metadata()?;
    let mut digester = Digester(Sha256::new());
    (env!("CARGO_PKG_VERSION"), compiler.len(), compiler.modified()?).hash(&mut digester);
    (build.flows, build.overflow, format!("{:?}", build.options)).hash(&mut digester);
    Ok(format!("{:x}", digester.0.finalize()))
}

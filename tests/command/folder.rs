//! A temporary working folder, with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use tempfile::TempDir;

pub const MNC: &str = env!("CARGO_BIN_EXE_mnc");

pub const PASSWORD: &str = "open-sesame";

pub const LAYER: &str = "calc::lambda_flow layer(x, w) {\n    x w matmul product =\n    product 1 sub relu y =\n} return y;\n";
pub const LAYER_INPUTS: &str = "--in x=2x2:1,2,-3,-4 --in w=2x1:5,6";
pub const LAYER_PRINTS: &str = "flow 'layer' outputs:\ny : [2x1] = [16, 0]\n";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The files of a folder of the repository with this extension, of which there must be some.
pub fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no .{extension} file");
    paths
}

/// Checks items on every core, and fails with all that `fault` finds.
pub fn check_all<T: Sync>(items: &[T], fault: impl Fn(&T) -> Option<String> + Sync) {
    let (queue, faults) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                std::iter::from_fn(next)
                    .filter_map(&fault)
                    .for_each(|found| faults.lock().unwrap().push(found))
            });
        }
    });
    let faults = faults.into_inner().unwrap();
    assert!(
        faults.is_empty(),
        "{} of {} failed:\n{}",
        faults.len(),
        items.len(),
        faults.join("\n")
    );
}

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Finished {
    /// `None` is a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Finished {
        let output =
            command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Finished { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(self, status: i32, saying: &str) -> String {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        assert!(self.stderr.contains(saying), "{}", self.stderr);
        self.stderr
    }
}

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    /// Holds `p.mnd`, with a header of three lines.
    pub fn with_program(places: u32, text: &str) -> Folder {
        let folder = Folder::new();
        folder.write(
            "p.mnd",
            format!("mnd::quantmax=1000;\nmnd::quantmin=-1000;\nmnd::quantres={places};\n{text}"),
        );
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Splits the line at blanks. `mnc` is the one under test.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace().map(|word| if word == "mnc" { MNC } else { word });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.0).env("MNC_CACHE_DIR", self.path("cache"));
        // No test may reach the resident VM of whoever runs it.
        command.env("HOME", self.path("")).env("BARK_HOST", "local").env("BARK_PASS", PASSWORD);
        command
    }

    pub fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.command(line))
    }

    /// Runs `p.mnd` on the interpreter, as native code and as an executable.
    pub fn run_everywhere(&self, build_flags: &str, run_flags: &str) -> [Finished; 3] {
        ["interp", "native", "exe"].map(|target| self.run_on(target, build_flags, run_flags))
    }

    pub fn run_on(&self, target: &str, build_flags: &str, run_flags: &str) -> Finished {
        if target != "exe" {
            return self.run(&format!("mnc run p.mnd --target {target} {build_flags} {run_flags}"));
        }
        let built = self.run(&format!("mnc build p.mnd -o p {build_flags}"));
        if built.status == Some(0) { self.run(&format!("./p {run_flags}")) } else { built }
    }
}

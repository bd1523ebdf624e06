//! Runs a page's commands in a folder that holds a copy of `examples`.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::Step;
use crate::folder::{Finished, Folder, MNC, repository};

/// These build or install mnc itself, or change the machine, and are not run here.
const NOT_RUN: [&str; 4] = [
    // `make test` has `cargo test`, and `make test-install` has `cargo install`.
    "cargo ",
    // `make test-install` unpacks both packages.
    "sudo apt install ./target/dist/",
    "tar -xzf target/dist/",
    // `make test-python` installs the wheel.
    "pip install ",
];

/// The process ends with this value.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Terminal {
    servers: Vec<Server>,
    /// Each `:PORT` that the page has given to a server, and the free one that it really has.
    ports: Vec<(String, String)>,
    pub folder: Folder,
}

impl Terminal {
    pub fn new() -> Terminal {
        let folder = Folder::new();
        Finished::of(folder.command("cp -r").arg(repository("examples")).arg(".")).succeeds();
        Terminal { servers: Vec::new(), ports: Vec::new(), folder }
    }

    /// Each block starts in the top folder, and its `cd` and `export` lines hold to its end.
    pub fn run(&mut self, steps: &[Step]) -> Result<(), String> {
        let mut setting = String::new();
        for Step { command, shown } in steps {
            let finished = match command.strip_suffix(" &") {
                Some(server) => self.start(&setting, server)?,
                None => Finished::of(&mut self.shell(&(setting.clone() + &stand_in(command)?))),
            };
            let printed =
                self.ports.iter().fold(finished.stdout, |it, (page, real)| it.replace(real, page));
            let shows_error =
                shown.iter().flat_map(|it| it.lines()).any(|it| it.starts_with("error: "));
            if finished.status != Some(shows_error.into()) {
                return Err(format!("`{command}` ended with {:?}:\n{printed}", finished.status));
            }
            if shown.as_ref().is_some_and(|shown| !fits(printed.trim_end(), shown.trim_end())) {
                return Err(format!("`{command}` printed:\n{printed}"));
            }
            if command.starts_with("cd ") || command.starts_with("export ") {
                setting += &format!("{command}\n");
            }
        }
        Ok(())
    }

    /// Starts a server on a free port, and gives what it printed until it listened.
    fn start(&mut self, setting: &str, command: &str) -> Result<Finished, String> {
        let (start, port) = command
            .rsplit_once(" --port ")
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .ok_or("a command in the background needs --port N at its end")?;
        // The port of discovery is the same for every worker.
        let alone = if start.starts_with("mnc worker") { "--no-discovery" } else { "" };
        let mut shell = self.shell(&format!("{setting}exec {start} {alone} --port 0"));
        self.servers.push(Server(shell.stdout(Stdio::piped()).spawn().unwrap()));
        // The pipe stays with the process, which may go on to log.
        let pipe = self.servers.last_mut().unwrap().0.stdout.as_mut().unwrap();
        let mut stdout = String::new();
        for line in BufReader::new(pipe).lines().map(Result::unwrap) {
            stdout += &format!("{line}\n");
            if let Some(address) = line.strip_prefix("listening on http://") {
                let real = address.strip_prefix("127.0.0.1").ok_or("a server left loopback")?;
                self.ports.push((format!(":{port}"), real.to_owned()));
                return Ok(Finished { status: Some(0), stdout, stderr: String::new() });
            }
        }
        Err(format!("`{command}` did not come to listen:\n{stdout}"))
    }

    fn shell(&self, script: &str) -> Command {
        let script =
            self.ports.iter().fold(script.to_owned(), |it, (page, real)| it.replace(page, real));
        let tools = Path::new(MNC).parent().unwrap().display();
        let mut shell = self.folder.command("bash -euo pipefail -c");
        shell.arg(format!("exec 2>&1\n{script}")).stdin(Stdio::null());
        shell.env("PATH", format!("{tools}:{}", env::var("PATH").unwrap()));
        shell.env("REPOSITORY", repository("")).env("no_proxy", "*").env_remove("MAKEFLAGS");
        shell
    }
}

/// What runs for a command: the command itself, a dry run of it, or nothing.
fn stand_in(command: &str) -> Result<String, String> {
    let words = command.split(' ').skip_while(|word| word.contains('='));
    let bare = Vec::from_iter(words).join(" ");
    let stand_in = match bare.strip_prefix("make ") {
        // Routing takes long, and `hardware/synthesis.rs` routes the same program.
        Some(arguments) if arguments.starts_with("-C out pnr") => format!("make -n {arguments}"),
        Some(arguments) if arguments.starts_with("-C out ") => return Ok(command.to_owned()),
        // Even a dry run would call `$(MAKE)`, in folders that it has not made.
        Some(arguments) => format!("make -n -C \"$REPOSITORY\" MAKE=true {arguments}"),
        None if NOT_RUN.iter().any(|start| bare.starts_with(start)) => String::new(),
        None => return Ok(command.to_owned()),
    };
    if command.split(" #").next().unwrap().contains(['&', '|', ';']) {
        return Err(format!("`{command}` is not run in full, so it needs a line of its own"));
    }
    Ok(stand_in)
}

fn fits(printed: &str, shown: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return printed == shown };
    printed.strip_prefix(start).is_some_and(|printed| {
        (0..=printed.len()).filter_map(|skipped| printed.get(skipped..)).any(|it| fits(it, rest))
    })
}

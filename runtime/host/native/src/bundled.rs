//! What a bundle adds to an executable: its flags, and its files in place of the program's.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use mnc_bundle::Bundle;
use mnc_graph::Failure;
use mnc_host::hooks::CARRIED;

use crate::launcher::{BUNDLE, Extension};

static OWN: LazyLock<Result<Bundle, String>> = LazyLock::new(|| {
    let file = mnc_host::running_file().and_then(File::open);
    let file = file.map_err(|error| format!("the bundle cannot read itself: {error}"))?;
    let bundle = Bundle::open(file)?
        .ok_or("the bundle is damaged: its files are gone, as when it is cut short or stripped")?;
    bundle.check_platform().map(|()| bundle)
});

pub fn install() {
    BUNDLE.install(Extension { extend, takes_over });
    CARRIED.install(|path| Some(Box::new(OWN.as_ref().ok()?.data(path)?)));
}

fn own() -> Result<&'static Bundle, Failure> {
    OWN.as_ref().map_err(|reason| Failure::Refused(reason.clone()))
}

fn extend(command: Command) -> Result<Command, Failure> {
    let (built, script) = (command.get_version().unwrap_or_default(), own()?.script_sha256());
    let version: &str = format!("{built}\nscript sha256 {script}").leak();
    let flag = |name, help| Arg::new(name).long(name).help(help).exclusive(true);
    let folder =
        |name, help| flag(name, help).value_name("DIR").value_parser(value_parser!(PathBuf));
    Ok(command.version(version).next_help_heading("Bundle").args([
        flag("bundle-list", "List the files that this executable carries")
            .action(ArgAction::SetTrue),
        folder("bundle-extract", "Unpack them, with their manifest"),
        folder("bundle-verify", "Check an unpacked folder against its manifest"),
    ]))
}

fn takes_over(flags: &ArgMatches) -> Result<bool, Failure> {
    let folder = |name| flags.get_one::<PathBuf>(name);
    let verdict = match (folder("bundle-extract"), folder("bundle-verify")) {
        (Some(folder), _) => own()?.extract(folder),
        (_, Some(folder)) => mnc_bundle::verify_extracted(folder),
        _ if flags.get_flag("bundle-list") => Ok(own()?.listing()),
        _ => return Ok(false),
    };
    // A reader that has left, as `head` does, is no failure.
    let _ = io::stdout().write_all(verdict.map_err(Failure::Refused)?.as_bytes());
    Ok(true)
}

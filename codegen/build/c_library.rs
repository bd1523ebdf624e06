//! Takes from this machine's glibc what linking needs, so that a user's machine needs no toolchain.
//!
//! A dynamic link reads stubs: shared libraries that hold only names, each at the version and in
//! the file that the oldest supported glibc has it. A static link reads glibc's own code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use object::{File, Object, ObjectSection, ObjectSymbol};

use crate::run;

const OLDEST_GLIBC: [u32; 2] = [2, 28];
const PARTS: [&str; 4] = ["libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2"];

/// The file and the version under which the oldest glibc has each of its names.
type Names = BTreeMap<String, (&'static str, String)>;

pub fn system_file(name: &str) -> PathBuf {
    let path = run(Command::new("cc").arg(format!("-print-file-name={name}")));
    Path::new(path.trim()).canonicalize().unwrap_or_else(|_| panic!("cc cannot find {name}"))
}

pub fn build(out: &Path) {
    let compile = |source: &str, object: &str| {
        let flags = ["-c", "-O2", "-fPIE", "-fno-stack-protector", source, "-o"];
        run(Command::new("cc").args(flags).arg(out.join(object)))
    };
    let join = |object: &str, parts: &[PathBuf], flags: &[String]| {
        let mut ld = Command::new("ld");
        ld.args(["-r", "-S", "-x", "--force-group-allocation"]).args(flags);
        run(ld.arg("-(").args(parts).arg("-)").arg("-o").arg(out.join(object)))
    };
    compile("build/no_unwinding.c", "no_unwinding.o");
    compile("build/old_glibc.c", "old_glibc.o");
    let [no_unwinding, old_glibc] = ["no_unwinding.o", "old_glibc.o"].map(|it| out.join(it));
    let start = [system_file("Scrt1.o"), no_unwinding.clone(), old_glibc];
    join("dynamic_start.o", &start, &["--wrap=__libc_start_main".into()]);

    let imports = |object: &str| symbols(&out.join(object), |it| it.is_undefined());
    let runtime = imports("runtime.o");
    let mut needed = &(&runtime | &imports("core.o")) | &imports("dynamic_start.o");
    let supplied = symbols(&out.join("dynamic_start.o"), |it| it.is_definition());
    needed.retain(|name| !supplied.contains(name));
    let names = oldest_names();
    write_stubs(&needed, &names, out);

    let mut whole = ["rcrt1.o", "crti.o", "crtbeginS.o"].map(system_file).to_vec();
    whole.push(no_unwinding);
    whole.extend(["libm.a", "libc.a", "libgcc.a", "crtendS.o", "crtn.o"].map(system_file));
    // A weak name is linked only if the oldest glibc has it, as in a dynamic link.
    let optional = symbols(&out.join("runtime.o"), |it| it.is_weak());
    let is_linked = |name: &&String| !optional.contains(*name) || names.contains_key(*name);
    let roots = runtime.iter().filter(is_linked).map(|name| format!("--undefined={name}"));
    join("static_start.o", &whole, &Vec::from_iter(roots));

    let own = fs::read(env::current_exe().expect("this script is running")).expect("and readable");
    let own = File::parse(&*own).expect("this script is ELF");
    let loader = own.section_by_name(".interp").and_then(|section| section.data().ok());
    let loader = String::from_utf8_lossy(loader.expect("this script is linked dynamically"));
    println!("cargo:rustc-env=DYNAMIC_LOADER={}", loader.trim_end_matches('\0'));
}

fn symbols(object: &Path, is_wanted: impl Fn(&object::Symbol) -> bool) -> BTreeSet<String> {
    let bytes = fs::read(object).expect("this script wrote it");
    let file = File::parse(&*bytes).expect("ld writes ELF");
    let wanted = file.symbols().filter(|symbol| symbol.is_global() && is_wanted(symbol));
    wanted.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect()
}

fn oldest_names() -> Names {
    let mut versions: BTreeMap<String, BTreeMap<Vec<u32>, (&str, String)>> = BTreeMap::new();
    for part in PARTS {
        let listed = ["--dynamic", "--defined-only", "--format=just-symbols"];
        for line in run(Command::new("nm").args(listed).arg(system_file(part))).lines() {
            let Some((name, version)) = line.split_once("@GLIBC_") else { continue };
            let Ok(number) = version.split('.').map(str::parse).collect() else { continue };
            let known = versions.entry(name.trim_end_matches('@').into()).or_default();
            known.insert(number, (part, format!("GLIBC_{version}")));
        }
    }
    let oldest = |(name, mut known): (String, BTreeMap<Vec<u32>, (&'static str, String)>)| {
        let later = known.split_off(&vec![OLDEST_GLIBC[0], OLDEST_GLIBC[1] + 1]);
        let (part, version) = known.pop_last()?.1;
        // Each function that has since moved into libc got a new version there.
        let part = match &*name {
            _ if later.is_empty() => part,
            name if name.starts_with("pthread_") => "libpthread.so.0",
            "dlsym" => "libdl.so.2",
            _ => part,
        };
        Some((name, (part, version)))
    };
    versions.into_iter().filter_map(oldest).collect()
}

/// A name that the oldest glibc lacks is left out, so a link that needs it fails.
fn write_stubs(needed: &BTreeSet<String>, names: &Names, out: &Path) {
    for part in PARTS {
        let (mut code, mut versions) = (String::new(), BTreeMap::<&str, String>::new());
        for name in needed {
            let Some((_, version)) = names.get(name).filter(|it| it.0 == part) else { continue };
            code += &format!(".globl {name}\n.type {name}, %function\n{name}: .byte 0\n");
            *versions.entry(version).or_default() += &format!("{name}; ");
        }
        let script = versions.iter().map(|(version, names)| format!("{version} {{ {names}}};\n"));
        for (file, text) in [("stub.s", code), ("stub.map", script.collect())] {
            fs::write(out.join(file), text).expect("the folder is this script's own");
        }
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-nostdlib", "-s", "stub.s", "-Wl,--version-script=stub.map"]);
        // Under its own name the loader would find it, since Cargo puts this folder on its path.
        run(cc.args([format!("-Wl,-soname={part}"), format!("-o{part}.stub")]).current_dir(out));
    }
}

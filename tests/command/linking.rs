//! What linking needs of the machine that builds, and its output of the machine that runs.

use std::fs;

use crate::folder::{Finished, Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS, MNC};
use crate::serve::harness::{Server, WEIGH, WEIGH_REPLY, WEIGH_REQUEST};

/// The start of a command that runs in the folder `root`, which holds nothing of the system.
fn in_empty_root(folder: &Folder) -> &'static str {
    match folder.run("id -u").succeeds().trim() {
        "0" => "unshare --root=root",
        _ => "unshare --map-root-user --root=root",
    }
}

#[test]
fn every_artifact_links_with_no_other_program() {
    let folder = Folder::with_program(0, LAYER);
    for flags in ["", "--link static", "--emit lib", "--emit obj"] {
        let line = format!("env -i mnc build p.mnd --verify {flags} {LAYER_INPUTS}");
        assert!(folder.run(&line).succeeds().contains("PASS"), "{flags}");
    }
    folder.run("mnc build p.mnd --emit lib --link static").fails(2, "only an executable takes");
}

#[test]
fn a_static_executable_runs_in_an_empty_root() {
    let folder = Folder::with_program(0, LAYER);
    fs::create_dir(folder.path("root")).unwrap();
    let run = format!("{} /p {LAYER_INPUTS}", in_empty_root(&folder));
    folder.run("mnc build p.mnd -o root/p").succeeds();
    assert_eq!(folder.run(&run).status, Some(127));
    folder.run("mnc build p.mnd -o root/p --link static").succeeds();
    assert_eq!(folder.run(&run).succeeds(), LAYER_PRINTS);
    folder.run(&format!("{run} --out y=/p")).fails(2, "the running program");
}

#[test]
fn a_static_bundle_finds_its_files_and_its_threads_there() {
    let text = "in::row = csv(\"row.csv\");\nin::a = 300 300 random;\n\
                calc::lambda_flow f(row, a) { a a matmul tensor_sum row add y = } return y;";
    let folder = Folder::with_program(0, text);
    folder.write("row.csv", "1,2,3\n");
    fs::create_dir(folder.path("root")).unwrap();
    folder.run("mnc build p.mnd -o root/p --link static --bundle").succeeds();
    let printed = folder.run(&format!("{} /p --threads 2", in_empty_root(&folder))).succeeds();
    assert_eq!(printed, folder.run("mnc run p.mnd --target interp").succeeds());
}

#[test]
fn a_static_server_answers_in_an_empty_root() {
    let folder = Folder::with_program(2, WEIGH);
    fs::create_dir(folder.path("root")).unwrap();
    folder.run("mnc build p.mnd -o root/p --link static --serve").succeeds();
    let line = format!("{} /p", in_empty_root(&folder));
    let reply = Server::try_start(folder, &line).unwrap().call("POST /run.json", WEIGH_REQUEST);
    assert_eq!(String::from_utf8_lossy(&reply.body).trim_end(), WEIGH_REPLY);
}

/// `make test-glibc` loads them under a real one.
#[test]
fn dynamic_output_asks_only_for_what_glibc_2_28_has() {
    let text = format!(
        "device::w {{ host = \"local\"; }}\nin::photo = image(\"a.png\");\nin::table = parquet(\"a.parquet\");\n\
         calc::lambda_flow routed(photo, table) @device(w) {{ photo table add z = }} return z;\n{LAYER}out::y = csv();"
    );
    let folder = Folder::with_program(0, &text);
    for flags in ["", "--serve", "--emit lib"] {
        folder.run(&format!("mnc build p.mnd -o p {flags}")).succeeds();
        let imports = folder.run("nm --dynamic --undefined-only p").succeeds();
        assert!(imports.contains("pthread_create@GLIBC_2."), "{imports}");
        // The linker has removed each call of this one.
        for import in
            imports.lines().filter(|it| it.contains(" U ") && !it.ends_with("__tls_get_addr"))
        {
            let minor = import.split_once("@GLIBC_2.").expect(import).1.split('.').next().unwrap();
            assert!(minor.parse::<u32>().unwrap() <= 28, "{import}");
        }
        // There, threads are not yet part of libc.
        assert!(
            folder.run("readelf --version-info p").succeeds().contains("File: libpthread.so.0")
        );
    }
}

#[test]
fn a_temporary_folder_that_fills_up_is_an_error() {
    let folder = Folder::with_program(0, LAYER);
    // Each input fits under this limit on a file, and the room for the output does not.
    let mut build = folder.command("sh -c");
    build.arg(format!("trap '' XFSZ; exec prlimit --fsize=1600000 {MNC} build p.mnd --emit lib"));
    Finished::of(&mut build).fails(2, "set TMPDIR");
}

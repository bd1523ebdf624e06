//! What each route answers, and what it refuses.

use std::fs;
use std::os::unix::fs::symlink;

use super::harness::{Server, WEIGH, WEIGH_REPLY, WEIGH_REQUEST};
use crate::folder::{Folder, MNC, check_all};

#[test]
fn both_servers_give_the_same_bytes() {
    for server in Server::both(|| Folder::with_program(2, WEIGH), "") {
        let routes =
            "routes: GET /health, POST /run, POST /run.json  (inputs: x w? | outputs: y)\n";
        assert_eq!(server.greeting, routes);
        let reply = server.call("POST /run.json?ignored=1", format!("\u{feff}{WEIGH_REQUEST}"));
        assert_eq!(reply.answers(), WEIGH_REPLY);
        assert_eq!(reply.header("Content-Type"), Some("application/json"));
        assert_eq!(reply.header("X-Maned-Notes"), None);

        let reply = server.upload("POST /run", &[("x", b"9,9"), ("x", b"a,b\n1.5,2\n0,-1\n")]);
        assert_eq!(reply.answers(), "5.50\n-2.00\n");
        assert_eq!(reply.header("Content-Type"), Some("text/csv"));
        assert!(
            reply.header("X-Maned-Notes").unwrap().starts_with("in 'x': line 1 is non-numeric")
        );

        server.call("GET /nowhere", "").errs(404, "GET /health, POST /run, POST /run.json");
        let health = r#"{"status":"ok","script":"p.mnd","flows":[{"name":"weigh","device":""}],
            "inputs":[{"name":"x","format":"csv","default":false},{"name":"w","format":"csv","default":true}],
            "outputs":[{"name":"y","format":"csv"}],"profiles":[],
            "routes":["GET /health","POST /run","POST /run.json"],"requests_served":4}"#;
        let health = String::from_iter(health.lines().map(str::trim));
        assert_eq!(server.call("GET /health", "").answers(), health);
        assert!(!server.folder.path("y.csv").exists());
    }
}

#[test]
fn curl_works_as_the_language_guide_has_it() {
    let program = "in::h0 = csv();\nin::w = [[2, 2], [1, 3]];\n\
        calc::lambda_flow f(h0, w) {\n h0 w matmul a =\n} return a;\nout::a = csv(\"a.csv\");";
    let folder = Folder::with_program(0, program);
    folder.write("batch.csv", "3,1\n2,4\n");
    symlink(MNC, folder.path("maned-serve")).unwrap();
    let server = Server::try_start(folder, "./maned-serve p.mnd").unwrap();
    assert!(server.shell("curl localhost:8080/health").starts_with(r#"{"status":"ok","#));
    server.shell("curl -X POST localhost:8080/run -F h0=@batch.csv -o result.csv");
    assert_eq!(server.folder.read("result.csv"), "7,9\n8,16\n");
    let reply = server.shell(r#"curl -X POST localhost:8080/run.json -d '{"h0": [[3,1],[2,4]]}'"#);
    assert_eq!(reply, r#"{"outputs":{"a":[[7,9],[8,16]]},"notes":[]}"#);

    // Past a megabyte, curl waits for `100 Continue`.
    server.folder.write("large.csv", "3,1\n".repeat(300_000));
    for header in ["X-Any: 1", "Transfer-Encoding: chunked"] {
        let line = format!("curl -H '{header}' localhost:8080/run -F h0=@large.csv");
        assert!(server.shell(&line) == "7,9\n".repeat(300_000));
    }
}

#[test]
fn each_refusal_has_its_status_and_names_the_fault() {
    let server = Server::weighing("");
    let deep = format!(r#"{{"x": {}1{}}}"#, "[".repeat(64), "]".repeat(64));
    let long_name = format!(r#"{{"{}": 1}}"#, "n".repeat(1 << 20));
    for (body, status, saying) in [
        ("", 400, "expected a JSON object"),
        ("[1]", 400, "expected a JSON object"),
        (r#"{"x": 1} x"#, 400, "trailing"),
        ("{}", 400, "lacks the input 'x'"),
        (r#"{"x": 1, "z": 1}"#, 400, "no input named 'z'"),
        (&long_name, 400, "no input named 'nnn"),
        (r#"{"x": [[1], [1, 2]]}"#, 400, "in 'x': the arrays are ragged"),
        (r#"{"x": [null]}"#, 400, "in 'x': 'null'"),
        (&deep, 400, "64 levels"),
        (r#"{"x": [[1, 2, 3]]}"#, 500, "(p.mnd:7:"),
    ] {
        server.call("POST /run.json", body).errs(status, saying);
    }
    server.call("POST /run.json", b"{\"\xff\": 1}").errs(400, "no JSON");
    server.call("POST /run", WEIGH_REQUEST).errs(400, "multipart/form-data");
    server.upload("POST /run", &[]).errs(400, "lacks the input 'x'");
    server.upload("POST /run", &[("x", b"1,2\n3,z\n")]).errs(400, "in 'x': non-numeric cell 'z'");
    let rank_3 = Folder::with_program(0, "in::x = [[[1]]];\nout::x = csv(\"x\");");
    Server::start(rank_3, "").upload("POST /run", &[]).errs(500, "out::x: ");

    for (kind, body, saying) in [
        ("multipart/form-data", "", "needs a boundary"),
        ("multipart/form-data; boundary=b", "", "malformed"),
        ("Multipart/Form-Data; boundary=b", "--b\r\nX: y\r\n\r\n1\r\n--b--", "no name"),
        (
            "multipart/form-data; boundary=b",
            "--b\r\nContent-Disposition: form-data; name=x\r\n\r\n1",
            "malformed",
        ),
    ] {
        let mut client = server.client();
        client.headers = format!("Content-Type: {kind}\r\n");
        client.call("POST /run", body.as_bytes()).errs(400, saying);
    }
    server.call("POST /frame", "").errs(404, "no frame::");
    server.call("GET /run", "").errs(405, "use POST for /run");
    server.call("OPTIONS /run.json", "").errs(405, "use POST for /run.json");
    assert_eq!(server.call("POST /health", "").header("Allow"), Some("GET, HEAD"));
    assert!(server.shell("curl -I localhost:8080/run").starts_with("HTTP/1.1 405"));
    server.still_weighs();
}

#[test]
fn defaults_are_read_once_and_no_request_changes_them() {
    let program = "in::w = csv(\"w.csv\");\nin::k = 1 2 ones;\nin::rows = w.dimensions.rows;\n\
        calc::lambda_flow f(w, k) {\n w k add y =\n} return y;\n\
        out::y = csv(\"y\");\nout::rows = csv(\"r\");";
    let folder = || {
        let folder = Folder::with_program(0, program);
        folder.write("w.csv", "a,b\n1,2\n");
        folder
    };
    for server in Server::both(folder, "") {
        assert!(server.greeting.contains("note: in 'w': line 1 is non-numeric"));
        fs::remove_file(server.folder.path("w.csv")).unwrap();
        let usual = r#"{"outputs":{"y":[[2,3]],"rows":1},"notes":[]}"#;
        assert_eq!(server.call("POST /run.json", "{}").answers(), usual);
        let reply = server.call("POST /run.json", r#"{"w": [[1], [5000]], "k": 0}"#);
        assert!(reply.answers().starts_with(r#"{"outputs":{"y":[[1],[1000]],"rows":2}"#));
        assert!(reply.header("X-Maned-Notes").unwrap().contains("clamped"));
        assert_eq!(server.call("POST /run.json", "{}").answers(), usual);
    }
}

#[test]
fn hints_and_inputs_of_the_command_line_hold() {
    let server = Server::weighing("--in x=1x2:100,100 --shape x=?x2 --in w=2x1:300,400 --freeze w");
    assert!(server.greeting.contains("(inputs: x? |"));
    assert_eq!(server.upload("POST /run", &[]).answers(), "7.00\n");
    server.call("POST /run.json", r#"{"x": [[1]]}"#).errs(400, "the input 'x' has shape");
    server.call("POST /run.json", r#"{"w": 1}"#).errs(400, "'w' is frozen");
}

#[test]
fn a_compiled_server_can_be_verified_and_bundled() {
    let folder = Folder::with_program(2, &WEIGH.replace("[[100], [200]]", "csv(\"w.csv\")"));
    folder.write("w.csv", "1\n2\n");
    folder.run("mnc build p.mnd --serve --emit lib").fails(2, "--serve");
    folder.run("mnc build p.mnd -o p --serve --bundle --verify --shape x=?x2").succeeds();
    ["w.csv", "p.mnd"].iter().for_each(|name| fs::remove_file(folder.path(name)).unwrap());
    assert!(folder.run("./p --bundle-list").succeeds().contains("w.csv"));
    Server::try_start(folder, "./p").unwrap().still_weighs();
}

#[test]
fn what_cannot_be_served_is_refused_at_the_start() {
    const DEVICE: &str = "device::d { host = \"127.0.0.1\"; port = 1; }\n";
    let beside = |lines: &str| format!("{WEIGH}{lines}");
    let cases = [
        (beside("oops"), "", 1, "error"),
        (WEIGH.replace("csv()", "csv(\"absent.csv\")"), "", 1, "absent.csv"),
        (WEIGH.replace("out::", "# "), "", 1, "nothing to answer with"),
        (beside("tensor::profile(\"m.dqt\");"), "", 1, "tensor::"),
        (beside("out::y = dqt(\"y.dqt\", \"y\");"), "", 1, "dqt"),
        (beside(&format!("{DEVICE}in::v = embed(\"d\", \"ids\");")), "", 1, "E018"),
        (beside("in::t = tokens();\nout::t = tokens(\"t\");"), "", 1, "E031"),
        (
            format!("{DEVICE}{}", WEIGH.replace("w) {", "w) @device(d) {")),
            "--workers 2",
            2,
            "--workers 1",
        ),
        (beside(""), "--workers 0", 2, "--workers"),
        (beside(""), "--static p.mnd", 2, "not a folder"),
        (beside(""), "--cors https://example.org/page", 2, "origin"),
    ];
    check_all(&cases, |(program, flags, status, saying)| {
        let folder = Folder::with_program(2, program);
        let ended = Server::try_start(folder, &format!("mnc serve p.mnd {flags}")).err();
        let is_right = ended
            .as_ref()
            .is_some_and(|it| it.status == Some(*status) && it.stderr.contains(saying));
        (!is_right).then(|| format!("{saying}: {ended:?}"))
    });
    Folder::with_program(2, &cases[5].0).run("mnc build p.mnd --serve").fails(1, "E018");
    Folder::new().run("mnc serve absent.mnd").fails(2, "absent.mnd");
    let server = Server::weighing("");
    server.folder.run(&format!("mnc serve p.mnd --port {}", server.port)).fails(1, "cannot listen");
    assert_eq!(server.call("POST /run.json", WEIGH_REQUEST).answers(), WEIGH_REPLY);
}

//! What a browser needs: `--static`, `--cors` and the OpenAPI document.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::harness::{Server, WEIGH, WEIGH_REQUEST};
use crate::bark::harness::Message;
use crate::folder::Folder;

#[test]
fn static_files_are_served_and_no_path_leaves_their_folder() {
    let (folder, large) = (Folder::with_program(2, WEIGH), "0123456789".repeat(50_000));
    for name in ["index.html", "a b.css", "sub/index.html", "health", "run", ".env", "../secret"] {
        folder.write(&format!("site/{name}"), name);
    }
    folder.write("site/large.bin", &large);
    symlink("../secret", folder.path("site/link")).unwrap();
    folder.run("mkfifo site/pipe").succeeds();
    let server = Server::start(folder, "--static site");
    let get = |path: &str| server.call(&format!("GET {path}"), "");
    for (path, content, kind) in [
        ("/", "index.html", "text/html"),
        ("/a%20b.css?v=2", "a b.css", "text/css"),
        ("/sub/", "sub/index.html", "text/html"),
        ("/large.bin", &large, "application/octet-stream"),
    ] {
        assert_eq!((get(path).answers(), get(path).header("Content-Type")), (content, Some(kind)));
    }
    assert_eq!((get("/sub").status(), get("/sub").header("Location")), (301, Some("./sub/")));
    assert_eq!(get("/health").json()["status"], "ok");
    get("/run").errs(405, "use POST");
    server.call("POST /index.html", "").errs(405, "use GET");
    let absolute = format!("/{}", server.folder.path("secret").display());
    for path in [
        "/../secret",
        "/%2e%2e/secret",
        "/sub/..%2f..%2fsecret",
        &absolute,
        "/link",
        "/.env",
        "/pipe",
        "/%00",
    ] {
        get(path).errs(404, "no such path");
    }
}

#[test]
fn head_works_wherever_get_does() {
    let folder = Folder::with_program(2, WEIGH);
    folder.write("site/sub/index.html", "hello");
    let server = Server::start(folder, "--static site");
    for path in ["/health", "/openapi.json", "/sub/", "/sub/index.html", "/sub", "/absent"] {
        let mut client = server.client();
        client.send(format!("HEAD {path} HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n"));
        let head = std::io::read_to_string(&mut client.stream).unwrap();
        assert_eq!(head.find("\r\n\r\n"), Some(head.len() - 4), "{head}");
        let (got, head) = (server.call(&format!("GET {path}"), ""), Message { head, body: vec![] });
        assert_eq!(head.status(), got.status(), "{path}");
        assert_eq!(head.header("Content-Type"), got.header("Content-Type"), "{path}");
        // The count of requests in `/health` may gain a digit.
        let length: usize = head.header("Content-Length").map_or(0, |it| it.parse().unwrap());
        assert!(got.body.len() - length <= usize::from(path == "/health"), "{path}");
    }
}

#[test]
fn a_browser_takes_each_part_for_a_file_and_keeps_its_bytes() {
    let program = "in::p = [[200, 255], [128, 0]];\nframe::t = jsonl();\n\
        out::p = image(\"private/é.png\");\nout::p = csv('a\"; name=\"b\r.csv');";
    let folder = Folder::with_program(0, program);
    folder.write("private/t.jsonl", "{}");
    folder.run("mnc run p.mnd --target interp --in t=@private/t.jsonl").succeeds();
    let script = r#"import { readFileSync } from "node:fs";
        const body = new FormData();
        body.append("t", "{}");
        const reply = await fetch(`http://${process.argv[2].replace("localhost", "127.0.0.1")}/run`, { method: "POST", body });
        const form = await reply.formData();
        const image = Buffer.from(await form.get("p").arrayBuffer());
        const names = [...form].map(([name, file]) => [name, decodeURIComponent(file.name)]);
        console.log(JSON.stringify([image.equals(readFileSync("private/é.png")), ...names]));"#;
    folder.write("page.mjs", script);
    let found = Server::start(folder, "").shell("node page.mjs localhost:8080");
    let wanted =
        json!([true, ["p", "é.png"], ["p", "a\"; name=\"b\r.csv"], ["frames", "frames.json"]]);
    assert_eq!(found.trim(), wanted.to_string());
}

#[test]
fn cors_answers_preflights_and_marks_every_reply() {
    let server = Server::weighing("--cors https://Example.org/");
    let mut client = server.client();
    client.headers = "Origin: https://example.org\r\nAccess-Control-Request-Method: POST\r\n\
        Access-Control-Request-Headers: content-type,x-trace\r\n"
        .into();
    let preflight = client.call("OPTIONS /run.json", b"");
    assert_eq!(preflight.status(), 204);
    assert_eq!(preflight.header("Access-Control-Allow-Methods"), Some("POST"));
    assert_eq!(preflight.header("Access-Control-Allow-Headers"), Some("content-type,x-trace"));
    for reply in
        [preflight, server.call("POST /run.json", WEIGH_REQUEST), server.call("GET /x", "")]
    {
        assert_eq!(reply.header("Access-Control-Allow-Origin"), Some("https://example.org"));
        assert_eq!(reply.header("Access-Control-Expose-Headers"), Some("X-Maned-Notes"));
    }
    let closed = Server::weighing("").call("GET /health", "");
    assert_eq!(closed.header("Access-Control-Allow-Origin"), None);
}

#[test]
fn the_openapi_document_describes_this_program() {
    let folder = Folder::with_program(2, &format!("{WEIGH}frame::t = jsonl();"));
    let document = Server::start(folder, "--shape x=?x2").call("GET /openapi.json", "").json();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.keys().eq(["/frame", "/frame.csv", "/health", "/run", "/run.json"]));
    let schemas = &document["components"]["schemas"];
    assert_eq!(schemas["Inputs"]["required"], json!(["t", "x"]));
    assert_eq!(schemas["Inputs"]["properties"]["x"]["items"]["maxItems"], 2);
    assert_eq!(schemas["Files"]["properties"]["w"]["format"], "binary");
    assert_eq!(schemas["Reply"]["required"], json!(["frames", "notes", "outputs"]));
    assert!(paths["/frame.csv"]["post"]["responses"]["200"]["content"]["text/csv"].is_object());
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
}

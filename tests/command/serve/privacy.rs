//! Nothing of the server's files leaves in a frame, unless an `out::` names that frame.

use serde_json::json;

use super::harness::Server;
use crate::folder::Folder;

const JOIN: &str = r#"frame::asked = jsonl();
    frame::staff = jsonl("staff.jsonl");
    frame::found = asked staff merge("id");
    in::x = found cols("rate");
    out::x = csv("x.csv");
"#;
const STAFF: &str = r#"{"id": 1, "name": "secret", "rate": 5, "secret_note": 1}
    {"id": 2, "name": "Oak", "rate": 6} {"id": 3, "name": "secret too"}"#;
const ROUTES: [&str; 4] = ["POST /run", "POST /run.json", "POST /frame", "POST /frame.csv"];

fn with_staff(program: &str) -> Folder {
    let folder = Folder::with_program(0, program);
    folder.write("staff.jsonl", STAFF);
    folder
}

/// Checks the whole reply of each route, headers included.
#[track_caller]
fn assert_discreet(server: &Server, asked: &str, status: u16) {
    for route in ROUTES {
        let reply = match route {
            "POST /run.json" => server.call(route, format!(r#"{{"asked": [{asked}]}}"#)),
            _ => server.upload(route, &[("asked", asked.as_bytes())]),
        };
        let text = format!("{}{}", reply.head, String::from_utf8_lossy(&reply.body));
        assert!(reply.status() == status && !text.contains("secret"), "{route}: {text}");
    }
}

#[test]
fn no_route_or_refusal_shows_a_frame_of_the_servers_files() {
    for server in Server::both(|| with_staff(JOIN), "") {
        assert!(server.greeting.contains("'found', 'staff' hold the server's files"));
        assert_discreet(&server, r#"{"id": 1}"#, 200);
        for refused in [r#"{"id": 3}"#, r#"{"id": "1"}"#, r#"{"di": 1}"#] {
            assert_discreet(&server, refused, 400);
        }
        let request = r#"{"asked": [{"id": 1}]}"#;
        assert_eq!(server.call("POST /frame", request).json(), json!({"asked": [{"id": 1}]}));
        let reply = server.call("POST /run.json", request).json();
        assert_eq!(reply["outputs"], json!({"x": [[5]]}));
        assert!(reply["frames"].as_object().unwrap().keys().eq(["asked"]));
        let misspelt = server.call("POST /frame", r#"{"asked": [{"di": 1}]}"#);
        misspelt.errs(400, "frame::found: merge: the first frame has no column 'id'");
    }
    let server = Server::start(with_staff(&JOIN.replace("rate", "pay")), "");
    assert_discreet(&server, r#"{"id": 1}"#, 400);
}

#[test]
fn a_named_frame_leaves_with_only_the_strings_of_its_rows() {
    let program = format!(r#"{JOIN}frame::names = found cols("name"); out::names = csv("n.csv");"#);
    let server = Server::start(with_staff(&program), "");
    assert_discreet(&server, r#"{"id": 2}"#, 200);
    let request = r#"{"asked": [{"id": 2}]}"#;
    assert_eq!(server.call("POST /frame", request).json()["names"], json!([{"name": "Oak"}]));
    let schema = &server.call("POST /run.json", request).json()["frames"]["names"];
    assert_eq!(schema["columns"][0]["dictionary"], json!(["", null, "Oak"]));
}

#[test]
fn a_default_from_the_command_line_is_the_servers_too() {
    let server = Server::start(with_staff("frame::asked = jsonl();"), "--in asked=@staff.jsonl");
    server.call("POST /frame", "").errs(403, "no out:: names one");
    server.call("POST /frame.csv", "").errs(403, "no out:: names one");
    assert_eq!(server.call("POST /run.json", "{}").json()["frames"], json!({}));
    assert_eq!(server.call("POST /frame.csv", r#"{"asked": [{"a": 1}]}"#).answers(), "a\n1\n");
}

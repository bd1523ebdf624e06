//! Runs whose flows go to workers.

use std::sync::{Arc, Barrier};

use serde_json::json;

use super::harness::*;
use crate::folder::{Finished, Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS};

fn routed_layer(block: &str) -> Folder {
    Folder::with_program(0, &format!("{block}@device(w)\n{LAYER}"))
}

/// Runs with `--verify`, which must name this subject.
fn verified(folder: &Folder, flags: &str, subject: &str) -> Finished {
    let finished = folder.run(&format!("mnc run p.mnd --verify {flags}"));
    assert!(finished.stdout.contains(&format!("verify: PASS: {subject}")), "{finished:?}");
    finished
}

#[test]
fn a_thousand_values_with_constants_run_on_a_worker_that_offers_only_v1() {
    let worker = Worker::start("--abi 1");
    let step = |n: i32| {
        let op = ["add", "mul", "sub", "div"][n as usize % 4];
        format!(
            "v{} {} {op} x add v{n} =\n",
            n - 1,
            if n % 4 == 3 { -n / 40 - 2 } else { 2 * n * n + 1 }
        )
    };
    let body: String = (1..=400).map(step).collect();
    let sum: String = (1..40).map(|n| format!("v{} add ", 10 * n)).collect();
    let text = format!(
        "{}calc::lambda_flow f(x, k) @device(w) {{\n[[2, 3]] row =\nx k sub v0 =\n{body}v400 {sum}\
         {{rows: 3, cols: 2}} reshape {{sections: 2, axis: 1, index: 1}} split row matmul \
         {{axis: 0}} tensor_sum y =\nk 2 add z =\n}} return y, z;\n",
        worker.device("w")
    );
    let folder = Folder::with_program(0, &text);
    verified(&folder, "--in x=2x3:1,-2,3,40000,5,6 --in k=9 --no-vm-fallback", "the worker 'w'");
    assert!(worker.jobs() > 4);
    assert!(!worker.folder.read("log").contains("BAD_ENVELOPE"));
}

#[test]
fn a_flow_is_cut_to_the_payload_and_an_op_that_cannot_be_is_refused() {
    let worker = Worker::start("--max-payload 1200");
    let text = "calc::lambda_flow f(a, b, c) @device(w) {\na a mul b add c sub y =\n} return y;\n";
    let folder = Folder::with_program(0, &(worker.device("w") + text));
    let inputs = |count: usize| {
        ["a", "b", "c"]
            .map(|name| format!("--in {name}={count}:{}", ["1000"; 200][..count].join(",")))
            .join(" ")
    };
    verified(&folder, &inputs(120), "the worker 'w'");
    assert_eq!(worker.jobs(), 2);
    folder.run(&format!("mnc run p.mnd {}", inputs(200))).fails(3, "takes 1200");
}

#[test]
fn a_foreign_worker_gets_v1_whatever_it_advertises_and_only_ops_that_it_lists() {
    let (worker, mut status) = (Worker::start(""), plain_status());
    (status["ir"], status["rf_slots"]) = (json!(3), json!(4096));
    status["ops"] = json!(["matmul", "sub", "relu"]);
    let mock = Mock::in_front_of(&worker, status.clone());
    verified(&routed_layer(&device("w", mock.port)), LAYER_INPUTS, "the worker 'w'");
    assert_eq!(&mock.jobs()[0][24..28], b"MNIR");
    let head = mock.requests().pop().unwrap().head;
    for line in ["X-Maned-Proto: 1", "X-Maned-Token: 0123", "X-Caramel-Token: 0123"] {
        assert!(head.contains(line), "{head}");
    }

    status["ops"] = json!(["matmul", "sub"]);
    let mock = Mock::in_front_of(&worker, status);
    let run = routed_layer(&device("w", mock.port)).run(&format!("mnc run p.mnd {LAYER_INPUTS}"));
    run.fails(3, "does not offer relu");
    assert_eq!(mock.routes(), ["GET /api/status"]);
}

#[test]
fn a_large_job_goes_asynchronously() {
    let worker = Worker::start("");
    let mock = Mock::in_front_of(&worker, plain_status());
    let text = "in::x = 300 300 random;\ncalc::lambda_flow f(x) @device(w) {\nx x matmul tensor_sum y =\n} return y;\n";
    verified(&Folder::with_program(0, &(device("w", mock.port) + text)), "", "the worker 'w'");
    let mut routes = mock.routes();
    routes.dedup();
    assert_eq!(routes[2..], ["POST /api/execute", "GET /api/job?id=1", "GET /api/result?id=1"]);
}

#[test]
fn routed_statements_become_jobs_in_a_run_and_in_an_executable() {
    let worker = Worker::start("");
    let text = "calc::lambda_flow f(x) {\nx abs a =\n@device(w)\na a mul 3 add b =\n\
        b isqrt x add c =\n@device(w)\nc b sub d =\n} return d, a;\n\
        calc::lambda_flow g(d) @device(w) {\nd relu e =\n} return e;\n";
    let folder = Folder::with_program(0, &(worker.device("w") + text));
    let [interpreted, native, compiled] =
        folder.run_everywhere("", "--in x=3:-4,0,1 --no-vm-fallback");
    assert!(interpreted.stderr.contains("notice: --target interp"));
    let expected = "flow 'f' outputs:\nd : [3] = [-19, -2, -1]\na : [3] = [4, 0, 1]\n\
        flow 'g' outputs:\ne : [3] = [0, 0, 0]\n";
    assert_eq!([interpreted, native, compiled].map(Finished::succeeds), [expected; 3]);
    assert_eq!(worker.jobs(), 6);
}

#[test]
fn a_flow_starts_as_soon_as_its_own_inputs_exist() {
    // The one job of `slow` is answered only once `quick` has been sent its second.
    let (worker, meeting) = (Worker::start(""), Arc::new(Barrier::new(2)));
    let [slow, quick] = [1, 2].map(|awaited| {
        let (mut client, meeting, mut jobs) = (worker.client(), Arc::clone(&meeting), 0);
        Mock::start(move |request| {
            request.route().contains("execute").then(|| {
                jobs += 1;
                if jobs == awaited {
                    meeting.wait();
                }
                response(200, client.run(&request.body).body)
            })
        })
    });
    let flow = |name, input, place| {
        format!(
            "calc::lambda_flow to_{name}({input}) {place} {{\n{input} {input} add {name} =\n}} return {name};\n"
        )
    };
    let text = [
        device("slow", slow.port),
        device("quick", quick.port),
        flow("a", "x", "@device(slow)"),
        flow("b", "x", "@device(quick)"),
        flow("c", "b", ""),
        flow("d", "c", "@device(quick)"),
    ];
    let printed = Folder::with_program(0, &text.concat()).run("mnc run p.mnd --in x=1 --json");
    assert_eq!(
        printed.succeeds(),
        "{\"outputs\":{\"a\":2,\"b\":2,\"c\":4,\"d\":8},\"notes\":[]}\n"
    );
}

#[test]
fn an_unreachable_device_falls_back_with_a_notice_unless_that_is_forbidden() {
    let (port, _held) = closed_port();
    let folder = routed_layer(&device("w", port));
    let notice = format!("notice: device 'w': 127.0.0.1:{port} cannot be reached");
    assert!(verified(&folder, LAYER_INPUTS, "the local VM").stderr.contains(&notice));
    let compiled = folder.run_on("exe", "", LAYER_INPUTS);
    assert!(compiled.stderr.contains(&notice), "{compiled:?}");
    assert_eq!(compiled.succeeds(), LAYER_PRINTS);
    for line in
        ["mnc run p.mnd --no-vm-fallback", "mnc run p.mnd --require-vm", "./p --no-vm-fallback"]
    {
        folder.run(&format!("{line} {LAYER_INPUTS}")).fails(1, "cannot be reached");
    }
    folder.run(&format!("mnc run p.mnd --trap-overflow {LAYER_INPUTS}")).fails(2, "always wrap");
}

#[test]
fn the_resident_vm_is_used_while_it_runs() {
    let mut vm = Worker::resident(routed_layer("device::w { host = \"local\"; }\nstatus::w;\n"));
    let finished = verified(&vm.folder, LAYER_INPUTS, "the resident VM");
    assert!(finished.stdout.starts_with("status::w: the resident VM"), "{finished:?}");
    assert_eq!((finished.stderr.as_str(), vm.jobs()), ("", 1));
    vm.folder.run("mnc worker --local").fails(1, "already running");
    vm.process.kill().and_then(|()| vm.process.wait()).unwrap();
    verified(&vm.folder, LAYER_INPUTS, "the local VM");
}

#[test]
fn a_flow_that_returns_nothing_needs_no_job_and_makes_no_module() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(x) {\nx relu y =\n}\n");
    verified(&folder, "--target bark --in x=1", "the local VM");
    folder.run("mnc build p.mnd --emit bark").fails(3, "returns nothing");
}

#[test]
fn a_return_of_rank_5_travels_flat_in_a_run_and_makes_no_module() {
    let source = "calc::lambda_flow f(x) {\nx {shape: [1, 1, 1, 1, 2]} reshape y =\n} return y;";
    let folder = Folder::with_program(0, source);
    verified(&folder, "--target bark --in x=2:3,4", "the local VM");
    for flags in ["bark --shape x=2", "mnpk --in x=2:3,4"] {
        let finished = folder.run(&format!("mnc build p.mnd --abi wide --emit {flags}"));
        finished.fails(3, "cannot go to a worker: its shape is [1x1x1x1x2]");
    }
}

#[test]
fn flags_override_the_script() {
    let (worker, folder) = (Worker::start(""), Folder::with_program(0, LAYER));
    let remote = format!("{LAYER_INPUTS} --device http://127.0.0.1:{}", worker.port);
    verified(
        &folder,
        &format!("{remote} --device-user test --device-pass env:BARK_PASS"),
        "the worker",
    );
    let token = worker.client().headers.replace("X-Maned-Token:", "--device-token");
    verified(&folder, &format!("{remote} {token} --flow layer"), "the worker");
    folder.run(&format!("mnc run p.mnd {remote}")).fails(1, "no credentials");
    folder.run(&format!("mnc run p.mnd {remote} --device-user test")).fails(1, "AUTH_FAILED");
    folder.run("mnc run p.mnd --device-user test").fails(2, "--device");
    assert_eq!(worker.jobs(), 2);
    for flags in ["--require-vm", "--device local", "--target bark --abi 1"] {
        verified(&folder, &format!("{LAYER_INPUTS} {flags}"), "the local VM and the interpreter");
    }
}

#[test]
fn a_probe_finds_a_worker_by_its_alias() {
    let worker = Worker::start("--alias w");
    let probe = format!("--no-broadcast --probe 127.0.0.1:{}", worker.discovery_port);
    let block = "{ discover = true; user = test; pass = env(\"BARK_PASS\"); }\n";
    let folder = routed_layer(&format!("device::w {block}"));
    let listed = folder.run(&format!("mnc devices {probe}")).succeeds();
    let row = format!("w      mnc   127.0.0.1:{}  no    matmul,add,", worker.port);
    assert!(listed.lines().count() == 2 && listed.contains(&row), "{listed}");
    verified(&folder, &format!("{LAYER_INPUTS} {probe}"), "the worker 'w'");

    let others = "calc::lambda_flow lost(x) @device(v) {\nx relu a =\n} return a;\n\
        calc::lambda_flow after(a) {\na relu b =\n} return b;\n";
    folder.write("p.mnd", format!("{}device::v {block}{others}", folder.read("p.mnd")));
    let finished = folder.run(&format!("mnc run p.mnd {LAYER_INPUTS} {probe}"));
    assert_eq!(finished.stdout, LAYER_PRINTS);
    let message = finished.fails(1, "device 'v': no worker of that alias");
    assert!(message.contains("flow 'after': not run (inputs poisoned)"), "{message}");
}

#[test]
fn a_secret_reaches_no_message_and_no_artifact() {
    let echo = |request: &Message| {
        let fault =
            json!({"error": "AUTH_FAILED", "detail": String::from_utf8_lossy(&request.body)});
        request.route().contains("auth").then(|| response(401, fault.to_string()))
    };
    let (mock, worker) = (Mock::start(echo), Worker::start(""));
    let spelled =
        |port| device("w", port).replace("env(\"BARK_PASS\")", &format!("\"{PASSWORD}\""));
    let message = routed_layer(&spelled(mock.port))
        .run(&format!("mnc run p.mnd {LAYER_INPUTS}"))
        .fails(1, "***");
    assert!(!message.contains(PASSWORD), "{message}");

    // On one line, the source excerpts that code carries hold the block too.
    let folder =
        Folder::with_program(0, &(spelled(worker.port).replace('\n', " ") + "@device(w) " + LAYER));
    for flags in ["--emit mlir", "--emit lib", "--bundle", "--emit exe"] {
        folder.run(&format!("mnc build p.mnd -o p {flags}")).succeeds();
        let artifact = std::fs::read(folder.path("p")).unwrap();
        assert!(
            !artifact.windows(PASSWORD.len()).any(|found| found == PASSWORD.as_bytes()),
            "{flags}"
        );
    }
    folder.run(&format!("./p {LAYER_INPUTS}")).fails(1, "AUTH_FAILED");
    let mut command = folder.command(&format!("./p {LAYER_INPUTS}"));
    assert_eq!(Finished::of(command.env("MNC_W_PASS", PASSWORD)).succeeds(), LAYER_PRINTS);
}

#[test]
fn windows_of_any_stride_padding_and_size_match_the_interpreter() {
    let mut body = String::new();
    for (n, (stride, padding)) in
        [(1, 0), (1, 2), (1, 30), (2, 1), (7, 0), (1, -3)].iter().enumerate()
    {
        body += &format!("x k {{stride: {stride}, padding: {padding}}} conv2d c{n} =\n");
    }
    let text = format!(
        "in::a = 180 70 random;\nin::b = 4 18 random;\ncalc::lambda_flow f(a, b) {{\n\
         a 50 sub 40000000 mul {{dim0: 3, dim1: 60, dim2: 70}} reshape x =\n\
         b {{dim0: 4, dim1: 3, dim2: 2, dim3: 3}} reshape k =\n{body}\
         x {{kernel_size: 5, stride: 1}} avgpool2d p =\nx {{kernel_size: 4, stride: 3}} maxpool2d q =\n\
         }} return c0, c1, c2, c3, c4, c5, p, q;\n"
    );
    verified(&Folder::with_program(0, &text), "--target bark", "the local VM");
}

//! Runs the program for one request, and renders the result as its route asks.

use std::io::{self, Cursor};
use std::sync::Arc;

use hyper::StatusCode;
use mnc_graph::{Failure, Plan};
use mnc_host::hooks::Form;
use mnc_host::{Answer, Body, Executor, Inputs, Results};

use crate::buffer::Buffer;
use crate::contract::{Route, content_type, file_name};
use crate::multipart::{self, Item};
use crate::rehearsal;
use crate::reply::{self, CSV, JSON, Refusal, Response};

pub struct Job {
    pub route: Route,
    /// Only a form has one.
    pub boundary: Option<String>,
    pub body: Vec<u8>,
}

pub struct Program<'a> {
    pub plan: &'a Plan,
    pub executor: &'a dyn Executor,
    pub defaults: Arc<Inputs>,
    pub threads: usize,
    pub most_reply_bytes: usize,
}

/// For a stage that fails only by the request's fault, or by a bug.
fn bad_request(failure: Failure) -> Refusal {
    match failure {
        Failure::Internal(_) => Refusal::failed(failure),
        _ => Refusal::bad(failure),
    }
}

impl Program<'_> {
    pub fn run(&self, job: Job) -> Result<Response, Refusal> {
        let Program { plan, executor, threads, .. } = *self;
        let (route, inputs) = (job.route, self.inputs(job)?);
        let mut results =
            Results::of_initializers(plan, executor, &inputs, threads).map_err(bad_request)?;
        results.run_flows(plan, executor, &inputs, threads).map_err(Refusal::failed)?;
        let answer = Answer::profiled(plan, &inputs, &results).map_err(Refusal::failed)?;
        let answer = answer.with_late_frames().map_err(bad_request)?;
        if matches!(route, Route::Frame | Route::FrameCsv) && answer.frames().next().is_none() {
            let reason = "every frame holds the server's own data, and no out:: names one";
            return Err(Refusal::new(StatusCode::FORBIDDEN, reason));
        }
        let mut notes = answer.notes.clone();
        let response = render(route, &answer, &mut notes, &mut Buffer::new(self.most_reply_bytes));
        Ok(reply::with_notes(response.map_err(Refusal::failed)?, &notes))
    }

    fn inputs(&self, Job { route, boundary, body }: Job) -> Result<Inputs, Refusal> {
        let load = |body| self.defaults.for_request(self.plan, body).map_err(bad_request);
        if let Some(boundary) = boundary {
            let parts = multipart::read(body, boundary)?;
            rehearsal::check(self.plan, &parts)?;
            let files =
                parts.iter().map(|(name, it)| (&**name, Box::new(Cursor::new(it.clone())) as _));
            return load(Body::Files(files.collect()));
        }
        if route != Route::RunJson && body.is_empty() {
            return load(Body::Files(Vec::new()));
        }
        // A byte order mark is honoured, and UTF-8 is not copied.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&body);
        if is_malformed {
            return Err(Refusal::bad("the body is no JSON: it is not valid UTF-8"));
        }
        load(Body::Json(&text))
    }
}

fn render(
    route: Route,
    answer: &Answer,
    notes: &mut Vec<String>,
    out: &mut Buffer,
) -> io::Result<Response> {
    match route {
        Route::Run => return multipart::reply(files(answer, notes, out)?),
        Route::FrameCsv => return multipart::reply(tables(answer, notes, out)?),
        Route::Frame => answer.write_records(out)?,
        Route::RunJson => {
            answer.write_reply(answer.reply_outputs().map_err(io::Error::other)?, out)?;
        }
    }
    Ok(reply::ok(JSON, out.take()))
}

/// Each `out::`, then the profiles, then the frames' schemas.
fn files<'a>(
    answer: &Answer<'a>,
    notes: &mut Vec<String>,
    out: &mut Buffer,
) -> io::Result<Vec<Item<'a>>> {
    let (plan, mut items) = (answer.plan, Vec::new());
    for output in &plan.outputs {
        let (name, value) = (&*output.name, answer.produced(output).map_err(io::Error::other)?);
        let found = (answer.encode(&output.path, &[(&output.format, value)], out))
            .map_err(|error| io::Error::other(format!("out::{name}: {error}")))?;
        notes.extend(found.iter().map(|note| format!("out::{name}: {note}")));
        let (file_name, content_type) = (file_name(output).into(), content_type(output));
        items.push(Item { name, file_name, content_type, content: out.take() });
    }
    if !plan.profiles.is_empty() {
        answer.write_profiles(out)?;
        items.push(json_item("profiles", out));
    }
    if !plan.frames.is_empty() {
        answer.write_schemas(out)?;
        items.push(json_item("frames", out));
    }
    Ok(items)
}

fn json_item<'a>(name: &'a str, out: &mut Buffer) -> Item<'a> {
    Item { name, file_name: format!("{name}.json"), content_type: JSON, content: out.take() }
}

fn tables<'a>(
    answer: &'a Answer,
    notes: &mut Vec<String>,
    out: &mut Buffer,
) -> io::Result<Vec<Item<'a>>> {
    let mut items = Vec::new();
    for (name, table) in answer.frames() {
        let note = table.write(Form::Csv, out)?;
        notes.extend(note.map(|note| format!("frame::{name}: {note}")));
        items.push(Item {
            name,
            file_name: format!("{name}.csv"),
            content_type: CSV,
            content: out.take(),
        });
    }
    Ok(items)
}

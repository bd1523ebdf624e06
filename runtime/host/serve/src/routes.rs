//! Takes a request from its head to the route that answers it.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};

use crate::body::Bodies;
use crate::contract::{Contract, Route};
use crate::lifetime::Lifetime;
use crate::reply::{self, FORM, JSON, Refusal, Response};
use crate::run::Job;
use crate::workers::Queue;
use crate::{ServeFlags, files, multipart, openapi};

pub const MOST_HEADER_BYTES: usize = 64 << 10;

pub struct Routes {
    pub lifetime: Lifetime,
    pub patience: Duration,
    queue: Queue,
    bodies: Bodies,
    offered: Vec<Route>,
    listing: String,
    /// The reply of `/health`, up to its count of requests.
    health: String,
    openapi: Bytes,
    folder: Option<PathBuf>,
    cors: Option<HeaderValue>,
}

impl Routes {
    pub fn new(contract: Contract, queue: Queue, flags: &ServeFlags) -> Self {
        let mut health = serde_json::to_string(&contract).expect("the contract has only text keys");
        health.pop();
        Routes {
            lifetime: Lifetime::new(flags.max_requests),
            patience: flags.patience(),
            queue,
            bodies: Bodies::new(flags.max_body as usize, flags.patience()),
            offered: Route::ALL.into_iter().filter(|it| it.is_offered(contract.plan)).collect(),
            listing: contract.routes.join(", ") + ", GET /openapi.json",
            health: health + r#","requests_served":"#,
            openapi: openapi::document(&contract).to_string().into(),
            folder: flags.folder.clone(),
            cors: flags.cors.clone(),
        }
    }

    /// Fails, which closes the connection, for a request past `--max-requests`.
    pub async fn respond(&self, request: Request<Incoming>) -> io::Result<Response> {
        let number = self.lifetime.admit().ok_or(ErrorKind::ConnectionRefused)?;
        let (head, body) = request.into_parts();
        let mut is_unread = !body.is_end_stream();
        let outcome = self.route(&head, body, number, &mut is_unread).await;
        let mut response = outcome.unwrap_or_else(Response::from);
        let (headers, fixed) = (response.headers_mut(), HeaderValue::from_static);
        if is_unread || self.lifetime.is_stopping() {
            headers.insert(header::CONNECTION, fixed("close"));
        }
        if let Some(origin) = &self.cors {
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
            headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, fixed("X-Maned-Notes"));
        }
        Ok(response)
    }

    async fn route(
        &self,
        head: &Parts,
        body: Incoming,
        number: u64,
        is_unread: &mut bool,
    ) -> Result<Response, Refusal> {
        check_head(head)?;
        let path = head.uri.path();
        let Some(&route) = self.offered.iter().find(|route| route.path() == path) else {
            let page = self.page(path, number)?;
            return Ok(self.other_method(head, &[Method::GET, Method::HEAD]).unwrap_or(page));
        };
        if let Some(response) = self.other_method(head, &[Method::POST]) {
            return Ok(response);
        }
        let content_type =
            head.headers.get(header::CONTENT_TYPE).filter(|_| route != Route::RunJson);
        let boundary = multipart::boundary(content_type.map_or(&[], HeaderValue::as_bytes))?;
        if route == Route::Run && boundary.is_none() {
            return Err(Refusal::bad(format!(
                "/run takes {FORM}, with a part for each input; /run.json takes JSON"
            )));
        }
        let (body, _share) = self.bodies.receive(body).await?;
        *is_unread = false;
        self.queue.run(Job { route, boundary, body }).await
    }

    /// What a GET of the path gives. For a HEAD, hyper keeps the length and leaves out the body.
    fn page(&self, path: &str, number: u64) -> Result<Response, Refusal> {
        let page = match path {
            "/health" => Some(reply::ok(JSON, format!("{}{number}}}", self.health))),
            "/openapi.json" => Some(reply::ok(JSON, self.openapi.clone())),
            _ => self.folder.as_ref().and_then(|folder| files::get(folder, path)),
        };
        page.ok_or_else(|| {
            let lack = match Route::ALL.iter().any(|route| route.path() == path) {
                true => "the program declares no frame::",
                false => "no such path",
            };
            Refusal::new(StatusCode::NOT_FOUND, format!("{lack}; the routes are {}", self.listing))
        })
    }

    /// The reply to a request whose method is not its path's.
    fn other_method(&self, head: &Parts, allowed: &[Method]) -> Option<Response> {
        if allowed.contains(&head.method) {
            return None;
        }
        let methods =
            reply::header_value(&Vec::from_iter(allowed.iter().map(Method::as_str)).join(", "));
        if head.method == Method::OPTIONS && self.cors.is_some() {
            let mut response = reply::empty(StatusCode::NO_CONTENT);
            let (headers, fixed) = (response.headers_mut(), HeaderValue::from_static);
            let asked = head.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
            headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
            headers.insert(
                header::ACCESS_CONTROL_ALLOW_HEADERS,
                asked.unwrap_or(fixed("Content-Type")),
            );
            headers.insert(header::ACCESS_CONTROL_MAX_AGE, fixed("600"));
            return Some(response);
        }
        let reason = format!("use {} for {}", allowed[0], head.uri.path());
        let mut response = Response::from(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, reason));
        response.headers_mut().insert(header::ALLOW, methods);
        Some(response)
    }
}

fn check_head(head: &Parts) -> Result<(), Refusal> {
    let fields = head.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
    if fields.sum::<usize>() > MOST_HEADER_BYTES {
        let reason = format!("the headers pass the limit of {MOST_HEADER_BYTES} bytes");
        return Err(Refusal::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, reason));
    }
    let understood = [
        (header::TRANSFER_ENCODING, "chunked"),
        (header::CONTENT_ENCODING, "identity"),
        (header::EXPECT, "100-continue"),
    ];
    for (name, only) in understood {
        let mut values = head.headers.get_all(&name).into_iter();
        if !values.all(|value| value.as_bytes().eq_ignore_ascii_case(only.as_bytes())) {
            let reason = format!("the only supported {name} is {only}");
            return Err(Refusal::new(StatusCode::NOT_IMPLEMENTED, reason));
        }
    }
    Ok(())
}

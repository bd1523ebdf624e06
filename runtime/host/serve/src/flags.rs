//! The flags that `mnc serve` and a compiled server share.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use clap::value_parser;
use hyper::Uri;
use hyper::header::HeaderValue;
use mnc_graph::{Failure, Plan};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Server")]
pub struct ServeFlags {
    /// The TCP port (0: any free one)
    #[arg(long, value_name = "N", default_value_t = 8080)]
    pub(crate) port: u16,
    /// The address to listen on; there is no authentication and no encryption
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    pub(crate) host: String,
    /// Stop after answering this many requests
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub(crate) max_requests: Option<u64>,
    /// How many requests may run the program at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) workers: u16,
    /// Use at most this many threads for a request (0: the workers share the cores)
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    /// Also serve the files in this folder
    #[arg(long = "static", value_name = "DIR", value_parser = parse_folder)]
    pub(crate) folder: Option<PathBuf>,
    /// Let pages from this origin call the API (*: from any)
    #[arg(long, value_name = "ORIGIN", value_parser = parse_origin)]
    pub(crate) cors: Option<HeaderValue>,
    /// The largest body of a request
    #[arg(long, value_name = "BYTES", default_value_t = 256 << 20)]
    pub(crate) max_body: u32,
    /// How long a client may stay silent, or take over its headers
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u32).range(1..))]
    idle_timeout: u32,
}

impl ServeFlags {
    pub fn check(&self, plan: &Plan) -> Result<(), Failure> {
        if self.workers > 1 && plan.steps.iter().any(|step| step.device.is_some()) {
            return Err(Failure::Usage(
                "a device takes one job at a time, so a program with @device takes only --workers 1"
                    .into(),
            ));
        }
        Ok(())
    }

    pub fn threads_of_a_run(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        match self.threads {
            0 => (cores() / usize::from(self.workers)).max(1),
            limit => limit,
        }
    }

    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs(self.idle_timeout.into())
    }
}

fn parse_folder(text: &str) -> Result<PathBuf, String> {
    let folder = fs::canonicalize(text).map_err(|error| error.to_string())?;
    if Path::is_dir(&folder) { Ok(folder) } else { Err("it is not a folder".into()) }
}

/// A browser compares origins letter for letter, so what it would never send is corrected or refused.
fn parse_origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = text.strip_suffix('/').unwrap_or(text).to_ascii_lowercase();
    let is_bare = |uri: Uri| {
        uri.scheme_str().zip(uri.authority()).is_some_and(|(s, at)| origin == format!("{s}://{at}"))
    };
    let is_origin = matches!(origin.as_str(), "*" | "null") || origin.parse().is_ok_and(is_bare);
    let value = HeaderValue::from_str(&origin).ok().filter(|_| is_origin);
    value.ok_or("expected an origin with no path, such as https://example.org or *")
}

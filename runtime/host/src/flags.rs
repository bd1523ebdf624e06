//! The flags that `mnc run` and every compiled executable share.

use std::path::{Path, PathBuf};

use mnc_graph::{Failure, Plan};

use crate::assignment::{self, Assigned};
use crate::places::Places;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct InputFlags {
    /// Supply an input: stored integers (a=3, m=2x2:1,2,3,4) or a file (x=@FILE)
    #[arg(long = "in", value_name = "NAME=VALUE")]
    pub assignments: Vec<String>,
    /// Supply inputs from a JSON object of real numbers (- is stdin)
    #[arg(long = "inputs", value_name = "FILE")]
    pub json_file: Option<PathBuf>,
}

impl InputFlags {
    pub fn is_empty(&self) -> bool {
        self.assignments.is_empty() && self.json_file.is_none()
    }

    /// The files that the flags name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let assigned = self.assignments.iter().filter_map(|text| match assignment::parse(text) {
            Ok((_, Assigned::File(path))) => Some(Path::new(path)),
            _ => None,
        });
        assigned.chain(self.json_file.as_deref())
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct OutputFlags {
    /// Write an out:: to another path
    #[arg(long = "out", value_name = "NAME=PATH")]
    pub redirections: Vec<String>,
    /// Print the outputs as one JSON object, and write no file
    #[arg(long)]
    pub json: bool,
    /// Print each profile:: report as one line of JSON
    #[arg(long)]
    pub profile_json: bool,
}

impl OutputFlags {
    /// Finds a wrong place for an output before the run has cost anything.
    pub fn check(&self, plan: &Plan) -> Result<(), Failure> {
        Places::of(plan, &self.redirections).map(drop)
    }
}

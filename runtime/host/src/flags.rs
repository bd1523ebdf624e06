//! The flags that `mnc run` and every compiled executable share.

use std::path::PathBuf;

use mnc_graph::{Failure, Plan};

use crate::names::unknown_name;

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
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct OutputFlags {
    /// Write an out:: to another path
    #[arg(long = "out", value_name = "NAME=PATH")]
    pub redirections: Vec<String>,
    /// Print the outputs as one JSON object, and write no file
    #[arg(long)]
    pub json: bool,
}

impl OutputFlags {
    /// Finds a mistake in `--out` before the run has cost anything.
    pub fn check(&self, plan: &Plan) -> Result<(), Failure> {
        self.paths(plan).map(drop)
    }

    /// Where each of the plan's outputs goes.
    pub(crate) fn paths<'a>(&'a self, plan: &'a Plan) -> Result<Vec<&'a str>, Failure> {
        let names = || plan.outputs.iter().map(|output| output.name.as_str());
        let mut paths: Vec<_> = plan.outputs.iter().map(|output| output.path.as_str()).collect();
        for redirection in &self.redirections {
            let misuse = |reason: &str| Failure::Usage(format!("--out {redirection}: {reason}"));
            let (name, path) = redirection
                .split_once('=')
                .filter(|(_, path)| !path.is_empty())
                .ok_or_else(|| misuse("expected NAME=PATH"))?;
            if !names().any(|declared| declared == name) {
                return Err(misuse(&unknown_name("out::", name, names())));
            }
            for (slot, _) in paths.iter_mut().zip(names()).filter(|(_, found)| *found == name) {
                *slot = path;
            }
        }
        Ok(paths)
    }
}

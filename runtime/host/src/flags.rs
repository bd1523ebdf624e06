//! The flags that `mnc run` and every compiled executable share.

use std::path::PathBuf;

use mnc_graph::{Failure, Format, ImageKind, Plan};

use crate::names::unknown_name;
use crate::reading::Place;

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
    /// Print each profile:: report as one line of JSON
    #[arg(long)]
    pub profile_json: bool,
}

impl OutputFlags {
    /// Finds a mistake in `--out` before the run has cost anything.
    pub fn check(&self, plan: &Plan) -> Result<(), Failure> {
        self.places(plan).map(drop)
    }

    /// Where each of the plan's outputs goes.
    pub(crate) fn places<'a>(&'a self, plan: &'a Plan) -> Result<Vec<Place<'a>>, Failure> {
        let names = || plan.outputs.iter().map(|output| output.name.as_str());
        let declared =
            plan.outputs.iter().map(|output| Place { path: &output.path, is_given: false });
        let mut places: Vec<_> = declared.collect();
        for redirection in &self.redirections {
            let misuse = |reason: &str| Failure::Usage(format!("--out {redirection}: {reason}"));
            let (name, path) = redirection
                .split_once('=')
                .filter(|(_, path)| !path.is_empty())
                .ok_or_else(|| misuse("expected NAME=PATH"))?;
            if !names().any(|declared| declared == name) {
                return Err(misuse(&unknown_name("out::", name, names())));
            }
            let moved =
                places.iter_mut().zip(&plan.outputs).filter(|(_, output)| output.name == name);
            for (place, output) in moved {
                *place = Place { path, is_given: true };
                match place.format(&output.format) {
                    Format::Image if ImageKind::of(path).is_none() => {
                        return Err(misuse(ImageKind::RULE));
                    }
                    Format::Npy if output.frame.is_some() => {
                        return Err(misuse("a NumPy file holds a tensor, and this is a frame"));
                    }
                    _ => {}
                }
            }
        }
        Ok(places)
    }
}

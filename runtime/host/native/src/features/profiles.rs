//! Matrix profiles.

use mnc_graph::{Requirement, Tensor};
use mnc_host::hooks::{Description, Profiles};
use mnc_profile::Profile;

pub struct Library;

impl Profiles for Library {
    fn describe(&self, name: &str, value: &Tensor) -> Result<Description, String> {
        let profile = Profile::of(name, value)?;
        Ok(Description { descriptors: profile.descriptors(), report: profile.report() })
    }

    fn field(&self, value: &Tensor, path: &[String]) -> Result<Tensor, String> {
        mnc_profile::field(value, path)
    }

    fn synth(&self, requirements: &[(String, Requirement)]) -> Result<Tensor, String> {
        mnc_profile::synth(requirements)
    }
}

//! The optional parts of an executable, which links only those that its plan uses.
//!
//! The prebuilt runtime defines an installer for each, and nothing else there refers to a part's
//! code. The program's table names the installers to call, so the linker drops the rest.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Npy,
    Safetensors,
    Dqt,
    Model,
    Tokens,
    Spm,
    Actions,
    Frames,
    Profiles,
    Bundle,
    Routing,
    Image,
    Parquet,
    ModelWorkers,
    Server,
}

impl Part {
    pub const ALL: [Part; 15] = {
        use Part::*;
        [
            Npy,
            Safetensors,
            Dqt,
            Model,
            Tokens,
            Spm,
            Actions,
            Frames,
            Profiles,
            Bundle,
            Routing,
            Image,
            Parquet,
            ModelWorkers,
            Server,
        ]
    };

    pub fn installer(self) -> String {
        format!("mnc_part_{self:?}").to_lowercase()
    }
}

//! Fits each optional format, the frames and the profiles to the host, which knows none of them.
//! Holds no codec of its own.

mod files;
mod frames;
mod inspect;
mod profiles;
mod tokens;
mod weights;

use mnc_host::Part;
use mnc_host::parts::{ACTIONS, FRAMES, PROFILES, READERS, Reader, WRITERS, Writer};

pub use inspect::{inspect, inspect_dqt};
pub use weights::files_read_by;

/// Always inlined, so that a caller that names one part refers to the code of no other.
#[inline(always)]
pub fn install(part: Part) {
    match part {
        Part::Npy => codec(part, weights::read_npy, weights::write_npy),
        Part::Dqt => codec(part, weights::read_dqt, weights::write_dqt),
        Part::Safetensors => READERS[part as usize].install(weights::read_safetensors),
        Part::Actions => ACTIONS.install(weights::perform),
        Part::Model => codec(part, files::read_model, files::write_model),
        Part::Image => codec(part, files::read_image, files::write_image),
        Part::Parquet => codec(part, files::read_parquet, frames::write_parquet),
        Part::Tokens => codec(part, tokens::read_words, tokens::write_words),
        Part::Spm => READERS[part as usize].install(tokens::read_pieces),
        Part::Frames => FRAMES.install(&frames::Library),
        Part::Profiles => PROFILES.install(&profiles::Library),
        // These belong to an executable's launcher.
        Part::Bundle | Part::Routing | Part::ModelWorkers | Part::Server => {}
    }
}

pub fn install_all() {
    Part::ALL.into_iter().for_each(install);
}

fn codec(part: Part, read: Reader, write: Writer) {
    READERS[part as usize].install(read);
    WRITERS[part as usize].install(write);
}

/// The host hands a part only the formats that are its own.
fn foreign(format: &mnc_graph::Format) -> ! {
    unreachable!("{format:?} reached the wrong part")
}

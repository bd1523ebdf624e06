//! `mnc build --triple`: the shapes of a freestanding build, and the running of its object.

mod emulated;
mod shapes;

pub use emulated::Emulated;
pub use shapes::{is_open, settle_shapes};

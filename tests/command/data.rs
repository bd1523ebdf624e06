//! Files in and out, frames, profiles and bundles.

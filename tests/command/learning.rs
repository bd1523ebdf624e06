//! Models that are trained, saved and used.

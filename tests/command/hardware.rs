//! Generated circuits, simulated and checked with the open tools.

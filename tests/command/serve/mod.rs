//! `mnc serve` and compiled servers, through real curl and bare sockets on loopback.

mod connections;
mod formats;
pub mod harness;
mod lifetime;
mod pages;
mod privacy;
mod routes;
mod routing;

//! The built `xtop` on this machine, with real processes to find.
#![cfg(test)]
#![cfg(all(target_os = "linux", feature = "mcp-extension"))]

mod cancellation;
mod command_line;
mod folders;
#[cfg(not(feature = "portable"))]
mod inspection;
mod isolated;
mod kill;
mod official_client;
#[cfg(feature = "portable")]
mod portable;
mod questions;
mod readings;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod transport;

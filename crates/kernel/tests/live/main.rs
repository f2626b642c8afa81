//! The built `xtop` on this machine, with real processes to find.
#![cfg(test)]
#![cfg(all(target_os = "linux", feature = "mcp-extension"))]

mod cancellation;
mod command_line;
mod folders;
mod inspection;
mod isolated;
mod kill;
mod official_client;
mod questions;
mod readings;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod transport;

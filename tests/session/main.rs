//! The extension as a client and a host see it. One binary, so that it links once.
#![cfg(test)]

mod arguments;
mod backlog;
mod client;
mod compile_fail;
mod field_cases;
mod generate;
mod held;
mod host;
mod listing;
mod model;
mod output;
mod properties;
mod read_ahead;
mod state_table;
mod streams;
mod wire;

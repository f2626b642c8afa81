//! The extension as a client and a host see it. One binary, so that it links once.
#![cfg(test)]

mod arguments;
mod client;
mod field_cases;
mod generate;
mod host;
mod listing;
mod model;
mod output;
mod properties;
mod state_table;
mod streams;
mod wire;

/// What the types forbid, each with the compiler error that it must give.
#[test]
fn handlers_in_the_wrong_state_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}

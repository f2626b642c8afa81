//! What the tests of the built binary share.
#![allow(dead_code, reason = "each test binary uses a part of it")]

pub mod server;
pub mod stage;

//! The built `xtop` as root on a whole machine with systemd and cgroup v2, which the tests damage.
//!
//! `.ci/real-machine` boots a throwaway one. Its processor is emulated, so nothing here is timed.
#![cfg(test)]
#![cfg(all(target_os = "linux", feature = "mcp-extension"))]

mod filesystems;
mod limits;
mod stage;
#[path = "../support/mod.rs"]
mod support;
mod units;

//! Findings that need watching or the kernel's log, each beside what looks like it and is harmless.

mod busy;
mod disks;
mod kernel;
mod leaks;
mod restarts;
mod waits;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use xtop_plugin_samurai::actions::{SYSTEM_DIAGNOSE, SYSTEM_HISTORY};
use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Samurai, Text};

use crate::machine::MadeUp;
use crate::stage::*;

const MIB: u64 = 1 << 20;

/// Samples once a second, after `change` has been given the number of that second.
fn watched(seconds: u64, change: impl Fn(&mut MadeUp, u64)) -> Samurai<MadeUp> {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/app", "--serve"]);
    for second in 0..=seconds {
        samurai.machine().uptime += Duration::from_secs(1);
        change(samurai.machine(), second);
        samurai.sample(Instant::now());
    }
    samurai
}

fn findings(mut samurai: Samurai<MadeUp>) -> Value {
    ask(&mut samurai, SYSTEM_DIAGNOSE, "")["findings"].take()
}

#[track_caller]
fn assert_finds(samurai: Samurai<MadeUp>, kind: &str, severity: &str, words: &str) -> Value {
    let mut found = findings(samurai);
    assert_eq!(
        json!([column(&found, "kind"), found[0]["severity"]]),
        json!([[kind], severity]),
        "{found}"
    );
    assert!(found[0]["evidence"].as_str().unwrap().contains(words), "{found}");
    assert!(found[0]["next"].as_str().is_some_and(|next| !next.is_empty()));
    found[0].take()
}

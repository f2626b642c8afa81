//! Heap and stack memory over many calls, over a long history with heavy churn, and after a peak.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::crowd;
use crate::server::Server;

pub fn run(minutes: usize) {
    crowd::cast("heavy-churner");
    let mut server = Server::xtop();
    for step in 0..=10 {
        server.pipelined("threshold_get", 99_700);
        for tool in ["processes_top", "system_summary", "system_history"] {
            server.pipelined(tool, 100);
        }
        println!("after {} calls: {:.1} MiB", (step + 1) * 100_000, server.memory("RssAnon"));
    }
    for minute in 1..=minutes {
        std::thread::sleep(Duration::from_secs(60));
        server.call("system_history", &json!({"seconds": 3600}));
        println!("after {minute} minutes: {:.1} MiB", server.memory("RssAnon"));
    }
}

/// A thousand processes with command lines of 64 KB come and go.
pub fn after_a_peak() {
    let mut server = Server::xtop();
    let mut report = |when: &str| {
        server.call("process_alerts", &json!({}));
        std::thread::sleep(Duration::from_secs(3));
        println!("{when}: {:.1} MiB", server.memory("RssAnon"));
    };
    report("before");
    let start = |index: usize| {
        let argument = format!("{index:05}").repeat(13_000);
        Command::new("sh")
            .args(["-c", "read line", &argument])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let crowd = Vec::from_iter((0..1000).map(start));
    report("at the peak");
    crowd.into_iter().for_each(|mut child| drop(child.wait()));
    report("after it");
}

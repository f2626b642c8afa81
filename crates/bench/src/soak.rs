//! Heap and stack memory over many calls, and over a long history with heavy churn.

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

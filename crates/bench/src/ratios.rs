//! Both servers in one run, taking turns.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::server::Server;
use crate::{crowd, median, timed};

const ROUNDS: usize = 7;
const CALLS_PER_ROUND: usize = 7;
const IDLE: Duration = Duration::from_secs(30);

pub fn run(processes: usize) {
    let sleeper = crowd::gather(processes);
    println!("\n| {processes} processes | xtop | Baseline | Ratio |\n|---|--:|--:|--:|");
    let mut servers = [Server::xtop(), Server::baseline()];
    let top = ("processes_top", json!({}));
    let by_name = ("processes_search", json!({"pattern": "bench"}));
    let cases = [
        (top.clone(), None),
        (("processes_top", json!({"filter": "waker"})), Some(top.clone())),
        (by_name.clone(), None),
        (("processes_search", json!({"pattern": "sleep"})), None),
        (("processes_search", json!({"pattern": "waker", "fields": "cmd"})), Some(by_name)),
        (("system_summary", json!({})), None),
        (("process_alerts", json!({})), Some(top.clone())),
        (("system_diagnose", json!({})), Some(top.clone())),
        (("processes_tree", json!({})), Some(top.clone())),
        (("processes_top", json!({"sort": "memory"})), Some(top.clone())),
        (("processes_top", json!({"sort": "io"})), Some(top)),
        (("process_info", json!({"pid": sleeper})), None),
    ];
    for (ours, yardstick) in cases {
        let calls = [ours.clone(), yardstick.unwrap_or(ours)];
        compare(&format!("`{}` {}", calls[0].0, calls[0].1), "ms", 1.0, |side| {
            (0..CALLS_PER_ROUND)
                .map(|_| servers[side].call(calls[side].0, &calls[side].1))
                .collect()
        });
    }
    assert_eq!(servers[0].partial_answers, 0);
    row("Peak resident memory", "MiB", servers.each_ref().map(|server| server.memory("VmHWM")));
    compare("Pipelined `threshold_get`", "µs", 1e3, |side| {
        vec![servers[side].pipelined("threshold_get", 5000)]
    });
    let mut bare_loop = Server::bare_loop();
    compare("The same, with a bare loop in place of xtop", "µs", 1e3, |side| {
        vec![
            if side == 0 { &mut bare_loop } else { &mut servers[1] }
                .pipelined("threshold_get", 5000),
        ]
    });
    compare("Start to `tools/list`", "ms", 1.0, |side| {
        let mut started = Vec::new();
        (0..3).map(|_| timed(|| started.push([Server::xtop, Server::baseline][side]()))).collect()
    });

    for tool in ["processes_top", "system_summary", "system_diagnose"] {
        let first = median((0..ROUNDS).map(|_| Server::xtop().call(tool, &json!({}))));
        println!("| First call, `{tool}` | {first:.0} ms | | |");
    }
    let before = servers[0].cpu_time();
    sleep(IDLE);
    let idle = (servers[0].cpu_time() - before).div_duration_f64(IDLE) * 100.0;
    println!("| Idle, of one core | {idle:.2}% | | |");
}

fn compare(
    title: &str,
    unit: &str,
    per_millisecond: f64,
    mut measure: impl FnMut(usize) -> Vec<Duration>,
) {
    let mut times = [Vec::new(), Vec::new()];
    for side in [0, 1].repeat(ROUNDS) {
        times[side].extend(measure(side));
    }
    row(title, unit, times.map(|times| median(times) * per_millisecond));
}

fn row(title: &str, unit: &str, [ours, theirs]: [f64; 2]) {
    println!("| {title} | {ours:.2} {unit} | {theirs:.2} {unit} | {:.1}x |", theirs / ours);
}

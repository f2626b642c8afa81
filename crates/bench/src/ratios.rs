//! Both servers in one run, taking turns.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::server::Server;
use crate::{crowd, median, timed};

const ROUNDS: usize = 15;
const CALLS_PER_ROUND: usize = 5;
const IDLE: Duration = Duration::from_secs(30);

/// `other` is another build of `xtop`, which then takes its turns too.
pub fn run(processes: usize, other: Option<&str>) {
    let sleeper = crowd::gather(processes);
    let more = if other.is_some() { " Other xtop | Its ratio |" } else { "" };
    println!("\n| {processes} processes | xtop | Baseline | Ratio |{more}\n|---|--:|--:|--:|");
    let start = |side| match (side, other) {
        (0, _) => Server::xtop(),
        (2, Some(other)) => Server::other_xtop(other),
        _ => Server::baseline(),
    };
    let sides = 2 + usize::from(other.is_some());
    let mut servers: Vec<_> = (0..sides).map(start).collect();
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
        let calls = [ours.clone(), yardstick.unwrap_or(ours.clone()), ours];
        compare(&format!("`{}` {}", calls[0].0, calls[0].1), "ms", 1.0, sides, |side| {
            (0..CALLS_PER_ROUND)
                .map(|_| servers[side].call(calls[side].0, &calls[side].1))
                .collect()
        });
    }
    assert_eq!(servers[0].partial_answers, 0);
    row(
        "Peak resident memory",
        "MiB",
        servers.iter().map(|server| server.memory("VmHWM")).collect(),
    );
    compare("Pipelined `threshold_get`", "µs", 1e3, sides, |side| {
        vec![servers[side].pipelined("threshold_get", 5000)]
    });
    let mut bare_loop = Server::bare_loop();
    compare("The same, with a bare loop in place of xtop", "µs", 1e3, 2, |side| {
        vec![
            if side == 0 { &mut bare_loop } else { &mut servers[1] }
                .pipelined("threshold_get", 5000),
        ]
    });
    compare("Start to `tools/list`", "ms", 1.0, sides, |side| {
        let mut started = Vec::new();
        (0..3).map(|_| timed(|| started.push(start(side)))).collect()
    });

    for tool in ["processes_top", "system_summary", "system_diagnose"] {
        let first = |side| median((0..ROUNDS).map(|_| start(side).call(tool, &json!({}))));
        let other = other.map(|_| format!(" {:.0} ms | |", first(2))).unwrap_or_default();
        println!("| First call, `{tool}` | {:.0} ms | | |{other}", first(0));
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
    sides: usize,
    mut measure: impl FnMut(usize) -> Vec<Duration>,
) {
    let mut times = vec![Vec::new(); sides];
    for side in Vec::from_iter(0..sides).repeat(ROUNDS) {
        times[side].extend(measure(side));
    }
    row(title, unit, times.into_iter().map(|times| median(times) * per_millisecond).collect());
}

fn row(title: &str, unit: &str, figures: Vec<f64>) {
    let (ours, theirs) = (figures[0], figures[1]);
    let other =
        figures.get(2).map(|other| format!(" {other:.2} {unit} | {:.1}x |", theirs / other));
    let other = other.unwrap_or_default();
    println!("| {title} | {ours:.2} {unit} | {theirs:.2} {unit} | {:.1}x |{other}", theirs / ours);
}

//! Both servers in one run, taking turns.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::server::Server;
use crate::{crowd, median, target, timed};

const ROUNDS: usize = 30;
const CALLS_PER_ROUND: usize = 5;
const IDLE: Duration = Duration::from_secs(30);

/// `other` is another build of `xtop`, which then takes its turns too.
pub fn run(processes: usize, other: Option<&str>) {
    let sleeper = crowd::gather(processes);
    let more = if other.is_some() { " Other xtop | Its ratio |" } else { "" };
    println!("\n| {processes} processes | xtop | Baseline | Ratio | Target |{more}");
    println!("|---|--:|--:|--:|--:|{}", other.map_or("", |_| "--:|--:|"));
    let start = |side| match (side, other) {
        (0, _) => Server::xtop(),
        (2, Some(other)) => Server::other_xtop(other),
        _ => Server::baseline(),
    };
    let sides = 2 + usize::from(other.is_some());
    let mut servers: Vec<_> = (0..sides).map(start).collect();
    let top = ("processes_top", json!({}));
    let by_name = ("processes_search", json!({"pattern": "bench"}));
    let (held, free) = (Some(20.0), None);
    let cases = [
        (top.clone(), None, held),
        (by_name.clone(), None, held),
        (("processes_search", json!({"pattern": "waker", "fields": "cmd"})), Some(by_name), held),
        (("system_summary", json!({})), None, held),
        (("processes_top", json!({"filter": "waker"})), Some(top.clone()), free),
        (("processes_search", json!({"pattern": "sleep"})), None, free),
        (("process_alerts", json!({})), Some(top.clone()), free),
        (("system_diagnose", json!({})), Some(top.clone()), free),
        (("processes_tree", json!({})), Some(top.clone()), free),
        (("processes_top", json!({"sort": "memory"})), Some(top.clone()), free),
        (("processes_top", json!({"sort": "io"})), Some(top), free),
        (("process_info", json!({"pid": sleeper})), None, free),
    ];
    // The cases take turns too, so that a few slow seconds of the machine cannot decide one.
    let times = in_turns(cases.len() * sides, |turn| {
        let ((ours, yardstick, _), side) = (&cases[turn / sides], turn % sides);
        let (tool, arguments) = yardstick.as_ref().filter(|_| side == 1).unwrap_or(ours);
        (0..CALLS_PER_ROUND).map(|_| servers[side].call(tool, arguments)).collect()
    });
    for (((tool, arguments), _, target), times) in cases.iter().zip(times.chunks(sides)) {
        row(&format!("`{tool}` {arguments}"), "ms", times.to_vec(), *target);
    }
    assert_eq!(servers[0].partial_answers, 0);
    let peaks = servers.iter().map(|server| server.memory("VmHWM"));
    row("Peak resident memory", "MiB", peaks.collect(), Some(1.0));
    let micros = |millis: Vec<f64>| millis.into_iter().map(|it| it * 1e3).collect();
    let pipelined = in_turns(sides, |side| vec![servers[side].pipelined("threshold_get", 5000)]);
    row("Pipelined `threshold_get`", "µs", micros(pipelined), Some(10.0));
    let mut pair = [Server::bare_loop(), Server::baseline()];
    let bare = in_turns(2, |side| vec![pair[side].pipelined("threshold_get", 5000)]);
    row("The same, with a bare loop in place of xtop", "µs", micros(bare), None);
    let starts = in_turns(sides, |side| {
        let mut started = Vec::new();
        (0..3).map(|_| timed(|| started.push(start(side)))).collect()
    });
    row("Start to `tools/list`", "ms", starts, Some(1.0));
    for tool in ["processes_top", "system_summary", "system_diagnose"] {
        // The baseline gives no rates on a first call, so it takes no turn.
        let first = in_turns(sides - 1, |side| vec![start(2 * side).call(tool, &json!({}))]);
        let other = first.get(1).map(|time| format!(" {time:.0} ms | |")).unwrap_or_default();
        println!("| First call, `{tool}` | {:.0} ms | | | |{other}", first[0]);
    }
    let before = servers[0].cpu_time();
    sleep(IDLE);
    let idle = (servers[0].cpu_time() - before).div_duration_f64(IDLE) * 100.0;
    let most = if processes <= 500 { 0.3 } else { 1.2 };
    let verdict = if idle <= most { "" } else { ", MISSED" };
    println!("| Idle, of one core | {idle:.2}% | | | {most}%{verdict} |");
}

/// Each side's median, in milliseconds.
fn in_turns(sides: usize, mut measure: impl FnMut(usize) -> Vec<Duration>) -> Vec<f64> {
    let mut times = vec![Vec::new(); sides];
    for side in Vec::from_iter(0..sides).repeat(ROUNDS) {
        times[side].extend(measure(side));
    }
    times.into_iter().map(median).collect()
}

fn row(title: &str, unit: &str, figures: Vec<f64>, target: Option<f64>) {
    let (ours, theirs) = (figures[0], figures[1]);
    let other =
        figures.get(2).map(|other| format!(" {other:.2} {unit} | {:.1}x |", theirs / other));
    let (ratio, other) = (target::cells(theirs / ours, target), other.unwrap_or_default());
    println!("| {title} | {ours:.2} {unit} | {theirs:.2} {unit} | {ratio} |{other}");
}

//! Every reading tool on a large machine, beside the usual command for the job.

use std::process::Command;

use serde_json::{Map, Value};

use crate::server::Server;
use crate::{crowd, median, quiet, succeed, target, timed, xtop};

const CALLS_PER_RUN: usize = 3;
const RUNS: usize = 5;
/// Single runs differ by a third, so a ratio that has a target gets more.
const RUNS_FOR_A_TARGET: usize = 21;
/// The size that the targets are for.
const TARGET_PROCESSES: usize = 5000;
/// In milliseconds, what a first call waits for if it gives a rate.
const RATE_WAIT: f64 = 100.0;

struct Case {
    /// `PID` stands for a process that sleeps.
    call: &'static str,
    /// The fastest of them counts.
    usual: &'static [&'static str],
    target: Option<f64>,
    waits_for_rates: bool,
}

const fn gauge(call: &'static str, usual: &'static [&'static str], target: Option<f64>) -> Case {
    Case { call, usual, target, waits_for_rates: false }
}

const fn rate(call: &'static str, usual: &'static [&'static str], target: Option<f64>) -> Case {
    Case { call, usual, target, waits_for_rates: true }
}

const DU: &[&str] = &["du -sx /usr", "dua -x /usr", "gdu -nxp /usr", "dust -xP /usr"];

const CASES: &[Case] = &[
    gauge("network_ports", &["ss -tulpn"], Some(15.0)),
    gauge("network_connections", &["ss -tnp"], Some(5.0)),
    gauge("file_holders path=/etc/passwd", &["fuser /etc/passwd"], Some(10.0)),
    rate("processes_top sort=memory", &["ps -eo pid,rss,user,args --sort=-rss"], Some(25.0)),
    rate("processes_top group_by=cgroup", &["ps -eo pid,pcpu,cgroup"], Some(5.0)),
    rate("process_info pid=PID", &["lsof -nP -p PID"], Some(5.0)),
    rate("system_diagnose", &["ps -eo pid,pcpu,rss,args"], Some(8.0)),
    gauge("folder_usage path=/usr", DU, Some(1.2)),
    gauge("file_holders", &["lsof -nP +L1"], None),
    rate("processes_top", &["ps -eo pid,pcpu,rss,user,args --sort=-pcpu"], None),
    rate("processes_top sort=memory group_by=name", &[], None),
    rate("processes_top sort=io", &[], None),
    rate("processes_search pattern=waker fields=cmd", &["pgrep -af waker"], None),
    rate("processes_search pattern=wak.r$ fields=cmd", &["pgrep -af wak.r$"], None),
    rate("processes_tree", &["ps -eHo pid,rss,comm"], None),
    rate("system_summary", &[], None),
    rate("system_history", &[], None),
    gauge("process_alerts", &[], None),
    rate("disks_usage", &["df"], None),
];

pub fn run(processes: usize) {
    let hoarders = processes / crowd::SOCKETS_PER_HOARDER;
    succeed(Command::new("ip").args(["link", "set", "lo", "up"]));
    (0..hoarders).for_each(|_| crowd::cast("hoarder"));
    let sleeper = crowd::gather(processes - hoarders).to_string();
    println!(
        "\n| {processes} processes and sockets | Usual command | Its time | stdio | Ratio | Target | `xtop call` | Ratio | Target |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    let mut server = Server::xtop();
    for case in CASES {
        let target = case.target.filter(|_| processes == TARGET_PROCESSES);
        println!("{}", case.row(&mut server, &sleeper, target));
    }
}

impl Case {
    fn row(&self, server: &mut Server, sleeper: &str, target: Option<f64>) -> String {
        let call = self.call.replace("PID", sleeper);
        let words = Vec::from_iter(call.split(' '));
        let pairs = words.iter().filter_map(|word| word.split_once('='));
        let arguments =
            Value::Object(Map::from_iter(pairs.map(|(key, it)| (key.into(), it.into()))));

        // They take turns, so that a slow moment of the machine hits all alike.
        let (mut served, mut called, mut usual) =
            (Vec::new(), Vec::new(), vec![Vec::new(); self.usual.len()]);
        for _ in 0..target.map_or(RUNS, |_| RUNS_FOR_A_TARGET) {
            served.extend((0..CALLS_PER_RUN).map(|_| server.call(words[0], &arguments)));
            called.push(timed(|| succeed(quiet(xtop().arg("call").args(&words)))));
            for (line, times) in self.usual.iter().zip(&mut usual) {
                times.push(timed(|| run_line(&line.replace("PID", sleeper))));
            }
        }
        assert_eq!(server.partial_answers, 0, "{call} ran out of time");
        let (served, called) = (median(served), median(called));
        let usual =
            self.usual.iter().zip(usual.into_iter().map(median)).min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((line, time)) = usual else {
            return format!("| `{}` | | | {served:.1} ms | | | {called:.0} ms | | |", self.call);
        };
        let working = called - if self.waits_for_rates { RATE_WAIT } else { 0.0 };
        format!(
            "| `{}` | `{line}` | {time:.0} ms | {served:.1} ms | {} | {called:.0} ms | {} |",
            self.call,
            target::cells(time / served, target),
            target::cells(time / working, target.map(|_| 1.0)),
        )
    }
}

/// Some of these fail when they find nothing.
fn run_line(line: &str) {
    let words = Vec::from_iter(line.split(' '));
    quiet(Command::new(words[0]).args(&words[1..])).status().expect(line);
}

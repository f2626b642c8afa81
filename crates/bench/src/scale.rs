//! Every reading tool on a large machine, beside the usual command for the job.

use std::process::{Command, Stdio};

use serde_json::{Map, Value};

use crate::server::Server;
use crate::{crowd, median, succeed, timed, xtop};

pub fn run(processes: usize) {
    let hoarders = processes / 1000;
    (0..hoarders).for_each(|_| crowd::cast("hoarder"));
    let sleeper = crowd::gather(processes - hoarders);
    let held = hoarders * 500;
    println!(
        "\n| {processes} processes, {held} sockets, {held} open files | stdio | `xtop call` | Usual command | Its time |"
    );
    println!("|---|--:|--:|---|--:|");
    let mut server = Server::xtop();
    for (call, usual) in [
        ("processes_top", "ps -eo pid,pcpu,rss,user,args --sort=-pcpu"),
        ("processes_top sort=memory", "ps -eo pid,rss,user,args --sort=-rss"),
        ("processes_top sort=memory group_by=name", ""),
        ("processes_top group_by=cgroup", "ps -eo pid,pcpu,cgroup"),
        ("processes_top sort=io", ""),
        ("processes_top filter=waker", ""),
        ("processes_search pattern=waker fields=cmd", "pgrep -af waker"),
        (&format!("process_info pid={sleeper}"), &format!("lsof -nP -p {sleeper}")),
        ("system_summary", ""),
        ("process_alerts", ""),
        ("system_diagnose", "ps -eo pid,pcpu,rss,args"),
        ("processes_tree", "ps -eHo pid,rss,comm"),
        ("system_history", ""),
        ("network_ports", "ss -tulpn"),
        ("network_connections", "ss -tnp"),
        ("disks_usage", "df"),
        ("folder_usage path=/usr", "du -sx /usr"),
        (
            &format!("file_holders path={}", crowd::HELD_FILE),
            &format!("lsof -nP {}", crowd::HELD_FILE),
        ),
        ("file_holders", "lsof -nP +L1"),
        ("config_get", ""),
    ] {
        let words: Vec<_> = call.split(' ').collect();
        let pairs = words.iter().filter_map(|word| word.split_once('='));
        let arguments =
            Value::Object(Map::from_iter(pairs.map(|(key, value)| (key.into(), value.into()))));
        let served = median((0..5).map(|_| server.call(words[0], &arguments)));
        let partial =
            if std::mem::take(&mut server.partial_answers) > 0 { " (partial)" } else { "" };
        let called =
            median((0..3).map(|_| timed(|| succeed(quiet(xtop().arg("call").args(&words))))));
        let usual = usual.split_once(' ').or((!usual.is_empty()).then_some((usual, ""))).map(
            |(program, rest)| {
                let run = || {
                    quiet(Command::new(program).args(rest.split_whitespace()))
                        .status()
                        .expect(program);
                };
                format!("`{usual}` | {:.0} ms", median((0..3).map(|_| timed(run))))
            },
        );
        println!(
            "| `{call}` | {served:.1} ms{partial} | {called:.0} ms | {} |",
            usual.unwrap_or("|".into())
        );
    }
}

fn quiet(command: &mut Command) -> &mut Command {
    command.stdout(Stdio::null()).stderr(Stdio::null())
}

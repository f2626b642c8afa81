//! A server that is short of everything, on a machine that blames the wrong process.

use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use serde_json::json;

use super::namespaces::{as_nobody, in_namespaces, sleeper, threads};
use crate::support::server::{Server, assert_contains, finding, kinds, row};
use crate::support::stage::{Child, output};

/// Mounts a file over one of `/proc`, and keeps it at what `text` makes of the microseconds so far.
fn fake(name: &str, text: fn(u128) -> String) {
    let path = format!("/mnt/{}", name.replace('/', "-"));
    std::fs::write(&path, text(0)).unwrap();
    output(&format!("mount --bind {path} /proc/{name}"));
    let (file, start) = (std::fs::File::options().write(true).open(path).unwrap(), Instant::now());
    std::thread::spawn(move || {
        loop {
            file.write_all_at(text(start.elapsed().as_micros()).as_bytes(), 0).unwrap();
            std::thread::sleep(Duration::from_millis(2));
        }
    });
}

/// Two cores that are a fifth busy, with this share stolen.
fn stat(micros: u128, stolen_pct: u128) -> String {
    let [busy, idle, stolen] = [20, 80 - stolen_pct, stolen_pct].map(|share| micros * share);
    ["cpu ", "cpu0", "cpu1"]
        .map(|name| format!("{name} {busy:020} 0 0 {idle:020} 0 0 0 {stolen:020}\n"))
        .concat()
}

fn stalled(micros: u128) -> String {
    format!("some avg10=0 total={micros:020}\n")
}

#[test]
#[ignore = "needs root"]
fn a_blocked_cmdline_spares_the_rest_and_takes_one_thread() {
    in_namespaces(|| {
        let (blocked, other) = (Child::actor(&["unreadable"]), Child::actor(&["readable"]));
        output(&format!(
            "mkfifo /mnt/fifo && mount --bind /mnt/fifo /proc/{}/cmdline",
            blocked.pid()
        ));
        let mut server = Server::start();
        for _ in 0..20 {
            let result = server.result("processes_search", json!({"pattern": "actor"}));
            let rows = &result["structuredContent"]["items"];
            assert!(row(rows, "pid", other.pid())["cmd"].as_str().unwrap().ends_with("readable"));
            assert_eq!(row(rows, "pid", blocked.pid())["cmd"], "?");
            assert!(result["content"][1]["text"].to_string().contains("Partial view"));
        }
        assert!(threads(&server) <= 8, "{} threads", threads(&server));
        assert!(server.finish().success());
    });
}

#[test]
#[ignore = "needs root"]
fn a_server_that_may_start_no_thread_still_answers() {
    in_namespaces(|| {
        let mut server = as_nobody("exec prlimit --nproc=1");
        assert_eq!(
            (server.call("system_summary", json!({}))["processes"].take(), threads(&server)),
            (json!(2), 1)
        );
    });
}

#[test]
#[ignore = "needs root"]
fn three_thousand_processes_are_read_within_64_megabytes_of_address_space() {
    in_namespaces(|| {
        let _crowd: Vec<_> = (0..3000).map(|_| sleeper("sleep")).collect();
        let mut server = Server::start_after("ulimit -v 65536; exec");
        for tool in ["processes_top", "system_diagnose", "processes_tree", "file_holders"] {
            server.call(tool, json!({}));
        }
        assert_eq!(server.call("system_summary", json!({}))["processes"], 3002);
    });
}

#[test]
#[ignore = "needs root"]
fn stolen_time_is_found_and_is_not_use() {
    in_namespaces(|| {
        fake("stat", |micros| stat(micros, 40));
        let diagnosis = Server::start().diagnose();
        assert_eq!(
            (&diagnosis["cpu_pct"], &finding(&diagnosis, "steal")["blame"]),
            (&json!(20.0), &json!([]))
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_stall_outside_our_view_is_not_blamed_on_a_bystander() {
    in_namespaces(|| {
        fake("stat", |micros| stat(micros, 0));
        fake("pressure/cpu", stalled);
        let script = "import time; print()\nwhile True: sum(range(99999)); time.sleep(0.01)";
        let _bystander = Child::python(script);
        assert_eq!(finding(&Server::start().diagnose(), "cpu")["blame"], json!([]));
    });
}

#[test]
#[ignore = "needs root"]
fn a_stall_on_io_with_idle_disks_and_no_task_in_state_d_is_no_finding() {
    in_namespaces(|| {
        fake("pressure/io", stalled);
        fake("diskstats", |_| "8 0 sda 0 0 0 0 0 0 0 0 0 0 0\n".into());
        let diagnosis = Server::start().diagnose();
        assert!(!kinds(&diagnosis).contains(&"io"), "{diagnosis}");
    });
}

#[test]
#[ignore = "needs root"]
fn memory_in_tmpfs_is_not_blamed_on_a_small_process() {
    in_namespaces(|| {
        fake("meminfo", |_| {
            "MemTotal: 16777216 kB\nMemAvailable: 1048576 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n\
             AnonPages: 500000 kB\nShmem: 14680064 kB\n"
                .into()
        });
        let _small = Child::actor(&["mebibytes:15"]);
        let diagnosis = Server::start().diagnose();
        assert_eq!(finding(&diagnosis, "memory")["blame"], json!([]));
        assert_contains(&finding(&diagnosis, "memory")["evidence"], "14.0 GiB is in tmpfs");
    });
}

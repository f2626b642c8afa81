//! Trouble in systemd's units and in a container, as root and as an ordinary user see it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::stage::{Undo, set_up};
use crate::support::server::{Server, assert_contains, finding, kinds, row};
use crate::support::stage::{output, wait_for};

const SPINNER: &str = "sh -c 'while :; do :; done'";

fn unit(name: &str, settings: &str, command: &str) -> Undo {
    set_up(
        &format!("systemd-run -q --unit={name} {settings} {command}"),
        &format!("systemctl stop {name}; systemctl reset-failed"),
    )
}

fn property(unit: &str, name: &str) -> u32 {
    output(&format!("systemctl show --value -p {name} {unit}")).trim().parse().unwrap()
}

fn group_file(unit: &str, file: &str) -> String {
    std::fs::read_to_string(format!("/sys/fs/cgroup/system.slice/{unit}.service/{file}"))
        .unwrap_or_default()
}

fn as_root_and_as_a_user() -> [Server; 2] {
    [
        Server::start(),
        Server::start_after("exec setpriv --reuid=65534 --regid=65534 --clear-groups"),
    ]
}

/// The one finding of this kind that names the unit.
#[track_caller]
fn about<'a>(diagnosis: &'a Value, kind: &str, unit: &str) -> &'a Value {
    let mut findings =
        diagnosis["findings"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    findings.find(|it| it.to_string().contains(unit)).unwrap_or_else(|| panic!("{diagnosis}"))
}

#[test]
fn a_quota_is_named_and_its_stall_is_not_the_machines() {
    let _unit = unit("quota", "-p CPUQuota=20%", SPINNER);
    wait_for("throttling", || !group_file("quota", "cpu.stat").contains("nr_throttled 0"));
    for mut server in as_root_and_as_a_user() {
        let diagnosis = server.diagnose();
        assert_eq!(
            about(&diagnosis, "cgroup_cpu", "quota.service")["blame"][0]["pid"],
            property("quota", "MainPID")
        );
        assert!(
            !diagnosis.to_string().contains(r#""kind":"cpu","evidence":"tasks stall"#),
            "{diagnosis}"
        );
    }
}

#[test]
fn memory_high_is_named_with_and_without_swap() {
    let toucher = "python3 -c \"\nm = bytearray(60 << 20)\nwhile True: m[::4096] = bytes(15360)\"";
    for swap in [":", "mkswap -q /dev/vdc; swapon /dev/vdc"] {
        let _swap = set_up(swap, "swapoff -a");
        let _unit = unit("high", "-p MemoryHigh=20M -p KillSignal=SIGKILL", toucher);
        wait_for("the limit", || {
            group_file("high", "memory.current").trim().parse::<u64>().is_ok_and(|it| it > 19 << 20)
        });
        std::thread::sleep(Duration::from_secs(4));
        for mut server in as_root_and_as_a_user() {
            let diagnosis = server.diagnose();
            assert_eq!(
                about(&diagnosis, "cgroup_memory", "high.service")["blame"][0]["pid"],
                property("high", "MainPID")
            );
            assert!(
                !kinds(&diagnosis).iter().any(|kind| ["memory", "swap"].contains(kind)),
                "{diagnosis}"
            );
        }
    }
}

#[test]
fn refused_forks_are_named() {
    let forker = "python3 -c \"\nimport os, time\nwhile True:\n try: os.fork() or time.sleep(1000)\n except OSError: time.sleep(0.1)\"";
    let _unit = unit("forks", "-p TasksMax=5", forker);
    wait_for("a refusal", || !["", "max 0\n"].contains(&&*group_file("forks", "pids.events")));
    for mut server in as_root_and_as_a_user() {
        let diagnosis = server.diagnose();
        assert_eq!(
            about(&diagnosis, "cgroup_pids", "forks.service")["blame"][0]["pid"],
            property("forks", "MainPID")
        );
    }
}

#[test]
fn with_memory_max_the_victim_and_its_limit_are_named_even_to_a_later_server() {
    let [_, mut user] = as_root_and_as_a_user();
    let leaker = "python3 -c \"\nimport time\nkept = []\nwhile True: kept.append(b'x' * 2**20); time.sleep(0.1)\"";
    let _unit = unit("leaky", "-p MemoryMax=40M -p Restart=always", leaker);
    wait_for("three kills", || property("leaky", "NRestarts") >= 3);
    let mut root = Server::start();
    assert_contains(
        &about(&root.diagnose(), "oom_kills", "leaky.service")["evidence"],
        "limit of 40.0 MiB",
    );
    assert_eq!(
        row(&root.call("system_history", json!({}))["events"], "kind", "oom_kill")["managed_by"],
        "leaky.service"
    );
    assert_contains(
        &about(&user.diagnose(), "oom_kills", "leaky.service")["evidence"],
        "probably python3",
    );
}

#[test]
fn a_unit_that_fails_at_once_is_a_crash_loop_and_a_timer_is_not() {
    let servers = as_root_and_as_a_user();
    let _timer = set_up(
        "systemd-run -q --unit=tick --on-active=1 --on-unit-active=1 --timer-property=AccuracySec=1ms -p StartLimitIntervalSec=0 true",
        "systemctl stop tick.timer",
    );
    let _unit =
        unit("failing", "-p Restart=always -p RestartSec=1 -p StartLimitIntervalSec=0", "false");
    wait_for("restarts", || property("failing", "NRestarts") >= 6);
    for mut server in servers {
        let diagnosis = server.diagnose();
        assert_contains(&about(&diagnosis, "crash_loop", "failing.service")["next"], "journalctl");
        assert!(!diagnosis.to_string().contains("tick"), "{diagnosis}");
    }
}

#[test]
fn a_kill_under_restart_always_gives_the_command_that_really_stops_it() {
    let _unit = unit("back", "-p Restart=always", "sleep 1000");
    let restarted = Server::start()
        .call("process_kill", json!({"pid": property("back", "MainPID")}))["restarted"]
        .take();
    assert_eq!(
        restarted,
        json!({"pid": property("back", "MainPID"), "by": "back.service", "stop_command": "systemctl stop back.service"})
    );
}

#[test]
fn a_port_that_pid_1_holds_names_its_socket_unit() {
    let _socket = set_up(
        "systemd-run -q --unit=lazy --socket-property=ListenStream=7000 true",
        "systemctl stop lazy.socket",
    );
    for mut server in as_root_and_as_a_user() {
        assert_eq!(
            server.call("network_ports", json!({"port": 7000}))[0]["managed_by"],
            "lazy.socket"
        );
    }
}

#[test]
fn a_container_has_its_port_and_its_volume_found() {
    let _folders = set_up(
        "mkdir -p /var/box/usr /srv/volume; cd /var/box; ln -sf usr/lib usr/lib64 usr/bin .",
        ":",
    );
    let server = "import socket, time; f = open('/data/db', 'w'); s = socket.create_server(('', 7001)); time.sleep(1000)";
    let options = "-q --keep-unit --register=no --private-network -D /var/box --bind-ro=/usr --bind=/srv/volume:/data";
    let _unit = unit(
        "box",
        "-p Delegate=yes -p KillSignal=SIGKILL",
        &format!("systemd-nspawn {options} /usr/bin/python3 -c \"{server}\""),
    );
    wait_for("the server", || {
        output("cat /proc/[0-9]*/net/tcp 2> /dev/null; :").contains(":1B59 ")
    });
    let mut server = Server::start();
    let port = server.call("network_ports", json!({"port": 7001}))[0].take();
    assert_eq!([&port["name"], &port["managed_by"]], ["python3", "box.service"]);
    assert_eq!(row(&server.holders("/srv/volume"), "path", "/data/db")["pid"], port["pid"]);
}

#[test]
fn writers_on_a_frozen_filesystem_are_blocked() {
    let _mount = set_up("mkfs.ext4 -qF /dev/vdb; mkdir -p /e; mount /dev/vdb /e", "umount /e");
    let (mut server, _frozen) =
        (Server::start(), set_up("fsfreeze -f /e", "fsfreeze -u /e; sleep 2"));
    output("systemd-run -q --unit=writer touch /e/x");
    wait_for("state D", || output("ps -o state= -C touch; :") == "D\n");
    std::thread::sleep(Duration::from_secs(8));
    assert_eq!(finding(&server.diagnose(), "blocked")["blame"][0]["name"], "touch");
}

//! Crowds, other users and reused pids.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::kept_files::watch;
use super::namespaces::{NOBODY, as_nobody_with_64_descriptors, in_namespaces, sleeper};
use crate::support::server::{Server, assert_contains, pids, row};
use crate::support::stage::{Child, SPIN, copy, output, wait_for};

#[test]
#[ignore = "needs root"]
fn a_miner_among_5000_is_the_first_alert_until_it_exits_even_for_a_starved_user() {
    in_namespaces(|| {
        let _crowd: Vec<_> = (0..5000).map(|_| sleeper("sleep")).collect();
        copy("/bin/sleep".as_ref(), "/mnt/xmrig".as_ref());
        for start in [Server::start, as_nobody_with_64_descriptors] {
            let miner = sleeper("/mnt/xmrig");
            let mut server = start();
            let first = server.call("process_alerts", json!({}))[0].take();
            assert_eq!(
                [&first["pid"], &first["severity"]],
                [&json!(miner.pid()), &json!("Critical")]
            );
            drop(miner);
            assert_eq!(server.call("alerts_status", json!({}))["critical"], 0);
            assert_eq!(server.call("system_summary", json!({}))["processes"], 5002);
        }
    });
}

#[test]
#[ignore = "needs root"]
fn pid_1_an_ancestor_and_another_user_are_refused() {
    in_namespaces(|| {
        let stranger = Child::spawn(Command::new("cat").uid(NOBODY).current_dir("/"));
        let mut server = Server::start_as(Command::new("sh").args(["-c", "/mnt/xtop mcp; :"]));
        for (pid, reason) in [
            (1, "init process"),
            (server.child.pid(), "ancestor"),
            (stranger.pid(), "another user (nobody)"),
        ] {
            let refusal = server.refusal("process_kill", json!({"pid": pid, "force": true}));
            assert!(refusal.contains(reason), "{refusal}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_reused_pid_is_a_new_process() {
    in_namespaces(|| {
        let (mut server, old) = (Server::start(), sleeper("sleep"));
        let pid = old.pid();
        assert_eq!(server.search("^sleep$", "name"), [pid]);
        watch(&mut server, &old);
        drop(old);
        std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
        let new = Child::actor(&[]);
        assert_eq!((new.pid(), server.search("^(actor|sleep)$", "name")), (pid, vec![pid]));
        assert_eq!(server.info(pid)["name"], "actor");
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_that_outlives_its_main_thread_is_alive() {
    in_namespaces(|| {
        let script = "import ctypes, threading, time; held = open('/mnt/a', 'w'); print(flush=True); \
            threading.Thread(target=time.sleep, args=[99]).start(); ctypes.CDLL(None).pthread_exit(0)";
        let child = Child::ready(Command::new("python3").args(["-c", script]));
        child.wait_for_state('Z');
        let mut server = Server::start();
        let info = server.info(child.pid());
        assert!(
            info["state"] != "Zombie" && info["mem_bytes"] != 0 && info["exe"] != "?",
            "{info}"
        );
        assert_eq!(
            pids(&server.call("file_holders", json!({"path": "/mnt/a"}))["holders"]),
            [child.pid()]
        );
    });
}

#[test]
#[ignore = "needs root"]
fn ps_ss_and_lsof_agree() {
    in_namespaces(|| {
        let _tcp = ["127.0.0.1:3000", "[::1]:3001"]
            .map(|address| std::net::TcpListener::bind(address).unwrap());
        let _udp =
            ["0.0.0.0:53", "[::]:54"].map(|address| std::net::UdpSocket::bind(address).unwrap());
        output("echo > /mnt/a");
        let children = [["open:/mnt/a", "threads:3"], ["open:/mnt/a", "mebibytes:9"], ["a b", "c"]]
            .map(|it| Child::actor(&it));
        let mut server = Server::start();
        let words = |text: String| Vec::from_iter(text.split_whitespace().map(String::from));

        for child in &children {
            child.wait_for_state('S');
            let it = server.info(child.pid());
            let text = |key: &str| it[key].as_str().map_or(it[key].to_string(), String::from);
            let ours = ["ppid", "threads", "uid", "user", "name", "cmd"].map(text).join(" ");
            let ps =
                output(&format!("ps -ww -o ppid=,nlwp=,uid=,user=,comm=,args= -p {}", child.pid()));
            assert_eq!(words(ours), words(ps));
        }
        let rss: u64 =
            output(&format!("ps -o rss= -p {}", children[1].pid())).trim().parse().unwrap();
        assert_eq!(server.info(children[1].pid())["mem_bytes"], rss * 1024);

        let sockets = server.call("network_ports", json!({}));
        let ss = output("ss -Htulpn");
        assert_eq!(sockets.as_array().unwrap().len(), ss.lines().count());
        for line in ss.lines().map(|line| words(line.into())) {
            let socket =
                row(&sockets, "port", line[4].rsplit(':').next().unwrap().parse::<u16>().unwrap());
            assert!(
                socket["protocol"] == line[0]
                    && line[6].contains(&format!("pid={},", socket["pid"]))
            );
        }

        let holders = pids(&server.call("file_holders", json!({"path": "/mnt/a"}))["holders"]);
        assert_eq!(
            Vec::from_iter(holders.iter().map(u32::to_string)),
            words(output("lsof -t /mnt/a"))
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_new_process_is_seen_at_once_when_the_pids_come_full_circle() {
    in_namespaces(|| {
        // Before Linux 6.14 this setting is the whole machine's, and must be left alone.
        let release = procfs::KernelVersion::current().unwrap();
        if (release.major, release.minor) < (6, 14) {
            return eprintln!("skipped: this test needs Linux 6.14");
        }
        std::fs::write("/proc/sys/kernel/pid_max", "1000").unwrap();
        let _crowd: Vec<_> = (0..600).map(|_| sleeper("sleep")).collect();
        let mut server = Server::start();
        server.search("^actor$", "name");
        let last_pid = || {
            std::fs::read_to_string("/proc/sys/kernel/ns_last_pid")
                .unwrap()
                .trim()
                .parse::<u32>()
                .unwrap()
        };
        let (start, mut new) = (last_pid(), Vec::new());
        while new.is_empty() || !(start + 5..start + 50).contains(&last_pid()) {
            let child = sleeper("sleep");
            new.extend((new.is_empty() && child.pid() > 900).then(|| Child::actor(&[])));
        }
        assert_eq!(server.search("^actor$", "name"), [new[0].pid()]);
    });
}

#[test]
#[ignore = "needs root"]
fn a_killed_family_makes_no_spike_for_whoever_reaps_it() {
    in_namespaces(|| {
        let shell =
            Child::script(&format!("({{ echo; {SPIN}; }} & {SPIN}) 2> /dev/null; read line"));
        let (mut server, parent) = (Server::start(), shell.children()[0]);
        let child: u32 = output(&format!("pgrep -P {parent}")).trim().parse().unwrap();
        wait_for("some work", || output(&format!("ps -o times= -p {child}")).trim() == "3");
        // A sample between the two exits would tell the server who has adopted the child.
        server.call("config_set", json!({"interval_ms": 60_000}));
        server.call("system_history", json!({}));
        output(&format!("kill -KILL {parent}"));
        wait_for("the adoption", || output(&format!("ps -o ppid= -p {child}")).trim() == "1");
        // This test is pid 1, and so the orphan's heir.
        let orphan = rustix::process::Pid::from_raw(child as i32).unwrap();
        rustix::process::kill_process(orphan, rustix::process::Signal::KILL).unwrap();
        rustix::process::waitpid(Some(orphan), rustix::process::WaitOptions::empty()).unwrap();
        let top = server.call("processes_top", json!({}));
        let diagnosis = server.diagnose();
        let history = server.call("system_history", json!({}));
        let most = 100.0 * std::thread::available_parallelism().unwrap().get() as f64;
        for blame in [
            &top,
            &diagnosis["busiest"],
            &diagnosis["findings"][0]["blame"],
            &history["peaks"][0]["blame"],
        ] {
            for process in blame.as_array().into_iter().flatten() {
                let cpu = ["cpu", "short_lived_children_cpu"]
                    .map(|key| process[key].as_f64().unwrap_or_default());
                assert!(cpu[0] + cpu[1] <= most, "{process}");
            }
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_pause_of_the_server_is_recorded_with_the_hog_that_ran_in_it() {
    in_namespaces(|| {
        let mut server = Server::start();
        server.call("system_history", json!({}));
        server.call("system_history", json!({}));
        server.child.signal("STOP");
        let hog = Child::shell(&format!("trap 'read line' USR1; {SPIN}"));
        wait_for("some work", || hog.cpu_time() > Duration::from_secs(3));
        hog.signal("USR1");
        hog.wait_for_state('S');
        server.child.signal("CONT");
        let (history, notes) = server.call_with_notes("system_history", json!({}));
        assert_contains(&history["timeline"], r#""busiest":"sh""#);
        assert_contains(&notes, "kept from sampling");
    });
}

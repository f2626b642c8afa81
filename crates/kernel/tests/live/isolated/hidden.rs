//! Sources that are hidden, masked or refused. The answer must come another way, or say so.

use serde_json::json;

use super::namespaces::{
    as_nobody, as_nobody_with_64_descriptors, in_namespaces, sleeper, without,
};
use crate::support::server::{Server, assert_contains, pids};
use crate::support::stage::{Child, output};

#[test]
#[ignore = "needs root"]
fn an_ordinary_user_is_told_what_is_hidden() {
    in_namespaces(|| {
        let listener = std::net::TcpListener::bind("127.0.0.1:3000").unwrap();
        let mut server = as_nobody_with_64_descriptors();
        let init = server.info(1);
        assert_eq!(
            [&init["user"], &init["uid"], &init["exe"]],
            [&json!("root"), &json!(0), &json!("?")]
        );
        let socket = server
            .call("network_ports", json!({"port": listener.local_addr().unwrap().port()}))[0]
            .take();
        assert_eq!([&socket["owner"], &socket["user"]], ["hidden", "root"]);
        assert!(
            server.call_with_notes("file_holders", json!({})).1.contains("hidden from this user")
        );

        output("mount -o remount,hidepid=2 /proc");
        for mut server in [server, as_nobody_with_64_descriptors()] {
            let result = server.result("processes_top", json!({}));
            assert!(pids(&result["structuredContent"]["items"]).contains(&server.child.pid()));
            assert!(result["content"][1]["text"].to_string().contains("Partial view"), "{result}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_search_says_how_many_processes_it_could_not_look_into() {
    in_namespaces(|| {
        let (_of_root, mut server) = (sleeper("sleep"), as_nobody("exec"));
        for (tool, arguments) in [
            ("processes_search", json!({"pattern": "bin/sleep", "fields": "exe"})),
            ("processes_search", json!({"pattern": "kernel", "fields": "cwd"})),
            ("processes_top", json!({"filter": "bin/sleep"})),
        ] {
            let (rows, notes) = server.call_with_notes(tool, arguments);
            assert_eq!(rows, json!([]));
            assert_contains(&notes, "of 2 processes: hidden from this user");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_live_process_that_cannot_be_read_is_not_called_missing() {
    in_namespaces(|| {
        let (child, mut server) = (sleeper("sleep"), Server::start());
        output(&format!("prlimit --nofile=3:64 --pid {}", server.child.pid()));
        assert_contains(
            &server.refusal("process_info", json!({"pid": child.pid()})),
            "out of descriptors",
        );
        assert_contains(&server.refusal("processes_top", json!({})), "out of descriptors");

        output("mount -o remount,hidepid=2 /proc");
        for tool in ["process_info", "processes_tree", "process_kill"] {
            assert_contains(
                &as_nobody("exec").refusal(tool, json!({"pid": child.pid()})),
                "hidepid",
            );
        }
    });
}

#[test]
#[ignore = "needs root"]
fn each_masked_file_of_proc_gives_a_note_in_each_tool_that_uses_it() {
    in_namespaces(|| {
        output(r"printf 'cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\n' > /mnt/zeros");
        let (summary, diagnose, history) = ("system_summary", "system_diagnose", "system_history");
        for (mask, file, tools, noun) in [
            ("/dev/null", "stat", &[summary, diagnose, history][..], "CPU counters"),
            ("/mnt/zeros", "stat", &[summary, diagnose, history], "CPU counters"),
            ("/dev/null", "meminfo", &[summary, diagnose, history], "machine's memory"),
            ("/dev/null", "loadavg", &[summary], "load average"),
            ("/dev/null", "vmstat", &[diagnose], "swap traffic"),
            ("/dev/null", "pressure/io", &[diagnose], "pressure stalls"),
            ("/dev/null", "diskstats", &[diagnose, "disks_usage"], "disk traffic"),
        ] {
            output(&format!("mount --bind {mask} /proc/{file}"));
            let mut server = Server::start();
            for tool in tools {
                assert_contains(&server.call_with_notes(tool, json!({})).1, noun);
            }
            if file == "stat" {
                let summary = server.call(summary, json!({}));
                assert_eq!([&summary["cpu_avg"], &summary["cores"]], [&json!(null); 2]);
                assert_ne!(server.diagnose()["verdict"], "nothing wrong");
            }
            drop(server);
            output(&format!("umount /proc/{file}"));
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_file_that_is_mounted_over_one_that_was_read_takes_its_place() {
    in_namespaces(|| {
        let mut server = Server::start();
        let mut total = || server.call("system_summary", json!({}))["mem_total_gb"].take();
        let real = total();
        output("sed 's/^MemTotal:.*/MemTotal: 1073741824 kB/' /proc/meminfo > /mnt/meminfo");
        output("mount --bind /mnt/meminfo /proc/meminfo");
        assert_eq!(total(), 1024.0);
        output("umount --lazy /proc/meminfo");
        assert_eq!(total(), real);
    });
}

#[test]
#[ignore = "needs root"]
fn a_server_with_few_descriptors_keeps_them_for_its_reads() {
    in_namespaces(|| {
        let mut server = as_nobody("ulimit -n 12; exec");
        for tool in ["system_summary", "system_diagnose", "processes_top"] {
            let notes = server.call_with_notes(tool, json!({})).1;
            assert!(!notes.contains("out of descriptors"), "{tool}: {notes}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_machine_wide_file_that_hangs_spares_the_rest() {
    in_namespaces(|| {
        output("mkfifo /mnt/fifo && mount --bind /mnt/fifo /proc/meminfo");
        let (summary, notes) = Server::start().call_with_notes("system_summary", json!({}));
        assert!(summary["mem_pct"].is_null() && summary["cpu_avg"].is_number(), "{summary}");
        assert_contains(&notes, "machine's memory: the read hangs");
    });
}

#[test]
#[ignore = "needs root"]
fn without_cpu_clocks_every_change_is_still_seen() {
    in_namespaces(|| {
        let crowd: Vec<_> = (0..20).map(|_| sleeper("sleep")).collect();
        let mut server = without("cpu-clocks");
        assert_eq!(server.search("^sleep$", "name").len(), 20);
        crowd.iter().for_each(|child| child.signal("STOP"));
        crowd.iter().for_each(|child| child.wait_for_state('T'));
        assert_eq!(server.search("Stop", "state").len(), 20);
        let new = Child::actor(&["threads:3"]);
        assert_eq!(server.search("^actor$", "name"), [new.pid()]);
        assert!(server.info(new.pid())["cpu"].is_number());
        assert_eq!(server.info(new.pid() + 1)["pid"], new.pid());
    });
}

#[test]
#[ignore = "needs root"]
fn without_statx_netlink_or_pidfds_the_answers_come_another_way() {
    in_namespaces(|| {
        output("echo > /mnt/a");
        let holder = Child::actor(&["open:/mnt/a"]);
        assert_eq!(pids(&without("statx").holders("/mnt/a")), [holder.pid()]);

        let _listener = std::net::TcpListener::bind("127.0.0.1:3000").unwrap();
        let mut server = without("netlink");
        assert_eq!(pids(&server.call("network_ports", json!({"port": 3000}))), [1]);
        assert_contains(
            &server.call_with_notes("network_ports", json!({"port": 3001})).1,
            "bound but not listening",
        );

        assert_eq!(
            without("pidfd").call("process_kill", json!({"pid": holder.pid()}))["killed"],
            true
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_total_that_lacks_a_hidden_members_figure_is_called_a_lower_bound() {
    in_namespaces(|| {
        let by_io = json!({"sort": "io", "group_by": "name"});
        let (_, notes) = as_nobody("exec").call_with_notes("processes_top", by_io);
        assert_contains(&notes, "is a lower bound");
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_that_exits_while_it_is_read_gives_a_plain_error() {
    in_namespaces(|| {
        let (child, mut server) = (Child::actor(&[]), Server::start());
        let pid = child.pid();
        output(&format!("mkfifo /mnt/fifo; mount --bind /mnt/fifo /proc/{pid}/task/{pid}/wchan"));
        // Opening the pipe waits until the server has come to that file.
        let killer = std::thread::spawn(move || {
            let _pipe = std::fs::File::create("/mnt/fifo").unwrap();
            drop(child);
        });
        let result = server.result("process_info", json!({"pid": pid}));
        killer.join().unwrap();
        assert_eq!(
            json!([result["isError"], result["content"][1]]),
            json!([true, null]),
            "{result}"
        );
        assert_contains(&result["content"][0], &format!("no process has pid {pid}"));
    });
}

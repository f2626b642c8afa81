//! Processes that other monitors get wrong.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::server::{Server, assert_contains, pids, row};
use crate::support::stage::{Child, SPIN, alone, folder, wait_for};

#[test]
fn a_busy_loop_has_its_true_rate_on_the_first_call_and_near_zero_once_it_sleeps() {
    let _turn = alone();
    let busy = Child::shell(&format!("trap 'read line' USR1; {SPIN}"));
    let mut server = Server::start();
    server.call("config_set", json!({"interval_ms": 100}));
    let (start, before) = (Instant::now(), busy.cpu_time());
    let rows = Server::start().call("processes_top", json!({"count": 50}));
    // The window is at least 0.1 s of this time, so it can have missed no more than the loop did.
    let off_core = start.elapsed().saturating_sub(busy.cpu_time() - before).as_secs_f64();
    let (least, cpu) =
        (100.0 - 1000.0 * off_core, row(&rows, "pid", busy.pid())["cpu"].as_f64().unwrap());
    assert!(cpu > 0.0 && (least - 10.0..110.0).contains(&cpu), "{cpu} is not {least} or more");

    busy.signal("USR1");
    busy.wait_for_state('S');
    // A window is at most two intervals long, or two of the portable reader's shortest.
    std::thread::sleep(Duration::from_millis(if cfg!(feature = "portable") { 600 } else { 300 }));
    assert_eq!(server.info(busy.pid())["cpu"], 0.0);
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs threads")]
fn a_process_with_one_spinning_thread_is_running() {
    let (_turn, child) = (alone(), Child::actor(&["spinner:1"]));
    child.wait_for_state('S');
    let mut server = Server::start();
    assert_eq!(server.info(child.pid())["state"], "Run");
    assert!(server.search("^R$", "state").contains(&child.pid()));
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs children's times")]
fn a_loop_of_short_lived_children_ranks_by_all_that_it_uses() {
    let _turn = alone();
    let forker = Child::shell("while :; do /bin/true; done # forker");
    let rows = Server::start().call("processes_top", json!({"filter": "# forker$"}));
    let row = row(&rows, "pid", forker.pid());
    assert!(row["short_lived_children_cpu"].as_f64() > Some(0.0), "{row}");
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs threads")]
fn threads_are_not_processes() {
    let (mut server, child) = (Server::start(), Child::actor(&["threads:20", "twenty-strands"]));
    assert_eq!(server.search("twenty-strands", "cmd"), [child.pid()]);
    assert_eq!(server.info(child.pid())["threads"], 20);
    for thread in std::fs::read_dir(format!("/proc/{}/task", child.pid())).unwrap() {
        let id: u32 = thread.unwrap().file_name().to_str().unwrap().parse().unwrap();
        assert_eq!(server.info(id)["pid"], child.pid());
    }
}

#[test]
fn a_start_an_exec_and_an_exit_show_in_the_very_next_call() {
    let (_turn, mut server, folder) = (alone(), Server::start(), folder());
    let program = folder.path().join("after-exec");
    crate::support::stage::copy("/bin/sh".as_ref(), &program);
    for _ in 0..100 {
        // It stays on its core after the `exec`, so its clock has had no reason to move.
        let child = Child::shell(&format!("read line; exec {} -c '{SPIN}'", program.display()));
        while !child.proc_file("stat").contains(") S ") {}
        assert_eq!(server.search("read line; exec .*after-exec", "cmd"), [child.pid()]);
        child.send_line();
        while child.proc_file("comm") != "after-exec\n" {}
        let found = server.call("processes_search", json!({"pattern": "^after-exec$"}));
        assert_eq!((pids(&found), &found[0]["exe"]), (vec![child.pid()], &json!(program)));
        drop(child);
        assert_eq!(server.search("^after-exec$", "name"), [0; 0]);
    }
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs threads")]
fn odd_and_long_names_are_whole_and_visible() {
    let (mut server, folder) = (Server::start(), folder());
    for (name, shown) in [
        (&b"a-name-of-25-letters-long"[..], "a-name-of-25-letters-long"),
        ("éééééééééé".as_bytes(), "éééééééééé"),
        (b"a) Z 1 (b", "a) Z 1 (b"),
        (b"a\nb\x1b[2J\xff", "a\\nb\\u{1b}[2J\u{fffd}"),
    ] {
        let child = Child::named(&folder, OsStr::from_bytes(name), &[]);
        let info = server.info(child.pid());
        assert_eq!(
            [&info["name"], &info["ppid"], &info["threads"]],
            [&json!(shown), &json!(std::process::id()), &json!(1)]
        );
        assert_eq!(
            server.search("^a-name-of-25-letters-long$", "name").len(),
            usize::from(name.len() == 25)
        );
    }
}

#[test]
fn a_huge_command_line_is_cut_visibly() {
    let (mut server, child) =
        (Server::start(), Child::actor(&[&"x".repeat(50_000), "far-along", &"y".repeat(50_000)]));
    let cmd = server.info(child.pid())["cmd"].take();
    assert!(cmd.as_str().is_some_and(|cmd| cmd.len() < 9000 && cmd.ends_with("x…[cut]")));
    assert_eq!(server.search("far-along", "cmd"), [child.pid()]);
}

#[test]
fn secrets_are_masked_and_the_environment_is_never_shown() {
    let mut server = Server::start();
    let secrets = [
        "--password=Zq1",
        "--token",
        "Zq2",
        "postgres://u:Zq3@db",
        "-H",
        "Authorization: Bearer Zq4",
    ];
    let mut command = Command::new("sh");
    let child = Child::ready(
        command
            .args(["-c", "echo; read line"])
            .args(secrets)
            .args(["--port", "5432"])
            .env("A", "Zq5"),
    );
    let info = server.info(child.pid());
    let shown = "--password=*** --token *** postgres://u:***@db -H Authorization: *** --port 5432";
    assert!(
        info["cmd"].as_str().unwrap().ends_with(shown) && !info.to_string().contains("Zq"),
        "{info}"
    );
    assert!(!server.search("Zq[1-5]", "name,cmd,exe,cwd,user").contains(&child.pid()));
}

#[test]
fn a_name_cut_from_a_title_keeps_no_part_of_a_secret() {
    let title = "redis://:Zq7abcdefgh@db/0";
    let script = r#"printf "$0" > /proc/$$/comm; echo; read line"#;
    let child = Child::ready(Command::new("sh").arg0(title).args(["-c", script]));
    let info = Server::start().info(child.pid());
    assert!(child.proc_file("comm").contains("Zq7") && !info.to_string().contains("Zq7"), "{info}");
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs open files")]
fn what_changes_while_a_process_sleeps_is_seen() {
    let (mut server, folder) = (Server::start(), folder());
    let child = Child::named(&folder, "upgraded", &[]);
    assert_eq!(server.search("upgraded$", "exe"), [child.pid()]);
    std::fs::remove_file(folder.path().join("upgraded")).unwrap();
    assert_eq!(server.search(r"upgraded \(deleted\)$", "exe"), [child.pid()]);

    let parent = Child::shell("exec 3<&0; cat <&3 & wait");
    wait_for("the child", || !parent.children().is_empty());
    let orphan =
        server.call("processes_tree", json!({"pid": parent.pid()}))["tree"][1]["pid"].take();
    parent.signal("TERM");
    parent.wait_for_state('Z');
    let ancestors = server.call("processes_tree", json!({"pid": orphan}))["ancestors"].take();
    assert!(!pids(&ancestors).contains(&parent.pid()));
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs threads")]
fn many_threads_and_descriptors_are_counted() {
    let (mut server, folder) = (Server::start(), folder());
    let child = Child::named(&folder, "hoarder", &["threads:500", "descriptors:1000"]);
    let alerts = server.call("process_alerts", json!({}));
    let own = alerts.as_array().unwrap().iter().filter(|alert| alert["pid"] == child.pid());
    let rules: Vec<_> = own.map(|alert| alert["rule"].as_str().unwrap()).collect();
    assert!(
        rules.contains(&"high_thread_anomaly") && rules.contains(&"suspicious_fd_anomaly"),
        "{alerts}"
    );
}

#[test]
fn a_program_that_renames_itself_is_found_and_killed_by_its_executables_name() {
    let (mut server, folder) = (Server::start(), folder());
    let program = folder.path().join("runtime");
    crate::support::stage::copy("/bin/sh".as_ref(), &program);
    let script = "printf MainThread > /proc/$$/comm; echo; read line";
    let child = Child::ready(Command::new(program).args(["-c", script]));
    assert_eq!(server.search("^runtime$", "name"), [child.pid()]);
    let kill = json!({"pid": child.pid(), "expect_name": "runtime"});
    assert_eq!(server.call("process_kill", kill)["killed"], true);
}

#[test]
fn a_tree_says_that_it_counts_shared_pages_again() {
    let parent = Child::script("exec 3<&0; cat <&3 & echo; wait");
    let (_, notes) =
        Server::start().call_with_notes("processes_tree", json!({"pid": parent.pid()}));
    assert_contains(&notes, "counts a shared page again");
}

#[test]
fn a_regex_that_would_take_seconds_is_refused() {
    let search = json!({"pattern": r"(?-u:[a-p][ -~]{12000}\d{9})", "fields": "cmd"});
    assert_contains(&Server::start().refusal("processes_search", search), "would be slow to match");
}

#[test]
fn an_executable_that_is_moved_while_its_processes_sleep_is_judged_at_its_new_place() {
    let (mut server, folder) = (Server::start(), folder());
    let children = [(); 3].map(|()| Child::named(&folder, "plain", &[]));
    children.iter().for_each(|child| child.wait_for_state('S'));
    let mut accused = || {
        let alerts = server.call("process_alerts", json!({}));
        let critical = alerts.as_array().unwrap().iter().filter(|it| it["severity"] == "Critical");
        critical.filter(|alert| children.iter().any(|it| alert["pid"] == it.pid())).count()
    };
    assert_eq!(accused(), 0);
    std::fs::rename(folder.path().join("plain"), folder.path().join("xmrig")).unwrap();
    assert_eq!(accused(), 3);
    assert_eq!(server.search("/plain$", "exe"), [0; 0]);
}

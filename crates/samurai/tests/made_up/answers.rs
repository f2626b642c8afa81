use serde_json::{Value, json};
use xtop_plugin_samurai::actions::*;
use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Error, RawText, Text};

use crate::stage::{
    GIB, Run, SHELL, ask, column, cpu, disk, edit, known, memory_limit, open_file, quota, samurai,
};

fn has_keys(object: &Value, keys: &str) {
    assert!(keys.split(' ').all(|key| object.get(key).is_some()), "{object} lacks one of {keys}");
}

#[test]
fn answers_keep_every_key_of_xtops() {
    let mut samurai = samurai();
    let summary = ask(&mut samurai, SYSTEM_SUMMARY, "");
    has_keys(
        &summary,
        "cpu_avg mem_used_gb mem_total_gb mem_pct uptime_secs hostname interfaces processes disks alerts",
    );
    assert_eq!((&summary["mem_used_gb"], &summary["mem_pct"]), (&json!(4.0), &json!(25.0)));
    has_keys(
        &ask(&mut samurai, PROCESS_INFO, "1"),
        "pid name cpu mem_bytes state user uid cmd exe cwd ppid threads run_time",
    );
    samurai.tick();
    let status = ask(&mut samurai, PLUGIN_STATUS, "");
    has_keys(&status, "enabled active_alerts critical_alerts");
    assert_eq!(
        ["ticks", "last_action", "last_result"].map(|key| &status[key]),
        [&json!(1), &json!(PROCESS_INFO), &json!("ok")]
    );
}

#[test]
fn settings_are_remembered_and_read_nothing() {
    let mut samurai = samurai();
    assert_eq!(
        ask(&mut samurai, THRESHOLD_GET, ""),
        json!({"cpu": 90.0, "mem": 90.0, "disk": 90.0})
    );
    let set = ask(&mut samurai, THRESHOLD_SET, "1,2.5,100");
    assert_eq!(set, json!({"cpu": 1.0, "mem": 2.5, "disk": 100.0, "set": true}));
    assert_eq!(
        ask(&mut samurai, CONFIG_SET, "interval_ms=250"),
        json!({"interval_ms": 250, "set": true})
    );
    assert!(samurai.run(CONFIG_SET, "theme=a=b").unwrap().contains("only remembered"));
    let config =
        json!({"theme": "a=b", "layout": "Dashboard", "interval_ms": 250, "hostname": "made-up"});
    assert_eq!(ask(&mut samurai, CONFIG_GET, ""), config);
    assert_eq!((samurai.interval().as_millis(), samurai.machine().readings), (250, 0));
    assert_eq!(ask(&mut samurai, SYSTEM_SUMMARY, "")["thresholds_exceeded"], json!(["cpu", "mem"]));
}

#[test]
fn bad_params_are_named() {
    let samurai = samurai();
    assert_eq!(samurai.run("system.nap", "").unwrap_err().error, Error::UnknownAction);
    for (action, params, cause) in [
        (PROCESSES_TOP, "0", "count must be a number from 1 to 1000"),
        (PROCESSES_TOP, "5,filter=(", "filter is not a valid regex: unclosed group"),
        (PROCESSES_SEARCH, "a,fields=nmae", "fields must be some of name, cmd"),
        (PROCESSES_TOP, r#"{"sort":"size"}"#, "sort must be one of cpu, memory, io"),
        (PROCESS_KILL, r#"{"pid":7,"dry_run":true}"#, "no such argument"),
        (NETWORK_PORTS, "80", "params must be a JSON object"),
        (PROCESS_KILL, "-1", "pid must be"),
        (THRESHOLD_SET, "1,2", "disk must be"),
        (CONFIG_SET, "colour=red", "interval_ms, theme and layout"),
    ] {
        let error = samurai.run(action, params).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn what_cannot_be_read_is_unknown_and_ranks_last() {
    let mut samurai = samurai();
    let process = samurai.machine().add(2, &["/bin/closed"]);
    Detail::ALL.iter().for_each(|&detail| process.withhold(detail, Cause::Hidden));
    let last = ask(&mut samurai, PROCESSES_TOP, "5")[4].clone();
    assert_eq!(["cpu", "mem_bytes", "uid"].map(|key| last[key].is_null()), [true; 3]);
    assert_eq!(["user", "cmd", "exe", "cwd"].map(|key| &last[key]), ["?"; 4]);
}

#[test]
fn a_search_reads_any_script_whether_or_not_its_pattern_is_a_plain_word() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/opt/Überwächter-Desk"]);
    for pattern in ["CHTER-desk", "-DESK$", "ÜBERWÄCHTER", "^.berw.chter", r"^\w{11}-"] {
        let found = column(&ask(&mut samurai, PROCESSES_SEARCH, pattern), "pid");
        assert_eq!(found, json!([50]), "{pattern}");
    }
}

#[test]
fn a_search_looks_only_at_its_fields_and_ignores_case() {
    let mut samurai = samurai();
    let process = samurai.machine().add(50, &["/opt/Worker", "--queue", "mail"]);
    process.state = known(State::Stop);
    process.cwd = known(Some(Text::new("/srv")));
    edit(process, |it| it.owner = known(Owner::Uid { real: 77, effective: 77 }));
    for params in [
        "worker",
        "MAIL,fields=cmd",
        "user77,fields=user",
        "^77$,fields=user",
        "stop,fields=state",
        "^T$,fields=state",
        "/opt,fields=exe",
        "srv,fields=name,cwd",
    ] {
        assert_eq!(
            column(&ask(&mut samurai, PROCESSES_SEARCH, params), "pid"),
            json!([50]),
            "{params}"
        );
    }
    assert_eq!(ask(&mut samurai, PROCESSES_SEARCH, "mail"), json!([]));
    assert_eq!(column(&ask(&mut samurai, PROCESSES_TOP, "9,filter=mail"), "pid"), json!([50]));
}

#[test]
fn many_matches_give_the_hundred_busiest_and_their_count() {
    let mut samurai = samurai();
    for pid in 100..400 {
        samurai.machine().add(pid, &["/bin/worker"]).cpu = cpu(pid as f32);
    }
    assert_eq!(
        column(&ask(&mut samurai, PROCESSES_SEARCH, "worker"), "pid"),
        (300..400).rev().collect::<Value>()
    );
    assert!(
        samurai.run(PROCESSES_SEARCH, "worker").unwrap().contains("\nnote: 300 processes match")
    );
}

#[test]
fn groups_count_shared_pages_once() {
    let mut samurai = samurai();
    for (pids, name, resident, proportional) in [
        (100..140, "/bin/forked", 100, 3),
        (200..240, "/bin/worker", 20, 19),
        (300..301, "/bin/big", 500, 500),
    ] {
        for pid in pids {
            let process = samurai.machine().add(pid, &[name]);
            (process.memory, process.proportional_memory) =
                (known(resident << 20), known(proportional << 20));
        }
    }
    let groups =
        ask(&mut samurai, PROCESSES_TOP, r#"{"count":2,"sort":"memory","group_by":"name"}"#);
    assert_eq!(column(&groups, "name"), json!(["worker", "big"]));
    assert_eq!((&groups[0]["count"], &groups[0]["mem_bytes"]), (&json!(40), &json!(760 << 20)));
    assert_eq!(
        ask(&mut samurai, PROCESSES_TOP, r#"{"count":1,"sort":"memory"}"#)[0]["name"],
        "big"
    );
    assert_eq!(
        column(&ask(&mut samurai, PROCESSES_TOP, r#"{"group_by":"user"}"#), "user"),
        json!(["ada"])
    );
}

#[test]
fn a_very_large_groups_memory_is_estimated_only_if_it_is_not_what_was_asked() {
    let mut samurai = samurai();
    for pid in (0..2000).map(|index| 700 + 7 * index) {
        let (process, resident) =
            (samurai.machine().add(pid, &["/bin/worker"]), u64::from(pid) << 10);
        (process.memory, process.proportional_memory) = (known(resident), known(resident / 2));
    }
    crate::stage::holding(samurai.machine().process(777), GIB);
    let mut memory = |sort| {
        let params = json!({"group_by": "name", "filter": "worker", "sort": sort}).to_string();
        let is_estimate = samurai.run(PROCESSES_TOP, &params).unwrap().contains("is estimated");
        (ask(&mut samurai, PROCESSES_TOP, &params)[0]["mem_bytes"].as_u64().unwrap(), is_estimate)
    };
    let ((estimate, says_so), (exact, says_so_too)) = (memory("cpu"), memory("memory"));
    assert!(
        says_so && !says_so_too && estimate.abs_diff(exact) < exact / 100,
        "{estimate} {exact}"
    );
}

#[test]
fn disks_are_as_full_as_df_says() {
    let mut samurai = samurai();
    let image = Filesystem { writability: Writability::ReadOnly, ..disk("/snap/core", 100, 0, 0) };
    samurai.machine().filesystems =
        vec![image, disk("/empty", 100, 100, 100), disk("/", 100, 10, 5)];
    let disks = ask(&mut samurai, DISKS_USAGE, "");
    assert_eq!(column(&disks, "mount"), json!(["/", "/empty", "/snap/core"]));
    assert_eq!(column(&disks, "used_pct"), json!([95, 0, 100]));

    let images = vec![samurai.machine().filesystems[0].clone(); 40];
    samurai.machine().filesystems.extend(images);
    assert!(samurai.run(DISKS_USAGE, "").unwrap().ends_with("Showing 14 of 43 filesystems."));
}

#[test]
fn a_containers_limits_stand_beside_the_hosts_figures() {
    let mut samurai = samurai();
    assert_eq!(ask(&mut samurai, SYSTEM_SUMMARY, "")["cgroup"], Value::Null);
    samurai.machine().limits.memory = vec![memory_limit("/", GIB, GIB / 20 * 19)];
    samurai.machine().limits.cpu = vec![quota("/", 0.5, 0.25, 10.0)];
    let summary = ask(&mut samurai, SYSTEM_SUMMARY, "");
    assert_eq!(
        ["mem_pct", "cpu_pct", "cpu_throttled_pct"].map(|key| &summary["cgroup"][key]),
        [95.0, 50.0, 10.0]
    );
    assert_eq!(
        (&summary["mem_pct"], &summary["thresholds_exceeded"]),
        (&json!(25.0), &json!(["mem"]))
    );
}

#[test]
fn a_crowded_tree_is_folded_but_keeps_its_totals_and_its_heavy_branch() {
    let mut samurai = samurai();
    for pid in 100..5100 {
        samurai.machine().add(pid, &[&format!("/bin/kind{}", pid % 50)]);
    }
    let hog = samurai.machine().add(6000, &["/bin/hog"]);
    (hog.ppid, hog.cpu) = (Some(149), cpu(100.0));
    let answer = ask(&mut samurai, PROCESSES_TREE, "");
    assert_eq!(answer["tree"][0]["total_processes"], 5005);
    assert!(column(&answer["tree"], "pid").as_array().unwrap().contains(&json!(6000)));
    assert!(answer.to_string().len() < 4200);

    let answer = ask(&mut samurai, PROCESSES_TREE, r#"{"pid":149}"#);
    assert_eq!(column(&answer["ancestors"], "pid"), json!([SHELL, 1]));
    assert_eq!(column(&answer["tree"], "total_mem_bytes"), json!([2 << 20, 1 << 20]));
}

#[test]
fn a_tree_survives_a_ring_of_parents_and_a_deep_chain() {
    let mut samurai = samurai();
    for pid in 100..20_100 {
        samurai.machine().add(pid, &["/bin/link"]).ppid =
            Some(if pid == 100 { 20_099 } else { pid - 1 });
    }
    let answer = ask(&mut samurai, PROCESSES_TREE, "");
    let roots = answer["tree"].as_array().unwrap().iter().filter(|row| row["depth"] == 0);
    assert_eq!(roots.map(|root| root["total_processes"].as_u64().unwrap()).max(), Some(20_000));
}

#[test]
fn one_busy_holder_hides_no_other() {
    let mut samurai = samurai();
    let file = |bytes| FileUse { bytes, ..open_file("/a/b") };
    let busy = FileHolder { pid: 1, count: 100, uses: vec![file(Some(1000)); 25] };
    samurai.machine().files =
        vec![busy, FileHolder { pid: SHELL, count: 1, uses: vec![file(Some(1))] }];
    let answer = ask(&mut samurai, FILE_HOLDERS, r#"{"path":"/a"}"#);
    assert_eq!((&answer["processes"], &answer["holders"][1]["pid"]), (&json!(2), &json!(SHELL)));
    assert!(
        samurai
            .run(FILE_HOLDERS, r#"{"path":"/a"}"#)
            .unwrap()
            .ends_with("25 of 101 uses of files.")
    );
}

#[test]
fn a_state_matches_the_letter_that_ps_shows() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/cp"]).state = known(State::UninterruptibleDiskSleep);
    samurai.machine().add(51, &["/bin/idle"]).state = known(State::Idle);
    for params in ["^D$,fields=state", "D,fields=state", "disk,fields=state"] {
        assert_eq!(
            column(&ask(&mut samurai, PROCESSES_SEARCH, params), "pid"),
            json!([50]),
            "{params}"
        );
    }
}

#[test]
fn a_name_also_matches_the_executables() {
    let mut samurai = samurai();
    edit(samurai.machine().add(50, &["/usr/bin/node"]), |it| it.name = RawText::new("MainThread"));
    assert_eq!(
        column(&ask(&mut samurai, PROCESSES_SEARCH, "^node$"), "name"),
        json!(["MainThread"])
    );
    let killed = ask(&mut samurai, PROCESS_KILL, r#"{"pid":50,"expect_name":"node"}"#);
    assert_eq!(killed["killed"], true);
}

#[test]
fn a_regex_that_would_be_slow_is_refused_before_anything_is_read() {
    let mut samurai = samurai();
    let refusal =
        samurai.run(PROCESSES_SEARCH, r"(?-u:[a-p][ -~]{12000}\d{9}),fields=cmd").unwrap_err();
    assert!(refusal.to_string().contains("would be slow to match"), "{refusal}");
    assert_eq!(samurai.machine().readings, 0);
    assert_eq!(ask(&mut samurai, PROCESSES_SEARCH, "[0-9a-f]{64}"), json!([]));
}

#[test]
fn a_search_that_could_not_see_all_of_a_command_line_says_so() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/java", &"x".repeat(70_000), "needle"]);
    let answer = samurai.run(PROCESSES_SEARCH, "needle,fields=cmd").unwrap();
    assert!(answer.contains("command line of 1 process: too long"), "{answer}");
}

#[test]
fn short_lived_children_count_in_every_ranking_and_total() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/loop"]).cpu =
        known(CpuUse { own: 16.0, children: 64.0, ..CpuUse::default() });
    samurai.machine().add(51, &["/bin/steady"]).cpu = cpu(40.0);
    let first = ask(&mut samurai, PROCESSES_TOP, "")[0].take();
    assert_eq!([&first["pid"], &first["short_lived_children_cpu"]], [50.0, 64.0]);
    assert_eq!(ask(&mut samurai, PROCESSES_TOP, r#"{"group_by":"name"}"#)[0]["cpu"], 80.0);
    assert_eq!(ask(&mut samurai, PROCESSES_TREE, r#"{"pid":50}"#)["tree"][0]["total_cpu"], 80.0);
}

#[test]
fn a_total_says_when_it_is_a_lower_bound_or_counts_shared_pages_again() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/usr/bin/bash"]).withhold(Detail::Cpu, Cause::Hidden);
    for (action, params) in [(PROCESSES_TOP, r#"{"group_by":"name"}"#), (PROCESSES_TREE, "")] {
        let answer = samurai.run(action, params).unwrap();
        assert!(
            answer.contains("is a lower bound") && answer.contains("CPU time of 1 process"),
            "{answer}"
        );
    }
    assert!(samurai.run(PROCESSES_TREE, "").unwrap().contains("counts a shared page again"));
}

#[test]
fn a_ranking_by_memory_is_right_however_loose_the_bounds_are() {
    let mut samurai = samurai();
    (100..400).for_each(|pid| {
        crate::stage::holding(samurai.machine().add(pid, &["/bin/a"]), u64::from(pid) << 16)
    });
    let rows = ask(&mut samurai, PROCESSES_TOP, r#"{"sort":"memory","count":3}"#);
    assert_eq!(column(&rows, "pid"), json!([399, 398, 397]));
}

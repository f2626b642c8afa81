use serde_json::{Value, json};
use xtop_plugin_samurai::actions::*;
use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Error, Text};

use crate::machine::{GIB, SHELL, ask, column, disk, edit, samurai};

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
    assert!(samurai.execute(CONFIG_SET, "theme=a=b").unwrap().contains("only remembered"));
    let config =
        json!({"theme": "a=b", "layout": "Dashboard", "interval_ms": 250, "hostname": "made-up"});
    assert_eq!(ask(&mut samurai, CONFIG_GET, ""), config);
    assert_eq!((samurai.interval().as_millis(), samurai.machine().readings), (250, 0));
    assert_eq!(ask(&mut samurai, SYSTEM_SUMMARY, "")["thresholds_exceeded"], json!(["cpu", "mem"]));
}

#[test]
fn bad_params_are_named() {
    let mut samurai = samurai();
    assert_eq!(samurai.execute("system.nap", ""), Err(Error::UnknownAction));
    for (action, params, cause) in [
        (PROCESSES_TOP, "0", "count must be a number from 1 to 1000"),
        (PROCESSES_TOP, "5,filter=(", "filter is not a valid regex: unclosed group"),
        (PROCESSES_SEARCH, "a,fields=nmae", "expected one of `name`, `cmd`"),
        (PROCESS_KILL, "-1", "pid must be"),
        (THRESHOLD_SET, "1,2", "disk must be"),
        (CONFIG_SET, "colour=red", "interval_ms, theme and layout"),
    ] {
        let error = samurai.execute(action, params).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn what_cannot_be_read_is_unknown_and_ranks_last() {
    let mut samurai = samurai();
    let process = samurai.machine().add(2, &["/bin/closed"]);
    (process.cpu, process.memory) = (None, None);
    edit(process, |it| *it = Identity { name: it.name.clone(), ..Identity::default() });
    let last = ask(&mut samurai, PROCESSES_TOP, "5")[4].clone();
    assert_eq!(["cpu", "mem_bytes", "uid"].map(|key| last[key].is_null()), [true; 3]);
    assert_eq!(["user", "cmd", "exe", "cwd"].map(|key| &last[key]), ["?"; 4]);
}

#[test]
fn a_search_looks_only_at_its_fields_and_ignores_case() {
    let mut samurai = samurai();
    let process = samurai.machine().add(50, &["/opt/Worker", "--queue", "mail"]);
    process.state = State::Stop;
    edit(process, |it| {
        (it.user, it.uid, it.cwd) = (Some(Text::new("bob")), Some(77), Some(Text::new("/srv")))
    });
    for params in [
        "worker",
        "MAIL,fields=cmd",
        "bob,fields=user",
        "^77$,fields=user",
        "stop,fields=state",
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
        samurai.machine().add(pid, &["/bin/worker"]).cpu = Some(pid as f32);
    }
    assert_eq!(
        column(&ask(&mut samurai, PROCESSES_SEARCH, "worker"), "pid"),
        (300..400).rev().collect::<Value>()
    );
    assert!(
        samurai
            .execute(PROCESSES_SEARCH, "worker")
            .unwrap()
            .contains("\nnote: 300 processes match")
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
                (Some(resident << 20), Some(proportional << 20));
        }
    }
    let groups = ask(&mut samurai, PROCESSES_TOP, "2,sort=memory,group_by=name");
    assert_eq!(column(&groups, "name"), json!(["worker", "big"]));
    assert_eq!((&groups[0]["count"], &groups[0]["mem_bytes"]), (&json!(40), &json!(760 << 20)));
    assert_eq!(ask(&mut samurai, PROCESSES_TOP, "1,sort=memory")[0]["name"], "big");
    assert_eq!(
        column(&ask(&mut samurai, PROCESSES_TOP, "9,group_by=user"), "user"),
        json!(["ada"])
    );
}

#[test]
fn disks_are_as_full_as_df_says() {
    let mut samurai = samurai();
    let image = Filesystem { read_only: true, ..disk("/snap/core", 100, 0, 0) };
    samurai.machine().filesystems =
        vec![image, disk("/empty", 100, 100, 100), disk("/", 100, 10, 5)];
    let disks = ask(&mut samurai, DISKS_USAGE, "");
    assert_eq!(column(&disks, "mount"), json!(["/", "/empty", "/snap/core"]));
    assert_eq!(column(&disks, "used_pct"), json!([95, 0, 100]));

    let images = vec![samurai.machine().filesystems[0].clone(); 40];
    samurai.machine().filesystems.extend(images);
    assert!(samurai.execute(DISKS_USAGE, "").unwrap().ends_with("Showing 14 of 43 filesystems."));
}

#[test]
fn a_containers_limits_stand_beside_the_hosts_figures() {
    let mut samurai = samurai();
    assert_eq!(ask(&mut samurai, SYSTEM_SUMMARY, "")["cgroup"], Value::Null);
    samurai.machine().system.cgroup = Some(Cgroup {
        memory: Some(MemoryLimit { limit: GIB, used: Some(GIB / 20 * 19), oom_kills: Some(0) }),
        cpu: Some(CpuLimit { cores: 0.5, used_cores: Some(0.25), throttled: Some(10.0) }),
    });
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
    (hog.ppid, hog.cpu) = (Some(149), Some(100.0));
    let answer = ask(&mut samurai, PROCESSES_TREE, "");
    assert_eq!(answer["tree"][0]["total_processes"], 5005);
    assert!(column(&answer["tree"], "pid").as_array().unwrap().contains(&json!(6000)));
    assert!(answer.to_string().len() < 4200);

    let answer = ask(&mut samurai, PROCESSES_TREE, "149");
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
    let file = |inode| OpenFile {
        path: Text::new("/a/b"),
        id: (1, inode),
        deleted: true,
        bytes: Some(1000 - inode),
    };
    let held = |pid, inode| FileUse { pid, holding: Holding::Open, file: file(inode) };
    samurai.machine().files =
        (0..100).map(|inode| held(1, inode)).chain([held(SHELL, 99)]).collect();
    let answer = ask(&mut samurai, FILE_HOLDERS, "/a");
    assert_eq!((&answer["processes"], &answer["holders"][1]["pid"]), (&json!(2), &json!(SHELL)));
    assert_eq!(answer["deleted_bytes"], (901..=1000).sum::<u64>());
}

use serde_json::{Value, json};
use xtop_plugin_samurai::actions::{SYSTEM_DIAGNOSE, THRESHOLD_SET};
use xtop_plugin_samurai::machine::*;

use crate::machine::{GIB, MadeUp, ask, column, disk, samurai};

/// Pid 50 is the heaviest in every way, and pid 51 is the heaviest inside the container.
fn diagnose(stage: impl FnOnce(&mut MadeUp)) -> Value {
    let mut samurai = samurai();
    for (pid, weight) in [(50, 20), (51, 1)] {
        let process = samurai.machine().add(pid, &["/bin/hog"]);
        (process.cpu, process.memory, process.shares_limits) =
            (Some(weight as f32 * 10.0), Some(weight * GIB), pid == 51);
        process.io = Some(IoRate { read_bytes_per_sec: 0, write_bytes_per_sec: weight << 20 });
    }
    stage(samurai.machine());
    ask(&mut samurai, SYSTEM_DIAGNOSE, "")
}

fn assert_finds(kind: &str, culprits: &[u32], stage: impl FnOnce(&mut MadeUp)) {
    let diagnosis = diagnose(stage);
    assert_eq!(column(&diagnosis["findings"], "kind"), json!([kind]));
    assert_eq!(column(&diagnosis["findings"][0]["blame"], "pid"), json!(culprits), "{kind}");
    assert_eq!(diagnosis["verdict"], diagnosis["findings"][0]["evidence"]);
}

#[test]
fn a_healthy_machine_has_nothing_wrong() {
    let diagnosis = diagnose(|machine| {
        machine.filesystems =
            vec![disk("/", 100, 50, 50), Filesystem { read_only: true, ..disk("/snap", 9, 0, 0) }];
        (machine.system.swap_total, machine.system.swap_used) = (GIB, GIB);
    });
    assert_eq!(
        (&diagnosis["verdict"], &diagnosis["findings"]),
        (&json!("nothing wrong"), &json!([]))
    );
    assert_eq!(diagnosis["busiest"][0]["pid"], 50);
}

#[test]
fn each_symptom_is_found_with_its_culprit() {
    assert_finds("cpu", &[50], |machine| machine.system.cpu = 95.0);
    assert_finds("cpu", &[50], |machine| machine.strain.cpu_stall = Some(80.0));
    assert_finds("memory", &[50], |machine| machine.system.memory_used = 15 * GIB);
    assert_finds("memory", &[50], |machine| machine.strain.memory_stall = Some(30.0));
    let traffic = Some(IoRate { read_bytes_per_sec: GIB, write_bytes_per_sec: 0 });
    assert_finds("swap", &[50], |machine| machine.strain.swapping = traffic);
    assert_finds("io", &[50], |machine| machine.strain.io_stall = Some(50.0));
    let roomy = || disk("/", 100, 50, 50);
    assert_finds("io", &[50], |machine| {
        machine.filesystems = vec![Filesystem { io: traffic, busy: Some(99.0), ..roomy() }]
    });
    assert_finds("disk_full", &[], |machine| machine.filesystems = vec![disk("/", 100, 10, 5)]);
    let inodes = Some(Capacity { total: 10, free: 0, available: 0 });
    assert_finds("inodes_full", &[], |machine| {
        machine.filesystems = vec![Filesystem { inodes, ..roomy() }]
    });
    assert_finds("dead_mount", &[], |machine| machine.filesystems = vec![Filesystem::default()]);
    let cpu = Some(CpuLimit { cores: 0.1, used_cores: Some(0.1), throttled: Some(90.0) });
    assert_finds("cgroup_cpu", &[51], |machine| {
        machine.system.cgroup = Some(Cgroup { cpu, memory: None })
    });
    let memory = Some(MemoryLimit { limit: GIB, used: Some(GIB), oom_kills: Some(0) });
    assert_finds("cgroup_memory", &[51], |machine| {
        machine.system.cgroup = Some(Cgroup { cpu: None, memory })
    });
    assert_finds("zombies", &[51], |machine| {
        for pid in 100..130 {
            let zombie = machine.add(pid, &["/bin/job"]);
            (zombie.state, zombie.ppid) = (State::Zombie, Some(51));
        }
    });
    assert_finds("orphans", &[100, 101, 102, 103], |machine| {
        (100..130).for_each(|pid| machine.add(pid, &["/bin/job"]).ppid = Some(1));
    });
}

#[test]
fn load_that_no_process_explains_is_said_to_be_out_of_view() {
    let verdict = |cores| {
        diagnose(|machine| (machine.system.cpu, machine.system.cores) = (100.0, cores))["verdict"]
            .to_string()
    };
    assert!(verdict(21).contains("in view use only 10%") && !verdict(2).contains("in view"));
}

#[test]
fn the_worst_finding_comes_first() {
    let diagnosis = diagnose(|machine| {
        (machine.system.cpu, machine.filesystems) = (95.0, vec![disk("/", 100, 0, 0)])
    });
    assert_eq!(column(&diagnosis["findings"], "severity"), json!(["Critical", "Warning"]));
}

#[test]
fn many_small_workers_and_short_lived_children_are_blamed() {
    let diagnosis = diagnose(|machine| {
        machine.system.cpu = 100.0;
        machine.add(60, &["/bin/make"]).children_cpu = 300.0;
        (100..140).for_each(|pid| machine.add(pid, &["/bin/worker"]).cpu = Some(9.0));
    });
    let finding = &diagnosis["findings"][0];
    assert_eq!(finding["blame"][0]["short_lived_children_cpu"], 300.0);
    assert_eq!(
        (&finding["blame_group"]["name"], &finding["blame_group"]["count"]),
        (&json!("worker"), &json!(40))
    );
}

#[test]
fn thresholds_decide_and_an_oom_kill_is_news_only_when_new() {
    let mut samurai = samurai();
    samurai.machine().strain.oom_kills = Some(3);
    let diagnosis = ask(&mut samurai, SYSTEM_DIAGNOSE, "");
    assert_eq!(
        (&diagnosis["verdict"], &diagnosis["findings"][0]["severity"]),
        (&json!("nothing wrong"), &json!("Info"))
    );

    samurai.machine().strain.oom_kills = Some(4);
    ask(&mut samurai, THRESHOLD_SET, "90,20,90");
    assert_eq!(
        column(&ask(&mut samurai, SYSTEM_DIAGNOSE, "")["findings"], "kind"),
        json!(["oom_kills", "memory"])
    );
}

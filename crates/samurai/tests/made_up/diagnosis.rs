use serde_json::{Value, json};
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::actions::{SYSTEM_DIAGNOSE, SYSTEM_SUMMARY, THRESHOLD_SET};
use xtop_plugin_samurai::machine::*;

use crate::machine::MadeUp;
use crate::stage::*;

const MIB: u64 = 1 << 20;

/// Pid 50 is the heaviest in every way, and pid 51 is the heaviest in the group `/app`.
fn diagnose(stage: impl FnOnce(&mut MadeUp)) -> Value {
    let mut samurai = samurai();
    for (pid, name, weight, group) in [(50, "/bin/hog", 12, "/"), (51, "/bin/app", 1, "/app")] {
        let process = samurai.machine().add(pid, &[name]);
        (process.cpu, process.io) = (cpu(weight as f32 * 30.0), known(writing(weight * MIB)));
        process.cgroups = cgroup(group);
        holding(process, weight * GIB);
    }
    stage(samurai.machine());
    ask(&mut samurai, SYSTEM_DIAGNOSE, "")
}

/// The one finding, after checking its kind, its culprits, and that the verdict names the first.
#[track_caller]
fn assert_finds(kind: &str, culprits: &[u32], stage: impl FnOnce(&mut MadeUp)) -> Value {
    let mut diagnosis = diagnose(stage);
    assert_eq!(column(&diagnosis["findings"], "kind"), json!([kind]), "{diagnosis}");
    let finding = diagnosis["findings"][0].take();
    assert_eq!(column(&finding["blame"], "pid"), json!(culprits), "{finding}");
    let verdict = diagnosis["verdict"].as_str().unwrap();
    assert!(verdict.len() < 120 && verdict != finding["evidence"], "{verdict}");
    assert_eq!(verdict.contains("because of"), !culprits.is_empty(), "{verdict}");
    assert!(
        culprits.first().is_none_or(|pid| verdict.contains(&format!("(pid {pid})"))),
        "{verdict}"
    );
    finding
}

#[track_caller]
fn assert_quiet(stage: impl FnOnce(&mut MadeUp)) {
    let diagnosis = diagnose(stage);
    assert_eq!(
        (&diagnosis["verdict"], &diagnosis["findings"]),
        (&json!("nothing wrong"), &json!([]))
    );
}

#[track_caller]
fn assert_says(finding: &Value, words: &str) {
    assert!(finding["evidence"].as_str().unwrap().contains(words), "{finding}");
}

fn fill_memory(machine: &mut MadeUp, uses: MemoryUses) {
    (machine.memory.used, machine.memory.uses) = (15 * GIB, known(uses));
}

#[test]
fn a_healthy_machine_has_nothing_wrong() {
    assert_quiet(|machine| {
        let image = Filesystem { writability: Writability::ReadOnly, ..disk("/snap", 9, 0, 0) };
        machine.filesystems = vec![disk("/", 100, 50, 50), image];
        (machine.memory.swap_total, machine.memory.swap_used) = (GIB, GIB);
    });
    assert_eq!(diagnose(|_| {})["busiest"][0]["pid"], 50);
}

#[test]
fn cpu_is_blamed_only_on_a_real_share_of_it() {
    assert_finds("cpu", &[50], |machine| machine.cpu.used = 95.0);
    let outside =
        assert_finds("cpu", &[], |machine| (machine.cpu.used, machine.cpu.cores) = (100.0, 39));
    assert_says(&outside, "in view use only 10%");
}

#[test]
fn a_stall_on_idle_cores_is_blamed_only_on_those_who_wait() {
    let stall = |machine: &mut MadeUp, waits: &[(u32, f64)]| {
        machine.pressure.cpu_stall = known(80.0);
        machine.thread_uses = waits.iter().map(|&(pid, it)| waiting_for_a_core(pid, it)).collect();
    };
    assert_finds("cpu", &[51], |machine| stall(machine, &[(50, 1.0), (51, 70.0)]));
    let outside = assert_finds("cpu", &[], |machine| stall(machine, &[(50, 1.0), (51, 1.0)]));
    assert_says(&outside, "no process in view waits");
    assert_eq!(outside["severity"], "Info");
    let crowded_out = assert_finds("cpu", &[50], |machine| {
        stall(machine, &[(50, 1.0), (51, 70.0)]);
        [50, 51].into_iter().for_each(|pid| machine.process(pid).last_core = Some(1));
    });
    assert_says(&crowded_out, "app (pid 51) waits for a core 70%");
}

#[test]
fn stolen_time_is_a_finding_of_its_own_and_blames_nobody() {
    for stolen in [40.0, 90.0] {
        assert_finds("steal", &[], |machine| {
            (machine.cpu.stolen, machine.pressure.cpu_stall) = (stolen, known(70.0));
        });
    }
    assert_quiet(|machine| machine.cpu.stolen = 10.0);
}

#[test]
fn memory_is_blamed_on_a_process_or_else_on_the_place_where_it_is() {
    let anonymous = MemoryUses { anonymous: 14 * GIB, ..MemoryUses::default() };
    assert_finds("memory", &[50], |machine| fill_memory(machine, anonymous));
    for (uses, place) in [
        (MemoryUses { shared: 14 * GIB, ..MemoryUses::default() }, "14.0 GiB is in tmpfs"),
        (
            MemoryUses { huge_pages: 14 * GIB, ..MemoryUses::default() },
            "14.0 GiB is in reserved huge pages",
        ),
    ] {
        let finding = assert_finds("memory", &[], |machine| {
            fill_memory(machine, uses);
            holding(machine.process(50), 15 * MIB);
        });
        assert_says(&finding, place);
    }
}

#[test]
fn a_memory_stall_or_swapping_blames_the_largest_only_if_the_machine_is_short() {
    let short = |machine: &mut MadeUp| {
        fill_memory(machine, MemoryUses { anonymous: 13 * GIB, ..MemoryUses::default() });
        machine.memory.used = 13 * GIB;
    };
    assert_finds("memory", &[], |machine| machine.pressure.memory_stall = known(30.0));
    assert_finds("memory", &[50], |machine| {
        short(machine);
        machine.pressure.memory_stall = known(30.0);
    });
    assert_finds("swap", &[50], |machine| {
        short(machine);
        machine.pressure.swapping = known(writing(GIB));
    });
}

#[test]
fn an_io_stall_needs_disk_traffic_or_a_task_in_state_d() {
    assert_finds("io", &[50], |machine| machine.disks = vec![device(99.0, 13 * MIB)]);
    assert_finds("io", &[], |machine| machine.disks = vec![device(99.0, GIB)]);
    let stall = |machine: &mut MadeUp, disk| {
        (machine.pressure.io_stall, machine.disks) = (known(50.0), vec![disk])
    };
    assert_finds("io", &[50], |machine| stall(machine, device(30.0, 13 * MIB)));
    assert_quiet(|machine| stall(machine, device(0.5, 4096)));
    let finding = assert_finds("io", &[], |machine| {
        stall(machine, device(0.0, 0));
        machine.process(51).state = known(State::UninterruptibleDiskSleep);
    });
    assert_says(&finding, "app (pid 51)");
}

#[test]
fn a_filesystem_is_found_full_dead_or_failed_wherever_it_is_mounted() {
    let only =
        |filesystem: Filesystem| move |machine: &mut MadeUp| machine.filesystems = vec![filesystem];
    let (full, roomy) = (disk("/data", 100, 10, 5), disk("/", 100, 50, 50));
    assert_finds("disk_full", &[], only(full.clone()));
    assert_finds(
        "disk_full",
        &[],
        only(Filesystem { writability: Writability::MountedReadOnly, ..full.clone() }),
    );
    let in_container =
        assert_finds("disk_full", &[], only(Filesystem { mounted_by: Some(51), ..full }));
    assert_says(&in_container, "/data (as mounted for app, pid 51)");

    let inodes = Some(Capacity { total: 10, free: 0, available: 0 });
    let sizes = roomy.sizes.map(|sizes| Sizes { inodes, ..sizes });
    assert_finds("inodes_full", &[], only(Filesystem { sizes, ..roomy.clone() }));
    let failed = assert_finds(
        "read_only",
        &[],
        only(Filesystem { writability: Writability::Failed, ..roomy.clone() }),
    );
    assert_eq!(failed["severity"], "Critical");

    let silent = |cause| {
        only(Filesystem { sizes: Observed::missing(Source::Size.gap(cause)), ..roomy.clone() })
    };
    assert_finds("dead_mount", &[], silent(Cause::NoAnswer));
    for cause in [Cause::OutOfResources, Cause::TimedOut] {
        assert_eq!(diagnose(silent(cause))["findings"], json!([]));
    }
}

#[test]
fn each_kind_of_limit_is_found_with_a_culprit_inside_it() {
    assert_finds("cgroup_cpu", &[51], |machine| {
        machine.limits.cpu = vec![quota("/app", 0.3, 0.3, 90.0)]
    });
    assert_finds("cgroup_cpu", &[51], |machine| {
        let confinement = Confinement::Cores(vec![3]);
        machine.limits.cpu = vec![CpuLimit { confinement, ..quota("", 1.0, 1.0, 0.0) }];
        (machine.process(51).last_core, machine.process(51).cpu) = (Some(3), cpu(99.0));
    });
    for (kind, severity) in [(MemoryLimitKind::Max, "Critical"), (MemoryLimitKind::High, "Warning")]
    {
        let finding = assert_finds("cgroup_memory", &[51], |machine| {
            machine.limits.memory = vec![MemoryLimit { kind, ..memory_limit("/app", GIB, GIB) }];
        });
        assert_eq!(finding["severity"], severity);
    }
    assert_finds("cgroup_pids", &[51], |machine| {
        machine.limits.pids = vec![PidsLimit {
            group: Text::new("/app"),
            limit: 50,
            used: known(50),
            refusals: 0,
            is_refusing: false,
        }];
        machine.process(51).threads = known(49);
    });
}

#[test]
fn the_limit_with_the_least_headroom_counts_in_both_tools() {
    let limits =
        vec![memory_limit("/app/ours", 250 * MIB, MIB), memory_limit("/app", 300 * MIB, 299 * MIB)];
    let finding =
        assert_finds("cgroup_memory", &[51], |machine| machine.limits.memory = limits.clone());
    assert_says(&finding, "300.0 MiB");
    let mut samurai = samurai();
    samurai.machine().limits.memory = limits;
    let summary = ask(&mut samurai, SYSTEM_SUMMARY, "");
    assert_eq!(
        (&summary["cgroup"]["mem_pct"], &summary["thresholds_exceeded"]),
        (&json!(99.7), &json!(["mem"]))
    );
}

#[test]
fn swarms_are_found() {
    assert_finds("zombies", &[51], |machine| {
        for pid in 100..130 {
            let zombie = machine.add(pid, &["/bin/job"]);
            (zombie.is_zombie, zombie.ppid) = (true, Some(51));
        }
    });
    assert_finds("orphans", &[100, 101, 102, 103], |machine| {
        (100..130).for_each(|pid| machine.add(pid, &["/bin/job"]).ppid = Some(1));
    });
}

#[test]
fn the_worst_finding_comes_first() {
    let diagnosis = diagnose(|machine| {
        (machine.cpu.used, machine.filesystems) = (95.0, vec![disk("/", 100, 0, 0)])
    });
    assert_eq!(column(&diagnosis["findings"], "severity"), json!(["Critical", "Warning"]));
}

#[test]
fn many_small_workers_and_short_lived_children_are_blamed() {
    let diagnosis = diagnose(|machine| {
        (machine.cpu.used, machine.cpu.cores) = (100.0, 12);
        machine.add(60, &["/bin/make"]).cpu =
            known(CpuUse { own: 0.0, children: 400.0, ..CpuUse::default() });
        (100..150).for_each(|pid| machine.add(pid, &["/bin/worker"]).cpu = cpu(9.0));
    });
    let finding = &diagnosis["findings"][0];
    assert_eq!(finding["blame"][0]["short_lived_children_cpu"], 400.0);
    assert_eq!(
        (&finding["blame_group"]["name"], &finding["blame_group"]["count"]),
        (&json!("worker"), &json!(50))
    );
    assert_eq!(diagnosis["verdict"], "The CPU is saturated, because of 50 processes named worker.");
}

#[test]
fn thresholds_decide_and_an_oom_kill_is_news_only_when_new() {
    let mut samurai = samurai();
    samurai.machine().pressure.oom_kills = known(3);
    let diagnosis = ask(&mut samurai, SYSTEM_DIAGNOSE, "");
    assert_eq!(
        (&diagnosis["verdict"], &diagnosis["findings"][0]["severity"]),
        (&json!("nothing wrong"), &json!("Info"))
    );

    samurai.machine().pressure.oom_kills = known(4);
    ask(&mut samurai, THRESHOLD_SET, "90,20,90");
    assert_eq!(
        column(&ask(&mut samurai, SYSTEM_DIAGNOSE, "")["findings"], "kind"),
        json!(["oom_kills", "memory"])
    );
}

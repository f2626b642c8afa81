//! Findings that need watching or the kernel's log, each beside what looks like it and is harmless.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use xtop_plugin_samurai::actions::{SYSTEM_DIAGNOSE, SYSTEM_HISTORY};
use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Samurai, Text};

use crate::machine::MadeUp;
use crate::stage::*;

const MIB: u64 = 1 << 20;

/// Samples once a second, after `change` has been given the number of that second.
fn watched(seconds: u64, change: impl Fn(&mut MadeUp, u64)) -> Samurai<MadeUp> {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/app", "--serve"]);
    for second in 0..=seconds {
        samurai.machine().uptime += Duration::from_secs(1);
        change(samurai.machine(), second);
        samurai.sample(Instant::now());
    }
    samurai
}

fn findings(mut samurai: Samurai<MadeUp>) -> Value {
    ask(&mut samurai, SYSTEM_DIAGNOSE, "")["findings"].take()
}

#[track_caller]
fn assert_finds(samurai: Samurai<MadeUp>, kind: &str, severity: &str, words: &str) -> Value {
    let mut found = findings(samurai);
    assert_eq!(
        json!([column(&found, "kind"), found[0]["severity"]]),
        json!([[kind], severity]),
        "{found}"
    );
    assert!(found[0]["evidence"].as_str().unwrap().contains(words), "{found}");
    assert!(found[0]["next"].as_str().is_some_and(|next| !next.is_empty()));
    found[0].take()
}

fn with_memory(mebibytes: fn(u64) -> u64) -> Samurai<MadeUp> {
    watched(30, |machine, second| holding(machine.process(50), mebibytes(second) * MIB))
}

#[test]
fn steady_growth_is_a_leak_and_a_warning_only_if_it_soon_meets_a_limit() {
    let leak = assert_finds(
        with_memory(|second| 100 + 10 * second),
        "memory_leak",
        "Warning",
        "10.0 MiB/s",
    );
    assert_eq!(leak["blame"][0]["pid"], 50);
    assert_finds(with_memory(|second| 100 + 3 * second), "memory_leak", "Info", "in 1h 8m");
    let mut confined = with_memory(|second| 100 + 3 * second);
    confined.machine().limits.memory = vec![memory_limit("/app", 490 * MIB, 190 * MIB)];
    assert_finds(confined, "memory_leak", "Warning", "limit of 490.0 MiB in 1m 40s");
}

#[test]
fn one_allocation_a_sawtooth_a_warm_up_an_exit_and_a_mapped_file_are_no_leaks() {
    let shapes: [fn(u64) -> u64; 4] = [
        |second| if second < 15 { 10 } else { 900 },
        |second| 100 + 20 * (second % 8),
        |second| 100 + 20 * second.min(22),
        |second| 1000 - 900 / (second + 1),
    ];
    shapes.into_iter().for_each(|shape| assert_eq!(findings(with_memory(shape)), json!([])));
    let (mut exited, mut mapped) = (with_memory(|it| 10 * it), with_memory(|it| 10 * it));
    exited.machine().processes.remove(&50);
    mapped.machine().process(50).proportional_memory = known(MIB);
    assert_eq!([findings(exited), findings(mapped)], [json!([]), json!([])]);
}

#[test]
fn a_process_that_is_still_growing_comes_before_larger_jobs_that_have_exited() {
    let mut samurai = watched(30, |machine, second| {
        holding(machine.process(50), (10 + 3 * second) * MIB);
        let (job, now) = (100 + second as u32, machine.uptime);
        machine.processes.remove(&(job - 1));
        if second < 10 {
            let process = machine.add(job, &["/bin/job", "big"]);
            process.started = Some(now);
            holding(process, GIB);
        }
    });
    let growth = ask(&mut samurai, SYSTEM_HISTORY, "")["memory_growth"].take();
    assert_eq!(
        json!([growth[0]["pid"], growth[0]["growing_bytes_per_sec"], growth[1]["cmd"]]),
        json!([50, 3 * MIB, "/bin/job big"])
    );
}

#[test]
fn a_filesystem_that_is_full_within_minutes_is_found_and_a_slow_log_or_one_download_is_not() {
    let filling = |used: fn(u64) -> u64| {
        watched(12, |machine, second| {
            let free = 5 * GIB - used(second);
            machine.filesystems = vec![disk("/data", 10 * GIB, free, free)];
        })
    };
    assert_finds(filling(|second| 20 * MIB * second), "disk_filling", "Warning", "20.0 MiB/s");
    assert_eq!(findings(filling(|second| MIB * second)), json!([]));
    let mut slow = filling(|second| MIB * second);
    slow.machine().filesystems[0].kind = Text::new("tmpfs");
    slow.machine().process(50).descriptors = known(9);
    slow.machine().bytes_written.insert(50, 20 * GIB);
    assert_finds(slow, "disk_filling", "Info", "the likeliest writer is app (pid 50)");
    assert_eq!(findings(filling(|second| 10_000 * second)), json!([]));
    assert_eq!(findings(filling(|second| GIB * u64::from(second > 5))), json!([]));
}

fn respawning(parent: &'static str, workers: u32, every: u64) -> Samurai<MadeUp> {
    watched(20, move |machine, second| {
        machine.add(40, &[parent]);
        if second % every == 0 {
            machine.processes.retain(|_, process| process.ppid != Some(40));
            for worker in 0..workers {
                let now = machine.uptime;
                let job =
                    machine.add(100 + 10 * second as u32 + worker, &["/bin/web", "--port=80"]);
                (job.ppid, job.started) = (Some(40), Some(now));
            }
        }
    })
}

#[test]
fn a_supervisor_that_keeps_restarting_a_command_is_a_crash_loop_and_a_shell_is_not() {
    let found = assert_finds(
        respawning("supervisord", 1, 5),
        "crash_loop",
        "Warning",
        "`/bin/web --port=80`",
    );
    assert_eq!(found["blame"][0]["managed_by"], "supervisord");
    let events = ask(&mut respawning("supervisord", 1, 5), SYSTEM_HISTORY, "")["events"].take();
    assert_eq!(json!([events[0]["kind"], events[0]["count"]]), json!(["restart", 4]));
    for quiet in [
        respawning("bash", 1, 2),
        respawning("make", 1, 2),
        respawning("nginx", 1, 2),
        respawning("supervisord", 4, 15),
    ] {
        assert_eq!(findings(quiet), json!([]));
    }
}

#[test]
fn a_program_that_ends_between_samples_shows_by_its_unit_or_by_its_reaping() {
    let unit = watched(5, |machine, _| machine.started_units = vec![Text::new("/web.service")]);
    assert_finds(unit, "crash_loop", "Warning", "web.service keeps exiting");
    let reaping =
        watched(5, |machine, second| machine.add(40, &["runsv"]).children_faults = second);
    assert_finds(reaping, "crash_loop", "Warning", "under runit");
}

#[test]
fn one_busy_thread_is_named_after_ten_seconds_and_two_half_busy_ones_are_not() {
    let busy = |seconds, shares: [f64; 2]| {
        watched(seconds, move |machine, _| {
            machine.process(50).cpu = cpu(100.0);
            let thread = |tid| Thread {
                tid,
                name: Text::new(format!("t{tid}")),
                state: State::Run,
                wait: known(None),
            };
            machine.threads.insert(50, vec![thread(50), thread(51)]);
            let uses = (50..).zip(shares).map(|(tid, running)| ThreadUse {
                pid: 50,
                tid,
                running,
                waiting: 0.0,
            });
            machine.thread_uses = uses.collect();
        })
    };
    assert_finds(busy(11, [1.0, 99.0]), "single_thread", "Info", "t51 (tid 51)");
    assert_eq!(
        [findings(busy(5, [1.0, 99.0])), findings(busy(11, [50.0, 50.0]))],
        [json!([]), json!([])]
    );
}

fn with_log(events: &[(&str, KernelEventKind)]) -> Samurai<MadeUp> {
    let mut samurai = samurai();
    let at = samurai.machine().uptime - Duration::from_secs(65);
    let events = events.iter().map(|(subject, kind)| KernelEvent {
        at,
        subject: Text::new(subject),
        kind: kind.clone(),
    });
    samurai.machine().kernel_log = events.collect();
    samurai
}

#[test]
fn the_kernels_log_names_the_device_or_the_program_and_one_segfault_is_no_finding() {
    use KernelEventKind::{HungTask, IoError, Segfault};
    assert_finds(
        with_log(&[("sda", IoError(Text::new("bad")))]),
        "kernel_errors",
        "Warning",
        "sda in the last hour, the latest 1m 5s ago",
    );
    assert_finds(with_log(&[("rsync", HungTask)]), "kernel_errors", "Warning", "rsync");
    assert_finds(
        with_log(&[("a", Segfault), ("a", Segfault), ("a", Segfault)]),
        "kernel_errors",
        "Warning",
        "3 segfaults",
    );
    assert_eq!(findings(with_log(&[("a", Segfault), ("b", Segfault)])), json!([]));
}

#[test]
fn a_unit_that_is_killed_for_memory_over_and_over_is_one_finding() {
    let group = Some(Text::new("/system.slice/web.service"));
    let kill = (
        "app",
        KernelEventKind::OomKill { pid: 7, group, is_of_group: true, limit: Some(40 * MIB) },
    );
    let mut samurai =
        watched(5, |machine, _| machine.started_units = vec![Text::new("/web.service")]);
    samurai.machine().kernel_log = with_log(&[kill.clone(), kill]).machine().kernel_log.clone();
    samurai.machine().limits.memory =
        vec![memory_limit("/system.slice/web.service", 40 * MIB, 39 * MIB)];
    samurai.machine().pressure.memory_stall = known(40.0);
    let found = assert_finds(samurai, "oom_kills", "Critical", "app (pid 7) in web.service");
    assert_eq!(found["also"], json!(["cgroup_memory", "crash_loop", "memory"]));
}

#[test]
fn a_lock_wait_counts_after_five_seconds_and_a_first_look_leaves_it_open() {
    let waiting = |seconds, idle_secs| {
        watched(seconds, move |machine, _| {
            machine.add(51, &["/bin/backup"]).cpu =
                known(CpuUse { idle_secs, ..CpuUse::default() });
            machine.lock_waits = vec![LockWait {
                waiter: 51,
                path: Some(Text::new("/db")),
                holders: vec![50],
                runs: 1,
            }];
        })
    };
    let found =
        assert_finds(waiting(10, 6.0), "blocked", "Warning", "lock on /db, held by app (pid 50)");
    assert_eq!(column(&found["blame"], "pid"), json!([50, 51]));
    assert_eq!(ask(&mut waiting(10, 0.5), SYSTEM_DIAGNOSE, "")["verdict"], "nothing wrong");
    assert_eq!(ask(&mut waiting(0, 0.1), SYSTEM_DIAGNOSE, "")["not_checked"], json!(["blocked"]));
}

#[test]
fn a_full_file_table_is_found_and_a_hardened_unit_at_its_task_limit_is_not() {
    let mut samurai = samurai();
    samurai.machine().file_table = Capacity { total: 1000, free: 50, available: 50 };
    samurai.machine().limits.pids = vec![PidsLimit {
        group: Text::new("/a.service"),
        limit: 1,
        used: known(1),
        refusals: 0,
        is_refusing: false,
    }];
    assert_finds(samurai, "descriptors", "Warning", "950 of the 1000");
}

#[test]
fn threads_that_keep_coming_are_a_leak_and_a_pool_that_has_filled_is_not() {
    let with_threads = |count: fn(u32) -> u32| {
        watched(30, |machine, second| machine.process(50).threads = known(count(second as u32)))
    };
    assert_finds(
        with_threads(|second| 40 + 4 * second),
        "thread_leak",
        "Warning",
        "gained 80 threads",
    );
    assert_eq!(findings(with_threads(|second| 40 + 20 * second.min(10))), json!([]));
}

#[test]
fn descriptors_that_keep_coming_are_a_leak_and_a_burst_is_not() {
    let with_descriptors = |count: fn(u32) -> u32| {
        watched(30, |machine, second| machine.process(50).descriptors = known(count(second as u32)))
    };
    let leak = with_descriptors(|second| 20 + 5 * second);
    assert_finds(leak, "descriptor_leak", "Warning", "has 170 of its 1024, enough for 2m 50s");
    assert_eq!(findings(with_descriptors(|second| 20 + 300 * u32::from(second > 20))), json!([]));
}

#[test]
fn slow_growth_is_only_a_lead() {
    let diagnosis = ask(&mut with_memory(|second| 100 + second / 2), SYSTEM_DIAGNOSE, "");
    assert_eq!(
        json!([diagnosis["findings"], column(&diagnosis["leads"], "pid")]),
        json!([[], [50]])
    );
}

fn idle_for(idle_secs: f32) -> Observed<CpuUse> {
    known(CpuUse { idle_secs, ..CpuUse::default() })
}

#[test]
fn a_few_waiting_clients_count_only_if_their_server_does_not_run() {
    let server = |idle_secs| {
        watched(10, move |machine, _| {
            machine.process(50).cpu = idle_for(idle_secs);
            let queue = Some(AcceptQueue { waiting: 3, limit: Some(511) });
            machine.sockets = vec![Socket { queue, ..socket(80, None, &[50]) }];
        })
    };
    assert_finds(server(9.0), "accept_queue", "Warning", "3 connections wait on port 80");
    assert_eq!(findings(server(0.0)), json!([]));
}

#[test]
fn a_postgresql_session_that_is_idle_in_a_transaction_counts_only_if_others_wait() {
    let database = |other: &'static str| {
        watched(10, move |machine, _| {
            machine.add(60, &["postgres", "app db [local] idle in transaction"]).cpu =
                idle_for(9.0);
            machine.add(61, &["postgres", other]).cpu = idle_for(8.0);
        })
    };
    assert_eq!(
        assert_finds(database("app db [local] INSERT waiting"), "blocked", "Warning", "session 60")
            ["blame"][0]["pid"],
        60
    );
    assert_eq!(findings(database("app db [local] idle")), json!([]));
}

#[test]
fn a_queue_behind_a_change_of_schema_names_the_one_running_query_and_its_client() {
    let database = watched(10, |machine, _| {
        machine.process(50).descriptors = known(4);
        let activities = ["SELECT waiting", "ALTER TABLE waiting", "SELECT", "idle"];
        for (pid, activity) in (60..).zip(activities) {
            machine.add(pid, &["postgres", "app db ::1(40000)", activity]).cpu = idle_for(9.0);
        }
        machine.sockets =
            vec![socket(5432, Some(40_000), &[62]), socket(40_000, Some(5432), &[50])];
    });
    let words = "session 61 waits to run ALTER TABLE, and later queries queue behind it; \
        session 62, for app (pid 50), running `/bin/app --serve`, is at `SELECT`";
    let found = assert_finds(database, "blocked", "Warning", words);
    assert_eq!(found["blame"], json!([]));
}

#[test]
fn a_miner_is_a_finding_only_while_it_is_busy() {
    let mining =
        |share| watched(0, |machine, _| machine.add(60, &["/usr/bin/xmrig"]).cpu = cpu(share));
    assert_finds(mining(40.0), "suspicious", "Warning", "xmrig (pid 60) uses 40% of a core");
    assert_eq!(findings(mining(0.0)), json!([]));
}

#[test]
fn a_full_disk_names_the_writer_of_a_large_deleted_file_and_not_of_a_small_log() {
    let full = |files, bytes| {
        let mut samurai =
            watched(0, |machine, _| machine.filesystems = vec![disk("/data", GIB, 0, 0)]);
        let file = |number| WrittenFile {
            pid: 50,
            id: FileId { device: 8, number },
            path: Text::new("/data/x"),
            bytes,
            deleted: true,
            covered: false,
        };
        samurai.machine().written = (0..files).map(file).collect();
        samurai
    };
    for (files, words) in [(1, "deleted but still"), (32, "in 32 files that app")] {
        let found = assert_finds(full(files, GIB / 2 / files), "disk_full", "Critical", words);
        assert_eq!(found["blame"][0]["pid"], 50);
    }
    assert_eq!(findings(full(1, MIB))[0]["blame"], json!([]));
}

#[test]
fn a_full_table_of_connections_is_found_and_a_half_full_one_is_not() {
    let tracking = |used| {
        let table = (KernelTable::TrackedConnections, Capacity::with_used(used, 1000));
        watched(0, |machine, _| machine.kernel_tables = vec![table])
    };
    assert_finds(tracking(1000), "kernel_tables", "Critical", "1000 of 1000 tracked connections");
    assert_eq!(findings(tracking(500)), json!([]));
}

#[test]
fn a_disk_that_is_only_filling_does_not_stand_in_for_its_saturation() {
    let mut samurai = watched(12, |machine, second| {
        let free = 150 * GIB - 50 * MIB * second;
        machine.filesystems = vec![disk("/data", 1000 * GIB, free, free)];
        machine.disks = vec![device(99.0, 50 * MIB)];
        machine.process(50).io = known(writing(50 * MIB));
    });
    let diagnosis = ask(&mut samurai, SYSTEM_DIAGNOSE, "");
    assert_eq!(diagnosis["findings"][0]["also"], json!(["io"]), "{diagnosis}");
    assert!(
        diagnosis["verdict"].as_str().unwrap().starts_with("Programs are waiting"),
        "{diagnosis}"
    );
}

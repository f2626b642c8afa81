//! The kernel's log, and its tables.

use super::*;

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
fn a_full_file_table_is_found_though_it_keeps_the_processes_from_being_read() {
    let mut samurai = samurai();
    samurai.machine().file_table = Capacity { total: 1000, free: 0, available: 0 };
    samurai.machine().withheld = Some(Source::ProcessList.gap(Cause::OutOfResources));
    assert_finds(samurai, "descriptors", "Critical", "1000 of the 1000");
}

#[test]
fn descriptors_are_not_checked_if_the_file_table_cannot_be_read() {
    let mut samurai = samurai();
    samurai.machine().withheld = Some(Source::DescriptorLimit.gap(Cause::OutOfResources));
    let not_checked = ask(&mut samurai, SYSTEM_DIAGNOSE, "")["not_checked"].take();
    assert!(not_checked.as_array().unwrap().contains(&json!("descriptors")), "{not_checked}");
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

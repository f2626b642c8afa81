use xtop_plugin_samurai::machine::{Cause, MemoryLimitKind, Observed};

use super::*;
use crate::linux::proc::Proc;
use crate::rates::counters::Periods;

const V1_IN_A_CONTAINER: &str = "/docker/1 POINT ro - cgroup cgroup rw,memory,cpu,cpuacct,pids";
const V2: &str = "/ POINT rw - cgroup2 cgroup2 rw";

fn limits(mount: &str, cgroups: &str, files: &[(&str, &str)]) -> Partial<LimitCounters> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    std::fs::create_dir_all(folder.path().join("self/ns")).unwrap();
    std::os::unix::fs::symlink("cgroup:[4026532200]", folder.path().join("self/ns/cgroup"))
        .unwrap();
    let mountinfo = format!("1 0 0:1 {}", mount.replace("POINT", folder.path().to_str().unwrap()));
    let mounts = crate::linux::mounts::parse(mountinfo.as_bytes());
    limits::read(
        &Proc::open(folder.path()).unwrap(),
        &mounts,
        Membership::parse(cgroups).unwrap(),
        false,
    )
}

/// Each memory limit's group, kind, size and use.
fn memory(limits: &LimitCounters) -> Vec<(&str, MemoryLimitKind, u64, Option<u64>)> {
    let memory = limits.memory.iter();
    memory.map(|it| (&*it.group, it.kind, it.limit, it.used.ignoring_gap())).collect()
}

fn assert_half_a_core(limits: &LimitCounters) {
    let [quota] = &limits.quotas[..] else { panic!("{limits:?}") };
    let periods = Observed::known(Periods { all: 10, throttled: 4 });
    assert_eq!((quota.cores, quota.used_ns, quota.periods), (0.5, Observed::known(7000), periods));
}

#[test]
fn v2_has_every_limit_up_the_tree_less_cache_and_reclaimable_slab() {
    let files = [
        ("pod/app/memory.max", "max\n"),
        ("pod/app/memory.high", "5000\n"),
        ("pod/app/memory.current", "10\n"),
        ("pod/app/memory.stat", "inactive_file 0\n"),
        ("pod/app/cpu.max", "max 100000\n"),
        ("pod/app/pids.max", "5\n"),
        ("pod/app/pids.current", "4\n"),
        ("pod/memory.max", "1000\n"),
        ("pod/memory.current", "900\n"),
        ("pod/memory.stat", "anon 100\ninactive_file 200\nactive_file 100\nslab_reclaimable 500\n"),
        ("pod/memory.events", "oom 3\noom_kill 2\n"),
        ("pod/cpu.max", "50000 100000\n"),
        ("pod/cpu.stat", "usage_usec 7\nnr_periods 10\nnr_throttled 4\n"),
    ];
    let Partial { found, gaps } = limits(V2, "0::/pod/app\n", &files);
    let expected = [
        ("/pod/app", MemoryLimitKind::High, 5000, Some(10)),
        ("/pod", MemoryLimitKind::Max, 1000, Some(100)),
    ];
    assert_eq!((memory(&found), gaps), (expected.into(), vec![]));
    assert_eq!((found.pids[0].limit, found.pids[0].used), (5, Observed::known(4)));
    assert_eq!(found.memory[1].oom_kills, Observed::known(2));
    assert_half_a_core(&found);
    assert_eq!(memory(&limits(V2, "0::/other\n", &files).found), []);
}

#[test]
fn v1_inside_a_container_finds_its_group_at_the_mount_point_and_a_limit_above_it() {
    let files = [
        ("app/memory.limit_in_bytes", "9223372036854771712\n"),
        ("app/cpu.cfs_quota_us", "-1\n"),
        ("memory.limit_in_bytes", "9223372036854771712\n"),
        ("memory.usage_in_bytes", "900\n"),
        ("memory.kmem.usage_in_bytes", "100\n"),
        (
            "memory.stat",
            "inactive_file 1\nhierarchical_memory_limit 1000\ntotal_inactive_file 300\n",
        ),
        ("cpu.cfs_quota_us", "50000\n"),
        ("cpu.cfs_period_us", "100000\n"),
        ("cpu.stat", "nr_periods 10\nnr_throttled 4\n"),
        ("cpuacct.usage", "7000\n"),
    ];
    let cgroups = "2:memory,cpu,cpuacct,pids:/docker/1/app\n0::/\n";
    let found = limits(V1_IN_A_CONTAINER, cgroups, &files).found;
    assert_eq!(memory(&found), [("/docker/1", MemoryLimitKind::Max, 1000, Some(500))]);
    assert_half_a_core(&found);
    assert_eq!(&*Membership::parse(cgroups).unwrap().cgroups().path, "/docker/1/app");
}

#[test]
fn the_top_group_of_a_containers_own_namespace_has_limits() {
    let found = limits(V2, "0::/\n", &[("memory.max", "1000\n")]).found;
    assert_eq!(memory(&found), [("/", MemoryLimitKind::Max, 1000, None)]);
}

#[test]
fn groups_that_are_not_mounted_or_are_masked_are_a_gap() {
    let gap = Source::Limits.gap(Cause::Unreadable);
    assert!(limits("/ POINT rw - tmpfs none rw", "0::/app\n", &[]).gaps.contains(&gap));
    assert_eq!(limits(V2, "0::/app\n", &[("app/memory.max", "")]).gaps, [gap]);
}

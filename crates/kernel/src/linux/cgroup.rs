//! The limits of control groups, v1 and v2.

use std::path::{Path, PathBuf};

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::MemoryLimit;

use super::mounts::Mount;
use super::proc::{Proc, column, field};

/// v1 spells "no limit" as a number near 2^63.
const UNLIMITED_BYTES: u64 = 1 << 62;

struct Layout {
    memory_limit: &'static str,
    memory_used: &'static str,
    cache_keys: [&'static str; 2],
    oom_events: &'static str,
    cpu_quota: &'static str,
    /// The file and column.
    cpu_period: (&'static str, usize),
}

const V1: Layout = Layout {
    memory_limit: "memory.limit_in_bytes",
    memory_used: "memory.usage_in_bytes",
    cache_keys: ["total_inactive_file", "total_active_file"],
    oom_events: "memory.oom_control",
    cpu_quota: "cpu.cfs_quota_us",
    cpu_period: ("cpu.cfs_period_us", 0),
};
const V2: Layout = Layout {
    memory_limit: "memory.max",
    memory_used: "memory.current",
    cache_keys: ["inactive_file", "active_file"],
    oom_events: "memory.events",
    cpu_quota: "cpu.max",
    cpu_period: ("cpu.max", 1),
};

/// A group that has a limit.
#[derive(Clone, PartialEq)]
pub(super) struct Limited {
    controller: &'static str,
    path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct CpuCounters {
    pub(super) limit_cores: f64,
    pub(super) used_ns: Option<u64>,
    pub(super) periods: u64,
    pub(super) throttled_periods: u64,
}

/// One process's place among the groups.
pub(super) struct Membership<'a> {
    pub(super) proc: &'a Proc,
    pub(super) mounts: &'a [Mount],
    /// The text of `/proc/<pid>/cgroup`.
    pub(super) cgroups: &'a str,
}

struct Group<'a> {
    layout: &'static Layout,
    path: &'a Path,
    folder: PathBuf,
}

impl Membership<'_> {
    pub(super) fn memory_limit(&self) -> Option<(MemoryLimit, Limited)> {
        let limit = |group: &Group| column::<u64>(&self.read(group, group.layout.memory_limit), 0);
        let limits = self.lineage("memory").filter_map(|group| Some((limit(&group)?, group)));
        let (limit, group) =
            limits.filter(|(limit, _)| *limit < UNLIMITED_BYTES).min_by_key(|(limit, _)| *limit)?;
        let stat = self.read(&group, "memory.stat");
        let cache = group.layout.cache_keys.iter().filter_map(|key| field::<u64>(&stat, key)).sum();
        let used = column::<u64>(&self.read(&group, group.layout.memory_used), 0);
        let oom_kills = field(&self.read(&group, group.layout.oom_events), "oom_kill");
        let limit =
            MemoryLimit { limit, used: used.map(|used| used.saturating_sub(cache)), oom_kills };
        Some((limit, Limited { controller: "memory", path: group.path.into() }))
    }

    pub(super) fn cpu_limit(&self) -> Option<(CpuCounters, Limited)> {
        let cores = |group: &Group| {
            let quota: u64 = column(&self.read(group, group.layout.cpu_quota), 0)?;
            let (file, index) = group.layout.cpu_period;
            Some(quota as f64 / column::<f64>(&self.read(group, file), index)?)
        };
        let limits = self.lineage("cpu").filter_map(|group| Some((cores(&group)?, group)));
        let (limit_cores, group) = limits.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let stat = self.read(&group, "cpu.stat");
        let in_v1 = || {
            let twin = self.lineage("cpuacct").find(|twin| twin.path == group.path)?;
            column(&self.read(&twin, "cpuacct.usage"), 0)
        };
        let counters = CpuCounters {
            limit_cores,
            used_ns: field::<u64>(&stat, "usage_usec")
                .map(|micros| micros.saturating_mul(1000))
                .or_else(in_v1),
            periods: field(&stat, "nr_periods").unwrap_or_default(),
            throttled_periods: field(&stat, "nr_throttled").unwrap_or_default(),
        };
        Some((counters, Limited { controller: "cpu", path: group.path.into() }))
    }

    /// The process's own group and each above it, as far as they are mounted.
    fn lineage(&self, controller: &str) -> impl Iterator<Item = Group<'_>> {
        let found = path_for(self.cgroups, controller).and_then(|(is_v1, path)| {
            let serves = |it: &Mount| {
                if is_v1 {
                    it.kind == "cgroup" && it.has_option(controller)
                } else {
                    it.kind == "cgroup2"
                }
            };
            let mount =
                self.mounts.iter().find(|mount| serves(mount) && path.starts_with(&mount.root))?;
            Some((if is_v1 { &V1 } else { &V2 }, path, mount))
        });
        found.into_iter().flat_map(|(layout, path, mount)| {
            path.ancestors().map_while(move |path| {
                Some(Group {
                    layout,
                    path,
                    folder: mount.point.join(path.strip_prefix(&mount.root).ok()?),
                })
            })
        })
    }

    fn read(&self, group: &Group, file: &str) -> String {
        self.proc.text(group.folder.join(file)).unwrap_or_default()
    }
}

impl Limited {
    pub(super) fn contains(&self, cgroups: &str) -> bool {
        path_for(cgroups, self.controller).is_some_and(|(_, path)| path.starts_with(&self.path))
    }
}

/// One name for a process's group: the first that is not the root, since v1 has several.
pub(super) fn label(cgroups: &str) -> Option<Text> {
    let paths =
        ["", "name=systemd", "memory", "cpu"].into_iter().filter_map(|it| path_for(cgroups, it));
    let (_, path) = paths.min_by_key(|(_, path)| *path == Path::new("/"))?;
    Some(Text::new(path.as_os_str().as_encoded_bytes()))
}

/// Whether a v1 hierarchy has the controller, and the path there or else in v2.
fn path_for<'a>(cgroups: &'a str, controller: &str) -> Option<(bool, &'a Path)> {
    let find = |wanted: &str| {
        let mut lines = cgroups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        lines
            .find(|(controllers, _)| controllers.split(',').any(|each| each == wanted))
            .map(|(_, path)| Path::new(path))
    };
    find(controller).map(|path| (true, path)).or_else(|| Some((false, find("")?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(
        mount: &str,
        cgroups: &str,
        files: &[(&str, &str)],
    ) -> (Option<MemoryLimit>, Option<CpuCounters>) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = folder.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        let mountinfo =
            format!("1 0 0:1 {}", mount.replace("POINT", folder.path().to_str().unwrap()));
        let mounts = crate::linux::mounts::parse(mountinfo.as_bytes());
        let membership = Membership { proc: &Proc::open().unwrap(), mounts: &mounts, cgroups };
        (membership.memory_limit().map(|it| it.0), membership.cpu_limit().map(|it| it.0))
    }

    const MEMORY: MemoryLimit = MemoryLimit { limit: 1000, used: Some(600), oom_kills: Some(2) };
    const CPU: CpuCounters =
        CpuCounters { limit_cores: 0.5, used_ns: Some(7000), periods: 10, throttled_periods: 4 };

    #[test]
    fn v2_takes_the_tighter_limit_of_a_parent_less_cache() {
        let files = [
            ("pod/app/memory.max", "5000\n"),
            ("pod/app/cpu.max", "max 100000\n"),
            ("pod/memory.max", "1000\n"),
            ("pod/memory.current", "900\n"),
            ("pod/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n"),
            ("pod/memory.events", "oom 3\noom_kill 2\n"),
            ("pod/cpu.max", "50000 100000\n"),
            ("pod/cpu.stat", "usage_usec 7\nnr_periods 10\nnr_throttled 4\n"),
        ];
        let mount = "/ POINT rw - cgroup2 cgroup2 rw";
        assert_eq!(limits(mount, "0::/pod/app\n", &files), (Some(MEMORY), Some(CPU)));
        assert_eq!(limits(mount, "0::/other\n", &files), (None, None));
    }

    #[test]
    fn v1_inside_a_container_finds_its_group_at_the_mount_point() {
        let files = [
            ("app/memory.limit_in_bytes", "9223372036854771712\n"),
            ("app/cpu.cfs_quota_us", "-1\n"),
            ("memory.limit_in_bytes", "1000\n"),
            ("memory.usage_in_bytes", "900\n"),
            ("memory.stat", "inactive_file 1\ntotal_inactive_file 300\n"),
            ("memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"),
            ("cpu.cfs_quota_us", "50000\n"),
            ("cpu.cfs_period_us", "100000\n"),
            ("cpu.stat", "nr_periods 10\nnr_throttled 4\n"),
            ("cpuacct.usage", "7000\n"),
        ];
        let mount = "/docker/1 POINT ro - cgroup cgroup rw,memory,cpu,cpuacct";
        let cgroups = "2:memory,cpu,cpuacct:/docker/1/app\n0::/\n";
        assert_eq!(limits(mount, cgroups, &files), (Some(MEMORY), Some(CPU)));
        assert_eq!(&*label(cgroups).unwrap(), "/docker/1/app");
    }
}

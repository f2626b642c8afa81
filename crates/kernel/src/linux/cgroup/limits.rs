//! The limits on a process's groups, and on each group above them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{
    Cause, Gap, MemoryLimit, MemoryLimitKind, Observed, Partial, PidsLimit, Source,
};

use super::membership::{Membership, Version};
use crate::linux::fields::{column, field};
use crate::linux::mounts::Mount;
use crate::linux::proc::{Proc, cause, is_absent};
use crate::rates::counters::{LimitCounters, Periods, QuotaCounters};

/// v1 spells "no limit" as a number near 2^63.
const UNLIMITED_BYTES: u64 = 1 << 62;
/// The number is `CGROUP_NS_INIT_INO`, in `linux/nsfs.h`.
const INITIAL_NAMESPACE: &[u8] = b"cgroup:[4026531835]";
const UNREADABLE: Gap = Source::Limits.gap(Cause::Unreadable);

/// The names that differ between the versions.
struct Layout {
    memory_limits: &'static [(&'static str, MemoryLimitKind)],
    memory_used: &'static str,
    /// Keys of `memory.stat` for what the kernel frees before it enforces a limit.
    reclaimable: &'static [&'static str],
    /// v1 does not say how much of the kernel's memory is reclaimable. When it is large, most is.
    reclaimable_file: Option<&'static str>,
    oom_events: &'static str,
    cpu_quota: &'static str,
    /// The file and column.
    cpu_period: (&'static str, usize),
}

const V1: Layout = Layout {
    memory_limits: &[("memory.limit_in_bytes", MemoryLimitKind::Max)],
    memory_used: "memory.usage_in_bytes",
    reclaimable: &["total_inactive_file", "total_active_file"],
    reclaimable_file: Some("memory.kmem.usage_in_bytes"),
    oom_events: "memory.oom_control",
    cpu_quota: "cpu.cfs_quota_us",
    cpu_period: ("cpu.cfs_period_us", 0),
};
const V2: Layout = Layout {
    memory_limits: &[("memory.max", MemoryLimitKind::Max), ("memory.high", MemoryLimitKind::High)],
    memory_used: "memory.current",
    reclaimable: &["inactive_file", "active_file", "slab_reclaimable"],
    reclaimable_file: None,
    oom_events: "memory.events",
    cpu_quota: "cpu.max",
    cpu_period: ("cpu.max", 1),
};

#[derive(Clone)]
struct Group<'a> {
    proc: &'a Proc,
    version: Version,
    path: PathBuf,
    folder: PathBuf,
    /// Whether it is the highest that is mounted here.
    is_top: bool,
}

/// `with_all` adds every other group of the trees that the process is in.
pub(super) fn read(
    proc: &Proc,
    mounts: &[Mount],
    membership: Membership,
    with_all: bool,
) -> Partial<LimitCounters> {
    let mut gaps = Vec::new();
    // A tree's root can have no limits. In any other namespace, `/` is a group like the rest.
    let sees_roots = proc.link("self/ns/cgroup").is_ok_and(|link| link == INITIAL_NAMESPACE);
    let mut groups = |controller| {
        let mut groups = lineage(proc, mounts, membership, controller)
            .map(|own| own.last().filter(|_| with_all).map(Group::with_descendants).unwrap_or(own))
            .inspect_err(|&gap| gaps.push(gap))
            .unwrap_or_default();
        groups.retain(|group| !(sees_roots && group.path == Path::new("/")));
        groups
    };
    // In v2 all controllers share one tree, which is then listed once.
    let tree = |controller| membership.group(controller);
    let memory = groups("memory");
    let [cpu, accounts, pids] =
        ["cpu", "cpuacct", "pids"].map(|controller| match tree(controller) {
            Some((Version::V2, _)) if tree(controller) == tree("memory") => memory.clone(),
            _ => groups(controller),
        });
    let found = LimitCounters {
        memory: gather(&memory, Group::memory_limits, &mut gaps),
        quotas: gather(&cpu, |group| group.quota(&accounts), &mut gaps),
        pids: gather(&pids, Group::pids_limit, &mut gaps),
        allowed_cores: None,
    };
    Partial { found, gaps }
}

/// Where the files of the process's own group are.
pub(super) fn folder(
    proc: &Proc,
    mounts: &[Mount],
    membership: Membership,
    controller: &str,
) -> Option<PathBuf> {
    Some(lineage(proc, mounts, membership, controller).ok()?.into_iter().next()?.folder)
}

fn gather<'a, Limits: IntoIterator>(
    groups: &[Group<'a>],
    read: impl Fn(&Group<'a>) -> Result<Limits, Gap>,
    gaps: &mut Vec<Gap>,
) -> Vec<Limits::Item> {
    let limits =
        groups.iter().filter_map(|group| read(group).inspect_err(|&gap| gaps.push(gap)).ok());
    limits.flatten().collect()
}

/// The process's own group and each above it, as far as they are mounted.
fn lineage<'a>(
    proc: &'a Proc,
    mounts: &[Mount],
    membership: Membership<'a>,
    controller: &str,
) -> Result<Vec<Group<'a>>, Gap> {
    let Some((version, path)) = membership.path(controller) else { return Ok(Vec::new()) };
    let serves = |mount: &&Mount| match version {
        Version::V1 => mount.kind == "cgroup" && mount.has_option(controller),
        Version::V2 => mount.kind == "cgroup2",
    };
    let mut mounts = mounts.iter().filter(serves);
    let mount = mounts.find(|mount| path.starts_with(&mount.root)).ok_or(UNREADABLE)?;
    let groups = path.ancestors().map_while(|path| {
        let folder = mount.point.join(path.strip_prefix(&mount.root).ok()?);
        Some(Group { proc, version, path: path.into(), folder, is_top: path == mount.root })
    });
    Ok(groups.collect())
}

impl Group<'_> {
    fn with_descendants(&self) -> Vec<Self> {
        let (mut groups, mut next) = (vec![self.clone()], 0);
        while let Some(parent) = groups.get(next).cloned() {
            // A folder's count of links tells whether it has any below it, for less than a listing.
            let has_children = parent.folder.metadata().is_ok_and(|folder| folder.nlink() != 2);
            let entries =
                has_children.then(|| parent.folder.read_dir().ok()).flatten().into_iter().flatten();
            let children =
                entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            groups.extend(children.map(|child| Self {
                path: parent.path.join(child.file_name()),
                folder: child.path(),
                is_top: false,
                ..*self
            }));
            next += 1;
        }
        groups
    }

    fn memory_limits(&self) -> Result<Vec<MemoryLimit>, Gap> {
        let mut limits = Vec::new();
        for &(file, kind) in self.layout().memory_limits {
            limits.extend(self.limit(file)?.map(|limit| (limit, kind)));
        }
        // v1 tells of a limit above what is mounted, though not of the use that counts against it.
        if self.version == Version::V1 && self.is_top {
            let above = self
                .text("memory.stat")
                .ok()
                .and_then(|it| field(&it, "hierarchical_memory_limit"));
            limits.extend(above.map(|limit| (limit, MemoryLimitKind::Max)));
            limits.dedup();
        }
        let real = limits.into_iter().filter(|&(limit, _)| limit < UNLIMITED_BYTES);
        let limits = real.map(|(limit, kind)| MemoryLimit {
            group: self.name(),
            kind,
            limit,
            used: self.memory_used().into(),
            oom_kills: self.field(self.layout().oom_events, "oom_kill").into(),
        });
        Ok(limits.collect())
    }

    fn memory_used(&self) -> Result<u64, Gap> {
        let layout = self.layout();
        let stat = self.text("memory.stat")?;
        let mut reclaimable =
            layout.reclaimable.iter().filter_map(|key| field::<u64>(&stat, key)).peekable();
        reclaimable.peek().ok_or(UNREADABLE)?;
        let in_kernel = layout.reclaimable_file.and_then(|file| self.number(file, 0).ok());
        Ok(self.number(layout.memory_used, 0)?.saturating_sub(reclaimable.chain(in_kernel).sum()))
    }

    /// In v1, `accounts` are the groups of the controller that counts CPU time.
    fn quota(&self, accounts: &[Self]) -> Result<Option<QuotaCounters>, Gap> {
        let Some(quota) = self.limit(self.layout().cpu_quota)? else { return Ok(None) };
        let (file, index) = self.layout().cpu_period;
        let stat = Observed::from(self.text("cpu.stat"));
        let counter =
            |key| stat.as_ref().and_then(|stat| field::<u64>(stat, key).ok_or(UNREADABLE).into());
        let used_ns = match self.version {
            Version::V2 => counter("usage_usec").map(|micros| micros.saturating_mul(1000)),
            Version::V1 => {
                let twin = accounts.iter().find(|twin| twin.path == self.path).ok_or(UNREADABLE);
                twin.and_then(|twin| twin.number("cpuacct.usage", 0)).into()
            }
        };
        Ok(Some(QuotaCounters {
            group: self.name(),
            cores: quota as f64 / self.number(file, index)?.max(1) as f64,
            used_ns,
            periods: counter("nr_periods").and_then(|all| {
                counter("nr_throttled").map(|throttled| Periods { all, throttled })
            }),
        }))
    }

    fn pids_limit(&self) -> Result<Option<PidsLimit>, Gap> {
        let used = || self.number("pids.current", 0).into();
        Ok(self.limit("pids.max")?.map(|limit| PidsLimit {
            group: self.name(),
            limit,
            used: used(),
            refusals: self.field("pids.events", "max").unwrap_or_default(),
            is_refusing: false,
        }))
    }

    /// `None` for no limit. A group lacks the file if it is the root, or has no such controller.
    fn limit(&self, file: &str) -> Result<Option<u64>, Gap> {
        match self.proc.text(self.folder.join(file)) {
            Ok(text) if text.starts_with("max") || text.starts_with("-1") => Ok(None),
            Ok(text) => column(&text, 0).map(Some).ok_or(UNREADABLE),
            // A group can be removed at any moment.
            Err(error) if is_absent(error) || error == Errno::NODEV => Ok(None),
            Err(error) => Err(Source::Limits.gap(cause(error))),
        }
    }

    fn number(&self, file: &str, index: usize) -> Result<u64, Gap> {
        column(&self.text(file)?, index).ok_or(UNREADABLE)
    }

    fn field(&self, file: &str, key: &str) -> Result<u64, Gap> {
        field(&self.text(file)?, key).ok_or(UNREADABLE)
    }

    fn text(&self, file: &str) -> Result<String, Gap> {
        self.proc.text(self.folder.join(file)).map_err(|error| Source::Limits.gap(cause(error)))
    }

    fn layout(&self) -> &'static Layout {
        if self.version == Version::V1 { &V1 } else { &V2 }
    }

    fn name(&self) -> Text {
        Text::new(self.path.as_os_str().as_encoded_bytes())
    }
}

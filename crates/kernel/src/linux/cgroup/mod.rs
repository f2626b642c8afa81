//! Control groups, v1 and v2. The kernel's `admin-guide/cgroup-v2.rst` describes their files.

mod limits;
mod membership;
#[cfg(test)]
mod tests;

use std::os::unix::fs::{DirEntryExt, MetadataExt};

use xtop_plugin_samurai::machine::{Gap, LimitScope, Partial, Source};
use xtop_plugin_samurai::{Pid, Text, distinct};

pub(super) use membership::Membership;
use membership::Version;

use super::access::Access;
use super::mounts::Mount;
use super::proc::{Proc, cause, lossy};
use crate::probe::Subject;
use crate::rates::counters::LimitCounters;

pub(super) fn limits(
    access: &mut Access,
    scope: LimitScope,
) -> Result<Partial<LimitCounters>, Gap> {
    let (proc, mounts) = (access.proc.clone(), access.mounts_at_last_event()?);
    let file = match scope {
        LimitScope::Server | LimitScope::All => "self/cgroup".to_owned(),
        LimitScope::Process(pid) => format!("{pid}/cgroup"),
    };
    // These files take the kernel's one lock on all groups, which a busy machine can hold for long.
    let read = access.prober.read_one(Subject::Machine("cgroup"), move || {
        let text = proc.text(&file).map_err(cause)?;
        Ok(limits::read(&proc, &mounts, Membership::parse(&text)?, scope == LimitScope::All))
    });
    let mut limits = read.flatten().map_err(|cause| match scope {
        LimitScope::Process(pid) => Source::Limits.gap(cause).of(pid),
        LimitScope::Server | LimitScope::All => Source::Limits.gap(cause),
    })?;
    limits.found.allowed_cores =
        (scope == LimitScope::Server).then(|| allowed_cores(rustix::process::getpid())).flatten();
    Ok(limits)
}

/// In rising order, the threads that are in all the groups that `file`, a `/proc/<pid>/cgroup`,
/// names for the controllers that we show. `None` if one of those groups cannot be read.
pub(super) fn members(access: &mut Access, file: &str) -> Option<Vec<Pid>> {
    let (proc, mounts) = (access.proc.clone(), access.mounts_at_last_event().ok()?);
    let membership = Membership::parse(file).ok()?;
    let trees = Membership::CONTROLLERS.iter().filter_map(|it| Some((it, membership.group(it)?.0)));
    let lists = trees.map(|(controller, version)| {
        let name = if version == Version::V1 { "tasks" } else { "cgroup.threads" };
        Some(limits::folder(&proc, &mounts, membership, controller)?.join(name))
    });
    let lists = distinct(lists.collect::<Option<Vec<_>>>()?);
    let count = lists.len();
    let inputs = lists.into_iter().map(|list| (Subject::path(&list), list));
    let read = access.prober.read(inputs, move |list| {
        let text = lossy(proc.rows(list).ok()?);
        Some(Vec::from_iter(text.lines().filter_map(|line| line.parse::<Pid>().ok())))
    });
    let mut threads = read.into_iter().map(|list| list.ok()?).collect::<Option<Vec<_>>>()?.concat();
    threads.sort_unstable();
    let in_all = threads.chunk_by(Pid::eq).filter(|repeats| repeats.len() == count);
    Some(in_all.map(|repeats| repeats[0]).collect())
}

/// A frozen process looks as if it slept. Its own group tells of a frozen one above it too.
pub(super) fn is_frozen(proc: &Proc, mounts: &[Mount], pid: Pid) -> bool {
    let text = proc.text(format!("{pid}/cgroup")).unwrap_or_default();
    let says = |controller, file, frozen| {
        let folder = Membership::parse(&text)
            .ok()
            .and_then(|it| limits::folder(proc, mounts, it, controller));
        folder
            .is_some_and(|folder| proc.text(folder.join(file)).is_ok_and(|it| it.contains(frozen)))
    };
    says("", "cgroup.events", "frozen 1") || says("freezer", "freezer.state", "FROZEN")
}

/// The freezer of v1 does not wake a process to freeze it. It cannot freeze its root group, which
/// is all that it has if that folder has only two links.
pub(super) fn may_freeze_sleepers(access: &mut Access) -> bool {
    let is_freezer = |mount: &&Mount| mount.kind == "cgroup" && mount.has_option("freezer");
    let has_groups = |mount: &Mount| mount.point.metadata().is_ok_and(|it| it.nlink() != 2);
    access.mounts_at_last_event().unwrap_or_default().iter().filter(is_freezer).any(has_groups)
}

/// systemd opens a unit's sockets from inside that unit's group, whose id is its folder's inode.
pub(super) fn socket_unit(mounts: &[Mount], group_id: u64) -> Option<Text> {
    let tree = mounts.iter().find(|mount| mount.kind == "cgroup2")?;
    let mut units = std::fs::read_dir(tree.point.join("system.slice")).ok()?.flatten();
    let name = units.find(|unit| unit.ino() == group_id)?.file_name();
    name.as_encoded_bytes().ends_with(b".socket").then(|| Text::new(name.as_encoded_bytes()))
}

/// A cpuset shows in the affinity too, so this covers both.
pub(super) fn allowed_cores(pid: rustix::process::Pid) -> Option<Vec<u16>> {
    let allowed = rustix::thread::sched_getaffinity(Some(pid)).ok()?;
    let cores = (0..rustix::thread::CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    cores.take(allowed.count() as usize).map(|core| core.try_into().ok()).collect()
}

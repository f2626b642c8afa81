//! Filesystems and how full they are.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::io::Errno;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Capacity, Filesystem, IoRate};

use super::Access;
use super::mounts::Mount;
use super::proc::column;
use crate::probe::Subject;

/// The hidden command under which the `xtop` binary prints [`statfs_report`].
pub const STATFS_COMMAND: &str = "statfs";

/// Types that hold no data. Asking `autofs` would also mount something.
const SIZELESS: [&str; 22] = [
    "autofs",
    "binfmt_misc",
    "bpf",
    "cgroup",
    "cgroup2",
    "configfs",
    "debugfs",
    "devpts",
    "efivarfs",
    "fuse.gvfsd-fuse",
    "fuse.lxcfs",
    "fuse.portal",
    "fusectl",
    "hugetlbfs",
    "mqueue",
    "nsfs",
    "proc",
    "pstore",
    "rpc_pipefs",
    "securityfs",
    "sysfs",
    "tracefs",
];

/// The starts of the types that depend on a server or a daemon.
const REMOTE: [&str; 9] = ["9p", "afs", "ceph", "cifs", "fuse", "lustre", "nfs", "smb", "virtiofs"];

/// A block device's recent work.
pub(super) struct Activity {
    pub(super) device: u64,
    pub(super) name: String,
    pub(super) io: IoRate,
    pub(super) busy: f64,
}

/// Space, then inodes.
type Sizes = [Capacity; 2];

pub(super) fn filesystems(access: &mut Access, activity: &[Activity]) -> Vec<Filesystem> {
    let mounts = one_for_each_filesystem(access.mounts.current());
    let (remote, local): (Vec<_>, Vec<_>) = mounts
        .into_iter()
        .partition(|mount| REMOTE.iter().any(|kind| mount.kind.starts_with(kind)));
    let mut ask = |mounts: &[&Mount], subject: fn(u64) -> Subject| {
        let inputs = mounts.iter().map(|&mount| (subject(mount.device), mount.clone()));
        access.prober.read(inputs, |it| {
            if it.kind.starts_with("fuse") { sizes_by_proxy(&it.point) } else { sizes(&it.point) }
        })
    };
    let answers =
        [ask(&local, Subject::Filesystem), ask(&remote, Subject::RemoteFilesystem)].concat();

    let mut filesystems = Vec::new();
    for (mount, answer) in local.into_iter().chain(remote).zip(answers) {
        let text = |path: &Path| Text::new(path.as_os_str().as_bytes());
        let sizes = answer.flatten();
        if let Some([Capacity { total: 0, .. }, _]) = sizes {
            continue;
        }
        // Btrfs mounts have a device number of their own.
        let by_name = || {
            activity.iter().find(|it| mount.source.strip_prefix("/dev") == Ok(Path::new(&it.name)))
        };
        let activity = activity.iter().find(|it| it.device == mount.device).or_else(by_name);
        filesystems.push(Filesystem {
            mount: text(&mount.point),
            device: text(&mount.source),
            kind: Text::new(&mount.kind),
            read_only: mount.has_option("ro"),
            space: sizes.map(|[space, _]| space),
            inodes: sizes.map(|[_, inodes]| inodes).filter(|inodes| inodes.total > 0),
            io: activity.map(|activity| activity.io),
            busy: activity.map(|activity| activity.busy),
        });
    }
    let mut silent = filesystems.iter().filter(|filesystem| filesystem.space.is_none());
    if let Some(first) = silent.next() {
        let others = Some(silent.count())
            .filter(|&more| more > 0)
            .map(|more| format!(" Nor do {more} more."));
        access.notes.insert(format!(
            "{:.200} does not answer, so its size is unknown.{}",
            &*first.mount,
            others.unwrap_or_default()
        ));
    }
    filesystems
}

/// Prefers a writable mount, then one of the whole filesystem, then a short path.
fn one_for_each_filesystem(mounts: &[Mount]) -> Vec<&Mount> {
    let mut mounts: Vec<_> =
        mounts.iter().filter(|mount| !SIZELESS.contains(&&*mount.kind)).collect();
    mounts.sort_by_key(|it| {
        (it.has_option("ro"), it.root != Path::new("/"), it.point.as_os_str().len())
    });
    let mut seen = HashSet::new();
    mounts.retain(|mount| seen.insert(mount.device));
    mounts
}

/// `None` if it is broken. One that is off limits has no size, and so is left out as `df` does.
fn sizes(point: &Path) -> Option<Sizes> {
    let stat = match rustix::fs::statvfs(point) {
        Err(Errno::ACCESS | Errno::PERM | Errno::NOENT) => return Some(Sizes::default()),
        other => other.ok()?,
    };
    let [total, free, available] = [stat.f_blocks, stat.f_bfree, stat.f_bavail]
        .map(|blocks| blocks.saturating_mul(stat.f_frsize));
    Some([
        Capacity { total, free, available },
        Capacity { total: stat.f_files, free: stat.f_ffree, available: stat.f_ffree },
    ])
}

/// A thread that waits for a FUSE daemon survives even SIGKILL, and would keep its process from
/// exiting. So another process does the waiting.
fn sizes_by_proxy(point: &Path) -> Option<Sizes> {
    let proxy = Command::new("/proc/self/exe")
        .arg(STATFS_COMMAND)
        .arg(point)
        .stderr(Stdio::null())
        .output();
    let report = String::from_utf8(proxy.ok()?.stdout).ok()?;
    let capacity = |at| {
        Some(Capacity {
            total: column(&report, at)?,
            free: column(&report, at + 1)?,
            available: column(&report, at + 2)?,
        })
    };
    Some([capacity(0)?, capacity(3)?])
}

/// A filesystem's sizes as six numbers, or nothing if it is broken.
pub fn statfs_report(mount_point: &Path) -> String {
    let capacities = sizes(mount_point).into_iter().flatten();
    capacities
        .map(|Capacity { total, free, available }| format!("{total} {free} {available}\n"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filesystem_mounted_three_times_is_one_row() {
        let mounts = crate::linux::mounts::parse(
            b"1 0 8:1 /home /h rw - ext4 /dev/sda1 rw\n\
              2 0 8:1 / /data rw - ext4 /dev/sda1 rw\n\
              3 0 8:1 / /mnt/again rw - ext4 /dev/sda1 rw\n\
              4 0 0:9 / /net rw - autofs auto rw\n",
        );
        let points: Vec<_> =
            one_for_each_filesystem(&mounts).iter().map(|mount| &mount.point).collect();
        assert_eq!(points, ["/data"]);
    }
}

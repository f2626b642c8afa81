//! The mount through which each filesystem is asked, and what comes of asking it.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::FileType;
use rustix::io::Errno;
use xtop_plugin_samurai::OrderBy;
use xtop_plugin_samurai::machine::{Cause, Filesystem, Gap, Observed, Source, Writability};

use super::ext4::{self, Errors};
use super::proxy::Proxies;
use super::sizes::Statfs;
use crate::linux::mounts::Mount;
use crate::linux::proc::{cause, is_absent};
use crate::linux::process::{Member, Texts};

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
/// The types that turn read-only after an error, and leave their mounts marked as writable.
const GO_READ_ONLY: [&str; 7] = ["btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "vfat"];

/// A filesystem, by the mount that says most about it.
pub(super) struct Candidate {
    pub(super) mount: Mount,
    /// A process through which to reach it, if it is not mounted here.
    through: Option<Member>,
    /// Whether any of its mounts forbids writing.
    has_read_only_mount: bool,
}

/// What takes a system call that may hang.
pub(super) struct Probed {
    statfs: Result<Statfs, Errno>,
    disk: Option<u64>,
    writability: Writability,
}

/// Prefers a writable mount, then one of the whole filesystem, then a short path.
pub(super) fn one_for_each_filesystem(
    mounts: &[Mount],
    through: Option<Member>,
    seen: &mut HashSet<u64>,
) -> Vec<Arc<Candidate>> {
    let has_size = |mount: &&Mount| !SIZELESS.contains(&&*mount.kind);
    let mut mounts: Vec<_> =
        mounts.iter().filter(|it| !seen.contains(&it.device)).filter(has_size).collect();
    let read_only: HashSet<_> =
        mounts.iter().filter(|it| it.is_read_only).map(|it| it.device).collect();
    mounts.order_by_key(|it| {
        (it.is_read_only, it.root != Path::new("/"), it.point.as_os_str().len())
    });
    mounts.retain(|mount| seen.insert(mount.device));
    let candidate = |mount: &Mount| Candidate {
        mount: mount.clone(),
        through,
        has_read_only_mount: read_only.contains(&mount.device),
    };
    mounts.into_iter().map(candidate).map(Arc::new).collect()
}

impl Candidate {
    pub(super) fn probe(&self, proxies: &Proxies) -> Probed {
        let mut point = self
            .through
            .map(|it| format!("/proc/{}/root", it.tasks.first))
            .unwrap_or_default()
            .into_bytes();
        point.extend(self.mount.point.as_os_str().as_bytes());
        let point = Path::new(std::ffi::OsStr::from_bytes(&point));
        Probed {
            statfs: if self.mount.involves_fuse {
                proxies.statfs(point)
            } else {
                Statfs::of(point)
            },
            disk: self.disk(),
            writability: self.writability(ext4::errors(&self.mount)),
        }
    }

    /// Btrfs and FUSE have a number of their own, and their source is often a link to the disk.
    fn disk(&self) -> Option<u64> {
        if rustix::fs::major(self.mount.device) != 0 {
            return Some(self.mount.device);
        }
        let source =
            self.mount.source.starts_with("/dev").then(|| rustix::fs::stat(&self.mount.source))?;
        source
            .ok()
            .filter(|it| FileType::from_raw_mode(it.st_mode) == FileType::BlockDevice)
            .map(|it| it.st_rdev)
    }

    /// A remount marks both the filesystem and one of its mounts. The kernel's own stop marks no mount.
    fn writability(&self, errors: Option<Errors>) -> Writability {
        let mount = &self.mount;
        let has_gone_read_only = GO_READ_ONLY.contains(&&*mount.kind)
            && !self.has_read_only_mount
            && errors != Some(Errors::None);
        match (mount.has_option("ro"), mount.is_read_only) {
            _ if mount.has_option("emergency_ro") || mount.has_option("shutdown") => {
                Writability::Failed
            }
            (true, _) if has_gone_read_only => Writability::Failed,
            (false, _) if errors == Some(Errors::StoppedWrites) => Writability::Failed,
            (true, _) => Writability::ReadOnly,
            (false, true) => Writability::MountedReadOnly,
            (false, false) => Writability::Writable,
        }
    }

    /// `None` if it has no size, has just been unmounted, or is off limits.
    pub(super) fn filesystem(
        &self,
        probed: Result<Probed, Cause>,
        texts: &Texts,
        gaps: &mut Vec<Gap>,
    ) -> Option<Filesystem> {
        let sizes = match probed.as_ref().map(|probed| probed.statfs) {
            Ok(Ok(statfs)) => Ok(statfs.sizes()?),
            Ok(Err(error)) if is_absent(error) => return None,
            Ok(Err(error)) if cause(error) == Cause::Hidden => {
                gaps.push(Source::SomeFilesystems.gap(Cause::Hidden));
                return None;
            }
            Ok(Err(error)) => Err(cause(error)),
            Err(&cause) => Err(cause),
        };
        let text = |path: &Path| texts.get(path.as_os_str().as_bytes()).masked().clone();
        Some(Filesystem {
            mount: text(&self.mount.point),
            device: text(&self.mount.source),
            kind: text(self.mount.kind.as_ref()),
            writability: probed
                .as_ref()
                .map_or_else(|_| self.writability(None), |it| it.writability),
            sizes: Observed::from(sizes.map_err(|cause| Source::Size.gap(cause))),
            disk: probed.ok().and_then(|probed| probed.disk),
            mounted_by: self.through.map(|member| member.pid),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates(mountinfo: &str) -> Vec<Arc<Candidate>> {
        let mounts = crate::linux::mounts::parse(mountinfo.as_bytes());
        one_for_each_filesystem(&mounts, None, &mut HashSet::new())
    }

    #[test]
    fn a_filesystem_mounted_three_times_is_one_row() {
        let candidates = candidates(
            "1 0 8:1 /home /h rw - ext4 /dev/sda1 rw\n\
             2 0 8:1 / /data rw - ext4 /dev/sda1 rw\n\
             3 0 8:1 / /mnt/again rw - ext4 /dev/sda1 rw\n\
             4 0 0:9 / /net rw - autofs auto rw\n",
        );
        assert_eq!(Vec::from_iter(candidates.iter().map(|it| &it.mount.point)), ["/data"]);
    }

    #[test]
    fn only_the_kernels_own_stop_counts_as_a_failure() {
        use Writability::{Failed, MountedReadOnly, ReadOnly, Writable};
        for (mounts, errors, expected) in [
            ("rw - ext4 d rw,errors=remount-ro", None, Writable),
            ("rw - ext4 d rw,errors=remount-ro,emergency_ro", None, Failed),
            ("rw - ext4 d ro,errors=remount-ro", Some(Errors::Some), Failed),
            ("rw - ext4 d rw", Some(Errors::StoppedWrites), Failed),
            ("rw - ext4 d rw", Some(Errors::Some), Writable),
            ("rw - btrfs d ro", None, Failed),
            ("rw - ext4 d ro", Some(Errors::None), ReadOnly),
            ("rw - btrfs d ro\n2 0 8:1 / /b ro - btrfs d ro", None, ReadOnly),
            ("ro - ext4 d ro", Some(Errors::Some), ReadOnly),
            ("rw - squashfs d ro", None, ReadOnly),
            ("ro - ext4 d rw", None, MountedReadOnly),
        ] {
            let candidate = &candidates(&format!("1 0 8:1 / /a {mounts}"))[0];
            assert_eq!(candidate.writability(errors), expected, "{mounts}");
        }
    }
}

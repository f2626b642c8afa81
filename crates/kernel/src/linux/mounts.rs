//! Mount tables.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use xtop_plugin_samurai::lineage;
use xtop_plugin_samurai::machine::Cause;

use super::proc::{Proc, cause, read_rows};

const MOUNTINFO: &str = "self/mountinfo";
/// The starts of the types that depend on a server or a daemon.
const REMOTE: [&str; 9] = ["9p", "afs", "ceph", "cifs", "fuse", "lustre", "nfs", "smb", "virtiofs"];

/// The server's own table, parsed again only when it has changed.
pub(super) struct OwnMounts {
    file: Option<OwnedFd>,
    last: Option<MountTable>,
}

struct MountTable {
    text: Vec<u8>,
    mounts: Arc<[Mount]>,
}

#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub(super) id: u64,
    parent_id: u64,
    /// The filesystem's number. Files on btrfs have that of their subvolume instead.
    pub(super) device: u64,
    /// The part of the filesystem that shows at `point`.
    pub(super) root: PathBuf,
    pub(super) point: PathBuf,
    pub(super) kind: String,
    pub(super) source: PathBuf,
    /// Whether this mount forbids writing, whatever the filesystem allows.
    pub(super) is_read_only: bool,
    /// Whether the way to it leads through a FUSE filesystem, or it is one.
    pub(super) involves_fuse: bool,
    /// The filesystem's.
    options: String,
}

impl OwnMounts {
    /// The file is opened now, while there are descriptors to spare.
    pub(super) fn open(proc: &Proc) -> Self {
        Self { file: proc.file(MOUNTINFO).ok(), last: None }
    }

    /// Reads only if the kernel says that something was mounted, unmounted or remounted here.
    pub(super) fn at_last_event(&mut self, proc: &Proc) -> Result<Arc<[Mount]>, Cause> {
        let is_unchanged = |file| {
            poll(&mut [PollFd::new(file, PollFlags::PRI)], Some(&Timespec::default())) == Ok(0)
        };
        match (&self.file, &self.last) {
            (Some(file), Some(last)) if is_unchanged(file) => Ok(last.mounts.clone()),
            _ => self.read(proc),
        }
    }

    pub(super) fn read(&mut self, proc: &Proc) -> Result<Arc<[Mount]>, Cause> {
        let last = self.last.take();
        let file = self.file.take().map_or_else(|| proc.file(MOUNTINFO), Ok).map_err(cause)?;
        let text = read_rows(self.file.insert(file).as_fd()).map_err(cause)?;
        let same = last.filter(|last| last.text == text);
        let table = same.unwrap_or_else(|| MountTable { mounts: parse(&text).into(), text });
        // `/proc` itself is mounted, so an empty table is a masked one.
        if table.mounts.is_empty() {
            return Err(Cause::Unreadable);
        }
        Ok(self.last.insert(table).mounts.clone())
    }
}

/// The mount that `path` lies in, going by its name alone.
pub(super) fn containing<'a>(mounts: &'a [Mount], path: &Path) -> Option<&'a Mount> {
    let above = mounts.iter().filter(|mount| path.starts_with(&mount.point));
    above.max_by_key(|mount| mount.point.as_os_str().len())
}

impl Mount {
    pub(super) fn is_remote(&self) -> bool {
        self.involves_fuse || REMOTE.iter().any(|kind| self.kind.starts_with(kind))
    }

    /// Whether the filesystem has an option such as `ro`.
    pub(super) fn has_option(&self, option: &str) -> bool {
        self.options.split(',').any(|each| each == option)
    }

    /// Whether it has an option such as `hidepid=2`, with any value.
    pub(super) fn has_setting(&self, key: &str) -> bool {
        self.options.split(',').any(|each| each.split_once('=').is_some_and(|(its, _)| its == key))
    }

    /// The folders that an overlay is made of, as whoever mounted it named them.
    pub(super) fn layers(&self) -> impl Iterator<Item = PathBuf> {
        let options = (self.kind == "overlay").then(|| self.options.split(','));
        let settings = options.into_iter().flatten().filter_map(|option| option.split_once('='));
        let lists = settings.filter(|(key, _)| ["lowerdir", "lowerdir+", "upperdir"].contains(key));
        lists.flat_map(|(_, list)| list.split(':')).map(|layer| unescape(layer.as_bytes()))
    }

    /// The format is in `proc_pid_mountinfo(5)`. `procfs` cannot read paths that are not UTF-8.
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<_> = line.split(|&byte| byte == b' ').collect();
        let [id, parent_id, device, root, point, options, .., kind, source, more_options] =
            fields[..]
        else {
            return None;
        };
        let text = String::from_utf8_lossy;
        let device = text(device);
        let (major, minor) = device.split_once(':')?;
        Some(Self {
            id: text(id).parse().ok()?,
            parent_id: text(parent_id).parse().ok()?,
            device: rustix::fs::makedev(major.parse().ok()?, minor.parse().ok()?),
            root: unescape(root),
            point: unescape(point),
            kind: text(kind).into(),
            source: unescape(source),
            is_read_only: options.starts_with(b"ro"),
            involves_fuse: kind.starts_with(b"fuse") && kind != b"fusectl",
            options: text(more_options).into(),
        })
    }
}

/// The mounts that no other mount covers.
pub(super) fn parse(mountinfo: &[u8]) -> Vec<Mount> {
    let all: Vec<_> = mountinfo.split(|&byte| byte == b'\n').filter_map(Mount::parse).collect();
    let by_id: HashMap<_, _> = all.iter().map(|mount| (mount.id, mount)).collect();
    let children = all.iter().filter(|mount| mount.id != mount.parent_id);
    let places: HashSet<_> = children.map(|mount| (mount.parent_id, &*mount.point)).collect();
    let has_one_on_top = |mount: &Mount| places.contains(&(mount.id, &*mount.point));
    let has_one_above = |mount: &Mount| {
        mount.point.ancestors().skip(1).any(|above| places.contains(&(mount.parent_id, above)))
    };
    let visible = all.iter().filter(|mount| !has_one_on_top(mount)).filter_map(|mount| {
        let ids = lineage(mount.id, |id| Some(by_id.get(&id)?.parent_id));
        let way: Vec<_> = ids.filter_map(|id| by_id.get(&id)).collect();
        let involves_fuse = way.iter().any(|mount| mount.involves_fuse);
        (!way.iter().any(|mount| has_one_above(mount)))
            .then(|| Mount { involves_fuse, ..mount.clone() })
    });
    visible.collect()
}

/// Spaces, tabs, newlines and backslashes come as `\040` and the like.
pub(super) fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (octal, rest) = piece.split_at(piece.len().min(3));
        path.extend(u8::from_str_radix(&String::from_utf8_lossy(octal), 8));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covered_mounts_are_left_out_and_odd_paths_kept() {
        let mounts = parse(
            b"1 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
              2 1 0:2 / /a rw - tmpfs under rw\n\
              3 2 0:3 / /a/b rw - tmpfs inside-under rw\n\
              4 2 0:4 / /a rw - tmpfs over rw\n\
              5 1 0:5 / /my\\040disk\xff ro - vfat  rw\n",
        );
        let sources: Vec<_> = mounts.iter().map(|mount| mount.source.to_str().unwrap()).collect();
        assert_eq!(sources, ["/dev/sda1", "over", ""]);
        assert_eq!(mounts[2].point.as_os_str().as_encoded_bytes(), b"/my disk\xff");
        assert!(mounts[2].is_read_only && !mounts[1].is_read_only);
    }

    #[test]
    fn a_mount_below_a_fuse_mount_involves_fuse() {
        let mounts = parse(
            b"1 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
              2 1 0:2 / /cloud rw - fuse.rclone remote rw\n\
              3 2 0:3 / /cloud/cache rw - tmpfs cache rw\n",
        );
        assert_eq!(Vec::from_iter(mounts.iter().map(|it| it.involves_fuse)), [false, true, true]);
    }
}

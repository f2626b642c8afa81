//! The mount table, read again only when the kernel says that it has changed.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use xtop_plugin_samurai::Error;

use super::proc::unreadable;

const MOUNTINFO: &str = "/proc/self/mountinfo";

pub(super) struct Mounts {
    file: File,
    list: Vec<Mount>,
}

#[derive(Clone, Debug)]
pub(super) struct Mount {
    id: u64,
    parent_id: u64,
    pub(super) device: u64,
    /// The part of the filesystem that shows at `point`.
    pub(super) root: PathBuf,
    pub(super) point: PathBuf,
    pub(super) kind: String,
    pub(super) source: PathBuf,
    /// The mount's and the filesystem's.
    options: String,
}

impl Mounts {
    pub(super) fn open() -> Result<Self, Error> {
        let file = File::open(MOUNTINFO).map_err(|error| unreadable(MOUNTINFO, error))?;
        Ok(Self { file, list: Vec::new() })
    }

    /// Without those that another mount covers.
    pub(super) fn current(&mut self) -> &[Mount] {
        let changed =
            poll(&mut [PollFd::new(&self.file, PollFlags::PRI)], Some(&Timespec::default()));
        if changed != Ok(0) || self.list.is_empty() {
            let mut text = Vec::new();
            let read = self.file.rewind().and_then(|()| self.file.read_to_end(&mut text));
            self.list = read.map(|_| parse(&text)).unwrap_or_default();
        }
        &self.list
    }

    pub(super) fn hides_processes(&mut self) -> bool {
        let proc = self
            .current()
            .iter()
            .find(|mount| mount.kind == "proc" && mount.point.as_os_str() == "/proc");
        proc.is_some_and(|proc| proc.options.contains("hidepid="))
            && !rustix::process::geteuid().is_root()
    }
}

impl Mount {
    pub(super) fn has_option(&self, option: &str) -> bool {
        self.options.split(',').any(|each| each == option)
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
            options: [text(options), text(more_options)].join(","),
        })
    }
}

pub(super) fn parse(mountinfo: &[u8]) -> Vec<Mount> {
    let all: Vec<_> = mountinfo.split(|&byte| byte == b'\n').filter_map(Mount::parse).collect();
    let by_id: std::collections::HashMap<_, _> =
        all.iter().map(|mount| (mount.id, mount)).collect();
    let places: std::collections::HashSet<_> = all
        .iter()
        .filter(|it| it.id != it.parent_id)
        .map(|mount| (mount.parent_id, &*mount.point))
        .collect();
    let has_one_on_top = |mount: &Mount| places.contains(&(mount.id, &*mount.point));
    let has_one_above = |mount: &&Mount| {
        mount.point.ancestors().skip(1).any(|above| places.contains(&(mount.parent_id, above)))
    };
    let is_visible = |mount: &&Mount| {
        let parent = |mount: &&Mount| {
            by_id.get(&mount.parent_id).copied().filter(|parent| parent.id != mount.id)
        };
        !has_one_on_top(mount)
            && !std::iter::successors(Some(*mount), parent)
                .take(all.len())
                .any(|it| has_one_above(&it))
    };
    all.iter().filter(is_visible).cloned().collect()
}

/// Spaces, tabs, newlines and backslashes come as `\040` and the like.
fn unescape(field: &[u8]) -> PathBuf {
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
        assert!(mounts[2].has_option("ro") && !mounts[1].has_option("ro"));
    }
}

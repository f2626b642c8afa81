//! The files that a process has mapped into memory.

use std::mem::replace;

use memchr::{memchr, memchr_iter};
use rustix::fs::makedev;
use rustix::io::Errno;
use xtop_plugin_samurai::Pid;

use crate::linux::inode::Inode;
use crate::linux::proc::Proc;
use xtop_plugin_samurai::machine::FileId;

/// A line of `maps` that names a file.
pub(super) struct Mapping<'a> {
    addresses: &'a str,
    /// With the filesystem's number, which on btrfs is not the one that `stat` gives.
    pub(super) id: FileId,
    pub(super) path: &'a [u8],
}

/// Each run of lines for one file counts once.
pub(super) fn mappings(maps: &[u8]) -> impl Iterator<Item = Mapping<'_>> {
    let mut last = None;
    let mut start = 0;
    let lines = memchr_iter(b'\n', maps).map(move |end| &maps[replace(&mut start, end + 1)..end]);
    let all = lines.filter_map(Mapping::parse);
    all.filter(move |mapping| last.replace(mapping.id) != Some(mapping.id))
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (head, path) = line.split_at(memchr(b'/', line)?);
        let mut fields = str::from_utf8(head).ok()?.split_ascii_whitespace();
        let (addresses, device, inode) = (fields.next()?, fields.nth(2)?, fields.next()?);
        let (major, minor) = device.split_once(':')?;
        let device =
            makedev(u32::from_str_radix(major, 16).ok()?, u32::from_str_radix(minor, 16).ok()?);
        Some(Self { addresses, id: FileId { device, number: inode.parse().ok()? }, path })
    }

    /// Only a privileged user may follow this link, whose name has no leading zeros.
    pub(super) fn inode(&self, proc: &Proc, task_id: Pid) -> Result<Inode, Errno> {
        let addresses: Vec<_> =
            self.addresses.split('-').map(|address| address.trim_start_matches('0')).collect();
        Inode::at(proc, &format!("{task_id}/map_files/{}", addresses.join("-")))
    }
}

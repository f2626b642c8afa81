//! What identifies a file.

use std::os::fd::AsFd;

use rustix::fs::{AtFlags, FileType, Mode, StatxFlags, makedev};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use xtop_plugin_samurai::machine::FileId;

/// `st_blocks` counts in these.
const BLOCK_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Inode {
    pub(super) id: FileId,
    mode: u32,
    pub(super) uid: u32,
    pub(super) gid: u32,
    pub(super) has_a_name: bool,
    bytes: u64,
}

impl Inode {
    /// Takes what the kernel has cached, so that a dead server is not asked.
    pub(super) fn at(
        folder: impl AsFd,
        path: impl rustix::path::Arg + Copy,
    ) -> Result<Self, Errno> {
        let flags = AtFlags::STATX_DONT_SYNC | AtFlags::EMPTY_PATH;
        match rustix::fs::statx(&folder, path, flags, StatxFlags::BASIC_STATS) {
            Ok(stat) => Ok(Self {
                id: FileId {
                    device: makedev(stat.stx_dev_major, stat.stx_dev_minor),
                    number: stat.stx_ino,
                },
                mode: stat.stx_mode.into(),
                uid: stat.stx_uid,
                gid: stat.stx_gid,
                has_a_name: stat.stx_nlink > 0,
                bytes: stat.stx_blocks.saturating_mul(BLOCK_BYTES),
            }),
            // Sandboxes that are older than `statx` refuse it.
            Err(Errno::NOSYS | Errno::PERM) => {
                let stat = rustix::fs::statat(folder, path, AtFlags::EMPTY_PATH)?;
                Ok(Self {
                    id: FileId { device: stat.st_dev, number: stat.st_ino },
                    mode: stat.st_mode,
                    uid: stat.st_uid,
                    gid: stat.st_gid,
                    has_a_name: stat.st_nlink > 0,
                    bytes: (stat.st_blocks as u64).saturating_mul(BLOCK_BYTES),
                })
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn kind(self) -> FileType {
        FileType::from_raw_mode(self.mode)
    }

    pub(super) fn allows(self, permission: Mode) -> bool {
        Mode::from_raw_mode(self.mode).contains(permission)
    }

    /// The space that it takes, if it is a regular file.
    pub(super) fn bytes(self) -> Option<u64> {
        (self.kind() == FileType::RegularFile).then_some(self.bytes)
    }
}

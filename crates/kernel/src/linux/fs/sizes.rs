//! How large and how full a filesystem is. Asking may hang.

use std::path::Path;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use xtop_plugin_samurai::machine::{Capacity, Sizes};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Statfs {
    block_bytes: u64,
    blocks: u64,
    free_blocks: u64,
    available_blocks: u64,
    inodes: u64,
    free_inodes: u64,
}

impl Statfs {
    pub(super) fn of(mount_point: &Path) -> Result<Self, Errno> {
        let stat = rustix::fs::statvfs(mount_point)?;
        Ok(Self {
            block_bytes: stat.f_frsize,
            blocks: stat.f_blocks,
            free_blocks: stat.f_bfree,
            available_blocks: stat.f_bavail,
            inodes: stat.f_files,
            free_inodes: stat.f_ffree,
        })
    }

    /// `None` for a filesystem that holds no data.
    pub(super) fn sizes(self) -> Option<Sizes> {
        let [total, free, available] = [self.blocks, self.free_blocks, self.available_blocks]
            .map(|blocks| blocks.saturating_mul(self.block_bytes));
        let inodes =
            Capacity { total: self.inodes, free: self.free_inodes, available: self.free_inodes };
        let inodes = (inodes.total > 0).then_some(inodes);
        (total > 0).then_some(Sizes { space: Capacity { total, free, available }, inodes })
    }
}

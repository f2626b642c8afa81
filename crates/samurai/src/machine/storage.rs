//! Filesystems and the disks under them.

use std::iter::Sum;

use serde::Serialize;

use super::gap::Observed;
use crate::{Pid, Text};

/// One filesystem, however often it is mounted.
#[derive(Clone, Debug)]
pub struct Filesystem {
    /// Where it is mounted.
    pub mount: Text,
    /// The device or server behind it.
    pub device: Text,
    /// Its type, such as `ext4`.
    pub kind: Text,
    /// Whether it can be written to.
    pub writability: Writability,
    /// How large and how full it is.
    pub sizes: Observed<Sizes>,
    /// The number of its [`Disk`], if it has one.
    pub disk: Option<u64>,
    /// A process that has it mounted, if the server's own mount namespace does not.
    pub mounted_by: Option<Pid>,
}

/// Whether a filesystem can be written to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writability {
    /// It can.
    Writable,
    /// It can, though not through any mount that is in view.
    MountedReadOnly,
    /// It is meant to be read-only.
    ReadOnly,
    /// The kernel has stopped writing to it because of an error.
    Failed,
}

/// How large and how full a filesystem is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sizes {
    /// Its bytes.
    pub space: Capacity,
    /// Its inodes, if it has a fixed number.
    pub inodes: Option<Capacity>,
}

/// An amount of bytes or inodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capacity {
    /// All there is.
    pub total: u64,
    /// What is not in use.
    pub free: u64,
    /// The part of `free` that ordinary users may take.
    pub available: u64,
}

impl Capacity {
    /// One of which nothing is reserved.
    pub fn with_used(used: u64, total: u64) -> Self {
        let free = total.saturating_sub(used);
        Self { total, free, available: free }
    }

    pub(crate) fn used(self) -> u64 {
        self.total.saturating_sub(self.free)
    }

    /// As `df` has it: rounded up, and without what is reserved for root.
    pub(crate) fn percent(self) -> u8 {
        let used = u128::from(self.used());
        (used * 100).div_ceil((used + u128::from(self.available)).max(1)) as u8
    }
}

impl Filesystem {
    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self.writability, Writability::ReadOnly | Writability::Failed)
    }

    /// The fuller of space and inodes. A read-only image is always full, which means nothing.
    pub(crate) fn fullness(&self) -> Observed<Option<u8>> {
        self.sizes.map(|Sizes { space, inodes }| {
            let fullest = space.percent().max(inodes.map_or(0, Capacity::percent));
            (self.writability != Writability::ReadOnly).then_some(fullest)
        })
    }
}

/// A block device's recent work.
#[derive(Clone, Debug)]
pub struct Disk {
    /// Its device number.
    pub number: u64,
    /// Its name, such as `sda`.
    pub name: Text,
    /// Its traffic.
    pub io: IoRate,
    /// The percentage of the time in which it was working.
    pub busy: f64,
}

/// Recent storage traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct IoRate {
    /// From storage.
    pub read_bytes_per_sec: u64,
    /// To storage.
    pub write_bytes_per_sec: u64,
}

impl IoRate {
    pub(crate) fn total(self) -> u64 {
        self.read_bytes_per_sec.saturating_add(self.write_bytes_per_sec)
    }
}

impl Sum for IoRate {
    fn sum<I: Iterator<Item = Self>>(rates: I) -> Self {
        rates.fold(Self::default(), |sum, rate| Self {
            read_bytes_per_sec: sum.read_bytes_per_sec.saturating_add(rate.read_bytes_per_sec),
            write_bytes_per_sec: sum.write_bytes_per_sec.saturating_add(rate.write_bytes_per_sec),
        })
    }
}

/// What is left on a local filesystem. It is cheap enough for every sample.
#[derive(Clone, Debug)]
pub struct FreeSpace {
    /// Where it is mounted.
    pub mount: Text,
    /// Its number.
    pub device: u64,
    /// The bytes that an ordinary user may still take.
    pub available: u64,
}

/// The one among `mounts` that `path` leads into.
pub(crate) fn mount_above<'a, Mount>(
    path: &str,
    mounts: impl IntoIterator<Item = &'a Mount>,
    point: fn(&Mount) -> &Text,
) -> Option<&'a Mount> {
    let is_above = |mount: &&Mount| std::path::Path::new(path).starts_with(&**point(mount));
    mounts.into_iter().filter(is_above).max_by_key(|mount| point(mount).len())
}

//! Filesystems, fullest first.

use std::cmp::Reverse;

use serde::Serialize;

use super::keep_first;
use crate::machine::{Capacity, IoRate};
use crate::units::tenths;
use crate::{Error, Machine, Text};

const MAX_ROWS: usize = 50;
/// Read-only images, of which a desktop can have dozens, are shown only within this many rows.
const USUAL_ROWS: usize = 14;

#[derive(Serialize)]
pub(crate) struct Disk {
    mount: Text,
    device: Text,
    #[serde(rename = "type")]
    kind: Text,
    used_pct: Option<u8>,
    total_bytes: Option<u64>,
    used_bytes: Option<u64>,
    available_bytes: Option<u64>,
    inodes_pct: Option<u8>,
    inodes_total: Option<u64>,
    inodes_used: Option<u64>,
    read_only: bool,
    #[serde(flatten)]
    io: Option<IoRate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    busy_pct: Option<f64>,
}

pub(crate) fn disks(
    machine: &mut impl Machine,
    notes: &mut Vec<String>,
) -> Result<Vec<Disk>, Error> {
    let mut filesystems = machine.filesystems(true)?;
    filesystems.sort_by_key(|filesystem| (filesystem.read_only, Reverse(filesystem.fullness())));
    let writable = filesystems.partition_point(|filesystem| !filesystem.read_only);
    keep_first(&mut filesystems, writable.clamp(USUAL_ROWS, MAX_ROWS), "filesystems", notes);
    let rows = filesystems.into_iter().map(|filesystem| Disk {
        mount: filesystem.mount.cut(256),
        device: filesystem.device.brief(),
        kind: filesystem.kind.brief(),
        used_pct: filesystem.space.map(Capacity::percent),
        total_bytes: filesystem.space.map(|space| space.total),
        used_bytes: filesystem.space.map(Capacity::used),
        available_bytes: filesystem.space.map(|space| space.available),
        inodes_pct: filesystem.inodes.map(Capacity::percent),
        inodes_total: filesystem.inodes.map(|inodes| inodes.total),
        inodes_used: filesystem.inodes.map(Capacity::used),
        read_only: filesystem.read_only,
        io: filesystem.io,
        busy_pct: filesystem.busy.map(tenths),
    });
    Ok(rows.collect())
}

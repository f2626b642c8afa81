//! Filesystems, fullest first.

use std::cmp::Reverse;

use serde::Serialize;

use super::frame::{NoArgs, Spec};
use crate::machine::{Capacity, Disk, Filesystem, IoRate, Writability};
use crate::reading::Reading;
use crate::state::State;
use crate::units::tenths;
use crate::{Error, OrderBy, Pid, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::DISKS_USAGE, "Disk usage").described(
    "Which disk is full? Space, inodes and I/O rates of each filesystem, fullest first.",
);

const MAX_ROWS: usize = 50;
/// Read-only images, of which a desktop can have dozens, are shown only within this many rows.
const USUAL_ROWS: usize = 14;

#[derive(Serialize)]
pub(super) struct Row {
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
    /// A process that has it mounted, if the server's own mount namespace does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    mount_namespace_of_pid: Option<Pid>,
}

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Vec<Row>, Error> {
    let thresholds = state.thresholds();
    let disks = reading.disks().noted(reading).map_or(&[][..], |disks| disks);
    let filesystems = reading.filesystems().required()?.iter();
    let mut filesystems: Vec<_> =
        filesystems.filter(|it| it.is_worth_listing(thresholds)).collect();
    let is_image = |filesystem: &Filesystem| filesystem.writability == Writability::ReadOnly;
    filesystems
        .order_by_key(|it| (is_image(it), Reverse(it.fullness().noted_for(&it.mount, reading))));
    let writable = filesystems.partition_point(|filesystem| !is_image(filesystem));
    reading.keep_first(&mut filesystems, writable.clamp(USUAL_ROWS, MAX_ROWS), "filesystems");
    Ok(filesystems.into_iter().map(|filesystem| Row::new(filesystem, disks, reading)).collect())
}

impl Row {
    fn new(filesystem: &Filesystem, disks: &[Disk], reading: &Reading) -> Self {
        let sizes = filesystem.sizes.noted_for(&filesystem.mount, reading);
        let (space, inodes) = (sizes.map(|it| it.space), sizes.and_then(|it| it.inodes));
        let disk = disks.iter().find(|disk| Some(disk.number) == filesystem.disk);
        Self {
            mount: filesystem.mount.cut(256),
            device: filesystem.device.brief(),
            kind: filesystem.kind.brief(),
            used_pct: space.map(Capacity::percent),
            total_bytes: space.map(|space| space.total),
            used_bytes: space.map(Capacity::used),
            available_bytes: space.map(|space| space.available),
            inodes_pct: inodes.map(Capacity::percent),
            inodes_total: inodes.map(|inodes| inodes.total),
            inodes_used: inodes.map(Capacity::used),
            read_only: filesystem.is_read_only(),
            io: disk.map(|disk| disk.io),
            busy_pct: disk.map(|disk| tenths(disk.busy)),
            mount_namespace_of_pid: filesystem.mounted_by,
        }
    }
}

//! Who keeps a file in use.

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Kind, Spec};
use super::rows::{OrUnknown, in_turns, user};
use crate::analysis::managers::Managers;
use crate::analysis::rank;
use crate::machine::{Detail, Holding, KernelUse, Lock, OpenFiles};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, OrderBy, Pid, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::FILE_HOLDERS, "File holders")
    .described(
        "Who has a file, socket, or anything under a folder, open, locked, mapped or as working directory? \
         Without path: deleted files that still take space.",
    )
    .taking(&[Argument::optional("path", Kind::Path, "Absolute path")])
    .thorough();

const MAX_ROWS: usize = OpenFiles::USES_PER_HOLDER;

#[derive(Deserialize)]
pub(super) struct Args {
    path: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Holders {
    path: Option<Text>,
    processes: usize,
    /// What closing the deleted files would free.
    deleted_bytes: u64,
    holders: Vec<Holder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    held_by_kernel: Vec<KernelUse>,
}

#[derive(Serialize)]
struct Holder {
    pid: Pid,
    name: Text,
    user: OrUnknown,
    how: Holding,
    /// Whether it is open for writing.
    writing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    lock: Option<Lock>,
    deleted: bool,
    size_bytes: Option<u64>,
    path: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_by: Option<Text>,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Holders, Error> {
    let OpenFiles { path, deleted_bytes, holders, mut by_kernel } =
        reading.open_files(args.path.as_deref())?;
    reading.keep_first(&mut by_kernel, MAX_ROWS, "files that the kernel holds");
    if by_kernel.iter().any(|file| file.deleted) {
        reading.note("deleted_bytes leaves out the files that the kernel holds.");
    }
    let uses = holders.iter().flat_map(|holder| holder.uses.iter().map(|it| (holder.pid, it)));
    let mut uses: Vec<_> = uses.collect();
    uses.order_by_key(|(pid, it)| (it.lock.is_none(), it.holding.rank(it.bytes), *pid));
    // For a path the question is who holds it. For deleted files it is what takes the most space.
    let shown = in_turns(uses, |(pid, _)| path.is_some().then_some(*pid), MAX_ROWS);
    reading.note_cut(shown.len(), holders.iter().map(|it| it.count).sum(), "uses of files");

    let processes =
        reading.processes_among(shown.iter().map(|(pid, _)| *pid), &[Detail::Program])?;
    let managers = Managers::of(processes.iter().map(|process| process.pid), reading);
    let rows = shown.into_iter().filter_map(|(pid, file)| {
        let process = rank::find(&processes, pid)?;
        Some(Holder {
            pid,
            name: process.name.brief(),
            user: user(process, reading),
            how: file.holding,
            writing: file.writes,
            lock: file.lock,
            managed_by: managers.name(pid),
            deleted: file.deleted,
            size_bytes: file.bytes,
            path: file.path.cut(300),
        })
    });
    Ok(Holders {
        holders: rows.collect(),
        path,
        processes: holders.len(),
        deleted_bytes,
        held_by_kernel: by_kernel,
    })
}

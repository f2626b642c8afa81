//! Who keeps a file in use.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{OrUnknown, keep_first};
use crate::machine::{Detail, FileUse, Holding, Scope};
use crate::{Error, Machine, Pid, Text};

const MAX_ROWS: usize = 25;

#[derive(Serialize)]
pub(crate) struct Holders {
    path: Option<Text>,
    processes: usize,
    /// What closing the deleted files would free.
    deleted_bytes: u64,
    holders: Vec<Holder>,
}

#[derive(Serialize)]
struct Holder {
    pid: Pid,
    name: Text,
    user: OrUnknown,
    how: Holding,
    deleted: bool,
    size_bytes: Option<u64>,
    path: Text,
}

pub(crate) fn holders(
    machine: &mut impl Machine,
    path: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Holders, Error> {
    let found = machine.open_files(path)?;
    let mut uses = found.uses;
    uses.sort_by_key(|it| {
        (it.holding == Holding::Mapped, Reverse(it.file.bytes), it.pid, it.holding)
    });
    let mut seen = HashSet::new();
    uses.retain(|it| seen.insert((it.pid, it.file.id)));

    let deleted = uses.iter().filter(|it| it.file.deleted);
    let sizes: HashMap<_, _> =
        deleted.filter_map(|it| Some((it.file.id, it.file.bytes?))).collect();

    // Every process gets a row before any gets a second, so that one busy holder hides no other.
    let mut rows_of = HashMap::<Pid, usize>::new();
    let mut in_turn =
        |it: FileUse| (*rows_of.entry(it.pid).and_modify(|rows| *rows += 1).or_default(), it);
    let mut rows: Vec<_> = uses.into_iter().map(&mut in_turn).collect();
    if path.is_some() {
        rows.sort_by_key(|(turn, _)| *turn);
    }
    keep_first(&mut rows, MAX_ROWS, "uses of files", notes);

    let pids: Vec<_> = rows.iter().map(|(_, it)| it.pid).collect();
    machine.read(Scope::Only(&pids), &[Detail::Program])?;
    let holders = rows.into_iter().filter_map(|(_, FileUse { pid, holding, file })| {
        let program = &machine.process(pid)?.program;
        Some(Holder {
            pid,
            name: program.name.brief(),
            user: OrUnknown::cut(program.user.as_ref(), 64),
            how: holding,
            deleted: file.deleted,
            size_bytes: file.bytes,
            path: file.path.cut(300),
        })
    });
    Ok(Holders {
        path: found.path,
        processes: rows_of.len(),
        deleted_bytes: sizes.values().sum(),
        holders: holders.collect(),
    })
}

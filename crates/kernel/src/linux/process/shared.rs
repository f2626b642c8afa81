//! What others can change while a process sleeps, checked once for all that share it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use xtop_plugin_samurai::{Pid, RawText};

use super::entry::Entry;
use super::namespaces::NamespaceId;
use super::parts::Parts;
use super::texts::Groups;
use crate::linux::access::Access;
use crate::linux::cgroup;

/// The groups of fewer processes are read sooner one process at a time.
const MANY_MEMBERS: usize = 64;

/// An executable's path, and where it has that.
type Executable<'a> = (NamespaceId, &'a RawText);

/// Processes that had one executable at the last check see it renamed or deleted together. So one
/// witness is read for each, and the others only if its path has changed.
pub(super) struct Witnesses {
    /// In pid order, each with the path that it had.
    witnesses: Vec<(Pid, NamespaceId, RawText)>,
}

impl Witnesses {
    pub(super) fn among(entries: &[Entry]) -> Self {
        let (mut last, mut seen) = (None, HashSet::new());
        let all = entries.iter().filter_map(|it| Some((it.pid(), checked_executable(it)?)));
        // Neighbours are often workers of one program, which then need only one look-up.
        let firsts = all.filter(|&(_, it)| last.replace(it) != Some(it) && seen.insert(it));
        let witnesses = firsts.map(|(pid, (place, path))| (pid, place, path.clone()));
        Self { witnesses: witnesses.collect() }
    }

    pub(super) fn include(&self, entry: &Entry) -> bool {
        self.witnesses.binary_search_by_key(&entry.pid(), |(pid, ..)| *pid).is_ok()
    }

    /// Once the witnesses are read, has the executables that they confirm count as read too.
    pub(super) fn confirm(&self, entries: &mut [Entry], reading: u32) {
        let has_now = |pid, executable| {
            let index = entries.binary_search_by_key(&pid, Entry::pid);
            index.is_ok_and(|index| checked_executable(&entries[index]) == Some(executable))
        };
        let changed = self.witnesses.iter().map(|(pid, place, path)| (*pid, (*place, path)));
        let changed = Vec::from_iter(changed.filter(|&(pid, it)| !has_now(pid, it)).map(|it| it.1));
        for entry in entries.iter_mut().filter(|entry| entry.has(Parts::CHECKED_EXE)) {
            if changed.is_empty()
                || checked_executable(entry).is_none_or(|it| !changed.contains(&it))
            {
                entry.mark_fresh(Parts::EXE, reading);
            }
        }
    }
}

/// `None` as well if it has none or that is hidden, which only its own running can change.
fn checked_executable(entry: &Entry) -> Option<Executable<'_>> {
    entry.has(Parts::CHECKED_EXE).then_some(())?;
    let path = entry.counted.process.program.as_ref().and_then(|it| it.exe.as_ref());
    let path = path.ignoring_gap()?.as_ref()?;
    Some((entry.namespaces.mount.ignoring_gap()?, path))
}

/// Enough of the processes whose groups are not known to show which groups are large.
pub(super) fn sample_without_groups(entries: &[Entry]) -> Vec<usize> {
    let unread = (0..entries.len()).filter(|&index| entries[index].groups.is_none());
    unread.step_by(MANY_MEMBERS / 2).collect()
}

/// A group's own list of its members gives the groups of thousands of them in one read.
pub(super) fn assign_large_groups(entries: &mut [Entry], access: &mut Access, reading: u32) {
    let mut candidates = HashMap::new();
    // No list has a zombie.
    let living = entries.iter().filter(|it| !it.counted.process.is_zombie);
    for (witness, groups) in living.filter_map(|it| Some((it.pid(), it.groups.as_ref()?))) {
        let new = || Candidate { groups: groups.clone(), witness, known_members: 0 };
        candidates.entry(Arc::as_ptr(groups)).or_insert_with(new).known_members += 1;
    }
    let known: usize = candidates.values().map(|it| it.known_members).sum();
    for Candidate { groups, witness, known_members } in candidates.into_values() {
        let is_large = known_members * entries.len() / known >= MANY_MEMBERS;
        let members = is_large.then(|| cgroup::members(access, &groups.file)).flatten();
        for pid in members.filter(|it| it.binary_search(&witness).is_ok()).unwrap_or_default() {
            if let Ok(index) = entries.binary_search_by_key(&pid, Entry::pid) {
                entries[index].assign_groups(&groups, reading);
            }
        }
    }
}

/// Groups that some processes were in when they were last read.
struct Candidate {
    groups: Arc<Groups>,
    /// One of them. A list that lacks it may be another group's, as across cgroup namespaces.
    witness: Pid,
    known_members: usize,
}

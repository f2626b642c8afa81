//! Locks on files. `proc_locks(5)` has the format.
//!
//! Reading `/proc/locks` takes 15 ms and holds up all locking meanwhile, so it is read only if
//! somebody may be waiting. Inside a container it also leaves out each lock whose taker has exited,
//! which is how a shell script holds one. The descriptors' `fdinfo` has those.

use std::collections::{BTreeMap, HashSet};

use xtop_plugin_samurai::machine::{
    FileId, Gap, HeldLock, Hint, Lock, LockKind, LockState, LockWait, Partial, Scope, Source,
};
use xtop_plugin_samurai::{OrderBy, Pid, Text};

use crate::linux::access::Access;
use crate::linux::proc::Proc;
use crate::linux::process::{Descriptor, Member, Table, Waiter, each_descriptor, scan};
use crate::probe::Subject;

/// A line of `/proc/locks`, or of `fdinfo`.
#[derive(Clone, Copy)]
struct Line {
    /// A waiter has that of the lock that it waits for.
    number: u64,
    lock: Lock,
    /// The process that asked for it, if that is in view. An OFD lock has none.
    pid: Option<Pid>,
    /// Its device is left out, because on btrfs and overlays it is not the one that `stat` gives.
    inode: u64,
}

/// A process's wait for a lock on one file.
#[derive(Clone)]
pub(super) struct Waiting {
    pub(super) pid: Pid,
    pub(super) lock: Lock,
    /// `None` if its descriptors are hidden.
    pub(super) file: Option<(FileId, Text)>,
    /// The lock that is in its way, if `/proc/locks` has that.
    obstacle: Option<Line>,
    runs: u64,
}

impl Line {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace().peekable();
        let number = words.next()?.trim_end_matches(':').parse().ok()?;
        let state = words.next_if_eq(&"->").map_or(LockState::Holding, |_| LockState::Waiting);
        let kind = match words.next()? {
            "FLOCK" => LockKind::Flock,
            "OFDLCK" => LockKind::Ofd,
            "LEASE" | "DELEG" => LockKind::Lease,
            _ => LockKind::Posix,
        };
        let lock = Lock { state, kind: Some(kind), exclusive: Some(words.nth(1)? == "WRITE") };
        let pid = words.next()?.parse().ok().filter(|&pid| pid > 0);
        Some(Self { number, lock, pid, inode: words.next()?.rsplit(':').next()?.parse().ok()? })
    }
}

/// The lock that is held through a descriptor, going by its `fdinfo`.
pub(super) fn held(info: &str) -> Option<Lock> {
    let locks = info.lines().filter_map(|line| Line::parse(line.strip_prefix("lock:")?));
    locks.map(|line| line.lock).max_by_key(|lock| lock.exclusive)
}

pub(in crate::linux) fn held_locks(
    access: &mut Access,
    table: &mut Table,
    pid: Pid,
) -> Result<Vec<HeldLock>, Gap> {
    let Some(member) = table.members_in(access, Scope::Only(&[pid]))?.found.pop() else {
        return Ok(Vec::new());
    };
    access.of_process(pid, Source::Locks, move |proc| {
        let mut locks = BTreeMap::new();
        each_descriptor(proc, member.tasks, |descriptor| {
            let is_file = descriptor.link.starts_with(b"/") && descriptor.link != b"/dev/null";
            let lock = is_file.then(|| held(&descriptor.info(proc).ok()?)).flatten();
            locks.extend(lock.map(|lock| (Text::new(descriptor.link), lock)));
            Ok(())
        })?;
        let mut locks =
            Vec::from_iter(locks.into_iter().map(|(path, lock)| HeldLock { path, lock }));
        locks.order_by_key(|held| held.lock.exclusive != Some(true));
        Ok(locks)
    })
}

pub(super) fn waiting(
    access: &mut Access,
    table: &mut Table,
    scope: Scope,
) -> Result<Partial<Vec<Waiting>>, Gap> {
    let Partial { found: members, mut gaps } = table.hinted(access, scope, Hint::WaitsForLock)?;
    if members.is_empty() {
        return Ok(Partial { found: Vec::new(), gaps });
    }
    let text = access.machine_file("locks").map_err(|cause| Source::Locks.gap(cause))?;
    let lines = Vec::from_iter(text.lines().filter_map(Line::parse));
    let looked = scan(access, &members, Subject::Descriptors, move |proc, member| {
        Ok(waits_of(proc, member, &lines))
    });
    let found = looked
        .into_iter()
        .filter_map(|(member, waits)| member.or_gap(waits, Source::Locks, &mut gaps));
    Ok(Partial { found: found.flatten().collect(), gaps })
}

fn waits_of(proc: &Proc, member: Member, lines: &[Line]) -> Vec<Waiting> {
    let pid = member.pid;
    let threads =
        proc.threads(pid).unwrap_or_default().into_iter().map(|tid| Waiter { proc, pid, tid });
    // Where `wchan` is hidden, any thread may be the one.
    let threads = Vec::from_iter(
        threads.map(|it| (it, it.waits_for_a_lock())).filter(|(_, waits)| *waits != Some(false)),
    );
    let is_seen = threads.iter().any(|(_, waits)| waits.is_some());
    let runs = threads
        .iter()
        .filter(|(_, waits)| waits.is_some() == is_seen)
        .map(|(it, _)| it.runs())
        .sum();
    let file =
        |descriptor: &Descriptor| Some((descriptor.inode().ok()?.id, Text::new(descriptor.link)));
    let listed =
        lines.iter().filter(|line| line.lock.state == LockState::Waiting && line.pid == Some(pid));
    let mut waits = Vec::from_iter(listed.map(|line| {
        let mut found = None;
        // Without its descriptors, the wait is known and only the path is not.
        let _ = each_descriptor(proc, member.tasks, |descriptor| {
            let is_locked =
                |(id, _): &(FileId, _)| id.number == line.inode && descriptor.channel().is_none();
            found = found.take().or_else(|| file(&descriptor).filter(is_locked));
            Ok(())
        });
        let obstacle = lines.iter().find(|other| other.number == line.number).copied();
        Waiting { pid, lock: line.lock, file: found, obstacle, runs }
    }));
    if waits.is_empty() {
        let numbers =
            threads.iter().filter(|(_, waits)| waits.is_some()).map(|(it, _)| it.descriptor());
        waits.extend(numbers.map(|number| Waiting {
            pid,
            lock: Lock { state: LockState::Waiting, kind: None, exclusive: None },
            file: number.and_then(|it| {
                Descriptor::visit(proc, member.tasks.first, it, |it| file(&it)).ok()?
            }),
            obstacle: None,
            runs,
        }));
    }
    waits
}

pub(in crate::linux) fn lock_waits(
    access: &mut Access,
    table: &mut Table,
    scope: Scope,
) -> Result<Partial<Vec<LockWait>>, Gap> {
    let Partial { found: waits, mut gaps } = waiting(access, table, scope)?;
    // A POSIX lock stays with its taker. The others go wherever the open file is inherited.
    let owner =
        |wait: &Waiting| wait.obstacle.filter(|it| it.lock.kind == Some(LockKind::Posix))?.pid;
    let inherited = waits.iter().filter(|wait| owner(wait).is_none());
    let files: HashSet<_> = inherited.filter_map(|wait| Some(wait.file.as_ref()?.0)).collect();
    let holders = holders(access, table, files)?.merge_into(&mut gaps);
    let waits = waits.iter().map(|wait| {
        let (id, path) = wait.file.clone().unzip();
        let found = holders.iter().filter(|(_, file)| Some(*file) == id && owner(wait).is_none());
        let mut holders = Vec::from_iter(found.map(|(pid, _)| *pid));
        if holders.len() > 1 {
            holders.retain(|&pid| pid != wait.pid);
        }
        holders.extend(wait.obstacle.and_then(|it| it.pid).filter(|_| holders.is_empty()));
        LockWait { waiter: wait.pid, path, holders, runs: wait.runs }
    });
    Ok(Partial { found: waits.collect(), gaps })
}

/// Each process that holds a lock on one of `files`, with that file.
fn holders(
    access: &mut Access,
    table: &mut Table,
    files: HashSet<FileId>,
) -> Result<Partial<Vec<(Pid, FileId)>>, Gap> {
    if files.is_empty() {
        return Ok(Partial::default());
    }
    let Partial { found: members, mut gaps } = table.members_in(access, Scope::All)?;
    let looked = scan(access, &members, Subject::Descriptors, move |proc, member| {
        let mut locked = HashSet::new();
        each_descriptor(proc, member.tasks, |descriptor| {
            let id = descriptor
                .link
                .starts_with(b"/")
                .then(|| descriptor.inode().ok())
                .flatten()
                .map(|it| it.id);
            locked.extend(id.filter(|id| {
                files.contains(id) && descriptor.info(proc).is_ok_and(|info| held(&info).is_some())
            }));
            Ok(())
        })?;
        Ok(Vec::from_iter(locked.into_iter().map(|id| (member.pid, id))))
    });
    let found = looked
        .into_iter()
        .filter_map(|(member, it)| member.or_gap(it, Source::Descriptors, &mut gaps));
    Ok(Partial { found: found.flatten().collect(), gaps })
}

//! Which processes may use which files, so that a question searches only those.
//!
//! A process that has not run has opened and closed nothing, but others can rename or delete its
//! files. That shows in any process that has the file, so each is checked through one witness.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{DELETED, FileId, Holding};
use xtop_plugin_samurai::{Pid, lock};

use super::uses::{Skipped, Use, each_use, is_file};
use crate::linux::access::Access;
use crate::linux::proc::Proc;
use crate::linux::process::{Member, NamespaceId, scan};
use crate::probe::Subject;

/// A process with more is not remembered, and is searched for every question.
const MAX_USES: usize = 2048;
/// The table has had every process read again by then, so that nothing here would be of use.
const KEPT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(in crate::linux) struct FileIndex {
    uses: HashMap<Pid, Uses>,
    pool: Arc<Pool>,
    used_at: Duration,
    /// Working directories and roots are read only once a question has needed them.
    has_folders: bool,
}

/// Each file once, however many processes use it.
type Pool = Mutex<HashSet<Arc<KnownFile>>>;

/// Those of one process.
struct Uses {
    files: Box<[Arc<KnownFile>]>,
    /// In rising order, the numbers of its sockets, pipes and the like.
    pathless: Box<[u32]>,
}

/// A file under one path, as it was at the last question.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct KnownFile {
    pub(super) link: Box<[u8]>,
    /// `None` on a dead mount, and for an executable, whose mapping has it.
    pub(super) id: Option<FileId>,
    pub(super) namespace: Option<NamespaceId>,
}

impl FileIndex {
    pub(in crate::linux) fn expire(&mut self, now: Duration) {
        if now >= self.used_at + KEPT && !self.uses.is_empty() {
            *self = Self::default();
        }
    }

    /// `users` are all processes, each with whether it has run since the last call.
    pub(super) fn refresh(
        &mut self,
        access: &mut Access,
        users: &[(Member, bool)],
        with_folders: bool,
    ) {
        if with_folders && !self.has_folders {
            *self = Self { has_folders: true, ..Self::default() };
        }
        self.used_at = access.clocks.uptime();
        let mut earlier = std::mem::take(&mut self.uses);
        let idle = users.iter().filter(|(_, has_run)| !has_run);
        self.uses = idle.filter_map(|(member, _)| earlier.remove_entry(&member.pid)).collect();
        drop(earlier);

        let members = || users.iter().map(|(member, _)| *member);
        let moved = self.moved_files(access, members());
        if !moved.is_empty() {
            self.uses.retain(|_, uses| uses.files.iter().all(|file| !moved.contains(file)));
        }
        let unknown = Vec::from_iter(members().filter(|it| !self.uses.contains_key(&it.pid)));
        self.read(access, &unknown);
        lock(&self.pool).retain(|file| Arc::strong_count(file) > 1);
    }

    /// Tells whether a process uses a file that passes `test`. One whose files are not known may.
    pub(super) fn users_of(&self, test: impl Fn(&KnownFile) -> bool) -> impl Fn(Pid) -> bool {
        let passing: HashSet<_> =
            lock(&self.pool).iter().filter(|file| test(file)).map(Arc::as_ptr).collect();
        let passes = move |file: &Arc<KnownFile>| passing.contains(&Arc::as_ptr(file));
        move |pid| self.uses.get(&pid).is_none_or(|uses| uses.files.iter().any(&passes))
    }

    pub(super) fn pathless_descriptors(&self, pid: Pid) -> Option<&[u32]> {
        Some(&self.uses.get(&pid)?.pathless)
    }

    fn files_of(&self, pid: Pid) -> impl Iterator<Item = &Arc<KnownFile>> {
        self.uses.get(&pid).into_iter().flat_map(|uses| &uses.files)
    }

    /// Reads a witness for each remembered file, and gives those that are no longer as they were.
    fn moved_files(
        &mut self,
        access: &mut Access,
        members: impl Iterator<Item = Member>,
    ) -> HashSet<Arc<KnownFile>> {
        let (mut witnessed, mut before) = (HashSet::new(), Vec::new());
        for member in members {
            let files = self.files_of(member.pid);
            if files.filter(|file| witnessed.insert(Arc::as_ptr(file))).count() > 0 {
                before.extend(self.uses.remove(&member.pid).map(|uses| (member, uses.files)));
            }
        }
        self.read(access, &Vec::from_iter(before.iter().map(|(member, _)| *member)));
        let changed = before.iter().flat_map(|(member, files)| {
            let now: HashSet<_> = self.files_of(member.pid).map(Arc::as_ptr).collect();
            files.iter().filter(move |file| !now.contains(&Arc::as_ptr(file)))
        });
        changed.cloned().collect()
    }

    /// A process that cannot be read is left out. The search of it then gives the reason.
    fn read(&mut self, access: &mut Access, members: &[Member]) {
        let pool = self.pool.clone();
        let skipped = Skipped { folders: !self.has_folders, ..Skipped::default() };
        let read = scan(access, members, Subject::AddressSpace, move |proc, member| {
            Uses::read(proc, member, skipped, &pool)
        });
        self.uses.extend(read.into_iter().filter_map(|(it, uses)| Some((it.pid, uses.ok()?))));
    }
}

impl Uses {
    fn read(proc: &Proc, member: Member, skipped: Skipped, pool: &Pool) -> Result<Self, Errno> {
        let (mut files, mut pathless, mut uses) = (Vec::new(), Vec::new(), 0);
        each_use(proc, member, skipped, |used| {
            uses += 1;
            let (link, id) = match &used {
                _ if uses > MAX_USES => return Err(Errno::TOOBIG),
                Use::Open(it) if !is_file(it.link) => {
                    pathless.extend((it.task_id == member.tasks.first).then_some(it.number));
                    return Ok(());
                }
                // The standard streams are mostly copies of one descriptor.
                Use::Open(it) if it.number <= 2 && repeats(it.link, &files) => return Ok(()),
                Use::Open(descriptor) => (descriptor.link, descriptor.inode().ok().map(|it| it.id)),
                Use::Link(link) if link.holding == Holding::Executable => (link.target, None),
                Use::Link(link) => (link.target, link.inode(proc).ok().map(|inode| inode.id)),
                Use::Mapped(mapping) => (mapping.path, Some(mapping.id)),
            };
            let file = KnownFile { link: link.into(), id, namespace: member.mount_namespace() };
            files.extend(Some(file).filter(|file| is_file(link) && files.last() != Some(file)));
            Ok(())
        })?;
        let mut pool = lock(pool);
        let pooled = files.into_iter().map(|file| match pool.get(&file) {
            Some(known) => known.clone(),
            None => {
                let new = Arc::new(file);
                pool.insert(new.clone());
                new
            }
        });
        Ok(Self { files: pooled.collect(), pathless: pathless.into() })
    }
}

/// Whether `link` leads to the last of `files`. Deleted files can share a path.
fn repeats(link: &[u8], files: &[KnownFile]) -> bool {
    files.last().is_some_and(|last| *last.link == *link) && !link.ends_with(DELETED.as_bytes())
}

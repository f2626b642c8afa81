//! The search through one process for the files that a query asks for.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::OFlags;
use rustix::io::Errno;
use xtop_plugin_samurai::machine::{
    DELETED, FileHolder, FileId, FileUse, Holding, Lock, OpenFiles,
};
use xtop_plugin_samurai::{OrderBy, Pid, Text, lock};

use super::index::KnownFile;
use super::locks::{self, Waiting};
use super::mappings::Mapping;
use super::socket_files::SocketUses;
use super::target::Target;
use super::uses::{Skipped, Use, each_use, is_file};
use crate::linux::fields::words_after;
use crate::linux::inode::Inode;
use crate::linux::proc::{Proc, is_absent};
use crate::linux::process::{Channel, Descriptor, Member, NamespaceId};

/// What is looked for. Without a target, that is every deleted file.
#[derive(Default)]
pub(super) struct Query {
    pub(super) target: Option<Target>,
    pub(super) sockets: SocketUses,
    pub(super) lock_waits: Vec<Waiting>,
    /// By process, the descriptors that are known not to match.
    pub(super) skipped: HashMap<Pid, Box<[u32]>>,
    /// The sizes of the deleted files that have been found.
    pub(super) deleted: Mutex<HashMap<FileId, u64>>,
}

/// One process's matching files, of which only the few that rank first are kept.
struct Search<'a> {
    query: &'a Query,
    member: Member,
    seen: HashMap<FileId, Rights>,
    best: Vec<Found>,
    sockets: BTreeMap<&'a Text, Holding>,
}

struct Found {
    holding: Holding,
    path: Vec<u8>,
    deleted: bool,
    bytes: Option<u64>,
    id: FileId,
}

/// What a process's descriptors for one file allow.
#[derive(Clone, Copy, Default)]
struct Rights {
    writes: bool,
    lock: Option<Lock>,
}

impl Query {
    pub(super) fn holder(
        &self,
        proc: &Proc,
        member: Member,
        with_mappings: bool,
    ) -> Result<FileHolder, Errno> {
        let (seen, best, sockets) = Default::default();
        let mut search = Search { query: self, member, seen, best, sockets };
        let descriptors = self.skipped.get(&member.pid).map_or(&[][..], |numbers| numbers);
        each_use(
            proc,
            member,
            Skipped { descriptors, mappings: !with_mappings, folders: !self.needs_folders() },
            |used| match used {
                Use::Open(descriptor) => search.descriptor(proc, &descriptor),
                Use::Link(link) => {
                    search.file(link.holding, link.target, || link.inode(proc)).map(drop)
                }
                Use::Mapped(mapping) => {
                    search.mapping(proc, &mapping);
                    Ok(())
                }
            },
        )?;
        Ok(search.into_holder())
    }

    /// Whether a working directory or a root can match.
    pub(super) fn needs_folders(&self) -> bool {
        self.target.as_ref().and_then(Target::single_file).is_none()
    }

    /// Whether a process that uses `file` is worth searching.
    pub(super) fn may_match(&self, file: &KnownFile) -> bool {
        let target = self.target.as_ref();
        let ids = [Target::single_file, Target::id_in_filesystem].map(|id| target.and_then(id));
        file.id.is_some() && ids.contains(&file.id) || self.has_path(&file.link, file.namespace)
    }

    fn has_path(&self, link: &[u8], namespace: Option<NamespaceId>) -> bool {
        let former = link.strip_suffix(DELETED.as_bytes());
        let Some(target) = &self.target else { return former.is_some() };
        let aliases = target.aliases_in(namespace);
        let mut paths = [Some(link), former].into_iter().flatten();
        paths.any(|path| aliases.include(Path::new(OsStr::from_bytes(path))))
    }
}

impl Search<'_> {
    fn descriptor(&mut self, proc: &Proc, descriptor: &Descriptor) -> Result<(), Errno> {
        if let Some(Channel::Socket(inode)) = descriptor.channel()
            && let Some((path, holding)) = self.query.sockets.get(&inode)
        {
            let known = self.sockets.entry(path).or_insert(*holding);
            *known = (*known).min(*holding);
        }
        let id = self.file(Holding::Open, descriptor.link, || descriptor.inode())?;
        if let Some(rights) = id.and_then(|id| self.seen.get_mut(&id)) {
            let mut waits = self.query.lock_waits.iter().filter(|it| it.pid == self.member.pid);
            let wait = waits.find(|wait| wait.file.as_ref().map(|(id, _)| *id) == id);
            let info = descriptor.info(proc).unwrap_or_default();
            let flags =
                words_after(&info, "flags:").next().and_then(|it| u32::from_str_radix(it, 8).ok());
            rights.writes |=
                flags.is_some_and(|it| OFlags::from_bits_retain(it).intersects(OFlags::ACCMODE));
            rights.lock =
                (wait.map(|wait| wait.lock)).or(rights.lock).or_else(|| locks::held(&info));
        }
        Ok(())
    }

    /// Gives the file's id if it matches.
    fn file(
        &mut self,
        holding: Holding,
        link: &[u8],
        inode: impl FnOnce() -> Result<Inode, Errno>,
    ) -> Result<Option<FileId>, Errno> {
        let single_file = self.query.target.as_ref().and_then(Target::single_file);
        let by_path = self.matches_by_path(link);
        if !is_file(link) || !by_path && single_file.is_none() {
            return Ok(None);
        }
        let (id, inode) = match inode() {
            Ok(inode) => (inode.id, Some(inode)),
            Err(error) if is_absent(error) => return Ok(None),
            // A file on a dead mount has no inode to give, but is in use all the same.
            Err(Errno::NOTCONN | Errno::STALE | Errno::IO | Errno::ACCESS) => {
                (FileId { device: 0, number: self.seen.len() as u64 }, None)
            }
            Err(error) => return Err(error),
        };
        if !by_path && Some(id) != single_file {
            return Ok(None);
        }
        self.add(holding, link, id, inode);
        Ok(Some(id))
    }

    fn mapping(&mut self, proc: &Proc, mapping: &Mapping) {
        let target = self.query.target.as_ref();
        let (file, in_filesystem) =
            (target.and_then(Target::single_file), target.and_then(Target::id_in_filesystem));
        let (by_path, by_id) =
            (self.matches_by_path(mapping.path), [file, in_filesystem].contains(&Some(mapping.id)));
        if !is_file(mapping.path) || !by_path && !by_id {
            return;
        }
        // Subvolumes reuse inode numbers, so the real inode has the last word where we may see it.
        match mapping.inode(proc, self.member.tasks.first).ok() {
            Some(inode) if !by_path && Some(inode.id) != file => {}
            Some(inode) => self.add(Holding::Mapped, mapping.path, inode.id, Some(inode)),
            None => self.add(
                Holding::Mapped,
                mapping.path,
                file.filter(|_| by_id).unwrap_or(mapping.id),
                None,
            ),
        }
    }

    fn matches_by_path(&self, link: &[u8]) -> bool {
        self.query.has_path(link, self.member.mount_namespace())
    }

    fn add(&mut self, holding: Holding, link: &[u8], id: FileId, inode: Option<Inode>) {
        let former =
            link.strip_suffix(DELETED.as_bytes()).filter(|_| inode.is_none_or(|it| !it.has_a_name));
        let bytes = inode.and_then(Inode::bytes);
        let takes_space = former.is_some() && (bytes.is_some() || inode.is_none());
        if !(takes_space || self.query.target.is_some()) || self.seen.contains_key(&id) {
            return;
        }
        self.seen.insert(id, Rights::default());
        if self.best.len() == 2 * OpenFiles::USES_PER_HOLDER {
            self.keep_best();
        }
        if let Some(bytes) = bytes.filter(|&bytes| former.is_some() && bytes > 0) {
            lock(&self.query.deleted).insert(id, bytes);
        }
        self.best.push(Found {
            holding,
            path: former.unwrap_or(link).into(),
            deleted: former.is_some(),
            bytes,
            id,
        });
    }

    fn keep_best(&mut self) {
        let is_locked = |id: &FileId| self.seen.get(id).is_some_and(|rights| rights.lock.is_some());
        self.best.order_by_key(|found| (!is_locked(&found.id), found.holding.rank(found.bytes)));
        self.best.truncate(OpenFiles::USES_PER_HOLDER);
    }

    fn into_holder(mut self) -> FileHolder {
        self.keep_best();
        let count = self.seen.len() + self.sockets.len();
        let sockets = self.sockets.into_iter().map(|(path, holding)| FileUse {
            holding,
            path: path.clone(),
            deleted: false,
            bytes: None,
            writes: false,
            lock: None,
        });
        let files = self.best.into_iter().map(|Found { holding, path, deleted, bytes, id }| {
            let Rights { writes, lock } = self.seen.get(&id).copied().unwrap_or_default();
            FileUse { holding, path: Text::new(path), deleted, bytes, writes, lock }
        });
        let uses = sockets.chain(files).take(OpenFiles::USES_PER_HOLDER).collect();
        FileHolder { pid: self.member.pid, count, uses }
    }
}

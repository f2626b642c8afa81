//! Which processes keep which files in use.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{
    Cause, DELETED, FileHolder, FileUse, Holding, OpenFiles, Partial, Refusal, Source,
};
use xtop_plugin_samurai::{Text, lock};

use super::inode::{FileId, Inode};
use super::mappings::{Mapping, mappings};
use super::namespaces::foreign_mounts;
use super::proxy::Proxies;
use super::socket_files::{SocketUses, socket_uses};
use super::target::Target;
use crate::linux::access::Access;
use crate::linux::proc::{Proc, is_absent};
use crate::linux::process::{Descriptor, Member, Table, each_descriptor, scan};
use crate::probe::Subject;

/// Shared memory that shows as a deleted file, but is on no filesystem of the user's.
const NOT_FILES: [&str; 8] = [
    "/memfd:",
    "/dev/zero",
    "/SYSV",
    "/[aio]",
    "/anon_hugepage",
    "/dmabuf:",
    "/drm mm object",
    "/i915",
];
const LINKS: [(&str, Holding); 3] =
    [("cwd", Holding::Cwd), ("root", Holding::Root), ("exe", Holding::Executable)];

/// What is looked for. Without a target, that is every deleted file.
#[derive(Default)]
struct Query {
    target: Option<Target>,
    sockets: SocketUses,
    /// The sizes of the deleted files that have been found.
    deleted: Mutex<HashMap<FileId, u64>>,
}

/// One process's matching files, of which only the few that rank first are kept.
struct Search<'a> {
    query: &'a Query,
    member: Member,
    seen: std::collections::HashSet<FileId>,
    best: Vec<Found>,
    sockets: BTreeMap<&'a Text, Holding>,
}

struct Found {
    holding: Holding,
    path: Vec<u8>,
    deleted: bool,
    bytes: Option<u64>,
}

pub(in crate::linux) fn open_files(
    access: &mut Access,
    table: &mut Table,
    path: Option<&str>,
) -> Result<Partial<OpenFiles>, Refusal> {
    let mut gaps = Vec::new();
    let members = table.mount_members(access)?.merge_into(&mut gaps);
    let mut query = Query::default();
    if let Some(path) = path {
        let foreign = foreign_mounts(access, &members, &mut gaps);
        let target = Target::resolve(access, path, &foreign, Proxies::find(&access.proc, table))?;
        query.sockets = socket_uses(access, table, &target, &mut gaps)?;
        query.target = Some(target);
    }
    let query = Arc::new(query);
    let mut look = |members: &[Member], subject, with_mappings| {
        let query = query.clone();
        scan(access, members, subject, move |proc, member| {
            query.holder(proc, member, with_mappings)
        })
    };
    // A process can keep its address space locked, and its descriptors are readable all the same.
    let (stuck, mut results): (Vec<_>, Vec<_>) = (look(&members, Subject::AddressSpace, true)
        .into_iter())
    .partition(|(_, result)| matches!(result, Err(Cause::NoAnswer | Cause::OutOfResources)));
    let stuck: Vec<_> = stuck.into_iter().map(|(member, _)| member).collect();
    results.extend(look(&stuck, Subject::Descriptors, false));
    gaps.extend(stuck.iter().map(|member| Source::Mappings.gap(Cause::NoAnswer).of(member.pid)));

    let found = results
        .into_iter()
        .filter_map(|(member, it)| member.or_gap(it, Source::Descriptors, &mut gaps));
    let mut holders: Vec<_> = found.filter(|holder| holder.count > 0).collect();
    holders.sort_by_key(|holder| holder.pid);
    if let Some(target) =
        query.target.as_ref().filter(|it| it.inode().is_none() && holders.is_empty())
    {
        let in_view = if gaps.is_empty() { "" } else { " by a process that could be looked into" };
        return Err(Refusal::Because(format!(
            "nothing that this user can see is at {}, and no deleted file of that name is in use{in_view}",
            target.path()
        )));
    }
    let deleted_bytes = lock(&query.deleted).values().sum();
    let path = query.target.as_ref().map(Target::path);
    Ok(Partial { found: OpenFiles { path, deleted_bytes, holders }, gaps })
}

impl Query {
    fn holder(
        &self,
        proc: &Proc,
        member: Member,
        with_mappings: bool,
    ) -> Result<FileHolder, Errno> {
        let (seen, best, sockets) = Default::default();
        let mut search = Search { query: self, member, seen, best, sockets };
        each_descriptor(proc, member, |descriptor| search.descriptor(&descriptor))?;
        for (name, holding) in LINKS {
            let path = format!("{}/{name}", member.task_id);
            match proc.link(&path) {
                // Nearly every process has this root, and nobody asks for that.
                Ok(link) if holding == Holding::Root && link == b"/" => {}
                Ok(link) => search.file(holding, &link, || Inode::at(proc, &path))?,
                Err(error) if is_absent(error) => {}
                Err(error) => return Err(error),
            }
        }
        if with_mappings {
            mappings(&proc.rows(format!("{}/maps", member.task_id))?)
                .for_each(|it| search.mapping(proc, &it));
        }
        Ok(search.into_holder())
    }
}

impl Search<'_> {
    fn descriptor(&mut self, descriptor: &Descriptor) -> Result<(), Errno> {
        let socket = descriptor.socket_inode().and_then(|inode| self.query.sockets.get(&inode));
        if let Some((path, holding)) = socket {
            let known = self.sockets.entry(path).or_insert(*holding);
            *known = (*known).min(*holding);
        }
        self.file(Holding::Open, descriptor.link, || Inode::at(descriptor.folder, descriptor.name))
    }

    fn file(
        &mut self,
        holding: Holding,
        link: &[u8],
        inode: impl FnOnce() -> Result<Inode, Errno>,
    ) -> Result<(), Errno> {
        let single_file = self.query.target.as_ref().and_then(Target::single_file);
        let by_path = self.matches_by_path(link);
        if !is_file(link) || !by_path && single_file.is_none() {
            return Ok(());
        }
        match inode() {
            Ok(inode) if by_path || Some(inode.id) == single_file => {
                self.add(holding, link, inode.id, Some(inode))
            }
            Ok(_) => {}
            Err(error) if is_absent(error) => {}
            // A file on a dead mount has no inode to give, but is in use all the same.
            Err(Errno::NOTCONN | Errno::STALE | Errno::IO | Errno::ACCESS) => {
                let id = FileId { device: 0, number: self.seen.len() as u64 };
                by_path.then(|| self.add(holding, link, id, None));
            }
            Err(error) => return Err(error),
        }
        Ok(())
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
        match mapping.inode(proc, self.member.task_id).ok() {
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
        let former = link.strip_suffix(DELETED.as_bytes());
        let Some(target) = &self.query.target else { return former.is_some() };
        let aliases = target.aliases_for(Some(self.member));
        [Some(link), former]
            .into_iter()
            .flatten()
            .any(|it| aliases.include(Path::new(OsStr::from_bytes(it))))
    }

    fn add(&mut self, holding: Holding, link: &[u8], id: FileId, inode: Option<Inode>) {
        let former =
            link.strip_suffix(DELETED.as_bytes()).filter(|_| inode.is_none_or(|it| !it.has_a_name));
        let bytes = inode.and_then(Inode::bytes);
        let takes_space = former.is_some() && (bytes.is_some() || inode.is_none());
        if !(takes_space || self.query.target.is_some()) || !self.seen.insert(id) {
            return;
        }
        if let Some(bytes) = bytes.filter(|&bytes| former.is_some() && bytes > 0) {
            lock(&self.query.deleted).insert(id, bytes);
        }
        self.best.push(Found {
            holding,
            path: former.unwrap_or(link).into(),
            deleted: former.is_some(),
            bytes,
        });
        if self.best.len() == 2 * OpenFiles::USES_PER_HOLDER {
            self.keep_best();
        }
    }

    fn keep_best(&mut self) {
        self.best.sort_by_key(|found| found.holding.rank(found.bytes));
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
        });
        let files = self.best.into_iter().map(|Found { holding, path, deleted, bytes }| FileUse {
            holding,
            path: Text::new(path),
            deleted,
            bytes,
        });
        let uses = sockets.chain(files).take(OpenFiles::USES_PER_HOLDER).collect();
        FileHolder { pid: self.member.pid, count, uses }
    }
}

fn is_file(link: &[u8]) -> bool {
    let is_memory = link.ends_with(DELETED.as_bytes())
        && NOT_FILES.iter().any(|it| link.starts_with(it.as_bytes()));
    link.starts_with(b"/") && !is_memory
}

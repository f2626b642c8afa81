//! Which processes keep which files in use. No file is ever opened.

use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, StatxFlags, makedev};
use rustix::io::Errno;
use xtop_plugin_samurai::machine::{DELETED, FileUse, Holding, OpenFile, OpenFiles};
use xtop_plugin_samurai::{Error, Pid, Text};

use super::Access;
use super::proc::Proc;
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

/// What is looked for. Without one, that is every deleted file.
#[derive(Clone)]
struct Target {
    path: PathBuf,
    /// `None` if nothing is at `path` any more.
    inode: Option<Inode>,
}

#[derive(Clone, Copy)]
struct Inode {
    id: (u64, u64),
    kind: FileType,
    links: u32,
    bytes: u64,
}

pub(super) fn open_files(access: &mut Access, path: Option<&str>) -> Result<OpenFiles, Error> {
    let target = path.map(|path| resolve(access, path)).transpose()?;
    let (pids, proc, wanted) = (access.proc.pids()?, access.proc.clone(), target.clone());
    let inputs = pids.iter().map(|&pid| (Subject::ProcessFiles(pid), pid));
    let found = access.prober.read(inputs, move |pid| opened(&proc, pid, wanted.as_ref()));

    access.note_hidepid();
    access.note_unanswered(&pids, &found);
    let closed =
        found.iter().filter(|uses| matches!(uses, Some(Err(Errno::ACCESS | Errno::PERM)))).count();
    if closed > 0 {
        access.notes.insert(format!(
            "Partial view: the files of some processes ({closed}) are hidden from this user."
        ));
    }
    let (readable, mut uses): (Vec<_>, Vec<_>) = found.into_iter().flatten().flatten().unzip();

    // Mappings are the slow part and the rare answer, so they are what a deadline cuts off.
    let (proc, wanted) = (access.proc.clone(), target.clone());
    let inputs = readable.iter().map(|&holder| (Subject::ProcessFiles(holder.pid), holder));
    let found = access.prober.read(inputs, move |holder| holder.mapped(&proc, wanted.as_ref()));
    access.note_unanswered(&Vec::from_iter(readable.iter().map(|holder| holder.pid)), &found);
    uses.extend(found.into_iter().flatten());
    let uses = uses.concat();
    let path = target.as_ref().map(|target| Text::new(target.path.as_os_str().as_bytes()));
    match (&target, &path) {
        (Some(Target { inode: None, .. }), Some(path)) if uses.is_empty() => {
            Err(Error::Failed(format!(
                "nothing that this user can see is at {path}, and no deleted file of that name is in use"
            )))
        }
        _ => Ok(OpenFiles { path, uses }),
    }
}

/// `/proc` shows real paths, so links are resolved, as far as the path still exists.
fn resolve(access: &mut Access, given: &str) -> Result<Target, Error> {
    let subject = Subject::Path(BuildHasherDefault::<DefaultHasher>::new().hash_one(given));
    let given = given.to_owned();
    let resolved = access.prober.read_one(subject, move || {
        let path =
            Path::new(if Path::new(&given).exists() { given.as_str() } else { given.trim() });
        let in_home =
            path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let path = std::path::absolute(in_home.as_deref().unwrap_or(path)).ok()?;
        let real = |above: &Path| {
            Some(above.canonicalize().ok()?.iter().chain(path.strip_prefix(above).ok()?).collect())
        };
        let path: PathBuf = path.ancestors().find_map(real)?;
        Some(Target { inode: Inode::at(CWD, &path), path })
    });
    let resolved = resolved
        .ok_or_else(|| Error::Failed("the filesystem of that path does not answer".into()))?;
    resolved.ok_or_else(|| Error::Failed("path is not a usable path".into()))
}

/// A process, and the id of the folder in `/proc` that has its files.
#[derive(Clone, Copy)]
struct Holder {
    pid: Pid,
    folder: Pid,
}

/// What a process has open, or has as its working directory or program.
fn opened(proc: &Proc, pid: Pid, target: Option<&Target>) -> Result<(Holder, Vec<FileUse>), Errno> {
    let mut files = Vec::new();
    let folder = proc.each_descriptor(pid, |folder, name| {
        let link = rustix::fs::readlinkat(folder, name, Vec::new()).unwrap_or_default();
        files.extend(
            matching(target, link.as_bytes(), || Inode::at(folder, name))
                .map(|file| (Holding::Open, file)),
        );
    })?;
    for (holding, name) in [(Holding::Cwd, "cwd"), (Holding::Executable, "exe")] {
        let link = format!("{folder}/{name}");
        let file =
            matching(target, &proc.link(&link).unwrap_or_default(), || Inode::at(proc, &link));
        files.extend(file.map(|file| (holding, file)));
    }
    let holder = Holder { pid, folder };
    Ok((holder, holder.uses(proc, target, files)))
}

impl Holder {
    fn mapped(self, proc: &Proc, target: Option<&Target>) -> Vec<FileUse> {
        let maps = proc.rows(format!("{}/maps", self.folder));
        let mut mappings: Vec<_> =
            maps.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect();
        mappings.dedup_by_key(|mapping| mapping.id);
        let files =
            mappings.iter().filter_map(|mapping| mapping.matching(proc, self.folder, target));
        self.uses(proc, target, files.map(|file| (Holding::Mapped, file)).collect())
    }

    fn uses(
        self,
        proc: &Proc,
        target: Option<&Target>,
        mut files: Vec<(Holding, OpenFile)>,
    ) -> Vec<FileUse> {
        if let Some(target) = target.filter(|_| !files.is_empty())
            && target.is_elsewhere_for(proc, self.folder)
        {
            files.retain(|(_, file)| Some(file.id) == target.inode.map(|inode| inode.id));
        }
        files.into_iter().map(|(holding, file)| FileUse { pid: self.pid, holding, file }).collect()
    }
}

/// `link` is a path as `/proc` shows it.
fn matching(
    target: Option<&Target>,
    link: &[u8],
    inode: impl FnOnce() -> Option<Inode>,
) -> Option<OpenFile> {
    let former = link.strip_suffix(DELETED.as_bytes());
    let is_under = |target: &Target| {
        [Some(link), former]
            .into_iter()
            .flatten()
            .any(|it| Path::new(OsStr::from_bytes(it)).starts_with(&target.path))
    };
    // One file can have several paths, through hard links and bind mounts.
    let single_file =
        target.and_then(|target| target.inode).filter(|inode| inode.kind != FileType::Directory);
    let is_file = link.starts_with(b"/")
        && !NOT_FILES.iter().any(|name| former.is_some_and(|it| it.starts_with(name.as_bytes())));
    let by_path = target.map_or(former.is_some(), is_under);
    let inode = (is_file && (by_path || single_file.is_some())).then(inode)??;

    let (deleted, is_regular) =
        (former.is_some() && inode.links == 0, inode.kind == FileType::RegularFile);
    let matches = match target {
        Some(_) => by_path || single_file.is_some_and(|file| file.id == inode.id),
        None => deleted && is_regular,
    };
    let path = former.filter(|_| deleted).unwrap_or(link);
    matches.then(|| OpenFile {
        path: Text::new(path),
        id: inode.id,
        deleted,
        bytes: is_regular.then_some(inode.bytes),
    })
}

impl Target {
    /// In a container, the same path is usually another file.
    fn is_elsewhere_for(&self, proc: &Proc, pid: Pid) -> bool {
        let there = || {
            Inode::at(
                proc,
                Path::new(&format!("{pid}/root")).join(self.path.strip_prefix("/").ok()?),
            )
        };
        proc.link(format!("{pid}/ns/mnt")) != proc.link("self/ns/mnt")
            && there().map(|inode| inode.id) != self.inode.map(|inode| inode.id)
    }
}

impl Inode {
    /// Takes what the kernel has cached, so that a dead server is not asked.
    fn at(folder: impl AsFd, path: impl rustix::path::Arg) -> Option<Self> {
        let stat =
            rustix::fs::statx(folder, path, AtFlags::STATX_DONT_SYNC, StatxFlags::BASIC_STATS)
                .ok()?;
        Some(Self {
            id: (makedev(stat.stx_dev_major, stat.stx_dev_minor), stat.stx_ino),
            kind: FileType::from_raw_mode(stat.stx_mode.into()),
            links: stat.stx_nlink,
            bytes: stat.stx_blocks.saturating_mul(512),
        })
    }
}

/// A line of `maps` that names a file.
struct Mapping<'a> {
    addresses: &'a str,
    id: (u64, u64),
    path: &'a [u8],
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (head, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut fields = str::from_utf8(head).ok()?.split(' ');
        let (addresses, device, inode) = (fields.next()?, fields.nth(2)?, fields.next()?);
        let (major, minor) = device.split_once(':')?;
        let device =
            makedev(u32::from_str_radix(major, 16).ok()?, u32::from_str_radix(minor, 16).ok()?);
        Some(Self { addresses, id: (device, inode.parse().ok()?), path })
    }

    fn matching(&self, proc: &Proc, pid: Pid, target: Option<&Target>) -> Option<OpenFile> {
        let presumed = Inode { id: self.id, kind: FileType::RegularFile, links: 0, bytes: 0 };
        let file = matching(target, self.path, || Some(presumed))?;
        // Only a privileged user may follow this link, which has no leading zeros.
        let addresses: Vec<_> =
            self.addresses.split('-').map(|address| address.trim_start_matches('0')).collect();
        match Inode::at(proc, format!("{pid}/map_files/{}", addresses.join("-"))) {
            Some(inode) => matching(target, self.path, || Some(inode)),
            None => Some(OpenFile { bytes: None, ..file }),
        }
    }
}

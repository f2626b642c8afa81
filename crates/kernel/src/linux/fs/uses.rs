//! The ways in which one process keeps files in use.

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{DELETED, Holding};

use super::mappings::{Mapping, mappings};
use crate::linux::inode::Inode;
use crate::linux::proc::{Proc, is_absent};
use crate::linux::process::{Descriptor, Member, Resource, each_descriptor_but};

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

pub(super) enum Use<'a> {
    /// Any descriptor, whether or not it is a file's.
    Open(Descriptor<'a>),
    Link(Link<'a>),
    Mapped(Mapping<'a>),
}

/// The working directory, the root or the executable.
pub(super) struct Link<'a> {
    pub(super) holding: Holding,
    pub(super) target: &'a [u8],
    /// Where it is in `/proc`.
    path: &'a str,
}

impl Link<'_> {
    pub(super) fn inode(&self, proc: &Proc) -> Result<Inode, Errno> {
        Inode::at(proc, self.path)
    }
}

/// What a look at one process leaves out.
#[derive(Clone, Copy, Default)]
pub(super) struct Skipped<'a> {
    /// In rising order.
    pub(super) descriptors: &'a [u32],
    /// A process can keep its address space locked.
    pub(super) mappings: bool,
    /// The working directory and the root, which a question about one file does not need.
    pub(super) folders: bool,
}

pub(super) fn each_use(
    proc: &Proc,
    Member { tasks, .. }: Member,
    skipped: Skipped,
    mut visit: impl FnMut(Use) -> Result<(), Errno>,
) -> Result<(), Errno> {
    each_descriptor_but(proc, tasks, skipped.descriptors, |it| visit(Use::Open(it)))?;
    let folders = (!skipped.folders).then(|| tasks.with_own(Resource::Folders, proc));
    let folders = folders.into_iter().flatten();
    let folders = folders.flat_map(|id| [(id, "cwd", Holding::Cwd), (id, "root", Holding::Root)]);
    for (task_id, name, holding) in folders.chain([(tasks.first, "exe", Holding::Executable)]) {
        let path = format!("{task_id}/{name}");
        match proc.link(&path) {
            // Nearly every process has this root, and nobody asks for that.
            Ok(target) if holding == Holding::Root && target == b"/" => {}
            Ok(target) => visit(Use::Link(Link { holding, target: &target, path: &path }))?,
            Err(error) if is_absent(error) => {}
            Err(error) => return Err(error),
        }
    }
    if !skipped.mappings {
        let maps = proc.rows(format!("{}/maps", tasks.first))?;
        mappings(&maps).try_for_each(|mapping| visit(Use::Mapped(mapping)))?;
    }
    Ok(())
}

pub(super) fn is_file(link: &[u8]) -> bool {
    let is_memory = link.ends_with(DELETED.as_bytes())
        && NOT_FILES.iter().any(|it| link.starts_with(it.as_bytes()));
    link.starts_with(b"/") && !is_memory
}

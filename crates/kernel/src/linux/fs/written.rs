//! The files that processes have open for writing.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{DELETED, Gap, Partial, PipeEnd, Scope, Source, WrittenFile};

use crate::linux::access::Access;
use crate::linux::fields::field;
use crate::linux::mounts::{self, Mount, containing};
use crate::linux::process::{Table, each_descriptor, scan};
use crate::probe::Subject;

pub(in crate::linux) fn written_files(
    access: &mut Access,
    table: &mut Table,
    scope: Scope,
) -> Result<Partial<Vec<WrittenFile>>, Gap> {
    let Partial { found: members, mut gaps } = table.members_in(access, scope)?;
    let mounts = access.mounts()?;
    let looked = scan(access, &members, Subject::Descriptors, move |proc, member| {
        let mut files = HashMap::new();
        // Containers and many services have mounts of their own.
        let its_mounts = LazyCell::new(|| {
            let mountinfo = proc.rows(format!("{}/mountinfo", member.tasks.first));
            mounts::parse(&mountinfo.unwrap_or_default())
        });
        each_descriptor(proc, member.tasks, |descriptor| {
            let link = descriptor.link;
            // A file on a dead mount has no inode to give, and cannot be growing.
            if descriptor.is_file()
                && descriptor.has(PipeEnd::Write)?
                && let Ok(inode) = descriptor.inode()
                && let Some(bytes) = inode.bytes()
            {
                let former = link.strip_suffix(DELETED.as_bytes()).filter(|_| !inode.has_a_name);
                let mount_id = descriptor.info(proc).ok().and_then(|info| field(&info, "mnt_id:"));
                let is_its_mount = |mount: &&Mount| Some(mount.id) == mount_id;
                let ours = mounts.iter().find(is_its_mount);
                let mount = ours.or_else(|| its_mounts.iter().find(is_its_mount));
                files.entry(inode.id).or_insert_with(|| WrittenFile {
                    pid: member.pid,
                    id: inode.id,
                    filesystem: mount.map_or(inode.id.device, |mount| mount.device),
                    path: Text::new(former.unwrap_or(link)),
                    bytes,
                    deleted: !inode.has_a_name,
                    covered: ours.is_some_and(|mount| is_covered(link, mount, &mounts)),
                });
            }
            Ok(())
        })?;
        Ok(files)
    });
    let found = looked
        .into_iter()
        .filter_map(|(member, it)| member.or_gap(it, Source::Descriptors, &mut gaps));
    Ok(Partial { found: found.flat_map(HashMap::into_values).collect(), gaps })
}

/// Whether the path of a file on `own` now leads into another mount.
fn is_covered(path: &[u8], own: &Mount, mounts: &[Mount]) -> bool {
    containing(mounts, Path::new(OsStr::from_bytes(path))).is_some_and(|top| top.id != own.id)
}

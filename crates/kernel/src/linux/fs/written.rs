//! The files that processes have open for writing.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{DELETED, Gap, Partial, PipeEnd, Scope, Source, WrittenFile};

use crate::linux::access::Access;
use crate::linux::mounts::{Mount, containing};
use crate::linux::proc::{Proc, field};
use crate::linux::process::{Descriptor, Table, each_descriptor, scan};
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
        each_descriptor(proc, member.tasks, |descriptor| {
            let link = descriptor.link;
            // A file on a dead mount has no inode to give, and cannot be growing.
            if descriptor.is_file()
                && descriptor.has(PipeEnd::Write)?
                && let Ok(inode) = descriptor.inode()
                && let Some(bytes) = inode.bytes()
            {
                let former = link.strip_suffix(DELETED.as_bytes()).filter(|_| !inode.has_a_name);
                files.entry(inode.id).or_insert_with(|| WrittenFile {
                    pid: member.pid,
                    id: inode.id,
                    path: Text::new(former.unwrap_or(link)),
                    bytes,
                    deleted: !inode.has_a_name,
                    covered: is_covered(proc, &descriptor, &mounts),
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

/// Whether it was opened through one of `mounts`, and its path now leads into another.
fn is_covered(proc: &Proc, descriptor: &Descriptor, mounts: &[Mount]) -> bool {
    let own = descriptor.info(proc).ok().and_then(|info| field::<u64>(&info, "mnt_id:"));
    let top = containing(mounts, Path::new(OsStr::from_bytes(descriptor.link)));
    mounts.iter().any(|mount| Some(mount.id) == own) && top.is_some_and(|top| Some(top.id) != own)
}

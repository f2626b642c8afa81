//! Filesystems and how full they are.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Filesystem, FreeSpace, Gap, Partial};

use super::candidates::{Candidate, one_for_each_filesystem};
use super::namespaces::foreign_mounts;
use super::proxy::Proxies;
use super::sizes::Statfs;
use crate::linux::access::Access;
use crate::linux::process::Table;
use crate::probe::Subject;

pub(in crate::linux) fn filesystems(
    access: &mut Access,
    table: &mut Table,
) -> Result<Partial<Vec<Filesystem>>, Gap> {
    let (mut gaps, mut seen) = (Vec::new(), HashSet::new());
    let mut candidates = one_for_each_filesystem(&access.mounts()?, None, &mut seen);
    let members = match table.in_other_mounts(access, false) {
        Ok(members) => members.merge_into(&mut gaps),
        Err(gap) => Partial { found: Vec::new(), gaps: vec![gap] }.merge_into(&mut gaps),
    };
    for foreign in foreign_mounts(access, &members, &mut gaps) {
        let mut own = one_for_each_filesystem(&foreign.mounts, Some(foreign.member), &mut seen);
        // A container's images and masks cannot fill up.
        own.retain(|it| !(it.mount.is_read_only && it.mount.has_option("ro")));
        candidates.extend(own);
    }

    let proxies = Proxies::find(&access.proc, table);
    let (remote, local): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|it| it.mount.is_remote());
    let mut probe = |candidates: &[Arc<Candidate>], subject: fn(u64) -> Subject| {
        let proxies = proxies.clone();
        let inputs = candidates.iter().map(|it| (subject(it.mount.device), it.clone()));
        access.prober.read(inputs, move |candidate| candidate.probe(&proxies))
    };
    let answers = probe(&local, Subject::Filesystem).into_iter();
    let answers = answers.chain(probe(&remote, Subject::RemoteFilesystem));

    let mut found = Vec::new();
    for (candidate, probed) in local.iter().chain(&remote).zip(answers) {
        let filesystem = candidate.filesystem(probed, table.texts(), &mut gaps);
        found.extend(filesystem.filter(|it| !is_overlay_on_any(it, &found)));
    }
    Ok(Partial { found, gaps })
}

/// A filesystem that does not answer is left out, and shows among [`filesystems`].
pub(in crate::linux) fn free_space(access: &mut Access) -> Result<Vec<FreeSpace>, Gap> {
    let mut candidates = one_for_each_filesystem(&access.mounts()?, None, &mut HashSet::new());
    candidates.retain(|it| !it.mount.is_remote() && !it.mount.is_read_only);
    let inputs = candidates.into_iter().map(|it| (Subject::Filesystem(it.mount.device), it));
    let spaces = access.prober.read(inputs, |candidate| {
        let mount = &candidate.mount;
        let available = Statfs::of(&mount.point).ok()?.sizes()?.space.available;
        Some(FreeSpace {
            mount: Text::new(mount.point.as_os_str().as_bytes()),
            device: mount.device,
            available,
        })
    });
    Ok(spaces.into_iter().flatten().flatten().collect())
}

/// Each container's root reports the size of the disk under it, and would repeat its findings.
fn is_overlay_on_any(filesystem: &Filesystem, others: &[Filesystem]) -> bool {
    let size = |it: &Filesystem| {
        it.sizes.required().ok().map(|it| (it.space.total, it.inodes.map(|it| it.total)))
    };
    filesystem.mounted_by.is_some()
        && &*filesystem.kind == "overlay"
        && others.iter().any(|other| size(other).is_some() && size(other) == size(filesystem))
}

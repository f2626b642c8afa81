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
use crate::linux::mounts::Mount;
use crate::linux::process::Table;
use crate::probe::Subject;

/// What was found by way of one mount table.
struct Probes {
    filesystems: Partial<Vec<Filesystem>>,
    /// Whether each path in that table is known to have led to its filesystem.
    is_confirmed: bool,
}

/// The remembered mount table has every mount. Only its paths and its writability can be out of
/// date, so it is read again only if one of those is in doubt.
pub(in crate::linux) fn filesystems(
    access: &mut Access,
    table: &mut Table,
    needs_writability: &dyn Fn(&Filesystem) -> bool,
) -> Result<Partial<Vec<Filesystem>>, Gap> {
    let remembered = access.mounts_at_last_event()?;
    let Probes { filesystems, is_confirmed } = probe_all(access, table, &remembered);
    if is_confirmed && !filesystems.found.iter().any(needs_writability) {
        return Ok(filesystems);
    }
    match access.mounts()? {
        current if Arc::ptr_eq(&current, &remembered) => Ok(filesystems),
        current => Ok(probe_all(access, table, &current).filesystems),
    }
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

/// `mounts` are the server's own. Those of other namespaces are always read afresh.
fn probe_all(access: &mut Access, table: &mut Table, mounts: &[Mount]) -> Probes {
    let (mut gaps, mut seen) = (Vec::new(), HashSet::new());
    let mut candidates = one_for_each_filesystem(mounts, None, &mut seen);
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

    let (mut found, mut is_confirmed) = (Vec::new(), true);
    for (candidate, probed) in local.iter().chain(&remote).zip(answers) {
        is_confirmed &= probed.as_ref().is_ok_and(|probed| probed.is_confirmed);
        let filesystem = candidate.filesystem(probed, table.texts(), &mut gaps);
        found.extend(filesystem.filter(|it| !is_overlay_on_any(it, &found)));
    }
    Probes { filesystems: Partial { found, gaps }, is_confirmed }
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

//! The mount tables of other namespaces.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use xtop_plugin_samurai::machine::{Cause, Gap, Source};

use crate::linux::access::Access;
use crate::linux::mounts::{self, Mount};
use crate::linux::process::{Member, scan};
use crate::probe::Subject;

/// A mount namespace other than the server's, as its first process sees it.
pub(super) struct ForeignMounts {
    pub(super) member: Member,
    /// That process's root folder, which its mount points are relative to.
    pub(super) root: PathBuf,
    pub(super) mounts: Vec<Mount>,
}

/// Each of `members` stands for one namespace.
pub(super) fn foreign_mounts(
    access: &mut Access,
    members: &[Member],
    gaps: &mut Vec<Gap>,
) -> Vec<ForeignMounts> {
    let tables = scan(access, members, Subject::Namespace, |proc, member| {
        let root = OsString::from_vec(proc.link(format!("{}/root", member.tasks.first))?).into();
        let mounts = mounts::parse(&proc.rows(format!("{}/mountinfo", member.tasks.first))?);
        Ok(ForeignMounts { member, root, mounts })
    });
    let tables = tables
        .into_iter()
        .filter_map(|(member, table)| member.or_gap(table, Source::Namespaces, gaps));
    let tables = Vec::from_iter(tables);
    // Below a `chroot`, the table lacks even the filesystem that the process is in.
    let lacks_root =
        |it: &&ForeignMounts| it.mounts.iter().all(|mount| mount.point.parent().is_some());
    gaps.extend(
        tables
            .iter()
            .filter(lacks_root)
            .map(|it| Source::Namespaces.gap(Cause::Unreadable).of(it.member.pid)),
    );
    tables
}

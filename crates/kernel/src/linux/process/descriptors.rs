//! Looking into every process's descriptors.

use std::ffi::CStr;
use std::os::fd::BorrowedFd;

use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Cause, Gap, Source};

use super::namespaces::Member;
use crate::linux::access::Access;
use crate::linux::proc::{Proc, cause, is_absent};
use crate::probe::Subject;

/// Linux cuts the path in a link here.
const PATH_MAX: usize = 4096;

pub(in crate::linux) struct Descriptor<'a> {
    /// The process's `fd` folder, and the descriptor's name in it.
    pub(in crate::linux) folder: BorrowedFd<'a>,
    pub(in crate::linux) name: &'a CStr,
    /// A path, or something like `socket:[123]`.
    pub(in crate::linux) link: &'a [u8],
}

impl Descriptor<'_> {
    pub(in crate::linux) fn socket_inode(&self) -> Option<u64> {
        let number = self.link.strip_prefix(b"socket:[")?.strip_suffix(b"]")?;
        str::from_utf8(number).ok()?.parse().ok()
    }
}

pub(in crate::linux) fn each_descriptor(
    proc: &Proc,
    member: Member,
    mut visit: impl FnMut(Descriptor) -> Result<(), Errno>,
) -> Result<(), Errno> {
    let mut buffer = [0; PATH_MAX];
    proc.each_numbered(format!("{}/fd", member.task_id), |folder, name, _| {
        let visited = rustix::fs::readlinkat_raw(folder, name, &mut buffer)
            .and_then(|length| visit(Descriptor { folder, name, link: &buffer[..length] }));
        // A descriptor can be closed at any moment, and a path can be too long to be shown.
        visited
            .or_else(|it| if is_absent(it) || it == Errno::NAMETOOLONG { Ok(()) } else { Err(it) })
    })
}

/// Runs `look` on each process, on probe workers. One that has exited drops out, and each other
/// that fails gets the cause.
pub(in crate::linux) fn scan<T: Send + 'static>(
    access: &mut Access,
    members: &[Member],
    subject: fn(Pid) -> Subject,
    look: impl Fn(&Proc, Member) -> Result<T, Errno> + Send + Sync + 'static,
) -> Vec<(Member, Result<T, Cause>)> {
    let proc = access.proc.clone();
    let inputs = members.iter().map(|&member| (subject(member.pid), member));
    let results = access.prober.read(inputs, move |member| look(&proc, member));
    let outcomes = members.iter().zip(results).filter_map(|(&member, result)| match result {
        Ok(Err(error)) if is_absent(error) => None,
        result => Some((member, result.and_then(|looked| looked.map_err(cause)))),
    });
    outcomes.collect()
}

impl Member {
    /// What was found in it, or else `None` and a gap in `source`.
    pub(in crate::linux) fn or_gap<T>(
        self,
        result: Result<T, Cause>,
        source: Source,
        gaps: &mut Vec<Gap>,
    ) -> Option<T> {
        result.inspect_err(|&cause| gaps.push(source.gap(cause).of(self.pid))).ok()
    }
}

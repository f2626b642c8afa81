//! Unix sockets that listen, and who may connect to them. `unix(7)` has the rule.

use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use xtop_plugin_samurai::machine::{Gap, Partial, Reach, Scope, Source, UnixListener};
use xtop_plugin_samurai::{Pid, Text};

use super::unix::{SocketFile, UnixSockets};
use crate::linux::access::Access;
use crate::linux::inode::Inode;
use crate::linux::mounts::containing;
use crate::linux::proc::{Proc, cause, is_absent};
use crate::linux::process::{Channel, Table};
use crate::probe::Subject;

pub(in crate::linux) fn unix_listeners(
    access: &mut Access,
    table: &mut Table,
    scope: Scope,
) -> Result<Partial<Vec<UnixListener>>, Gap> {
    let (proc, mounts) = (access.proc.clone(), access.mounts()?);
    let read = move || UnixSockets::read(&proc, None).map_err(cause);
    let all = access.prober.read_one(Subject::Machine("unix sockets"), read).flatten();
    let all = all.map_err(|cause| Source::UnixPeers.gap(cause))?.sockets.into_iter();
    // Looking at a path on a remote filesystem may hang.
    let is_local = |path: &PathBuf| containing(&mounts, path).is_some_and(|it| !it.is_remote());
    let bound = Vec::from_iter(all.filter(|socket| !socket.is_connected).filter_map(|socket| {
        Some((Channel::Socket(socket.inode), socket.path.filter(is_local)?, socket.file?))
    }));
    let channels = bound.iter().map(|(channel, ..)| *channel).collect();
    let Partial { found: holders, gaps } = table.holders_in(access, scope, &channels)?;

    let inputs = bound.into_iter().filter_map(|(channel, path, file)| {
        let pid = *holders.get(&channel)?.first()?;
        Some((Subject::path(&path), (pid, path, file)))
    });
    let proc = access.proc.clone();
    let listeners = access.prober.read(inputs, move |(pid, path, file)| {
        let reach = reach(&proc, pid, &path, file)?;
        Some(UnixListener { pid, path: Text::new(path.as_os_str().as_encoded_bytes()), reach })
    });
    Ok(Partial { found: listeners.into_iter().flatten().flatten().collect(), gaps })
}

/// The path is one of the server's mounts or of its process's, which may have changed its root
/// since it bound the socket. `None` if we may not look there.
fn reach(proc: &Proc, pid: Pid, path: &Path, file: SocketFile) -> Option<Reach> {
    let is_it = |inode: &Inode| file.has_inode(inode.id.number);
    let inode = match Inode::at(proc, path) {
        Ok(inode) if is_it(&inode) => Ok(inode),
        _ => {
            let root = proc.file(format!("{pid}/root")).ok()?;
            let flags = OFlags::PATH | OFlags::CLOEXEC;
            rustix::fs::openat2(root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT)
                .and_then(|file| Inode::at(file, ""))
        }
    };
    match inode {
        Ok(inode) if !is_it(&inode) => Some(Reach::Nobody),
        Ok(inode) if inode.allows(Mode::WOTH) => Some(Reach::Anyone),
        Ok(inode) => {
            Some(Reach::Only { uid: inode.uid, gid: inode.allows(Mode::WGRP).then_some(inode.gid) })
        }
        Err(error) => is_absent(error).then_some(Reach::Nobody),
    }
}

//! The sockets that keep a target's socket files in use.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::FileType;
use rustix::io::Errno;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Cause, Gap, Holding, Source};

use super::locate::without_links;
use super::target::Target;
use crate::linux::access::Access;
use crate::linux::inode::Inode;
use crate::linux::net::{SocketFile, UnixSocket, UnixSockets};
use crate::linux::proc::cause;
use crate::linux::process::{Channel, Member, NamespaceId, Table, scan};
use crate::probe::Subject;

/// By a socket's inode: the file's path, and what the socket does with it.
pub(super) type SocketUses = HashMap<u64, (Text, Holding)>;

pub(super) fn socket_uses(
    access: &mut Access,
    table: &mut Table,
    target: &Target,
    gaps: &mut Vec<Gap>,
) -> Result<SocketUses, Gap> {
    let mut uses = SocketUses::new();
    let kind = target.inode().map(|inode| inode.kind());
    if !matches!(kind, None | Some(FileType::Socket | FileType::Directory)) {
        return Ok(uses);
    }
    let (proc, mounts) = (access.proc.clone(), access.mounts()?);
    let read = move || {
        let mut own = UnixSockets::read(&proc, None).map_err(cause)?;
        for path in own.sockets.iter_mut().filter_map(|socket| socket.path.as_mut()) {
            *path = without_links(path, &mounts).unwrap_or_else(|| path.clone());
        }
        Ok(own)
    };
    let own = access.prober.read_one(Subject::Machine("unix sockets"), read).flatten();
    let own = own.inspect_err(|&cause| gaps.push(Source::Sockets.gap(cause))).unwrap_or_default();
    let mut namespaces = vec![(None, own)];
    let others = table.in_other_networks(access, true)?.merge_into(gaps);
    let read = |proc: &_, member: Member| UnixSockets::read(proc, Some(member.tasks.first));
    for (member, found) in scan(access, &others, Subject::Namespace, read) {
        let found = member.or_gap(found, Source::Sockets, gaps).unwrap_or_default();
        namespaces.push((member.mount_namespace(), found));
    }
    for (namespace, mut found) in namespaces {
        if kind != Some(FileType::Socket) || !found.has_peers {
            complete_paths(access, table, &mut found.sockets, target, gaps)?;
        }
        if add(&mut uses, &found.sockets, target, namespace) && !found.has_peers {
            gaps.push(Source::UnixPeers.gap(Cause::Unsupported));
        }
    }
    Ok(uses)
}

/// A relative path starts where its process was at the time. The file tells if it is still there.
fn complete_paths(
    access: &mut Access,
    table: &mut Table,
    sockets: &mut [UnixSocket],
    target: &Target,
    gaps: &mut Vec<Gap>,
) -> Result<(), Gap> {
    // In `/proc/net/unix`, a name that is in no filesystem starts with `@`.
    let is_relative =
        |path: &PathBuf| path.is_relative() && !path.to_string_lossy().starts_with('@');
    let may_be_there = |file: SocketFile| target.filesystems().any(|device| device == file.device);
    let relative = Vec::from_iter(sockets.iter_mut().filter(|socket| {
        socket.path.as_ref().is_some_and(is_relative) && socket.file.is_none_or(may_be_there)
    }));
    let channels = relative.iter().map(|socket| Channel::Socket(socket.inode)).collect();
    let holders = table.holders(access, &channels)?.merge_into(gaps);
    for socket in relative {
        let holder = holders.get(&Channel::Socket(socket.inode)).and_then(|pids| pids.first());
        let (Some(&pid), Some(path)) = (holder, socket.path.clone()) else { continue };
        let file = socket.file;
        let whole = access.of_process(pid, Source::SocketPaths, move |proc| {
            let inode = Inode::at(proc, &Path::new(&format!("{pid}/cwd")).join(&path))?;
            let is_it = file.is_none_or(|file| file.has_inode(inode.id.number));
            let folder = OsString::from_vec(proc.link(format!("{pid}/cwd"))?);
            is_it.then(|| joined(folder.into(), &path)).ok_or(Errno::NOENT)
        });
        socket.path = whole.inspect_err(|&gap| gaps.push(gap)).ok();
    }
    Ok(())
}

/// `folder` has no links in it, so that `..` is its parent.
fn joined(mut folder: PathBuf, relative: &Path) -> PathBuf {
    for component in relative.components().filter(|it| *it != Component::CurDir) {
        match component {
            Component::ParentDir => drop(folder.pop()),
            name => folder.push(name),
        }
    }
    folder
}

/// Says whether any of `sockets` is bound to the target. Their paths are those of `namespace`.
fn add(
    uses: &mut SocketUses,
    sockets: &[UnixSocket],
    target: &Target,
    namespace: Option<NamespaceId>,
) -> bool {
    let mut bound = HashMap::new();
    for socket in sockets {
        let path = socket.path.as_ref().filter(|path| target.aliases_in(namespace).include(path));
        let path = match (target.id_in_filesystem(), socket.file) {
            (Some(wanted), Some(its)) => {
                (its.device == wanted.device && its.has_inode(wanted.number)).then(|| target.path())
            }
            _ => path.map(|path| Text::new(path.as_os_str().as_encoded_bytes())),
        };
        let Some(path) = path else { continue };
        uses.extend(socket.peers.iter().map(|&peer| (peer, (path.clone(), Holding::Connected))));
        let holding = if socket.is_connected { Holding::Connected } else { Holding::Listening };
        bound.insert(socket.inode, (path, holding));
    }
    // A datagram socket does not know its clients, but they know it.
    for socket in sockets.iter().filter(|socket| socket.is_connected) {
        let server = socket.peers.iter().find_map(|peer| bound.get(peer));
        uses.extend(server.map(|(path, _)| (socket.inode, (path.clone(), Holding::Connected))));
    }
    let has_any = !bound.is_empty();
    uses.extend(bound);
    has_any
}

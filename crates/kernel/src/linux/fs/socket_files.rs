//! The sockets that keep a target's socket files in use.

use std::collections::HashMap;

use rustix::fs::FileType;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Cause, Gap, Holding, Source};

use super::locate::without_links;
use super::target::Target;
use crate::linux::access::Access;
use crate::linux::net::{SocketFile, UnixSocket, UnixSockets};
use crate::linux::proc::cause;
use crate::linux::process::{Member, Table, representatives, scan};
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
    let proc = access.proc.clone();
    let mounts = access.mounts()?;
    let read = move || {
        let mut own = UnixSockets::read(&proc, None).map_err(cause)?;
        own.sockets
            .iter_mut()
            .for_each(|it| it.path = it.path.take().map(|path| without_links(path, &mounts)));
        Ok(own)
    };
    let own = access.prober.read_one(Subject::Machine("unix sockets"), read).flatten();
    let own = own.inspect_err(|&cause| gaps.push(Source::Sockets.gap(cause))).unwrap_or_default();
    let mut lacks_peers = add(&mut uses, &own.sockets, target, None) && !own.has_peers;
    let members = table.network_members(access)?.merge_into(gaps);
    let others = representatives(&members, |namespaces| namespaces.network, gaps);
    let read = |proc: &_, member: Member| UnixSockets::read(proc, Some(member.task_id));
    for (member, found) in scan(access, &others, Subject::Namespace, read) {
        let found = member.or_gap(found, Source::Sockets, gaps).unwrap_or_default();
        lacks_peers |= add(&mut uses, &found.sockets, target, Some(member)) && !found.has_peers;
    }
    gaps.extend(lacks_peers.then_some(Source::UnixPeers.gap(Cause::Unsupported)));
    Ok(uses)
}

/// Says whether any of `sockets` is bound to the target. `member` is a process that sees them.
fn add(
    uses: &mut SocketUses,
    sockets: &[UnixSocket],
    target: &Target,
    member: Option<Member>,
) -> bool {
    let file = target.id_in_filesystem().and_then(|id| SocketFile::new(id.device, id.number));
    let mut bound = HashMap::new();
    for socket in sockets {
        let path = socket.path.as_ref().filter(|path| target.aliases_for(member).include(path));
        let path = match (&file, &socket.file) {
            (Some(wanted), Some(its)) => (wanted == its).then(|| target.path()),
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

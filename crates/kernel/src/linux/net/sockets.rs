//! TCP and UDP sockets in every namespace, and the processes that hold them.

use std::collections::HashSet;

use xtop_plugin_samurai::machine::{
    Cause, Gap, NetworkNamespace, Partial, Protocol, Socket, SocketOwner, SocketQuery, Source,
};

use super::inet::{self, InetSocket};
use crate::linux::access::Access;
use crate::linux::cgroup;
use crate::linux::proc::cause;
use crate::linux::process::{Channel, Member, Table, representatives, scan};
use crate::probe::Subject;

pub(in crate::linux) fn sockets(
    access: &mut Access,
    table: &mut Table,
    query: SocketQuery,
) -> Result<Partial<Vec<Socket>>, Gap> {
    let Partial { found: mut listed, mut gaps } = own(access, query)?;
    let members = table.network_members(access)?.merge_into(&mut gaps);
    let others = representatives(&members, |it| it.network, &mut gaps);
    let read = move |proc: &_, member: Member| inet::sockets(proc, Some(member.task_id), query);
    for (member, found) in scan(access, &others, Subject::Namespace, read) {
        let mut found =
            member.or_gap(found, Source::Sockets, &mut gaps).unwrap_or_default().sockets;
        found
            .iter_mut()
            .for_each(|it| it.socket.namespace = Some(NetworkNamespace { first_pid: member.pid }));
        listed.append(&mut found);
    }

    // A socket that changes state during a dump can be listed twice.
    let mut channels = HashSet::new();
    listed.retain(|it| it.socket.inode == 0 || channels.insert(Channel::Socket(it.socket.inode)));
    let mut holders = table.holders(access, &channels)?.merge_into(&mut gaps);
    let mounts = access.mounts().unwrap_or_default();
    let sockets = listed.into_iter().map(|InetSocket { mut socket, group_id }| {
        let pids = holders.remove(&Channel::Socket(socket.inode));
        // An ordinary user cannot see that pid 1 holds it.
        if socket.remote.is_none() && pids.as_ref().is_none_or(|pids| pids.contains(&1)) {
            socket.unit = group_id.and_then(|id| cgroup::socket_unit(&mounts, id));
        }
        Socket { owner: pids.map_or(socket.owner, SocketOwner::Processes), ..socket }
    });
    Ok(Partial { found: sockets.collect(), gaps })
}

fn own(access: &mut Access, query: SocketQuery) -> Result<Partial<Vec<InetSocket>>, Gap> {
    let proc = access.proc.clone();
    let read = move || inet::sockets(&proc, None, query).map_err(cause);
    let own = access.prober.read_one(Subject::Machine("sockets"), read);
    let own = own.flatten().map_err(|cause| Source::Sockets.gap(cause))?;
    // Such a socket matters to someone whose `bind` fails, and who finds nothing else on the port.
    let holds = |port, it: &Socket| it.protocol == Protocol::Tcp && it.local.port() == port;
    let is_taken = |port| own.sockets.iter().any(|it| holds(port, &it.socket));
    let may_miss_one =
        !own.has_bound && matches!(query, SocketQuery::Port(port) if !is_taken(port));
    let gaps = Vec::from_iter(may_miss_one.then_some(Source::BoundSockets.gap(Cause::Unsupported)));
    Ok(Partial { found: own.sockets, gaps })
}

//! TCP and UDP sockets in every namespace, and the processes that hold them.

use std::collections::{HashMap, HashSet};

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{
    Cause, Gap, NetworkNamespace, Partial, Protocol, Socket, SocketOwner, SocketQuery, Source,
};

use super::inet::{self, InetSocket};
use crate::linux::access::Access;
use crate::linux::proc::cause;
use crate::linux::process::{Member, Table, each_descriptor, representatives, scan};
use crate::probe::Subject;

pub(in crate::linux) fn sockets(
    access: &mut Access,
    table: &mut Table,
    query: SocketQuery,
) -> Result<Partial<Vec<Socket>>, Gap> {
    let proc = access.proc.clone();
    let own = access
        .prober
        .read_one(Subject::Machine("sockets"), move || inet::own(&proc, query).map_err(cause));
    let own = own.flatten().map_err(|cause| Source::Sockets.gap(cause))?;
    let mut gaps = Vec::new();
    let members = table.network_members(access)?.merge_into(&mut gaps);
    let others = representatives(&members, |it| it.network, &mut gaps);

    // Such a socket matters to someone whose `bind` fails, and who finds nothing else on the port.
    let holds_port =
        |port, it: &InetSocket| it.protocol == Protocol::Tcp && it.local.port() == port;
    if let SocketQuery::Port(port) = query
        && !own.has_bound
        && !own.sockets.iter().any(|socket| holds_port(port, socket))
    {
        gaps.push(Source::BoundSockets.gap(Cause::Unsupported));
    }

    let mut listed: Vec<_> = own.sockets.into_iter().map(|socket| (socket, None)).collect();
    let read = move |proc: &_, member: Member| inet::of_task(proc, member.task_id, query);
    for (member, sockets) in scan(access, &others, Subject::Namespace, read) {
        let sockets = member.or_gap(sockets, Source::Sockets, &mut gaps).into_iter().flatten();
        listed.extend(
            sockets.map(|socket| (socket, Some(NetworkNamespace { first_pid: member.pid }))),
        );
    }
    // A socket that changes state during a dump can be listed twice.
    let mut inodes = HashSet::new();
    listed.retain(|(socket, _)| socket.inode == 0 || inodes.insert(socket.inode));

    let mut holders = holders(access, &members, inodes).merge_into(&mut gaps);
    let sockets = listed.into_iter().map(|(socket, namespace)| {
        let InetSocket { protocol, local, remote, state, inode, uid } = socket;
        let owner = match holders.remove(&inode) {
            Some(pids) => SocketOwner::Processes(pids),
            None if inode == 0 => SocketOwner::Nobody,
            None => SocketOwner::NotFound { uid },
        };
        Socket { protocol, local, remote, state, owner, namespace }
    });
    Ok(Partial { found: sockets.collect(), gaps })
}

/// For each of `inodes` that some process holds, those processes.
fn holders(
    access: &mut Access,
    members: &[Member],
    inodes: HashSet<u64>,
) -> Partial<HashMap<u64, Vec<Pid>>> {
    let mut holders = Partial::<HashMap<_, Vec<_>>>::default();
    let members = if inodes.is_empty() { &[] } else { members };
    let held = scan(access, members, Subject::Descriptors, move |proc, member| {
        let mut held = HashSet::new();
        each_descriptor(proc, member, |descriptor| {
            held.extend(descriptor.socket_inode().filter(|inode| inodes.contains(inode)));
            Ok(())
        })?;
        Ok(held)
    });
    for (member, held) in held {
        let held =
            member.or_gap(held, Source::Descriptors, &mut holders.gaps).into_iter().flatten();
        held.for_each(|inode| holders.found.entry(inode).or_default().push(member.pid));
    }
    holders
}

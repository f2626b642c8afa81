//! TCP and UDP sockets in every namespace, and the processes that hold them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use xtop_plugin_samurai::distinct;
use xtop_plugin_samurai::machine::{
    Cause, Gap, NetworkNamespace, Partial, Protocol, Scope, Socket, SocketOwner, SocketQuery,
    Source,
};

use super::diag::within;
use super::inet::{self, InetSocket};
use crate::linux::access::Access;
use crate::linux::cgroup;
use crate::linux::mounts::Mount;
use crate::linux::proc::cause;
use crate::linux::process::{Channel, Member, Table, scan};
use crate::probe::Subject;

pub(in crate::linux) fn sockets(
    access: &mut Access,
    table: &mut Table,
    query: SocketQuery,
    scope: Scope,
) -> Result<Partial<Vec<Socket>>, Gap> {
    let Partial { found: mut listed, mut gaps } = own(access, query)?;
    // A search for trouble that has lasted can miss a namespace of the last few milliseconds.
    let must_find_all = matches!(scope, Scope::All) && query != SocketQuery::BackedUp;
    let others = match must_find_all && !listed.is_empty() {
        true => table.in_other_networks_with_channels(access),
        false => table.in_other_networks(access, must_find_all),
    };
    let others = others?.merge_into(&mut gaps);
    let read = move |proc: &_, member: Member| inet::sockets(proc, Some(member.tasks.first), query);
    for (member, found) in scan(access, &others, Subject::Namespace, read) {
        let found = member.or_gap(found, Source::Sockets, &mut gaps).unwrap_or_default();
        listed.extend(found.in_namespace(NetworkNamespace::OfProcess(member.pid)));
    }
    listed.extend(without_processes(access, &others, query).merge_into(&mut gaps));

    // A socket that changes state during a dump can be listed twice.
    let mut channels = HashSet::new();
    listed.retain(|it| it.socket.inode == 0 || channels.insert(Channel::Socket(it.socket.inode)));
    let mut holders = table.holders_in(access, scope, &channels)?.merge_into(&mut gaps);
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

/// A mount keeps a namespace alive, as after `ip netns add`, and a process outside it can still
/// hold sockets there. `others` stand for the namespaces that do have processes.
fn without_processes(
    access: &mut Access,
    others: &[Member],
    query: SocketQuery,
) -> Partial<Vec<InetSocket>> {
    let mounts = access.mounts().unwrap_or_default();
    let is_network =
        |mount: &&Mount| mount.kind == "nsfs" && mount.root.to_string_lossy().starts_with("net:");
    let mut mounted: HashMap<_, _> =
        mounts.iter().filter(is_network).map(|it| (it.root.clone(), it.point.clone())).collect();
    if !mounted.is_empty() {
        for task_id in others.iter().map(|it| it.tasks.first).chain([std::process::id()]) {
            let name = access.proc.link(format!("{task_id}/ns/net")).unwrap_or_default();
            mounted.remove(Path::new(OsStr::from_bytes(&name)));
        }
    }
    let proc = access.proc.clone();
    let points = distinct(mounted.into_values());
    let inputs = points.into_iter().map(|point| (Subject::path(&point), point));
    let read = access.prober.read(inputs, move |point: PathBuf| {
        let namespace = proc.file(point)?;
        let inode = rustix::fs::fstat(&namespace)?.st_ino;
        let found = within(&namespace, || inet::sockets(&proc, None, query))?;
        Ok(found.in_namespace(NetworkNamespace::Mounted(inode)))
    });
    let mut all = Partial::<Vec<_>>::default();
    for found in read {
        match found.and_then(|found| found.map_err(cause)) {
            Ok(found) => all.found.extend(found),
            Err(cause) => all.gaps.push(Source::EmptyNamespaces.gap(cause)),
        }
    }
    all
}

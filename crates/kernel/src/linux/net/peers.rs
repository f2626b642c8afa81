//! Who has the other end of a pipe or a Unix socket.

use std::collections::{HashMap, HashSet};

use xtop_plugin_samurai::machine::{
    Cause, Gap, Observed, Partial, PipeEnd, Scope, Source, UnixSocket,
};
use xtop_plugin_samurai::{Pid, Text};

use super::unix::{self, UnixSockets};
use crate::linux::access::Access;
use crate::linux::process::{Channel, Member, Table, each_descriptor, scan};
use crate::probe::Subject;

pub(in crate::linux) fn pipe_holders(
    access: &mut Access,
    table: &mut Table,
    inode: u64,
    end: PipeEnd,
) -> Result<Partial<Vec<Pid>>, Gap> {
    let pipe = Channel::Pipe(inode);
    let Partial { found, mut gaps } = table.holders(access, &[pipe].into())?;
    let pids = Vec::from_iter(found.into_values().flatten());
    let members = table.members_in(access, Scope::Only(&pids))?.merge_into(&mut gaps);
    let looked = scan(access, &members, Subject::Descriptors, move |proc, member: Member| {
        let mut has_end = false;
        each_descriptor(proc, member.tasks, |descriptor| {
            has_end |= descriptor.channel() == Some(pipe) && descriptor.has(end)?;
            Ok(())
        })?;
        Ok(has_end)
    });
    let holders = looked.into_iter().filter_map(|(member, has_end)| {
        member.or_gap(has_end, Source::Descriptors, &mut gaps)?.then_some(member.pid)
    });
    Ok(Partial { found: holders.collect(), gaps })
}

pub(in crate::linux) fn unix_peers(
    access: &mut Access,
    table: &mut Table,
    pid: Pid,
    inodes: &[u64],
) -> Result<Partial<Vec<UnixSocket>>, Gap> {
    let all = access
        .of_process(pid, Source::UnixPeers, move |proc| UnixSockets::read(proc, Some(pid)))?;
    let by_inode: HashMap<_, _> = all.sockets.iter().map(|socket| (socket.inode, socket)).collect();
    let own = Vec::from_iter(inodes.iter().filter_map(|inode| by_inode.get(inode)));
    let peer =
        |socket: &unix::UnixSocket| socket.peers.first().copied().filter(|_| socket.is_connected);
    let wanted: HashSet<_> = own.iter().filter_map(|it| peer(it)).map(Channel::Socket).collect();
    Ok(table.holders(access, &wanted)?.map(|holders| {
        let sockets = own.iter().map(|socket| {
            let path = socket.path.as_ref().or_else(|| by_inode.get(&peer(socket)?)?.path.as_ref());
            let peers = peer(socket).and_then(|peer| holders.get(&Channel::Socket(peer)));
            UnixSocket {
                inode: socket.inode,
                path: path.map(|path| Text::new(path.as_os_str().as_encoded_bytes())),
                is_connected: socket.is_connected,
                peers: match all.has_peers {
                    true => Observed::known(peers.cloned().unwrap_or_default()),
                    false => Observed::missing(Source::UnixPeers.gap(Cause::Unsupported)),
                },
            }
        });
        sockets.collect()
    }))
}

//! TCP and UDP sockets, and the processes that hold them.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use procfs::ProcError;
use procfs::net::{self, TcpState, UdpState};
use xtop_plugin_samurai::machine::{Protocol, Socket, SocketOwner};
use xtop_plugin_samurai::{Error, Pid, Text};

use super::Access;
use super::proc::unreadable;
use crate::probe::Subject;

/// A socket, its inode and the user who opened it.
type Listed = (Socket, u64, u32);

pub(super) fn sockets(access: &mut Access, port: Option<u16>) -> Result<Vec<Socket>, Error> {
    let mut listed = list()?;
    listed.retain(|(socket, ..)| match port {
        Some(port) => {
            socket.local.port() == port || socket.remote.is_some_and(|remote| remote.port() == port)
        }
        None => socket.remote.is_none(),
    });
    let inodes = listed.iter().map(|&(_, inode, _)| inode).filter(|&inode| inode != 0).collect();
    let mut holders = holders(access, inodes)?;
    let owned = listed.into_iter().map(|(socket, inode, uid)| {
        let owner = match holders.remove(&inode) {
            Some(pids) => SocketOwner::Processes(pids),
            None if inode == 0 => SocketOwner::Nobody,
            None => SocketOwner::Hidden {
                user: access.user_name(uid).unwrap_or_else(|| Text::new(uid.to_string())),
            },
        };
        Socket { owner, ..socket }
    });
    Ok(owned.collect())
}

fn list() -> Result<Vec<Listed>, Error> {
    let socket = |protocol, local, remote: Option<SocketAddr>, state: String| {
        let state = if remote.is_some() { state } else { "Listen".into() };
        Socket { protocol, local, remote, state, owner: SocketOwner::Nobody }
    };
    let tcp = both_families([net::tcp(), net::tcp6()])?.into_iter().map(|it| {
        let remote = (it.state != TcpState::Listen).then_some(it.remote_address);
        (
            socket(Protocol::Tcp, it.local_address, remote, format!("{:?}", it.state)),
            it.inode,
            it.uid,
        )
    });
    let udp = both_families([net::udp(), net::udp6()])?.into_iter().map(|it| {
        let remote = (it.state == UdpState::Established).then_some(it.remote_address);
        (
            socket(Protocol::Udp, it.local_address, remote, format!("{:?}", it.state)),
            it.inode,
            it.uid,
        )
    });
    Ok(tcp.chain(udp).collect())
}

fn both_families<T>(tables: [Result<Vec<T>, ProcError>; 2]) -> Result<Vec<T>, Error> {
    // A kernel without IPv6 has no table for it.
    let present = tables.into_iter().filter(|table| !matches!(table, Err(ProcError::NotFound(_))));
    let tables: Result<Vec<_>, _> = present.collect();
    Ok(tables
        .map_err(|error| unreadable("the socket tables", error))?
        .into_iter()
        .flatten()
        .collect())
}

fn holders(access: &mut Access, inodes: HashSet<u64>) -> Result<HashMap<u64, Vec<Pid>>, Error> {
    let pids = if inodes.is_empty() { Vec::new() } else { access.proc.pids()? };
    let proc = access.proc.clone();
    let held = access.prober.read(
        pids.iter().map(|&pid| (Subject::ProcessBasics(pid), pid)),
        move |pid| {
            let mut held = HashSet::new();
            let _ = proc.each_descriptor(pid, |folder, name| {
                let mut buffer = [0; 32];
                let length =
                    rustix::fs::readlinkat_raw(folder, name, &mut buffer).unwrap_or_default();
                held.extend(socket_inode(&buffer[..length]).filter(|inode| inodes.contains(inode)));
            });
            held
        },
    );
    access.note_hidepid();
    access.note_unanswered(&pids, &held);
    let mut holders = HashMap::<_, Vec<_>>::new();
    for (pid, held) in pids.into_iter().zip(held) {
        held.into_iter().flatten().for_each(|inode| holders.entry(inode).or_default().push(pid));
    }
    Ok(holders)
}

fn socket_inode(link: &[u8]) -> Option<u64> {
    str::from_utf8(link.strip_prefix(b"socket:[")?.strip_suffix(b"]")?).ok()?.parse().ok()
}

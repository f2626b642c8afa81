//! Unix sockets. A descriptor shows only a socket's inode, and not the file that it is bound to.

use std::path::PathBuf;

use netlink_packet_core::Nla as _;
use netlink_packet_core::Parseable;
use netlink_packet_sock_diag::SockDiagMessage;
use netlink_packet_sock_diag::unix::nlas::{Nla, UnixDiagName};
use netlink_packet_sock_diag::unix::{ShowFlags, StateFlags, UnixRequest, UnixResponse};
use procfs::FromRead;
use procfs::net::{UnixNetEntries, UnixState};
use rustix::io::Errno;
use xtop_plugin_samurai::Pid;

use super::diag::Diag;
use crate::linux::proc::Proc;

#[derive(Clone, Debug, Default)]
pub(in crate::linux) struct UnixSocket {
    pub(in crate::linux) inode: u64,
    pub(in crate::linux) is_connected: bool,
    /// As it was given to `bind`. An accepted connection has that of its listener.
    pub(in crate::linux) path: Option<PathBuf>,
    pub(in crate::linux) file: Option<SocketFile>,
    /// The other end or, for a listener, those that wait to be accepted.
    pub(in crate::linux) peers: Vec<u64>,
}

/// The file that a socket is bound to. `unix_diag` gives only the low half of its inode.
#[derive(Clone, Copy, Debug)]
pub(in crate::linux) struct SocketFile {
    inode: u32,
    pub(in crate::linux) device: u64,
}

impl SocketFile {
    /// The crate keeps the two numbers private, and the device's is in the kernel's own layout.
    fn of(attribute: &Nla) -> Self {
        let mut numbers = [[0; 4]; 2];
        attribute.emit_value(numbers.as_flattened_mut());
        let [inode, device] = numbers.map(u32::from_ne_bytes);
        Self { inode, device: rustix::fs::makedev(device >> 20, device & 0xf_ffff) }
    }

    pub(in crate::linux) fn has_inode(self, number: u64) -> bool {
        self.inode == number as u32
    }
}

/// The Unix sockets of one network namespace.
#[derive(Default)]
pub(in crate::linux) struct UnixSockets {
    pub(in crate::linux) sockets: Vec<UnixSocket>,
    /// Only `sock_diag` gives files and peers.
    pub(in crate::linux) has_peers: bool,
}

impl UnixSockets {
    /// Those of the namespace that a task is in or, without one, of the server's own.
    pub(in crate::linux) fn read(proc: &Proc, task_id: Option<Pid>) -> Result<Self, Errno> {
        let task = task_id.map_or("self".into(), |task_id| task_id.to_string());
        let namespace = |task: &str| proc.link(format!("{task}/ns/net"));
        let diag = match task_id.filter(|_| namespace(&task) != namespace("self")) {
            Some(task_id) => Diag::open_for(proc, task_id),
            None => Diag::open(),
        };
        match diag.and_then(|diag| dump(&diag)) {
            Ok(sockets) => Ok(Self { sockets, has_peers: true }),
            Err(_) => Ok(Self { sockets: listed(proc, &task)?, has_peers: false }),
        }
    }
}

fn dump(diag: &Diag) -> Result<Vec<UnixSocket>, Errno> {
    let request = UnixRequest {
        state_flags: StateFlags::from_bits_retain(u32::MAX),
        inode: 0,
        show_flags: ShowFlags::NAME | ShowFlags::VFS | ShowFlags::PEER | ShowFlags::ICONS,
        cookie: [0xff; 8],
    };
    let mut sockets = Vec::new();
    diag.dump(SockDiagMessage::UnixRequest(request), |message| {
        sockets.push(UnixResponse::parse(message)?.into());
        Ok(())
    })?;
    Ok(sockets)
}

fn listed(proc: &Proc, task: &str) -> Result<Vec<UnixSocket>, Errno> {
    let rows = proc.rows(format!("{task}/net/unix"))?;
    let table = UnixNetEntries::from_read(String::from_utf8_lossy(&rows).as_bytes());
    let sockets = table.map_err(|_| Errno::BADMSG)?.0.into_iter().map(|entry| UnixSocket {
        inode: entry.inode,
        is_connected: entry.state != UnixState::UNCONNECTED,
        path: entry.path,
        ..UnixSocket::default()
    });
    Ok(sockets.collect())
}

impl From<UnixResponse> for UnixSocket {
    fn from(response: UnixResponse) -> Self {
        let mut socket = Self { inode: response.header.inode.into(), ..Self::default() };
        for attribute in response.nlas {
            match attribute {
                Nla::Name(UnixDiagName::Pathname(path)) => socket.path = Some(path.into()),
                Nla::Vfs(_) => socket.file = Some(SocketFile::of(&attribute)),
                Nla::Peer(peer) => (socket.is_connected, socket.peers) = (true, vec![peer.into()]),
                Nla::PendingConnections(peers) => {
                    socket.peers.extend(peers.into_iter().map(u64::from))
                }
                _ => {}
            }
        }
        socket
    }
}

//! The TCP and UDP sockets of one network namespace.

use std::net::SocketAddr;

use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, IPPROTO_UDP, SockDiagMessage};
use procfs::net::{TcpNetEntries, UdpNetEntries};
use procfs::{FromReadSI, current_system_info};
use rustix::io::Errno;
use xtop_plugin_samurai::machine::{Protocol, SocketQuery, SocketState};

use super::diag::Diag;
use crate::linux::proc::{Proc, is_absent};

/// By the kernel's numbers, from 1 (`include/net/tcp_states.h`).
const STATES: [SocketState; 12] = [
    SocketState::Established,
    SocketState::SynSent,
    SocketState::SynRecv,
    SocketState::FinWait1,
    SocketState::FinWait2,
    SocketState::TimeWait,
    SocketState::Close,
    SocketState::CloseWait,
    SocketState::LastAck,
    SocketState::Listen,
    SocketState::Closing,
    SocketState::SynRecv,
];
/// Asks for the TCP sockets that are only bound. A kernel that does not know it ignores it.
const BOUND_INACTIVE: StateFlags = StateFlags::from_bits_retain(1 << 13);
/// The first release that knows it.
const LISTS_BOUND_SINCE: (u8, u8) = (6, 8);

#[derive(Clone, Debug)]
pub(super) struct InetSocket {
    pub(super) protocol: Protocol,
    pub(super) local: SocketAddr,
    pub(super) remote: Option<SocketAddr>,
    pub(super) state: SocketState,
    /// Zero if no process has it.
    pub(super) inode: u64,
    pub(super) uid: u32,
}

#[derive(Default)]
pub(super) struct InetSockets {
    pub(super) sockets: Vec<InetSocket>,
    /// Whether TCP sockets that are only bound are among them.
    pub(super) has_bound: bool,
}

/// One of the kernel's four tables.
#[derive(Clone, Copy)]
struct Table {
    protocol: Protocol,
    family: u8,
    file: &'static str,
}

const TABLES: [Table; 4] = [
    Table { protocol: Protocol::Tcp, family: AF_INET, file: "tcp" },
    Table { protocol: Protocol::Tcp, family: AF_INET6, file: "tcp6" },
    Table { protocol: Protocol::Udp, family: AF_INET, file: "udp" },
    Table { protocol: Protocol::Udp, family: AF_INET6, file: "udp6" },
];

/// Those of the server's own namespace.
pub(super) fn own(proc: &Proc, query: SocketQuery) -> Result<InetSockets, Errno> {
    let diag = Diag::open();
    let version = procfs::KernelVersion::current().map(|it| (it.major, it.minor));
    let mut found = InetSockets {
        has_bound: version.is_ok_and(|it| it >= LISTS_BOUND_SINCE),
        ..InetSockets::default()
    };
    for table in TABLES {
        let dumped = diag.as_ref().map_err(|error| *error).and_then(|diag| table.dump(diag, query));
        found.has_bound &= dumped.is_ok() || table.protocol != Protocol::Tcp;
        found.sockets.extend(dumped.or_else(|_| table.read(proc, "self", query))?);
    }
    Ok(found)
}

/// Those of the namespace that the task is in.
pub(super) fn of_task(
    proc: &Proc,
    task_id: u32,
    query: SocketQuery,
) -> Result<Vec<InetSocket>, Errno> {
    let tables = TABLES.map(|table| table.read(proc, &task_id.to_string(), query));
    Ok(tables.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}

impl Table {
    fn dump(self, diag: &Diag, query: SocketQuery) -> Result<Vec<InetSocket>, Errno> {
        let states = match query {
            // An unconnected UDP socket counts as closed.
            SocketQuery::Listeners => StateFlags::LISTEN | StateFlags::CLOSE,
            SocketQuery::Port(_) => StateFlags::all(),
        };
        // For TCP, asking for `CLOSE` would only make the kernel walk every connection.
        let (protocol, states) = match self.protocol {
            Protocol::Tcp => (IPPROTO_TCP, (states - StateFlags::CLOSE) | BOUND_INACTIVE),
            Protocol::Udp => (IPPROTO_UDP, states),
        };
        let socket_id =
            if self.family == AF_INET { SocketId::new_v4() } else { SocketId::new_v6() };
        let extensions = ExtensionFlags::empty();
        let request = InetRequest { family: self.family, protocol, extensions, states, socket_id };
        let mut sockets = Vec::new();
        diag.dump(SockDiagMessage::InetRequest(request), |message| {
            let SockDiagMessage::InetResponse(response) = message else { return };
            let (header, id) = (&response.header, &response.header.socket_id);
            let ends = [
                (id.source_address, id.source_port),
                (id.destination_address, id.destination_port),
            ];
            let socket = self.socket(
                ends.map(SocketAddr::from),
                header.state,
                header.inode.into(),
                header.uid,
            );
            sockets.extend(query.includes(socket.local, socket.remote).then_some(socket));
        })?;
        Ok(sockets)
    }

    fn read(self, proc: &Proc, task: &str, query: SocketQuery) -> Result<Vec<InetSocket>, Errno> {
        let rows = match proc.rows(format!("{task}/net/{}", self.file)) {
            // A kernel without IPv6 has no table for it.
            Err(error) if is_absent(error) && self.family == AF_INET6 => return Ok(Vec::new()),
            // Even an empty table has a heading.
            Ok(rows) if rows.is_empty() => return Err(Errno::BADMSG),
            rows => rows?,
        };
        let sockets: Result<Vec<_>, _> = match self.protocol {
            Protocol::Tcp => {
                TcpNetEntries::from_read(&rows[..], current_system_info()).map(|table| {
                    let rows = table.0.into_iter();
                    rows.map(|it| {
                        self.socket(
                            [it.local_address, it.remote_address],
                            it.state.to_u8(),
                            it.inode,
                            it.uid,
                        )
                    })
                    .collect()
                })
            }
            Protocol::Udp => {
                UdpNetEntries::from_read(&rows[..], current_system_info()).map(|table| {
                    let rows = table.0.into_iter();
                    rows.map(|it| {
                        self.socket(
                            [it.local_address, it.remote_address],
                            it.state.to_u8(),
                            it.inode,
                            it.uid,
                        )
                    })
                    .collect()
                })
            }
        };
        let mut sockets = sockets.map_err(|_| Errno::BADMSG)?;
        sockets.retain(|socket| query.includes(socket.local, socket.remote));
        Ok(sockets)
    }

    fn socket(
        self,
        [local, remote]: [SocketAddr; 2],
        state: u8,
        inode: u64,
        uid: u32,
    ) -> InetSocket {
        let state = match (STATES.get(usize::from(state).wrapping_sub(1)), self.protocol) {
            (Some(SocketState::Close) | None, Protocol::Udp) => SocketState::Listen,
            (Some(SocketState::Close) | None, Protocol::Tcp) => SocketState::Bound,
            (Some(&state), _) => state,
        };
        let is_connected = !matches!(state, SocketState::Listen | SocketState::Bound);
        InetSocket {
            protocol: self.protocol,
            local,
            remote: is_connected.then_some(remote),
            state,
            inode,
            uid,
        }
    }
}

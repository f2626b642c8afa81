//! The TCP and UDP sockets of one network namespace.

use std::net::SocketAddr;
use std::time::Duration;

use netlink_packet_core::{DecodeError, NlasIterator, Parseable};
use netlink_packet_sock_diag::inet::nlas::MemInfo;
use netlink_packet_sock_diag::inet::{
    ExtensionFlags, InetRequest, InetResponseBuffer, InetResponseHeader, SocketId, StateFlags,
};
use netlink_packet_sock_diag::{
    AF_INET, AF_INET6, INET_DIAG_INFO, INET_DIAG_SKMEMINFO, IPPROTO_TCP, IPPROTO_UDP,
    SockDiagMessage,
};
use procfs::net::{TcpNetEntries, UdpNetEntries};
use procfs::{FromReadSI, current_system_info};
use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{
    AcceptQueue, NetworkNamespace, Protocol, Socket, SocketOwner, SocketQuery, SocketState,
    Transferred,
};

use super::diag::Diag;
use crate::linux::fields::sockstat_count;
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
/// The attribute that has the id of the control group in which a socket was opened.
const INET_DIAG_CGROUP_ID: u16 = 21;

/// A connection that has sent more and has never had anything back is a one-way stream.
const SEGMENTS_OF_A_REQUEST: u32 = 4;

/// A socket whose holders have not been looked for.
pub(super) struct InetSocket {
    pub(super) socket: Socket,
    pub(super) group_id: Option<u64>,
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

/// What both `sock_diag` and `/proc` say of a socket.
struct Row {
    ends: [SocketAddr; 2],
    state: u8,
    inode: u64,
    uid: u32,
    queue: AcceptQueue,
}

/// Those of the namespace that a task is in or, without one, of the calling thread's.
pub(super) fn sockets(
    proc: &Proc,
    task_id: Option<Pid>,
    query: SocketQuery,
) -> Result<InetSockets, Errno> {
    let diag = task_id.map_or_else(Diag::open, |task_id| Diag::open_for(proc, task_id));
    let task = task_id.map_or("thread-self".into(), |task_id| task_id.to_string());
    let version = procfs::KernelVersion::current().map(|it| (it.major, it.minor));
    let has_bound = version.is_ok_and(|it| it >= LISTS_BOUND_SINCE);
    let mut found = InetSockets { has_bound, sockets: Vec::new() };
    let is_for_tcp = matches!(query, SocketQuery::BackedUp | SocketQuery::ClosedByPeer);
    for table in TABLES.into_iter().filter(|it| it.protocol == Protocol::Tcp || !is_for_tcp) {
        let in_use = table.in_use(proc, &task);
        let dumped =
            diag.as_ref().map_err(|error| *error).and_then(|diag| table.dump(diag, query, in_use));
        found.has_bound &= dumped.is_ok() || table.protocol != Protocol::Tcp;
        found.sockets.extend(dumped.or_else(|_| table.read(proc, &task))?);
    }
    found.sockets.retain(|it| query.includes(&it.socket));
    Ok(found)
}

impl InetSockets {
    pub(super) fn in_namespace(mut self, namespace: NetworkNamespace) -> Vec<InetSocket> {
        self.sockets.iter_mut().for_each(|it| it.socket.namespace = Some(namespace));
        self.sockets
    }
}

impl Table {
    /// No fewer than the sockets that listen or are connected, which is much cheaper than a dump.
    fn in_use(self, proc: &Proc, task: &str) -> Option<u64> {
        let count = |file: &str, line: &str, name: &str| {
            sockstat_count(&proc.text(format!("{task}/net/{file}")).ok()?, line, name)
        };
        let file = if self.family == AF_INET { "sockstat" } else { "sockstat6" };
        let hashed = count(file, &format!("{}:", self.file.to_uppercase()), "inuse")?;
        let closed =
            if self.protocol == Protocol::Tcp { count("sockstat", "TCP:", "tw")? } else { 0 };
        Some(hashed + closed)
    }

    /// Each dump walks one of the kernel's hash tables, which are large however empty they are.
    fn dump(
        self,
        diag: &Diag,
        query: SocketQuery,
        in_use: Option<u64>,
    ) -> Result<Vec<InetSocket>, Errno> {
        let (plain, memory) = (ExtensionFlags::empty(), ExtensionFlags::SKMEMINFO);
        // For TCP, asking for `CLOSE` would only make the kernel walk every connection.
        let connected = StateFlags::all() - StateFlags::CLOSE - StateFlags::LISTEN;
        let listening = StateFlags::LISTEN;
        let requests = match (self.protocol, query) {
            // An unconnected UDP socket counts as closed.
            (Protocol::Udp, SocketQuery::Listeners) => vec![(StateFlags::CLOSE, memory)],
            (Protocol::Udp, _) => vec![(StateFlags::all(), memory)],
            (_, SocketQuery::BackedUp) => vec![(listening, plain)],
            (_, SocketQuery::ClosedByPeer) => vec![(listening | StateFlags::CLOSE_WAIT, plain)],
            (_, SocketQuery::Listeners) => vec![(listening | BOUND_INACTIVE, plain)],
            (_, SocketQuery::Port(_)) => {
                vec![(listening | BOUND_INACTIVE, plain), (connected, ExtensionFlags::INFO)]
            }
            (_, SocketQuery::All) => vec![(listening, plain), (connected, ExtensionFlags::INFO)],
        };
        let protocol = if self.protocol == Protocol::Tcp { IPPROTO_TCP } else { IPPROTO_UDP };
        let socket_id =
            if self.family == AF_INET { SocketId::new_v4() } else { SocketId::new_v6() };
        let mut sockets = Vec::new();
        for (states, extensions) in requests {
            // Sockets that are only bound are not counted.
            if in_use == Some(0) && !states.contains(BOUND_INACTIVE) {
                continue;
            }
            let (family, socket_id) = (self.family, socket_id.clone());
            let request = InetRequest { family, protocol, extensions, states, socket_id };
            diag.dump(SockDiagMessage::InetRequest(request), |message| {
                sockets.push(self.answered(message)?);
                Ok(())
            })?;
        }
        Ok(sockets)
    }

    fn answered(self, message: &[u8]) -> Result<InetSocket, DecodeError> {
        let header = InetResponseHeader::parse(message)?;
        let id = &header.socket_id;
        let ends =
            [(id.source_address, id.source_port), (id.destination_address, id.destination_port)];
        let mut found = self.socket(Row {
            ends: ends.map(SocketAddr::from),
            state: header.state,
            inode: header.inode.into(),
            uid: header.uid,
            queue: AcceptQueue { waiting: header.recv_queue, limit: Some(header.send_queue) },
        });
        let attributes = message.get(size_of::<InetResponseBuffer>()..).unwrap_or_default();
        for attribute in NlasIterator::new(attributes) {
            let attribute = attribute?;
            let value = attribute.value();
            match attribute.kind() {
                INET_DIAG_INFO if found.socket.remote.is_some() => {
                    found.socket.transferred = transferred(value);
                }
                INET_DIAG_SKMEMINFO => found.socket.dropped = MemInfo::parse(value)?.drops,
                INET_DIAG_CGROUP_ID => {
                    found.group_id = value.try_into().ok().map(u64::from_ne_bytes)
                }
                _ => {}
            }
        }
        Ok(found)
    }

    fn read(self, proc: &Proc, task: &str) -> Result<Vec<InetSocket>, Errno> {
        let text = match proc.rows(format!("{task}/net/{}", self.file)) {
            // A kernel without IPv6 has no table for it.
            Err(error) if is_absent(error) && self.family == AF_INET6 => return Ok(Vec::new()),
            // Even an empty table has a heading.
            Ok(text) if text.is_empty() => return Err(Errno::BADMSG),
            text => text?,
        };
        // The two kinds of entry have the same fields, but no trait in common.
        macro_rules! sockets {
            ($entries:ty) => {
                <$entries>::from_read(&text[..], current_system_info()).map(|table| {
                    Vec::from_iter(table.0.into_iter().map(|entry| {
                        self.socket(Row {
                            ends: [entry.local_address, entry.remote_address],
                            state: entry.state.to_u8(),
                            inode: entry.inode,
                            uid: entry.uid,
                            queue: AcceptQueue { waiting: entry.rx_queue, limit: None },
                        })
                    }))
                })
            };
        }
        let sockets = match self.protocol {
            Protocol::Tcp => sockets!(TcpNetEntries),
            Protocol::Udp => sockets!(UdpNetEntries),
        };
        sockets.map_err(|_| Errno::BADMSG)
    }

    fn socket(self, Row { ends: [local, remote], state, inode, uid, queue }: Row) -> InetSocket {
        let state = match (STATES.get(usize::from(state).wrapping_sub(1)), self.protocol) {
            (Some(SocketState::Close) | None, Protocol::Udp) => SocketState::Listen,
            (Some(SocketState::Close) | None, Protocol::Tcp) => SocketState::Bound,
            (Some(&state), _) => state,
        };
        let is_connected = !matches!(state, SocketState::Listen | SocketState::Bound);
        let is_accepting = self.protocol == Protocol::Tcp && state == SocketState::Listen;
        let socket = Socket {
            protocol: self.protocol,
            local,
            remote: is_connected.then_some(remote),
            state,
            owner: if inode == 0 { SocketOwner::Nobody } else { SocketOwner::NotFound { uid } },
            namespace: None,
            inode,
            queue: is_accepting.then_some(queue),
            // The kernel has one field for both.
            unread: if is_accepting { 0 } else { queue.waiting },
            dropped: 0,
            transferred: None,
            unit: None,
        };
        InetSocket { socket, group_id: None }
    }
}

/// From `struct tcp_info` in `linux/tcp.h`. The crate's own parser refuses an older kernel's.
fn transferred(info: &[u8]) -> Option<Transferred> {
    let word = |offset: usize| Some(u32::from_ne_bytes(*info.get(offset..)?.first_chunk()?));
    let bytes = |offset: usize| Some(u64::from_ne_bytes(*info.get(offset..)?.first_chunk()?));
    let (last_data_sent, last_data_recv, data_segs_out) = (word(44)?, word(52)?, word(156)?);
    let idle = Duration::from_millis(last_data_sent.min(last_data_recv).into());
    let (sent, received) = (bytes(120)?, bytes(128)?);
    // Within a tick, an answer is as recent as its request.
    let awaits_answer = match received {
        0 => (1..=SEGMENTS_OF_A_REQUEST).contains(&data_segs_out),
        _ => last_data_sent < last_data_recv,
    };
    let (retransmits, probes, rtt) = (*info.get(2)?, *info.get(3)?, word(68)?);
    let (round_trip, failed_tries) = (Duration::from_micros(rtt.into()), retransmits.max(probes));
    Some(Transferred { sent, received, idle, awaits_answer, round_trip, failed_tries })
}

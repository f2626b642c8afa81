//! Network interfaces and sockets.

use std::net::SocketAddr;
use std::time::Duration;

use serde::Serialize;

use crate::{Pid, Text};

/// A network interface. One that is newer than the window has no rates.
#[derive(Clone, Debug, Serialize)]
pub struct Interface {
    /// Its name.
    pub name: Text,
    /// Recent traffic in.
    pub rx_bytes_per_sec: Option<u64>,
    /// Recent traffic out.
    pub tx_bytes_per_sec: Option<u64>,
}

/// Which sockets to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SocketQuery {
    /// Those that hold a port without being connected.
    Listeners,
    /// Those that have this port at either end, and every listener, to tell servers from clients.
    Port(u16),
    /// The TCP connections whose peers have closed them, and every listener.
    ClosedByPeer,
    /// The TCP listeners on which connections wait.
    BackedUp,
    /// Every one that listens or is connected.
    All,
}

impl SocketQuery {
    /// Whether a socket is asked for.
    pub fn includes(self, &Socket { local, remote, state, queue, .. }: &Socket) -> bool {
        match self {
            Self::All => true,
            Self::BackedUp => queue.is_some_and(|queue| queue.waiting > 0),
            Self::ClosedByPeer => remote.is_none() || state == SocketState::CloseWait,
            Self::Listeners => remote.is_none(),
            Self::Port(port) => local.port() == port || remote.is_none_or(|it| it.port() == port),
        }
    }
}

/// A TCP or UDP socket.
#[derive(Clone, Debug)]
pub struct Socket {
    /// Which of the two.
    pub protocol: Protocol,
    /// This machine's end.
    pub local: SocketAddr,
    /// The other end, unless it is only listening or bound.
    pub remote: Option<SocketAddr>,
    /// What it is doing.
    pub state: SocketState,
    /// Who holds it.
    pub owner: SocketOwner,
    /// Its network namespace, if that is not the server's.
    pub namespace: Option<NetworkNamespace>,
    /// As `Opened::Socket` has it. It is zero if no process has the socket.
    pub inode: u64,
    /// For a TCP listener, the connections that wait to be accepted.
    pub queue: Option<AcceptQueue>,
    /// The bytes that have arrived, and that its process has not read.
    pub unread: u32,
    /// For UDP, the datagrams that were lost, most often for lack of room.
    pub dropped: u32,
    /// For a TCP connection, its counters, if the system gives them.
    pub transferred: Option<Transferred>,
    /// The systemd unit for which pid 1 holds it, if that is known.
    pub unit: Option<Text>,
}

/// The connections that a listener has not yet accepted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct AcceptQueue {
    /// How many there are.
    pub waiting: u32,
    /// Beyond this many, clients are ignored. It is not known for every namespace.
    pub limit: Option<u32>,
}

/// What has gone through a TCP connection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transferred {
    /// Bytes that the peer has acknowledged.
    pub sent: u64,
    /// Bytes from the peer.
    pub received: u64,
    /// The time since data last went either way.
    pub idle: Duration,
    /// Whether the last data went to the peer, and looks like a request.
    pub awaits_answer: bool,
    /// How long the peer takes to acknowledge data, on average.
    pub round_trip: Duration,
    /// How often in a row data or a probe has gone unacknowledged.
    pub failed_tries: u8,
}

impl Transferred {
    /// Whether what it sends does not arrive. With the usual backoff, three tries take over a second.
    pub(crate) fn is_cut_off(self) -> bool {
        self.failed_tries >= 3
    }
}

/// Recent traffic on a connection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    /// Bytes a second to the peer.
    pub tx: u64,
    /// Bytes a second from it.
    pub rx: u64,
}

/// A socket, with its recent traffic if that is counted.
pub type SocketTraffic = (Socket, Option<Traffic>);

impl Socket {
    pub(crate) fn backed_up_queue(&self) -> Option<AcceptQueue> {
        self.queue.filter(|queue| queue.waiting > 0)
    }

    /// The processes that hold it, as far as they are in view.
    pub(crate) fn holders(&self) -> &[Pid] {
        match &self.owner {
            SocketOwner::Processes(pids) => pids,
            SocketOwner::NotFound { .. } | SocketOwner::Nobody => &[],
        }
    }
}

/// A network namespace, such as a container's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum NetworkNamespace {
    /// By the lowest pid in it, by which `nsenter -t` would enter it.
    #[serde(rename = "network_namespace_of_pid")]
    OfProcess(Pid),
    /// No process is in it, so it goes by the number that `lsns` shows.
    #[serde(rename = "network_namespace")]
    Mounted(u64),
}

/// A transport protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Protocol {
    Tcp,
    Udp,
}

/// A socket's state. A UDP socket is `Listen` or `Established`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[expect(missing_docs, reason = "the names are those of RFC 9293")]
pub enum SocketState {
    Listen,
    /// It holds its port, but neither listens nor connects.
    Bound,
    Established,
    SynSent,
    SynRecv,
    CloseWait,
    FinWait1,
    FinWait2,
    Closing,
    LastAck,
    TimeWait,
    Close,
}

/// Who holds a socket.
#[derive(Clone, Debug, PartialEq)]
pub enum SocketOwner {
    /// These processes, in pid order.
    Processes(Vec<Pid>),
    /// None of the processes that could be looked into. The gaps say which could not.
    NotFound {
        /// The user who opened the socket.
        uid: u32,
    },
    /// Only the kernel: the connection is closing, or not yet accepted.
    Nobody,
}

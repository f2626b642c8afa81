//! Which sockets are the two ends of one connection, and which end is the server.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use serde::Serialize;

use crate::Pid;
use crate::machine::{NetworkNamespace, Protocol, Socket};

/// Systems give clients their ports from here up.
const FIRST_EPHEMERAL_PORT: u16 = 32_768;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Server,
    Client,
}

pub(crate) struct Network<'a> {
    connections: HashMap<Ends, &'a Socket>,
    listeners: HashMap<(Protocol, Option<NetworkNamespace>, u16), Vec<&'a Socket>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Ends {
    protocol: Protocol,
    /// Every namespace has a loopback of its own. Other addresses mean the same in all.
    namespace: Option<NetworkNamespace>,
    local: SocketAddr,
    remote: SocketAddr,
}

impl<'a> Network<'a> {
    pub(crate) fn new(sockets: impl IntoIterator<Item = &'a Socket>) -> Self {
        let (mut connections, mut listeners) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for socket in sockets {
            if let Some(remote) = socket.remote {
                connections.insert(Ends::new(socket, socket.local, remote), socket);
            } else {
                let port = (socket.protocol, socket.namespace, socket.local.port());
                listeners.entry(port).or_default().push(socket);
            }
        }
        Self { connections, listeners }
    }

    /// It tells sides and servers, for less than the whole network costs, but no peers.
    pub(crate) fn of_listeners(sockets: &'a [Socket]) -> Self {
        Self::new(sockets.iter().filter(|socket| socket.remote.is_none()))
    }

    /// `None` for a socket that is not connected.
    pub(crate) fn side(&self, socket: &Socket) -> Option<Side> {
        let (local, remote) = (socket.local.port(), socket.remote?.port());
        // The listener may have been closed since.
        let looks_accepted = local < FIRST_EPHEMERAL_PORT && remote >= FIRST_EPHEMERAL_PORT;
        let is_server = looks_accepted || self.listener(socket).is_some();
        Some(if is_server { Side::Server } else { Side::Client })
    }

    /// The process at the other end or, until that has accepted the connection, the listener's.
    pub(crate) fn peer(&self, socket: &Socket) -> Option<Pid> {
        let other = self.connections.get(&Ends::new(socket, socket.remote?, socket.local))?;
        other.main_holder().or_else(|| self.listener(other)?.main_holder())
    }

    /// The process that listens at this end or, over the loopback, at the other.
    pub(crate) fn server(&self, socket: &Socket) -> Option<Pid> {
        let remote = socket.remote.filter(|&remote| plain(remote).ip().is_loopback());
        self.listener(socket).or_else(|| self.listener_at(remote?, socket))?.main_holder()
    }

    fn listener(&self, socket: &Socket) -> Option<&'a Socket> {
        self.listener_at(socket.local, socket)
    }

    /// In the protocol and the namespace of `socket`.
    fn listener_at(&self, address: SocketAddr, socket: &Socket) -> Option<&'a Socket> {
        let on_port = self.listeners.get(&(socket.protocol, socket.namespace, address.port()))?;
        let takes = |ip: IpAddr| ip.is_unspecified() || ip == plain(address).ip();
        on_port.iter().copied().find(|listener| takes(plain(listener.local).ip()))
    }
}

impl Ends {
    fn new(socket: &Socket, local: SocketAddr, remote: SocketAddr) -> Self {
        let (local, remote) = (plain(local), plain(remote));
        let namespace = socket.namespace.filter(|_| local.ip().is_loopback());
        Self { protocol: socket.protocol, namespace, local, remote }
    }
}

/// A dual-stack listener sees `10.0.0.1` as `::ffff:10.0.0.1`.
pub(crate) fn plain(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

impl Socket {
    /// pid 1 keeps a copy of the sockets that it hands to services.
    pub(crate) fn main_holder(&self) -> Option<Pid> {
        self.holders().iter().find(|&&pid| pid != 1).or(self.holders().first()).copied()
    }
}

//! Where a program listens, who its clients are, and whose client it is.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use super::named;
use crate::Pid;
use crate::analysis::findings::scene::Scene;
use crate::analysis::network::{Network, Side, plain};
use crate::machine::{Reach, Socket, SocketState, UnixListener};
use crate::units::{MIB, counted, size};

/// With fewer, it says nothing that most come from one address.
const MANY_CLIENTS: usize = 10;

#[derive(Default)]
pub(super) struct Endpoints<'a> {
    listeners: BTreeSet<SocketAddr>,
    unix_listeners: Vec<&'a UnixListener>,
    /// Each with its number of connections.
    clients: BTreeMap<IpAddr, usize>,
    servers: BTreeMap<SocketAddr, usize>,
    unaccepted_clients: u32,
    /// The kernel remembers a closed connection for a minute.
    former_clients: usize,
    sent: u64,
    received: u64,
}

impl<'a> Endpoints<'a> {
    /// `places` tells which program each process belongs to.
    pub(super) fn of_programs(
        places: &BTreeMap<Pid, usize>,
        scene: &'a Scene,
    ) -> BTreeMap<usize, Self> {
        let (sockets, mut all) = (scene.known_sockets(), BTreeMap::<_, Self>::new());
        let network = Network::of_listeners(sockets);
        for socket in sockets {
            let is_closed = socket.state == SocketState::TimeWait;
            let pid = if is_closed { network.server(socket) } else { socket.main_holder() };
            if let Some(&place) = pid.and_then(|pid| places.get(&pid)) {
                all.entry(place).or_default().add(socket, &network);
            }
        }
        for listener in scene.unix_listeners() {
            if let Some(&place) = places.get(&listener.pid) {
                all.entry(place).or_default().unix_listeners.push(listener);
            }
        }
        all
    }

    fn add(&mut self, socket: &Socket, network: &Network) {
        match socket.remote.map(plain).zip(network.side(socket)) {
            _ if socket.state == SocketState::TimeWait => self.former_clients += 1,
            Some((client, Side::Server)) => *self.clients.entry(client.ip()).or_default() += 1,
            Some((server, Side::Client)) => *self.servers.entry(server).or_default() += 1,
            None => self.listeners.extend([plain(socket.local)]),
        }
        self.unaccepted_clients += socket.queue.map_or(0, |queue| queue.waiting);
        let transferred = socket.transferred.unwrap_or_default();
        self.sent += transferred.sent;
        self.received += transferred.received;
    }

    pub(super) fn clauses(&self, scene: &Scene) -> impl Iterator<Item = String> {
        let paths = self.unix_listeners.iter().map(|listener| with_reach(listener, scene));
        let listeners = self.listeners.iter().map(ToString::to_string).chain(paths);
        let servers = (self.servers.iter())
            .map(|(server, &count)| format!("{} to {server}", counted(count, "connection")));
        let moved = |bytes, verb| {
            (bytes >= MIB).then(|| format!("its open connections have {verb} {}", size(bytes)))
        };
        let (unaccepted, former) = (self.unaccepted_clients, self.former_clients);
        let clauses = [
            named(listeners).map(|addresses| format!("listens on {addresses}")),
            self.clients_clause(),
            (unaccepted > 0).then(|| format!("{unaccepted} waiting to be accepted")),
            (former > 0).then(|| format!("{} gone in the last minute", counted(former, "client"))),
            named(servers),
            moved(self.sent, "sent"),
            moved(self.received, "received"),
        ];
        clauses.into_iter().flatten()
    }

    fn clients_clause(&self) -> Option<String> {
        let (address, &most) = self.clients.iter().max_by_key(|(_, count)| **count)?;
        let all = self.clients.values().sum();
        Some(match all >= MANY_CLIENTS && most > all / 2 && !address.is_loopback() {
            true => format!("{all} clients, {most} of them from {address}"),
            false => counted(all, "client"),
        })
    }
}

fn with_reach(UnixListener { path, reach, .. }: &UnixListener, scene: &Scene) -> String {
    let path = path.brief();
    match *reach {
        Reach::Anyone => path.to_string(),
        Reach::Nobody => format!("{path} (gone)"),
        Reach::Only { uid, gid } => {
            let group = gid.map(|gid| format!(" and gid {gid}")).unwrap_or_default();
            format!("{path} (open only to {}{group})", scene.reading.user_name(uid).brief())
        }
    }
}

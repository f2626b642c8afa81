//! Leads in sockets: connections that have fallen silent, input that gets lost, and busy servers.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use super::{Oddity, Sign, running};
use crate::Pid;
use crate::analysis::findings::scene::Scene;
use crate::analysis::inspection::Party;
use crate::analysis::network::{Network, Side, plain};
use crate::machine::{CpuUse, Process, Reach, Socket, SocketState, UnixListener};
use crate::units::{counted, duration, size};

/// Each takes one of its server's slots, of which there may be only a few dozen.
const MANY_IDLE: usize = 8;
/// Less may be a greeting or a goodbye on a connection that is not in use.
const MUCH_UNREAD: u32 = 16 << 10;
/// Of one core.
const BUSY_PCT: f32 = 15.0;

/// What a connection's silence looks like to the process that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Silence {
    NotConnected,
    /// Its process does not read what has come.
    Unread,
    /// A client's request has had no answer.
    Unanswered,
    /// It is a client's, and nothing is under way.
    Idle,
    /// It is a server's, whose client is on another machine.
    FromOutside,
}

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let sockets = scene.known_sockets();
    let mut signs = Vec::from_iter(sockets.iter().filter_map(dropping).chain(unreachable(scene)));
    if sockets.iter().any(|socket| socket.remote.is_some()) {
        let network = Network::new(sockets);
        signs.extend(silent(sockets, &network, scene));
        signs.extend(
            scene.shortlist().iter().filter_map(|it| serving(it, sockets, &network, scene)),
        );
    }
    signs
}

fn dropping(socket: &Socket) -> Option<Sign> {
    let pid = socket.main_holder().filter(|_| socket.dropped > 0 && socket.unread > 0)?;
    let what = format!(
        "reads its UDP port {} too slowly: {} waits, and {} have been dropped",
        socket.local.port(),
        size(socket.unread.into()),
        counted(socket.dropped as usize, "datagram")
    );
    Some(Sign { oddity: Oddity::HeldUp, pid, what, leads_to: None })
}

fn unreachable(scene: &Scene) -> impl Iterator<Item = Sign> {
    let listeners = scene.unix_listeners().iter().filter(|it| it.reach == Reach::Nobody);
    listeners.map(|&UnixListener { pid, ref path, .. }| {
        let what = format!(
            "listens on {}, but that file was deleted or replaced, so nobody can connect",
            path.cut(200)
        );
        Sign { oddity: Oddity::Unanswered, pid, what, leads_to: None }
    })
}

/// A worker with a single client, as a database has them, is busy because of that client.
fn serving(worker: &Process, sockets: &[Socket], network: &Network, scene: &Scene) -> Option<Sign> {
    let cpu = Some(worker.cpu.noted(scene.reading)?.own).filter(|&cpu| cpu >= BUSY_PCT)?;
    let is_served = |socket: &&Socket| {
        socket.holders().contains(&worker.pid) && network.side(socket) == Some(Side::Server)
    };
    let [only] = Vec::from_iter(sockets.iter().filter(is_served).take(2))[..] else { return None };
    let client = plain(only.remote?).ip();
    let what = format!(
        "uses {cpu:.0}% of a core, and its only client is {client}{}",
        at_peer(network.peer(only), scene)
    );
    Some(Sign { oddity: Oddity::BusyForAClient, pid: worker.pid, what, leads_to: None })
}

fn silent(sockets: &[Socket], network: &Network, scene: &Scene) -> Vec<Sign> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for socket in sockets {
        let silent = silence(socket, network).and_then(|(silence, server)| {
            Some((scene.process(socket.main_holder()?)?.name.clone(), silence, server))
        });
        silent.into_iter().for_each(|key| alike.entry(key).or_default().push(socket));
    }
    let signs = alike.into_iter().filter_map(|((_, silence, server), sockets)| {
        let idle = |socket: &Socket| socket.transferred.map(|it| it.idle).unwrap_or_default();
        let longest = *sockets.iter().max_by_key(|socket| idle(socket))?;
        let (pid, peer) = (longest.main_holder()?, network.peer(longest));
        let (count, time) = (counted(sockets.len(), "connection"), duration(idle(longest)));
        let to = || format!("{server}{}", at_peer(peer, scene));
        let (oddity, what, leads_to) = match silence {
            Silence::NotConnected => (
                Oddity::Unanswered,
                format!(
                    "is trying to open {count} from {} to {server}, which has not answered",
                    plain(longest.local).ip()
                ),
                None,
            ),
            Silence::Unread => (
                Oddity::HeldUp,
                format!(
                    "has left {} unread for {time} on a connection with {}",
                    size(longest.unread.into()),
                    to()
                ),
                Some(pid),
            ),
            Silence::Unanswered => (
                Oddity::Unanswered,
                format!("has had no answer for up to {time} on {count} to {}", to()),
                peer,
            ),
            _ if sockets.len() < MANY_IDLE => return None,
            Silence::Idle => (
                Oddity::IdleConnections,
                format!("holds {count} to {}, idle for up to {time}", to()),
                None,
            ),
            Silence::FromOutside => (
                Oddity::IdleConnections,
                format!("has {count} on its port {}, idle for up to {time}", server.port()),
                None,
            ),
        };
        Some(Sign { oddity, pid, what, leads_to })
    });
    signs.collect()
}

/// With the address that like connections share.
fn silence(socket: &Socket, network: &Network) -> Option<(Silence, SocketAddr)> {
    let remote = plain(socket.remote?);
    if socket.state == SocketState::SynSent {
        return Some((Silence::NotConnected, remote));
    }
    let is_open = socket.state == SocketState::Established;
    // A peer cannot answer what it has not got.
    let transferred =
        socket.transferred.filter(|it| is_open && it.idle >= CpuUse::STILL && !it.is_cut_off())?;
    match network.side(socket)? {
        _ if socket.unread >= MUCH_UNREAD => Some((Silence::Unread, remote)),
        Side::Client if transferred.awaits_answer => Some((Silence::Unanswered, remote)),
        Side::Client => Some((Silence::Idle, remote)),
        Side::Server => {
            network.peer(socket).is_none().then_some((Silence::FromOutside, socket.local))
        }
    }
}

fn at_peer(peer: Option<Pid>, scene: &Scene) -> String {
    let peer = peer.and_then(|pid| scene.process(pid));
    // A worker's title often says what it is doing.
    let named = peer.map(|peer| format!(", which is {}{}", Party::of(peer), running(peer, scene)));
    named.unwrap_or_default()
}

//! Leads in the way to a peer: it is dead, congested, or open to only one kind of address.

use std::collections::HashSet;
use std::net::Ipv6Addr;
use std::time::Duration;

use super::{Oddity, Sign};
use crate::analysis::findings::scene::Scene;
use crate::analysis::network::{Network, Side, plain};
use crate::machine::{CpuUse, Protocol, Socket, SocketState, Transferred};
use crate::units::{MIB, size};

/// Longer than to the far side of the earth.
const CONGESTED: Duration = Duration::from_millis(500);

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let sockets = scene.known_sockets();
    cut_off(sockets).chain(congested(sockets)).chain(only_ipv6(sockets)).collect()
}

fn cut_off(sockets: &[Socket]) -> impl Iterator<Item = Sign> {
    let open = sockets.iter().filter(|socket| socket.state == SocketState::Established);
    let open = open.filter_map(|it| Some((it, plain(it.remote?), it.transferred?)));
    let (mut cut_off, others): (Vec<_>, Vec<_>) = open.partition(|(.., it)| it.is_cut_off());
    let active = others.iter().filter(|(.., it)| it.idle < CpuUse::STILL && it.failed_tries == 0);
    let reachable = HashSet::<_>::from_iter(active.map(|(_, peer, _)| peer.ip()));
    // A public server always has a few clients that have gone away.
    let network = Network::of_listeners(sockets);
    cut_off.retain(|(socket, ..)| network.side(socket) == Some(Side::Client));
    cut_off.into_iter().filter_map(move |(socket, peer, Transferred { failed_tries, .. })| {
        let why = match reachable.contains(&peer.ip()) {
            true => "other connections to that address work, as when only large packets are lost (MTU) or a firewall has forgotten this one",
            false => "it is gone, or packets are lost on the way",
        };
        let what = format!(
            "has tried {failed_tries} times in a row to reach {peer}, which acknowledges nothing: {why}"
        );
        Some(Sign { oddity: Oddity::Unanswered, pid: socket.main_holder()?, what, leads_to: None })
    })
}

/// Whoever fills a link's queue delays all the others on it, so the heaviest of them is named.
fn congested(sockets: &[Socket]) -> Option<Sign> {
    let remote =
        sockets.iter().filter(|it| it.remote.is_some_and(|it| !plain(it).ip().is_loopback()));
    let active =
        remote.filter_map(|it| Some((it, it.transferred.filter(|it| it.idle < CpuUse::STILL)?)));
    let (slow, fast): (Vec<_>, Vec<_>) = active.partition(|(_, it)| it.round_trip >= CONGESTED);
    let moved = |it: &Transferred| it.sent.max(it.received);
    // One slow peer among many has a poor link of its own.
    let &(socket, heaviest) = slow
        .iter()
        .max_by_key(|(_, it)| moved(it))
        .filter(|(_, it)| moved(it) >= 2 * MIB && slow.len() >= fast.len() / 2)?;
    let what = format!(
        "has sent {} and received {} on a connection with {}, whose round trips take {} ms; of \
         those that slow, it has moved the most, and may be filling the link",
        size(heaviest.sent),
        size(heaviest.received),
        plain(socket.remote?),
        heaviest.round_trip.as_millis()
    );
    Some(Sign { oddity: Oddity::HeldUp, pid: socket.main_holder()?, what, leads_to: None })
}

/// A server that is told to listen on `localhost` may take only the first address of that name.
fn only_ipv6(sockets: &[Socket]) -> impl Iterator<Item = Sign> {
    let listeners = sockets.iter().filter(|it| it.protocol == Protocol::Tcp && it.remote.is_none());
    let (ipv6, others): (Vec<_>, Vec<_>) =
        listeners.partition(|socket| socket.local.ip() == Ipv6Addr::LOCALHOST);
    let port = |socket: &Socket| (socket.namespace, socket.local.port());
    let served: HashSet<_> = others.into_iter().map(port).collect();
    ipv6.into_iter().filter(move |socket| !served.contains(&port(socket))).filter_map(|socket| {
        let what = format!("listens only on {}, so clients of 127.0.0.1 are refused", socket.local);
        Some(Sign { oddity: Oddity::OddPlace, pid: socket.main_holder()?, what, leads_to: None })
    })
}

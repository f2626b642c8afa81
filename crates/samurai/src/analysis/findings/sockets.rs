//! Connections that pile up. A burst looks the same for a moment, so each check looks twice.

use std::collections::{BTreeMap, HashSet};

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::inspection::{Party, Story};
use crate::analysis::network::{Network, Side, plain};
use crate::analysis::usage::FULL_PCT;
use crate::machine::{AcceptQueue, Cause, Gap, Protocol, Socket, SocketQuery, SocketState, Source};
use crate::units::percent;
use crate::{OrderBy, Pid};

const MANY_CLOSED: usize = 100;
/// The shortest limit that is usual. A queue this long may be full, where its limit is hidden.
const USUAL_BACKLOG: u32 = 128;

pub(super) fn close_wait(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let is_closed =
        |socket: &Socket| socket.state == SocketState::CloseWait && socket.main_holder().is_some();
    let (sockets, lasting) = lasting(scene, SocketQuery::ClosedByPeer, MANY_CLOSED, is_closed)?;
    let network = Network::new(&sockets);
    let mut by_holder = BTreeMap::<_, BTreeMap<String, usize>>::new();
    for socket in sockets.iter().filter(|socket| lasting.contains(&socket.inode)) {
        let place = match (network.side(socket), socket.remote) {
            (Some(Side::Client), Some(remote)) => format!("to {}", plain(remote)),
            _ => format!("on its port {}", socket.local.port()),
        };
        *by_holder.entry(socket.main_holder()).or_default().entry(place).or_default() += 1;
    }
    let findings = by_holder.into_iter().filter_map(|(pid, places)| {
        let (process, count) = (scene.process(pid?)?, places.values().sum::<usize>());
        let (place, most) = places.into_iter().max_by_key(|(_, count)| *count).filter(|_| count >= MANY_CLOSED)?;
        let finding = Finding::warning("A process does not close its connections").because(format!(
            "{} has {count} connections that their peers have closed (CLOSE_WAIT), {most} of them {place}",
            Party::of(process)
        ));
        Some(finding.blaming(Blame::these([process])))
    });
    Ok(findings.collect())
}

pub(super) fn accept_queue(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let is_full = |socket: &Socket| match socket.queue {
        Some(AcceptQueue { waiting: 1.., .. }) if is_abandoned(socket, scene) => true,
        Some(AcceptQueue { waiting, limit: Some(limit) }) => waiting > limit - limit / 20,
        Some(AcceptQueue { waiting: USUAL_BACKLOG.., limit: None }) => {
            scene.reading.note_gap(Source::QueueLimits.gap(Cause::Hidden));
            false
        }
        _ => false,
    };
    let is_accepting =
        |it: &&Socket| (it.protocol, it.state) == (Protocol::Tcp, SocketState::Listen);
    if scene.sockets()?.iter().filter(is_accepting).any(|socket| socket.queue.is_none()) {
        return Err(Source::AcceptQueues.gap(Cause::Unsupported));
    }
    let (mut full, lasting) = lasting(scene, SocketQuery::BackedUp, 1, is_full)?;
    full.retain(|socket| lasting.contains(&socket.inode));
    full.order_by_key(|socket| socket.local.port());
    full.dedup_by_key(|socket| (socket.namespace, socket.local.port()));
    let findings = full.iter().filter_map(|socket| {
        let (AcceptQueue { waiting, limit }, port) = (socket.queue?, socket.local.port());
        let holders = Vec::from_iter(
            socket.holders().iter().filter(|&&pid| pid != 1).filter_map(|&pid| scene.process(pid)),
        );
        // A master only holds the socket. Its workers are the ones that accept.
        let doing =
            holders.last().and_then(|holder| Story::of(Party::of(holder), scene.reading).text());
        let limit =
            limit.map(|limit| format!(", whose queue has a limit of {limit}")).unwrap_or_default();
        let finding = Finding::warning(format!("Port {port} is not accepting connections"))
            .because(format!("{waiting} connections wait on port {port}{limit}, so clients hang"))
            .because(doing);
        Some(finding.blaming(Blame::these(holders.into_iter().rev())))
    });
    Ok(findings.collect())
}

pub(super) fn ephemeral_ports(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let ports = scene.reading.gauge(|it| it.ephemeral_ports()).required()?;
    let is_most = |count| percent(count, ports.total) >= FULL_PCT;
    if !is_most(ports.used()) {
        return Ok(Vec::new());
    }
    let sockets = scene.reading.all_sockets().required()?;
    let mut by_server = BTreeMap::<_, Vec<_>>::new();
    for socket in sockets.iter().filter(|it| it.protocol == Protocol::Tcp && it.namespace.is_none())
    {
        by_server.entry(socket.remote.map(plain)).or_default().push(socket);
    }
    let findings = by_server.into_iter().filter_map(|(server, sockets)| {
        let server = server.filter(|_| is_most(sockets.len() as u64))?;
        let closed = sockets.iter().filter(|it| it.state == SocketState::TimeWait).count();
        let mut holders = Vec::from_iter(sockets.iter().filter_map(|socket| socket.main_holder()));
        holders.sort_unstable();
        let hoarder = holders.chunk_by(Pid::eq).find(|own| own.len() > sockets.len() / 2);
        let finding = Finding::warning(format!("The ports for connections to {server} are running out"))
            .because(format!("{} of the {} ephemeral ports are taken by connections to {server}; beyond that, connecting fails", sockets.len(), ports.total))
            .because((closed > sockets.len() / 2).then(|| format!(
                "{closed} are closed (TIME_WAIT) and have no owner: some busy client opens a connection for each request"
            )));
        Some(finding.blaming(Blame::these(hoarder.and_then(|own| scene.process(own[0])))))
    });
    Ok(findings.collect())
}

/// A waiting connection wakes a server that is well. This one's processes have not run for long.
fn is_abandoned(socket: &Socket, scene: &Scene) -> bool {
    let is_still = |&pid: &Pid| scene.process(pid).is_some_and(|it| scene.is_still(it));
    !socket.holders().is_empty() && socket.holders().iter().all(is_still)
}

/// The sockets, and the inodes of those that pass `test` both now and a moment later.
fn lasting(
    scene: &Scene,
    query: SocketQuery,
    least: usize,
    test: impl Fn(&Socket) -> bool,
) -> Result<(Vec<Socket>, HashSet<u64>), Gap> {
    let inodes = |sockets: &[Socket]| {
        HashSet::from_iter(sockets.iter().filter(|it| test(it)).map(|it| it.inode))
    };
    let before: HashSet<u64> = inodes(scene.sockets()?);
    if before.len() < least {
        return Ok(Default::default());
    }
    scene.wait_a_moment();
    let sockets = scene.reading.sockets(query)?;
    let lasting = &inodes(&sockets) & &before;
    Ok((sockets, lasting))
}

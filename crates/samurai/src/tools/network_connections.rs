//! Who talks to whom, and who uses the network.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZero;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Kind, Spec};
use super::rows::{Unowned, is_one};
use crate::analysis::inspection::Party;
use crate::analysis::network::{Network, Side, plain};
use crate::analysis::rank;
use crate::machine::{
    Cause, Detail, Process, Protocol, Socket, SocketOwner, SocketQuery, SocketState, Source,
    Traffic,
};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, OrderBy, Pid, Text, actions, distinct};

pub(super) const SPEC: Spec = Spec::new(actions::NETWORK_CONNECTIONS, "Network connections")
    .described(
        "Who talks to whom, and who uses the network? Connections by process, peer and state, \
         with TCP rates, busiest first.",
    )
    .taking(&[
        Argument::optional("port", Kind::PORT, "Only this port, at either end"),
        Argument::optional("pid", Kind::PID, "Only this process"),
    ])
    .thorough();

const MAX_ROWS: usize = 20;
/// A delayed acknowledgement alone can take 40 ms.
const SLOW: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
pub(super) struct Args {
    port: Option<u16>,
    pid: Option<Pid>,
}

#[derive(Serialize)]
pub(super) struct Row {
    #[serde(flatten)]
    owner: Owner,
    /// How many processes of that name the row stands for.
    #[serde(skip_serializing_if = "is_one")]
    processes: usize,
    protocol: Protocol,
    side: Side,
    /// The server's.
    port: u16,
    peer: IpAddr,
    #[serde(skip_serializing_if = "Option::is_none")]
    peer_pid: Option<Pid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peer_name: Option<Text>,
    state: SocketState,
    count: usize,
    tx_bytes_per_sec: Option<u64>,
    rx_bytes_per_sec: Option<u64>,
    /// What has arrived and not been read, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    unread_bytes: Option<NonZero<u64>>,
    /// The longest, if it is slow.
    #[serde(skip_serializing_if = "Option::is_none")]
    round_trip_ms: Option<u128>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Owner {
    Process(Party),
    Other { owner: Unowned },
}

struct Connection<'a> {
    socket: &'a Socket,
    traffic: Option<Traffic>,
    holder: Option<&'a Process>,
    peer: Option<&'a Process>,
    likeness: Likeness<'a>,
}

/// What the connections of one row share, besides their process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    name: Option<&'a Text>,
    is_held: bool,
    protocol: Protocol,
    side: Side,
    port: u16,
    peer: IpAddr,
    peer_name: Option<&'a Text>,
    state: SocketState,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Vec<Row>, Error> {
    args.pid.map(|pid| reading.process(pid, &[])).transpose()?;
    let query = args.port.map_or(SocketQuery::All, SocketQuery::Port);
    let sockets = reading.ask_for_list(|machine| machine.traffic(query))?;
    let network = Network::new(sockets.iter().map(|(socket, _)| socket));
    let processes = reading.processes(&[Detail::Name])?;
    let find = |pid: Option<Pid>| rank::find(&processes, pid?);
    let wanted = sockets
        .iter()
        .filter(|(socket, _)| args.pid.is_none_or(|pid| socket.holders().contains(&pid)));
    let connections = Vec::from_iter(wanted.filter_map(|(socket, traffic)| {
        let (remote, side) = (plain(socket.remote?), network.side(socket)?);
        let (holder, peer) = (find(args.pid.or(socket.main_holder())), find(network.peer(socket)));
        let likeness = Likeness {
            name: holder.map(|process| &process.name),
            is_held: socket.owner != SocketOwner::Nobody,
            protocol: socket.protocol,
            side,
            port: if side == Side::Server { socket.local.port() } else { remote.port() },
            peer: remote.ip(),
            peer_name: peer.map(|process| &process.name),
            state: socket.state,
        };
        Some(Connection { socket, traffic: *traffic, holder, peer, likeness })
    }));

    let mut groups = grouped(&connections, |it| it.holder.map(|process| process.pid));
    if groups.len() > MAX_ROWS {
        groups = grouped(&connections, |_| None);
    }
    let mut rows = Vec::from_iter(groups.iter().filter_map(|group| Row::new(group, reading)));
    let traffic = |row: &Row| row.tx_bytes_per_sec.unwrap_or(0) + row.rx_bytes_per_sec.unwrap_or(0);
    rows.order_by_key(|row| {
        (Reverse(traffic(row)), matches!(row.owner, Owner::Other { .. }), Reverse(row.count))
    });
    reading.keep_first(
        &mut rows,
        MAX_ROWS,
        &format!("rows, for {} connections", connections.len()),
    );
    Ok(rows)
}

fn grouped<'c, 'a>(
    connections: &'c [Connection<'a>],
    process: fn(&Connection) -> Option<Pid>,
) -> Vec<Vec<&'c Connection<'a>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    connections
        .iter()
        .for_each(|it| groups.entry((it.likeness, process(it))).or_default().push(it));
    groups.into_values().collect()
}

impl Row {
    /// The pids are those of the busiest connection.
    fn new(group: &[&Connection], reading: &Reading) -> Option<Self> {
        let busiest = group
            .iter()
            .rev()
            .max_by_key(|it| it.traffic.map(|traffic| traffic.tx + traffic.rx))?;
        let Likeness { is_held, protocol, side, port, peer, state, .. } = busiest.likeness;
        let is_counted = |it: &&&Connection| it.socket.protocol == Protocol::Tcp && is_held;
        for uncounted in group.iter().filter(is_counted).filter(|it| it.traffic.is_none()) {
            // Only another namespace's counters take rights to read.
            let cause = uncounted.socket.namespace.map_or(Cause::Unsupported, |_| Cause::Hidden);
            reading.note_gap(Source::SocketTraffic.gap(cause));
        }
        let rate = |way: fn(Traffic) -> u64| {
            group.iter().filter_map(|it| it.traffic.map(way)).reduce(u64::saturating_add)
        };
        let slowest = group.iter().filter_map(|it| Some(it.socket.transferred?.round_trip)).max();
        let unseen = Owner::Other { owner: Unowned::of(busiest.socket) };
        Some(Self {
            owner: busiest.holder.map_or(unseen, |process| Owner::Process(Party::of(process))),
            processes: distinct(group.iter().map(|it| it.holder.map(|process| process.pid))).len(),
            protocol,
            side,
            port,
            peer,
            peer_pid: busiest.peer.map(|process| process.pid),
            peer_name: busiest.peer.map(|process| process.name.cut(64)),
            state,
            count: group.len(),
            tx_bytes_per_sec: rate(|traffic| traffic.tx),
            rx_bytes_per_sec: rate(|traffic| traffic.rx),
            unread_bytes: NonZero::new(group.iter().map(|it| u64::from(it.socket.unread)).sum()),
            round_trip_ms: slowest.filter(|&time| time >= SLOW).map(|time| time.as_millis()),
        })
    }
}

//! Sockets and who holds them.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Kind, Spec};
use super::rows::{OrUnknown, Unowned, cmd, in_turns, is_one, user};
use crate::analysis::managers::Managers;
use crate::analysis::network::{Network, Side};
use crate::analysis::rank;
use crate::machine::{
    AcceptQueue, Detail, NetworkNamespace, Process, Protocol, Socket, SocketOwner, SocketQuery,
    SocketState,
};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, OrderBy, Pid, Text, actions, distinct};

pub(super) const SPEC: Spec = Spec::new(actions::NETWORK_PORTS, "Network ports")
    .described(
        "What holds a port? Listening TCP and UDP sockets, with address and owning process, in \
         containers too.",
    )
    .taking(&[Argument::optional("port", Kind::PORT, "Only this port, with its connections")])
    .thorough();

const MAX_LISTENERS: usize = 100;
const MAX_WITH_CONNECTIONS: usize = 40;
const MAX_OTHER_PIDS: usize = 5;
const CMD_BYTES: usize = 200;

#[derive(Deserialize)]
pub(super) struct Args {
    port: Option<u16>,
}

/// Like sockets of one program. The addresses are those of the first.
#[derive(Serialize)]
pub(super) struct Port {
    protocol: Protocol,
    address: IpAddr,
    port: u16,
    state: SocketState,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<SocketAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    side: Option<Side>,
    #[serde(skip_serializing_if = "is_one")]
    count: usize,
    /// Only if it is backed up.
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<AcceptQueue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped_datagrams: Option<NonZero<u64>>,
    #[serde(flatten)]
    owner: Owner,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_by: Option<Text>,
    /// Only if it is not the server's.
    #[serde(flatten)]
    namespace: Option<NetworkNamespace>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Owner {
    Process {
        pid: Pid,
        name: Text,
        user: OrUnknown,
        /// How many processes hold these sockets.
        #[serde(skip_serializing_if = "is_one")]
        processes: usize,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        other_pids: Vec<Pid>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cmd: Option<OrUnknown>,
    },
    Other {
        owner: Unowned,
        #[serde(skip_serializing_if = "Option::is_none")]
        user: Option<Text>,
    },
}

/// What the sockets of one row share. Rows are listed in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    /// `None` for a socket that is not connected.
    side: Option<Side>,
    namespace: Option<NetworkNamespace>,
    /// The port and address of a socket that is not connected.
    bound_to: Option<(u16, IpAddr)>,
    protocol: Protocol,
    holder: Holder<'a>,
    state: SocketState,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Holder<'a> {
    Program(&'a Text),
    Unseen { uid: u32 },
    Exited,
    Nobody,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Vec<Port>, Error> {
    let all = reading.sockets(args.port.map_or(SocketQuery::Listeners, SocketQuery::Port))?;
    // Only a connection has a side, and most calls list none.
    let network = LazyCell::new(|| Network::of_listeners(&all));
    let is_asked_for =
        |it: &&Socket| it.remote.is_some() || args.port.is_none_or(|port| it.local.port() == port);
    let sockets = Vec::from_iter(all.iter().filter(is_asked_for));
    let holders = sockets.iter().flat_map(|socket| socket.holders().iter().copied());
    let processes = reading.processes_among(holders, &[Detail::Program])?;

    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for &socket in &sockets {
        let likeness = Likeness {
            side: socket.remote.and_then(|_| network.side(socket)),
            namespace: socket.namespace,
            bound_to: socket.remote.is_none().then_some((socket.local.port(), socket.local.ip())),
            protocol: socket.protocol,
            holder: Holder::of(socket, &processes),
            state: socket.state,
        };
        alike.entry(likeness).or_default().push(socket);
    }
    let limit = args.port.map_or(MAX_LISTENERS, |_| MAX_WITH_CONNECTIONS);
    reading.note_cut(limit, alike.len(), "rows of sockets");
    let mut shown = in_turns(alike, |(likeness, _)| (likeness.side, likeness.holder), limit);
    shown.order_by(|a, b| a.0.cmp(&b.0));
    let rows = shown.iter().filter_map(|(likeness, sockets)| {
        let with_cmd = args.port.is_some() && likeness.side.is_none();
        Port::new(
            likeness,
            sockets,
            Owner::new(likeness.holder, sockets, &processes, with_cmd, reading),
        )
    });
    let mut rows = Vec::from_iter(rows);
    let managers = Managers::of(rows.iter().filter_map(Port::pid), reading);
    for row in rows.iter_mut().filter(|row| row.managed_by.is_none()) {
        row.managed_by = row.pid().and_then(|pid| managers.name(pid));
    }
    Ok(rows)
}

impl Port {
    fn pid(&self) -> Option<Pid> {
        match self.owner {
            Owner::Process { pid, .. } => Some(pid),
            Owner::Other { .. } => None,
        }
    }

    fn new(likeness: &Likeness, sockets: &[&Socket], owner: Owner) -> Option<Self> {
        let first = sockets.iter().min_by_key(|socket| socket.holders().first())?;
        Some(Self {
            protocol: first.protocol,
            address: first.local.ip(),
            port: first.local.port(),
            state: first.state,
            remote: first.remote,
            side: likeness.side,
            count: sockets.len(),
            queue: sockets.iter().filter_map(|it| it.backed_up_queue()).max_by_key(|it| it.waiting),
            dropped_datagrams: NonZero::new(sockets.iter().map(|it| u64::from(it.dropped)).sum()),
            // Once a service has the socket too, that says more than the socket's unit.
            managed_by: first
                .unit
                .clone()
                .filter(|_| first.main_holder().is_none_or(|pid| pid == 1)),
            owner,
            namespace: first.namespace,
        })
    }
}

impl<'a> Holder<'a> {
    fn of(socket: &Socket, processes: &'a [Process]) -> Self {
        match &socket.owner {
            SocketOwner::Processes(pids) => {
                let mut pids = socket.main_holder().into_iter().chain(pids.iter().copied());
                let first = pids.find_map(|pid| rank::find(processes, pid));
                first.map_or(Self::Exited, |process| Self::Program(&process.name))
            }
            &SocketOwner::NotFound { uid } => Self::Unseen { uid },
            SocketOwner::Nobody => Self::Nobody,
        }
    }
}

impl Owner {
    fn new(
        holder: Holder,
        sockets: &[&Socket],
        processes: &[Process],
        with_cmd: bool,
        reading: &Reading,
    ) -> Self {
        let pids = distinct(sockets.iter().flat_map(|socket| socket.holders()));
        let mut holders: Vec<_> =
            pids.iter().filter_map(|&&pid| rank::find(processes, pid)).collect();
        holders.order_by_key(|process| Holder::Program(&process.name) != holder);
        match (holder, holders.split_first()) {
            (Holder::Unseen { uid }, _) => {
                Self::Other { owner: Unowned::Hidden, user: Some(reading.user_name(uid).brief()) }
            }
            (Holder::Nobody, _) => Self::Other { owner: Unowned::None, user: None },
            (_, None) => Self::Other { owner: Unowned::Exited, user: None },
            (_, Some((first, others))) => {
                if others.len() > MAX_OTHER_PIDS {
                    reading
                        .note("A row's other_pids is cut to five; processes has the full count.");
                }
                Self::Process {
                    pid: first.pid,
                    name: first.name.brief(),
                    user: user(first, reading),
                    processes: holders.len(),
                    other_pids: others.iter().take(MAX_OTHER_PIDS).map(|it| it.pid).collect(),
                    cmd: with_cmd.then(|| cmd(first, CMD_BYTES, reading)),
                }
            }
        }
    }
}

//! What a process has open, with each socket's other end.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::party::Party;
use crate::analysis::network::{Network, Side, plain};
use crate::analysis::rank;
use crate::machine::{Gap, Opened, Process, Protocol, Socket, SocketState};
use crate::reading::Reading;
use crate::units::counted;
use crate::{OrderBy, Pid, Text};

const MAX_GROUPS: usize = 5;
/// This many files in one folder are shown as that folder.
const MIN_FOLD: usize = 4;

pub(crate) struct Holdings<'r> {
    open: Vec<(Opened, usize)>,
    /// By inode.
    sockets: HashMap<u64, Endpoint<'r>>,
}

/// One of the process's sockets.
pub(super) struct Endpoint<'r> {
    /// `None` for a Unix socket.
    pub(super) inet: Option<&'r Socket>,
    pub(super) is_connected: bool,
    /// Such as `TCP connection to 10.0.0.1:5432`. Like sockets have the same.
    pub(super) phrase: String,
    pub(super) peer: Option<Pid>,
}

#[derive(Serialize)]
pub(crate) struct DescriptorSummary {
    open: usize,
    limit: Option<u32>,
    kinds: BTreeMap<&'static str, usize>,
    /// What most of them are, the most first.
    pub(crate) most: Vec<Group>,
}

#[derive(Serialize)]
pub(crate) struct Group {
    pub(crate) count: usize,
    pub(crate) what: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) peer: Option<Party>,
}

impl<'r> Holdings<'r> {
    pub(crate) fn of(pid: Pid, reading: &'r Reading) -> Result<Self, Gap> {
        let open = reading.gauge(|it| it.descriptors(pid)).required()?;
        let mut unknown = BTreeSet::from_iter(open.iter().filter_map(|(opened, _)| match opened {
            Opened::Socket(inode) => Some(*inode),
            _ => None,
        }));
        let mut sockets = HashMap::new();
        if !unknown.is_empty() {
            let all = reading.all_sockets().noted(reading).map_or(&[][..], |all| all);
            let network = Network::new(all);
            let own = all.iter().filter(|socket| unknown.remove(&socket.inode));
            sockets.extend(own.map(|socket| (socket.inode, Endpoint::inet(socket, &network))));
        }
        if !unknown.is_empty() {
            let unix = reading.gauge_list(|it| it.unix_sockets(pid, &Vec::from_iter(unknown)));
            sockets.extend(unix.noted(reading).into_iter().flatten().map(|socket| {
                let place =
                    socket.path.map(|path| format!(" at {}", path.cut(200))).unwrap_or_default();
                let kind = if socket.is_connected { "connection" } else { "socket" };
                let peers = socket.peers.noted(reading).unwrap_or_default();
                let peer = peers.iter().find(|&&peer| peer != pid).copied();
                let phrase = format!("Unix {kind}{place}");
                (
                    socket.inode,
                    Endpoint { inet: None, is_connected: socket.is_connected, phrase, peer },
                )
            }));
        }
        Ok(Self { open, sockets })
    }

    pub(super) fn socket(&self, inode: u64) -> Option<&Endpoint<'r>> {
        self.sockets.get(&inode)
    }

    pub(super) fn sockets(&self) -> impl Iterator<Item = &Endpoint<'r>> {
        self.sockets.values()
    }

    pub(crate) fn listeners(&self) -> Vec<&'r Socket> {
        let mut listeners = Vec::from_iter(
            self.sockets().filter_map(|it| it.inet).filter(|it| it.remote.is_none()),
        );
        listeners.order_by_key(|socket| (socket.local.port(), socket.protocol, socket.local.ip()));
        listeners
    }

    pub(crate) fn connections_by_state(&self) -> BTreeMap<SocketState, usize> {
        let mut counts = BTreeMap::new();
        let connected = self.sockets().filter_map(|it| it.inet).filter(|it| it.remote.is_some());
        connected.for_each(|socket| *counts.entry(socket.state).or_default() += 1);
        counts
    }

    /// How many are a file in `/proc` of one of the `living`, and the only descriptor for that file.
    pub(crate) fn for_watching(&self, living: &[Process]) -> usize {
        let single = self.open.iter().filter(|(_, count)| *count == 1);
        let pids = single.filter_map(|(opened, _)| watched_pid(opened));
        pids.filter(|&pid| rank::find(living, pid).is_some()).count()
    }

    pub(crate) fn summary(&self, limit: Option<u32>, reading: &Reading) -> DescriptorSummary {
        let mut in_folder = HashMap::<&str, usize>::new();
        for folder in self.open.iter().filter_map(|(opened, _)| folder_of(opened)) {
            *in_folder.entry(folder).or_default() += 1;
        }
        let mut kinds = BTreeMap::new();
        let mut groups = BTreeMap::<String, (usize, BTreeSet<Pid>)>::new();
        for (opened, count) in &self.open {
            let (kind, what, peer) = self.describe(opened);
            *kinds.entry(kind).or_default() += count;
            let folder =
                folder_of(opened).filter(|folder| in_folder.get(folder) >= Some(&MIN_FOLD));
            let what =
                folder.map_or(what, |folder| format!("files in {}", Text::new(folder).cut(200)));
            let (total, peers) = groups.entry(what).or_default();
            *total += count;
            peers.extend(peer);
        }
        let mut groups = Vec::from_iter(groups);
        groups.order_by_key(|(_, (count, _))| Reverse(*count));
        let most = groups.into_iter().take(MAX_GROUPS).map(|(what, (count, peers))| Group {
            count,
            what: match peers.len() {
                0 | 1 => what,
                many => format!("{what}, with {}", counted(many, "local process")),
            },
            peer: Party::all(peers.first().copied(), reading).pop(),
        });
        DescriptorSummary { open: kinds.values().sum(), limit, kinds, most: most.collect() }
    }

    /// Its kind, a phrase that like things share, and the process at its other end.
    fn describe(&self, opened: &Opened) -> (&'static str, String, Option<Pid>) {
        let named = |kind, name: &Text| (kind, name.cut(200).to_string(), None);
        match opened {
            Opened::File(path) => named("file", path),
            Opened::NamedPipe(path) => named("pipe", path),
            Opened::Terminal(path) => named("terminal", path),
            Opened::Device(path) => named("device", path),
            Opened::Other(kind) => named("other", kind),
            Opened::Pipe(_) => ("pipe", "pipes".into(), None),
            Opened::Socket(inode) => match self.socket(*inode) {
                Some(socket) => ("socket", socket.phrase.clone(), socket.peer),
                None => (
                    "socket",
                    "sockets that are closed, never connected, or not TCP, UDP or Unix".into(),
                    None,
                ),
            },
        }
    }
}

fn folder_of(opened: &Opened) -> Option<&str> {
    let Opened::File(path) = opened else { return None };
    path.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty())
}

fn watched_pid(opened: &Opened) -> Option<Pid> {
    let Opened::File(path) = opened else { return None };
    path.strip_prefix("/proc/")?.split('/').next()?.parse().ok()
}

impl<'r> Endpoint<'r> {
    fn inet(socket: &'r Socket, network: &Network) -> Self {
        let protocol = if socket.protocol == Protocol::Tcp { "TCP" } else { "UDP" };
        let state = match socket.state {
            SocketState::Established => String::new(),
            other => format!(" in the state {other:?}"),
        };
        let phrase = match (socket.remote.map(plain), network.side(socket)) {
            (None, _) => format!("{protocol} listener on {}", socket.local),
            (Some(remote), Some(Side::Client)) => {
                format!("{protocol} connection to {remote}{state}")
            }
            (Some(_), _) => format!("{protocol} connection on port {}{state}", socket.local.port()),
        };
        Self {
            inet: Some(socket),
            is_connected: socket.remote.is_some(),
            phrase,
            peer: network.peer(socket),
        }
    }
}

//! Sockets and who holds them.

use std::net::{IpAddr, SocketAddr};

use serde::Serialize;

use super::{OrUnknown, keep_first};
use crate::machine::{Detail, Protocol, Scope, SocketOwner};
use crate::{Error, Machine, Pid, Text};

const MAX_LISTENERS: usize = 100;
const MAX_WITH_CONNECTIONS: usize = 20;
const MAX_OTHER_PIDS: usize = 5;

#[derive(Serialize)]
pub(crate) struct Port {
    protocol: Protocol,
    address: IpAddr,
    port: u16,
    state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<SocketAddr>,
    #[serde(flatten)]
    owner: Owner,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Owner {
    Process {
        pid: Pid,
        name: Text,
        user: OrUnknown,
        /// Workers that inherited the socket.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        other_pids: Vec<Pid>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cmd: Option<Text>,
    },
    Other {
        owner: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        user: Option<Text>,
    },
}

pub(crate) fn ports(
    machine: &mut impl Machine,
    port: Option<u16>,
    notes: &mut Vec<String>,
) -> Result<Vec<Port>, Error> {
    let mut sockets = machine.sockets(port)?;
    sockets.sort_by_key(|socket| {
        let ownerless = matches!(socket.owner, SocketOwner::Nobody);
        (socket.remote.is_some(), ownerless, socket.local.port(), socket.protocol, socket.local)
    });
    keep_first(
        &mut sockets,
        port.map_or(MAX_LISTENERS, |_| MAX_WITH_CONNECTIONS),
        "sockets",
        notes,
    );
    let first_holders = sockets.iter().filter_map(|socket| match &socket.owner {
        SocketOwner::Processes(pids) => pids.first().copied(),
        _ => None,
    });
    machine.read(Scope::Only(&first_holders.collect::<Vec<_>>()), &[Detail::Program])?;

    let rows = sockets.into_iter().map(|socket| Port {
        protocol: socket.protocol,
        address: socket.local.ip(),
        port: socket.local.port(),
        owner: Owner::new(machine, socket.owner, port.is_some() && socket.remote.is_none()),
        state: socket.state,
        remote: socket.remote,
    });
    Ok(rows.collect())
}

impl Owner {
    fn new(machine: &impl Machine, owner: SocketOwner, with_cmd: bool) -> Self {
        let pids = match owner {
            SocketOwner::Processes(pids) => pids,
            SocketOwner::Hidden { user } => {
                return Self::Other { owner: "hidden", user: Some(user.brief()) };
            }
            SocketOwner::Nobody => return Self::Other { owner: "none", user: None },
        };
        let Some(process) = pids.first().and_then(|&pid| machine.process(pid)) else {
            return Self::Other { owner: "exited", user: None };
        };
        Self::Process {
            pid: process.pid,
            name: process.program.name.brief(),
            user: OrUnknown::cut(process.program.user.as_ref(), 64),
            other_pids: pids.into_iter().skip(1).take(MAX_OTHER_PIDS).collect(),
            cmd: process.program.cmd.as_ref().filter(|_| with_cmd).map(|cmd| cmd.cut(200)),
        }
    }
}

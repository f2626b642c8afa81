//! Sockets as `netstat2` gives them. It has no queues or counters, and no peers for UDP.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use netstat2::{AddressFamilyFlags, ProtocolFlags, ProtocolSocketInfo, SocketInfo, TcpState};
use xtop_plugin_samurai::machine::{
    Cause, Gap, Partial, Process, Protocol, Socket, SocketOwner, SocketState, Source,
};

pub(super) fn read() -> Result<Partial<Vec<Socket>>, Cause> {
    let rows = netstat2::iterate_sockets_info(AddressFamilyFlags::all(), ProtocolFlags::all());
    let (rows, failures): (Vec<_>, Vec<_>) =
        rows.map_err(|_| Cause::Unreadable)?.partition(Result::is_ok);
    let gap = failures.first().map(|_| Source::SomeSockets.gap(Cause::Unreadable));
    Ok(Partial { found: merged(rows.into_iter().flatten()), gaps: Vec::from_iter(gap) })
}

/// macOS finds sockets through their processes, and passes over other users' without a word. It
/// hides their working directories by the same rule. Windows lists every socket.
pub(super) fn gap_in(process: &Process) -> Option<Gap> {
    let is_hidden = !cfg!(windows) && process.cwd.clone().required().is_err();
    is_hidden.then(|| Source::Sockets.gap(Cause::Hidden).of(process.pid))
}

/// macOS lists a socket once for each descriptor that any process has for it.
fn merged(rows: impl Iterator<Item = SocketInfo>) -> Vec<Socket> {
    let mut sockets = BTreeMap::new();
    for socket in rows.filter_map(socket) {
        let key = (socket.protocol, socket.local, socket.remote, socket.state);
        let merged = sockets.entry(key).or_insert_with(|| socket.clone());
        if let (SocketOwner::Processes(pids), SocketOwner::Processes(more)) =
            (&mut merged.owner, socket.owner)
        {
            pids.extend(more);
            pids.sort_unstable();
            pids.dedup();
        }
    }
    sockets.into_values().collect()
}

/// `None` for a socket that has no port yet.
fn socket(row: SocketInfo) -> Option<Socket> {
    let (protocol, state, remote) = match &row.protocol_socket_info {
        ProtocolSocketInfo::Udp(_) => (Protocol::Udp, SocketState::Listen, None),
        ProtocolSocketInfo::Tcp(tcp) => {
            let is_connected = tcp.state != TcpState::Listen && tcp.remote_port != 0;
            let remote = is_connected.then(|| SocketAddr::new(tcp.remote_addr, tcp.remote_port));
            (Protocol::Tcp, state(tcp.state, is_connected), remote)
        }
    };
    (row.local_port() != 0).then(|| Socket {
        protocol,
        local: SocketAddr::new(row.local_addr(), row.local_port()),
        remote,
        state,
        owner: owner(row),
        namespace: None,
        inode: 0,
        queue: None,
        unread: 0,
        dropped: 0,
        transferred: None,
        unit: None,
    })
}

fn state(state: TcpState, is_connected: bool) -> SocketState {
    match state {
        TcpState::Listen => SocketState::Listen,
        _ if !is_connected => SocketState::Bound,
        TcpState::SynSent => SocketState::SynSent,
        TcpState::SynReceived => SocketState::SynRecv,
        TcpState::Established => SocketState::Established,
        TcpState::FinWait1 => SocketState::FinWait1,
        TcpState::FinWait2 => SocketState::FinWait2,
        TcpState::CloseWait => SocketState::CloseWait,
        TcpState::Closing => SocketState::Closing,
        TcpState::LastAck => SocketState::LastAck,
        TcpState::TimeWait => SocketState::TimeWait,
        TcpState::Closed | TcpState::DeleteTcb | TcpState::Unknown => SocketState::Close,
    }
}

fn owner(row: SocketInfo) -> SocketOwner {
    // Windows gives a socket that no process has any more to its idle process, pid 0.
    let pids = Vec::from_iter(row.associated_pids.into_iter().filter(|&pid| pid != 0));
    match pids[..] {
        #[cfg(target_os = "linux")]
        [] if row.inode != 0 => SocketOwner::NotFound { uid: row.uid },
        [] => SocketOwner::Nobody,
        _ => SocketOwner::Processes(pids),
    }
}

#[cfg(test)]
mod tests {
    use netstat2::TcpSocketInfo;

    use super::*;

    fn tcp(port: u16, remote_port: u16, state: TcpState, pid: u32) -> SocketInfo {
        let (local_addr, remote_addr) = ([127, 0, 0, 1].into(), [127, 0, 0, 1].into());
        let tcp = TcpSocketInfo { local_addr, local_port: port, remote_addr, remote_port, state };
        SocketInfo {
            protocol_socket_info: ProtocolSocketInfo::Tcp(tcp),
            associated_pids: vec![pid],
            #[cfg(target_os = "linux")]
            inode: 0,
            #[cfg(target_os = "linux")]
            uid: 0,
        }
    }

    #[test]
    fn rows_as_macos_and_windows_give_them_become_one_for_each_socket() {
        let rows = [
            tcp(80, 0, TcpState::Listen, 9),
            tcp(80, 0, TcpState::Listen, 7),
            tcp(80, 0, TcpState::Listen, 9),
            tcp(81, 50_000, TcpState::TimeWait, 0),
            tcp(82, 0, TcpState::Closed, 5),
            tcp(0, 0, TcpState::Closed, 5),
        ];
        let found = merged(rows.into_iter()).into_iter();
        let found = found.map(|it| (it.local.port(), it.remote.is_some(), it.state, it.owner));
        let expected = [
            (80, false, SocketState::Listen, SocketOwner::Processes(vec![7, 9])),
            (81, true, SocketState::TimeWait, SocketOwner::Nobody),
            (82, false, SocketState::Bound, SocketOwner::Processes(vec![5])),
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }
}

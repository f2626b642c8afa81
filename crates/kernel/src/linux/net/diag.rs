//! Dumps through `sock_diag(7)`.

use std::os::fd::{AsFd, OwnedFd};

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::SockDiagMessage;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;
use rustix::io::Errno;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use xtop_plugin_samurai::Pid;

use crate::linux::proc::{Proc, errno};

/// The kernel puts no more than this into one datagram of a dump.
const DATAGRAM_BYTES: usize = 32 << 10;

pub(super) struct Diag(netlink_sys::Socket);

impl Diag {
    pub(super) fn open() -> Result<Self, Errno> {
        netlink_sys::Socket::new(NETLINK_SOCK_DIAG).map(Self).map_err(|error| errno(&error))
    }

    /// For the namespace that a task is in.
    pub(super) fn open_for(proc: &Proc, task_id: Pid) -> Result<Self, Errno> {
        within(&proc.file(format!("{task_id}/ns/net"))?, Self::open)
    }

    /// Visits each socket that `request` asks for.
    pub(super) fn dump(
        &self,
        request: SockDiagMessage,
        mut visit: impl FnMut(SockDiagMessage),
    ) -> Result<(), Errno> {
        let mut message = NetlinkMessage::from(request);
        message.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
        message.finalize();
        let mut bytes = vec![0; message.buffer_len()];
        message.serialize(&mut bytes);
        self.0.send(&bytes, 0).map_err(|error| errno(&error))?;

        let mut datagram = Vec::with_capacity(DATAGRAM_BYTES);
        loop {
            datagram.clear();
            self.0.recv(&mut datagram, 0).map_err(|error| errno(&error))?;
            let mut rest = &datagram[..];
            while !rest.is_empty() {
                let reply = NetlinkMessage::deserialize(rest).map_err(|_| Errno::BADMSG)?;
                let length = (reply.header.length as usize).next_multiple_of(4).max(4);
                rest = rest.get(length..).unwrap_or_default();
                match reply.payload {
                    NetlinkPayload::InnerMessage(socket) => visit(socket),
                    // A kernel without the module for a protocol says so here, and not in an error.
                    NetlinkPayload::Done(done) if done.code == 0 => return Ok(()),
                    NetlinkPayload::Noop => {}
                    _ => return Err(Errno::OPNOTSUPP),
                }
            }
        }
    }
}

/// Reads inside another network namespace. Entering one takes root, and a thread that then ends.
pub(super) fn within<T: Send>(
    namespace: &OwnedFd,
    read: impl FnOnce() -> Result<T, Errno> + Send,
) -> Result<T, Errno> {
    let enter = || move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network));
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().spawn_scoped(scope, || enter().and_then(|()| read()));
        thread.map_err(|error| errno(&error))?.join().unwrap_or(Err(Errno::AGAIN))
    })
}

//! Dumps through `sock_diag(7)`.

use std::os::fd::{AsFd, OwnedFd};

use netlink_packet_core::{
    DecodeError, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_NOOP, NetlinkBuffer, NetlinkMessage,
};
use netlink_packet_sock_diag::{SOCK_DIAG_BY_FAMILY, SockDiagMessage};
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

    /// Visits the message of each socket that `request` asks for. It is left unparsed, because
    /// parsing all its attributes would take longer than the kernel does to write them.
    pub(super) fn dump(
        &self,
        request: SockDiagMessage,
        mut visit: impl FnMut(&[u8]) -> Result<(), DecodeError>,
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
                let reply = NetlinkBuffer::new_checked(rest).map_err(|_| Errno::BADMSG)?;
                rest =
                    rest.get((reply.length() as usize).next_multiple_of(4)..).unwrap_or_default();
                match reply.message_type() {
                    SOCK_DIAG_BY_FAMILY => visit(reply.payload()).map_err(|_| Errno::BADMSG)?,
                    // A kernel without the module for a protocol says so here, and not in an error.
                    NLMSG_DONE if reply.payload().starts_with(&0_i32.to_ne_bytes()) => {
                        return Ok(());
                    }
                    NLMSG_NOOP => {}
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

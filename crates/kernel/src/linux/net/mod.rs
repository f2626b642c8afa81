//! Sockets: through `sock_diag`, or from `/proc` where that is refused or for another namespace.

mod diag;
mod inet;
mod listeners;
mod peers;
mod sockets;
mod unix;

pub(super) use listeners::unix_listeners;
pub(super) use peers::{pipe_holders, unix_peers};
pub(super) use sockets::sockets;
pub(super) use unix::{SocketFile, UnixSocket, UnixSockets};

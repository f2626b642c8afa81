//! Sockets: through `sock_diag`, or from `/proc` where that is refused or for another namespace.

mod diag;
mod inet;
mod sockets;
mod unix;

pub(super) use sockets::sockets;
pub(super) use unix::{SocketFile, UnixSocket, unix_sockets, unix_sockets_of};

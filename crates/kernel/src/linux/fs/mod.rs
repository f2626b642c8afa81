//! Filesystems, and the files that processes keep in use. No file's contents are ever read.

mod aliases;
mod ext4;
mod filesystems;
mod holders;
mod inode;
mod locate;
mod mappings;
mod namespaces;
mod place;
mod proxy;
mod sizes;
mod socket_files;
mod target;

pub(super) use filesystems::filesystems;
pub(super) use holders::open_files;
pub use proxy::{PROXY_COMMAND, proxy_report};

//! Filesystems, and the files that processes keep in use. No file's contents are ever read.

mod aliases;
mod candidates;
mod ext4;
mod filesystems;
mod folder;
mod holders;
mod index;
mod kernel_uses;
mod locate;
mod locks;
mod mappings;
mod namespaces;
mod overlays;
mod place;
mod proxy;
mod search;
mod sizes;
mod socket_files;
mod target;
mod uses;
mod watches;
mod written;

pub(super) use filesystems::{filesystems, free_space};
pub(super) use folder::walk;
pub(super) use holders::open_files;
pub(super) use index::FileIndex;
pub(super) use locks::{held_locks, lock_waits};
pub use proxy::{PROXY_COMMAND, ProxyRequest};
pub(super) use watches::watchers;
pub(super) use written::written_files;

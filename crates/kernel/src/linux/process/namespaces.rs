//! Which processes see the same mounts, or the same network.

use std::sync::OnceLock;

use rustix::fs::AtFlags;
use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Cause, Observed, Source};

use super::tasks::Tasks;
use crate::linux::proc::Proc;

/// Equal for two processes exactly if they share the namespace.
pub(in crate::linux) type NamespaceId = u64;

/// A process that has files and namespaces: neither a kernel thread nor a zombie.
#[derive(Clone, Copy, Debug)]
pub(in crate::linux) struct Member {
    pub(in crate::linux) pid: Pid,
    pub(in crate::linux) tasks: Tasks,
    pub(in crate::linux) namespaces: Namespaces,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::linux) struct Namespaces {
    pub(in crate::linux) mount: Observed<NamespaceId>,
    pub(in crate::linux) network: Observed<NamespaceId>,
}

impl Member {
    /// A process whose namespace is hidden has its files hidden too, which is noted.
    pub(in crate::linux) fn mount_namespace(self) -> Option<NamespaceId> {
        self.namespaces.mount.ignoring_gap()
    }
}

impl Default for Namespaces {
    fn default() -> Self {
        let unread = Observed::missing(Source::Namespaces.gap(Cause::NotRequested));
        Self { mount: unread, network: unread }
    }
}

pub(super) fn mount_namespace(proc: &Proc, task_id: Pid) -> Result<NamespaceId, Errno> {
    let link = proc.link(format!("{task_id}/ns/mnt"))?;
    let number = link.strip_prefix(b"mnt:[").and_then(|rest| rest.strip_suffix(b"]"));
    number.and_then(|it| str::from_utf8(it).ok()?.parse().ok()).ok_or(Errno::BADMSG)
}

/// Each namespace has its own copy of the files under `net`. Unlike `ns/net`, anyone may look.
/// That link costs half as much though, and nearly always shows the server's own namespace.
pub(super) fn network_namespace(proc: &Proc, task_id: Pid) -> Result<NamespaceId, Errno> {
    static OWN: OnceLock<Option<(Vec<u8>, NamespaceId)>> = OnceLock::new();
    let link = |task_id: Pid| proc.link(format!("{task_id}/ns/net")).ok();
    let id = |task_id: Pid| {
        Ok(rustix::fs::statat(proc, format!("{task_id}/net/dev"), AtFlags::empty())?.st_ino)
    };
    match OWN.get_or_init(|| link(std::process::id()).zip(id(std::process::id()).ok())) {
        Some((own_link, own_id)) if link(task_id).as_ref() == Some(own_link) => Ok(*own_id),
        _ => id(task_id),
    }
}

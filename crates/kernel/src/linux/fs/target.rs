//! What `file_holders` looks for, in every mount namespace.

use std::collections::HashMap;
use std::path::Path;

use rustix::fs::FileType;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::Refusal;

use super::aliases::{Aliases, regions};
use super::locate::{Located, locate};
use super::namespaces::ForeignMounts;
use super::place::Place;
use super::proxy::Proxies;
use crate::linux::access::Access;
use crate::linux::inode::Inode;
use crate::linux::process::Member;
use xtop_plugin_samurai::machine::FileId;

pub(super) struct Target {
    place: Place,
    /// The number of its filesystem. On btrfs that is not the device in its [`FileId`].
    filesystem: Option<u64>,
    own_aliases: Aliases,
    /// By mount namespace.
    foreign_aliases: HashMap<u64, Aliases>,
}

impl Target {
    pub(super) fn resolve(
        access: &mut Access,
        given: &str,
        foreign: &[ForeignMounts],
        proxies: Proxies,
    ) -> Result<Self, Refusal> {
        let own = access.mounts()?;
        let place = locate(access, given, foreign, proxies)?;
        let Located { home, mounts, mount, path } = Located::new(&place, &own, foreign);
        let regions = mount.map(|mount| regions(&path, mount, mounts)).unwrap_or_default();

        let aliases = |mounts, root, is_home| match Aliases::of(&regions, mounts, root) {
            aliases if is_home => aliases.with(place.path()),
            aliases => aliases,
        };
        let foreign_aliases = foreign.iter().filter_map(|it| {
            let is_home = home.is_some_and(|home| home.member.pid == it.member.pid);
            Some((
                it.member.namespaces.mount.ignoring_gap()?,
                aliases(&it.mounts, &it.root, is_home),
            ))
        });
        Ok(Self {
            filesystem: mount.map(|mount| mount.device),
            own_aliases: aliases(&own, Path::new("/"), home.is_none()),
            foreign_aliases: foreign_aliases.collect(),
            place,
        })
    }

    pub(super) fn path(&self) -> Text {
        Text::new(self.place.path().as_os_str().as_encoded_bytes())
    }

    pub(super) fn inode(&self) -> Option<Inode> {
        self.place.inode
    }

    /// A file can have several paths, through hard links, so it is known by its inode.
    pub(super) fn single_file(&self) -> Option<FileId> {
        self.place.inode.filter(|inode| inode.kind() != FileType::Directory).map(|inode| inode.id)
    }

    /// The single file as `maps` and `sock_diag` number it.
    pub(super) fn id_in_filesystem(&self) -> Option<FileId> {
        self.single_file().map(|id| FileId { device: self.filesystem.unwrap_or(id.device), ..id })
    }

    /// Where it shows for a process, or for the server itself.
    pub(super) fn aliases_for(&self, member: Option<Member>) -> &Aliases {
        // A process whose namespace is hidden has its files hidden too, which is noted.
        let namespace = member.and_then(|member| member.namespaces.mount.ignoring_gap());
        namespace.and_then(|id| self.foreign_aliases.get(&id)).unwrap_or(&self.own_aliases)
    }
}

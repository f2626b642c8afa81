//! What `file_holders` looks for, in every mount namespace.

use std::collections::HashMap;
use std::path::Path;

use rustix::fs::FileType;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{FileId, Refusal};

use super::aliases::{Aliases, Region, regions};
use super::locate::{Located, locate};
use super::namespaces::ForeignMounts;
use super::overlays::through_overlays;
use super::place::Place;
use super::proxy::Proxies;
use crate::linux::access::Access;
use crate::linux::inode::Inode;
use crate::linux::process::NamespaceId;

pub(super) struct Target {
    place: Place,
    /// The number of its filesystem. On btrfs that is not the device in its [`FileId`].
    filesystem: Option<u64>,
    regions: Vec<Region>,
    own_aliases: Aliases,
    /// By mount namespace.
    foreign_aliases: HashMap<NamespaceId, Aliases>,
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
        let mut regions = mount.map(|mount| regions(&path, mount, mounts)).unwrap_or_default();
        if home.is_none() {
            let all = own.iter().chain(foreign.iter().flat_map(|it| &it.mounts));
            regions.extend(through_overlays(access, &path, all)?);
        }

        let aliases = |mounts, root, is_home| match Aliases::of(&regions, mounts, root) {
            aliases if is_home => aliases.with(place.path()),
            aliases => aliases,
        };
        let foreign_aliases = foreign.iter().filter_map(|it| {
            let is_home = home.is_some_and(|home| home.member.pid == it.member.pid);
            Some((it.member.mount_namespace()?, aliases(&it.mounts, &it.root, is_home)))
        });
        Ok(Self {
            filesystem: mount.map(|mount| mount.device),
            own_aliases: aliases(&own, Path::new("/"), home.is_none()),
            foreign_aliases: foreign_aliases.collect(),
            place,
            regions,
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

    /// The numbers of the filesystems that have some of it.
    pub(super) fn filesystems(&self) -> impl Iterator<Item = u64> {
        self.regions.iter().map(|region| region.device)
    }

    /// Where it shows in a mount namespace or, without one, for the server itself.
    pub(super) fn aliases_in(&self, namespace: Option<NamespaceId>) -> &Aliases {
        namespace.and_then(|id| self.foreign_aliases.get(&id)).unwrap_or(&self.own_aliases)
    }
}

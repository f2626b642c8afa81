//! The paths under which one folder shows in a mount namespace. No filesystem is touched.
//!
//! A container sees its volume at a path of its own, and at the host's path it has another folder.

use std::path::{Path, PathBuf};

use xtop_plugin_samurai::OrderBy;

use crate::linux::mounts::{Mount, containing};

/// A subtree of one filesystem, whoever mounts it where.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Region {
    pub(super) device: u64,
    pub(super) path: PathBuf,
}

/// Where some regions show in one namespace.
#[derive(Clone, Debug, Default)]
pub(super) struct Aliases {
    /// The longest first. The first that a path starts with says whether it is in a region.
    prefixes: Vec<(PathBuf, bool)>,
}

/// What lies at and under `path`: a part of `mount`, and each of `mounts` that is mounted below.
pub(super) fn regions(path: &Path, mount: &Mount, mounts: &[Mount]) -> Vec<Region> {
    let inside = path.strip_prefix(&mount.point).ok();
    let own = inside.map(|rest| Region { device: mount.device, path: mount.root.join(rest) });
    let below = mounts.iter().filter(|mount| mount.point.starts_with(path));
    own.into_iter()
        .chain(below.map(|it| Region { device: it.device, path: it.root.clone() }))
        .collect()
}

impl Aliases {
    /// `root` is the folder that the mount points are relative to.
    pub(super) fn of(regions: &[Region], mounts: &[Mount], root: &Path) -> Self {
        let alias = |mount: &Mount, region: &Region| match region.path.strip_prefix(&mount.root) {
            _ if region.device != mount.device => None,
            Ok(rest) => Some(mount.point.join(rest))
                .filter(|alias| containing(mounts, alias).is_some_and(|top| top.id == mount.id)),
            Err(_) => mount.root.starts_with(&region.path).then(|| mount.point.clone()),
        };
        let aliases: Vec<_> = mounts
            .iter()
            .flat_map(|mount| regions.iter().filter_map(move |it| alias(mount, it)))
            .collect();
        // Something else that is mounted below an alias covers that part of the region.
        let covers = mounts.iter().map(|mount| &mount.point);
        let covers = covers.filter(|point| aliases.iter().any(|alias| point.starts_with(alias)));
        let prefixes =
            aliases.iter().map(|alias| (alias, true)).chain(covers.map(|it| (it, false)));
        let from_root = |(path, is_in): (&PathBuf, _)| {
            (root.join(path.strip_prefix("/").unwrap_or(path)), is_in)
        };
        let mut prefixes: Vec<_> = prefixes.map(from_root).collect();
        prefixes.order_by_key(|(prefix, _)| std::cmp::Reverse(prefix.components().count()));
        Self { prefixes }
    }

    /// Adds a path that counts whatever is mounted there.
    pub(super) fn with(mut self, path: &Path) -> Self {
        self.prefixes.insert(0, (path.into(), true));
        self
    }

    pub(super) fn include(&self, path: &Path) -> bool {
        self.prefixes
            .iter()
            .find(|(prefix, _)| path.starts_with(prefix))
            .is_some_and(|(_, is_in)| *is_in)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linux::mounts::parse;

    #[test]
    fn a_container_has_the_folder_where_it_mounts_it_and_not_under_its_name() {
        let host = parse(b"1 1 8:1 / / rw - ext4 d rw\n");
        let container = parse(
            b"5 4 0:9 / / rw - overlay o rw\n\
              6 5 8:1 /srv /all rw - ext4 d rw\n\
              7 5 8:1 /srv/data/db /var/db rw - ext4 d rw\n\
              8 7 0:7 / /var/db/tmp rw - tmpfs t rw\n",
        );
        let regions = regions("/srv/data".as_ref(), &host[0], &host);
        let aliases = Aliases::of(&regions, &container, "/".as_ref());
        let paths = ["/all/data/a", "/var/db/a", "/all/database", "/srv/data/a", "/var/db/tmp/a"];
        assert_eq!(
            paths.map(|path| aliases.include(path.as_ref())),
            [true, true, false, false, false]
        );
    }
}

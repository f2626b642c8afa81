//! Following a path that a person gave, without letting a dead mount hold the server.

use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{Cause, Refusal, Source};

use super::namespaces::ForeignMounts;
use super::place::Place;
use super::proxy::Proxies;
use crate::linux::access::Access;
use crate::linux::mounts::{Mount, containing};
use crate::linux::proc::{cause, errno};
use crate::paths::absolute;
use crate::probe::Subject;

/// Linux gives up after this many too.
const MAX_LINKS: usize = 40;

enum Way {
    Ends(Place),
    /// It leads into FUSE, through this mount.
    EntersFuse {
        mount_point: PathBuf,
        subject: Subject,
    },
}

/// A place among the mounts of the namespace that it is in.
pub(super) struct Located<'a> {
    /// That namespace, if it is not the server's.
    pub(super) home: Option<&'a ForeignMounts>,
    pub(super) mounts: &'a [Mount],
    pub(super) mount: Option<&'a Mount>,
    /// From the root that `mounts` start at.
    pub(super) path: PathBuf,
}

impl<'a> Located<'a> {
    pub(super) fn new(place: &Place, own: &'a [Mount], foreign: &'a [ForeignMounts]) -> Self {
        let by_id = |mounts: &'a [Mount]| mounts.iter().find(|it| Some(it.id) == place.mount_id);
        let home = foreign.iter().find(|it| by_id(own).is_none() && by_id(&it.mounts).is_some());
        let (mounts, root) = home.map_or((own, Path::new("/")), |it| (&it.mounts, &it.root));
        let path = Path::new("/").join(place.path().strip_prefix(root).unwrap_or(place.path()));
        Self { home, mounts, mount: by_id(mounts).or_else(|| containing(mounts, &path)), path }
    }
}

pub(super) fn locate(
    access: &mut Access,
    given: &str,
    foreign: &[ForeignMounts],
    proxies: Proxies,
) -> Result<Place, Refusal> {
    let (path, own) = (absolute(given).map_err(|error| refusal(errno(&error)))?, access.mounts()?);
    let subject = Subject::path(&path);
    let mut all = own.iter().chain(foreign.iter().flat_map(|it| &it.mounts));
    let has_fuse = all.any(|mount| mount.involves_fuse);
    let followed = path.clone();
    let way = access.prober.read_one(subject, move || {
        match has_fuse.then(|| first_unsafe_mount(&followed, &own)).flatten() {
            // The links of `/proc` lead into other namespaces, whose mounts we cannot follow.
            Some(mount) if mount.kind == "proc" => {
                Ok(Way::EntersFuse { mount_point: followed.clone(), subject })
            }
            Some(mount) => Ok(Way::EntersFuse {
                mount_point: mount.point.clone(),
                subject: Subject::RemoteFilesystem(mount.device),
            }),
            None => Place::of(&followed).map(Way::Ends),
        }
    });
    match way.map_err(unanswered)?.map_err(refusal)? {
        Way::Ends(place) => Ok(place),
        Way::EntersFuse { mount_point, subject } => {
            let asked = access.prober.read_one(subject, move || proxies.place(&mount_point, &path));
            asked.map_err(unanswered)?.map_err(refusal)
        }
    }
}

/// `/var/run/a` as `/run/a`. `None` if nothing is there, or if following it might hang.
pub(super) fn without_links(path: &Path, mounts: &[Mount]) -> Option<PathBuf> {
    let is_local = containing(mounts, path).is_some_and(|mount| !mount.is_remote());
    let is_safe = is_local && first_unsafe_mount(path, mounts).is_none();
    is_safe.then(|| path.canonicalize().ok())?
}

/// Follows `path` and its links, and stops before it would touch FUSE or `/proc`.
fn first_unsafe_mount<'a>(path: &Path, mounts: &'a [Mount]) -> Option<&'a Mount> {
    let (mut here, mut ahead, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut components = ahead.components();
        match components.next().filter(|_| links < MAX_LINKS)? {
            Component::ParentDir => drop(here.pop()),
            component => here.push(component),
        }
        let mount = containing(mounts, &here)?;
        if mount.involves_fuse || mount.kind == "proc" {
            return Some(mount);
        }
        ahead = match std::fs::read_link(&here) {
            Ok(target) => {
                here.pop();
                links += 1;
                target.join(components)
            }
            Err(_) => components.as_path().into(),
        };
    }
}

fn refusal(error: Errno) -> Refusal {
    match cause(error) {
        Cause::Unreadable => Refusal::Because(format!("path is not a usable path: {error}")),
        cause => unanswered(cause),
    }
}

pub(super) fn unanswered(cause: Cause) -> Refusal {
    match cause {
        Cause::NoAnswer => Refusal::Because("the filesystem of that path does not answer".into()),
        cause => Source::Path.gap(cause).into(),
    }
}

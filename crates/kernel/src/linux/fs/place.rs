//! Where a path that a person gave leads. Finding out may hang.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use xtop_plugin_samurai::machine::DELETED;

use crate::linux::fields::field;
use crate::linux::inode::Inode;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Place {
    /// As `/proc` would show it for an open file: without links, and in its own mount namespace.
    path: OsString,
    pub(super) mount_id: Option<u64>,
    /// `None` if nothing is there any more.
    pub(super) inode: Option<Inode>,
}

impl Place {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// Links are resolved as far as the path still exists.
    pub(super) fn of(path: &Path) -> Result<Self, Errno> {
        // Spaces after a path are a slip, unless the file really has them.
        let trimmed = path.to_str().map_or(path, |path| Path::new(path.trim_end()));
        let path = if trimmed != path && open(path).is_ok() { path } else { trimmed };
        let mut first_error = None;
        for above in path.ancestors() {
            match open(above) {
                Ok(handle) => return Self::at(&handle, path.strip_prefix(above).unwrap_or(path)),
                Err(error @ (Errno::NOENT | Errno::NOTDIR)) => {
                    first_error = first_error.or(Some(error))
                }
                Err(error) => return Err(error),
            }
        }
        Err(first_error.unwrap_or(Errno::NOENT))
    }

    fn at(handle: &OwnedFd, missing: &Path) -> Result<Self, Errno> {
        let number = handle.as_raw_fd();
        let mut link =
            rustix::fs::readlink(format!("/proc/self/fd/{number}"), Vec::new())?.into_bytes();
        let inode = Inode::at(handle, c"")?;
        if !inode.has_a_name && link.ends_with(DELETED.as_bytes()) {
            link.truncate(link.len() - DELETED.len());
        }
        let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{number}"));
        let path: PathBuf = Path::new(&OsString::from_vec(link)).iter().chain(missing).collect();
        Ok(Self {
            path: path.into(),
            mount_id: info.ok().and_then(|info| field(&info, "mnt_id:")),
            inode: missing.as_os_str().is_empty().then_some(inode),
        })
    }
}

/// `O_PATH` only finds the file, and does not open it.
fn open(path: &Path) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let plain = |path: &Path| rustix::fs::openat(CWD, path, flags, Mode::empty());
    let Some((root, inside)) = split_at_process_root(path) else { return plain(path) };
    // An absolute link inside a container means the container's own root.
    match rustix::fs::openat2(plain(root)?, inside, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
        Err(Errno::NOSYS | Errno::PERM) => plain(path),
        opened => opened,
    }
}

/// `/proc/7/root/x` is `/proc/7/root` and `x`.
fn split_at_process_root(path: &Path) -> Option<(&Path, &Path)> {
    let is_root = |above: &&Path| {
        above.ends_with("root") && above.ancestors().nth(2) == Some(Path::new("/proc"))
    };
    let root = path.ancestors().skip(1).find(is_root)?;
    Some((root, path.strip_prefix(root).ok()?))
}

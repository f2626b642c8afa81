//! Asking a FUSE filesystem through a child process.
//!
//! A thread that waits for a FUSE daemon survives even SIGKILL, and would keep its process from
//! exiting. So another process does the waiting, and at most one waits on each mount.

use std::ffi::CStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xtop_plugin_samurai::Pid;

use super::place::Place;
use super::sizes::Statfs;
use crate::linux::proc::{Proc, errno};
use crate::linux::process::Table;

/// The hidden command under which the `xtop` binary prints [`proxy_report`].
pub const PROXY_COMMAND: &str = "wait-for-mount";
/// What `ps` shows for one that is left waiting.
const PROXY_NAME: &CStr = c"xtop-fuse-wait";
const QUEUE_INTERVAL: Duration = Duration::from_millis(25);

/// The proxies that were running when the reading began, this server's or an earlier one's.
#[derive(Clone)]
pub(super) struct Proxies {
    proc: Proc,
    running: Vec<Pid>,
}

impl Proxies {
    /// `table` must have been read.
    pub(super) fn find(proc: &Proc, table: &Table) -> Self {
        Self { proc: proc.clone(), running: table.named(&PROXY_NAME.to_string_lossy()) }
    }

    pub(super) fn statfs(&self, mount_point: &Path) -> Result<Statfs, Errno> {
        self.ask(mount_point, None)
    }

    /// `mount_point` is the mount through which `path` enters FUSE.
    pub(super) fn place(&self, mount_point: &Path, path: &Path) -> Result<Place, Errno> {
        self.ask(mount_point, Some(path))
    }

    fn ask<T: DeserializeOwned>(
        &self,
        mount_point: &Path,
        path: Option<&Path>,
    ) -> Result<T, Errno> {
        // This wait can be interrupted, and ends as soon as the mount answers the other proxy.
        while self.running.iter().any(|&pid| self.waits_on(pid, mount_point)) {
            std::thread::sleep(QUEUE_INTERVAL);
        }
        let mut proxy = Command::new("/proc/self/exe");
        proxy.arg0("xtop").arg(PROXY_COMMAND).arg(mount_point).args(path).stderr(Stdio::null());
        // Whatever keeps the proxy from starting or ending well says nothing about the mount.
        let output = proxy.output().map_err(|error| match errno(&error) {
            Errno::ACCESS | Errno::PERM | Errno::NOENT => Errno::NOSYS,
            _ => Errno::AGAIN,
        })?;
        let report: Result<T, i32> =
            serde_json::from_slice(&output.stdout).map_err(|_| Errno::AGAIN)?;
        report.map_err(Errno::from_raw_os_error)
    }

    /// Another user's process could pose as a proxy, to make a healthy mount look dead.
    fn waits_on(&self, pid: Pid, mount_point: &Path) -> bool {
        let folder = rustix::fs::statat(&self.proc, pid.to_string(), rustix::fs::AtFlags::empty());
        let cmdline = self.proc.record(format!("{pid}/cmdline"), usize::MAX).unwrap_or_default();
        folder.is_ok_and(|folder| folder.st_uid == rustix::process::geteuid().as_raw())
            && cmdline.split(|&byte| byte == 0).nth(2) == Some(mount_point.as_os_str().as_bytes())
    }
}

/// Runs in the proxy: where `path` leads or, without one, the sizes of the mount.
pub fn proxy_report(mount_point: &Path, path: Option<&Path>) -> String {
    fn report(result: Result<impl Serialize, Errno>) -> String {
        serde_json::to_string(&result.map_err(Errno::raw_os_error)).unwrap_or_default()
    }

    let _ = rustix::thread::set_name(PROXY_NAME);
    // Until the daemon has taken the request, the wait can be killed.
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
    match path {
        Some(path) => report(Place::of(path)),
        None => report(Statfs::of(mount_point)),
    }
}

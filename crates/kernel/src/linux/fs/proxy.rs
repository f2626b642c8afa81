//! Asking a FUSE filesystem through a child process.
//!
//! A thread that waits for a FUSE daemon survives even SIGKILL, and would keep its process from
//! exiting. So another process does the waiting, and at most one waits on each mount.

use std::collections::HashSet;
use std::ffi::CStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::FolderWalk;

use super::place::Place;
use super::sizes::Statfs;
use crate::linux::proc::{Proc, errno};
use crate::linux::process::Table;
use crate::walk::{Tally, Walk};

/// The hidden command under which the `xtop` binary prints [`ProxyRequest::report`].
pub const PROXY_COMMAND: &str = "wait-for-mount";
/// What `ps` shows for one that is left waiting.
const PROXY_NAME: &CStr = c"xtop-fuse-wait";
/// Less than the tool waits, so that a long walk still gives its lower bound.
const MAX_WALK: Duration = Duration::from_secs(18);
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
        self.ask(mount_point, &[])
    }

    /// `mount_point` is the mount through which `path` enters FUSE.
    pub(super) fn place(&self, mount_point: &Path, path: &Path) -> Result<Place, Errno> {
        self.ask(mount_point, &[path])
    }

    pub(super) fn walk(
        &self,
        mount_point: &Path,
        root: &Path,
        skipped: &HashSet<PathBuf>,
    ) -> Result<Tally, Errno> {
        let arguments = [root, "--walk".as_ref()].into_iter().chain(skipped.iter().map(|it| &**it));
        self.ask(mount_point, &Vec::from_iter(arguments))
    }

    fn ask<T: DeserializeOwned>(
        &self,
        mount_point: &Path,
        arguments: &[&Path],
    ) -> Result<T, Errno> {
        // This wait can be interrupted, and ends as soon as the mount answers the other proxy.
        while self.running.iter().any(|&pid| self.waits_on(pid, mount_point)) {
            std::thread::sleep(QUEUE_INTERVAL);
        }
        let mut proxy = Command::new("/proc/self/exe");
        proxy
            .arg0("xtop")
            .arg(PROXY_COMMAND)
            .arg(mount_point)
            .args(arguments)
            .stderr(Stdio::null());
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
        let arguments = || cmdline.split(|&byte| byte == 0);
        folder.is_ok_and(|folder| folder.st_uid == rustix::process::geteuid().as_raw())
            && arguments().nth(2) == Some(mount_point.as_os_str().as_bytes())
            // A walk takes long on a healthy mount too.
            && arguments().nth(4) != Some(b"--walk")
    }
}

/// What a proxy is asked. With only a mount point, that is its sizes.
#[derive(clap::Args)]
pub struct ProxyRequest {
    mount_point: PathBuf,
    /// Where this leads.
    path: Option<PathBuf>,
    /// What fills that folder, without these mount points.
    #[arg(long, num_args = 0..)]
    walk: Option<Vec<PathBuf>>,
}

impl ProxyRequest {
    /// Runs in the proxy.
    pub fn report(self) -> String {
        fn report(result: Result<impl Serialize, Errno>) -> String {
            serde_json::to_string(&result.map_err(Errno::raw_os_error)).unwrap_or_default()
        }
        let _ = rustix::thread::set_name(PROXY_NAME);
        // Until the daemon has taken the request, the wait can be killed.
        let _ =
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        match (self.path, self.walk) {
            (None, _) => report(Statfs::of(&self.mount_point)),
            (Some(path), None) => report(Place::of(&path)),
            (Some(root), Some(skipped)) => {
                let walk =
                    Walk::start(root, skipped.into_iter().collect()).map_err(|_| Errno::AGAIN);
                report(walk.map(|mut walk| {
                    walk.has_ended_within(MAX_WALK);
                    walk.into_tally()
                }))
            }
        }
    }
}

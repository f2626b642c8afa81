//! Starting a walk where a person's path leads, without letting a dead mount hold the server.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{Cause, FolderUsage, FolderWalk, Refusal, Source};

use super::locate::{Located, locate, unanswered};
use super::namespaces::foreign_mounts;
use super::proxy::Proxies;
use crate::linux::access::Access;
use crate::linux::proc::cause;
use crate::linux::process::Table;
use crate::probe::Subject;
use crate::walk::{Tally, Walk};

/// A walk that a proxy does. It tells nothing until it ends, which it does in time by itself.
struct WalkByProxy {
    report: Receiver<Result<Tally, Errno>>,
    tally: Option<Result<Tally, Errno>>,
}

pub(in crate::linux) fn walk(
    access: &mut Access,
    table: &mut Table,
    given: &str,
) -> Result<Box<dyn FolderWalk>, Refusal> {
    // Only a path through `/proc` leads into another namespace, and finding those takes a scan.
    let own = access.mounts()?;
    let needs_processes = given.contains("/proc/") || own.iter().any(|mount| mount.involves_fuse);
    let members =
        if needs_processes { table.in_other_mounts(access, false)?.found } else { Vec::new() };
    let foreign = foreign_mounts(access, &members, &mut Vec::new());
    let proxies = Proxies::find(&access.proc, table);
    let place = locate(access, given, &foreign, proxies.clone())?;
    let Located { home, mounts, mount, path } = Located::new(&place, &own, &foreign);
    let from_here = |path: &Path| match home {
        Some(home) => Path::new(&format!("/proc/{}/root", home.member.tasks.first))
            .join(path.strip_prefix("/").unwrap_or(path)),
        None => path.to_owned(),
    };
    let others = mounts
        .iter()
        .filter(|it| it.point.starts_with(&path) && Some(it.device) != mount.map(|it| it.device));
    let mount_points: HashSet<_> = others.map(|it| from_here(&it.point)).collect();
    match mount.filter(|mount| mount.involves_fuse) {
        Some(mount) => {
            // The path may have been found in the kernel's cache, without asking the daemon.
            let (asker, point) = (proxies.clone(), from_here(&mount.point));
            let answers =
                access.prober.read_one(Subject::RemoteFilesystem(mount.device), move || {
                    asker.statfs(&point).is_ok()
                });
            answers.map_err(unanswered)?;
            WalkByProxy::start(proxies, from_here(&mount.point), from_here(&path), mount_points)
        }
        None => Ok(Box::new(Walk::start(from_here(&path), mount_points)?)),
    }
}

impl WalkByProxy {
    fn start(
        proxies: Proxies,
        mount_point: PathBuf,
        root: PathBuf,
        mount_points: HashSet<PathBuf>,
    ) -> Result<Box<dyn FolderWalk>, Refusal> {
        let (sender, report) = mpsc::channel();
        let ask = move || sender.send(proxies.walk(&mount_point, &root, &mount_points)).is_ok();
        std::thread::Builder::new()
            .spawn(ask)
            .map_err(|_| Source::Path.gap(Cause::OutOfResources))?;
        Ok(Box::new(Self { report, tally: None }))
    }
}

impl FolderWalk for WalkByProxy {
    fn has_ended_within(&mut self, timeout: Duration) -> bool {
        match self.report.recv_timeout(timeout) {
            Ok(tally) => self.tally = Some(tally),
            Err(RecvTimeoutError::Timeout) => return false,
            Err(RecvTimeoutError::Disconnected) => {}
        }
        true
    }

    fn entries(&self) -> u64 {
        0
    }

    fn finish(self: Box<Self>) -> Result<FolderUsage, Refusal> {
        let tally = self.tally.unwrap_or(Err(Errno::TIMEDOUT));
        tally.map_err(|error| Source::Path.gap(cause(error)))?.into_usage()
    }
}

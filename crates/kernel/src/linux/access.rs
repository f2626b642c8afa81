//! What every reader needs.

use std::path::Path;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::thread::CapabilitySet;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Cause, Gap, Source};

use super::clocks::Clocks;
use super::kept_files::KeptFiles;
use super::mounts::{Mount, OwnMounts};
use super::proc::{Proc, cause, lossy};
use crate::probe::{Prober, Subject};

pub(super) struct Access {
    pub(super) proc: Proc,
    pub(super) clocks: Arc<dyn Clocks>,
    pub(super) prober: Prober,
    own_mounts: OwnMounts,
    /// These stay open for good, so that they can be read when the system's file table is full.
    machine_files: Arc<KeptFiles>,
    /// With the mount table under which they were opened.
    process_files: Option<(Arc<KeptFiles>, Arc<[Mount]>)>,
    /// These two serve several sources, and are kept until the reading ends.
    mounts: Option<Result<Arc<[Mount]>, Cause>>,
    stat: Option<Result<Arc<str>, Cause>>,
    /// Whether `mounts` comes from this reading.
    has_read_mounts: bool,
}

impl Access {
    pub(super) fn new(proc: Proc, clocks: Arc<dyn Clocks>) -> Self {
        let own_mounts = OwnMounts::open(&proc);
        KeptFiles::make_room(&proc);
        Self {
            machine_files: Arc::new(KeptFiles::new(clocks.uptime())),
            proc,
            clocks,
            prober: Prober::default(),
            own_mounts,
            process_files: None,
            mounts: None,
            stat: None,
            has_read_mounts: false,
        }
    }

    pub(super) fn expire(&mut self) {
        (self.mounts, self.stat, self.has_read_mounts) = (None, None, false);
        if let Some((files, _)) = &self.process_files {
            files.close_idle(self.clocks.uptime());
        }
    }

    /// `/proc`, for those files of processes that are worth [keeping open](super::kept_files).
    pub(super) fn keeping_proc(&mut self) -> Proc {
        let Ok(mounts) = self.mounts_at_last_event() else { return self.proc.clone() };
        // A new mount can make a path lead to another file.
        self.process_files.take_if(|(_, earlier)| !Arc::ptr_eq(earlier, &mounts));
        // An open file would keep a mount over it busy, and would go on telling of a process that
        // hidepid has taken out of view.
        let covers_a_process = |mount: &Mount| {
            below_proc(mount).is_some_and(|path| path.starts_with(|it: char| it.is_ascii_digit()))
        };
        if mounts.iter().any(covers_a_process) || self.has_hidepid() {
            return self.proc.clone();
        }
        let new = || (Arc::new(KeptFiles::new(self.clocks.uptime())), mounts);
        self.proc.keeping(self.process_files.get_or_insert_with(new).0.clone())
    }

    /// The server's own, without those that another mount covers.
    pub(super) fn mounts(&mut self) -> Result<Arc<[Mount]>, Gap> {
        if !std::mem::replace(&mut self.has_read_mounts, true) {
            self.mounts = Some(self.own_mounts.read(&self.proc));
        }
        self.mounts_at_last_event()
    }

    /// Far cheaper than [`mounts`](Self::mounts), and enough to tell what is on `/proc` and where
    /// the cgroups are. But no event comes when an error stops a filesystem, when another namespace
    /// remounts it, or when a folder above it is renamed.
    pub(super) fn mounts_at_last_event(&mut self) -> Result<Arc<[Mount]>, Gap> {
        let mounts = self.mounts.get_or_insert_with(|| self.own_mounts.at_last_event(&self.proc));
        mounts.clone().map_err(|cause| Source::Mounts.gap(cause))
    }

    /// `/proc/stat`, which is slow on a machine with many cores.
    pub(super) fn stat(&mut self) -> Result<Arc<str>, Cause> {
        let stat = self.stat.take().unwrap_or_else(|| self.machine_file("stat").map(Arc::from));
        self.stat.insert(stat).clone()
    }

    /// A machine-wide file of `/proc`. The kernel's own never block, but one that is mounted over
    /// it may, as those of lxcfs do when its daemon hangs.
    pub(super) fn machine_file(&mut self, name: &'static str) -> Result<String, Cause> {
        let covers = |mount: &Mount| {
            mount.kind != "proc"
                && below_proc(mount).is_some_and(|it| Path::new(name).starts_with(it))
        };
        let proc = self.proc.clone();
        let bytes = match self.mounts_at_last_event().is_ok_and(|mounts| !mounts.iter().any(covers))
        {
            true => proc.keeping(self.machine_files.clone()).rows(name),
            false => self.prober.read_one(Subject::Machine(name), move || proc.rows(name))?,
        };
        bytes.map(lossy).map_err(cause)
    }

    /// Reads something of one process, on a probe worker.
    pub(super) fn of_process<T: Send + 'static>(
        &mut self,
        pid: Pid,
        source: Source,
        read: impl Fn(&Proc) -> Result<T, Errno> + Send + Sync + 'static,
    ) -> Result<T, Gap> {
        let proc = self.proc.clone();
        let read =
            self.prober.read_one(Subject::Descriptors(pid), move || read(&proc).map_err(cause));
        read.flatten().map_err(|cause| source.gap(cause).of(pid))
    }

    /// Whether `/proc` keeps other users' processes from us.
    pub(super) fn has_hidepid(&mut self) -> bool {
        let hides = |mount: &Mount| {
            mount.kind == "proc"
                && mount.point == Path::new("/proc")
                && mount.has_setting("hidepid")
        };
        let may_see_all = || {
            let capabilities = rustix::thread::capabilities(None);
            capabilities.is_ok_and(|it| it.effective.contains(CapabilitySet::SYS_PTRACE))
        };
        self.mounts_at_last_event().is_ok_and(|mounts| mounts.iter().any(hides)) && !may_see_all()
    }
}

fn below_proc(mount: &Mount) -> Option<&str> {
    mount.point.to_str()?.strip_prefix("/proc/")
}

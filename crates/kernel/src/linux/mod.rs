//! The Linux reader. It reads what an action needs and no more; `table` has the main trick.

mod census;
mod cgroup;
mod disks;
mod entry;
mod files;
mod lag;
mod marks;
mod mounts;
mod proc;
mod signal;
mod sockets;
mod survey;
mod system;
mod table;

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use xtop_plugin_samurai::machine::{
    Detail, Filesystem, OpenFiles, Process, Scope, Signal, Socket, Strain, System,
};
use xtop_plugin_samurai::{Error, Machine, Pid, Text};

pub use disks::{STATFS_COMMAND, statfs_report};

use self::marks::Marks;
use self::mounts::Mounts;
use self::proc::{Proc, uptime};
use self::system::Meters;
use self::table::{Table, wants_rates};
use crate::host::Live;
use crate::probe::Prober;
use crate::window::MIN_WINDOW;

pub(crate) struct Linux {
    access: Access,
    table: Table,
    meters: Meters,
    /// When everything was marked.
    cadence: Marks<()>,
    interval: Duration,
    /// Whether this action has seen to its window already.
    window_open: bool,
}

/// What every reading needs.
struct Access {
    proc: Proc,
    prober: Prober,
    mounts: Mounts,
    users: proc::Users,
    notes: BTreeSet<String>,
    /// The processes that did not answer during this action.
    unanswered: BTreeSet<Pid>,
}

impl Linux {
    /// Makes sure that rates have a window, for the machine's counters and the processes in `scope`.
    fn open_window(&mut self, scope: Scope) -> Result<(), Error> {
        if self.window_open {
            return Ok(());
        }
        let wait = match self.cadence.wait(uptime(), self.interval) {
            Some(wait) => wait,
            None => self.mark_scope(scope).map(|()| MIN_WINDOW)?,
        };
        if !wait.is_zero() {
            // Nothing is read meanwhile, or the rates would measure the reading.
            std::thread::sleep(wait);
            self.forget_readings();
        }
        self.window_open = matches!(scope, Scope::All);
        Ok(())
    }

    fn mark_scope(&mut self, scope: Scope) -> Result<(), Error> {
        self.table.mark(&mut self.access, scope)?;
        self.meters.mark(&mut self.access);
        if matches!(scope, Scope::All) {
            self.cadence.mark(uptime(), ());
        }
        Ok(())
    }

    fn forget_readings(&mut self) {
        self.table.expire();
        self.meters.expire();
        self.access.notes.clear();
        self.access.unanswered.clear();
    }
}

impl Live for Linux {
    fn open() -> Result<Self, Error> {
        let access = Access {
            proc: Proc::open()?,
            prober: Prober::new(),
            mounts: Mounts::open()?,
            users: proc::Users::default(),
            notes: BTreeSet::new(),
            unanswered: BTreeSet::new(),
        };
        let (table, meters, cadence, interval, window_open) = Default::default();
        Ok(Self { access, table, meters, cadence, interval, window_open })
    }

    fn begin(&mut self, deadline: Instant, interval: Duration) {
        (self.access.prober.deadline, self.interval, self.window_open) =
            (deadline, interval, false);
        self.forget_readings();
    }

    fn has_window(&self) -> bool {
        self.cadence.wait(uptime(), self.interval) == Some(Duration::ZERO)
    }

    fn mark(&mut self) -> Result<(), Error> {
        if self.cadence.is_fresh(uptime()) { Ok(()) } else { self.mark_scope(Scope::All) }
    }
}

impl Machine for Linux {
    type Handle = OwnedFd;

    fn uptime(&self) -> Duration {
        uptime()
    }

    fn hostname(&self) -> Option<Text> {
        Some(Text::new(rustix::system::uname().nodename().to_bytes()))
    }

    fn own_pid(&self) -> Pid {
        std::process::id()
    }

    fn system(&mut self) -> Result<System, Error> {
        self.open_window(Scope::All)?;
        let (system, limited) = self.meters.system(&mut self.access)?;
        self.table.limited_cgroups = limited;
        Ok(system)
    }

    fn strain(&mut self) -> Strain {
        self.open_window(Scope::All)
            .map(|()| self.meters.strain(&mut self.access))
            .unwrap_or_default()
    }

    fn read(&mut self, scope: Scope, details: &[Detail]) -> Result<(), Error> {
        if wants_rates(details) {
            self.open_window(scope)?;
        }
        self.table.read(&mut self.access, scope, details)
    }

    fn processes(&self) -> impl Iterator<Item = &Process> {
        self.table.processes()
    }

    fn process(&self, pid: Pid) -> Option<&Process> {
        self.table.process(pid)
    }

    fn filesystems(&mut self, with_io: bool) -> Result<Vec<Filesystem>, Error> {
        if with_io {
            self.open_window(Scope::Only(&[]))?;
        }
        let activity = with_io.then(|| self.meters.disk_activity(&mut self.access));
        Ok(disks::filesystems(&mut self.access, &activity.unwrap_or_default()))
    }

    fn sockets(&mut self, port: Option<u16>) -> Result<Vec<Socket>, Error> {
        sockets::sockets(&mut self.access, port)
    }

    fn open_files(&mut self, path: Option<&str>) -> Result<OpenFiles, Error> {
        files::open_files(&mut self.access, path)
    }

    fn hold(&mut self, pid: Pid) -> Result<OwnedFd, Error> {
        signal::hold(&self.access.proc, pid)
    }

    fn signal(
        &mut self,
        pidfd: &OwnedFd,
        signal: Signal,
        patience: Duration,
    ) -> Result<bool, Error> {
        let left = self.access.prober.deadline.saturating_duration_since(Instant::now());
        signal::send(pidfd, signal, patience.min(left.max(MIN_WINDOW)))
    }

    fn take_notes(&mut self) -> Vec<String> {
        let late = Some(self.access.unanswered.len()).filter(|&count| count > 0);
        let late = late.map(|count| {
            format!("Partial view: some processes ({count}) could not be fully read in time.")
        });
        std::mem::take(&mut self.access.notes).into_iter().chain(late).collect()
    }
}

impl Access {
    fn user_name(&mut self, uid: u32) -> Option<Text> {
        self.users.name(&mut self.prober, uid)
    }

    fn note_unanswered<T>(&mut self, pids: &[Pid], answers: &[Option<T>]) {
        self.unanswered.extend(
            pids.iter().zip(answers).filter_map(|(&pid, answer)| answer.is_none().then_some(pid)),
        );
    }

    fn note_hidepid(&mut self) {
        if self.mounts.hides_processes() {
            self.notes.insert(
                "Partial view: /proc is mounted with hidepid, which hides other users' processes."
                    .into(),
            );
        }
    }
}

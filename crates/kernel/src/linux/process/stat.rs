//! `/proc/<pid>/stat`, which has what every process is read for.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use procfs::FromRead;
use procfs::process::StatFlags;
use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Process, State};

use super::tasks::Tasks;
use crate::linux::proc::Proc;

pub(super) struct Stat {
    /// The name as the kernel has it, cut to 15 bytes.
    pub(super) short_name: String,
    /// That of the main thread or, if that has exited, of another.
    pub(super) state: State,
    /// The id whose folder in `/proc` has the process's details. When the main thread exits first,
    /// its folder goes blank, and another thread's does not.
    pub(super) task_id: Pid,
    pub(super) kernel_thread: bool,
    pub(super) threads: u32,
    pub(super) started: Duration,
    /// Only to the tick. The process's CPU clock is exact.
    pub(super) cpu_ns: u64,
    pub(super) children_cpu_ns: u64,
    /// A hash of fields that only the process's own running can change.
    pub(super) fingerprint: u64,
    /// Where its stack starts. Processes that share an address space have the same.
    pub(super) stack: u64,
    ppid: Option<Pid>,
    group: Option<Pid>,
    session: Option<Pid>,
    last_core: Option<u16>,
    children_faults: u64,
}

impl Stat {
    pub(super) fn of_process(proc: &Proc, pid: Pid) -> Result<Self, Errno> {
        let mut stat = Self::read(proc, &format!("{pid}/stat"), pid)?;
        if stat.state == State::Zombie
            && stat.threads > 1
            && let Some(living) = Self::of_threads(proc, pid).find(|it| it.state != State::Zombie)
        {
            (stat.state, stat.task_id) = (living.state, living.task_id);
        }
        Ok(stat)
    }

    /// Threads come and go, so those that cannot be read are passed over.
    pub(super) fn of_threads(proc: &Proc, pid: Pid) -> impl Iterator<Item = Self> {
        let ids = proc.threads(pid).unwrap_or_default().into_iter();
        ids.filter_map(move |id| Self::read(proc, &format!("{pid}/task/{id}/stat"), id).ok())
    }

    fn read(proc: &Proc, path: &str, task_id: Pid) -> Result<Self, Errno> {
        let bytes = proc.record(path, usize::MAX)?;
        let stat = procfs::process::Stat::from_read(&bytes[..]).map_err(|_| Errno::BADMSG)?;
        let pid = |pid: i32| Pid::try_from(pid).ok().filter(|&pid| pid > 0);
        let tick_ns = 1_000_000_000 / procfs::ticks_per_second().max(1);
        let nanoseconds = |ticks: u64| ticks.saturating_mul(tick_ns);
        Ok(Self {
            state: State::from_letter(stat.state),
            task_id,
            kernel_thread: StatFlags::from_bits_retain(stat.flags).contains(StatFlags::PF_KTHREAD),
            threads: stat.num_threads.try_into().unwrap_or_default(),
            started: Duration::from_nanos(nanoseconds(stat.starttime)),
            cpu_ns: nanoseconds(stat.utime.saturating_add(stat.stime)),
            children_cpu_ns: nanoseconds(stat.cutime.saturating_add(stat.cstime).unsigned_abs()),
            fingerprint: BuildHasherDefault::<DefaultHasher>::new().hash_one((
                &stat.comm,
                stat.minflt,
                stat.startstack,
            )),
            stack: stat.startstack,
            ppid: pid(stat.ppid),
            group: pid(stat.pgrp),
            session: pid(stat.session),
            last_core: stat.processor.and_then(|core| core.try_into().ok()),
            children_faults: stat.cminflt,
            short_name: stat.comm,
        })
    }

    pub(super) fn tasks(&self) -> Tasks {
        Tasks { first: self.task_id, are_several: self.threads > 1 }
    }

    /// `state` tells only of the main thread, which in many programs just waits for the others.
    pub(super) fn may_hide_a_running_thread(&self) -> bool {
        self.state == State::Sleep && self.threads > 1
    }

    /// Sets the plain fields, other than the name.
    pub(super) fn describe(&self, process: &mut Process) {
        process.started = Some(self.started);
        (process.ppid, process.group, process.session) = (self.ppid, self.group, self.session);
        (process.last_core, process.children_faults) = (self.last_core, self.children_faults);
        process.last_state = self.state;
        process.kernel_thread = self.kernel_thread;
        process.is_zombie = self.state == State::Zombie;
    }
}

//! Finding new processes without listing `/proc` each time.
//!
//! Linux hands out pids in rising order, so a new process has one of the few above an earlier
//! "last pid". Whenever that reasoning is not safe, or not cheaper, `/proc` is listed after all.

use std::collections::VecDeque;
use std::time::Duration;

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Gap, Source};

use crate::linux::access::Access;
use crate::linux::fields::column;
use crate::linux::proc::cause;

/// Restoring a checkpoint can put a process at any pid. Only a listing finds that one.
const MAX_LISTING_AGE: Duration = Duration::from_secs(5);
/// The range starts at least this far in the past, to catch the forks that were half done then.
const OVERLAP: Duration = Duration::from_millis(100);
/// After a wrap, the kernel starts again from here.
const RESERVED_PIDS: u64 = 300;
/// A task can keep three numbers in use: its own, its group's and its session's.
const PIDS_PER_TASK: u64 = 3;

#[derive(Default)]
pub(super) struct Census {
    /// The last two, at least `OVERLAP` apart.
    earlier: VecDeque<Counters>,
    listed_at: Option<Duration>,
}

#[derive(Clone, Copy)]
struct Counters {
    at: Duration,
    last_pid: Pid,
    forks: u64,
    /// At least this many pids are free, so fewer forks cannot bring them full circle.
    free_pids: u64,
}

impl Census {
    /// In rising order, pids that include every process that has started since the last call.
    pub(super) fn new_pids(&mut self, access: &mut Access, tasks: usize) -> Result<Vec<Pid>, Gap> {
        let (at, now) = (access.clocks.uptime(), Counters::read(access, tasks));
        let is_old_enough = |earlier: &&Counters| earlier.at + OVERLAP <= at;
        let start = self.earlier.back().filter(is_old_enough).or(self.earlier.front()).copied();
        if let Some(now) = now.filter(|_| self.earlier.back().is_none_or(|it| is_old_enough(&it))) {
            self.earlier.push_back(now);
            self.earlier.drain(..self.earlier.len().saturating_sub(2));
        }

        // Under hidepid, a process can come into view long after it has started.
        let is_listed = self.listed_at.is_some_and(|listed| at < listed + MAX_LISTING_AGE);
        let range = now.zip(start).filter(|_| is_listed && !access.has_hidepid());
        if let Some(pids) = range.and_then(|(now, start)| now.processes_since(start, access, tasks))
        {
            return Ok(pids);
        }
        self.listed_at = None;
        let pids =
            access.proc.numbers(".").map_err(|error| Source::ProcessList.gap(cause(error)))?;
        self.listed_at = Some(at);
        Ok(pids)
    }
}

impl Counters {
    fn read(access: &mut Access, tasks: usize) -> Option<Self> {
        // It follows a line that can have thousands of counters.
        let forks = column(access.stat().ok()?.rsplit_once("\nprocesses ")?.1, 0)?;
        let mut setting = |name| column::<u32>(&access.machine_file(name).ok()?, 0);
        // `loadavg` has the last pid too, but container runtimes fake that file.
        let (last_pid, pid_max) =
            (setting("sys/kernel/ns_last_pid")?, setting("sys/kernel/pid_max")?);
        let free_pids =
            u64::from(pid_max).saturating_sub(RESERVED_PIDS + PIDS_PER_TASK * tasks as u64);
        Some(Self { at: access.clocks.uptime(), last_pid, forks, free_pids })
    }

    /// `None` if a listing is needed, or is cheaper.
    fn processes_since(self, start: Self, access: &Access, tasks: usize) -> Option<Vec<Pid>> {
        let forks = self.forks.checked_sub(start.forks).filter(|&forks| forks < self.free_pids)?;
        let new_pids = self.last_pid.checked_sub(start.last_pid)?;
        // Pids that move while no fork is counted mean that `/proc/stat` is not the kernel's.
        if new_pids as usize > tasks || new_pids > 0 && forks == 0 {
            return None;
        }
        // The earlier last pid counts too: it may have been freed and handed out again.
        let verdicts =
            (start.last_pid..=self.last_pid).map(|pid| Some((pid, access.clocks.is_process(pid)?)));
        let verdicts: Vec<_> = verdicts.collect::<Option<_>>()?;
        Some(
            verdicts
                .into_iter()
                .filter_map(|(pid, is_process)| is_process.then_some(pid))
                .collect(),
        )
    }
}

//! Finding new processes without listing `/proc` each time.
//!
//! Linux hands out pids in rising order, so a new process has one of the few above an earlier
//! "last pid". Whenever that reasoning is not safe, or not cheaper, `/proc` is listed after all.

use std::time::Duration;

use xtop_plugin_samurai::{Error, Pid};

use super::marks::Marks;
use super::proc::{Proc, column, field, uptime};

/// Restoring a checkpoint can put a process at any pid. Only a listing finds that one.
const MAX_LISTING_AGE: Duration = Duration::from_secs(5);
/// Far fewer than it takes for the pids to come full circle.
const MAX_FORKS: u64 = 2000;

#[derive(Default)]
pub(super) struct Census {
    /// The range starts a little in the past, to catch the forks that were half done last time.
    marks: Marks<Counters>,
    listed_at: Option<Duration>,
}

#[derive(Clone, Copy, Default)]
struct Counters {
    last_pid: Pid,
    forks: u64,
}

impl Census {
    /// In rising order, pids among which every process is that the last call did not give.
    pub(super) fn candidates(&mut self, proc: &Proc, known: usize) -> Result<Vec<Pid>, Error> {
        let (at, now) = (uptime(), Counters::read(proc));
        let range = now.zip(self.marks.start(at)).and_then(|(now, (_, earlier))| {
            let forks = now.forks.checked_sub(earlier.forks)?;
            let new_pids = now.last_pid.checked_sub(earlier.last_pid)?;
            // The earlier last pid counts too: it may have been freed and handed out again.
            (forks <= MAX_FORKS && new_pids as usize <= known)
                .then_some(earlier.last_pid..=now.last_pid)
        });
        if let Some(now) = now.filter(|_| !self.marks.is_fresh(at)) {
            self.marks.mark(at, now);
        }
        if let Some(range) =
            range.filter(|_| self.listed_at.is_some_and(|listed| at < listed + MAX_LISTING_AGE))
        {
            return Ok(range.collect());
        }
        self.start_over();
        let pids = proc.pids()?;
        self.listed_at = Some(at);
        Ok(pids)
    }

    /// For when a candidate could not be read, and so has to come up again.
    pub(super) fn start_over(&mut self) {
        self.listed_at = None;
    }
}

impl Counters {
    fn read(proc: &Proc) -> Option<Self> {
        // `loadavg` has the last pid too, but container runtimes fake that file.
        let last_pid = column(&proc.text("sys/kernel/ns_last_pid").ok()?, 0)?;
        Some(Self { last_pid, forks: field(&proc.text("stat").ok()?, "processes")? })
    }
}

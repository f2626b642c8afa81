//! Finding new processes without listing `/proc` each time.
//!
//! Linux hands out pids in rising order, so a new process has one of the few above an earlier
//! "last pid". Whenever that reasoning is not safe, or not cheaper, `/proc` is listed after all.

use std::time::Duration;

use xtop_plugin_samurai::{Error, Pid};

use super::proc::{Proc, column, field, uptime};

/// Restoring a checkpoint can put a process at any pid. Only a listing finds that one.
const MAX_LISTING_AGE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Census {
    /// The last two listings. A fork that was half done during one is surely visible by the next.
    listings: [Option<Counters>; 2],
}

#[derive(Clone, Copy)]
struct Counters {
    at: Duration,
    last_pid: Pid,
    /// Shows that the pids have not come full circle.
    forks: u64,
}

impl Census {
    /// In rising order, pids among which every process is that the last call did not give.
    pub(super) fn candidates(&mut self, proc: &Proc, known: usize) -> Result<Vec<Pid>, Error> {
        let now = Counters::read(proc);
        if let (Some(now), [Some(earlier), Some(latest)]) = (now, self.listings)
            && now.at < latest.at + MAX_LISTING_AGE
            && now.forks.wrapping_sub(earlier.forks) <= known.min(2000) as u64
            && now.last_pid.checked_sub(earlier.last_pid).is_some_and(|pids| pids as usize <= known)
        {
            return Ok((earlier.last_pid + 1..=now.last_pid).collect());
        }
        let pids = proc.pids()?;
        self.listings = [self.listings[1], now];
        Ok(pids)
    }

    /// For when a candidate could not be read, and so has to come up again.
    pub(super) fn start_over(&mut self) {
        self.listings = [None; 2];
    }
}

impl Counters {
    fn read(proc: &Proc) -> Option<Self> {
        // `loadavg` has the last pid too, but container runtimes fake that file.
        let last_pid = column(&proc.text("sys/kernel/ns_last_pid").ok()?, 0)?;
        Some(Self { at: uptime(), last_pid, forks: field(&proc.text("stat").ok()?, "processes")? })
    }
}

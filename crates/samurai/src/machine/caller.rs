//! Whoever waits for an action's answer, and for how long.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// Whoever asked for an action.
pub trait Caller: Send + Sync {
    /// Whether the answer is no longer wanted.
    fn is_cancelled(&self) -> bool;
    /// Hears how much of the work is done. Send it at most ten reports a second.
    fn report(&self, done: u64, total: Option<u64>, message: &str);
    /// The most bytes of a list that it will show. Rows beyond that need not be read.
    fn max_list_bytes(&self) -> usize {
        usize::MAX
    }

    /// Lets time pass while an action watches what happens.
    fn pause(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// A caller that never cancels and hears no progress.
#[derive(Clone, Copy, Debug)]
pub struct Unattended;

impl Caller for Unattended {
    fn is_cancelled(&self) -> bool {
        false
    }

    fn report(&self, _: u64, _: Option<u64>, _: &str) {}
}

/// When a reading must stop.
#[derive(Clone)]
pub struct Budget {
    /// What has not been read by then is a gap.
    pub deadline: Instant,
    /// It may cancel sooner.
    pub caller: Arc<dyn Caller>,
}

//! What fills a folder, on any platform. It reads names and sizes, and never contents.

mod series;
mod tally;
mod walker;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use xtop_plugin_samurai::lock;
use xtop_plugin_samurai::machine::{Cause, FolderUsage, FolderWalk, Refusal, Source};

pub(crate) use tally::Tally;
use walker::Walker;

use crate::probe::useful_threads;

/// More threads than this gain little, because they contend inside the kernel.
const MAX_THREADS: usize = 8;
/// A crowded folder is walked in place, one frame for each level, and paths allow 2,048 levels.
const STACK_BYTES: usize = 8 << 20;
/// Stopped walks report their unfinished folders within this time, unless a read hangs.
const WIND_DOWN: Duration = Duration::from_millis(300);
/// The threads of a walk that hangs stay behind. With this many such walks, no more start.
const MAX_WALKS: usize = 4;

static WALKS: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Walk {
    walker: Arc<Walker>,
    /// Nothing is sent. It is closed when the last thread has done its work.
    ended: Receiver<()>,
}

impl Walk {
    /// `mount_points` are not even looked at, because a dead one would hang.
    pub(crate) fn start(root: PathBuf, mount_points: HashSet<PathBuf>) -> Result<Self, Refusal> {
        if WALKS.load(Ordering::Relaxed) >= MAX_WALKS {
            return Err(Refusal::Because(
                "earlier walks are stuck on a filesystem that does not answer".into(),
            ));
        }
        let threads = useful_threads().min(MAX_THREADS);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        let pool = pool.thread_name(|_| "xtop-walk".into()).build();
        let pool = pool.map_err(|_| Source::Path.gap(Cause::OutOfResources))?;
        let (walker, (is_walking, ended)) =
            (Arc::new(Walker::new(root, mount_points)), mpsc::channel());
        let walking = walker.clone();
        WALKS.fetch_add(1, Ordering::Relaxed);
        pool.spawn(move || {
            walking.run();
            WALKS.fetch_sub(1, Ordering::Relaxed);
            drop(is_walking);
        });
        Ok(Self { walker, ended })
    }

    /// Stops it, and gives what it has found.
    pub(crate) fn into_tally(mut self) -> Tally {
        let is_complete = self.has_ended_within(Duration::ZERO);
        self.walker.stop();
        self.has_ended_within(WIND_DOWN);
        Tally { is_complete, ..lock(&self.walker.tally).clone() }
    }
}

impl FolderWalk for Walk {
    fn has_ended_within(&mut self, timeout: Duration) -> bool {
        self.ended.recv_timeout(timeout) == Err(RecvTimeoutError::Disconnected)
    }

    fn entries(&self) -> u64 {
        lock(&self.walker.tally).total.entries
    }

    fn finish(self: Box<Self>) -> Result<FolderUsage, Refusal> {
        self.into_tally().into_usage()
    }
}

impl Drop for Walk {
    fn drop(&mut self) {
        self.walker.stop();
    }
}

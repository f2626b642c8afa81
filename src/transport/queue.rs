//! The jobs that have been read and not yet answered, within a bound in bytes.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use xtop_extension_api::ExtensionError;

use super::lock;
use crate::session::Job;

/// How much may wait behind a running call: 1 MiB. Beyond it, the input is left unread.
pub const MAX_READ_AHEAD_BYTES: usize = 1 << 20;

/// A full queue takes jobs again from here, so that the reader is not woken for each one.
const REFILL_BYTES: usize = MAX_READ_AHEAD_BYTES / 2;

type Ending = Result<(), ExtensionError>;

/// One thread adds jobs and another runs them.
#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with its size. A job stays here while it runs, where a cancellation can find it.
    jobs: VecDeque<(Arc<Job>, usize)>,
    bytes: usize,
    is_full: bool,
    /// Set once no more jobs will come.
    ending: Option<Ending>,
    /// Set once no more jobs will run.
    is_abandoned: bool,
}

impl Queue {
    /// Carries out the cancellations in `job`, and says whether it has to wait its turn.
    pub(super) fn admit(&self, job: &Job) -> bool {
        let state = lock(&self.state);
        job.cancel_among(state.jobs.iter().map(|(job, _)| &**job));
        job.has_calls() || !(state.jobs.is_empty() || job.may_overtake())
    }

    /// Adds a job, and then waits while the queue is full.
    pub(super) fn push(&self, job: Job) {
        let size = job.size();
        let mut state = lock(&self.state);
        state.jobs.push_back((Arc::new(job), size));
        state.bytes += size;
        if state.bytes >= MAX_READ_AHEAD_BYTES {
            state.is_full = true;
            self.changed.notify_all();
            drop(self.changed.wait_while(state, |state| state.is_full && !state.is_abandoned));
        }
    }

    /// Has the waiting jobs run, if they are not running already.
    pub(super) fn wake_runner(&self) {
        if !lock(&self.state).jobs.is_empty() {
            self.changed.notify_all();
        }
    }

    /// Lets the waiting jobs run, and then ends the server.
    pub(super) fn end(&self, ending: Ending) {
        lock(&self.state).ending = Some(ending);
        self.changed.notify_all();
    }

    /// Drops the waiting jobs. Nobody would hear their replies.
    pub(super) fn abandon(&self) {
        lock(&self.state).is_abandoned = true;
        self.changed.notify_all();
    }

    pub(super) fn is_abandoned(&self) -> bool {
        lock(&self.state).is_abandoned
    }

    /// Waits for the oldest job, or for the end.
    pub(super) fn front(&self) -> Result<Arc<Job>, Ending> {
        let has_nothing_to_do = |state: &mut State| {
            (state.jobs.is_empty() || state.is_abandoned) && state.ending.is_none()
        };
        let waited = self.changed.wait_while(lock(&self.state), has_nothing_to_do);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        match state.jobs.front() {
            Some((job, _)) if !state.is_abandoned => Ok(job.clone()),
            _ => Err(state.ending.take().unwrap_or(Ok(()))),
        }
    }

    /// Whether a job waits behind the oldest.
    pub(super) fn has_next(&self) -> bool {
        lock(&self.state).jobs.len() > 1
    }

    /// Forgets the oldest job, once the output has its reply.
    pub(super) fn pop(&self) {
        let mut state = lock(&self.state);
        state.bytes -= state.jobs.pop_front().map_or(0, |(_, size)| size);
        if state.is_full && state.bytes <= REFILL_BYTES {
            state.is_full = false;
            self.changed.notify_all();
        }
    }
}

//! Reads that several workers share, and that the caller may walk away from.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use xtop_plugin_samurai::lock;

use super::subjects::{InProgress, Subject, Worker};

/// Does the read that has this index. Its types stay inside, so that a batch is compiled once.
pub(super) type Read = Box<dyn Fn(usize) + Send + Sync>;

pub(super) struct Batch {
    state: Mutex<State>,
    finished: Condvar,
    read: Read,
}

/// Each read is here by its index.
struct State {
    waiting: std::vec::IntoIter<(usize, Subject)>,
    started: Vec<(usize, Subject)>,
}

/// How a batch stands.
#[derive(Clone, Copy)]
pub(super) struct Remaining {
    pub(super) waiting: usize,
    pub(super) started: usize,
}

impl Batch {
    pub(super) fn new(waiting: Vec<(usize, Subject)>, read: Read) -> Self {
        let state = State { waiting: waiting.into_iter(), started: Vec::new() };
        Self { state: Mutex::new(state), finished: Condvar::new(), read }
    }

    /// Reads until nothing waits.
    pub(super) fn work(&self, in_progress: &InProgress) {
        let worker = Worker::current();
        let mut state = lock(&self.state);
        while let Some((index, subject)) = state.waiting.next() {
            state.started.push((index, subject));
            drop(state);
            in_progress.during(subject, worker, || (self.read)(index));
            state = lock(&self.state);
            state.started.retain(|&(other, _)| other != index);
        }
    }

    pub(super) fn wake_caller(&self) {
        self.finished.notify_one();
    }

    /// Waits until all is read, or for `timeout`.
    pub(super) fn wait(&self, timeout: Duration) -> Remaining {
        let is_unfinished = |state: &mut State| state.remaining().total() > 0;
        let waited = self.finished.wait_timeout_while(lock(&self.state), timeout, is_unfinished);
        waited.unwrap_or_else(PoisonError::into_inner).0.remaining()
    }

    pub(super) fn started(&self) -> Vec<Subject> {
        lock(&self.state).started.iter().map(|&(_, subject)| subject).collect()
    }

    /// Lets no more reads start, and gives the indices of those that are under way.
    pub(super) fn end(&self) -> Vec<usize> {
        let mut state = lock(&self.state);
        state.waiting = Vec::new().into_iter();
        state.started.iter().map(|&(index, _)| index).collect()
    }
}

impl State {
    fn remaining(&self) -> Remaining {
        Remaining { waiting: self.waiting.len(), started: self.started.len() }
    }
}

impl Remaining {
    pub(super) fn total(self) -> usize {
        self.waiting + self.started
    }
}

//! Reads that several workers share, and that the caller may walk away from.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use xtop_plugin_samurai::lock;
use xtop_plugin_samurai::machine::Cause;

use super::subjects::{InProgress, Subject, Worker};

/// A batch, whatever it reads. Supervising it is thus compiled once, and not for each kind of read.
pub(super) trait Work: Send + Sync {
    /// Reads until nothing waits.
    fn work(&self, in_progress: &InProgress);

    fn wake_caller(&self);

    /// Waits until all is read, or for `timeout`.
    fn wait(&self, timeout: Duration) -> Remaining;

    fn started(&self) -> Vec<Subject>;
}

pub(super) struct Batch<I, O, F> {
    state: Mutex<State<I, O>>,
    finished: Condvar,
    read: F,
}

struct State<I, O> {
    /// Each with its place among the results.
    waiting: std::vec::IntoIter<(usize, Subject, I)>,
    started: Vec<(usize, Subject)>,
    results: Vec<Result<O, Cause>>,
}

/// How a batch stands.
#[derive(Clone, Copy)]
pub(super) struct Remaining {
    pub(super) waiting: usize,
    pub(super) started: usize,
}

impl<I, O, F> Batch<I, O, F> {
    /// `results` holds what each input gets if it is not read.
    pub(super) fn new(
        waiting: Vec<(usize, Subject, I)>,
        results: Vec<Result<O, Cause>>,
        read: F,
    ) -> Self {
        let state = State { waiting: waiting.into_iter(), started: Vec::new(), results };
        Self { state: Mutex::new(state), finished: Condvar::new(), read }
    }

    /// Ends the batch. The reads that are under way get `cause`.
    pub(super) fn take_results(&self, cause: Cause) -> Vec<Result<O, Cause>> {
        let mut state = lock(&self.state);
        state.waiting = Vec::new().into_iter();
        let mut results = std::mem::take(&mut state.results);
        state.started.iter().for_each(|&(index, _)| results[index] = Err(cause));
        results
    }
}

impl<I: Send, O: Send, F: Fn(I) -> O + Send + Sync> Work for Batch<I, O, F> {
    fn work(&self, in_progress: &InProgress) {
        let worker = Worker::current();
        let mut state = lock(&self.state);
        while let Some((index, subject, input)) = state.waiting.next() {
            state.started.push((index, subject));
            drop(state);
            let output = in_progress.during(subject, worker, || (self.read)(input));
            state = lock(&self.state);
            state.started.retain(|&(other, _)| other != index);
            // The results are gone if the caller has stopped waiting.
            if let Some(result) = state.results.get_mut(index) {
                *result = Ok(output);
            }
        }
    }

    fn wake_caller(&self) {
        self.finished.notify_one();
    }

    fn wait(&self, timeout: Duration) -> Remaining {
        let is_unfinished = |state: &mut State<I, O>| state.remaining().total() > 0;
        let waited = self.finished.wait_timeout_while(lock(&self.state), timeout, is_unfinished);
        waited.unwrap_or_else(PoisonError::into_inner).0.remaining()
    }

    fn started(&self) -> Vec<Subject> {
        lock(&self.state).started.iter().map(|&(_, subject)| subject).collect()
    }
}

impl<I, O> State<I, O> {
    fn remaining(&self) -> Remaining {
        Remaining { waiting: self.waiting.len(), started: self.started.len() }
    }
}

impl Remaining {
    pub(super) fn total(self) -> usize {
        self.waiting + self.started
    }
}

//! Worker threads, which can be left behind.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use xtop_plugin_samurai::lock;

/// Stuck workers pile up, and the default would take 2 MiB of address space for each.
const STACK_BYTES: usize = 512 << 10;

/// It returns what to do once the worker is idle again.
pub(super) type Task = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

#[derive(Default)]
pub(super) struct Pool(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each has a worker on its way to take it.
    tasks: VecDeque<Task>,
    /// The workers that have no task and none to take.
    idle: usize,
    /// How many workers have been told to end, and have not yet.
    dismissed: usize,
    is_closed: bool,
}

impl Pool {
    /// Says whether there was a worker to take the task.
    pub(super) fn run(&self, task: Task) -> bool {
        let mut state = lock(&self.0.state);
        if state.idle > 0 {
            state.idle -= 1;
        } else if state.dismissed > 0 {
            state.dismissed -= 1;
        } else if self.spawn().is_err() {
            return false;
        }
        state.tasks.push_back(task);
        drop(state);
        self.0.changed.notify_one();
        true
    }

    pub(super) fn idle(&self) -> usize {
        lock(&self.0.state).idle
    }

    /// Takes back the tasks that no worker has begun. On a busy machine, one worker may finish a
    /// batch before the others get a core, and each further batch would then start more threads.
    pub(super) fn recall(&self) {
        let mut state = lock(&self.0.state);
        state.idle += state.tasks.drain(..).count();
    }

    /// Ends all idle workers but one. Each has a stack and a share of the heap, and most readings
    /// need no more.
    pub(super) fn shrink(&self) {
        let mut state = lock(&self.0.state);
        if state.idle > 1 {
            state.dismissed += std::mem::replace(&mut state.idle, 1) - 1;
            self.0.changed.notify_all();
        }
    }

    fn spawn(&self) -> std::io::Result<()> {
        let shared = self.0.clone();
        let builder = thread::Builder::new().name("xtop-probe".into()).stack_size(STACK_BYTES);
        builder.spawn(move || shared.work()).map(drop)
    }
}

impl Shared {
    fn work(&self) {
        while let Some(task) = self.next_task() {
            let once_idle = task();
            // Idle before the caller wakes, so that its next batch finds us.
            lock(&self.state).idle += 1;
            once_idle();
        }
    }

    /// `None` tells the worker to end.
    fn next_task(&self) -> Option<Task> {
        let has_nothing_to_do =
            |state: &mut State| state.tasks.is_empty() && state.dismissed == 0 && !state.is_closed;
        let waited = self.changed.wait_while(lock(&self.state), has_nothing_to_do);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let task = state.tasks.pop_front();
        state.dismissed = state.dismissed.saturating_sub(task.is_none().into());
        task
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.0.state).is_closed = true;
        self.0.changed.notify_all();
    }
}

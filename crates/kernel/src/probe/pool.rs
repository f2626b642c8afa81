//! Worker threads, which can be left behind.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use xtop_plugin_samurai::lock;

/// Stuck workers pile up, and the default would take 2 MiB of address space for each.
const STACK_BYTES: usize = 512 << 10;

/// It returns what to do once the worker is idle again.
pub(super) type Task = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

/// A worker's only sender travels with its task or rests in the pool. Dropping it ends the worker.
struct Assignment {
    task: Task,
    worker: Sender<Assignment>,
}

#[derive(Default)]
pub(super) struct Pool {
    idle: Arc<Mutex<Vec<Sender<Assignment>>>>,
}

impl Pool {
    /// Says whether there was a worker to take the task.
    pub(super) fn run(&self, task: Task) -> bool {
        let idle = lock(&self.idle).pop();
        let worker = idle.unwrap_or_else(|| self.spawn());
        worker.send(Assignment { task, worker: worker.clone() }).is_ok()
    }

    /// Ends all idle workers but one. Each has a stack and a share of the heap, and most readings
    /// need no more.
    pub(super) fn shrink(&self) {
        lock(&self.idle).truncate(1);
    }

    /// If the system refuses the thread, sending to it fails.
    fn spawn(&self) -> Sender<Assignment> {
        let (worker, assignments) = mpsc::channel();
        let idle = Arc::downgrade(&self.idle);
        let builder = thread::Builder::new().name("xtop-probe".into()).stack_size(STACK_BYTES);
        let _ = builder.spawn(move || {
            for Assignment { task, worker } in assignments {
                let once_idle = task();
                // Back in the pool before the caller wakes, so that its next batch finds us.
                if let Some(idle) = idle.upgrade() {
                    lock(&idle).push(worker);
                }
                once_idle();
            }
        });
        worker
    }
}

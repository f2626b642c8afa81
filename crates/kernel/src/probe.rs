//! Reads that may never return.
//!
//! A dead mount, or a process whose memory is locked, blocks its reader inside the operating
//! system, beyond any timeout. So such reads run on worker threads, which can be left behind.

use std::mem::discriminant;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// After this long without progress, another worker takes over the rest of the batch.
const STALL: Duration = Duration::from_millis(20);
/// How long the last reads of a batch get, in case they are only slow.
const PATIENCE: Duration = Duration::from_millis(700);
/// With this many workers stuck on one kind of subject, that kind is no longer read.
const MAX_STUCK: usize = 32;
/// A batch gets a worker for every so many reads, up to the number of cores or `MAX_SHARING`.
const READS_PER_WORKER: usize = 128;
const MAX_SHARING: usize = 4;

/// What a read may get stuck on. A subject that has a worker stuck on it is not read again.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) enum Subject {
    Process(u32),
    /// The parts of a process that can be read while its memory is locked.
    ProcessBasics(u32),
    ProcessFiles(u32),
    Filesystem(u64),
    /// A kind of its own, so that many dead mounts do not hide the local disks.
    RemoteFilesystem(u64),
    User(u32),
    /// A path, by its hash.
    Path(u64),
}

/// Returns what to signal, if it has finished its batch.
type Task = Box<dyn FnOnce() -> Option<Arc<Condvar>> + Send>;

/// A worker's only sender travels with its task or rests in the pool. Dropping it ends the worker.
struct Errand {
    task: Task,
    worker: Sender<Errand>,
}

pub(crate) struct Prober {
    pub(crate) deadline: Instant,
    idle: Arc<Mutex<Vec<Sender<Errand>>>>,
    /// Between batches, these are the stuck ones.
    in_progress: Arc<Mutex<Vec<Subject>>>,
    cores: Option<usize>,
}

struct Batch<I, O> {
    waiting: std::vec::IntoIter<(usize, (Subject, I))>,
    results: Vec<Option<O>>,
    unfinished: usize,
}

/// The data behind our locks is consistent at every step, so a panic elsewhere is no reason to stop.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Prober {
    pub(crate) fn new() -> Self {
        Self {
            deadline: Instant::now(),
            idle: Arc::default(),
            in_progress: Arc::default(),
            cores: None,
        }
    }

    /// Reads each input, all of one kind of subject. What did not answer in time is `None`.
    pub(crate) fn read<I: Send + 'static, O: Send + 'static>(
        &mut self,
        inputs: impl IntoIterator<Item = (Subject, I)>,
        read: impl Fn(I) -> O + Send + Sync + 'static,
    ) -> Vec<Option<O>> {
        let mut waiting: Vec<_> = inputs.into_iter().enumerate().collect();
        let results = std::iter::repeat_with(|| None).take(waiting.len()).collect();
        let kind = waiting.first().map(|(_, (subject, _))| discriminant(subject));
        let mut stuck = lock(&self.in_progress).clone();
        stuck.retain(|subject| Some(discriminant(subject)) == kind);
        waiting.retain(|(_, (subject, _))| !stuck.contains(subject));
        let mut spare_workers = MAX_STUCK.saturating_sub(stuck.len());
        // Past the deadline a small batch still gets one `STALL`, so that an answer has its rows.
        let is_too_late = waiting.len() > READS_PER_WORKER && Instant::now() >= self.deadline;
        if waiting.is_empty() || spare_workers == 0 || is_too_late {
            return results;
        }

        let workers = self.workers_for(waiting.len()).min(spare_workers);
        let batch = Batch { unfinished: waiting.len(), waiting: waiting.into_iter(), results };
        let shared = Arc::new((Mutex::new(batch), Arc::new(Condvar::new()), read));
        let add_worker = || {
            let (shared, in_progress) = (shared.clone(), self.in_progress.clone());
            self.hand_over(Box::new(move || {
                let (batch, finished, read) = &*shared;
                work(batch, &in_progress, read).then(|| finished.clone())
            }))
        };
        if (0..workers).filter(|_| add_worker()).count() == 0 {
            // A machine that is out of threads needs an answer most, so this takes the risk.
            work(&shared.0, &self.in_progress, &shared.2);
        }
        spare_workers -= workers;

        let (batch, finished, _) = &*shared;
        let mut batch = lock(batch);
        let mut progressed_at = Instant::now();
        while batch.unfinished > 0 {
            let before = batch.unfinished;
            batch = finished.wait_timeout(batch, STALL).unwrap_or_else(PoisonError::into_inner).0;
            let now = Instant::now();
            // Half of what is left, so that later batches of the same call get their turn.
            let patience = PATIENCE.min(self.deadline.saturating_duration_since(progressed_at) / 2);
            if now >= self.deadline {
                break;
            } else if batch.unfinished < before {
                progressed_at = now;
            } else if batch.waiting.len() > 0 && spare_workers > 0 {
                spare_workers -= 1;
                add_worker();
                progressed_at = now;
            } else if now >= progressed_at + patience {
                break;
            }
        }
        batch.waiting = Vec::new().into_iter();
        std::mem::take(&mut batch.results)
    }

    /// Like [`read`](Self::read), for one subject.
    pub(crate) fn read_one<O: Send + 'static>(
        &mut self,
        subject: Subject,
        read: impl Fn() -> O + Send + Sync + 'static,
    ) -> Option<O> {
        self.read([(subject, ())], move |()| read()).pop().flatten()
    }

    fn workers_for(&mut self, reads: usize) -> usize {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        match reads / READS_PER_WORKER {
            0 | 1 => 1,
            wanted => wanted.min(*self.cores.get_or_insert_with(cores)).min(MAX_SHARING),
        }
    }

    /// Says whether there was a worker to take the task.
    fn hand_over(&self, task: Task) -> bool {
        let worker = lock(&self.idle).pop().unwrap_or_else(|| {
            let (worker, errands) = mpsc::channel();
            let idle = Arc::downgrade(&self.idle);
            let _ = thread::Builder::new().name("xtop-probe".into()).spawn(move || {
                for Errand { task, worker } in errands {
                    let on_finish = task();
                    // Back in the pool before the caller wakes, so that its next batch finds us.
                    if let Some(idle) = idle.upgrade() {
                        let mut idle = lock(&idle);
                        idle.push(worker);
                        idle.truncate(MAX_SHARING);
                    }
                    on_finish.inspect(|finished| finished.notify_one());
                }
            });
            worker
        });
        worker.send(Errand { task, worker: worker.clone() }).is_ok()
    }
}

/// Reads until nothing waits. Says whether it finished the batch.
fn work<I, O>(
    batch: &Mutex<Batch<I, O>>,
    in_progress: &Mutex<Vec<Subject>>,
    read: impl Fn(I) -> O,
) -> bool {
    let mut state = lock(batch);
    while let Some((index, (subject, input))) = state.waiting.next() {
        lock(in_progress).push(subject);
        drop(state);
        let output = read(input);
        state = lock(batch);
        lock(in_progress).retain(|other| *other != subject);
        state.unfinished -= 1;
        // The results are gone if the caller has stopped waiting.
        if let Some(result) = state.results.get_mut(index) {
            *result = Some(output);
        }
    }
    state.unfinished == 0
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    /// Reads that block while the test holds `gate`, and a count of how many have.
    #[derive(Default)]
    struct Blocker {
        gate: RwLock<()>,
        blocked: AtomicUsize,
    }

    fn read(
        prober: &mut Prober,
        blocker: &Arc<Blocker>,
        count: u32,
        blocks: fn(u32) -> bool,
    ) -> Vec<Option<u32>> {
        let blocker = blocker.clone();
        prober.deadline = Instant::now() + Duration::from_secs(60);
        prober.read((0..count).map(|pid| (Subject::Process(pid), pid)), move |pid| {
            if blocks(pid) {
                blocker.blocked.fetch_add(1, Ordering::SeqCst);
                drop(blocker.gate.read());
            }
            pid
        })
    }

    #[test]
    fn a_stuck_read_spares_the_rest_and_is_not_repeated_until_it_ends() {
        let (mut prober, blocker) = (Prober::new(), Arc::<Blocker>::default());
        let gate = blocker.gate.write();
        for _ in 0..3 {
            assert_eq!(read(&mut prober, &blocker, 3, |pid| pid == 1), [Some(0), None, Some(2)]);
        }
        assert_eq!(blocker.blocked.load(Ordering::SeqCst), 1);
        drop(gate);
        while !lock(&prober.in_progress).is_empty() {
            thread::yield_now();
        }
        assert_eq!(read(&mut prober, &blocker, 3, |pid| pid == 1), [Some(0), Some(1), Some(2)]);
    }

    #[test]
    fn stuck_workers_are_capped_and_spare_other_kinds_of_subject() {
        let (mut prober, blocker) = (Prober::new(), Arc::<Blocker>::default());
        let _gate = blocker.gate.write();
        for _ in 0..2 {
            assert_eq!(read(&mut prober, &blocker, 100, |_| true), [None; 100]);
        }
        assert_eq!(blocker.blocked.load(Ordering::SeqCst), MAX_STUCK);
        assert_eq!(prober.read_one(Subject::Filesystem(1), || 7), Some(7));
    }
}

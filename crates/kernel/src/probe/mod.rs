//! Reads that may never return.
//!
//! A dead mount, or a process whose memory is locked, blocks its reader inside the operating
//! system, beyond any timeout. So such reads run on worker threads, which can be left behind.

mod batch;
mod deadline;
mod pool;
mod slots;
mod subjects;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use xtop_plugin_samurai::machine::{Budget, Cause};

use batch::{Batch, Read};
use deadline::Deadline;
use pool::Pool;
use slots::Slots;
use subjects::InProgress;
pub(crate) use subjects::Subject;

/// How often the caller looks at a batch that is not finished.
const CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// A batch that is not done after this gets more workers. A wait that ends
/// before the next scheduler tick has the kernel reprogram its timer, which slows every small batch.
const HEAD_START: Duration = Duration::from_millis(5);
/// Reads that are blocked at this many checks in a row are stuck. That is 0.7 s, or longer if the
/// server is starved, when whatever it waits for may be starved too.
const PATIENCE_CHECKS: u32 = 35;
/// With this many workers left behind on one kind of subject, that kind is no longer read.
const MAX_STUCK: usize = 32;
/// More workers than this gain little, because they contend inside the kernel.
const MAX_SHARING: usize = 8;
/// A batch of up to this many reads may be the rows of an answer, and gets the deadline's grace.
const SMALL_BATCH: usize = 128;

#[derive(Default)]
pub(crate) struct Prober {
    deadline: Deadline,
    pool: Pool,
    in_progress: InProgress,
    threads: OnceCell<usize>,
}

/// Several for each core, which a machine in trouble shares among its threads and whatever is wrong.
pub(crate) fn useful_threads() -> usize {
    4 * std::thread::available_parallelism().map_or(1, usize::from)
}

impl Prober {
    pub(crate) fn begin(&mut self, budget: &Budget) {
        self.deadline = Deadline::new(budget.clone());
        self.pool.shrink();
    }

    /// Reads each input, all of one kind of subject, or says why it got no answer.
    pub(crate) fn read<I: Send + 'static, O: Send + 'static>(
        &mut self,
        inputs: impl IntoIterator<Item = (Subject, I)>,
        read: impl Fn(I) -> O + Send + Sync + 'static,
    ) -> Vec<Result<O, Cause>> {
        let mut subjects = Vec::new();
        let slots = Arc::new(Slots::new(inputs.into_iter().map(|(subject, input)| {
            subjects.push(subject);
            input
        })));
        let shared = slots.clone();
        let causes = self.run(&subjects, Box::new(move |index| shared.fill(index, &read)));
        slots.take().zip(causes).map(|(output, cause)| output.ok_or(cause)).collect()
    }

    /// Like [`read`](Self::read), for one subject.
    pub(crate) fn read_one<O: Send + 'static>(
        &mut self,
        subject: Subject,
        read: impl Fn() -> O + Send + Sync + 'static,
    ) -> Result<O, Cause> {
        self.read([(subject, ())], move |()| read()).pop().unwrap_or(Err(Cause::TimedOut))
    }

    /// For each subject, why it has no answer if it has none.
    fn run(&mut self, subjects: &[Subject], read: Read) -> Vec<Cause> {
        let Some(&kind) = subjects.first() else { return Vec::new() };
        let left_behind = self.in_progress.of_kind(kind);
        let spare_workers = MAX_STUCK.saturating_sub(left_behind.len());
        let unread = if spare_workers == 0 { Cause::OutOfResources } else { Cause::TimedOut };

        let (mut waiting, mut causes) = (Vec::new(), Vec::new());
        for (index, &subject) in subjects.iter().enumerate() {
            let earlier = left_behind.iter().find(|read| read.subject == subject);
            causes.push(earlier.map_or(unread, |read| read.cause()));
            waiting.extend(earlier.is_none().then_some((index, subject)));
        }
        let reads = waiting.len();
        if reads == 0
            || spare_workers == 0
            || reads > SMALL_BATCH && self.deadline.has_passed(false)
        {
            return causes;
        }
        let batch = Arc::new(Batch::new(waiting, read));
        let cause = self.supervise(&batch, kind, reads, spare_workers);
        self.pool.recall();
        batch.end().into_iter().for_each(|index| causes[index] = cause);
        causes
    }

    /// Keeps workers on the batch until it is done or hopeless. Says why any reads are unfinished.
    fn supervise(
        &mut self,
        batch: &Arc<Batch>,
        kind: Subject,
        reads: usize,
        mut spare_workers: usize,
    ) -> Cause {
        spare_workers -= self.ramp_up(batch, reads, spare_workers.min(self.sharing()).min(reads));
        let (mut unfinished, mut idle_checks) = (reads, 0);
        loop {
            let remaining = batch.wait(CHECK_INTERVAL);
            let progress = std::mem::replace(&mut unfinished, remaining.total()) - unfinished;
            self.deadline.count_reads(progress);
            if unfinished == 0 || self.deadline.has_passed(reads <= SMALL_BATCH) {
                return Cause::TimedOut;
            }
            let started = batch.started();
            let mut ours = self.in_progress.of_kind(kind);
            ours.retain(|read| started.contains(&read.subject));
            let running = ours.iter().filter(|read| read.is_running()).count();
            let is_moving = progress > 0 || running > 0 || remaining.started == 0;
            idle_checks = if is_moving { 0 } else { idle_checks + 1 };

            let busy_workers = if progress > 0 { remaining.started } else { running };
            if remaining.waiting > 0 && spare_workers > 0 && busy_workers < self.sharing() {
                spare_workers -= 1;
                self.add_worker(batch);
                idle_checks = 0;
            } else if idle_checks >= PATIENCE_CHECKS {
                self.in_progress.mark_stuck(&started);
                return Cause::NoAnswer;
            }
        }
    }

    /// Doubles the workers for as long as reads wait, up to `most`. Gives how many it has added.
    fn ramp_up(&self, batch: &Arc<Batch>, reads: usize, most: usize) -> usize {
        let add = |count| (0..count).filter(|_| self.add_worker(batch)).count();
        // Idle workers show that an earlier batch of this reading has needed them.
        let mut workers =
            add(if reads <= SMALL_BATCH { 1 } else { self.pool.idle().clamp(1, most) });
        if workers == 0 {
            // A machine that is out of threads needs an answer most, so this takes the risk.
            batch.work(&self.in_progress);
        }
        // A few reads can be slow too, as those of a process with thousands of descriptors are.
        loop {
            let waiting = batch.wait(HEAD_START).waiting;
            match add(workers.min(waiting).min(most - workers)) {
                0 => return workers,
                more => workers += more,
            }
        }
    }

    fn add_worker(&self, batch: &Arc<Batch>) -> bool {
        let (batch, in_progress) = (batch.clone(), self.in_progress.clone());
        self.pool.run(Box::new(move || {
            batch.work(&in_progress);
            Box::new(move || batch.wake_caller())
        }))
    }

    /// How many workers can run at once to any gain.
    fn sharing(&self) -> usize {
        MAX_SHARING.min(*self.threads.get_or_init(useful_threads))
    }
}

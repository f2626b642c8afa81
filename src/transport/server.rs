//! The driver that goes on reading while a call runs.
//!
//! ```text
//! input ─▶ reader thread ─▶ queue ─▶ the host's thread ─▶ output
//!               └─── pongs, and any reply that need not wait ──▲
//! ```
//!
//! The reader owns the session. Calls stay on the caller's thread, because a host is not `Send`.

use std::io::{self, BufRead, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use xtop_extension_api::{ExtensionContext, ExtensionError};

use super::in_turn::serve_in_turn;
use super::lock;
use super::output::Output;
use super::queue::Queue;
use super::streams::{Lines, stream_fault};
use crate::protocol::notifications::Progress;
use crate::session::{Connection, Job, Session, Uninitialized};

/// Beside a job that takes longer than this, the write of its reply costs nothing.
const QUICK: Duration = Duration::from_micros(50);

/// Serves one client, and hears its cancellations and pings even while a call runs.
pub struct Server(Arc<Shared>);

/// A host's view of whichever call it is running. xtop's host trait has no place for one.
#[derive(Clone)]
pub struct RunningCall(Arc<Shared>);

struct Shared {
    queue: Queue,
    running: Mutex<Option<Running>>,
    output: Output,
}

struct Running {
    job: Arc<Job>,
    position: usize,
    /// The latest progress that was reported.
    done: Option<u64>,
}

impl Server {
    /// A server that will reply on `output`.
    pub fn new(output: impl Write + Send + 'static) -> Self {
        let (queue, running) = Default::default();
        Self(Arc::new(Shared { queue, running, output: Output::new(output) }))
    }

    /// For a host that can stop early or report progress.
    pub fn running_call(&self) -> RunningCall {
        RunningCall(self.0.clone())
    }

    /// Serves until the session closes. A client that goes away is a normal end.
    ///
    /// `open_input` is called once, on the thread that reads. If the system refuses that thread,
    /// lines are served one after another, as by [`run_mcp_server`](crate::run_mcp_server).
    ///
    /// # Errors
    ///
    /// Those of `run_mcp_server`.
    pub fn serve<R: BufRead>(
        self,
        session: Session<Uninitialized>,
        open_input: impl FnOnce() -> R + Send + 'static,
        ctx: &mut ExtensionContext,
    ) -> Result<(), ExtensionError> {
        // A failed spawn drops its closure, so what the closure needs is kept where both can reach it.
        let start = Arc::new(Mutex::new(Some((session, open_input))));
        let (shared, handed_over) = (self.0.clone(), start.clone());
        let reader = thread::Builder::new().name("xtop-mcp-input".into()).spawn(move || {
            let start = lock(&handed_over).take();
            if let Some((session, open_input)) = start {
                shared.queue.end(shared.read(session, open_input()));
            }
        });
        if let Some((session, open_input)) = reader.err().and_then(|_| lock(&start).take()) {
            return serve_in_turn(
                session,
                open_input(),
                |reply| self.0.output.write(Some(reply)),
                ctx,
            );
        }
        let result = self.0.run_jobs(ctx);
        self.0.queue.abandon();
        result
    }
}

impl Shared {
    fn read(
        &self,
        session: Session<Uninitialized>,
        input: impl BufRead,
    ) -> Result<(), ExtensionError> {
        let mut lines = Lines::new(input);
        let mut connection = Connection::Uninitialized(session);
        loop {
            if let Connection::Closed(session) = connection {
                return session.into_result();
            }
            // Lines that arrived together are read together, so that a cancellation among them
            // comes in time.
            if !lines.has_next() {
                self.queue.wake_runner();
            }
            connection = match lines.read() {
                Ok(line) if line.is_empty() || self.queue.is_abandoned() => connection.close(None),
                Err(error) => connection.close(stream_fault(&error)),
                Ok(line) => {
                    let (next, job) = connection.decide(line);
                    match self.dispatch(job) {
                        Ok(()) => next,
                        Err(error) => next.close(stream_fault(&error)),
                    }
                }
            };
        }
    }

    fn dispatch(&self, job: Job) -> io::Result<()> {
        if self.queue.admit(&job) {
            self.queue.push(job);
            return Ok(());
        }
        self.output.write(job.reply_without_host()).inspect_err(|_| self.queue.abandon())
    }

    fn run_jobs(&self, ctx: &mut ExtensionContext) -> Result<(), ExtensionError> {
        loop {
            let job = match self.queue.front() {
                Ok(job) => job,
                Err(ending) => return ending,
            };
            let began = Instant::now();
            let finished = job.run(ctx, |position| {
                *lock(&self.running) = Some(Running { job: job.clone(), position, done: None });
            });
            *lock(&self.running) = None;
            let is_flood = began.elapsed() < QUICK && self.queue.has_next();
            let written = match finished.fault {
                None if is_flood => self.output.write_soon(finished.reply),
                _ => self.output.write(finished.reply),
            };
            if finished.fault.is_some() || written.is_err() {
                let fault = finished.fault.or_else(|| stream_fault(&written.err()?));
                return fault.map_or(Ok(()), Err);
            }
            self.queue.pop();
        }
    }
}

impl RunningCall {
    /// Whether the client has cancelled it. Its answer will be dropped, so it may as well stop.
    pub fn is_cancelled(&self) -> bool {
        lock(&self.0.running).as_ref().is_some_and(|it| it.job.is_cancelled(it.position))
    }

    /// Tells the client how far the call has come, if its request had a `progressToken`.
    pub fn report(&self, progress: Progress) {
        // The lock is held until the line is out, so that it cannot follow the call's reply.
        let mut running = lock(&self.0.running);
        if let Some(running) = running.as_mut().filter(|it| it.done < Some(progress.done)) {
            running.done = Some(progress.done);
            // A stream that has failed will fail again for the reply, which ends the session.
            let _ =
                self.0.output.write(running.job.progress_notification(running.position, progress));
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").finish_non_exhaustive()
    }
}

impl fmt::Debug for RunningCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunningCall").finish_non_exhaustive()
    }
}

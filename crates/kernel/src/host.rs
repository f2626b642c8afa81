//! The kernel as extensions see it, and the background sampler.

use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use xtop_extension_api::{ExtensionError, ExtensionHost};
use xtop_plugin_samurai::{Error, Machine, PLUGIN_ID, Samurai};

#[cfg(target_os = "linux")]
use crate::linux::Linux as ThisMachine;
#[cfg(not(target_os = "linux"))]
use crate::portable::Portable as ThisMachine;
use crate::probe::lock;

/// What is not read by then is left out, so that the reply comes within 3 s.
const CALL_BUDGET: Duration = Duration::from_millis(2500);
/// A call may have to wait this long for the sampler, out of its own budget.
const SAMPLE_BUDGET: Duration = Duration::from_secs(1);
/// Lets the client's opening requests have the cores to themselves.
const FIRST_SAMPLE_DELAY: Duration = Duration::from_millis(50);

/// A machine that changes, so that readings age and rates need an earlier one.
pub(crate) trait Live: Machine + Sized {
    fn open() -> Result<Self, Error>;
    /// Starts an action: all earlier readings are stale, and new ones must be in by `deadline`.
    fn begin(&mut self, deadline: Instant, interval: Duration);
    /// Whether rates can be had without waiting.
    fn has_window(&self) -> bool;
    /// Keeps the present counters, for later rates to start from.
    fn mark(&mut self) -> Result<(), Error>;
}

type Shared = Mutex<Samurai<ThisMachine>>;

/// The host of extensions.
pub struct Kernel {
    samurai: Arc<Shared>,
    ticked_at: Option<Instant>,
    sampler: Option<Thread>,
}

/// Starts the background sampler, when its holder sees fit.
pub struct SamplerSwitch(std::sync::mpsc::Sender<()>);

impl Kernel {
    /// Reads nothing yet.
    ///
    /// # Errors
    ///
    /// `Fatal` if this machine cannot be read at all.
    pub fn new() -> Result<Self, ExtensionError> {
        let machine =
            ThisMachine::open().map_err(|error| ExtensionError::Fatal(error.to_string()))?;
        Ok(Self {
            samurai: Arc::new(Mutex::new(Samurai::new(machine))),
            ticked_at: None,
            sampler: None,
        })
    }

    /// Prepares the sampler, which keeps the history and spares calls the wait for a rate.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread.
    pub fn sampler(&mut self) -> std::io::Result<SamplerSwitch> {
        let (switch, switched_on) = std::sync::mpsc::channel();
        let samurai = Arc::downgrade(&self.samurai);
        let sampler = thread::Builder::new().name("xtop-sampler".into()).spawn(move || {
            if switched_on.recv().is_err() {
                return;
            }
            thread::sleep(FIRST_SAMPLE_DELAY);
            while let Some(interval) = samurai.upgrade().map(|samurai| sample(&samurai)) {
                thread::park_timeout(interval);
            }
        })?;
        self.sampler = Some(sampler.thread().clone());
        Ok(SamplerSwitch(switch))
    }
}

impl SamplerSwitch {
    /// Starts sampling. It goes on until the kernel is dropped.
    pub fn turn_on(self) {
        let _ = self.0.send(());
    }
}

/// Returns the time until the next sample. A failure shows in the next call, which fails too.
fn sample(samurai: &Shared) -> Duration {
    let mut samurai = lock(samurai);
    let interval = samurai.interval();
    samurai.machine().begin(Instant::now() + SAMPLE_BUDGET, interval);
    if samurai.machine().has_window() {
        let _ = samurai.record();
    }
    let _ = samurai.machine().mark();
    interval
}

impl ExtensionHost for Kernel {
    fn tick(&mut self) {
        self.ticked_at = Some(Instant::now());
        lock(&self.samurai).tick();
    }

    fn execute_plugin(
        &mut self,
        plugin_id: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        if plugin_id != PLUGIN_ID {
            return Err(ExtensionError::Unknown(format!("no plugin named {plugin_id:?}")));
        }
        let deadline = self.ticked_at.take().unwrap_or_else(Instant::now) + CALL_BUDGET;
        let mut samurai = lock(&self.samurai);
        let interval = samurai.interval();
        samurai.machine().begin(deadline, interval);
        let answer = samurai.execute(action, params);
        if let Some(sampler) = self.sampler.as_ref().filter(|_| samurai.interval() != interval) {
            sampler.unpark();
        }
        answer.map_err(|error| match error {
            Error::UnknownAction => ExtensionError::Unknown(error.to_string()),
            Error::Failed(reason) => ExtensionError::Recoverable(reason),
        })
    }
}

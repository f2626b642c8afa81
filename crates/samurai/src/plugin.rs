//! The plugin: from an action and its `params` to an answer.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::analysis::history;
use crate::machine::{Budget, Caller, Unattended, Window};
use crate::reading::Reading;
use crate::state::State;
use crate::tools;
use crate::{Error, Machine, lock};

/// A call may have to wait this long for the sampler, out of its own time.
const SAMPLE_TIME: Duration = Duration::from_secs(1);

/// The plugin, watching one machine. One thread may sample while another runs an action.
pub struct Samurai<M> {
    machine: Mutex<M>,
    state: State,
}

/// An action's error, with what its reading could not see.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// Why there is no answer.
    pub error: Error,
    notes: Vec<String>,
}

impl<M: Machine + 'static> Samurai<M> {
    /// Reads nothing yet.
    pub fn new(machine: M) -> Self {
        Self { machine: Mutex::new(machine), state: State::default() }
    }

    /// The machine, for whoever owns the plugin outright.
    pub fn machine(&mut self) -> &mut M {
        self.machine.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// How often the kernel should call [`sample`](Self::sample).
    pub fn interval(&self) -> Duration {
        self.state.interval()
    }

    /// Lets a server that runs as root end other users' processes.
    pub fn allow_killing_any_user(&self) {
        self.state.kills_any_user.store(true, Ordering::Relaxed);
    }

    /// Counts a tick. Each action reads what it needs by itself.
    pub fn tick(&self) {
        lock(&self.state.activity).ticks += 1;
    }

    /// Adds the time since the last sample to the history.
    ///
    /// Nobody hears of its gaps. `system.history` takes a sample of its own, and notes those.
    pub fn sample(&self, now: Instant) {
        let budget = Budget { deadline: now + SAMPLE_TIME, caller: Arc::new(Unattended) };
        let reading = Reading::new(&self.machine, budget, Window::SinceLastSample);
        if reading.ask(|machine| machine.has_sample()) {
            let _ = history::record(&reading, &self.state.history);
        } else {
            reading.ask(|machine| machine.keep_sample());
        }
        let interval = self.interval();
        lock(&self.state.history).expect_samples_every(interval);
    }

    /// Runs an action that was asked for at `arrived`.
    ///
    /// The answer is a line of JSON. A line `failed: …` follows if the action did not achieve what
    /// it was for, and then a line `note: …` for each remark.
    pub fn execute(
        &self,
        action: &str,
        params: &str,
        arrived: Instant,
        caller: Arc<dyn Caller>,
    ) -> Result<String, Failure> {
        let tool = tools::for_action(action)
            .ok_or(Failure { error: Error::UnknownAction, notes: Vec::new() })?;
        let budget = Budget { deadline: arrived + tool.spec.time_limit, caller };
        let window = tool.spec.window.unwrap_or(Window::AtMost(2 * self.interval()));
        let reading = Reading::new(&self.machine, budget, window);
        let answer = tool.run(params, &reading, &self.state);
        let shortfall = reading.shortfall().map(|reason| format!("\nfailed: {reason}"));
        let notes = reading.into_notes();

        let outcome = answer.as_ref().map(drop).map_err(Error::clone);
        lock(&self.state.activity).last_action = Some((tool.spec.action, outcome));
        match answer {
            Ok(answer) => Ok(with_notes(answer + &shortfall.unwrap_or_default(), &notes)),
            // What could not be read of a process that is gone is no gap.
            Err(error @ (Error::NoProcess(_) | Error::Exited(_))) => {
                Err(Failure { error, notes: Vec::new() })
            }
            Err(error) => Err(Failure { error, notes }),
        }
    }
}

/// The reason, and then a line `note: …` for each remark.
impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&with_notes(self.error.to_string(), &self.notes))
    }
}

impl std::error::Error for Failure {}

fn with_notes(text: String, notes: &[String]) -> String {
    notes.iter().fold(text, |text, note| text + "\nnote: " + note)
}

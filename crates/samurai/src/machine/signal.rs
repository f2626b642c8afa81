//! Ending a process.

use std::time::Duration;

use super::gap::Refusal;

/// A hold on one process, which never comes to mean another that reuses its pid.
///
/// It works without the machine, so that a wait keeps nobody else from reading.
pub trait ProcessHandle {
    /// Signalling a process that has exited does nothing.
    fn signal(&mut self, signal: Signal) -> Result<(), Refusal>;
    /// Waits up to `timeout`, and says whether the process has exited, reaped or not.
    fn has_exited_within(&mut self, timeout: Duration) -> Result<bool, Refusal>;
}

/// How to end a process.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Signal {
    /// Asks it to exit.
    #[serde(rename = "SIGTERM")]
    Terminate,
    /// Gives it no choice.
    #[serde(rename = "SIGKILL")]
    Kill,
    /// Keeps it from running, and so from forking.
    #[serde(rename = "SIGSTOP")]
    Stop,
    /// Lets it run again.
    #[serde(rename = "SIGCONT")]
    Continue,
}

//! Why an action has no answer.

use std::fmt;

use crate::Pid;
use crate::machine::{Gap, Refusal};

/// Why an action has no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The action is none of [`actions`](crate::actions).
    UnknownAction,
    /// The action was refused or could not be done, for the reason given.
    Failed(String),
    /// The answer depends on something that could not be read.
    Gap(Gap),
    /// We looked, and no process has this pid.
    NoProcess(Pid),
    /// The process has exited while it was being read.
    Exited(Pid),
    /// The client no longer wants the answer.
    Cancelled,
}

impl From<Gap> for Error {
    fn from(gap: Gap) -> Self {
        Self::Gap(gap)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Gap(gap) => Self::Gap(gap),
            Refusal::NoProcess(pid) => Self::NoProcess(pid),
            Refusal::Because(reason) => Self::Failed(reason),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownAction => write!(out, "samurai has no such action"),
            Self::Failed(reason) => write!(out, "{reason}"),
            Self::Gap(gap) => write!(out, "{gap}"),
            Self::NoProcess(pid) => {
                write!(out, "no process has pid {pid}; it may have exited, or be a thread's id")
            }
            Self::Exited(pid) => write!(out, "process {pid} has just exited"),
            Self::Cancelled => write!(out, "the call was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

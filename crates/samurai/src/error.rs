use std::fmt;

/// Why an action has no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The action is none of [`actions`](crate::actions).
    UnknownAction,
    /// The action was refused or could not be done, for the reason given.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::UnknownAction => "samurai has no such action",
            Self::Failed(reason) => reason,
        })
    }
}

impl std::error::Error for Error {}

impl Error {
    /// The answer for a pid that names no process.
    pub fn no_process(pid: crate::Pid) -> Self {
        Self::Failed(format!("no process has pid {pid}; it may have exited, or be a thread's id"))
    }
}

//! Ending processes, and seeing what comes of it.

mod aftermath;
mod guards;
mod targets;

pub(crate) use aftermath::{Aftermath, Restarted, Survivor};
pub(crate) use guards::{Guards, other_name};
pub(crate) use targets::Targets;

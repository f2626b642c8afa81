//! Processes: the incremental table, and the reads of single ones.

mod census;
mod descriptors;
mod entry;
mod lag;
mod name;
mod namespaces;
mod parts;
mod read;
mod signal;
mod stat;
mod table;
#[cfg(test)]
mod tests;
mod texts;
mod waits;

pub(super) use descriptors::{Descriptor, each_descriptor, scan};
pub(super) use namespaces::{Member, representatives};
pub(super) use signal::hold;
pub(super) use table::Table;
pub(super) use waits::cpu_waits;

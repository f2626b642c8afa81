//! Processes: the incremental table, and the reads of single ones.

mod batches;
mod bounds;
mod census;
mod descriptors;
mod details;
mod entry;
mod hints;
mod lag;
mod name;
mod namespaces;
mod parts;
mod queries;
mod read;
mod request;
mod shared;
mod signal;
mod stat;
mod table;
mod tasks;
#[cfg(test)]
mod tests;
mod texts;
mod threads;
mod wait;

pub(super) use descriptors::{Channel, Descriptor, each_descriptor, each_descriptor_but, scan};
pub(super) use details::{bytes_written, descriptors, memory_kinds, resource_limits};
pub(super) use namespaces::{Member, NamespaceId};
pub(super) use signal::hold;
pub(super) use table::Table;
pub(super) use tasks::{Resource, compare_files};
pub(super) use texts::Texts;
pub(super) use threads::{process_of_thread, scheduling, thread_counters, threads};
pub(super) use wait::Waiter;

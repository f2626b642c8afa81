//! One process in depth: what it has open, what its threads do, and what it waits for.

mod explanation;
mod holdings;
mod lock_chain;
mod party;
mod resource_limits;
mod story;
mod threads;
mod waiting;

pub(crate) use holdings::{DescriptorSummary, Holdings};
pub(crate) use lock_chain::LockChain;
pub(crate) use party::Party;
pub(crate) use resource_limits::reached_limits;
pub(crate) use story::Story;
pub(crate) use threads::ThreadSummary;
pub(crate) use waiting::{Waiting, most_telling};

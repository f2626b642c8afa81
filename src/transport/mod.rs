//! The drivers, which move lines between the client and the session. Only they touch streams.

mod in_turn;
mod output;
mod queue;
mod server;
mod streams;

pub(crate) use in_turn::serve_in_turn;
pub use queue::MAX_READ_AHEAD_BYTES;
pub use server::{RunningCall, Server};
pub(crate) use streams::write_line;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The data behind our locks is consistent at every step, so a panic elsewhere is no reason to stop.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

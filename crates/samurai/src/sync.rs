//! Locking, for an action and the sampler that run side by side.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The data behind our locks is consistent at every step, so a panic elsewhere is no reason to stop.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

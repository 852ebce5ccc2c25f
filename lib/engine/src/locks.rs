//! Locking that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A node that panics fails its own run, and must not take with it the others that share a lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

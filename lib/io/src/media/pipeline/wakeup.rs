//! Wakes whoever waits for a pipeline, be that a thread or a task.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use scanpath_engine::locks::lock;
use tokio::sync::Notify;

/// A ring while nobody waits ends the next wait at once.
#[derive(Default)]
pub struct Wakeup {
    has_rung: Mutex<bool>,
    thread: Condvar,
    task: Notify,
}

impl Wakeup {
    pub fn ring(&self) {
        *lock(&self.has_rung) = true;
        self.thread.notify_one();
        self.task.notify_one();
    }

    /// Says whether it rang within `limit`.
    pub fn wait(&self, limit: Duration) -> bool {
        let waited = self.thread.wait_timeout_while(lock(&self.has_rung), limit, |has_rung| !*has_rung);
        std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    pub async fn rung(&self) {
        self.task.notified().await;
    }
}

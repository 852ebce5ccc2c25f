//! What one step of a node produces.

use std::time::Duration;

use tokio::sync::oneshot;

use crate::data::{Message, Reason, Time};

/// Collects the messages, bounds and counts of one step. Outputs are numbered from 0 as they were declared.
pub struct Output {
    /// Each message with the index of its output.
    #[doc(hidden)]
    pub messages: Vec<(usize, Message)>,
    bounds: Vec<Time>,
    /// A bound of every output.
    common_bound: Time,
    pub(super) dropped: Vec<(Reason, u64)>,
    pub(super) filtered: Vec<(&'static str, u64)>,
    /// The time that making it took on another thread.
    pub(super) busy: Duration,
    /// Tells the sender of this step's input what was dropped, if the sender asked.
    #[doc(hidden)]
    pub receipt: Option<oneshot::Sender<Vec<(Reason, u64)>>>,
}

impl Default for Output {
    fn default() -> Self {
        Self {
            messages: Vec::new(),
            bounds: Vec::new(),
            common_bound: Time::MIN,
            dropped: Vec::new(),
            filtered: Vec::new(),
            busy: Duration::ZERO,
            receipt: None,
        }
    }
}

impl Output {
    /// Emits on the main output. A stream's messages must come in the order of their starts.
    pub fn emit(&mut self, message: impl Into<Message>) {
        self.emit_on(0, message);
    }

    /// Emits on any output.
    pub fn emit_on(&mut self, output: usize, message: impl Into<Message>) {
        self.messages.push((output, message.into()));
    }

    /// Promises that no output will have anything earlier than `bound` after this step.
    pub fn advance(&mut self, bound: Time) {
        self.common_bound = self.common_bound.max(bound);
    }

    /// Like [`Self::advance`], for one output.
    pub fn advance_on(&mut self, output: usize, bound: Time) {
        self.bounds.resize(self.bounds.len().max(output + 1), Time::MIN);
        self.bounds[output] = self.bounds[output].max(bound);
    }

    pub(super) fn bound(&self, output: usize) -> Time {
        self.bounds.get(output).map_or(self.common_bound, |&own| own.max(self.common_bound))
    }

    /// Counts what is lost. `code` goes into its notice, and `what` follows the number: "frames with no
    /// gaze".
    pub fn count_dropped(&mut self, count: usize, code: &'static str, what: &'static str) {
        if count > 0 {
            self.dropped.push((Reason { what, code }, count as u64));
        }
    }

    /// Counts what the node was asked to remove, which is no loss.
    pub fn count_filtered(&mut self, count: usize, what: &'static str) {
        if count > 0 {
            self.filtered.push((what, count as u64));
        }
    }
}

impl FromIterator<Message> for Output {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        Self { messages: messages.into_iter().map(|message| (0, message)).collect(), ..Self::default() }
    }
}

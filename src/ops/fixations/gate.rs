//! Ends the frames input once the gaze proves not to be head-worn, so that live gaze does not wait for
//! frames.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::operator::typed::*;

/// Clones share one gate.
#[derive(Clone, Default)]
pub struct FrameGate(Arc<AtomicBool>);

impl FrameGate {
    pub fn close(&self) {
        self.0.store(true, Relaxed);
    }
}

impl Processor for FrameGate {
    type Input = Message;

    fn message(&mut self, _: usize, frame: Message, out: &mut Output) -> Result<()> {
        if !self.0.load(Relaxed) {
            out.emit(frame);
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(if self.0.load(Relaxed) { Time::MAX } else { bound });
        Ok(())
    }
}

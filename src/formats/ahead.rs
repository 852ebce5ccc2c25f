//! Reads samples on a thread of their own, while the caller works on the earlier ones.

use std::sync::mpsc::{Receiver, sync_channel};

use super::Tally;
use super::gaze::{Sample, Samples};
use crate::error::Result;
use crate::notices::Reporter;

const BATCH: usize = 4096;

/// Some samples, and after the last ones how the file ended and what was left out of it.
type Batch = (Vec<Sample>, Option<(Result<()>, Tally)>);

/// It finds none of the tracker's messages, and tells what it has left out only at the end.
pub struct ReadAhead {
    batches: Receiver<Batch>,
    samples: std::vec::IntoIter<Sample>,
    ending: Option<(Result<()>, Tally)>,
}

impl ReadAhead {
    pub fn new(mut source: Box<dyn Samples>) -> Self {
        let ((sender, batches), reporter) = (sync_channel(4), Reporter::current());
        let read = move || {
            let (mut tally, mut samples) = (Tally::default(), Vec::with_capacity(BATCH));
            let ending = loop {
                match source.next(&mut tally) {
                    Ok(Some(sample)) => samples.push(sample),
                    ending => break ending.map(drop),
                }
                if samples.len() == BATCH {
                    sender.send((std::mem::replace(&mut samples, Vec::with_capacity(BATCH)), None))?;
                }
            };
            sender.send((samples, Some((ending, tally))))
        };
        std::thread::spawn(move || drop(reporter.during(read)));
        Self { batches, samples: Default::default(), ending: None }
    }
}

impl Samples for ReadAhead {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        loop {
            if let Some(sample) = self.samples.next() {
                return Ok(Some(sample));
            } else if let Some((ending, own)) = &mut self.ending {
                for (reason, count) in std::mem::take(&mut own.dropped) {
                    tally.add_many(count, reason.code, reason.what);
                }
                return ending.clone().map(|()| None);
            }
            let (samples, ending) = self.batches.recv().expect("the thread says how it ends");
            (self.samples, self.ending) = (samples.into_iter(), ending);
        }
    }
}

//! Any streams as a run log.

use std::sync::{Arc, Mutex};

use crate::data::Message;
use crate::engine::{Operator, Output, Witness};
use crate::error::Result;
use crate::formats::log::{LogWriter, frame_record, record};
use crate::media::LosslessEncoder;
use crate::sync::lock;

pub type SharedLog = Arc<Mutex<LogWriter>>;

/// The logs of a run. They stay open until all of it has ended, since any node may still drop something.
#[derive(Default)]
pub struct Logs(pub Vec<SharedLog>);

impl Logs {
    pub fn witness(&self) -> Option<Witness> {
        let logs = Some(self.0.clone()).filter(|logs| !logs.is_empty())?;
        Some(Arc::new(move |node, time, count, what| {
            logs.iter().for_each(|log| lock(log).write_drop(node, time, count, what))
        }))
    }

    pub fn close(&self) -> Result<()> {
        self.0.iter().map(|log| lock(log).close()).fold(Ok(()), Result::and)
    }
}

/// Logs one stream as it comes, without waiting for the others, and passes on a token for each message.
pub struct Recorder {
    pub log: SharedLog,
    pub stream: usize,
    pub encoder: LosslessEncoder,
}

impl Operator for Recorder {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let record = match &message {
            Message::Frame(frame) => match &frame.coded {
                Some(coded) => frame_record(frame, coded, None),
                None => self
                    .encoder
                    .encode(&frame.picture)
                    .map(|(coded, colour)| frame_record(frame, &coded, Some(colour)))?,
            },
            other => record(other),
        };
        lock(&self.log).write(self.stream, message.time(), &record)?;
        out.emit(Message::Line(message.time(), Arc::default()));
        Ok(())
    }

    fn blocks(&self) -> bool {
        true
    }
}

/// Takes the tokens, so that the summary counts what was logged.
pub struct Counter;

impl Operator for Counter {
    fn message(&mut self, _: usize, _: Message, _: &mut Output) -> Result<()> {
        Ok(())
    }
}

//! What a run has made so far, kept for its subscribers.

use std::time::SystemTime;

use tokio::sync::watch;

use super::proto;
use crate::data::{Kind, Message, Time};
use crate::engine::{Behaviour, Operator, Output, Task};
use crate::error::Result;
use crate::graph::Stream;
use crate::ops::Graph;

/// One caption stream. It only grows, so a subscriber is no more than a position in it.
#[derive(Default)]
pub struct Log {
    pub captions: Vec<proto::Caption>,
    pub bound: Option<Time>,
    pub end: Option<proto::End>,
}

pub struct ServedRun {
    pub id: String,
    pub(super) logs: Vec<(Stream, watch::Sender<Log>)>,
}

impl ServedRun {
    pub fn new(graph: &Graph) -> Self {
        let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let streams = graph.streams().filter(|stream| stream.stream_type.kind == Kind::Captions);
        Self {
            id: format!("run-{millis:x}"),
            logs: streams.map(|stream| (stream.clone(), watch::Sender::default())).collect(),
        }
    }

    pub fn has_captions(&self) -> bool {
        !self.logs.is_empty()
    }

    /// The tasks that fill the logs.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.logs.iter().map(|(stream, log)| {
            let behaviour = Behaviour::operator(Keep { stream: stream.name.clone(), log: log.clone() });
            Task::hidden(format!("--listen {}", stream.name), behaviour, [stream.into()])
        })
    }

    pub fn end(&self, outcome: proto::Outcome, error: &str) {
        for (_, log) in &self.logs {
            log.send_modify(|log| {
                log.end = Some(proto::End {
                    outcome: outcome.into(),
                    error: error.to_owned(),
                    last_seq: log.captions.len() as u64,
                });
            });
        }
    }
}

struct Keep {
    stream: String,
    log: watch::Sender<Log>,
}

impl Operator for Keep {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let Message::Caption(caption) = message else { unreachable!("it reads only captions") };
        self.log.send_modify(|log| {
            log.captions.push(proto::Caption {
                seq: log.captions.len() as u64 + 1,
                start: caption.start.seconds(),
                end: caption.end.seconds(),
                text: caption.text.clone(),
                words: caption
                    .words
                    .iter()
                    .map(|word| proto::Word { text: word.text.clone(), probability: word.probability })
                    .collect(),
                gaze_coverage: caption.gaze_coverage,
                class: caption.class.clone(),
                model: caption.model.clone(),
                stream: self.stream.clone(),
            });
        });
        Ok(())
    }

    fn advance(&mut self, bound: Time, _: &mut Output) -> Result<()> {
        self.log.send_modify(|log| log.bound = Some(bound));
        Ok(())
    }
}

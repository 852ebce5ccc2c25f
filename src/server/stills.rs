//! The pixels of a stream's latest frames, for the subscribers that ask for them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use tonic::Status;

use super::lock;
use crate::compute::{Compute, Cpu, jpeg};
use crate::data::{Kind, Picture};
use crate::error::{Error, Result};
use crate::graph::Stream;
use crate::operator::definition::Graph;

const MOST_BYTES: usize = 64 << 20;
/// The operators that take something out of a picture which must then reach nobody.
const HIDING: [&str; 2] = ["crop", "redact"];

/// Refuses a stream unless it is of frames that have been through all that hides parts of their camera's.
pub fn check_may_be_shown(graph: &Graph, stream: &Stream) -> Result<(), Status> {
    if stream.kind != Kind::Frames {
        return Err(Status::invalid_argument(format!(
            "`jpeg` is for frames, and `{}` has {}",
            stream.name, stream.kind
        )));
    }
    let mut passed = vec![stream.node];
    while let Some((_, from)) = passed.last().and_then(|&node| graph.nodes[node].links().next()) {
        passed.push(from.node);
    }
    let hides_more = |other: &&Stream| {
        (other.kind, other.source) == (Kind::Frames, stream.source)
            && HIDING.contains(&graph.nodes[other.node].operator)
            && !passed.contains(&other.node)
    };
    graph.streams().filter(hides_more).last().map_or(Ok(()), |hidden| {
        Err(Status::permission_denied(format!(
            "`{}` shows what the node `{}` takes out; ask for the pixels of that stream, or of a later one",
            stream.name, hidden.name
        )))
    })
}

pub struct Still {
    picture: Picture,
    jpeg: OnceLock<Result<Vec<u8>>>,
}

impl Still {
    /// The first call compresses it.
    pub fn jpeg(&self) -> Result<Vec<u8>> {
        let size = self.picture.size();
        self.jpeg.get_or_init(|| jpeg(&Cpu.rgb(&self.picture, size)?, size).map_err(Error::failed)).clone()
    }
}

#[derive(Default)]
struct Kept {
    watchers: usize,
    /// Each with its frame's `seq`.
    stills: VecDeque<(u64, Arc<Still>)>,
    bytes: usize,
}

#[derive(Default)]
pub struct Stills(Mutex<Kept>);

impl Stills {
    pub fn add_watcher(&self) {
        lock(&self.0).watchers += 1;
    }

    pub fn remove_watcher(&self) {
        let mut kept = lock(&self.0);
        kept.watchers -= 1;
        if kept.watchers == 0 {
            *kept = Kept::default();
        }
    }

    /// It does nothing unless somebody watches.
    pub fn keep(&self, seq: u64, picture: &Picture) -> Result<()> {
        let mut kept = lock(&self.0);
        if kept.watchers > 0 {
            let still = Still { picture: picture.detach()?, jpeg: OnceLock::new() };
            kept.bytes += still.picture.bytes();
            kept.stills.push_back((seq, still.into()));
            while kept.stills.len() > 1
                && (kept.bytes > MOST_BYTES || kept.stills.len() > super::feed::MOST_RECENT)
            {
                kept.bytes -= kept.stills.pop_front().map_or(0, |(_, still)| still.picture.bytes());
            }
        }
        Ok(())
    }

    /// The first that it has of frame `seq` and those after it.
    pub fn from(&self, seq: u64) -> Option<(u64, Arc<Still>)> {
        let kept = lock(&self.0);
        kept.stills.get(kept.stills.partition_point(|(own, _)| *own < seq)).cloned()
    }
}

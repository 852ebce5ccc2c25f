//! Keeps the latest frame of a stream for whoever is watching it in the viewer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::data::{Frame, Kind, Time};
use crate::engine::{Output, Processor};
use crate::error::Result;
use crate::graph::{Carries, Stream};
use crate::operator::definition::Graph;
use crate::paint::Trail;

/// A little under two frames at 30 a second, so that every other one of those is shown.
const SHORTEST_GAP: Duration = Duration::from_millis(55);

pub struct Shot {
    pub frame: Frame,
    pub trail: Trail,
}

pub type Shots = watch::Sender<Option<Arc<Shot>>>;

/// The frames that carry most of what the viewer draws.
pub fn shown_stream(graph: &Graph) -> Option<&Stream> {
    let frames = graph.streams_to_serve().filter(|stream| stream.kind == Kind::Frames);
    frames.max_by_key(|stream| [Carries::Map, Carries::GAZE].map(|wanted| stream.carries.contains(&wanted)))
}

pub struct ShotTaker {
    shots: Shots,
    /// Earlier frames only add to the trail.
    from: Time,
    trail: Trail,
    last: Option<Instant>,
}

impl ShotTaker {
    pub fn new(shots: Shots, from: Time) -> Self {
        Self { shots, from, trail: Trail::default(), last: None }
    }
}

impl Processor for ShotTaker {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, _: &mut Output) -> Result<()> {
        self.trail.follow(&frame);
        let is_due = frame.end > self.from && self.last.is_none_or(|last| last.elapsed() >= SHORTEST_GAP);
        if is_due && !self.shots.is_closed() {
            self.last = Some(Instant::now());
            let frame = frame.kept_as(frame.picture.detach()?);
            self.shots.send_replace(Some(Arc::new(Shot { frame, trail: self.trail.clone() })));
        }
        Ok(())
    }
}

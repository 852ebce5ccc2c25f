//! Keeps the latest frame of a stream for whoever is watching.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::data::{Frame, Kind, Message, Time};
use crate::engine::{Operator, Output};
use crate::error::Result;
use crate::graph::{Carries, Stream};
use crate::ops::Graph;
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
    let frames = graph.streams().filter(|stream| stream.stream_type.kind == Kind::Frames);
    frames.max_by_key(|stream| {
        [Carries::Map, Carries::Gaze].map(|wanted| stream.stream_type.carries.contains(&wanted))
    })
}

pub struct Camera {
    shots: Shots,
    /// Earlier frames only add to the trail.
    from: Time,
    trail: Trail,
    last: Option<Instant>,
}

impl Camera {
    pub fn new(shots: Shots, from: Time) -> Self {
        Self { shots, from, trail: Trail::default(), last: None }
    }
}

impl Operator for Camera {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let Message::Frame(frame) = message else { unreachable!("it reads only frames") };
        self.trail.follow(&frame);
        let is_due = frame.end > self.from && self.last.is_none_or(|last| last.elapsed() >= SHORTEST_GAP);
        if is_due && !self.shots.is_closed() {
            self.last = Some(Instant::now());
            let frame = Frame { picture: frame.picture.detach()?, coded: None, ..Frame::clone(&frame) };
            self.shots.send_replace(Some(Arc::new(Shot { frame, trail: self.trail.clone() })));
        }
        Ok(())
    }
}

//! Runs the part of a graph that makes one stream, and hands that stream to a processor.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use scanpath_engine::data::{Frame, Kind, Time};
use scanpath_engine::engine::{Behaviour, Controls};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::Stream;
use scanpath_engine::notices::Notices;

use super::builder::{Builder, Run};
use super::request::Request;
use crate::operator::definition::Graph;

/// A run for one frame begins this much earlier, so that the frame gets all of its gaze.
const LEAD: Duration = Duration::from_millis(300);

/// What was left out, by what it was.
pub type Dropped = BTreeMap<String, u64>;

pub struct Extraction {
    pub graph: Graph,
    pub stream: Stream,
}

impl Extraction {
    pub fn open(&self, request: &Request, controls: Controls, sink: Behaviour) -> Result<Run> {
        let mut builder = self.builder(request, controls);
        builder.watches_frames = self.stream.kind == Kind::Frames;
        builder.attach(self.stream.name.clone(), sink, [(&self.stream).into()]);
        Self::open_stored(builder)
    }

    /// The same for a `sink` that shows the pictures to somebody.
    pub fn open_to_show(&self, request: &Request, controls: Controls, sink: Behaviour) -> Result<Run> {
        let mut builder = self.builder(request, controls);
        builder.attach_showing(self.stream.name.clone(), sink, &self.stream, None);
        Self::open_stored(builder)
    }

    /// The frame that is shown at `time`, as it may be shown to somebody. Only what it depends on is decoded.
    /// It blocks.
    pub fn frame_at(&self, request: &Request, time: Time) -> Result<Option<Frame>> {
        let (sender, found) = mpsc::channel();
        let sink = Behaviour::each(move |frame: Arc<Frame>, _| {
            if (frame.time..frame.end).contains(&time) {
                let _ = sender.send(frame.kept_as(frame.picture.detach()?));
            }
            Ok(())
        });
        let start = (time - LEAD).max(request.span.start);
        let request =
            Request { span: start..time + Frame::ROUNDING, with_shown_frame: true, ..request.clone() };
        let mut builder = self.builder(&request, Controls::default());
        builder.attach_showing(self.stream.name.clone(), sink, &self.stream, None);
        builder.watches_frames = false;
        let ended = tokio::runtime::Handle::current().block_on(Self::open_stored(builder)?.execute());
        ended.summary.errors.into_iter().next().map_or(Ok(found.try_recv().ok()), Err)
    }

    fn builder<'a>(&'a self, request: &'a Request, controls: Controls) -> Builder<'a> {
        Builder::new(&self.graph, request, controls).only([&self.stream])
    }

    fn open_stored(builder: Builder) -> Result<Run> {
        let is_live = || Error::input("the graph has a live source; record it in a run log, and use that");
        Some(builder.open()?).filter(|run| !run.is_live).ok_or_else(is_live)
    }

    /// Runs it with its notes and warnings on the terminal, and adds what it leaves out to `dropped`.
    pub async fn run(&self, request: &Request, sink: Behaviour, dropped: &mut Dropped) -> Result<()> {
        let controls = Controls { notices: Notices::on_terminal(), ..Controls::default() };
        let summary = self.open(request, controls, sink)?.execute().await.summary;
        for (what, count) in
            summary.rows.iter().flat_map(|row| row.counts.dropped.iter().chain(&row.counts.filtered))
        {
            *dropped.entry((*what).to_owned()).or_default() += count;
        }
        summary.errors.into_iter().next().map_or(Ok(()), Err)
    }
}

use super::context::SourceKeys;
use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Gaze, Kind, Message, Point, Size, Time};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::{Error, Result};
use crate::formats::Dropped;
use crate::formats::gaze::{self, Clock, InOrder, Sample, Samples};
use crate::graph::{OpKind, Ports};
use crate::report;

pub const OP: super::Kind = OpKind {
    name: "gaze",
    about: "Reads an eye tracker's samples, and puts them in order on the recording clock and in the frame's pixels.",
    configure,
};

/// Samples read in one step.
const BATCH: usize = 64;

struct Config {
    source: SourceKeys,
    screen: Option<Size>,
}

fn configure(keys: &mut Keys) -> Configured {
    let source = SourceKeys::read(keys);
    let screen = keys.section("screen", "{ size: [1024, 768] }", |screen| {
        screen.required(
            "size",
            "The screen's size in pixels. With no video, positions are given out as fractions of it.",
        )
    });
    (Ports::new([], Kind::Gaze), Box::new(Config { source, screen }))
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let Some(path) = context.locate("gaze", self.source.path.as_deref())? else {
            return self.source.absent("gaze", &context.lacks("gaze"));
        };
        let file = gaze::open(&path)?;
        let (mut samples, mut dropped) =
            (InOrder::new(path.display().to_string(), file.samples), Dropped::default());
        let first =
            samples.next(&mut dropped)?.ok_or_else(|| Error::in_file(&path, "it holds no gaze samples"))?;

        let scene = context.scene()?;
        let surface = scene.as_ref().map(|scene| scene.size).or(self.screen).ok_or_else(|| {
            let cure = format!(
                "give --video, or the screen's size with --set '{}.screen.size=[1920,1080]'",
                node.name
            );
            Error::in_file(&path, format!("its positions are in pixels, but nothing says of what; {cure}"))
        })?;
        let origin = match (file.clock, scene.map(|scene| scene.tracker_origin)) {
            (Clock::Recording, _) => Time::ZERO,
            (Clock::Tracker, Some(Some(origin))) => origin,
            (Clock::Tracker, Some(None)) => {
                report::warn(format_args!(
                    "{}: nothing ties its clock to the video's, so its first sample is put at the first frame",
                    path.display()
                ));
                first.time
            }
            (Clock::Tracker, None) => first.time,
        };
        Ok(Behaviour::source(Reader { first: Some(first), samples, dropped, origin, surface }))
    }
}

struct Reader {
    first: Option<Sample>,
    samples: InOrder,
    dropped: Dropped,
    origin: Time,
    surface: Size,
}

impl Reader {
    fn read_batch(&mut self, out: &mut Output) -> Result<Flow> {
        for _ in 0..BATCH {
            let next = self
                .first
                .take()
                .map_or_else(|| self.samples.next(&mut self.dropped), |first| Ok(Some(first)));
            let Some(Sample { time, position, pupil }) = next? else { return Ok(Flow::Ended) };
            let position = position.map(|[x, y]| Point { x, y });
            out.emit(Message::Gaze(Gaze {
                time: time.counted_from(self.origin),
                position,
                surface: self.surface,
                pupil,
            }));
        }
        Ok(Flow::More)
    }
}

impl Source for Reader {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        let flow = self.read_batch(out);
        for (what, count) in std::mem::take(&mut self.dropped.0) {
            out.count_dropped(count, what);
        }
        flow
    }
}

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Attachment, LabelId};
use scanpath_engine::graph::Carries;
use scanpath_engine::notices::only_looking;
use scanpath_io::recording::Overlap;

use crate::operator::typed::*;
use lane::Lane;

mod lane;
#[cfg(test)]
mod tests;

/// With no frame waiting, samples older than this can belong to none that is still to come.
const MEMORY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Assign {
    During,
    Nearest,
    Interpolate,
}

#[derive(Clone, Copy)]
pub struct Align {
    assign: Assign,
    max_gap: Duration,
}

impl Operator for Align {
    const NAME: &str = "align";
    const ABOUT: &str = "Gives each frame the gaze, sound, words, `signals` and `events` of its time, and \
                         the frame that each camera in `views` showed at its start. What belongs to no frame \
                         is counted as dropped. With a list for `gaze`, each sample has its `viewer`: the \
                         name of its source node.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let assign = keys.choice(
            "assign",
            &[("during", Assign::During), ("nearest", Assign::Nearest), ("interpolate", Assign::Interpolate)],
            "`during` gives a frame the gaze from its own time up to the next frame's. `nearest` gives each \
             sample to the nearest frame. `interpolate` gives a frame one point at its own time. Other \
             streams always go as in `during`.",
        );
        let about = "For `interpolate`: the longest time between two good samples that is bridged, up to 5s.";
        let port = |name, kind| InputPort::new(name, &[kind]).optional().gives(Carries::Attached(name));
        let max_gap = keys.duration_up_to(5, "max_gap", "75ms", about);
        let about = "Whether it may replace gaze, sound or words that the frames have already.";
        let replaces: bool = keys.or("replace", "false", about);
        let sole = |name, kind| InputPort { must_be_first: !replaces, ..port(name, kind) };
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]))
            .input(sole("gaze", Kind::Gaze).list())
            .input(sole("audio", Kind::Audio))
            .input(sole("words", Kind::Words))
            .input(port("signals", Kind::Signal).list())
            .input(port("events", Kind::Events).list())
            .input(port("views", Kind::Frames).list());
        (Self { assign, max_gap }, declaration.output(Kind::Frames).reads_no_pixels())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let mut aligner = Aligner::new(*self, setup.inputs.streams().skip(1));
        let gazes = setup.inputs.streams().map(|(_, stream)| stream).filter(|it| it.kind == Kind::Gaze);
        aligner.name_viewers(&Vec::from_iter(gazes))?;
        aligner.lanes.iter_mut().for_each(|(_, lane)| lane.has_pauses = setup.inputs.slides().is_some());
        Ok(Behaviour::task(Aligner { overlap: setup.clock.is_live.then(Overlap::default), ..aligner }))
    }
}

struct Aligner {
    config: Align,
    frames: VecDeque<Frame>,
    /// Each attached input's number and its queue.
    lanes: Vec<(usize, Lane)>,
    /// `None` unless there are several.
    viewers: Option<Arc<[String]>>,
    /// Where the last frame sent ends.
    shown_until: Time,
    /// Only in a live run. A stored file's gaze is checked by its source.
    overlap: Option<Overlap>,
}

fn good(message: &Message) -> Option<Gaze> {
    Gaze::try_from(message.clone()).ok().filter(|sample| sample.position.is_some())
}

/// `sample` in the pixels of `picture`, which may have been cropped or scaled since its camera.
fn placed(sample: Gaze, picture: &Picture) -> Message {
    picture.place.gaze_on_picture(sample, picture.size()).into()
}

/// The point at `time` between the good samples on either side, if they are close enough.
fn interpolate(before: Option<Gaze>, after: Gaze, time: Time, max_gap: Duration) -> Option<Gaze> {
    if after.time == time {
        return Some(after);
    }
    let before = before.filter(|before| after.time.since(before.time) <= max_gap)?;
    let share = time.since(before.time).div_duration_f64(after.time.since(before.time));
    let mix = |from: f64, to: f64| from + (to - from) * share;
    let (from, to) = before.position.zip(after.position)?;
    let position = Some(Point { x: mix(from.x, to.x), y: mix(from.y, to.y) });
    Some(Gaze {
        time,
        position,
        pupil: before.pupil.zip(after.pupil).map(|(from, to)| mix(from, to)),
        ..before
    })
}

impl Aligner {
    fn new<'a>(config: Align, streams: impl Iterator<Item = (usize, &'a InputStream)>) -> Self {
        let mut lanes = Vec::from_iter(streams.map(|(input, stream)| (input, Lane::new(stream))));
        lanes.sort_by_key(|(_, lane)| lane.kind != Kind::Gaze);
        Self { config, frames: VecDeque::new(), lanes, viewers: None, shown_until: Time::MIN, overlap: None }
    }

    /// Calls each of several `gazes` after its source, or after its stream if two have one source.
    fn name_viewers(&mut self, gazes: &[&InputStream]) -> Result<()> {
        if gazes.len() < 2 {
            return Ok(());
        }
        let shares_source = |own: &InputStream| gazes.iter().filter(|it| it.source == own.source).count() > 1;
        let name = |gaze: &&InputStream| if shares_source(gaze) { &gaze.name } else { &gaze.source }.clone();
        let names: Arc<[String]> = gazes.iter().map(name).collect();
        for ((_, lane), name) in self.lanes.iter_mut().zip(&*names) {
            lane.viewer = Some(LabelId::of(Some(name)).map_err(Error::input)?);
        }
        self.viewers = Some(names);
        Ok(())
    }

    /// Whether all that `frame` needs is here, once the inputs have come to `bound`.
    fn is_settled(&self, frame: &Frame, bound: Time) -> bool {
        match self.config.assign {
            Assign::During => frame.time < bound && frame.end <= bound,
            // The aligner must also know whether the next frame follows at once.
            Assign::Nearest => frame.end < bound,
            Assign::Interpolate => frame.end.max(frame.time + self.config.max_gap) < bound,
        }
    }

    /// Drops the messages before the time that `limit` gives for each lane.
    fn drop_before(&mut self, limit: impl Fn(&Lane) -> Time, out: &mut Output) {
        for (_, lane) in &mut self.lanes {
            let time = limit(lane);
            if lane.kind == Kind::Gaze {
                let dropped = lane.waiting.iter().take_while(|sample| sample.time() < time);
                lane.last_good = dropped.filter_map(good).last().or(lane.last_good);
            }
            lane.drop_before(time, self.shown_until == Time::MIN, out);
        }
    }

    fn send_first(&mut self, out: &mut Output) {
        let Some(mut frame) = self.frames.pop_front() else { return };
        let Align { assign, max_gap } = self.config;
        // Messages from before this frame belong to none, also after a missing frame or a live camera's
        // outage.
        if self.shown_until < frame.time {
            let reach = if assign == Assign::Nearest {
                (frame.end.since(frame.time) / 2).min(MEMORY)
            } else {
                Duration::ZERO
            };
            self.drop_before(
                |lane| if lane.kind == Kind::Gaze { frame.time - reach } else { frame.time },
                out,
            );
        }
        self.shown_until = frame.end;
        let is_shared =
            assign == Assign::Nearest && self.frames.front().is_some_and(|next| next.time == frame.end);
        let viewers = self.lanes.partition_point(|(_, lane)| lane.kind == Kind::Gaze);
        let (gazes, others) = self.lanes.split_at_mut(viewers);
        let mut gaze = Vec::new();
        for (_, lane) in gazes {
            let after = (assign == Assign::Interpolate).then(|| lane.waiting.iter().find_map(good));
            let point = after.map(|after| interpolate(lane.last_good, after?, frame.time, max_gap));
            let taken = lane.take(if is_shared { frame.time.midpoint(frame.end) } else { frame.end });
            lane.last_good = taken.iter().rev().find_map(good).or(lane.last_good);
            let samples =
                point.map_or_else(|| taken.into_iter().flat_map(Gaze::try_from).collect(), Vec::from_iter);
            let named =
                samples.into_iter().map(|sample| Gaze { viewer: lane.viewer.or(sample.viewer), ..sample });
            gaze.extend(named.map(|sample| placed(sample, &frame.picture)));
        }
        if viewers > 0 {
            if let Some(overlap) = &mut self.overlap {
                overlap.see_video(frame.time, frame.end);
            }
            gaze.sort_by_key(Message::time);
            frame
                .attach(Attachment { viewers: self.viewers.clone(), ..Attachment::new("gaze", gaze.into()) });
        }
        for (_, lane) in others {
            let messages = match lane.kind {
                Kind::Events => lane.events_during(&frame),
                Kind::Frames => {
                    let view = lane.view_at(frame.time);
                    lane.drop_before(frame.end, false, out);
                    Vec::from_iter(view)
                }
                _ => lane.take(frame.end),
            };
            frame.attach(lane.attachment(messages));
        }
        out.emit(frame);
    }
}

impl Processor for Aligner {
    type Input = Message;

    fn message(&mut self, input: usize, message: Message, _: &mut Output) -> Result<()> {
        let Some((_, lane)) = self.lanes.iter_mut().find(|(number, _)| *number == input) else {
            self.frames.extend(message.try_into().map(Arc::<Frame>::unwrap_or_clone));
            return Ok(());
        };
        match &message {
            Message::Gaze(sample) if let Some(overlap) = &mut self.overlap => overlap.see_gaze(sample),
            // A view that no frame begins in is let go at once, since it holds a decoder's buffer.
            Message::Frame(_) => {
                lane.waiting
                    .pop_back_if(|view| self.frames.iter().all(|frame| !view.span().contains(&frame.time)));
            }
            _ => {}
        }
        lane.waiting.push_back(message);
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while self.frames.front().is_some_and(|frame| self.is_settled(frame, bound)) {
            self.send_first(out);
        }
        if self.frames.is_empty() {
            // Only whole chunks, so that where sound is cut does not depend on when bounds arrive.
            let limit = |lane: &Lane| match lane.kind {
                Kind::Audio => lane
                    .waiting
                    .iter()
                    .find(|chunk| chunk.end() > bound - MEMORY)
                    .map_or(bound, Message::time),
                _ => bound - MEMORY,
            };
            self.drop_before(limit, out);
        }
        out.advance(self.frames.front().map_or(bound, |frame| frame.time));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        while !self.frames.is_empty() {
            self.send_first(out);
        }
        self.drop_before(|_| Time::MAX, out);
        // Failing now would only throw away what a live run has recorded.
        self.overlap.as_ref().map_or(Ok(()), |overlap| only_looking(|| overlap.check()))
    }
}

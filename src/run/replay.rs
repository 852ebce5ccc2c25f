//! The sources' streams, as a run log holds them.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use scanpath_engine::data::{Coded, Frame, Gaze, Kind, Message, Orientation, Time};
use scanpath_engine::engine::{Behaviour, Flow, Output, Reader, TOO_SLOW};
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::Tally;
use scanpath_io::formats::log::{Log, Records, proto};
use scanpath_io::media::{LogDecoder, LoggedPicture};
use scanpath_io::recording::{Camera, Located, Origin, logged_camera};

use crate::operator::declaration::Supply;
use crate::operator::definition::Node;
use crate::operator::source::MessageReader;

/// The inputs and times of the messages that `node` was too slow for in the logged run.
pub fn shed_by(log: &Log, node: &str) -> Result<HashSet<(usize, Time)>> {
    let own = log
        .drops()?
        .filter(|drop| drop.as_ref().map_or(true, |drop| drop.node == node && drop.code == TOO_SLOW.code));
    own.map(|drop| drop.map(|drop| (drop.input as usize, Time::from_nanos(drop.time)))).collect()
}

/// Makes the source that replays the `stream` of `node`, if the log has it.
pub fn source(log: &Log, node: &Node, stream: &Located) -> Result<Option<Behaviour>> {
    let is_built_in = !matches!(node.op.declaration.supply, Supply::Nothing);
    let messages = match (node.outputs[0].kind, &stream.origin) {
        (Kind::Frames, Origin::Log(_, channel)) => {
            let frames = Frames {
                camera: stream.camera.clone().unwrap_or_default(),
                records: log.records(channel)?,
                next: None,
                decoder: None,
                waiting: VecDeque::new(),
                is_draining: false,
                decoded: 0,
            };
            return Ok(Some(Behaviour::reader(frames)));
        }
        (Kind::Gaze, Origin::Log(..) | Origin::Absent(_)) if is_built_in => gaze(log, stream, &node.name)?,
        (_, Origin::Log(_, channel)) => Some(log.messages(channel)?),
        _ => None,
    };
    let reader = |mut messages: Records<Message>| {
        MessageReader::new(Box::new(move |_| messages.next().transpose()), Tally::default())
    };
    Ok(messages.map(reader).map(Behaviour::reader))
}

/// The logged gaze of the node called `name`: a stream of its own, or else what its camera's frames carry.
fn gaze(log: &Log, stream: &Located, name: &str) -> Result<Option<Records<Message>>> {
    let sample = |record: proto::Gaze| Gaze::try_from(record).map_err(Error::input);
    let first = || {
        log.channels_of(Kind::Frames)
            .next()
            .map(|channel| logged_camera(log, channel).map(Arc::new))
            .transpose()
    };
    let camera = stream
        .camera
        .clone()
        .filter(|camera| camera.logged.is_some())
        .map_or_else(first, |own| Ok(Some(own)))?;
    if let Origin::Log(_, channel) = &stream.origin {
        let crop = camera.and_then(|camera| camera.logged_crop);
        let cropped = move |record| {
            let gaze = sample(record?)?;
            Ok(crop.map_or(gaze, |crop| gaze.within(crop)).into())
        };
        return Ok(Some(Box::new(log.records(channel)?.map(cropped))));
    }
    let Some(channel) = camera.as_ref().and_then(|camera| camera.logged.as_ref()) else { return Ok(None) };
    let name = name.to_owned();
    let samples = log.records::<proto::Frame>(channel)?.flat_map(move |frame| match frame {
        Ok(frame) => {
            let place = frame.place();
            let on_frame = |sample| place.map_or(sample, |place| place.gaze_on_frame(sample));
            let own =
                frame.gaze.into_iter().filter(|record| record.viewer.as_ref().is_none_or(|it| *it == name));
            own.map(|record| Ok(on_frame(Gaze { viewer: None, ..sample(record)? }).into())).collect()
        }
        Err(error) => vec![Err(error)],
    });
    let mut samples = samples.peekable();
    Ok(samples.peek().is_some().then(|| Box::new(samples) as _))
}

struct Frames {
    camera: Arc<Camera>,
    records: Records<proto::Frame>,
    /// A frame that needs a new decoder, and waits for the old one to finish.
    next: Option<proto::Frame>,
    decoder: Option<LogDecoder>,
    /// Frames whose packets are in the decoder.
    waiting: VecDeque<(proto::Frame, Coded)>,
    is_draining: bool,
    /// How many pictures the decoder has given.
    decoded: u64,
}

/// No decoder holds back the pictures of more frames than this.
const MOST_WAITING: usize = 100;
const UNDECODED: &str = "frames of the log that could not be decoded";

impl Frames {
    /// Gives the decoder one more frame's packets, and says whether there is anything left to do.
    fn feed(&mut self, out: &mut Output) -> Result<bool> {
        let record = self.next.take().map(Ok).or_else(|| self.records.next()).transpose()?;
        if let Some(decoder) = self.decoder.as_mut().filter(|_| {
            record.as_ref().is_none_or(|record| record.packets.iter().any(|packet| packet.restarts))
        }) {
            decoder.end();
            self.next = record;
            self.is_draining = true;
            return Ok(true);
        }
        let Some(mut record) = record else { return Ok(false) };
        let packets = record.take_packets();
        if self.decoder.is_none() {
            self.decoder = packets.first().filter(|first| first.restarts).map(LogDecoder::new).transpose()?;
        }
        match &mut self.decoder {
            Some(decoder) => {
                packets.iter().try_for_each(|packet| decoder.push(packet))?;
                let coded = Coded { packets, pts: record.pts, ordinal: record.ordinal };
                self.waiting.push_back((record, coded));
            }
            None => out.count_dropped(1, "damaged", UNDECODED),
        }
        if self.waiting.len() > MOST_WAITING {
            self.waiting.pop_front();
            out.count_dropped(1, "damaged", UNDECODED);
        }
        Ok(true)
    }

    /// A picture that matches no frame is one that the logged run left out.
    fn emit(&mut self, picture: LoggedPicture, out: &mut Output) -> Result<()> {
        let ordinal = self.decoded;
        self.decoded += 1;
        let is_it =
            |record: &proto::Frame| record.ordinal.map_or(record.pts == picture.pts(), |own| own == ordinal);
        let Some(index) = self.waiting.iter().position(|(record, _)| is_it(record)) else { return Ok(()) };
        out.count_dropped(self.waiting.drain(..index).count(), "damaged", UNDECODED);
        let (record, coded) = self.waiting.pop_front().expect("it has just been found");
        let (time, end) = record.span();
        let orientation =
            Orientation { mirror_x: record.mirror_x, mirror_y: record.mirror_y, transpose: record.transpose };
        let picture = picture.into_picture(time, orientation, record.own_colour())?;
        let place = record.place().unwrap_or(picture.place);
        let picture = picture.placed(place);
        let covered = self.camera.redacted(&picture)?;
        let coded = (record.colour.is_empty() && covered.is_none()).then(|| Arc::new(coded));
        out.emit(Frame { coded, ..Frame::new(record.number, time, end, covered.unwrap_or(picture)) });
        Ok(())
    }
}

impl Reader for Frames {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        // A picture's packets may have come with an earlier frame, so its own record may be the next.
        let is_due = self.is_draining || !self.waiting.is_empty();
        let picture = match self.decoder.as_mut().filter(|_| is_due) {
            Some(decoder) => decoder.pull()?,
            None => None,
        };
        if let Some(picture) = picture {
            self.emit(picture, out)?;
        } else if self.is_draining {
            out.count_dropped(self.waiting.drain(..).count(), "damaged", UNDECODED);
            self.decoder = None;
            self.is_draining = false;
            self.decoded = 0;
        } else if !self.feed(out)? {
            return Ok(Flow::Ended);
        }
        Ok(Flow::More)
    }
}

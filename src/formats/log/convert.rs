//! Between messages and their records in a log.

use prost::Message as _;

use super::proto;
use crate::data::{
    Audio, Coded, Colour, Frame, Gaze, Message, Movement, Packet, Point, Size, Time, Viewing, Word,
};

/// The record of any message but a frame.
pub fn record(message: &Message) -> Vec<u8> {
    let start = message.time().nanos();
    match message {
        Message::Gaze(sample) => proto::Gaze::from(sample).encode_to_vec(),
        Message::Audio(chunk) => {
            proto::Audio { time: start, rate: chunk.rate, samples: chunk.samples.to_vec() }.encode_to_vec()
        }
        Message::Event(event) => proto::Event {
            start,
            end: event.end.nanos(),
            kind: event.kind.to_string(),
            centre: event.centre.into_iter().flatten().collect(),
        }
        .encode_to_vec(),
        Message::Word(word) => {
            let Word { end, text, speaker, ends_utterance, .. } = (**word).clone();
            proto::Word { start, end: end.nanos(), text, speaker, ends_utterance }.encode_to_vec()
        }
        Message::Window(window) => proto::Window {
            start,
            end: window.end.nanos(),
            frames: window.frames.iter().map(|frame| frame.number).collect(),
        }
        .encode_to_vec(),
        Message::Caption(caption) => proto::Caption {
            start,
            end: caption.end.nanos(),
            text: caption.text.clone(),
            probabilities: caption.words.iter().map(|word| word.probability).collect(),
            gaze_coverage: caption.gaze_coverage,
            model: caption.model.clone(),
            class: caption.class.clone(),
        }
        .encode_to_vec(),
        Message::Record(record) => {
            proto::Record { start, end: record.end.nanos(), json: record.json() }.encode_to_vec()
        }
        Message::Frame(_) | Message::Line(..) => {
            unreachable!("frames have `frame_record`, and lines are never logged")
        }
    }
}

/// `colour` is given for a picture that was encoded afresh.
pub fn frame_record(frame: &Frame, coded: &Coded, colour: Option<Colour>) -> Vec<u8> {
    let (picture, packet) =
        (&frame.picture, |Packet { data, pts, dts, duration, is_key, caps, restarts }| proto::Packet {
            data,
            pts,
            dts,
            duration,
            is_key,
            caps,
            restarts,
        });
    proto::Frame {
        time: frame.time.nanos(),
        end: frame.end.nanos(),
        number: frame.number,
        width: picture.size().width,
        height: picture.size().height,
        packets: coded.packets.iter().cloned().map(packet).collect(),
        pts: coded.pts,
        ordinal: coded.ordinal,
        mirror_x: picture.orientation.mirror_x,
        mirror_y: picture.orientation.mirror_y,
        transpose: picture.orientation.transpose,
        colour: colour.into_iter().flat_map(|colour| colour.0).flatten().collect(),
        corner: if picture.is_cropped() { vec![picture.region.x, picture.region.y] } else { Vec::new() },
        gaze: frame.gaze.as_deref().unwrap_or_default().iter().map(Into::into).collect(),
    }
    .encode_to_vec()
}

/// A time from a file, kept clear of the values that mean "not begun" and "ended".
fn time(nanos: i64) -> Time {
    Time::from_nanos(nanos).counted_from(Time::ZERO)
}

impl proto::Frame {
    pub fn span(&self) -> (Time, Time) {
        (time(self.time), time(self.end.max(self.time)))
    }

    pub fn take_packets(&mut self) -> Vec<Packet> {
        let packet = |proto::Packet { data, pts, dts, duration, is_key, caps, restarts }| Packet {
            data,
            pts,
            dts,
            duration,
            is_key,
            caps,
            restarts,
        };
        self.packets.drain(..).map(packet).collect()
    }

    pub fn own_colour(&self) -> Option<Colour> {
        self.colour.as_chunks().0.try_into().ok().map(Colour)
    }
}

impl From<&Gaze> for proto::Gaze {
    fn from(sample: &Gaze) -> Self {
        Self {
            time: sample.time.nanos(),
            x: sample.position.map(|point| point.x),
            y: sample.position.map(|point| point.y),
            width: sample.surface.width,
            height: sample.surface.height,
            pupil: sample.pupil,
            kind: sample.movement.map(Movement::name).unwrap_or_default().into(),
            viewing: sample
                .viewing
                .into_iter()
                .flat_map(|Viewing { middle, pixel }| [middle.x, middle.y, pixel[0], pixel[1]])
                .collect(),
        }
    }
}

impl From<proto::Gaze> for Gaze {
    fn from(record: proto::Gaze) -> Self {
        let viewing = <[f64; 4]>::try_from(record.viewing).ok();
        Self {
            time: time(record.time),
            position: record.x.zip(record.y).map(|(x, y)| Point { x, y }),
            surface: Size::new(record.width.max(1), record.height.max(1)),
            pupil: record.pupil,
            viewing: viewing
                .map(|[x, y, width, height]| Viewing { middle: Point { x, y }, pixel: [width, height] }),
            movement: Movement::ALL.into_iter().find(|movement| movement.name() == record.kind),
        }
    }
}

impl From<proto::Audio> for Audio {
    fn from(record: proto::Audio) -> Self {
        Self {
            time: time(record.time),
            rate: record.rate.clamp(1000, 384_000),
            samples: record.samples.into(),
        }
    }
}

impl From<proto::Word> for Word {
    fn from(proto::Word { start, end, text, speaker, ends_utterance }: proto::Word) -> Self {
        Self { start: time(start), end: time(end), text, speaker, ends_utterance }
    }
}

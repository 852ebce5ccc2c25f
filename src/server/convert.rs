//! The engine's messages as the contract has them.

use std::time::SystemTime;

use super::proto::{self, subscribe_response::Item};
use crate::compute::{Compute, Cpu};
use crate::data::{Attention, Gaze, Message};
use crate::error::Result;

pub fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn gaze(sample: &Gaze) -> proto::Gaze {
    proto::Gaze {
        time: sample.time.seconds(),
        x: sample.position.map(|point| point.x / f64::from(sample.surface.width)),
        y: sample.position.map(|point| point.y / f64::from(sample.surface.height)),
        pupil: sample.pupil,
        kind: sample.movement.map(|movement| movement.name().to_owned()).unwrap_or_default(),
    }
}

/// A frame comes without its map, which is drawn only for a client that wants it.
pub fn item(message: &Message, stream: &str, seq: u64) -> Item {
    let start = message.time().seconds();
    match message {
        Message::Caption(caption) => Item::Caption(proto::Caption {
            seq,
            start,
            end: caption.end.seconds(),
            text: caption.text.clone(),
            words: Vec::from_iter(
                caption
                    .words
                    .iter()
                    .map(|word| proto::Word { text: word.text.clone(), probability: word.probability }),
            ),
            gaze_coverage: caption.gaze_coverage,
            class: caption.class.clone(),
            model: caption.model.clone(),
            stream: stream.to_owned(),
            made_at: unix_seconds(caption.made_at),
        }),
        Message::Frame(frame) => Item::Frame(proto::Frame {
            time: start,
            number: frame.number,
            width: frame.picture.size().width,
            height: frame.picture.size().height,
            gaze: frame.gaze.as_deref().unwrap_or_default().iter().map(gaze).collect(),
            map: None,
        }),
        Message::Gaze(sample) => Item::Gaze(gaze(sample)),
        Message::Audio(chunk) => {
            Item::Audio(proto::Audio { time: start, rate: chunk.rate, samples: chunk.samples.to_vec() })
        }
        Message::Event(event) => Item::Event(proto::Event {
            start,
            end: event.end.seconds(),
            kind: event.kind.to_string(),
            x: event.centre.map(|[x, _]| x),
            y: event.centre.map(|[_, y]| y),
        }),
        Message::Word(word) => Item::Word(proto::SpokenWord {
            start,
            end: word.end.seconds(),
            text: word.text.clone(),
            speaker: word.speaker.clone(),
        }),
        Message::Window(window) => Item::Window(proto::Window {
            start,
            end: window.end.seconds(),
            frames: window.frames.iter().map(|frame| frame.number).collect(),
        }),
        Message::Record(record) => {
            Item::Record(proto::Record { start, end: record.end.seconds(), json: record.json() })
        }
        Message::Line(..) => unreachable!("no stream of a graph has lines"),
    }
}

pub fn map(attention: &Attention) -> Result<proto::Map> {
    let mut values = vec![0.0; attention.size.area()];
    Cpu.attention(&[attention], &mut values)?;
    let values = values.into_iter().flat_map(f32::to_le_bytes).collect();
    Ok(proto::Map { width: attention.size.width, height: attention.size.height, values })
}

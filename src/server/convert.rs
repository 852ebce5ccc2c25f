//! Converts the engine's messages to those of the gRPC API.

use std::sync::Arc;
use std::time::SystemTime;

use scanpath_engine::data::{Attention, Event, Frame, Gaze, Message, Signal};
use scanpath_engine::error::Result;
use scanpath_models::compute::{Compute, Cpu};

use super::proto;
use super::proto::subscribe_response::Item;

pub fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn gaze(sample: &Gaze) -> proto::Gaze {
    proto::Gaze {
        time: sample.time.seconds(),
        x: sample.fractions().map(|[x, _]| x),
        y: sample.fractions().map(|[_, y]| y),
        pupil: sample.pupil,
        kind: sample.movement.map(|movement| movement.name().to_owned()).unwrap_or_default(),
        label: sample.label().as_deref().map(Into::into),
        viewer: sample.viewer().as_deref().map(Into::into),
    }
}

fn signal(sample: &Signal) -> proto::Signal {
    proto::Signal {
        time: sample.time.seconds(),
        channels: sample.channels.to_vec(),
        values: sample.values.to_vec(),
    }
}

fn event(event: &Event) -> proto::Event {
    let (x, y) = event.centre.map(|[x, y]| (x, y)).unzip();
    let measures = event.measures.as_deref().copied().unwrap_or_default();
    proto::Event {
        pupil: measures.pupil,
        amplitude: measures.amplitude,
        peak_speed: measures.peak_speed,
        direction: measures.direction,
        start: event.start.seconds(),
        end: event.end.seconds(),
        kind: event.kind.to_string(),
        x,
        y,
        label: event.label.as_ref().and_then(|label| label.text.as_deref()).map(Into::into),
        probability: event.label.as_ref().and_then(|label| label.probability),
        by: event.label.as_ref().and_then(|label| label.by).map(|by| by.name().to_owned()),
    }
}

fn frame(frame: &Frame) -> proto::Frame {
    let time = frame.time.seconds();
    let number = frame.number;
    let size = frame.picture.size();
    let gaze = frame.gaze().map(gaze).collect();
    let mut sent =
        proto::Frame { time, number, width: size.width, height: size.height, gaze, ..Default::default() };
    for attachment in &frame.attachments {
        let Some(stream) = attachment.stream.as_deref().map(str::to_owned) else { continue };
        let messages = attachment.messages.iter().cloned();
        match attachment.input {
            "signals" => {
                let samples = messages.flat_map(Signal::try_from).map(|sample| signal(&sample)).collect();
                sent.signals.insert(stream, proto::Signals { samples });
            }
            "events" => {
                let events = messages.flat_map(Event::try_from).map(|one| event(&one)).collect();
                sent.events.insert(stream, proto::Events { events });
            }
            _ => {
                let number = messages.flat_map(Arc::<Frame>::try_from).map(|view| view.number).next();
                sent.views.insert(stream, proto::View { number });
            }
        }
    }
    sent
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
            by: caption.by.name().to_owned(),
            stream: stream.to_owned(),
            made_at: unix_seconds(caption.made_at),
            looks: Vec::from_iter(caption.looks.iter().map(|look| proto::Look {
                start: look.start.seconds(),
                end: look.end.seconds(),
                label: look.label.clone(),
            })),
        }),
        Message::Frame(shown) => Item::Frame(frame(shown)),
        Message::Gaze(sample) => Item::Gaze(gaze(sample)),
        Message::Audio(chunk) => {
            Item::Audio(proto::Audio { time: start, rate: chunk.rate, samples: chunk.samples.to_vec() })
        }
        Message::Event(one) => Item::Event(event(one)),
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
        Message::Signal(sample) => Item::Signal(signal(sample)),
        Message::Notice(notice) => Item::Notice(proto::Notice {
            seq,
            time: start,
            level: notice.level.name().to_owned(),
            code: notice.code.to_string(),
            node: notice.node.clone(),
            text: notice.text.clone(),
            count: notice.count,
        }),
        other => {
            Item::Record(proto::Record { start, end: other.end().seconds(), json: other.untimed_json() })
        }
    }
}

pub fn map(attention: &Attention) -> Result<proto::Map> {
    let mut values = vec![0.0; attention.size.area()];
    Cpu.attention(&[attention], &mut values)?;
    let values = values.into_iter().flat_map(f32::to_le_bytes).collect();
    Ok(proto::Map { width: attention.size.width, height: attention.size.height, values })
}

//! The sources' streams, as a run log holds them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Context;
use super::audio::Chunks;
use super::scene::Scene;
use super::source::{Listed, Located};
use crate::data::{Audio, Coded, Frame, Gaze, Kind, Message, Orientation, Rect, Size, Time, Word};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::Result;
use crate::formats::log::{Channel, Log, Records, proto};
use crate::media::{PacketDecoder, Pulled};

fn first_frame(log: &Log) -> Result<Option<proto::Frame>> {
    let Some(channel) = log.channel(Kind::Frames, "video") else { return Ok(None) };
    log.records(channel)?.next().transpose()
}

/// Whether the log's frames were cropped before they were logged.
pub fn is_cropped(log: &Log) -> Result<bool> {
    Ok(first_frame(log)?.is_some_and(|frame| !frame.corner.is_empty()))
}

/// The logged gaze: a stream of its own, or else what the frames carry.
pub fn gaze(located: &Located, name: &str, context: &Context) -> Result<Option<Behaviour>> {
    let Some(log) = context.log.as_ref().filter(|_| !matches!(located, Located::Input(_))) else {
        return Ok(None);
    };
    if let Located::Log(_, channel) = located {
        let crop = first_frame(log)?.and_then(|frame| {
            Some(Rect {
                x: *frame.corner.first()?,
                y: *frame.corner.get(1)?,
                size: Size::new(frame.width, frame.height),
            })
        });
        let sample =
            move |record: proto::Gaze| crop.into_iter().fold(Gaze::from(record), Gaze::within).into();
        return Ok(Some(Behaviour::source(Listed(
            log.records(channel)?.map(move |record| record.map(sample)),
        ))));
    }
    let Some(channel) = log.channel(Kind::Frames, name) else { return Ok(None) };
    if !log.records::<proto::Frame>(channel)?.any(|frame| frame.is_ok_and(|frame| !frame.gaze.is_empty())) {
        return Ok(None);
    }
    let samples = log.records::<proto::Frame>(channel)?.flat_map(|frame| match frame {
        Ok(frame) => frame.gaze.into_iter().map(|record| Ok(Gaze::from(record).into())).collect(),
        Err(error) => vec![Err(error)],
    });
    Ok(Some(Behaviour::source(Listed(samples))))
}

pub fn words(log: &Log, channel: &Channel) -> Result<Behaviour> {
    Ok(Behaviour::source(Listed(
        log.records::<proto::Word>(channel)?.map(|record| Ok(Message::from(Word::from(record?)))),
    )))
}

impl Chunks for Records<proto::Audio> {
    fn pull(&mut self, _: &mut Output) -> Result<Pulled<Audio>> {
        Ok(self.next().transpose()?.map_or(Pulled::End, |record| Pulled::Item(record.into())))
    }
}

pub fn frames(log: &Log, channel: &Channel, context: &mut Context) -> Result<Behaviour> {
    if let Some(first) = log.records::<proto::Frame>(channel)?.next().transpose()? {
        context.offer_scene(Scene {
            size: Some(Size::new(first.width, first.height)),
            tracker_origin: None,
            parts: Vec::new(),
            file_origin: Time::ZERO,
        });
    }
    Ok(Behaviour::source(Frames {
        records: log.records(channel)?,
        next: None,
        decoder: None,
        waiting: VecDeque::new(),
        depth: 8,
        is_draining: false,
        decoded: 0,
        start: context.start.clone(),
        shown_until: Time::MIN,
    }))
}

struct Frames {
    records: Records<proto::Frame>,
    /// A frame that needs a new decoder, and waits for the old one to finish.
    next: Option<proto::Frame>,
    decoder: Option<PacketDecoder>,
    /// Frames whose packets are in the decoder.
    waiting: VecDeque<(proto::Frame, Coded)>,
    /// How many of those it takes for the decoder to give one back.
    depth: usize,
    is_draining: bool,
    /// How many pictures the decoder has given.
    decoded: u64,
    start: super::live::Start,
    shown_until: Time,
}

const UNDECODED: &str = "frames of the log that could not be decoded";

impl Frames {
    /// Gives the decoder one more frame's packets, and says whether there is anything left to do.
    fn feed(&mut self, out: &mut Output) -> Result<bool> {
        let record = self.next.take().map(Ok).or_else(|| self.records.next()).transpose()?;
        if let Some(decoder) = self.decoder.as_ref().filter(|_| {
            record.as_ref().is_none_or(|record| record.packets.iter().any(|packet| packet.restarts))
        }) {
            decoder.end();
            (self.next, self.is_draining) = (record, true);
            return Ok(true);
        }
        let Some(mut record) = record else { return Ok(false) };
        let packets = record.take_packets();
        if self.decoder.is_none() {
            self.decoder =
                packets.first().filter(|first| first.restarts).map(PacketDecoder::new).transpose()?;
        }
        match &self.decoder {
            Some(decoder) => {
                packets.iter().try_for_each(|packet| decoder.push(packet))?;
                let coded = Coded { packets, pts: record.pts, ordinal: record.ordinal };
                self.waiting.push_back((record, coded));
            }
            None => out.count_dropped(1, UNDECODED),
        }
        Ok(true)
    }
}

impl Source for Frames {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        let Some(decoder) =
            self.decoder.as_mut().filter(|_| self.is_draining || self.waiting.len() >= self.depth)
        else {
            if self.feed(out)? {
                return Ok(Flow::More);
            }
            self.start.last_frame(self.shown_until);
            return Ok(Flow::Ended);
        };
        let first = self.waiting.front().map(|(record, _)| record);
        let orientation = first.map(|record| Orientation {
            mirror_x: record.mirror_x,
            mirror_y: record.mirror_y,
            transpose: record.transpose,
        });
        match decoder.pull(orientation.unwrap_or_default(), first.and_then(proto::Frame::own_colour))? {
            // A picture that matches no frame is one that the logged run left out.
            Pulled::Item((pts, picture)) => {
                self.decoded += 1;
                let is_it = |record: &proto::Frame| {
                    record.ordinal.map_or(record.pts == pts, |ordinal| ordinal == self.decoded - 1)
                };
                if let Some(index) = self.waiting.iter().position(|(record, _)| is_it(record)) {
                    out.count_dropped(self.waiting.drain(..index).count(), UNDECODED);
                    let (record, coded) = self.waiting.pop_front().expect("it has just been found");
                    let (time, end) = record.span();
                    self.shown_until = end;
                    let coded = record.colour.is_empty().then(|| Arc::new(coded));
                    out.emit(Frame { coded, ..Frame::new(record.number, time, end, picture) });
                }
            }
            Pulled::Idle if self.is_draining => {}
            Pulled::Idle => {
                self.depth = (self.depth + 1).min(64);
                self.feed(out)?;
            }
            Pulled::End => {
                out.count_dropped(self.waiting.drain(..).count(), UNDECODED);
                (self.decoder, self.is_draining, self.decoded) = (None, false, 0);
            }
        }
        Ok(Flow::More)
    }
}

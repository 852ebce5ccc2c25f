//! A decoder at some position in a video, which decodes forward from there to the requested picture.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

use super::decoder::{Decoder, all_of_time};
use crate::media::demux::{Group, Location, Packet, serial_on};
use crate::media::input::Input;

/// A picture that has not come this many packets after its own is lost.
const LONGEST_DELAY: usize = 100;

pub struct Cursor {
    pub decoder: Decoder,
    /// The serial number of the packet that decoding began with. `next` is that of the next packet to read.
    began: u64,
    pub next: u64,
    /// The group of the last packet that was read.
    group: Arc<Group>,
    /// The packets whose pictures are still in the decoder.
    pending: BTreeSet<u64>,
    last_read: Option<Time>,
    /// The shortest step so far from one picture that was read to the next.
    least_step: Option<Duration>,
}

impl Cursor {
    pub fn new(input: &Input, start: &Arc<Group>) -> Result<Self> {
        let mut cursor = Self {
            decoder: Decoder::new(input, &start.first)?,
            began: 0,
            next: 0,
            group: start.clone(),
            pending: BTreeSet::new(),
            last_read: None,
            least_step: None,
        };
        cursor.begin_at(start);
        Ok(cursor)
    }

    fn begin_at(&mut self, start: &Arc<Group>) {
        self.began = start.first.serial;
        self.next = start.first.serial;
        self.group = start.clone();
        self.pending.clear();
        for packet in &start.headers {
            self.decoder.push(packet, &all_of_time());
        }
    }

    /// Whether decoding forward reaches `wanted`, and at least as soon as restarting at its key frame.
    pub fn can_go_on_to(&self, wanted: &Location) -> bool {
        let serial = wanted.packet.serial;
        let start = wanted.start.first.serial;
        let is_ahead = !self.decoder.has_ended && (start..=serial).contains(&self.next);
        self.began <= start && (is_ahead || self.pending.contains(&serial))
    }

    /// Whether `wanted` is shown after the last picture that was read through this cursor.
    pub fn is_behind(&self, wanted: &Location) -> bool {
        match self.last_read.zip(wanted.packet.shown_at()) {
            Some((last, time)) => last < time,
            None => self.next <= wanted.packet.serial,
        }
    }

    fn next_packet(&mut self) -> Option<Packet> {
        if self.group.packet(self.next).is_none() {
            self.group = self.group.next()?;
        }
        let packet = self.group.packet(self.next)?;
        self.next += 1;
        Some(packet)
    }

    /// Pictures that are shown before this time are unlikely to be asked for. A decoder gives a picture only
    /// after some later packets, and leaving out one that is wanted next would mean starting anew.
    fn unwanted_before(&mut self, wanted: Time) -> Time {
        if let Some(last) = self.last_read.replace(wanted).filter(|&last| last < wanted) {
            let step = wanted.since(last);
            self.least_step = Some(self.least_step.map_or(step, |least| least.min(step)));
        }
        wanted + self.least_step.unwrap_or_default() / 2
    }

    /// Decodes up to `wanted`. Returns `None` if the decoder gives no picture for that packet.
    pub fn read(&mut self, wanted: &Location) -> Option<gst::Sample> {
        if !self.can_go_on_to(wanted) {
            self.decoder.reset();
            self.begin_at(&wanted.start);
        }
        let serial = wanted.packet.serial;
        let unwanted_before = wanted.packet.shown_at().map(|time| self.unwanted_before(time));
        let segment = all_of_time();
        let mut delay = 0;
        loop {
            while let Some(picture) = self.decoder.pull() {
                let found = serial_on(&picture).filter(|found| self.pending.remove(found));
                if found == Some(serial) {
                    return Some(picture);
                }
            }
            if self.decoder.has_ended || self.decoder.error().is_some() || delay > LONGEST_DELAY {
                self.pending.remove(&serial);
                return None;
            }
            let Some(packet) = self.next_packet() else {
                self.decoder.end();
                continue;
            };
            if packet.serial == serial || !packet.is_disposable() || packet.shown_at() >= unwanted_before {
                self.decoder.push(&packet, &segment);
                self.pending.insert(packet.serial);
                delay += usize::from(packet.serial > serial);
            }
        }
    }
}

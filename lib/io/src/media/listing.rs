//! Lists the pictures of a video in presentation order: from the packets if possible, and else by decoding.

use std::collections::VecDeque;
use std::sync::Arc;

use gstreamer as gst;
use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::Result;

use super::decode::{InOrder, OnDemand, Shown};
use super::demux::{Demuxer, Group, Grouper, Location, Packet, shown_without_decoding};
use super::input::Input;
use super::pipeline::tap::PacketTap;

pub enum Listed {
    /// A picture that has not been decoded, with its time in the input and the size that it will have.
    Compressed(Time, Location, Size),
    Decoded(Shown),
}

pub struct Listing {
    pub demuxer: Demuxer,
    pub decoders: OnDemand,
    /// Copies the packets that the decoder gets, if a run log wants them.
    pub tap: Option<PacketTap>,
    grouper: Grouper,
    /// The group whose pictures are being given, the one before it, and the one after it.
    group: Option<Arc<Group>>,
    previous: Option<Arc<Group>>,
    next: Option<Arc<Group>>,
    /// What is left of the group: pictures to give, or else packets to decode.
    compressed: VecDeque<Listed>,
    undecoded: VecDeque<Packet>,
    in_order: Option<InOrder>,
    /// The caps of the last packet that was decoded to learn its size, and that size.
    format: Option<(gst::Caps, Size)>,
}

impl Listing {
    pub fn open(input: &Input, with_packets: bool) -> Result<Self> {
        let mut listing = Self {
            demuxer: Demuxer::open(input)?,
            decoders: OnDemand::new(input),
            tap: with_packets.then(PacketTap::default),
            grouper: Grouper::default(),
            group: None,
            previous: None,
            next: None,
            compressed: VecDeque::new(),
            undecoded: VecDeque::new(),
            in_order: None,
            format: None,
        };
        listing.next = listing.read_group();
        Ok(listing)
    }

    /// Reads the next whole group, which takes reading the first packet of the group after it.
    fn read_group(&mut self) -> Option<Arc<Group>> {
        for packet in self.demuxer.by_ref() {
            if self.grouper.add(&packet) && self.grouper.previous.is_some() {
                return self.grouper.previous.clone();
            }
        }
        self.grouper.current.take()
    }

    /// The pictures of `group`, unless it must be decoded to know them.
    fn list(&mut self, group: &Arc<Group>) -> Result<Option<VecDeque<Listed>>> {
        if self.tap.is_some() {
            return Ok(None);
        }
        let count_listed = |span| self.demuxer.ledger().count_in(span);
        let shown =
            shown_without_decoding(group, self.previous.as_deref(), self.next.as_deref(), count_listed);
        let Some(shown) = shown else { return Ok(None) };
        let mut listed = VecDeque::new();
        for (time, packet) in shown {
            let location = Location::new(packet, group, self.previous.as_ref());
            let Some(size) = self.size_of(&location)? else { return Ok(None) };
            listed.push_back(Listed::Compressed(time, location, size));
        }
        Ok(Some(listed))
    }

    /// The size of the picture at `location`. A picture is decoded for this only when the caps change.
    fn size_of(&mut self, location: &Location) -> Result<Option<Size>> {
        let caps = &location.packet.caps;
        if self.format.as_ref().is_none_or(|(known, _)| known != caps) {
            self.format = self.decoders.try_decoding(location)?.map(|size| (caps.clone(), size));
        }
        Ok(self.format.as_ref().map(|(_, size)| *size))
    }

    /// Moves on to the next group. Returns `false` at the end of the video.
    fn begin_next_group(&mut self) -> Result<bool> {
        let Some(group) = self.next.take() else { return Ok(false) };
        self.previous = self.group.replace(group.clone());
        self.next = self.read_group();
        if let Some(listed) = self.list(&group)? {
            self.compressed = listed;
            self.end_decoding();
            return Ok(true);
        }
        self.undecoded = group.packets().into();
        if self.in_order.is_none() {
            self.in_order = Some(InOrder::new(&self.demuxer.track.input, &group, self.previous.as_deref())?);
        }
        Ok(true)
    }

    fn end_decoding(&mut self) {
        if let Some(in_order) = &mut self.in_order {
            in_order.end();
        }
    }

    /// Gives the decoder what it needs, until it has a picture, has ended or needs the next group.
    fn next_decoded(&mut self) -> Result<Option<Shown>> {
        let (Some(in_order), Some(group)) = (&mut self.in_order, &self.group) else { return Ok(None) };
        loop {
            if let Some(shown) = in_order.pull()? {
                return Ok(Some(shown));
            }
            let mut seen = self.demuxer.track.decoding.seen();
            seen.damage += in_order.decoder.take_damage();
            let error = in_order.decoder.error();
            if error.is_some() {
                seen.error = error;
                self.next = None;
                self.undecoded.clear();
            } else if !in_order.decoder.has_ended {
                drop(seen);
                let Some(packet) = self.undecoded.pop_front() else { return Ok(None) };
                if let Some(tap) = self.tap.as_ref().filter(|_| !packet.is_raw()) {
                    tap.add(&packet.buffer, Some(packet.caps.clone()));
                }
                in_order.push(packet, group, self.previous.as_ref());
                continue;
            }
            self.in_order = None;
            return Ok(None);
        }
    }

    pub fn next_picture(&mut self) -> Result<Option<Listed>> {
        loop {
            if let Some(shown) = self.next_decoded()? {
                return Ok(Some(Listed::Decoded(shown)));
            }
            if let Some(listed) = self.compressed.pop_front() {
                return Ok(Some(listed));
            }
            if !self.begin_next_group()? {
                if self.in_order.is_none() {
                    return Ok(None);
                }
                self.end_decoding();
            }
        }
    }

    /// Seeks to the last key frame at or before `time`. Returns `false` unless decoding can begin there.
    pub fn seek(&mut self, time: Time) -> bool {
        if !self.demuxer.seek(time) {
            return false;
        }
        self.grouper.break_off();
        self.group = None;
        self.compressed.clear();
        self.undecoded.clear();
        self.in_order = None;
        self.tap = self.tap.as_ref().map(|_| PacketTap::default());
        self.next = self.read_group();
        // In a transport stream, a seek can land in the middle of the group before.
        if self.next.as_ref().is_some_and(|group| !group.first.is_entry) {
            self.next = self.read_group();
        }
        self.next.as_ref().is_some_and(|group| group.first.is_entry)
    }
}

//! Decodes every packet in turn, to find out which pictures they hold.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use gstreamer as gst;
use scanpath_engine::data::{Colour, Orientation, Picture, Pixels, Time};
use scanpath_engine::error::Result;

use super::decoder::{Decoder, is_corrupt};
use super::on_demand::OnDemand;
use crate::media::containers::marks::Mark;
use crate::media::demux::{Group, Location, Packet, serial_on};
use crate::media::input::Input;
use crate::media::pixels::decoded_pixels;

/// A picture that has not come after this many later packets is not expected any more.
const MOST_PENDING: usize = 100;

/// A picture that the decoder has given.
pub struct Shown {
    pub sample: gst::Sample,
    /// Where it can be decoded again, unless it is damaged or was never compressed.
    location: Option<Location>,
}

impl Shown {
    pub fn is_corrupt(&self) -> bool {
        is_corrupt(&self.sample)
    }

    /// Makes a picture that has the decoded pixels and, if it can be decoded again, its packets to fall back
    /// on while it waits. See [`OnDemand::pixels`].
    pub fn picture(
        self,
        input: &Input,
        decoders: &OnDemand,
        time: Time,
        orientation: Orientation,
        colour: Option<Colour>,
    ) -> Result<Picture> {
        let mut pixels = decoded_pixels(&self.sample, input)?;
        pixels.colour = colour;
        let compressed = self.location.map(|location| decoders.pixels(location, pixels.size(), time, colour));
        let picture = Picture::new(pixels, orientation);
        Ok(match compressed {
            Some(compressed) => picture.backed_by(compressed),
            None => picture,
        })
    }
}

pub struct InOrder {
    input: Input,
    pub decoder: Decoder,
    /// The packets not yet given to the decoder. One with no location is raw, or is only there for others to
    /// refer to.
    queue: VecDeque<(Packet, Option<Location>)>,
    /// Whether the last packet has been pushed.
    is_ending: bool,
    /// Whether the decoder has failed for good.
    has_failed: bool,
    /// The packets whose pictures have not come yet, by their serial numbers.
    pending: BTreeMap<u64, Location>,
    /// The last packet with a location that the decoder was given.
    last_fed: Option<Location>,
    /// The pictures of earlier packets are not given out.
    first_wanted: u64,
    /// The serial number from which on no packet has been damaged.
    undamaged_since: u64,
    /// After a change of decoder, only pictures that are pending are new.
    has_restarted: bool,
}

impl InOrder {
    /// Starts decoding at `group`. The `previous` group is decoded first, since `group` may refer to it.
    pub fn new(input: &Input, group: &Group, previous: Option<&Group>) -> Result<Self> {
        let start = previous.unwrap_or(group);
        let earlier = start.headers.iter().cloned().chain(previous.map(Group::packets).unwrap_or_default());
        Ok(Self {
            input: input.clone(),
            decoder: Decoder::new(input, &start.first)?,
            queue: earlier.map(|packet| (packet, None)).collect(),
            is_ending: false,
            has_failed: false,
            pending: BTreeMap::new(),
            last_fed: None,
            first_wanted: group.first.serial,
            undamaged_since: start.first.serial,
            has_restarted: false,
        })
    }

    pub fn push(&mut self, packet: Packet, group: &Arc<Group>, previous: Option<&Arc<Group>>) {
        if self.has_failed {
            return;
        }
        let location = (!packet.is_raw()).then(|| Location::new(packet.clone(), group, previous));
        self.queue.push_back((packet, location));
    }

    /// After this, [`Self::pull`] gives all that is left.
    pub fn end(&mut self) {
        self.is_ending = true;
    }

    /// Gives the decoder one more packet, or the end of the stream. Returns whether there was anything to
    /// give.
    fn feed(&mut self) -> Result<bool> {
        if self.decoder.gives_way_to_software() {
            return self.restart();
        }
        self.has_failed = self.decoder.error().is_some();
        if self.decoder.has_ended || self.has_failed {
            return Ok(false);
        }
        let Some((packet, location)) = self.queue.pop_front() else {
            if self.is_ending {
                self.decoder.end();
            }
            return Ok(self.is_ending);
        };
        self.decoder.push(&packet, &packet.segment);
        if packet.is_damaged {
            self.undamaged_since = packet.serial + 1;
        }
        if let Some(location) = location {
            self.pending.insert(packet.serial, location.clone());
            self.last_fed = Some(location);
        }
        if self.pending.len() > MOST_PENDING {
            self.pending.pop_first();
        }
        Ok(true)
    }

    /// The next picture. `None` if the decoder needs more packets, has ended or has failed.
    pub fn pull(&mut self) -> Result<Option<Shown>> {
        loop {
            let Some(sample) = self.decoder.pull() else {
                if self.feed()? {
                    continue;
                }
                return Ok(None);
            };
            let serial = serial_on(&sample);
            let location = serial.and_then(|serial| self.pending.remove(&serial));
            let is_old = serial.is_some_and(|serial| serial < self.first_wanted);
            let is_hidden = sample.buffer().and_then(Mark::on) == Some(Mark::Hidden);
            if is_old || is_hidden || (self.has_restarted && location.is_none()) {
                continue;
            }
            let can_be_repeated = |location: &Location| {
                location.start.first.is_entry
                    && location.start.first.serial >= self.undamaged_since
                    && !is_corrupt(&sample)
            };
            return Ok(Some(Shown { location: location.filter(can_be_repeated), sample }));
        }
    }

    /// Starts a new decoder, and queues the packets whose pictures the old one had not given, with all that
    /// those depend on. Returns `false` if it has had no packet.
    fn restart(&mut self) -> Result<bool> {
        let queued = self.queue.iter().find_map(|(_, location)| location.as_ref());
        let Some(earliest) = self.pending.values().next().or(self.last_fed.as_ref()).or(queued) else {
            return Ok(false);
        };
        let start = earliest.start.clone();
        let resumed = self.last_fed.as_ref().map_or(earliest.packet.serial, |last| last.packet.serial + 1);
        self.decoder = Decoder::new(&self.input, &start.first)?;
        self.has_restarted = true;
        let groups = std::iter::successors(Some(start.clone()), |group| group.next());
        let packets = groups.flat_map(|group| group.packets()).take_while(|packet| packet.serial < resumed);
        let again = start.headers.iter().cloned().chain(packets).map(|packet| (packet, None));
        self.queue.retain(|(_, location)| location.is_some());
        self.queue = again.chain(self.queue.drain(..)).collect();
        Ok(true)
    }
}

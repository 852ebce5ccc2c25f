//! Groups of pictures: the packets from one key frame to the next.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use scanpath_engine::locks::lock;

use super::packet::Packet;
use crate::media::containers::marks::Mark;

/// A longer group is cut, so that a video with few key frames does not fill the memory.
const MOST_PACKETS: usize = 20_000;
const MOST_BYTES: usize = 64 << 20;
const MOST_HEADERS: usize = 8;

pub struct Group {
    /// Decoding can begin with this packet, unless the group is the rest of one that was cut or has lost its
    /// start.
    pub first: Packet,
    /// Earlier packets with parameter sets that a decoder needs before it can begin here.
    pub headers: Vec<Packet>,
    packets: Mutex<Vec<Packet>>,
    /// The link is weak, so that a frame which is kept for long does not keep the rest of the video in
    /// memory.
    next: OnceLock<Weak<Group>>,
}

impl Group {
    pub fn packets(&self) -> Vec<Packet> {
        lock(&self.packets).clone()
    }

    pub fn packet(&self, serial: u64) -> Option<Packet> {
        lock(&self.packets).get(serial.checked_sub(self.first.serial)? as usize).cloned()
    }

    pub fn next(&self) -> Option<Arc<Self>> {
        self.next.get()?.upgrade()
    }

    /// Whether its pictures can be decoded again at any time, with the same result.
    pub fn is_sound(&self) -> bool {
        self.first.is_entry && lock(&self.packets).iter().all(|packet| !packet.is_damaged)
    }

    /// Whether `packet`, which is in this group, may refer to the previous group, as in an open GOP.
    pub fn leans_back(&self, packet: &Packet) -> bool {
        if packet.serial == self.first.serial || self.first.nal.is_some_and(|nal| nal.is_idr) {
            return false;
        }
        match (packet.mark, packet.buffer.pts(), self.first.buffer.pts()) {
            (Some(Mark::Place { .. }), ..) => true,
            (_, Some(own), Some(first)) => own < first,
            _ => true,
        }
    }
}

/// A packet, with all that it takes to decode its picture.
#[derive(Clone)]
pub struct Location {
    pub packet: Packet,
    /// Where decoding begins: its own group, or the one before.
    pub start: Arc<Group>,
    pub group: Arc<Group>,
}

impl Location {
    pub fn new(packet: Packet, group: &Arc<Group>, previous: Option<&Arc<Group>>) -> Self {
        let start = previous.filter(|_| group.leans_back(&packet)).unwrap_or(group).clone();
        Self { packet, start, group: group.clone() }
    }
}

/// Sorts a stream's packets into groups.
#[derive(Default)]
pub struct Grouper {
    pub current: Option<Arc<Group>>,
    pub previous: Option<Arc<Group>>,
    /// The total size of the current group's packets.
    bytes: usize,
    headers: Vec<Packet>,
}

impl Grouper {
    /// Adds `packet`, and returns whether it begins a new group. Serial numbers must be consecutive.
    pub fn add(&mut self, packet: &Packet) -> bool {
        if packet.nal.is_some_and(|nal| nal.has_sequence_parameters) {
            self.headers.clear();
        }
        let has_room =
            |group: &&Arc<Group>| self.bytes < MOST_BYTES && lock(&group.packets).len() < MOST_PACKETS;
        let open = self.current.as_ref().filter(has_room).filter(|_| !packet.is_entry);
        let is_new = open.is_none();
        match open {
            Some(group) => lock(&group.packets).push(packet.clone()),
            None => self.begin_group(packet),
        }
        self.bytes += packet.buffer.size();
        // Other codecs may state their format only in their first packet.
        if packet.nal.map_or(packet.serial == 0 && !packet.is_raw(), |nal| nal.has_headers) {
            self.headers.truncate(MOST_HEADERS - 1);
            self.headers.push(packet.clone());
        }
        is_new
    }

    fn begin_group(&mut self, first: &Packet) {
        let group = Arc::new(Group {
            first: first.clone(),
            headers: self.headers.clone(),
            packets: Mutex::new(vec![first.clone()]),
            next: OnceLock::new(),
        });
        if let Some(current) = &self.current {
            current.next.get_or_init(|| Arc::downgrade(&group));
        }
        self.previous = self.current.replace(group);
        self.bytes = 0;
    }

    /// Forgets the groups so far, since the packets after a seek do not continue them.
    pub fn break_off(&mut self) {
        self.current = None;
        self.previous = None;
    }
}

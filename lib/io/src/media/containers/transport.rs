//! Reads the program clock references (PCRs) of an MPEG transport stream. GStreamer's demuxer takes any PCR
//! jump of over half a second for a splice, and closes the gap. Given smooth PCRs, it keeps the timestamps.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

const SYNC: u8 = 0x47;
const PACKET: usize = 188;
/// Timestamps count 90,000 ticks a second, in 33 bits.
const SECOND: u64 = 90_000;
const WRAP: u64 = 1 << 33;

#[derive(Default)]
pub struct ClockReferences {
    /// Whether the PCR jumps, or the packets are damaged.
    pub is_irregular: bool,
    /// Whether the PCR goes back and stays there, as in files that have been joined.
    pub has_restarts: bool,
    /// Whether the first PCR is well after the first PTS, so that the demuxer cannot time what came before.
    pub begins_late: bool,
    /// The PID that carries the PCRs. `offsets` has the file offset of each PCR.
    pcr_pid: Option<u16>,
    offsets: Vec<u64>,
    first_stamp: Option<u64>,
    /// Next to a gap, a frame's DTS may be long before its PTS, and the demuxer then distrusts the PTS. These
    /// are the file offsets of such DTS fields, each with the bytes that set it to the PTS.
    dts_patches: Vec<(u64, Vec<u8>)>,
    /// The last PCR. `trusted` is the last one that followed the PCR before it without a jump.
    previous: Option<u64>,
    trusted: Option<u64>,
}

fn ticks_between(earlier: u64, later: u64) -> u64 {
    (later + WRAP - earlier) % WRAP
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// If a video or audio PES packet begins in `packet`: the offset of its timestamps, and their number (1 for a
/// PTS, 2 for a PTS and a DTS).
fn stamps_in(packet: &[u8]) -> Option<(usize, u8)> {
    let start = if packet[3] & 0x20 == 0 { 4 } else { 5 + usize::from(packet[4]) };
    let header = packet.get(start..start + 19).filter(|_| packet[1] & 0x40 != 0)?;
    let [0, 0, 1, 0xbd | 0xc0..=0xef, _, _, _, flags @ 0x80..=0xff, ..] = header else { return None };
    Some((start + 9, (flags >> 6) - 1))
}

fn stamp_at(packet: &[u8], place: usize) -> u64 {
    let bits = big_endian(&packet[place..place + 5]);
    (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7fff) << 15 | bits >> 1 & 0x7fff
}

impl ClockReferences {
    fn see(&mut self, packet: &[u8], offset: u64) {
        let earlier_stamp = self.first_stamp;
        if let Some((place, count)) = stamps_in(packet) {
            let shown = stamp_at(packet, place);
            self.first_stamp.get_or_insert(shown);
            if count == 2 && ticks_between(stamp_at(packet, place + 5), shown) > 4 * SECOND {
                let bytes = [&[packet[place] & 0x1f], &packet[place + 1..place + 5]].concat();
                self.dts_patches.push((offset + place as u64 + 5, bytes));
            }
        }
        let stream = big_endian(&packet[1..3]) as u16 & 0x1fff;
        let has_reference = packet[3] & 0x20 != 0 && packet[4] >= 7 && packet[5] & 0x10 != 0;
        if !has_reference || *self.pcr_pid.get_or_insert(stream) != stream {
            return;
        }
        self.offsets.push(offset + 6);
        let reference = big_endian(&packet[6..12]) >> 15;
        match self.previous.replace(reference) {
            Some(previous) if ticks_between(previous, reference) <= SECOND / 2 => {
                let trusted = self.trusted.replace(reference);
                self.has_restarts |=
                    trusted.is_some_and(|trusted| ticks_between(trusted, reference) > WRAP / 2);
            }
            Some(_) => self.is_irregular = true,
            None => {
                let is_late = |stamp| (SECOND / 2..WRAP / 2).contains(&ticks_between(stamp, reference));
                self.begins_late = earlier_stamp.is_some_and(is_late);
            }
        }
    }

    /// File offsets, each with the bytes to put there. The patched PCRs say that hardly any time passes.
    pub fn corrections(&self) -> impl Iterator<Item = (u64, Vec<u8>)> {
        let start = self.first_stamp.unwrap_or_default().saturating_sub(10 * SECOND);
        let references = self.offsets.iter().map(move |&offset| {
            // A PCR is a 33-bit base, six reserved bits that are set, and an extension of 300 parts to a
            // tick.
            let parts = offset / PACKET as u64;
            let [_, _, bytes @ ..] =
                (((start + parts / 300) % WRAP) << 15 | 0x7e00 | (parts % 300)).to_be_bytes();
            (offset, bytes.to_vec())
        });
        references.chain(self.dts_patches.iter().cloned())
    }
}

/// `None` if `file` is no transport stream.
pub fn read_clock(file: &File) -> Option<ClockReferences> {
    let mut head = [0; 5 * (PACKET + 4)];
    file.read_exact_at(&mut head, 0).ok()?;
    // Camcorders put four bytes before each packet, and a capture may begin in the middle of one.
    let mut layouts =
        [PACKET, PACKET + 4].into_iter().flat_map(|stride| (0..stride).map(move |first| (first, stride)));
    let (first, stride) =
        layouts.find(|&(first, stride)| head[first..].iter().step_by(stride).all(|&byte| byte == SYNC))?;
    let mut file = BufReader::with_capacity(1 << 18, file);
    let mut packet = vec![0; stride];
    let mut clock = ClockReferences::default();
    let mut offset = first as u64;
    let mut is_in_step = true;
    file.seek_relative(first as i64).ok()?;
    while file.read_exact(&mut packet).is_ok() {
        is_in_step = packet[0] == SYNC && (is_in_step || file.fill_buf().ok()?.first() == Some(&SYNC));
        let mut length = stride;
        if is_in_step {
            clock.see(&packet[..PACKET], offset);
        } else {
            clock.is_irregular = true;
            length = packet[1..].iter().position(|&byte| byte == SYNC).map_or(stride, |index| index + 1);
            file.seek_relative(length as i64 - stride as i64).ok()?;
        }
        offset += length as u64;
    }
    Some(clock)
}

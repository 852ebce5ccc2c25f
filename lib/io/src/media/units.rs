//! What the units in a packet of H.264 or H.265 say of its picture, as MP4 and Matroska hold them.

use gstreamer as gst;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Codec {
    H264,
    /// Its pictures come in this many layers of frame rate, and refer only to their own and lower ones.
    H265 {
        layers: u8,
    },
}

/// How a stream's packets are made up.
#[derive(Clone, Copy)]
pub struct Framing {
    codec: Codec,
    /// Each unit follows its length in this many bytes.
    prefix: usize,
}

#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Units {
    /// It refers to no other picture.
    pub is_key: bool,
    /// Nothing after it refers to anything before it.
    pub is_idr: bool,
    pub is_reference: bool,
    /// It has parameter sets or an end mark, which outlast its group.
    pub is_lasting: bool,
    pictures: usize,
}

impl Framing {
    /// `None` for another codec, or a stream whose units are not told apart by their lengths.
    pub fn of(caps: &gst::StructureRef) -> Option<Self> {
        let header = caps.get::<gst::Buffer>("codec_data").ok()?;
        let header = header.map_readable().ok()?;
        let (codec, byte) = match caps.name().as_str() {
            "video/x-h264" => (Codec::H264, *header.get(4)?),
            "video/x-h265" => (Codec::H265 { layers: (header.get(21)? >> 3 & 7).max(1) }, header[21]),
            _ => return None,
        };
        Some(Self { codec, prefix: usize::from(byte & 3) + 1 })
    }

    /// Shows each unit to `see`. `None` unless they fill the packet exactly.
    pub fn split(self, mut packet: &[u8], mut see: impl FnMut(&[u8]) -> Option<()>) -> Option<()> {
        while !packet.is_empty() {
            let length =
                packet.split_off(..self.prefix)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            see(packet.split_off(..length).filter(|unit| !unit.is_empty())?)?;
        }
        Some(())
    }

    /// `None` unless the units add up to one picture of a usual kind.
    pub fn read(self, packet: &[u8]) -> Option<Units> {
        let mut units = Units::default();
        self.split(packet, |unit| match self.codec {
            Codec::H264 => units.add_h264(unit),
            Codec::H265 { layers } => units.add_h265(unit, layers),
        })?;
        (units.pictures == 1).then_some(units)
    }
}

impl Units {
    /// The kinds are those of the standard's table 7-1.
    fn add_h264(&mut self, unit: &[u8]) -> Option<()> {
        match unit[0] & 0x9f {
            kind @ (1 | 5) => {
                (self.is_key, self.is_idr) = (kind == 5, kind == 5);
                self.is_reference |= unit[0] & 0x60 != 0;
                // A slice that begins at macroblock 0 begins a picture.
                self.pictures += usize::from(unit.get(1)? >> 7);
            }
            6 | 9 | 12 => {}
            7 | 8 | 10 | 11 => self.is_lasting = true,
            _ => return None,
        }
        Some(())
    }

    /// The kinds are those of the standard's table 7-1, and 62 is Dolby Vision's.
    fn add_h265(&mut self, unit: &[u8], layers: u8) -> Option<()> {
        // The layer counts from 1. The bits above it would name a second view.
        let (kind, layer) = (unit[0] >> 1, *unit.get(1)?);
        (unit[0] & 1 == 0 && (1..=layers).contains(&layer)).then_some(())?;
        match kind {
            0..=9 | 19..=21 => {
                (self.is_key, self.is_idr) = (kind >= 19, kind == 19 || kind == 20);
                self.is_reference |= self.is_key || kind % 2 == 1 || layer < layers;
                self.pictures += usize::from(unit.get(2)? >> 7);
            }
            35 | 38..=40 | 62 => {}
            32..=34 | 36 | 37 => self.is_lasting = true,
            _ => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(codec: Codec, packet: &[u8]) -> Option<[bool; 4]> {
        let units = Framing { codec, prefix: 1 }.read(packet)?;
        Some([units.is_key, units.is_idr, units.is_reference, units.is_lasting])
    }

    #[test]
    fn a_packet_is_understood_only_if_it_holds_one_whole_picture() {
        let read = |packet: &[u8]| read(Codec::H264, packet);
        assert_eq!(read(&[1, 0x67, 2, 0x65, 0x88, 2, 0x65, 0x40]), Some([true; 4]));
        assert_eq!(read(&[1, 0x06, 2, 0x41, 0x9a]), Some([false, false, true, false]));
        assert_eq!(read(&[2, 0x01, 0x9e]), Some([false; 4]));
        for faulty in
            [&[3, 0x01, 0x9e][..], &[0], &[1, 0x06], &[2, 0x81, 0x9e], &[2, 0x01, 0x9e, 2, 0x01, 0x9e]]
        {
            assert_eq!(read(faulty), None, "{faulty:?}");
        }
    }

    #[test]
    fn in_h265_a_higher_layer_may_refer_to_any_picture_below_it() {
        let read = |layers, packet: &[u8]| read(Codec::H265 { layers }, packet);
        assert_eq!(read(1, &[3, 21 << 1, 1, 0x80]), Some([true, false, true, false]));
        assert_eq!(read(1, &[3, 0, 1, 0x80]), Some([false; 4]));
        assert_eq!(read(2, &[3, 0, 1, 0x80]), Some([false, false, true, false]));
        assert_eq!(read(2, &[3, 0, 2, 0x80]), Some([false; 4]));
        assert_eq!(read(1, &[3, 0, 2, 0x80]), None);
    }
}

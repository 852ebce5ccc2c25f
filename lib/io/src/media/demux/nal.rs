//! What the NAL units in a packet of H.264 or H.265 say of its picture.

use gstreamer as gst;
use memchr::memmem;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Codec {
    H264,
    /// Its pictures come in this many temporal layers, and refer only to their own and lower ones.
    H265 {
        layers: u8,
    },
}

/// The codec of a stream, and how NAL units are delimited in its packets.
#[derive(Clone, Copy)]
pub struct Framing {
    codec: Codec,
    /// In MP4 and Matroska, each unit follows its length in this many bytes. Elsewhere it follows a start
    /// code.
    pub length_bytes: Option<usize>,
}

#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct NalInfo {
    /// Some slice refers to another picture. That is so at the recovery points of intra refresh, which
    /// containers flag as key frames.
    pub is_predicted: bool,
    /// The picture is an IDR: nothing after it refers to anything before it.
    pub is_idr: bool,
    pub is_reference: bool,
    pub has_sequence_parameters: bool,
    /// The packet has parameter sets, or an end of sequence or of stream, which matter to later groups too.
    pub has_headers: bool,
    /// The packet has a NAL unit of a type whose effect is not known here.
    pub is_unusual: bool,
    pub pictures: usize,
}

impl Framing {
    /// `None` for another codec.
    pub fn of(caps: &gst::StructureRef) -> Option<Self> {
        let header = caps.get::<gst::Buffer>("codec_data").ok();
        let header = header.as_ref().and_then(|header| header.map_readable().ok());
        let byte = |index: usize| header.as_ref().and_then(|header| header.get(index).copied());
        let (codec, sizes) = match caps.name().as_str() {
            "video/x-h264" => (Codec::H264, byte(4)),
            "video/x-h265" => {
                (Codec::H265 { layers: byte(21).map_or(7, |bits| (bits >> 3 & 7).max(1)) }, byte(21))
            }
            _ => return None,
        };
        let has_start_codes = caps.get("stream-format") == Ok("byte-stream");
        let length_bytes = sizes.filter(|_| !has_start_codes).map(|bits| usize::from(bits & 3) + 1);
        Some(Self { codec, length_bytes })
    }

    /// `None` unless the units fill the packet exactly.
    pub fn split(self, mut packet: &[u8]) -> Option<Vec<&[u8]>> {
        let Some(length_bytes) = self.length_bytes else {
            let starts = Vec::from_iter(memmem::find_iter(packet, &[0, 0, 1]));
            let ends = starts.get(1..)?.iter().copied().chain([packet.len()]);
            return Some(starts.iter().zip(ends).map(|(start, end)| &packet[start + 3..end]).collect());
        };
        let mut units = Vec::new();
        while !packet.is_empty() {
            let length =
                packet.split_off(..length_bytes)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            units.push(packet.split_off(..length)?);
        }
        Some(units)
    }

    /// `None` if the packet is damaged.
    pub fn read(self, packet: &[u8]) -> Option<NalInfo> {
        let mut info = NalInfo::default();
        for unit in self.split(packet)? {
            // Zeros may pad a unit, but the standard allows no three in a row inside one.
            let unit = &unit[..=unit.iter().rposition(|&byte| byte != 0)?];
            if unit[0] & 0x80 != 0 || memmem::find(unit, &[0, 0, 0]).is_some() {
                return None;
            }
            match self.codec {
                Codec::H264 => info.add_h264(unit)?,
                Codec::H265 { layers } => info.add_h265(unit, layers)?,
            }
        }
        Some(info)
    }
}

/// The first two numbers of a slice's header, which are Exp-Golomb codes: its first macroblock and its type.
fn slice_header(bytes: &[u8]) -> Option<[u64; 2]> {
    let mut bits =
        (0..8).fold(0_u64, |bits, index| bits << 8 | u64::from(bytes.get(index).copied().unwrap_or(0)));
    let mut next = || {
        let length = 2 * bits.leading_zeros() + 1;
        let number = bits.checked_shr(64_u32.checked_sub(length)?)? - 1;
        bits = bits.checked_shl(length)?;
        Some(number)
    };
    Some([next()?, next()?])
}

impl NalInfo {
    /// The NAL unit types are in table 7-1 of H.264, and the slice types in its table 7-6.
    fn add_h264(&mut self, unit: &[u8]) -> Option<()> {
        match unit[0] & 0x1f {
            kind @ (1 | 5) => {
                let [first_macroblock, slice_type] = slice_header(&unit[1..])?;
                self.is_predicted |= !matches!(slice_type % 5, 2 | 4);
                self.is_idr = kind == 5;
                self.is_reference |= unit[0] & 0x60 != 0;
                self.pictures += usize::from(first_macroblock == 0);
            }
            6 | 9 | 12 => {}
            kind @ (7 | 8 | 10 | 11) => {
                self.has_headers = true;
                self.has_sequence_parameters |= kind == 7;
            }
            _ => self.is_unusual = true,
        }
        Some(())
    }

    /// The NAL unit types are in table 7-1 of H.265. Type 62 is Dolby Vision's.
    fn add_h265(&mut self, unit: &[u8], layers: u8) -> Option<()> {
        let kind = unit[0] >> 1;
        // This is the temporal layer, counted from 1. The bits above it would name a second view.
        let layer = *unit.get(1)?;
        self.is_unusual |= unit[0] & 1 != 0 || !(1..=layers).contains(&layer);
        match kind {
            0..=9 | 19..=21 => {
                self.is_predicted |= kind < 19;
                self.is_idr = kind == 19 || kind == 20;
                self.is_reference |= kind >= 19 || kind % 2 == 1 || layer < layers;
                self.pictures += usize::from(unit.get(2)? >> 7);
            }
            35 | 38..=40 | 62 => {}
            32..=34 | 36 | 37 => {
                self.has_headers = true;
                self.has_sequence_parameters |= kind == 33;
            }
            _ => self.is_unusual = true,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(codec: Codec, packet: &[u8]) -> Option<NalInfo> {
        Framing { codec, length_bytes: Some(1) }.read(packet)
    }

    const PICTURE: NalInfo = NalInfo {
        is_predicted: true,
        is_idr: false,
        is_reference: false,
        has_sequence_parameters: false,
        has_headers: false,
        is_unusual: false,
        pictures: 1,
    };
    const REFERENCE: NalInfo = NalInfo { is_reference: true, ..PICTURE };
    const INTRA: NalInfo = NalInfo { is_predicted: false, ..REFERENCE };

    #[test]
    fn h264_slices_tell_what_depends_on_what() {
        let with_headers =
            NalInfo { is_idr: true, has_headers: true, has_sequence_parameters: true, ..INTRA };
        for (packet, expected) in [
            (&[1, 0x67, 2, 0x65, 0x88, 2, 0x65, 0x4e][..], with_headers),
            (&[1, 0x06, 2, 0x41, 0x88], INTRA),
            (&[1, 0x06, 2, 0x41, 0x9a], REFERENCE),
            (&[5, 0x01, 0x9e, 0, 0, 0], PICTURE),
            (&[2, 0x01, 0x9e, 2, 0x01, 0x9e], NalInfo { pictures: 2, ..PICTURE }),
            (&[2, 0x01, 0x9e, 1, 0x14], NalInfo { is_unusual: true, ..PICTURE }),
        ] {
            assert_eq!(read(Codec::H264, packet), Some(expected), "{packet:?}");
        }
        let with_start_codes = Framing { codec: Codec::H264, length_bytes: None };
        assert_eq!(with_start_codes.read(&[0, 0, 0, 1, 0x06, 0, 0, 0, 1, 0x41, 0x9a]), Some(REFERENCE));
    }

    #[test]
    fn wrong_lengths_and_runs_of_zeros_are_damage() {
        for packet in [&[3, 0x01, 0x9e][..], &[0], &[2, 0x81, 0x9e], &[6, 0x01, 0x9e, 0, 0, 0, 7], &[1, 0x01]]
        {
            assert_eq!(read(Codec::H264, packet), None, "{packet:?}");
        }
    }

    #[test]
    fn in_h265_a_higher_layer_may_refer_to_any_picture_below_it() {
        let read = |layers, packet: &[u8]| read(Codec::H265 { layers }, packet).unwrap();
        assert_eq!(read(1, &[3, 21 << 1, 1, 0x80]), INTRA);
        assert_eq!(read(1, &[3, 0, 1, 0x80]), PICTURE);
        assert_eq!(read(2, &[3, 0, 1, 0x80]), REFERENCE);
        assert_eq!(read(2, &[3, 0, 2, 0x80]), PICTURE);
        assert!(read(1, &[3, 0, 2, 0x80]).is_unusual);
    }
}

//! Finds video whose coded pictures have a margin at the top or the left, which NVIDIA's decoders leave in.

use gstreamer as gst;

use super::Packet;
use super::nal::Framing;

/// The bits of a NAL unit, without the bytes that keep them from looking like a start code.
struct Bits<'a> {
    unit: &'a [u8],
    read: usize,
}

impl Bits<'_> {
    fn flag(&mut self) -> Option<bool> {
        if self.read.is_multiple_of(8) && self.unit.get(..=self.read / 8)?.ends_with(&[0, 0, 3]) {
            self.read += 8;
        }
        let bit = self.unit.get(self.read / 8)? << (self.read % 8) & 0x80;
        self.read += 1;
        Some(bit != 0)
    }

    /// The last 64 of the next `count` bits.
    fn fixed(&mut self, count: usize) -> Option<u64> {
        (0..count).try_fold(0, |number, _| Some(number << 1 | u64::from(self.flag()?)))
    }

    /// An Exp-Golomb code.
    fn number(&mut self) -> Option<u64> {
        let zeros = (0..32).find(|_| self.flag() == Some(true))?;
        Some((1 << zeros) - 1 + self.fixed(zeros)?)
    }

    fn skip_numbers(&mut self, count: u64) -> Option<()> {
        (0..count).try_for_each(|_| self.number().map(drop))
    }

    /// Reads a flag, and then the margins if it is set.
    fn has_margin_first(&mut self) -> Option<bool> {
        if !self.flag()? {
            return Some(false);
        }
        let [left, _right, top] = [self.number()?, self.number()?, self.number()?];
        Some(left > 0 || top > 0)
    }
}

/// Section 7.3.2.1.1.1 of H.264.
fn skip_scaling_list(bits: &mut Bits, length: usize) -> Option<()> {
    let mut scale = 8_u8;
    for _ in 0..length {
        let code = bits.number()?;
        let step = code.div_ceil(2) as u8;
        scale = if code % 2 == 1 { scale.wrapping_add(step) } else { scale.wrapping_sub(step) };
        if scale == 0 {
            break;
        }
    }
    Some(())
}

/// Section 7.3.2.1.1 of H.264.
fn in_h264(bits: &mut Bits) -> Option<bool> {
    let [_header, profile, _level] = [bits.fixed(8)?, bits.fixed(8)?, bits.fixed(16)?];
    let _id = bits.number()?;
    if ![66, 77, 88].contains(&profile) {
        let has_full_colour = bits.number()? == 3;
        let _has_separate_planes = has_full_colour && bits.flag()?;
        let _depths = [bits.number()?, bits.number()?];
        let [_is_lossless, has_scaling_lists] = [bits.flag()?, bits.flag()?];
        let lists = if has_full_colour { 12 } else { 8 };
        for list in (0..lists).filter(|_| has_scaling_lists) {
            if bits.flag()? {
                skip_scaling_list(bits, if list < 6 { 16 } else { 64 })?;
            }
        }
    }
    let [_frame_number_bits, order_kind] = [bits.number()?, bits.number()?];
    if order_kind == 0 {
        let _order_bits = bits.number()?;
    } else if order_kind == 1 {
        let _has_no_deltas = bits.flag()?;
        let [_, _, cycle] = [bits.number()?, bits.number()?, bits.number()?];
        bits.skip_numbers(cycle)?;
    }
    let (_references, _allows_gaps) = (bits.number()?, bits.flag()?);
    let _size = [bits.number()?, bits.number()?];
    let has_only_frames = bits.flag()?;
    let _is_adaptive = !has_only_frames && bits.flag()?;
    let _infers_directly = bits.flag()?;
    bits.has_margin_first()
}

/// Sections 7.3.2.2.1 and 7.3.3 of H.265.
fn in_h265(bits: &mut Bits) -> Option<bool> {
    const PROFILE_BITS: usize = 88;
    const LEVEL_BITS: usize = 8;
    let [_header_and_id, upper_layers, _is_nested] = [bits.fixed(20)?, bits.fixed(3)?, bits.fixed(1)?];
    bits.fixed(PROFILE_BITS + LEVEL_BITS)?;
    let mut of_layers = 0;
    // Flags for layers that do not exist are 0.
    for _ in 0..if upper_layers > 0 { 8 } else { 0 } {
        of_layers += PROFILE_BITS * usize::from(bits.flag()?) + LEVEL_BITS * usize::from(bits.flag()?);
    }
    bits.fixed(of_layers)?;
    let [_id, colour] = [bits.number()?, bits.number()?];
    let _has_separate_planes = colour == 3 && bits.flag()?;
    let _size = [bits.number()?, bits.number()?];
    bits.has_margin_first()
}

/// The sequence parameter sets in the `codec_data` of MP4 or Matroska, among other units.
fn units_in_header(mut header: &[u8], is_h265: bool) -> Option<Vec<&[u8]>> {
    let length = |bytes: &mut &[u8]| Some(u16::from_be_bytes(bytes.split_off(..2)?.try_into().ok()?));
    let count = *header.split_off(..if is_h265 { 23 } else { 6 })?.last()?;
    let mut units = Vec::new();
    for _ in 0..if is_h265 { count } else { 1 } {
        let in_list = if is_h265 {
            header.split_off_first().and_then(|_| length(&mut header))?
        } else {
            (count & 31).into()
        };
        for _ in 0..in_list {
            let bytes = length(&mut header)?;
            units.push(header.split_off(..usize::from(bytes))?);
        }
    }
    Some(units)
}

/// Whether `packet`, or the header of its stream, asks for such a margin to be cut off.
pub fn has_margin_first(packet: &Packet) -> bool {
    let Some(format) = packet.caps.structure(0) else { return false };
    let Some(framing) = Framing::of(format) else { return false };
    let is_h265 = format.name() == "video/x-h265";
    let header = format.get::<gst::Buffer>("codec_data").ok();
    let header = header.as_ref().and_then(|header| header.map_readable().ok());
    let bytes = packet.buffer.map_readable().ok();
    let in_header = header.as_ref().and_then(|header| units_in_header(header, is_h265));
    let in_packet = bytes.as_ref().and_then(|bytes| framing.split(bytes));
    in_header.into_iter().chain(in_packet).flatten().any(|unit| {
        let bits = &mut Bits { unit, read: 0 };
        match unit.first() {
            Some(kind) if is_h265 && kind >> 1 == 33 => in_h265(bits) != Some(false),
            Some(kind) if !is_h265 && kind & 0x1f == 7 => in_h264(bits) != Some(false),
            _ => false,
        }
    })
}

//! Turns a frame's samples into RGB bytes.

use std::io;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use scanpath_engine::data::Colour;

use super::codecs::{Decoded, Form};
use super::elements::{Elements, damaged};

const WINDOW: [Tag; 2] = [tags::WINDOW_CENTER, tags::WINDOW_WIDTH];
const RESCALE: [Tag; 2] = [tags::RESCALE_INTERCEPT, tags::RESCALE_SLOPE];
/// The red palette's tags; green's and blue's come next.
const RED_PALETTE: [Tag; 3] = [
    tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR,
    tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA,
    tags::SEGMENTED_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA,
];

pub enum Colours {
    /// The colour of each value of a single sample.
    Table(Vec<[u8; 3]>),
    /// Three samples of this many bits, and whether as YBR they use their full range.
    Direct(u16, bool),
}

/// Expands a segmented palette, whose segments are lists of values or linear ramps between them.
fn expanded(mut segments: &[u16]) -> Option<Vec<u16>> {
    let mut values = Vec::<u16>::new();
    while let Some(&[kind, length]) = segments.split_off(..2).filter(|_| values.len() < 1 << 16) {
        match kind {
            0 => values.extend(segments.split_off(..usize::from(length))?),
            1 => {
                let (from, to) = (f64::from(*values.last()?), f64::from(*segments.split_off_first()?));
                let at =
                    |step: u16| (from + (to - from) * f64::from(step) / f64::from(length)).round() as u16;
                values.extend((1..=length).map(at));
            }
            _ => return None,
        }
    }
    Some(values)
}

/// One colour of a palette, for each of `levels` values.
fn palette(elements: &Elements, colour: u16, levels: usize) -> Option<Vec<u8>> {
    let [descriptor, data, segmented_data] = RED_PALETTE.map(|Tag(group, red)| Tag(group, red + colour));
    let [count, first, bits] = elements.shorts(descriptor)?.try_into().ok()?;
    let count = if count == 0 { 1 << 16 } else { usize::from(count) };
    let entries = match elements.bytes(data) {
        Some(bytes) if bytes.len() < 2 * count => bytes.to_vec(),
        plain => {
            let segmented = || expanded(&elements.shorts(segmented_data)?);
            let entries = plain.map_or_else(segmented, |_| elements.shorts(data))?;
            let is_wide = bits > 8 || entries.iter().any(|&entry| entry > 255);
            entries.iter().map(|entry| (entry >> if is_wide { 8 } else { 0 }) as u8).collect()
        }
    };
    let last = entries.len().min(count).checked_sub(1)?;
    Some((0..levels).map(|value| entries[value.saturating_sub(first.into()).min(last)]).collect())
}

/// The grey level of each stored value. Eight bits are shown as they are. More go through the file's window,
/// or else are scaled to the range of `first`, the first frame's samples.
fn greys(elements: &Elements, form: &Form, bits: u16, first: &[u16]) -> Vec<u8> {
    let stored = |value: u16| match form.is_signed {
        true => f64::from((value << (16 - bits)).cast_signed() >> (16 - bits)),
        false => f64::from(value << (16 - bits) >> (16 - bits)),
    };
    let [intercept, slope] = RESCALE.map(|tag| elements.decimal(tag));
    let level = |value: u16| stored(value) * slope.unwrap_or(1.0) + intercept.unwrap_or(0.0);
    let span = |values: &mut dyn Iterator<Item = u16>| {
        values.map(level).fold((f64::MAX, f64::MIN), |(low, high), level| (low.min(level), high.max(level)))
    };
    let (black, white) = match WINDOW.map(|tag| elements.decimal(tag)) {
        _ if bits <= 8 => span(&mut (0..256)),
        [Some(centre), Some(width)] if width > 1.0 => (centre - width / 2.0, centre + width / 2.0 - 1.0),
        _ => span(&mut first.iter().copied()),
    };
    (0..=u16::MAX).map(|value| (255.0 * (level(value) - black) / (white - black)).round() as u8).collect()
}

impl Colours {
    /// `first` are the samples of the first frame.
    pub fn read(elements: &Elements, form: &Form, first: &[u16]) -> io::Result<Self> {
        let allocated = 8 * form.bytes as u16;
        let bits = elements
            .short(tags::BITS_STORED)
            .filter(|bits| (1..allocated).contains(bits))
            .unwrap_or(allocated);
        let greys = || greys(elements, form, bits, first).into_iter();
        Ok(match (elements.text(tags::PHOTOMETRIC_INTERPRETATION).unwrap_or_default(), form.samples) {
            ("MONOCHROME1", 1) => Self::Table(greys().map(|grey| [255 - grey; 3]).collect()),
            ("MONOCHROME2", 1) => Self::Table(greys().map(|grey| [grey; 3]).collect()),
            ("PALETTE COLOR", 1) => {
                let [Some(red), Some(green), Some(blue)] =
                    [0, 1, 2].map(|colour| palette(elements, colour, 1 << 16))
                else {
                    return Err(damaged("its palette is missing or cannot be read"));
                };
                Self::Table((0..1 << 16).map(|value| [red[value], green[value], blue[value]]).collect())
            }
            ("RGB" | "YBR_FULL" | "YBR_FULL_422" | "YBR_ICT" | "YBR_RCT", 3) => Self::Direct(bits, true),
            ("YBR_PARTIAL_422", 3) => Self::Direct(bits, false),
            _ => {
                return Err(io::Error::other(
                    "its colours are not grey, a palette, RGB or YBR; export it as RGB",
                ));
            }
        })
    }

    pub fn rgb(&self, (values, is_ybr): Decoded) -> Vec<u8> {
        let (bits, is_full) = match self {
            Self::Table(table) => {
                return Vec::from_iter(values.iter().map(|&value| table[usize::from(value)]))
                    .into_flattened();
            }
            Self::Direct(bits, is_full) => (bits, *is_full),
        };
        let mut bytes = Vec::from_iter(values.iter().map(|value| (value >> bits.saturating_sub(8)) as u8));
        if is_ybr {
            let Colour(rows) = Colour::yuv(0.299, 0.114, is_full);
            for pixel in bytes.as_chunks_mut::<3>().0 {
                let [luma, blue, red] = pixel.map(f32::from);
                *pixel = rows.map(|row| (row[0] * luma + row[1] * blue + row[2] * red + row[3] + 0.5) as u8);
            }
        }
        bytes
    }
}

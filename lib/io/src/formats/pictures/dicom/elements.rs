//! The elements of a DICOM file that may be read. They describe the picture and its time, so nothing that names a patient
//! is ever in memory to be passed on.

use std::collections::BTreeMap;
use std::io;

use dicom_core::{PrimitiveValue, Tag};
use dicom_dictionary_std::tags;

/// Frame times, ultrasound regions, the form of the pixels, and what puts a study's files in order.
pub fn may_be_read(tag: Tag) -> bool {
    let singles = [
        tags::TRANSFER_SYNTAX_UID,
        tags::RECOMMENDED_DISPLAY_FRAME_RATE,
        tags::CINE_RATE,
        tags::FRAME_TIME,
        tags::FRAME_TIME_VECTOR,
        tags::STUDY_INSTANCE_UID,
        tags::INSTANCE_NUMBER,
        tags::ACQUISITION_DATE_TIME,
        tags::ACQUISITION_DATE,
        tags::ACQUISITION_TIME,
        tags::CONTENT_DATE,
        tags::CONTENT_TIME,
    ];
    let regions = tags::REGION_SPATIAL_FORMAT..=tags::REGION_LOCATION_MAX_Y1;
    let pixels = tags::SAMPLES_PER_PIXEL..=tags::SEGMENTED_BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA;
    singles.contains(&tag) || regions.contains(&tag) || pixels.contains(&tag)
}

pub fn damaged(what: &str) -> io::Error {
    io::Error::other(format!("it is damaged: {what}; export it again"))
}

/// The kept elements of a data set or an item. They are held as bytes in this machine's order, since a file
/// may not state their types.
#[derive(Default)]
pub struct Elements(BTreeMap<Tag, Vec<u8>>);

impl Elements {
    pub fn insert(&mut self, tag: Tag, value: &PrimitiveValue) {
        self.0.insert(tag, value.to_bytes().into_owned());
    }

    pub fn bytes(&self, tag: Tag) -> Option<&[u8]> {
        self.0.get(&tag).map(Vec::as_slice).filter(|bytes| !bytes.is_empty())
    }

    pub fn text(&self, tag: Tag) -> Option<&str> {
        Some(std::str::from_utf8(self.bytes(tag)?).ok()?.trim_matches([' ', '\0']))
    }

    /// The values of an element that writes numbers as text.
    pub fn decimals(&self, tag: Tag) -> Option<Vec<f64>> {
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        self.text(tag)?.split('\\').map(number).collect()
    }

    pub fn decimal(&self, tag: Tag) -> Option<f64> {
        self.decimals(tag)?.first().copied()
    }

    pub fn shorts(&self, tag: Tag) -> Option<Vec<u16>> {
        Some(self.bytes(tag)?.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect())
    }

    pub fn short(&self, tag: Tag) -> Option<u16> {
        self.bytes(tag)?.first_chunk().copied().map(u16::from_ne_bytes)
    }

    pub fn long(&self, tag: Tag) -> Option<u32> {
        self.bytes(tag)?.first_chunk().copied().map(u32::from_ne_bytes)
    }
}

//! What a recording hides of a camera's pictures.

use std::path::Path;

use scanpath_engine::config::Keys;
use scanpath_engine::data::{Picture, Rect, Size, regions_within};
use scanpath_engine::error::Result;
use serde::{Deserialize, Serialize};

use crate::formats::pictures::dicom;

/// A part of a camera's frame that no node sees.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub rect: Rect,
    /// The frame size that `rect` refers to. `None` means the size of the camera's first frame.
    pub frame: Option<Size>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hiding {
    /// What may be shown, in the pixels of the camera's first frame.
    pub crop: Option<Rect>,
    pub regions: Vec<Region>,
    /// Whether it films a scanner's screen, on which patients' names stand.
    pub is_scan: bool,
    pub keeps_text: Option<bool>,
}

impl Hiding {
    /// The keys that a `video` node has too.
    pub fn read(keys: &mut Keys) -> Self {
        let about = "Whether it shows a scanner's screen, as a DICOM file does. Its text is then \
                     [covered](redaction.md#scans) in every picture that is written or served.";
        let is_scan = keys.or("scan", "false", about);
        let keeps_text = keys.optional("keep_text", "With `true`, a scan's text is not covered.");
        Self { is_scan, keeps_text, ..Self::default() }
    }

    pub fn hides_anything(&self) -> bool {
        self.crop.is_some() || !self.regions.is_empty() || self.covers_text()
    }

    /// The keys that only recording.yaml has.
    pub fn read_regions(&mut self, keys: &mut Keys) {
        self.crop = keys.section("crop", "{ at: [200, 80], size: [900, 700] }", Rect::read);
        let rects: Vec<Rect> = keys.optional("redact", "").unwrap_or_default();
        self.regions = rects.into_iter().map(|rect| Region { rect, frame: None }).collect();
    }

    /// All that either hides, with `fallback` for whatever this leaves open.
    pub fn or(mut self, fallback: &Self) -> Self {
        for region in &fallback.regions {
            if !self.regions.contains(region) {
                self.regions.push(*region);
            }
        }
        Self {
            crop: self.crop.or(fallback.crop),
            regions: self.regions,
            is_scan: self.is_scan || fallback.is_scan,
            keeps_text: self.keeps_text.or(fallback.keeps_text),
        }
    }

    /// The same for a camera whose video is the file at `path`. A DICOM file or study is always a scan.
    pub fn of_file(self, path: &Path) -> Self {
        let is_dicom = dicom::is_dicom(path) || !dicom::study::files(path).is_empty();
        Self { is_scan: self.is_scan || is_dicom, ..self }
    }

    pub fn covers_text(&self) -> bool {
        self.is_scan && self.keeps_text != Some(true)
    }

    /// Whether it hides nothing that `other` shows.
    pub fn is_within(&self, other: &Self) -> bool {
        let is_no_smaller = |crop: Rect| other.crop.is_some_and(|other| other.overlap(crop) == Some(other));
        self.regions.iter().all(|region| other.regions.contains(region))
            && self.crop.is_none_or(is_no_smaller)
            && (other.covers_text() || !self.covers_text())
    }

    /// The parts of `picture` that the regions cover. `first` is the size of the camera's first frame.
    pub fn regions_in(&self, picture: &Picture, first: Size) -> Result<Vec<Rect>> {
        let mut parts = Vec::new();
        for region in &self.regions {
            let drawn_on = region.frame.unwrap_or(first);
            let inside = regions_within(&[region.rect], drawn_on).map_err(|fault| {
                fault.within("`redact` in recording.yaml, or a region in corrections.jsonl")
            })?;
            parts
                .extend(picture.place.shown(inside[0].scaled(drawn_on, picture.place.frame), picture.size()));
        }
        Ok(parts)
    }
}

#[test]
fn a_region_follows_a_change_of_size_and_a_crop() {
    let rect = |x, y, width, height| Rect { x, y, size: Size::new(width, height) };
    let hiding =
        Hiding { regions: vec![Region { rect: rect(10, 0, 15, 5), frame: None }], ..Hiding::default() };
    let picture = scanpath_engine::data::Frame::sample(0, 0, 40).picture;
    let first = Size::new(50, 25);
    assert_eq!(hiding.regions_in(&picture, first).unwrap(), [rect(20, 0, 30, 10)]);
    assert_eq!(hiding.regions_in(&picture.cropped(rect(40, 4, 60, 40)), first).unwrap(), [rect(0, 0, 10, 6)]);
    assert!(hiding.regions_in(&picture, Size::new(8, 8)).is_err());
    assert!(Hiding::default().is_within(&hiding) && !hiding.is_within(&Hiding::default()));
}

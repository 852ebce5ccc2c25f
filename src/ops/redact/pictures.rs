//! Redacts frames.

use std::collections::VecDeque;
use std::sync::Arc;

use super::strokes::LASTING;
use super::text::TextTracker;
use crate::compute::Device;
use crate::data::{Rect, covered, regions_within};
use crate::models::package::{Known, ModelName};
use crate::models::shared::Shared;
use crate::models::text_detector::TextDetector;
use crate::operator::typed::*;

pub const COVERED_FRAMES: &str = "frames' text";

/// The detector stays loaded, for every node that uses it, while the result is kept.
pub fn open_detector(device: &Device) -> Result<Shared<TextDetector>> {
    let package = ModelName::Known(Known::named("ppocr-small")?).package()?;
    Shared::get(&package, (), device, || TextDetector::load(&package, device))
}

pub struct Covering {
    regions: Vec<Rect>,
    text: Option<TextTracker>,
    /// The frames that may have text which is still to be found, each with what has been.
    held: VecDeque<(Arc<Frame>, Vec<Rect>)>,
}

impl Covering {
    pub fn new(regions: Vec<Rect>, detector: Option<Shared<TextDetector>>) -> Self {
        Self { regions, text: detector.map(TextTracker::new), held: VecDeque::new() }
    }

    fn send_all_but(&mut self, kept: usize, out: &mut Output) -> Result<()> {
        for (frame, text) in self.held.drain(..self.held.len().saturating_sub(kept)) {
            let size = frame.picture.size();
            let advice = "regions are in the pixels of the frames that this node reads, after any `crop`";
            let mut parts = regions_within(&self.regions, size)
                .map_err(|fault| Error::input(format!("{fault}; {advice}")))?;
            parts.extend(text.iter().filter_map(|part| part.overlap(size.into())));
            out.count_filtered(usize::from(!text.is_empty()), COVERED_FRAMES);
            let picture =
                if parts.is_empty() { frame.picture.clone() } else { covered(&frame.picture, &parts)? };
            // It keeps no other camera's pixels, and no packets: later pictures are coded against this one.
            let mut frame = Frame { picture, ..frame.kept_as(frame.picture.clone()) };
            for spoken in frame.attachments.iter_mut().filter(|it| ["audio", "words"].contains(&it.input)) {
                let count = std::mem::take(&mut spoken.messages).len();
                out.count_filtered(count, "words and chunks of sound that `align` had given to frames");
            }
            out.emit(frame);
        }
        Ok(())
    }
}

impl Processor for Covering {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        let Some(text) = &mut self.text else {
            self.held.push_back((frame, Vec::new()));
            return self.send_all_but(0, out);
        };
        let found = text.follow(&frame)?;
        self.held.iter_mut().for_each(|(_, covers)| covers.extend(&found));
        self.held.push_back((frame, text.covers()));
        self.send_all_but(LASTING - 1, out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        if self.held.back().is_some_and(|(frame, _)| bound > frame.next_due_by()) {
            self.send_all_but(0, out)?;
        }
        out.advance(self.held.front().map_or(bound, |(frame, _)| frame.time));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.send_all_but(0, out)
    }
}

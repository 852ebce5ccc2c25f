//! Makes parts of frames black: those that a rule gives for each picture, and any text.

use std::collections::VecDeque;
use std::sync::Arc;

use scanpath_engine::data::{Rect, covered};
use scanpath_models::compute::Device;
use scanpath_models::package::shared::Shared;
use scanpath_models::package::{Known, ModelName};
use scanpath_models::privacy::text_detector::TextDetector;

use super::strokes::LASTING;
use super::text::TextTracker;
use crate::operator::typed::*;

pub const COVERED_FRAMES: &str = "frames' text";

/// The detector stays loaded, for every node that uses it, while the result is kept.
pub fn open_detector(device: &Device) -> Result<Shared<TextDetector>> {
    let package = ModelName::Known(Known::named("ppocr-small")?).package()?;
    Shared::get(&package, (), device, || TextDetector::load(&package, device))
}

/// Gives the parts of a picture to make black, which lie inside it.
type Rule = Box<dyn FnMut(&Picture) -> Result<Vec<Rect>> + Send>;

pub struct Covering {
    rule: Rule,
    text: Option<TextTracker>,
    /// Whether the frames also lose the words and sound that `align` gave them.
    pub drops_speech: bool,
    /// Whether they keep the pixels of other cameras that it gave them.
    pub keeps_views: bool,
    /// The frames in which text may still be found, each with the text boxes found so far.
    held: VecDeque<(Arc<Frame>, Vec<Rect>)>,
}

impl Covering {
    pub fn new(
        rule: impl FnMut(&Picture) -> Result<Vec<Rect>> + Send + 'static,
        detector: Option<Shared<TextDetector>>,
    ) -> Self {
        Self {
            rule: Box::new(rule),
            text: detector.map(TextTracker::new),
            drops_speech: false,
            keeps_views: false,
            held: VecDeque::new(),
        }
    }

    fn send_all_but(&mut self, kept: usize, out: &mut Output) -> Result<()> {
        for (frame, text) in self.held.drain(..self.held.len().saturating_sub(kept)) {
            let size = frame.picture.size();
            let mut parts = (self.rule)(&frame.picture)?;
            parts.extend(text.iter().filter_map(|part| part.overlap(size.into())));
            out.count_filtered(usize::from(!text.is_empty()), COVERED_FRAMES);
            let picture =
                if parts.is_empty() { frame.picture.clone() } else { covered(&frame.picture, &parts)? };
            let attachments = self.keeps_views.then(|| frame.attachments.clone());
            // The covered frame keeps no packets: later pictures are coded against the uncovered one.
            let mut frame = frame.kept_as(picture);
            frame.attachments = attachments.unwrap_or(frame.attachments);
            let is_dropped = |input| self.drops_speech && ["audio", "words"].contains(&input);
            for spoken in frame.attachments.iter_mut().filter(|attachment| is_dropped(attachment.input)) {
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
        let same_size = self.held.iter_mut().filter(|(held, _)| held.picture.size() == frame.picture.size());
        for (_, covers) in same_size {
            covers.extend(&found);
        }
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

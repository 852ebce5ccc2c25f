//! Keeps track of where a video has text.

use std::time::Duration;

use scanpath_engine::data::{Frame, Rect, Time};
use scanpath_engine::error::Result;
use scanpath_models::package::shared::Shared;
use scanpath_models::privacy::text_detector::TextDetector;

use super::strokes::Strokes;

/// The detector looks at the whole picture this often, for text that brought no clear strokes.
const WHOLE_LOOK: Duration = Duration::from_secs(5);

/// Text that moves or grows shows first in this rim around its cover, as more than `SPILL` new pixels.
const RIM: [u32; 2] = [12, 6];
const SPILL: f32 = 2.0;
/// What is looked at around such a cover.
const SURROUNDINGS: [u32; 2] = [96, 48];

struct Cover {
    rect: Rect,
    /// How many pixels of new strokes its rim has had of late.
    usual_spill: f32,
}

impl Cover {
    fn is_outgrown(&mut self, strokes: &Strokes) -> bool {
        let spill = strokes.new_in(self.rect.grown(RIM, strokes.size)) as f32;
        let is_outgrown =
            spill > SPILL && (spill > SPILL + 2.0 * self.usual_spill || !strokes.remain_in(self.rect));
        self.usual_spill = spill.max(0.9 * self.usual_spill);
        is_outgrown
    }
}

pub struct TextTracker {
    detector: Shared<TextDetector>,
    /// The stroke detector, and the time when the whole picture was last searched.
    strokes: Option<(Strokes, Time)>,
    covers: Vec<Cover>,
}

fn mostly_holds(outer: Rect, inner: Rect) -> bool {
    outer.overlap(inner).is_some_and(|both| 4 * both.size.area() >= 3 * inner.size.area())
}

impl TextTracker {
    pub fn new(detector: Shared<TextDetector>) -> Self {
        Self { detector, strokes: None, covers: Vec::new() }
    }

    pub fn covers(&self) -> Vec<Rect> {
        self.covers.iter().map(|cover| cover.rect).collect()
    }

    /// Brings the covers up to `frame`, and gives the text that the detector has found in it, if it looked.
    pub fn follow(&mut self, frame: &Frame) -> Result<Vec<Rect>> {
        let size = frame.picture.size();
        if self.strokes.take_if(|(strokes, _)| strokes.size != size).is_some() {
            self.covers.clear();
        }
        let (strokes, looked_at) = self.strokes.get_or_insert_with(|| (Strokes::new(size), Time::MIN));
        let news = strokes.news(&frame.picture)?;
        let outgrown =
            |cover: &mut Cover| cover.is_outgrown(strokes).then(|| cover.rect.grown(SURROUNDINGS, size));
        let news = self.covers.iter_mut().filter_map(outgrown).chain(news).reduce(Rect::around);
        let whole = (frame.time >= *looked_at + WHOLE_LOOK).then_some(size.into());
        let Some(part) = whole.or(news) else { return Ok(Vec::new()) };
        if part.size == size {
            *looked_at = frame.time;
        }
        let found = self.detector.lock().find(&frame.picture, part)?;
        // Text that the detector misses this time stays covered for as long as it is there.
        self.covers.retain(|&Cover { rect, .. }| part.overlap(rect) != Some(rect) || strokes.remain_in(rect));
        for &new in &found {
            match self
                .covers
                .iter_mut()
                .find(|old| mostly_holds(old.rect, new) && mostly_holds(new, old.rect))
            {
                Some(old) => old.rect = old.rect.around(new),
                None => self.covers.push(Cover { rect: new, usual_spill: 0.0 }),
            }
        }
        strokes.mark_seen(part, &Vec::from_iter(self.covers.iter().map(|cover| cover.rect)));
        Ok(found)
    }
}

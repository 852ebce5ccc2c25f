//! How the picture of a head-worn camera moves under the gaze.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::Viewing;

use super::shift::Pyramid;
use crate::operator::typed::*;

/// Longer than the filter can look back with any keys.
const MEMORY: Duration = Duration::from_secs(60);

/// How far the picture moved from one frame to the next, in the gaze's pixels.
struct Step {
    from: Time,
    to: Time,
    shift: [f64; 2],
}

pub struct PictureMotion {
    /// Frames that are further apart are not compared.
    longest_step: Duration,
    has_frames: bool,
    /// The latest sample that was not lost.
    gaze: Option<Gaze>,
    last: Option<(Time, Pyramid)>,
    steps: VecDeque<Step>,
}

impl PictureMotion {
    pub fn new(longest_step: Duration, has_frames: bool) -> Self {
        Self { longest_step, has_frames, gaze: None, last: None, steps: VecDeque::new() }
    }

    pub fn look(&mut self, sample: Gaze) {
        if sample.position.is_some() {
            self.gaze = Some(sample);
        }
    }

    /// Whether no frame that is still to come can change the motion up to `sample`.
    pub fn is_known_until(&self, sample: &Gaze) -> bool {
        !(self.has_frames && sample.moves_with_head())
            || self.last.as_ref().is_some_and(|(shown, _)| *shown >= sample.time)
    }

    pub fn show(&mut self, frame: &Frame, imaging: &Imaging) -> Result<()> {
        let Some(gaze) = self.gaze else { return Ok(()) };
        let picture = &frame.picture;
        let to = frame.time;
        let now = Pyramid::of(picture, imaging)?;
        if let Some((from, before)) =
            self.last.take().filter(|(from, _)| to.since(*from) <= self.longest_step)
        {
            let whole = picture.place.frame;
            let shown = picture.place.part.size;
            let at = picture.place.gaze_on_picture(gaze, shown).fractions().expect("it is not lost");
            let pixels = |shown: u32, whole: u32, surface: u32| {
                f64::from(shown) / f64::from(whole) * f64::from(surface)
            };
            let [x, y] = now.shift_since(&before, at);
            let shift = [
                x * pixels(shown.width, whole.width, gaze.surface.width),
                y * pixels(shown.height, whole.height, gaze.surface.height),
            ];
            self.steps.push_back(Step { from, to, shift });
        }
        while self.steps.pop_front_if(|step| step.to + MEMORY < to).is_some() {}
        self.last = Some((to, now));
        Ok(())
    }

    /// How far gaze moved between two samples: in the head or over the picture, whichever is less. The first
    /// is small for a thing that is carried along, and the second for one that is watched while turning.
    pub fn degrees(&self, viewing: Viewing, (start, from): (Time, Point), (end, to): (Time, Point)) -> f64 {
        let first = self.steps.partition_point(|step| step.to <= start);
        let mut carried = from;
        for step in self.steps.range(first..).take_while(|step| step.from < end) {
            let share = step.to.min(end).since(step.from.max(start));
            let share = share.div_duration_f64(step.to.since(step.from).max(Duration::from_nanos(1)));
            carried = Point { x: carried.x + share * step.shift[0], y: carried.y + share * step.shift[1] };
        }
        let in_head = viewing.degrees(from, to);
        if carried == from { in_head } else { in_head.min(viewing.degrees(carried, to)) }
    }
}

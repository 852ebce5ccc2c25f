//! Notices gaze that does not fit its video, which would otherwise give empty maps without a word.

use std::ops::RangeInclusive;

use scanpath_engine::data::{Gaze, Time};

#[derive(Default)]
pub struct Overlap {
    video: Option<RangeInclusive<Time>>,
    gaze: Option<RangeInclusive<Time>>,
    samples: u64,
    good: u64,
    on_picture: u64,
    /// Good samples that would all be on the picture if they were fractions of it.
    within_one: u64,
}

fn extend(span: &mut Option<RangeInclusive<Time>>, from: Time, to: Time) {
    *span = Some(span.as_ref().map_or(from, |span| *span.start())..=to);
}

impl Overlap {
    pub fn see_video(&mut self, from: Time, to: Time) {
        extend(&mut self.video, from, to);
    }

    pub fn see_gaze(&mut self, sample: &Gaze) {
        extend(&mut self.gaze, sample.time, sample.time);
        self.samples += 1;
        if let Some(point) = sample.position {
            self.good += 1;
            self.on_picture += u64::from(sample.surface.pixel_at(point).is_some());
            self.within_one +=
                u64::from(point.x.abs().max(point.y.abs()) <= 1.5 && sample.surface.area() > 1);
        }
    }

    /// Warns of what looks wrong, and says whether anything does.
    pub fn warn(&self) -> bool {
        self.doubt().inspect(|doubt| scanpath_engine::notices::warn("gaze-misfit", doubt)).is_some()
    }

    /// What looks wrong, with its likely cause.
    fn doubt(&self) -> Option<String> {
        let (video, gaze) = self.video.as_ref().zip(self.gaze.as_ref())?;
        let length = |span: &RangeInclusive<Time>| span.end().since(*span.start()).as_secs_f64();
        let shared = length(&(*video.start().max(gaze.start())..=*video.end().min(gaze.end())));
        let rate = (self.samples - 1) as f64 / length(gaze);
        let spans = format!(
            "gaze runs from {} to {}, and the video from {} to {}",
            gaze.start(),
            gaze.end(),
            video.start(),
            video.end()
        );
        if self.samples > 10 && rate < 2.5 && length(gaze) > 20.0 * length(video) {
            Some(format!(
                "{spans}: the gaze times are probably in a unit 1,000 or more times smaller than they were \
                 read in"
            ))
        } else if self.samples > 10 && rate > 10_000.0 {
            Some(format!(
                "{spans}: the gaze times are probably in a unit 1,000 or more times larger than they were \
                 read in"
            ))
        } else if shared < 0.1 * length(video).min(length(gaze))
            || gaze.start() > video.end()
            || gaze.end() < video.start()
        {
            Some(format!("{spans}, so they barely overlap: their clocks probably start at different moments"))
        } else if self.good == 0 {
            Some("every gaze sample is lost, so no frame has gaze".to_owned())
        } else if self.within_one * 10 > self.good * 9 {
            Some(
                "the gaze stays in the frame's top left pixel: its positions are probably fractions, read \
                  as pixels"
                    .to_owned(),
            )
        } else if self.on_picture * 4 < self.good {
            Some(format!(
                "only {} of {} gaze positions are on the frame: they are probably in other pixels than the \
                 video's",
                self.on_picture, self.good
            ))
        } else {
            None
        }
    }
}

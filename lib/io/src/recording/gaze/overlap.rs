//! Notices gaze that does not fit its video, which would otherwise give empty maps without a word.

use std::ops::{Range, RangeInclusive};

use scanpath_engine::data::{Gaze, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use crate::formats::gaze::settings::Settings;

#[derive(Default)]
pub struct Overlap {
    /// Whether the user has said where the positions lie.
    is_placed: bool,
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
    /// For gaze with these `settings`, and a video that is shown during `video`.
    pub fn new(settings: &Settings, video: Option<Range<Time>>) -> Self {
        let is_placed = settings.video_on_screen.is_some() || settings.layout.position_unit.is_some();
        Self { is_placed, video: video.map(|span| span.start..=span.end), ..Self::default() }
    }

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

    /// Doubts gaze that probably has the wrong clock or unit.
    pub fn check(&self) -> Result<()> {
        let Some((video, gaze)) = self.video.as_ref().zip(self.gaze.as_ref()) else { return Ok(()) };
        match (self.time_fault(video, gaze), self.position_fault()) {
            (Some(fault), _) => return notices::doubt("gaze-misfit", fault),
            _ if self.good == 0 => {
                notices::warn("gaze-misfit", "every gaze sample is lost, so no frame has gaze")
            }
            (_, Some(fault)) if self.is_placed && self.on_picture > 0 => notices::note("gaze-misfit", fault),
            (_, Some(fault)) => return notices::doubt("gaze-misfit", fault),
            (None, None) => {}
        }
        Ok(())
    }

    fn time_fault(&self, video: &RangeInclusive<Time>, gaze: &RangeInclusive<Time>) -> Option<String> {
        let length = |span: &RangeInclusive<Time>| span.end().since(*span.start()).as_secs_f64();
        let shared = length(&(*video.start().max(gaze.start())..=*video.end().min(gaze.end())));
        let rate = (self.samples - 1) as f64 / length(gaze);
        let misses = gaze.start() > video.end() || gaze.end() < video.start();
        let cause = if self.samples > 10 && rate < 2.5 && length(gaze) > 20.0 * length(video) {
            "its times are probably in a smaller unit; give it, as in `units: { time: ms }`"
        } else if self.samples > 10 && rate > 10_000.0 {
            "its times are probably in a larger unit; give it, as in `units: { time: s }`"
        } else if misses || shared < 0.1 * length(video).min(length(gaze)) {
            "they barely overlap; place the gaze with `offset`, `video_starts_at` or `sync`"
        } else {
            return None;
        };
        let (gaze, video) = (gaze.clone().into_inner(), video.clone().into_inner());
        Some(format!(
            "gaze runs from {} to {}, and the video from {} to {}: {cause}",
            gaze.0, gaze.1, video.0, video.1
        ))
    }

    fn position_fault(&self) -> Option<String> {
        if self.within_one * 10 > self.good * 9 {
            let fault = "the gaze stays in the frame's top left pixel, so its positions are probably fractions; \
                         say so with `units: { position: fraction }`, and with `from_centre` if 0 is the middle";
            return Some(fault.to_owned());
        }
        (self.on_picture * 4 < self.good).then(|| {
            format!(
                "only {} of {} gaze positions are on the frame, so they are probably in other pixels than the \
                 video's; `screen`, `video_on_screen` and `units.position` say which",
                self.on_picture, self.good
            )
        })
    }
}

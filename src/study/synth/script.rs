//! What the sonographer does: finds a view, holds it, and freezes it. Times are seconds.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use scanpath_engine::data::Size;

use super::anatomy::{Anatomy, VIEWS};

pub struct Script {
    pub seconds: f64,
    pub views: Vec<View>,
}

pub struct View {
    pub anatomy: &'static Anatomy,
    pub span: Range<f64>,
    /// The freeze ends with the view, and is empty if the scan ends first.
    pub freeze: Range<f64>,
    /// Which landmark the sonographer is after. Nothing in the picture shows it.
    subject: usize,
    pose: Pose,
    phase: f64,
}

/// Where the fetus lies on the screen, in units of the screen's shorter side from its middle.
#[derive(Clone, Copy)]
pub struct Pose {
    pub centre: [f64; 2],
    pub scale: f64,
    pub angle: f64,
}

impl Script {
    pub fn new(seconds: f64, random: &mut ChaCha8Rng) -> Self {
        let on_a_frame =
            |time: f64| ((time * f64::from(FRAME_RATE)).round() / f64::from(FRAME_RATE)).min(seconds);
        let mut views = Vec::new();
        let mut start = 0.0;
        let mut order = [0, 1, 2, 3];
        while start < seconds {
            if views.len().is_multiple_of(order.len()) {
                order.shuffle(random);
            }
            let frozen = on_a_frame(start + random.random_range(7.0..11.0));
            let end = on_a_frame(frozen + random.random_range(3.0..5.0));
            let pose = Pose {
                centre: [random.random_range(-0.05..0.05), random.random_range(0.02..0.08)],
                scale: random.random_range(0.3..0.36),
                angle: random.random_range(-0.5..0.5),
            };
            let anatomy = &VIEWS[order[views.len() % order.len()]];
            views.push(View {
                anatomy,
                span: start..end,
                freeze: frozen..end,
                subject: random.random_range(0..anatomy.landmarks().count()),
                pose,
                phase: random.random_range(0.0..100.0),
            });
            start = end;
        }
        Self { seconds, views }
    }

    pub fn view_at(&self, time: f64) -> &View {
        &self.views[self.views.partition_point(|view| view.span.start <= time).saturating_sub(1)]
    }

    pub fn freezes(&self) -> impl Iterator<Item = &Range<f64>> {
        self.views.iter().map(|view| &view.freeze).filter(|freeze| !freeze.is_empty())
    }
}

impl View {
    pub fn subject(&self) -> (&'static str, [f64; 2]) {
        self.anatomy.landmarks().nth(self.subject).expect("it was chosen among them")
    }

    /// The probe sways widely at first, settles, and stands still in the freeze.
    pub fn pose_at(&self, time: f64) -> Pose {
        let time = time.min(self.freeze.start);
        let unrest = 0.012 + 0.08 * (self.span.start - time).exp();
        let sway = |speed: f64| unrest * (speed * time + self.phase * speed).sin();
        let Pose { centre: [x, y], scale, angle } = self.pose;
        Pose { centre: [x + sway(1.1), y + 0.6 * sway(0.7)], scale, angle: angle + 3.0 * sway(0.5) }
    }
}

impl Pose {
    /// Where a point of the anatomy lies in a picture of `size`, in its pixels.
    pub fn pixel_of(&self, [x, y]: [f64; 2], size: Size) -> [f64; 2] {
        let (sin, cos) = self.angle.sin_cos();
        let unit = f64::from(size.width.min(size.height));
        [
            f64::from(size.width) / 2.0 + unit * (self.centre[0] + self.scale * (x * cos - y * sin)),
            f64::from(size.height) / 2.0 + unit * (self.centre[1] + self.scale * (x * sin + y * cos)),
        ]
    }
}

pub const FRAME_RATE: u32 = 30;

pub const GAZE_RATE: u32 = 90;

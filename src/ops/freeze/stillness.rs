//! Tells a freeze by how little of the picture changes.
//!
//! Live ultrasound changes a little nearly everywhere; a clock or callipers change a few places a lot.
//! So this counts the places that change, not by how much. A key frame renews the codec's noise
//! everywhere at once, so one such frame among still ones is let pass.

use scanpath_engine::data::{Colour, Picture, Time};
use scanpath_engine::error::Result;

use super::verdict::{Judge, Verdict};

/// The picture is sampled at this many places each way, each a square of `PATCH` pixels.
const GRID: usize = 64;
const PATCH: usize = 3;
/// Thresholds in grey levels. A patch is lit above `DARK`, flickers if it changes by more than `FLICKER`, and
/// shows something else if it changes by more than `CHANGE`.
const DARK: f32 = 24.0;
const FLICKER: f32 = 2.0;
const CHANGE: f32 = 20.0;
/// An encoder goes on sharpening a frozen picture. The pair is for how many frames, and the most that it
/// changes them, as a share of the change between live frames.
const SETTLING: (u32, f32) = (8, 0.6);
/// One moving frame is let pass only after this many still ones. Fewer would let a scanner that updates
/// slowly seem frozen.
const CALM: u32 = 6;

pub struct Stillness {
    moving: f64,
    previous: Vec<f32>,
    /// The first frame of the stretch, which shows a drift too slow to see from frame to frame.
    first: Vec<f32>,
    /// The time of a frame that is being let pass.
    doubted: Option<Time>,
    calm: u32,
    /// Frames since the first of the stretch.
    age: u32,
    /// A running mean of how much live frames differ from one to the next.
    liveliness: f32,
}

fn sample(picture: &Picture) -> Result<Vec<f32>> {
    let part = picture.stored_rect(picture.size().into());
    picture.read(|layout, planes| {
        let channel = layout.channels[usize::from(layout.colour == Colour::RGB)];
        let places = |start: u32, length: u32| {
            let last = length as usize - 1;
            (0..GRID).map(move |cell| {
                [0, 1, 2]
                    .map(|step: usize| start as usize + ((2 * cell + 1) * last / (2 * GRID) + step).min(last))
            })
        };
        let mut values = Vec::with_capacity(GRID * GRID);
        for rows in places(part.y, part.size.height) {
            let rows = rows.map(|y| &planes[channel.plane][channel.offset + y * channel.stride..]);
            let mean = |columns: [usize; PATCH]| {
                rows.iter().flat_map(|row| columns.map(|x| f32::from(row[x * channel.step]))).sum::<f32>()
                    / (PATCH * PATCH) as f32
            };
            values.extend(places(part.x, part.size.width).map(mean));
        }
        values
    })
}

impl Stillness {
    pub fn new(moving: f64) -> Self {
        Self {
            moving,
            previous: Vec::new(),
            first: Vec::new(),
            doubted: None,
            calm: 0,
            age: 0,
            liveliness: 0.0,
        }
    }

    fn differs(&self, now: &[f32], before: &[f32], by: f32) -> bool {
        let lit = now.iter().filter(|&&value| value > DARK).count().max(now.len() / 20);
        let changed = now.iter().zip(before).filter(|(now, before)| (*now - *before).abs() > by).count();
        before.is_empty() || changed as f64 > self.moving * lit as f64
    }
}

impl Judge for Stillness {
    fn look(&self, picture: &Picture) -> Result<Vec<f32>> {
        sample(picture)
    }

    fn judge(&mut self, time: Time, now: Vec<f32>) -> Verdict {
        let flickers = self.differs(&now, &self.previous, FLICKER);
        let change = now.iter().zip(&self.previous).map(|(now, before)| (now - before).abs()).sum::<f32>();
        self.age = self.age.saturating_add(1);
        let flickers = flickers && !(self.age <= SETTLING.0 && change < SETTLING.1 * self.liveliness);
        let verdict = if self.differs(&now, &self.first, CHANGE) || (flickers && self.calm < CALM) {
            // A cut to another view must not make what follows seem still.
            self.liveliness = change
                .min(0.7 * self.liveliness + 0.3 * change)
                .min(1.5 * self.liveliness + now.len() as f32 / 10.0);
            self.first = now.clone();
            self.calm = 0;
            self.age = 0;
            Verdict::New(self.doubted.take().unwrap_or(time))
        } else if flickers {
            self.doubted = Some(time);
            self.calm = 0;
            Verdict::Open
        } else {
            self.calm += 1;
            self.doubted.take_if(|_| self.calm >= CALM);
            Verdict::Frozen
        };
        self.previous = now;
        verdict
    }
}

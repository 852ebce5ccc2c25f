//! The scanner's screen: a fan of speckled tissue, a depth scale, a ticking clock and a freeze mark.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use scanpath_engine::data::Size;

use super::anatomy::Shape;
use super::script::{Pose, Script, View};

/// Pictures are drawn with at most this many pixels on their shorter side, and then scaled.
const DETAIL: u32 = 360;
/// The side of the square of speckle that tiles the tissue.
const TILE: usize = 512;
const HEART_RATE: f64 = 2.4;

pub struct Scanner {
    /// The size of the pictures that it draws.
    pub size: Size,
    random: ChaCha8Rng,
    /// How bright each pixel of the fan can be; 0 outside it.
    fan: Vec<f32>,
    speckle: Vec<f32>,
    /// The last live picture, which a freeze goes on showing.
    live: Vec<u8>,
}

impl Scanner {
    pub fn new(screen: Size, mut random: ChaCha8Rng) -> Self {
        let shrink = (f64::from(DETAIL) / f64::from(screen.width.min(screen.height))).min(1.0);
        let [width, height] =
            [screen.width, screen.height].map(|side| ((f64::from(side) * shrink) as u32).next_multiple_of(4));
        let unit = width.min(height) as f32;
        let fan = (0..width * height).map(|index| {
            let x = ((index % width) as f32 - width as f32 / 2.0) / unit;
            let y = ((index / width) as f32 - height as f32 / 2.0) / unit + 0.72;
            let depth = x.hypot(y);
            if (0.3..1.19).contains(&depth) && x.atan2(y).abs() < 0.55 { 1.2 - 0.4 * depth } else { 0.0 }
        });
        // Speckle is the size of a sum of random echoes, smeared across the beam.
        let echoes: Vec<[f32; 2]> =
            (0..TILE * TILE + 3).map(|_| [(); 2].map(|()| random.random_range(-1.0..1.0))).collect();
        let grain = |near: &[[f32; 2]]| {
            0.3 + 0.5
                * near.iter().map(|echo| echo[0]).sum::<f32>().hypot(near.iter().map(|echo| echo[1]).sum())
        };
        Self {
            size: Size::new(width, height),
            random,
            fan: fan.collect(),
            speckle: echoes.windows(4).map(grain).collect(),
            live: Vec::new(),
        }
    }

    pub fn draw(&mut self, script: &Script, time: f64) -> Vec<u8> {
        let view = script.view_at(time);
        if time <= view.freeze.start {
            self.live = self.scan(view, time);
        }
        let mut screen = self.live.clone();
        for tick in 0..10 {
            self.mark(&mut screen, [0.97, 0.1 + 0.085 * f64::from(tick)], [0.015, 0.005]);
        }
        // The seconds, in binary.
        for bit in (0..6).filter(|bit| (time as u64) >> bit & 1 == 1) {
            self.mark(&mut screen, [0.12 - 0.02 * f64::from(bit), 0.03], [0.012, 0.025]);
        }
        if view.freeze.contains(&time) {
            for x in [0.03, 0.055] {
                self.mark(&mut screen, [x, 0.9], [0.015, 0.06]);
            }
        }
        screen
    }

    fn scan(&mut self, view: &View, time: f64) -> Vec<u8> {
        let pose = view.pose_at(time);
        let beat = (time * HEART_RATE * std::f64::consts::TAU).sin();
        let mut tissue = vec![0.33; self.size.area()];
        for shape in view.anatomy.shapes {
            for copy in 0..shape.copies.0 {
                let centre = [0, 1].map(|axis| shape.centre[axis] + f64::from(copy) * shape.copies.1[axis]);
                self.paint(
                    &mut tissue,
                    shape,
                    pose.pixel_of(centre, self.size),
                    1.0 + shape.pulse * beat,
                    &pose,
                );
            }
        }
        // Most of the speckle moves with the tissue; the rest is new in each picture.
        let moved = pose.pixel_of([0.0; 2], self.size).map(|along| TILE - along as usize % TILE);
        let fresh = [(); 2].map(|()| self.random.random_range(0..TILE));
        let width = self.size.width as usize;
        let mut picture = Vec::with_capacity(tissue.len());
        for (y, (echoes, gains)) in tissue.chunks(width).zip(self.fan.chunks(width)).enumerate() {
            let grain = |x: usize, [across, down]: [usize; 2]| {
                self.speckle[(y + down) % TILE * TILE + (x + across) % TILE]
            };
            let pixel = |(x, (echo, gain)): (usize, (&f32, &f32))| {
                (235.0 * gain * echo * (0.7 * grain(x, moved) + 0.3 * grain(x, fresh))) as u8
            };
            picture.extend(echoes.iter().zip(gains).enumerate().map(pixel));
        }
        picture
    }

    fn paint(&self, tissue: &mut [f32], shape: &Shape, centre: [f64; 2], swell: f64, pose: &Pose) {
        let unit = f64::from(self.size.width.min(self.size.height)) * pose.scale * swell;
        let [a, b] = shape.radii.map(|radius| (radius * unit) as f32);
        let (sin, cos) = (pose.angle as f32).sin_cos();
        let within = |centre: f64, side: u32| {
            (centre as f32 - a.max(b) - 2.0) as usize
                ..((centre as f32 + a.max(b) + 3.0) as usize).min(side as usize)
        };
        let columns = within(centre[0], self.size.width);
        let sharpness = a.min(b) / 2.0;
        let hollow = if shape.rim < 1.0 { 1.0 - shape.rim as f32 } else { f32::MIN };
        for y in within(centre[1], self.size.height) {
            for x in columns.clone() {
                let (dx, dy) = (x as f32 - centre[0] as f32, y as f32 - centre[1] as f32);
                let reach =
                    (((dx * cos + dy * sin) / a).powi(2) + ((dy * cos - dx * sin) / b).powi(2)).sqrt();
                let cover = (0.5 + (1.0 - reach).min(reach - hollow) * sharpness).clamp(0.0, 1.0);
                let echo = &mut tissue[y * self.size.width as usize + x];
                *echo += (shape.echo - *echo) * cover;
            }
        }
    }

    /// A white box, placed in fractions of the screen.
    fn mark(&self, screen: &mut [u8], corner: [f64; 2], extent: [f64; 2]) {
        let span = |axis: usize, side: u32| {
            (corner[axis] * f64::from(side)) as usize
                ..((corner[axis] + extent[axis]) * f64::from(side)).ceil() as usize
        };
        for y in span(1, self.size.height) {
            screen[y * self.size.width as usize..][span(0, self.size.width)].fill(230);
        }
    }
}

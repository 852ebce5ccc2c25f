//! Runs a `text-detection` package, which finds writing in a picture. What the writing says is not kept.

use std::sync::Arc;

use scanpath_engine::data::{Picture, Rect, Size};
use scanpath_engine::error::{Error, Result};

use super::text_core::Core;
use crate::compute::{Compute, Device, Preparation};
use crate::kinds::TEXT_DETECTION;
use crate::package::Package;
use crate::runtime::Runtime;
use crate::runtime::own::{Model, Tensor};

/// The model's sides are multiples of this.
const GRID: f64 = 32.0;
/// A picture's longer side is enlarged towards `SIDES.0`, at most twofold, or shrunk to `SIDES.1`.
const SIDES: (f64, f64) = (960.0, 1920.0);
/// A pixel is text if it scores above `ON_A_LINE`. A line counts if its mean score is above `LEAST_SCORE`.
const ON_A_LINE: f32 = 0.2;
const LEAST_SCORE: f32 = 0.45;
/// The model can take a skull or a patch of speckle for large letters. So a core that is thicker than this
/// share of the picture's shorter side, and than this many pixels, counts only if it can be read.
const THICK: (f64, f64) = (1.0 / 24.0, 12.0);
/// A thick core must also be this much wider than high, as two letters are. Otherwise the four chambers of a
/// heart could be read as "88".
const LEAST_ASPECT: f64 = 1.4;
/// A line is scaled to this height for reading. `LEGIBLE` has the fewest letters that make it legible, and
/// the probability that each must exceed.
const LINE_HEIGHT: u32 = 48;
const LEGIBLE: (usize, f32) = (2, 0.7);

pub struct TextDetector {
    detector: Model,
    /// The same on a GPU, for whole pictures. Parts and lines have ever new sizes, and planning a network for
    /// one takes a GPU longer than running it takes a CPU.
    detector_on_gpu: Option<Model>,
    reader: Model,
    compute: Arc<dyn Compute>,
}

impl TextDetector {
    pub fn load(package: &Package, device: &Device) -> Result<Self> {
        package.manifest(TEXT_DETECTION, |_| Some(()))?;
        let runtime = Runtime::on(device)?;
        let cpu = runtime.as_stored_on_the_cpu();
        let load = |runtime, name| Model::on(runtime, &package.path(name));
        Ok(Self {
            detector: load(&cpu, "detector.onnx")?,
            detector_on_gpu: runtime.is_on_gpu().then(|| load(&runtime, "detector.onnx")).transpose()?,
            reader: load(&cpu, "reader.onnx")?,
            compute: device.compute.clone(),
        })
    }

    fn pixels(&self, picture: &Picture, crop: Rect, size: Size) -> Result<Tensor> {
        let how = Preparation { crop, size, scale: [2.0 / 255.0; 3], offset: [-1.0; 3] };
        let mut values = vec![0.0; 3 * size.area()];
        self.compute.prepare(picture, &how, &mut values)?;
        // PP-OCR was trained on planes of blue, green and red.
        let (red, others) = values.split_at_mut(size.area());
        red.swap_with_slice(&mut others[size.area()..]);
        Ok(Tensor { shape: vec![1, 3, size.height as usize, size.width as usize], values })
    }

    /// How many letters can be read in `line`.
    fn letters(&mut self, picture: &Picture, line: Rect) -> Result<usize> {
        let width = (LINE_HEIGHT * line.size.width / line.size.height).clamp(LINE_HEIGHT, 40 * LINE_HEIGHT);
        let pixels = self.pixels(picture, line, Size::new(width, LINE_HEIGHT))?;
        let Some((_, read)) = self.reader.run([("x", pixels)])?.pop_first() else { return Ok(0) };
        // The first class of each step is "no letter", and the last a space.
        let steps = read.values.chunks(read.shape.last().map_or(2, |&classes| classes.max(2)));
        let letters = steps.map(|step| step[1..step.len() - 1].iter().position(|&chance| chance > LEGIBLE.1));
        let mut letters = Vec::from_iter(letters);
        letters.dedup();
        Ok(letters.iter().flatten().count())
    }

    /// A rectangle around each piece of text in the `part` of `picture`.
    pub fn find(&mut self, picture: &Picture, part: Rect) -> Result<Vec<Rect>> {
        let whole = picture.size();
        let shorter = whole.width.min(whole.height);
        let longer = f64::from(whole.width.max(whole.height));
        let zoom = (SIDES.0 / longer).clamp(1.0, 2.0).min(SIDES.1 / longer);
        let thick = zoom * (THICK.0 * f64::from(shorter)).max(THICK.1);
        let sides = [part.size.width, part.size.height].map(f64::from);
        let [width, height] = sides.map(|side| ((side * zoom / GRID).round().max(1.0) * GRID) as usize);
        let around = |core: &Core| {
            let margin = 2.0 + core.area() / (core.sides()[0] + core.sides()[1]);
            let axes = [(0, width, part.x, whole.width), (1, height, part.y, whole.height)];
            let [(x, right), (y, bottom)] = axes.map(|(axis, seen, start, limit)| {
                let at = |place: f64| f64::from(start) + place * sides[axis] / seen as f64;
                let end = at(core.to[axis] as f64 + margin).ceil() as u32;
                (at(core.from[axis] as f64 - margin) as u32, end.min(limit))
            });
            Rect { x, y, size: Size::new(right - x, bottom - y) }
        };
        let mut pixels = self.pixels(picture, part, Size::new(width as u32, height as u32))?;
        let mut found = Vec::new();
        // The detector misses small text beside shapes that it mistakes for large letters, so a second pass
        // runs with those shapes blacked out.
        for _ in 0..if part.size == whole { 2 } else { 1 } {
            let on_gpu = self.detector_on_gpu.as_mut().filter(|_| part.size == whole);
            let scores = on_gpu.unwrap_or(&mut self.detector).run([("x", pixels.clone())])?.pop_first();
            let (_, mut scores) = scores
                .filter(|(_, scores)| scores.values.len() == width * height)
                .ok_or_else(|| Error::input("detector.onnx does not give one score for each pixel"))?;
            let mut was_misled = false;
            let cores = Core::all_in(&mut scores.values, width, ON_A_LINE);
            for core in cores.iter().filter(|core| core.score > LEAST_SCORE) {
                let [across, down] = core.sides();
                let line = around(core);
                if core.area() <= thick * across.max(down) {
                    let planes = || pixels.values.chunks(width * height);
                    match core.like_marks(|[x, y]| planes().map(|plane| plane[y * width + x]).sum()) {
                        // Such a row is text only if most of its marks can be read.
                        Some(marks) if 3 * self.letters(picture, line)? < 2 * marks => {}
                        _ => found.push(line),
                    }
                    continue;
                } else if across >= LEAST_ASPECT * down && self.letters(picture, line)? >= LEGIBLE.0 {
                    found.push(line);
                    continue;
                }
                was_misled = true;
                for plane in pixels.values.chunks_mut(width * height) {
                    (core.from[1]..core.to[1])
                        .for_each(|y| plane[y * width..][core.from[0]..core.to[0]].fill(-1.0));
                }
            }
            if !was_misled {
                break;
            }
        }
        Ok(found)
    }
}

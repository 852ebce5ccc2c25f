use scanpath_engine::data::Size;

use super::{Canvas, Rgb, mix};

/// From cold to hot.
const RAMP: [Rgb; 5] =
    [[30., 60., 220.], [0., 200., 220.], [90., 220., 60.], [255., 220., 0.], [230., 20., 20.]];
/// A lower level changes no pixel.
const FAINTEST: f32 = 0.0004;

impl Canvas {
    /// Stretches `heat`, a map of `size` at any scale, over the picture. `strength` is from 0 to 1.
    pub fn draw_heat(&mut self, heat: &[f32], size: Size, strength: f32) {
        let hottest = heat.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let columns: Vec<_> =
            (0..self.size.width).map(|x| neighbours(x, self.size.width, size.width)).collect();
        let rows: Vec<&[f32]> = heat.chunks_exact(size.width as usize).collect();
        for y in 0..self.size.height {
            let (above, below, down) = neighbours(y, self.size.height, size.height);
            let levels: Vec<f32> =
                rows[above].iter().zip(rows[below]).map(|(&a, &b)| mix(a, b, down) / hottest).collect();
            if levels.iter().all(|&level| level < FAINTEST) {
                continue;
            }
            for (x, &(left, right, across)) in (0..).zip(&columns) {
                let level = mix(levels[left], levels[right], across).min(1.0);
                if level >= FAINTEST {
                    let along = level * (RAMP.len() - 1) as f32;
                    let stop = (along as usize).min(RAMP.len() - 2);
                    let colour = [0, 1, 2].map(|channel| {
                        mix(RAMP[stop][channel], RAMP[stop + 1][channel], along - stop as f32)
                    });
                    self.blend(x, y as i32, colour, strength * (level * 4.0).min(0.5 + 0.2 * level));
                }
            }
        }
    }
}

/// The cells on either side of a pixel's centre, and how far it is from the first to the second.
fn neighbours(pixel: u32, pixels: u32, cells: u32) -> (usize, usize, f32) {
    let last = cells as usize - 1;
    let at = ((pixel as f32 + 0.5) * cells as f32 / pixels as f32 - 0.5).clamp(0.0, last as f32);
    (at as usize, (at as usize + 1).min(last), at.fract())
}

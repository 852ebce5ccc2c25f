//! Draws heat maps, gaze, areas, labels and captions over pictures.

mod areas;
mod heat;
mod text;
mod trail;

pub use text::text_width;
pub use trail::Trail;

use scanpath_engine::data::{Frame, Size};
use scanpath_engine::error::Result;
use scanpath_models::compute::Compute;

type Rgb = [f32; 3];

pub const WHITE: Rgb = [255.0; 3];
const BLACK: Rgb = [0.0; 3];

pub struct Canvas {
    pub rgb: Vec<u8>,
    pub size: Size,
}

impl Canvas {
    /// The frame at `size`, under its attention map.
    pub fn heated(frame: &Frame, size: Size, compute: &dyn Compute) -> Result<Self> {
        let mut canvas = Self { rgb: compute.rgb(&frame.picture, size)?, size };
        if let Some(map) = frame.attention.as_ref().filter(|map| !map.marks.is_empty()) {
            let mut heat = vec![0.0; map.size.area()];
            compute.attention(&[map], &mut heat)?;
            canvas.draw_heat(&heat, map.size, 0.7);
        }
        Ok(canvas)
    }

    /// The width of a thin line, in pixels.
    fn line_unit(&self) -> f32 {
        (self.size.width.min(self.size.height) as f32 / 480.0).max(0.7)
    }

    /// Blends `colour` into one pixel. A pixel that is off the canvas is ignored.
    fn blend(&mut self, x: i32, y: i32, colour: Rgb, opacity: f32) {
        if opacity > 0.0
            && (0..self.size.width as i32).contains(&x)
            && (0..self.size.height as i32).contains(&y)
        {
            let pixel = &mut self.rgb[3 * (y as usize * self.size.width as usize + x as usize)..][..3];
            for (value, colour) in pixel.iter_mut().zip(colour) {
                *value = (mix(f32::from(*value), colour, opacity) + 0.5) as u8;
            }
        }
    }
}

fn mix(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}

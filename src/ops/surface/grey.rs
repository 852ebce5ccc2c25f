//! Grey pictures at several sizes. The middle of a pixel is at 0.5 past its column and row.

use crate::operator::typed::*;

pub struct Grey {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Grey {
    pub fn of(picture: &Picture, size: Size, imaging: &Imaging) -> Result<Self> {
        let rgb = imaging.rgb(picture, size)?;
        let luma = |&[red, green, blue]: &[u8; 3]| {
            0.3 * f32::from(red) + 0.59 * f32::from(green) + 0.11 * f32::from(blue)
        };
        let values = rgb.as_chunks().0.iter().map(luma).collect();
        Ok(Self { width: size.width as usize, height: size.height as usize, values })
    }

    /// It, and then copies that are each half as wide, down to a side of `least`.
    pub fn pyramid(self, least: usize) -> Vec<Self> {
        let smaller = |level: &Self| (level.width.min(level.height) >= 2 * least).then(|| level.halved());
        std::iter::successors(Some(self), smaller).collect()
    }

    fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut values = Vec::with_capacity(width * height);
        for rows in self.values.chunks_exact(2 * self.width) {
            let (upper, lower) = rows.split_at(self.width);
            let squares = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
            values.extend(squares.map(|([a, b], [c, d])| (a + b + c + d) / 4.0));
        }
        Self { width, height, values }
    }

    /// Interpolated between the four nearest pixels.
    pub fn at(&self, x: f64, y: f64) -> f32 {
        let between = |at: f64, side: usize| {
            let at = (at - 0.5).clamp(0.0, (side - 1) as f64);
            (at as usize, (at as usize + 1).min(side - 1), (at - (at as usize) as f64) as f32)
        };
        let (left, right, across) = between(x, self.width);
        let (top, bottom, down) = between(y, self.height);
        let along = |row: usize| {
            let row = &self.values[row * self.width..];
            row[left] + across * (row[right] - row[left])
        };
        along(top) + down * (along(bottom) - along(top))
    }
}

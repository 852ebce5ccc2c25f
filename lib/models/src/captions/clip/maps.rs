//! A window's maps, real or predicted, at the size that a reader wants.

use scanpath_engine::data::{Size, Window};
use scanpath_engine::error::Result;

use super::features::sampled;
use crate::compute::Compute;

/// One map of `size` for each frame, with zeros where it has none.
pub fn window_maps(window: &Window, size: Size, compute: &dyn Compute) -> Result<Vec<f32>> {
    if let Some(predicted) = &window.predicted {
        return Ok(predicted.maps().flat_map(|map| resized(map, predicted.size, size)).collect());
    }
    compute.maps_of(&window.frames, size)
}

/// Real maps are drawn at `drawn` first, as they were for the model's data set.
pub fn for_model(
    window: &Window,
    frames: usize,
    drawn: Size,
    grid: Size,
    compute: &dyn Compute,
) -> Result<Vec<f32>> {
    let drawn = if window.predicted.is_some() { grid } else { drawn };
    let maps = window_maps(window, drawn, compute)?;
    let map = |index| &maps[sampled(index, frames, window.frames.len()) * drawn.area()..][..drawn.area()];
    Ok((0..frames).flat_map(|index| resized(map(index), drawn, grid)).collect())
}

/// The cells of an axis of `from` that cell `index` of `to` covers, each with its share.
fn covered(index: u32, from: u32, to: u32) -> impl Iterator<Item = (usize, f32)> {
    let (low, high) = (index * from, (index + 1) * from);
    (low / to..high.div_ceil(to)).map(move |cell| {
        (cell as usize, (high.min((cell + 1) * to) - low.max(cell * to)) as f32 / from as f32)
    })
}

/// Resizes a map by area averaging.
fn resized(map: &[f32], from: Size, to: Size) -> Vec<f32> {
    let mut out = Vec::with_capacity(to.area());
    for y in 0..to.height {
        let mut row = vec![0.0; from.width as usize];
        for (line, share) in covered(y, from.height, to.height) {
            let values = &map[line * from.width as usize..];
            row.iter_mut().zip(values).for_each(|(sum, value)| *sum += share * value);
        }
        let mean = |x| covered(x, from.width, to.width).map(|(cell, share)| share * row[cell]).sum::<f32>();
        out.extend((0..to.width).map(mean));
    }
    out
}

#[test]
fn a_cell_that_is_split_is_shared_by_area() {
    assert_eq!(resized(&[3.0, 6.0, 0.0, 3.0, 6.0, 0.0], Size::new(3, 2), Size::new(2, 1)), [4.0, 2.0]);
}

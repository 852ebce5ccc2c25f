//! Notices a scan that is shown with its scanner's whole screen, on which patients' names stand.

use scanpath_engine::data::{Frame, Size};
use scanpath_engine::error::Result;
use scanpath_models::compute::Compute;

/// Whether `frame` is uncropped, and is grey on black as a scanner's screen is.
pub fn is_a_whole_scan(frame: &Frame, compute: &dyn Compute) -> Result<bool> {
    if !frame.picture.place.is_whole() {
        return Ok(false);
    }
    let size = Size::new(48, 36);
    let rgb = compute.rgb(&frame.picture, size)?;
    let share = |is_so: fn(u8, u8) -> bool| {
        let counts =
            |&&[red, green, blue]: &&[u8; 3]| is_so(red.min(green).min(blue), red.max(green).max(blue));
        rgb.as_chunks().0.iter().filter(counts).count() as f64 / size.area() as f64
    };
    Ok(share(|least, most| most - least < 20) > 0.75 && share(|_, most| most < 24) > 0.12)
}

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::{Frame, Time};

use super::{BLACK, Canvas, Rgb, WHITE};

/// Where the eye has lately been, in fractions of the frame.
#[derive(Clone, Default)]
pub struct Trail {
    points: VecDeque<(Time, [f32; 2])>,
    now: Time,
}

impl Trail {
    pub const LENGTH: Duration = Duration::from_secs(1);

    pub fn follow(&mut self, frame: &Frame) {
        self.now = frame.end;
        for sample in frame.gaze() {
            let Some(point) = sample.position else { continue };
            let at = [point.x / f64::from(sample.surface.width), point.y / f64::from(sample.surface.height)];
            if at.iter().all(|along| (0.0..1.0).contains(along)) {
                self.points.push_back((sample.time, at.map(|along| along as f32)));
            }
        }
        while self.points.pop_front_if(|(time, _)| *time + Self::LENGTH < frame.end).is_some() {}
    }
}

impl Canvas {
    /// A line that fades with age, and a ring at its head.
    pub fn draw_trail(&mut self, trail: &Trail) {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        let unit = self.line_unit();
        let place = |&(time, [x, y]): &(Time, [f32; 2])| {
            ([x * width, y * height], 1.0 - trail.now.since(time).div_duration_f32(Trail::LENGTH))
        };
        let mut points: Vec<_> = trail.points.iter().map(place).collect();
        // A fixation's samples would pile up into a blot.
        points.dedup_by(|(a, _), (b, _)| (a[0] - b[0]).hypot(a[1] - b[1]) < 3.0 * unit);
        for pair in points.windows(2) {
            self.stroke(pair[0].0, pair[1].0, [0.0, unit], WHITE, 0.9 * pair[1].1);
        }
        if let Some((head, freshness)) = trail.points.back().map(place) {
            self.stroke(head, head, [7.0 * unit, 2.2 * unit], BLACK, 0.6 * freshness);
            self.stroke(head, head, [7.0 * unit, 1.1 * unit], WHITE, freshness);
        }
    }

    /// Colours what is at `radius`, give or take `reach`, from the line between two points.
    pub(super) fn stroke(
        &mut self,
        from: [f32; 2],
        to: [f32; 2],
        [radius, reach]: [f32; 2],
        colour: Rgb,
        opacity: f32,
    ) {
        let step = [to[0] - from[0], to[1] - from[1]];
        let margin = radius + reach + 1.0;
        let length = (step[0] * step[0] + step[1] * step[1]).max(f32::EPSILON);
        let last = self.size.width.max(self.size.height) as f32;
        let around =
            |a: f32, b: f32| (a.min(b) - margin).max(0.0) as i32..=(a.max(b) + margin).min(last) as i32;
        for y in around(from[1], to[1]) {
            // Only the part of the line that comes near this row.
            let x_at = |y: f32| from[0] + step[0] * ((y - from[1]) / step[1]).clamp(0.0, 1.0);
            let columns = if step[1].abs() < 1.0 {
                around(from[0], to[0])
            } else {
                around(x_at(y as f32 - margin), x_at(y as f32 + margin))
            };
            for x in columns {
                let [dx, dy] = [x as f32 + 0.5 - from[0], y as f32 + 0.5 - from[1]];
                let along = ((dx * step[0] + dy * step[1]) / length).clamp(0.0, 1.0);
                let off = ((dx - along * step[0]).hypot(dy - along * step[1]) - radius).abs();
                self.blend(x, y, colour, opacity * (reach + 0.5 - off).clamp(0.0, 1.0));
            }
        }
    }
}

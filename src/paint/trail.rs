use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Frame, Time};

use super::{BLACK, Canvas, Rgb, WHITE};

/// Okabe and Ito's colours, which people with any common kind of colour blindness tell apart. The viewer's
/// media/paint.js has the same.
const COLOURS: [Rgb; 8] = [
    [86., 180., 233.],
    [230., 159., 0.],
    [0., 158., 115.],
    [204., 121., 167.],
    [240., 228., 66.],
    [213., 94., 0.],
    [0., 114., 178.],
    WHITE,
];

type Path = VecDeque<(Time, [f32; 2])>;

/// Where each viewer's eye has lately been, in fractions of the frame.
#[derive(Clone, Default)]
pub struct Trail {
    /// One for each of the `viewers`, or else the only one.
    paths: Vec<Path>,
    viewers: Option<Arc<[String]>>,
    now: Time,
}

impl Trail {
    pub const LENGTH: Duration = Duration::from_secs(1);

    pub fn follow(&mut self, frame: &Frame) {
        self.now = frame.end;
        self.viewers = frame.viewers();
        let names = self.viewers.as_deref().unwrap_or_default();
        self.paths.resize(names.len().max(1), Path::new());
        for sample in frame.gaze() {
            let Some(at) = sample.fractions() else { continue };
            let viewer = sample.viewer().and_then(|own| names.iter().position(|name| **name == *own));
            if at.iter().all(|along| (0.0..1.0).contains(along)) {
                self.paths[viewer.unwrap_or(0)].push_back((sample.time, at.map(|along| along as f32)));
            }
        }
        for path in &mut self.paths {
            while path.pop_front_if(|(time, _)| *time + Self::LENGTH < frame.end).is_some() {}
        }
    }
}

impl Canvas {
    /// Draws each viewer's path. Of several, each has a colour and a name.
    pub fn draw_trail(&mut self, trail: &Trail) {
        for (index, path) in trail.paths.iter().enumerate() {
            let name = trail.viewers.as_ref().map(|names| &names[index]);
            let colour = name.map_or(WHITE, |_| COLOURS[index % COLOURS.len()]);
            if let Some(([x, y], name)) = self.draw_path(path, trail.now, colour).zip(name) {
                let unit = self.line_unit();
                self.draw_tag(name, [x, y - 11.0 * unit], 13.0 * unit, colour);
            }
        }
    }

    /// Draws a line that fades with age and a ring at its head, and gives the head's place.
    fn draw_path(&mut self, path: &Path, now: Time, colour: Rgb) -> Option<[f32; 2]> {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        let unit = self.line_unit();
        let place = |&(time, [x, y]): &(Time, [f32; 2])| {
            ([x * width, y * height], 1.0 - now.since(time).div_duration_f32(Trail::LENGTH))
        };
        let mut points: Vec<_> = path.iter().map(place).collect();
        // A fixation's samples would pile up into a blot.
        points.dedup_by(|(a, _), (b, _)| (a[0] - b[0]).hypot(a[1] - b[1]) < 3.0 * unit);
        for pair in points.windows(2) {
            self.stroke(pair[0].0, pair[1].0, [0.0, unit], colour, 0.9 * pair[1].1);
        }
        let (head, freshness) = path.back().map(place)?;
        self.draw_ring(head, 7.0, colour, freshness);
        Some(head)
    }

    /// `radius` is in the widths of a thin line.
    pub fn draw_ring(&mut self, centre: [f32; 2], radius: f32, colour: Rgb, opacity: f32) {
        let unit = self.line_unit();
        self.stroke(centre, centre, [radius * unit, 2.2 * unit], BLACK, 0.6 * opacity);
        self.stroke(centre, centre, [radius * unit, 1.1 * unit], colour, opacity);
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

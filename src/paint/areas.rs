use super::{BLACK, Canvas, Rgb};

const YELLOW: Rgb = [255.0, 225.0, 60.0];

impl Canvas {
    /// A polygon through `corners`, which are in pixels, with its `name` above it.
    pub fn draw_area(&mut self, name: &str, corners: &[[f32; 2]]) {
        let unit = self.line_unit();
        for (reach, colour, opacity) in [(1.8 * unit, BLACK, 0.5), (0.9 * unit, YELLOW, 1.0)] {
            for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                self.stroke(from, to, [0.0, reach], colour, opacity);
            }
        }
        let ends = |axis: usize| {
            let along = corners.iter().map(|corner| corner[axis]);
            along.fold([f32::MAX, f32::MIN], |[low, high], at| [low.min(at), high.max(at)])
        };
        let [left, right] = ends(0);
        let [top, bottom] = ends(1);
        if right > 0.0 && bottom > 0.0 && left < self.size.width as f32 && top < self.size.height as f32 {
            self.draw_tag(name, [left.midpoint(right), top - 2.0 * unit], 13.0 * unit, YELLOW);
        }
    }
}

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont, point};

use super::Canvas;

const MOST_LINES: usize = 4;

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("it is a font"));

impl Canvas {
    /// White on a dark band at the foot of the picture.
    pub fn draw_caption(&mut self, text: &str) {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        let font = FONT.as_scaled((height / 20.0).min(width / 26.0).max(10.0));
        let measure =
            |line: &str| line.chars().map(|letter| font.h_advance(font.glyph_id(letter))).sum::<f32>();
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut().filter(|line| measure(line) + measure(word) < 0.9 * width) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES);
            lines[MOST_LINES - 1].push('…');
        }
        let pitch = (1.25 * font.height()).round();
        let first = (height - pitch * (lines.len() as f32 + 0.4)).round();
        for (index, line) in lines.iter().enumerate() {
            let (top, mut left) = (first + pitch * index as f32, (width - measure(line)) / 2.0);
            for y in top as i32..(top + pitch) as i32 {
                ((left - pitch / 3.0) as i32..(width - left + pitch / 3.0) as i32)
                    .for_each(|x| self.blend(x, y, [0.0; 3], 0.7));
            }
            for letter in line.chars() {
                let mut glyph = font.scaled_glyph(letter);
                glyph.position = point(left, top + (pitch - font.height()) / 2.0 + font.ascent());
                left += font.h_advance(glyph.id);
                if let Some(outline) = font.outline_glyph(glyph) {
                    let corner = outline.px_bounds().min;
                    outline.draw(|x, y, cover| {
                        self.blend(
                            corner.x as i32 + x as i32,
                            corner.y as i32 + y as i32,
                            [255.0; 3],
                            cover.min(1.0),
                        )
                    });
                }
            }
        }
    }
}

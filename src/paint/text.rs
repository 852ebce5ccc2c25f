use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, GlyphId, ScaleFont, point};
use scanpath_engine::data::Size;

use super::{BLACK, Canvas, Rgb, WHITE};

const MOST_LINES: usize = 4;

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("it is a font"));

/// How wide `text` is in a font whose em is `size`. Most other sans-serif fonts are narrower than ours.
pub fn text_width(text: &str, size: f64) -> f64 {
    let em = FONT.units_per_em().expect("the font says so");
    let width = |letter| match FONT.glyph_id(letter) {
        GlyphId(0) => 1.0,
        glyph => f64::from(FONT.h_advance_unscaled(glyph) / em),
    };
    size * text.chars().map(width).sum::<f64>()
}

/// Text of one height in pixels.
#[derive(Clone, Copy)]
struct Lettering(f32);

impl Lettering {
    fn width(self, line: &str) -> f32 {
        let font = FONT.as_scaled(self.0);
        line.chars().map(|letter| font.h_advance(font.glyph_id(letter))).sum()
    }

    /// The distance from one line to the next, in pixels.
    fn pitch(self) -> f32 {
        (1.25 * self.0).round()
    }

    /// At most `most` lines of `text`, each about as wide as `width`.
    fn lines(self, text: &str, width: f32, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut().filter(|line| self.width(line) + self.width(word) < width) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
        if lines.len() > most {
            lines.truncate(most);
            lines[most - 1].push('…');
        }
        lines
    }
}

impl Canvas {
    /// The first of `texts` at the foot of the picture, and above it in grey as many others as fit.
    pub fn draw_captions(&mut self, texts: &[&str]) {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        let lettering = Lettering((height / 20.0).min(width / 26.0).max(10.0));
        let mut used = 0;
        for (index, text) in texts.iter().enumerate() {
            let lines = lettering.lines(text, 0.9 * width, MOST_LINES);
            used += lines.len();
            if used > MOST_LINES {
                return;
            }
            for (row, line) in lines.iter().enumerate() {
                let top = (height - lettering.pitch() * ((used - row) as f32 + 0.4)).round();
                let colour = if index == 0 { WHITE } else { [190.0; 3] };
                self.draw_line(line, lettering, [(width - lettering.width(line)) / 2.0, top], colour);
            }
        }
    }

    /// What a fixation was on, above the place `at` in pixels, or below it at the top of the picture.
    pub fn draw_label(&mut self, text: &str, [x, y]: [f32; 2]) {
        let height = (22.0 * self.line_unit()).round();
        let clearance = 16.0 * self.line_unit();
        let needed = clearance + Lettering(height).pitch();
        self.draw_tag(text, [x, if y < needed { y + needed } else { y - clearance }], height, WHITE);
    }

    /// One line whose lower edge has its middle at `foot`, or as near to that as keeps it on the canvas.
    pub(super) fn draw_tag(&mut self, text: &str, foot: [f32; 2], text_height: f32, colour: Rgb) {
        let lettering = Lettering(text_height.max(10.0));
        let Size { width, height } = self.size;
        let Some(line) = lettering.lines(text, 0.6 * width as f32, 1).pop() else { return };
        let length = lettering.width(&line);
        let pitch = lettering.pitch();
        let left = (foot[0] - length / 2.0).min(width as f32 - length - pitch / 3.0).max(pitch / 3.0);
        let top = (foot[1].min(height as f32) - pitch).max(0.0).round();
        self.draw_line(&line, lettering, [left, top], colour);
    }

    /// Draws one line of text on a dark band.
    fn draw_line(&mut self, line: &str, lettering: Lettering, [mut left, top]: [f32; 2], colour: Rgb) {
        let font = FONT.as_scaled(lettering.0);
        let pitch = lettering.pitch();
        let band = (left - pitch / 3.0) as i32..(left + lettering.width(line) + pitch / 3.0) as i32;
        for y in top as i32..(top + pitch) as i32 {
            band.clone().for_each(|x| self.blend(x, y, BLACK, 0.7));
        }
        for letter in line.chars() {
            let mut glyph = font.scaled_glyph(letter);
            glyph.position = point(left, top + (pitch - font.height()) / 2.0 + font.ascent());
            left += font.h_advance(glyph.id);
            if let Some(outline) = font.outline_glyph(glyph) {
                let corner = outline.px_bounds().min;
                outline.draw(|x, y, cover| {
                    self.blend(corner.x as i32 + x as i32, corner.y as i32 + y as i32, colour, cover.min(1.0))
                });
            }
        }
    }
}

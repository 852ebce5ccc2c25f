//! Draws the figures of reports and data sets. They use only SVG 1.1 with no styles, which any editor opens.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, PreEscaped, Render, html};
use scanpath_engine::error::{Error, Result};

use crate::paint::text_width;

/// Each figure's file starts with this.
pub const OPENING: &str = r#"<svg class="scanpath-report" "#;
pub const FONT_SIZE: f64 = 12.0;
pub const INK: &str = "#222222";
pub const FAINT: &str = "#e4e4e4";

/// A JPEG that several figures of a page can show, though the page holds it once.
#[derive(Clone)]
pub struct SharedPicture {
    pub id: usize,
    pub size: [f64; 2],
    pub jpeg: std::rc::Rc<[u8]>,
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

impl Render for Anchor {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(match self {
            Self::Start => "start",
            Self::Middle => "middle",
            Self::End => "end",
        });
    }
}

#[derive(Default)]
pub struct Svg {
    pub width: f64,
    pub height: f64,
    pub picture: Option<SharedPicture>,
    body: String,
}

/// A coordinate, to a tenth of a pixel.
pub fn tenths(value: f64) -> String {
    format!("{value:.1}")
}

/// `text` with spaces for the control characters that XML has no way to write.
pub fn printable(text: &str) -> String {
    text.replace(|letter| matches!(letter, '\0'..' ' | '\u{fffe}' | '\u{ffff}'), " ")
}

/// `text`, with its middle left out if it would be wider than `width`. Names differ most at their ends.
pub fn shortened(text: &str, font_size: f64, width: f64) -> String {
    const MOST_AT_AN_END: usize = 40;
    let letters = Vec::from_iter(text.chars());
    let cut = |kept: usize| {
        String::from_iter(letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]))
    };
    let whole = (letters.len() <= 2 * MOST_AT_AN_END).then(|| text.to_owned());
    let cuts = (1..=(letters.len() / 2).min(MOST_AT_AN_END)).rev().map(cut);
    whole.into_iter().chain(cuts).find(|text| text_width(text, font_size) <= width).unwrap_or("…".to_owned())
}

/// The URL that holds a picture file of this media subtype.
pub fn data_url(subtype: &str, bytes: &[u8]) -> String {
    format!("data:image/{subtype};base64,{}", BASE64_STANDARD.encode(bytes))
}

/// `area` is x, y, width and height.
pub fn rect([x, y, width, height]: [f64; 4], fill: &str) -> Markup {
    html! { rect x=(tenths(x)) y=(tenths(y)) width=(tenths(width)) height=(tenths(height)) fill=(fill) {} }
}

pub fn line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str) -> Markup {
    html! { path d=(format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}")) stroke=(colour) {} }
}

/// `y` is the middle of the letters.
pub fn text([x, y]: [f64; 2], anchor: Anchor, text: &str) -> Markup {
    html! { text x=(tenths(x)) y=(tenths(y)) dy=".35em" text-anchor=(anchor) { (printable(text)) } }
}

/// Text that is turned anticlockwise about `at`.
pub fn turned_text(at: [f64; 2], anchor: Anchor, degrees: u32, words: &str) -> Markup {
    let transform = format!("rotate(-{degrees} {:.1} {:.1})", at[0], at[1]);
    html! { g transform=(transform) { (text(at, anchor, words)) } }
}

/// A linear scale from values to places.
#[derive(Clone, Copy)]
pub struct Scale {
    pub values: [f64; 2],
    pub places: [f64; 2],
}

impl Scale {
    pub fn place(self, value: f64) -> f64 {
        let [low, high] = self.values;
        let [from, to] = self.places;
        from + (value - low) / (high - low) * (to - from)
    }

    /// Round values, at least `spacing` apart: the place and the text of each.
    pub fn ticks(self, spacing: f64) -> Vec<(f64, String)> {
        let [low, high] = self.values;
        let [from, to] = self.places;
        let least = (high - low) * spacing / (to - from).abs();
        let power = 10_f64.powf(least.log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|times| times * power >= least).unwrap_or(10.0);
        let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
        let values = ((low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64).take(100);
        values
            .map(|index| index as f64 * step)
            .map(|value| (self.place(value), format!("{value:.decimals$}")))
            .collect()
    }
}

impl Svg {
    pub fn new(width: f64) -> Self {
        Self { width, ..Self::default() }
    }

    pub fn add(&mut self, markup: Markup) {
        markup.render_to(&mut self.body);
        self.body.push('\n');
    }

    /// A horizontal axis at `bottom`, with a grid up to `top`. It gives where the axis ends below.
    pub fn axis(&mut self, scale: Scale, [top, bottom]: [f64; 2], title: &str) -> f64 {
        for (x, value) in scale.ticks(60.0) {
            self.add(line([x, top], [x, bottom], FAINT));
            self.add(line([x, bottom], [x, bottom + 4.0], INK));
            self.add(text([x, bottom + 14.0], Anchor::Middle, &value));
        }
        let [left, right] = scale.places;
        self.add(line([left, bottom], [right, bottom], INK));
        self.add(text([left.midpoint(right), bottom + 33.0], Anchor::Middle, title));
        bottom + 44.0
    }

    /// Writes `names` one under another from `left` on, with their middles at `middles`, and gives where they
    /// end on the right.
    pub fn row_names(&mut self, left: f64, names: &[impl AsRef<str>], middles: impl Fn(usize) -> f64) -> f64 {
        let names = Vec::from_iter(names.iter().map(|name| shortened(name.as_ref(), FONT_SIZE, 180.0)));
        let right = left + 4.0 + names.iter().map(|name| text_width(name, FONT_SIZE)).fold(0.0, f64::max);
        for (row, name) in names.iter().enumerate() {
            self.add(text([right, middles(row)], Anchor::End, name));
        }
        right + 8.0
    }

    /// Names the colours of `entries` from `corner` on, in as many lines as it takes, and gives where it ends
    /// below.
    pub fn legend(&mut self, entries: &[(String, &str)], corner: [f64; 2]) -> f64 {
        let [mut x, mut y] = [corner[0], corner[1] + 9.0];
        for (name, colour) in entries {
            let name = shortened(name, FONT_SIZE, 180.0);
            let width = 15.0 + text_width(&name, FONT_SIZE);
            if x + width > self.width && x > corner[0] {
                [x, y] = [corner[0], y + 18.0];
            }
            self.add(rect([x, y - 5.5, 11.0, 11.0], colour));
            self.add(text([x + 15.0, y], Anchor::Start, &name));
            x += width + 14.0;
        }
        y + 11.0
    }

    /// The whole element. Without `with_picture` it relies on an earlier figure of its page for that.
    pub fn markup(&self, with_picture: bool) -> Markup {
        let width = self.width.ceil();
        let height = self.height.ceil();
        html! {
            svg class="scanpath-report" xmlns="http://www.w3.org/2000/svg"
                xmlns:xlink="http://www.w3.org/1999/xlink"
                width=(width.to_string()) height=(height.to_string())
                viewBox=(format!("0 0 {width} {height}"))
                font-family="Helvetica, Arial, sans-serif" font-size=(FONT_SIZE) fill=(INK)
            {
                (rect([0.0, 0.0, width, height], "white"))
                @if let Some(picture) = self.picture.as_ref().filter(|_| with_picture) {
                    defs {
                        image id={ "picture-" (picture.id) } width=(picture.size[0]) height=(picture.size[1])
                            preserveAspectRatio="none" xlink:href=(data_url("jpeg", &picture.jpeg)) {}
                    }
                }
                (PreEscaped(&self.body))
            }
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        std::fs::write(path, self.markup(true).into_string()).map_err(|cause| Error::writing(path, cause))
    }
}

#[test]
fn ticks_are_round_and_have_the_decimals_that_they_need() {
    let texts = |values| {
        Vec::from_iter(Scale { values, places: [0.0, 300.0] }.ticks(60.0).into_iter().map(|(_, text)| text))
    };
    assert_eq!(texts([0.0, 0.3]), ["0.0", "0.1", "0.2", "0.3"]);
    assert_eq!(texts([-3.0, 70.0]), ["0", "20", "40", "60"]);
}

#[test]
fn a_long_name_keeps_both_of_its_ends() {
    let short = shortened(&format!("study/{}/p17", "é".repeat(500)), 12.0, 150.0);
    assert!(short.starts_with("study/é"), "{short}");
    assert!(short.ends_with("é/p17"), "{short}");
    assert!(text_width(&short, 12.0) <= 150.0);
}

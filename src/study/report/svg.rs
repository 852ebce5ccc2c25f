//! What all figures are drawn with. They use only SVG 1.1 with no styles, which any editor opens.

use std::fmt::{self, Display, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::study::Study;
use super::text::{Escaped, counted, shortened};
use crate::paint::text_width;

/// Each figure's file starts with this.
pub const OPENING: &str = r#"<svg class="scanpath-report" "#;
pub const FONT_SIZE: f64 = 12.0;
pub const INK: &str = "#222222";
pub const FAINT: &str = "#e4e4e4";
/// Okabe and Ito's colours and three of Tol's, which colour-blind readers can tell apart.
const COLOURS: [&str; 10] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442", "#332288", "#999933",
    "#882255",
];

/// Gives each of the leading labels a class of its own, the other labels one, and no label the last.
#[derive(Clone, Copy)]
pub struct Classes<'a>(pub &'a Study);

impl Classes<'_> {
    const OTHERS: usize = COLOURS.len();
    const NONE: usize = COLOURS.len() + 1;
    pub const COUNT: usize = COLOURS.len() + 2;

    pub fn of(self, label: usize) -> usize {
        if self.0.labels[label].is_empty() { Self::NONE } else { label.min(Self::OTHERS) }
    }

    /// Those that the study has.
    pub fn all(self) -> Vec<usize> {
        self.0.leading_labels(Self::OTHERS + 1).into_iter().map(|label| self.of(label)).collect()
    }

    pub fn name(self, class: usize) -> String {
        match class {
            Self::NONE => self.0.label_name(self.0.named_labels()).to_owned(),
            Self::OTHERS if self.0.named_labels() > Self::OTHERS + 1 => {
                format!("({})", counted(self.0.named_labels() - Self::OTHERS, "other label"))
            }
            _ => self.0.label_name(class).to_owned(),
        }
    }

    pub fn colour(class: usize) -> &'static str {
        COLOURS.get(class).copied().unwrap_or(if class == Self::NONE { "#c4c4c4" } else { "#5f5f5f" })
    }
}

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

#[derive(Default)]
pub struct Svg {
    pub width: f64,
    pub height: f64,
    pub picture: Option<SharedPicture>,
    body: String,
}

/// An `<image>` element's attributes for a file of this media subtype.
pub fn image_data(subtype: &str, bytes: &[u8]) -> String {
    let data = BASE64_STANDARD.encode(bytes);
    format!(r#"preserveAspectRatio="none" xlink:href="data:image/{subtype};base64,{data}""#)
}

/// A linear scale from values to places.
#[derive(Clone, Copy)]
pub struct Scale {
    pub values: [f64; 2],
    pub places: [f64; 2],
}

impl Scale {
    pub fn place(self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.values, self.places);
        from + (value - low) / (high - low) * (to - from)
    }

    /// Round values, at least `spacing` apart: the place and the text of each.
    pub fn ticks(self, spacing: f64) -> Vec<(f64, String)> {
        let ([low, high], [from, to]) = (self.values, self.places);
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

    pub fn add(&mut self, markup: impl Display) {
        writeln!(self.body, "{markup}").expect("a string takes any text");
    }

    /// `area` is x, y, width and height. `paint` is further attributes.
    pub fn rect(&mut self, [x, y, width, height]: [f64; 4], paint: impl Display) {
        self.add(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" {paint}/>"#
        ));
    }

    pub fn line(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str) {
        self.add(format_args!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}"/>"#));
    }

    /// `y` is the middle of the letters. `paint` is further attributes.
    pub fn painted_text(&mut self, [x, y]: [f64; 2], anchor: Anchor, text: &str, paint: impl Display) {
        let (anchor, text) = (["start", "middle", "end"][anchor as usize], Escaped(text));
        self.add(format_args!(
            r#"<text x="{x:.1}" y="{y:.1}" dy=".35em" text-anchor="{anchor}" {paint}>{text}</text>"#
        ));
    }

    pub fn text(&mut self, at: [f64; 2], anchor: Anchor, text: &str) {
        self.painted_text(at, anchor, text, "");
    }

    /// Text that is turned anticlockwise about `at`.
    pub fn turned_text(&mut self, at: [f64; 2], anchor: Anchor, degrees: u32, text: &str) {
        let turn = format!(r#"transform="rotate(-{degrees} {:.1} {:.1})""#, at[0], at[1]);
        self.painted_text(at, anchor, text, turn);
    }

    /// A horizontal axis at `bottom`, with a grid up to `top`. It gives where the axis ends below.
    pub fn axis(&mut self, scale: Scale, [top, bottom]: [f64; 2], title: &str) -> f64 {
        for (x, text) in scale.ticks(60.0) {
            self.line([x, top], [x, bottom], FAINT);
            self.line([x, bottom], [x, bottom + 4.0], INK);
            self.text([x, bottom + 14.0], Anchor::Middle, &text);
        }
        let [left, right] = scale.places;
        self.line([left, bottom], [right, bottom], INK);
        self.text([left.midpoint(right), bottom + 33.0], Anchor::Middle, title);
        bottom + 44.0
    }

    /// Writes `names` one under another at the left, with their middles at `middles`, and gives where they
    /// end on the right.
    pub fn row_names(&mut self, names: &[impl AsRef<str>], middles: impl Fn(usize) -> f64) -> f64 {
        let names = Vec::from_iter(names.iter().map(|name| shortened(name.as_ref(), FONT_SIZE, 180.0)));
        let right = 4.0 + names.iter().map(|name| text_width(name, FONT_SIZE)).fold(0.0, f64::max);
        for (row, name) in names.iter().enumerate() {
            self.text([right, middles(row)], Anchor::End, name);
        }
        right + 8.0
    }

    /// Names the colours of `shown` from `corner` on, in as many lines as it takes, and gives where it ends
    /// below.
    pub fn legend(&mut self, classes: Classes, shown: &[usize], corner: [f64; 2]) -> f64 {
        let [mut x, mut y] = [corner[0], corner[1] + 9.0];
        for &class in shown {
            let name = shortened(&classes.name(class), FONT_SIZE, 180.0);
            let width = 15.0 + text_width(&name, FONT_SIZE);
            if x + width > self.width && x > corner[0] {
                [x, y] = [corner[0], y + 18.0];
            }
            self.rect([x, y - 5.5, 11.0, 11.0], format_args!(r#"fill="{}""#, Classes::colour(class)));
            self.text([x + 15.0, y], Anchor::Start, &name);
            x += width + 14.0;
        }
        y + 11.0
    }

    /// The whole element. Without `with_picture` it relies on an earlier figure of its page for that.
    pub fn markup(&self, with_picture: bool) -> impl Display {
        fmt::from_fn(move |f| {
            let (width, height) = (self.width.ceil(), self.height.ceil());
            writeln!(
                f,
                "{OPENING}xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" \
                 width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
                 font-family=\"Helvetica, Arial, sans-serif\" font-size=\"{FONT_SIZE}\" fill=\"{INK}\">\n\
                 <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>"
            )?;
            if let Some(SharedPicture { id, size: [width, height], jpeg }) =
                self.picture.as_ref().filter(|_| with_picture)
            {
                let data = image_data("jpeg", jpeg);
                writeln!(
                    f,
                    r#"<defs><image id="picture-{id}" width="{width}" height="{height}" {data}/></defs>"#
                )?;
            }
            writeln!(f, "{}</svg>", self.body)
        })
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

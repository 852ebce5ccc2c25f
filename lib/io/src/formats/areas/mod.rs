//! Areas of interest: named shapes that stand still, or move from one key frame to the next.

pub mod ias;
mod outline;
mod read;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::config::read_text;
use scanpath_engine::data::{Label, Point, Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices::doubt;

use super::study::corrections::Correction;
use outline::Outline;

/// Aspect ratios that differ by a larger factor do not belong to the same picture.
const SAME_SHAPE: f64 = 1.02;

#[derive(Clone)]
pub struct Areas {
    path: PathBuf,
    /// The part of the file's pixels that the frame shows: its top left corner and its size.
    frame: ([f64; 2], Size),
    /// Whether it is known which part of them the frame shows, as by `video_on_screen`.
    places_video: bool,
    areas: Vec<Area>,
}

#[derive(Clone)]
struct Area {
    name: Arc<str>,
    shown: RangeInclusive<Time>,
    /// In order of time. A still area has one.
    key_frames: Vec<(Time, Outline)>,
}

/// An area as polygons in fractions of the frame, with its times in seconds.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Drawing {
    name: String,
    shown: [f64; 2],
    key_frames: Vec<(f64, Vec<[f64; 2]>)>,
}

impl Area {
    fn outline_at(&self, time: Time) -> Option<Cow<'_, Outline>> {
        if !self.shown.contains(&time) {
            return None;
        }
        let (past, coming) = self.key_frames.split_at(self.key_frames.partition_point(|key| key.0 <= time));
        Some(match (past.last(), coming.first()) {
            (Some((start, from)), Some((end, to))) => {
                Cow::Owned(from.towards(to, time.since(*start).div_duration_f64(end.since(*start))))
            }
            (before, after) => Cow::Borrowed(&before.or(after)?.1),
        })
    }
}

impl Areas {
    pub fn read(path: &Path) -> Result<Self> {
        read::parse(path, &read_text(path)?)
    }

    /// No areas yet, in the pixels of a `screen`. `path` is what an error calls them.
    pub fn on_screen(path: &Path, screen: Size) -> Self {
        Self { path: path.to_owned(), frame: ([0.0; 2], screen), places_video: true, areas: Vec::new() }
    }

    /// The size of what they were drawn on.
    pub fn size(&self) -> Size {
        self.frame.1
    }

    pub fn is_on_the_screen(&self) -> bool {
        self.places_video
    }

    /// Makes them the areas of a video that stood `at` this corner of their screen, in this `size`.
    pub fn show_part(&mut self, (at, size): (Point, Size)) {
        self.frame = ([at.x, at.y], size);
    }

    /// Adds the areas of `other` for the time of `span`, from whose start their own times count. What they were
    /// drawn on stands at `place`, or else fills the whole.
    pub fn add_during(&mut self, other: &Self, place: Option<(Point, Size)>, span: Range<Time>) {
        let (at, size) = place.map_or(self.frame, |(at, size)| ([at.x, at.y], size));
        let (from, own) = other.frame;
        let zoom =
            [f64::from(size.width) / f64::from(own.width), f64::from(size.height) / f64::from(own.height)];
        let shift = [0, 1].map(|axis| at[axis] - from[axis] * zoom[axis]);
        let length = span.end.counted_from(span.start) - std::time::Duration::from_nanos(1);
        for Area { name, shown, key_frames } in &other.areas {
            let moved =
                |(time, outline): &(Time, Outline)| (time.after(span.start), outline.moved(zoom, shift));
            let shown = (*shown.start()).max(Time::ZERO).after(span.start)
                ..=(*shown.end()).min(length).after(span.start);
            self.areas.push(Area {
                name: name.clone(),
                shown,
                key_frames: key_frames.iter().map(moved).collect(),
            });
        }
    }

    /// The areas of a file, if there are any, and those drawn in `corrections`. `None` if there are neither.
    pub fn with_drawn(mut all: Option<Self>, corrections: &[Correction]) -> Option<Self> {
        for correction in corrections {
            let Correction::Area { name, is_ellipse, at, size, whole } = correction else { continue };
            let in_fractions = || Self {
                path: PathBuf::new(),
                frame: ([0.0; 2], Size::new(1, 1)),
                places_video: false,
                areas: Vec::new(),
            };
            let all = all.get_or_insert_with(in_fractions);
            let point = |share: f64| {
                all.pixel_at([0, 1].map(|axis| (at[axis] + share * size[axis]) / f64::from(whole[axis])))
            };
            let corner = point(0.0);
            let sides = [0, 1].map(|axis| point(1.0)[axis] - corner[axis]);
            let outline = match is_ellipse {
                true => Outline::Ellipse { centre: point(0.5), radii: sides.map(|side| side / 2.0) },
                false => Outline::rectangle(corner, sides),
            };
            let key_frames = vec![(Time::ZERO, outline)];
            all.areas.push(Area { name: Label::spelling(name), shown: Time::MIN..=Time::MAX, key_frames });
        }
        all
    }

    fn shown_at(&self, time: Time) -> impl Iterator<Item = (&Arc<str>, Cow<'_, Outline>)> {
        self.areas.iter().filter_map(move |area| Some((&area.name, area.outline_at(time)?)))
    }

    /// The name of the smallest area that holds `position`, which is in fractions of the frame.
    pub fn name_at(&self, time: Time, position: [f64; 2]) -> Option<&Arc<str>> {
        // Rounding undoes that of the division into fractions, so that a pixel on an edge stays on it.
        let point = self.pixel_at(position).map(|pixels| (pixels * 1e9).round() / 1e9);
        let holding = self.shown_at(time).filter(|(_, outline)| outline.contains(point));
        holding.min_by(|a, b| a.1.area().total_cmp(&b.1.area())).map(|(name, _)| name)
    }

    /// Each area that is there at `time`, as a polygon in fractions of the frame.
    pub fn outlines_at(&self, time: Time) -> impl Iterator<Item = (&Arc<str>, Vec<[f64; 2]>)> {
        self.shown_at(time).map(|(name, outline)| (name, self.in_fractions(&outline)))
    }

    /// The point of the file's own pixels at these `fractions` of the frame.
    pub fn pixel_at(&self, fractions: [f64; 2]) -> [f64; 2] {
        let ([left, top], Size { width, height }) = self.frame;
        [left + fractions[0] * f64::from(width), top + fractions[1] * f64::from(height)]
    }

    /// All areas, for a program that draws them.
    pub fn drawings(&self) -> impl Iterator<Item = Drawing> {
        self.areas.iter().map(|Area { name, shown, key_frames }| Drawing {
            name: name.to_string(),
            shown: [shown.start().seconds(), shown.end().seconds()],
            key_frames: key_frames
                .iter()
                .map(|(time, outline)| (time.seconds(), self.in_fractions(outline)))
                .collect(),
        })
    }

    fn in_fractions(&self, outline: &Outline) -> Vec<[f64; 2]> {
        let ([left, top], Size { width, height }) = self.frame;
        let fractions = |[x, y]: [f64; 2]| [(x - left) / f64::from(width), (y - top) / f64::from(height)];
        outline.polygon().into_iter().map(fractions).collect()
    }

    /// Refuses areas that were drawn on a picture of another shape than `frame`, both as it is stored and as
    /// it is shown with its `pixel_aspect`. Fractions fit any.
    pub fn check_shape(&self, frame: Size, pixel_aspect: f64) -> Result<()> {
        let drawn_on = self.frame.1;
        let stretch = drawn_on.shape() / frame.shape();
        let fits = |stretch: f64| stretch.max(stretch.recip()) <= SAME_SHAPE;
        if drawn_on.area() <= 1 || frame.area() <= 1 || fits(stretch) || fits(stretch / pixel_aspect) {
            return Ok(());
        }
        let text = format!(
            "{}: its areas are on a picture of {drawn_on}, and would be stretched to one of {frame}; correct \
             its `size`, or give `video_on_screen` if they are on the screen",
            self.path.display()
        );
        doubt("areas-misfit", text)
    }

    /// Refuses areas that have the size of a `screen` of which the video covered only the part `at`, `size`,
    /// unless the file says which of the two they are on.
    pub fn check_screen(&self, screen: Size, (at, size): (Point, Size)) -> Result<()> {
        if self.places_video || self.frame.1 != screen || size == screen {
            return Ok(());
        }
        let text = format!(
            "{}: its `size` is the screen's, which the video did not fill; if the areas are on the screen, add \
             `video_on_screen: {{ at: [{}, {}], size: [{}, {}] }}` to it, and if they are on the video, the \
             same with `at: [0, 0]` and its own `size`",
            self.path.display(),
            at.x,
            at.y,
            size.width,
            size.height
        );
        doubt("areas-misfit", text)
    }
}

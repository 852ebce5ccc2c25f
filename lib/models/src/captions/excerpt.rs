//! What a vision-language model is shown of a window: close-ups, whole frames with the gaze marked, and the words.

use scanpath_engine::data::{Picture, Point, Size, Window};
use scanpath_engine::error::Result;

use super::focus::close_up;
use super::path::{self, Stop, distance};
use crate::compute::{Compute, Cpu};
use crate::labels::patches::Thumbnail;

const MOST_CLOSE_UPS: usize = 3;
const MOST_FRAMES: usize = 3;
const LARGEST_FRAME: Size = Size::new(768, 768);
/// Stops that are nearer than this share of the picture's side are one look.
const SAME_PLACE: f64 = 0.08;
/// The ring's radii, as shares of the picture's side. Few things have its colour.
const RING: [f64; 2] = [0.035, 0.047];
const MAGENTA: [u8; 3] = [255, 0, 255];
const MOST_WORDS: usize = 300;

pub struct Excerpt {
    pub pictures: Vec<Picture>,
    /// What the pictures are, and what was said. It is empty for one plain frame.
    pub introduction: String,
}

fn side_of(size: Size) -> f64 {
    (size.area() as f64).sqrt()
}

fn marked(picture: &Picture, at: Point) -> Result<Picture> {
    let size = picture.size().shrunk_to_fit(LARGEST_FRAME);
    let zoom = side_of(size) / side_of(picture.size());
    let centre = Point { x: at.x * zoom, y: at.y * zoom };
    let mut pixels = Cpu.rgb(picture, size)?;
    for (index, pixel) in (0..).zip(pixels.as_chunks_mut().0) {
        let place = Point { x: f64::from(index % size.width), y: f64::from(index / size.width) };
        if (RING[0]..RING[1]).contains(&(distance(place, centre) / side_of(size))) {
            *pixel = MAGENTA;
        }
    }
    Picture::rgb(size, pixels)
}

/// Up to `most` of `all`, spread evenly.
fn some_of<T>(all: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = all.len().min(most);
    (0..count).map(move |index| &all[(2 * index + 1) * all.len() / (2 * count)])
}

/// The middles of the longest looks, in their order.
fn longest_looks<'a>(stops: &'a [Stop<'a>]) -> Vec<&'a Stop<'a>> {
    let is_one_look =
        |a: &Stop, b: &Stop| distance(a.at, b.at) < SAME_PLACE * side_of(a.frame.picture.size());
    let mut looks = Vec::from_iter(stops.chunk_by(is_one_look));
    looks.sort_by_key(|look| std::cmp::Reverse(look.len()));
    looks.truncate(MOST_CLOSE_UPS);
    looks.sort_by_key(|look| look[0].span.start);
    looks.into_iter().map(|look| &look[look.len() / 2]).collect()
}

/// `pictures` without those that repeat the one before, as all frames of a still picture do.
fn distinct(pictures: Vec<Picture>) -> Result<Vec<Picture>> {
    let with_thumbnail = |picture: Picture| Ok((Thumbnail::of(&picture, &Cpu)?, picture));
    let mut pictures = pictures.into_iter().map(with_thumbnail).collect::<Result<Vec<_>>>()?;
    pictures.dedup_by(|later, earlier| later.0.is_like(&earlier.0));
    Ok(pictures.into_iter().map(|(_, picture)| picture).collect())
}

impl Excerpt {
    pub fn of(window: &Window) -> Result<Self> {
        let stops = path::stops(window);
        let close = |stop: &Stop| {
            let least_side = stop.frame.attention.as_ref().map_or(0.0, |map| 2.8 * map.sigma);
            close_up(&stop.frame.picture, [stop.at.x as u32, stop.at.y as u32], least_side)
        };
        let close_ups = longest_looks(&stops).into_iter().map(close).collect::<Result<Vec<_>>>()?;
        let frames = distinct(match stops.is_empty() {
            true => some_of(&window.frames, MOST_FRAMES).map(|frame| frame.picture.clone()).collect(),
            false => some_of(&stops, MOST_FRAMES)
                .map(|it| marked(&it.frame.picture, it.at))
                .collect::<Result<_>>()?,
        })?;

        let seconds = window.end.since(window.start).as_secs_f64();
        let mut introduction = match (close_ups.len(), frames.len()) {
            (0, 1) => String::new(),
            (0, _) => format!("These are frames of a video clip of {seconds:.1} seconds, in order.\n"),
            (close_ups, frames) => format!(
                "These pictures are from a video clip of {seconds:.1} seconds, recorded with an eye tracker. First \
                 come close-ups of what the viewer looked at ({close_ups}), in order. Then come whole frames \
                 ({frames}), in order, in which a magenta ring has been drawn around the gaze.\n"
            ),
        };
        if !window.words.is_empty() {
            let words = Vec::from_iter(window.words.iter().take(MOST_WORDS).map(|word| word.text.as_str()));
            introduction += &format!("This was said during the clip: \"{}\"\n", words.join(" "));
        }
        Ok(Self { pictures: [close_ups, frames].concat(), introduction })
    }
}

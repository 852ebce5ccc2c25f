//! The screen as it was during each trial, as a video. Its pictures are drawn only when they are read.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use image::imageops::FilterType;
use image::{DynamicImage, RgbImage};
use scanpath_engine::data::{Colour, Layout, Orientation, OwnedPixels, Picture, Pixels, Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

use crate::formats::pictures::still;
use crate::formats::trials::is_a_film;
use crate::media::{Decoded, Input, VideoReader};
use crate::recording::Trials;
use crate::recording::trials::Shown;

/// How long each frame of a still picture lasts.
const STEP: Duration = Duration::from_millis(100);
const MAX_FRAMES: usize = 10_000_000;
/// The colour of the screen around the pictures, which no file tells.
const GREY: u8 = 128;

struct Slide {
    start: Time,
    end: Time,
    trial: usize,
    /// The time of its frame in the trial's film, if that has one.
    in_film: Option<Time>,
}

/// Draws `image` on `canvas`, where it was `shown`.
fn draw(canvas: &mut RgbImage, mut image: DynamicImage, shown: &Shown) {
    if Size::new(image.width(), image.height()) != shown.size {
        image = image.resize_exact(shown.size.width, shown.size.height, FilterType::Triangle);
    }
    let [left, top] = [shown.at.x, shown.at.y].map(|along| along.round() as i64);
    if image.color().has_alpha() {
        let mut layered = DynamicImage::from(std::mem::take(canvas)).into_rgba8();
        image::imageops::overlay(&mut layered, &image.into_rgba8(), left, top);
        *canvas = DynamicImage::from(layered).into_rgb8();
    } else {
        image::imageops::replace(canvas, &image.into_rgb8(), left, top);
    }
}

fn blank(screen: Size) -> RgbImage {
    RgbImage::from_raw(screen.width, screen.height, vec![GREY; 3 * screen.area()])
        .expect("it has three bytes a pixel")
}

/// The trial that was drawn last, and its screen.
type Drawn = Arc<Mutex<Option<(usize, Arc<RgbImage>)>>>;

/// A trial's still pictures on its screen.
struct Display {
    trials: Arc<Trials>,
    trial: usize,
    screen: Size,
    drawn: Drawn,
}

impl Display {
    fn canvas(&self) -> Result<Arc<RgbImage>> {
        let mut drawn = lock(&self.drawn);
        if let Some((_, canvas)) = drawn.as_ref().filter(|(trial, _)| *trial == self.trial) {
            return Ok(canvas.clone());
        }
        let mut canvas = blank(self.screen);
        for shown in self.trials.all[self.trial].shown.iter().filter(|shown| !is_film(shown)) {
            draw(&mut canvas, still::image(&shown.file)?, shown);
        }
        Ok(drawn.insert((self.trial, canvas.into())).1.clone())
    }
}

impl Pixels for Display {
    fn size(&self) -> Size {
        self.screen
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        reader(&Layout::rgb(self.screen), &[self.canvas()?.as_raw()]);
        Ok(())
    }

    fn is_lazy(&self) -> bool {
        true
    }
}

fn is_film(shown: &Shown) -> bool {
    is_a_film(&shown.file.to_string_lossy())
}

/// A decoded frame in RGB, turned as it is shown.
fn upright(frame: &Picture) -> Result<DynamicImage> {
    let stored = frame.read(|Layout { size, channels, colour: Colour(rows) }, planes| {
        RgbImage::from_fn(size.width, size.height, |x, y| {
            let [a, b, c] = channels.map(|channel| {
                let [column, row] =
                    [x >> channel.shift[0], y >> channel.shift[1]].map(|along| along as usize);
                f32::from(
                    planes[channel.plane][channel.offset + row * channel.stride + column * channel.step],
                )
            });
            rows.map(|row| (row[0] * a + row[1] * b + row[2] * c + row[3] + 0.5) as u8).into()
        })
    })?;
    if frame.orientation != Orientation::default() {
        return Err(Error::input(
            "a film of `stimuli` has a rotation tag; convert it, so that it is upright",
        ));
    }
    Ok(stored.into())
}

/// A trial's film, and the last frame that was taken from it.
struct Film {
    trial: usize,
    reader: VideoReader,
    last: Option<(Time, Picture)>,
}

pub struct Slides {
    trials: Arc<Trials>,
    pub screen: Size,
    slides: Vec<Slide>,
    next: usize,
    drawn: Drawn,
    film: Option<Box<Film>>,
}

fn open(film: &Shown) -> Result<VideoReader> {
    VideoReader::open(&Input::File(film.file.clone()), false)
}

fn frame_times(film: &Shown) -> Result<Vec<Time>> {
    let mut reader = open(film)?;
    match reader.index(|_, _| false) {
        Some(times) => Ok(times),
        None => std::iter::from_fn(|| reader.next_picture().transpose()).map(|frame| Ok(frame?.0)).collect(),
    }
}

impl Slides {
    /// A film plays from its trial's onset. If it ends first, its last frame stays.
    pub fn new(trials: &Arc<Trials>) -> Result<Self> {
        let mut slides = Vec::new();
        for (index, trial) in trials.all.iter().enumerate() {
            let film = trial
                .shown
                .iter()
                .find(|shown| is_film(shown))
                .map(frame_times)
                .transpose()?
                .unwrap_or_default();
            let last = film.last().copied();
            let held =
                (u32::from(last.is_some())..).map(|step| (last.unwrap_or_default() + STEP * step, last));
            let starts = film.iter().map(|&time| (time, Some(time))).chain(held);
            let starts = starts.map(|(time, in_film)| (time.after(trial.onset), in_film));
            for (start, in_film) in starts.take_while(|(start, _)| *start < trial.end) {
                if slides.len() == MAX_FRAMES {
                    return Err(Error::input(format!(
                        "its trials are over the limit of {MAX_FRAMES} frames"
                    )));
                } else if let Some(Slide { end, .. }) =
                    slides.last_mut().filter(|before: &&mut Slide| before.trial == index)
                {
                    *end = start;
                }
                slides.push(Slide { start, end: trial.end, trial: index, in_film });
            }
        }
        let screen = trials.screen.expect("trials that make a video have a screen");
        Ok(Self { trials: trials.clone(), screen, slides, next: 0, drawn: Drawn::default(), film: None })
    }

    pub fn times(&self) -> Vec<Time> {
        self.slides.iter().map(|slide| slide.start).collect()
    }

    pub fn end(&self) -> Option<Time> {
        self.slides.last().map(|slide| slide.end)
    }

    pub fn seek(&mut self, time: Time) -> bool {
        self.film = None;
        self.slides.binary_search_by_key(&time, |slide| slide.start).map(|found| self.next = found).is_ok()
    }

    /// The frame at `time` of the film that was `shown` in `trial`.
    fn film_frame(&mut self, trial: usize, shown: &Shown, time: Time) -> Result<Picture> {
        let film = match self.film.take().filter(|film| film.trial == trial) {
            Some(film) => film,
            None => Box::new(Film { trial, reader: open(shown)?, last: None }),
        };
        let film = self.film.insert(film);
        while film.last.as_ref().is_none_or(|(last, _)| *last < time)
            && let Some((time, decoded)) = film.reader.next_picture()?
        {
            film.last = Some((time, decoded.picture));
        }
        film.last
            .clone()
            .map(|(_, picture)| picture)
            .ok_or_else(|| Error::in_file(&shown.file, "it has no frames"))
    }

    pub fn next_picture(&mut self) -> Result<Option<(Time, Decoded)>> {
        let Some(&Slide { start, end, trial, in_film }) = self.slides.get(self.next) else { return Ok(None) };
        self.next += 1;
        let display =
            Display { trials: self.trials.clone(), trial, screen: self.screen, drawn: self.drawn.clone() };
        let film = self.trials.all[trial].shown.iter().find(|shown| is_film(shown)).cloned();
        let picture = match film.zip(in_film) {
            Some((shown, time)) => {
                self.film_frame(trial, &shown, time)?.derived(self.screen, move |frame| {
                    let mut canvas = RgbImage::clone(&*display.canvas()?);
                    draw(&mut canvas, upright(frame)?, &shown);
                    Ok(Box::new(OwnedPixels::rgb(display.screen, canvas.into_raw())))
                })?
            }
            None => Picture::new(display, Orientation::default()),
        };
        Ok(Some((start, Decoded::lasting(end.since(start), picture))))
    }
}

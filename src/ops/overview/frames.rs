//! Measures frames and their gaze, and passes on the gaze with small patches of the picture around it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use scanpath_engine::data::{OwnedPixels, Place, Rect};
use scanpath_engine::locks::lock;
use scanpath_io::formats::study::overview::{Background, Bytes, Overview, Sketch, View};
use scanpath_io::recording::Trials;
use scanpath_io::recording::inspect::Rhythm;
use scanpath_models::compute::{Compute, Cpu, jpeg};

use super::trials::TrialPictures;
use crate::operator::spot_checks::is_checked;
use crate::operator::typed::*;
use crate::operator::waiting::Waiting;

const LARGEST_BACKGROUND: Size = Size::new(1024, 1024);
const PATCH_PIXELS: u32 = 96;
const PATCH: Size = Size::new(PATCH_PIXELS, PATCH_PIXELS);
/// A patch's side, as a share of the picture's longer side.
const PATCH_SHARE: f64 = 1.0 / 6.0;
/// A patch stands for the gaze until that has moved by this share of its side.
const PATCH_SLACK: f64 = 0.08;
/// The least and the most time from one patch of a frame to the next.
const PATCH_STEP: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(200)];

pub struct FrameSurvey {
    overview: Arc<Mutex<Overview>>,
    view: Option<View>,
    checks: u64,
    /// A background is taken at each power of two spot checks, and the one before the latest is used. That is
    /// between a quarter and a half of the way through, and the same frame for all who saw one video.
    background: Option<(Time, Picture)>,
    next_background: Option<(Time, Picture)>,
    samples: Rhythm,
    valid: u64,
    /// The valid samples, between the start and the end of the video, so that gaps at the ends count too.
    tracked: Rhythm,
    end: Time,
    last_sample: Time,
    last_patch: Option<(Time, Point)>,
    waiting: Waiting,
    /// With trials, the gaze's quality is measured only within them.
    pub trials: Option<(Arc<Trials>, TrialPictures)>,
}

fn sketch(picture: &Picture) -> Result<Sketch> {
    Cpu.rgb(picture, Sketch::SIZE).map(|rgb| Sketch::of_rgb(&rgb))
}

fn background(time: Time, picture: &Picture) -> Result<Background> {
    let picture = picture.loaded()?;
    let size = picture.size().shrunk_to_fit(LARGEST_BACKGROUND);
    let jpeg = Bytes(jpeg(&Cpu.rgb(&picture, size)?, size).map_err(Error::failed)?);
    Ok(Background { time: time.seconds(), sketch: sketch(&picture)?, jpeg })
}

fn side_of_patch(picture: Size) -> f64 {
    (f64::from(picture.width.max(picture.height)) * PATCH_SHARE).round().max(1.0)
}

/// The square whose middle is `at`. It is grey where it leaves the picture.
fn patch(picture: &Picture, at: Point) -> Result<OwnedPixels> {
    let side = side_of_patch(picture.size());
    let zoom = f64::from(PATCH_PIXELS) / side;
    // Along one axis: where the overlap starts and how long it is, in the picture and in the patch.
    let overlap = |middle: f64, length: u32| {
        let start = middle - side / 2.0;
        let ends = [start, start + side].map(|end| end.round().clamp(0.0, f64::from(length)));
        let scaled = ends.map(|end| ((end - start) * zoom).round().clamp(0.0, f64::from(PATCH_PIXELS)));
        [ends, scaled].map(|[from, to]| (from as u32, (to - from) as u32))
    };
    let [(x, width), (left, across)] = overlap(at.x, picture.size().width);
    let [(y, height), (top, down)] = overlap(at.y, picture.size().height);
    let mut rgb = vec![128; 3 * PATCH.area()];
    let stride = 3 * PATCH_PIXELS as usize;
    if ![width, height, across, down].contains(&0) {
        let part = picture.cropped(Rect { x, y, size: Size::new(width, height) });
        let part = Cpu.rgb(&part, Size::new(across, down))?;
        let rows = rgb.chunks_exact_mut(stride).skip(top as usize);
        for (row, pixels) in rows.zip(part.chunks_exact(3 * across as usize)) {
            row[3 * left as usize..][..pixels.len()].copy_from_slice(pixels);
        }
    }
    Ok(OwnedPixels::rgb(PATCH, rgb))
}

impl FrameSurvey {
    pub fn new(overview: Arc<Mutex<Overview>>) -> Result<Self> {
        Ok(Self {
            overview,
            view: None,
            checks: 0,
            background: None,
            next_background: None,
            samples: Rhythm::default(),
            valid: 0,
            tracked: Rhythm::default(),
            end: Time::MIN,
            last_sample: Time::MIN,
            last_patch: None,
            waiting: Waiting::whole()?,
            trials: None,
        })
    }

    /// `time` on a clock that stands still between trials.
    fn without_pauses(&self, time: Time) -> Time {
        self.trials.as_ref().map_or(time, |(trials, _)| trials.without_pauses(time))
    }

    /// Emits the patch that stands for the gaze `at` a place from `time` on.
    fn emit_patch(&mut self, frame: &Frame, time: Time, at: Point, out: &mut Output) -> Result<()> {
        let patch = frame.picture.derived(PATCH, move |picture| Ok(Box::new(patch(picture, at)?)))?;
        out.emit(Frame::new(frame.number, time, time + 2 * PATCH_STEP[1], self.waiting.keep(&patch)?));
        Ok(())
    }

    fn see_picture(&mut self, frame: &Frame) -> Result<()> {
        if let Some((_, pictures)) = &mut self.trials {
            pictures.see(frame, &mut lock(&self.overview))?;
        }
        let start = self.without_pauses(frame.time);
        let view = match &mut self.view {
            Some(view) => view,
            None => {
                self.tracked.see(start);
                let Place { part: Rect { x, y, size }, frame: whole, .. } = frame.picture.place;
                self.view.insert(View {
                    start: frame.time.seconds(),
                    end: frame.end.seconds(),
                    frame: [whole.width, whole.height],
                    shown: [x, y, size.width, size.height],
                    pixels_per_degree: None,
                    is_head_worn: false,
                    is_still: true,
                    background: background(frame.time, &frame.picture)?,
                })
            }
        };
        view.end = frame.end.seconds();
        self.end = frame.end;
        if let Some(viewing) = frame.gaze().find_map(|sample| sample.viewing) {
            view.pixels_per_degree = Some(viewing.pixels(1.0));
        }
        view.is_head_worn |= frame.gaze().any(Gaze::moves_with_head);
        if !is_checked(&(frame.time..frame.end)) {
            return Ok(());
        }
        self.checks += 1;
        view.is_still = view.is_still && sketch(&frame.picture)?.is_like(&view.background.sketch);
        if self.checks > 1 && self.checks.is_power_of_two() {
            // Once the picture has moved, only the background that is chosen in the end need be decoded.
            let picture = &frame.picture;
            let kept =
                if picture.is_lazy() && !view.is_still { picture.clone() } else { picture.detach()? };
            self.background = self.next_background.replace((frame.time, kept));
            if let Some((time, picture)) = self.background.take_if(|_| view.is_still) {
                view.background = background(time, &picture)?;
            }
        }
        Ok(())
    }
}

impl Processor for FrameSurvey {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        self.see_picture(&frame)?;
        let side = side_of_patch(frame.picture.size());
        let [least, most] = PATCH_STEP;
        // Every frame begins with a patch, so that a thumbnail is of the frame that its label is about.
        let first = frame.gaze().find_map(|sample| sample.position);
        let begins = frame.time.max(self.last_sample);
        self.last_patch = first.map(|at| (begins, at)).or(self.last_patch);
        if let Some((_, at)) = self.last_patch.filter(|&(then, _)| begins < then + most) {
            self.emit_patch(&frame, begins, at, out)?;
        }
        for sample in frame.gaze() {
            let counts = self.trials.as_ref().is_none_or(|(trials, _)| trials.at(sample.time).is_some());
            if counts {
                self.samples.see(sample.time);
            }
            // `assign: nearest` gives a frame samples from before its time, which the output has passed.
            let time = sample.time.max(begins);
            self.last_sample = time;
            out.emit(Gaze { time, ..*sample });
            let Some(at) = sample.position else { continue };
            if counts {
                self.valid += 1;
                self.tracked.see(self.without_pauses(sample.time));
            }
            let is_due = |(then, there): (Time, Point)| {
                let has_moved = (at.x - there.x).hypot(at.y - there.y) > PATCH_SLACK * side;
                time >= then + if has_moved { least } else { most }
            };
            if self.last_patch.is_none_or(is_due) {
                self.emit_patch(&frame, time, at, out)?;
                self.last_patch = Some((time, at));
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        if let Some((view, (time, picture))) = self.view.as_mut().zip(self.background.take()) {
            view.background = background(time, &picture)?;
        }
        let Overview { view, quality, .. } = &mut *lock(&self.overview);
        self.tracked.see(self.without_pauses(self.end));
        *view = self.view.take();
        quality.samples = self.samples.count;
        quality.valid = self.valid;
        quality.rate = self.samples.median().map(f64::recip);
        (quality.gaps, quality.longest_gap) = self.tracked.gaps();
        Ok(())
    }
}

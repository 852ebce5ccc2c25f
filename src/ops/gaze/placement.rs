//! Moves positions from a file's own units to the frame's pixels.

use crate::data::{Gaze, Point, Size, Time, Viewing};
use crate::error::{Error, Result};
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{Sample, Space};
use crate::ops::live::Start;
use crate::ops::scene::Scene;
use crate::report;

pub struct Placement {
    space: Space,
    screen: Option<Size>,
    metres: Option<[f64; 3]>,
    video_on_screen: Option<(Point, Size)>,
    shift: [f64; 2],
    start: Start,
    /// `None` until a live video has shown its size.
    transform: Option<Transform>,
}

struct Transform {
    surface: Size,
    /// What the file's y is taken from, if it counts from the bottom.
    flip: Option<f64>,
    scale: [f64; 2],
    offset: [f64; 2],
    viewing: Option<Viewing>,
}

fn sides(size: Size) -> [f64; 2] {
    [size.width.into(), size.height.into()]
}

impl Placement {
    /// `screen` is what the file says of the screen's size.
    pub fn new(
        settings: &Settings,
        mut space: Space,
        screen: Option<Size>,
        scene: Option<&Scene>,
        start: &Start,
    ) -> Result<Self> {
        let screen = settings.screen.map(|screen| screen.size).or(screen);
        space.on_screen |= settings.video_on_screen.is_some();
        let lacking = |what: &str| {
            Error::input(format!(
                "{what}; give the screen's size, as with --set 'gaze.screen.size=[1920,1080]'"
            ))
        };
        if screen.is_none() && settings.video_on_screen.is_some() && (space.fractions || space.y_up) {
            return Err(lacking("`video_on_screen` cannot place these positions without the whole screen"));
        }
        let (metres, video_on_screen) = (
            settings.screen.and_then(|screen| screen.metres),
            settings.video_on_screen.filter(|_| scene.is_some()),
        );
        let mut placement = Self {
            space,
            screen,
            metres,
            video_on_screen,
            shift: settings.shift.unwrap_or_default(),
            start: start.clone(),
            transform: None,
        };
        let surface = match scene {
            Some(scene) => scene.size,
            None => Some(screen.or(space.fractions.then_some(Size::new(1, 1))).ok_or_else(|| {
                lacking("its positions are in pixels, but there is no video to say of what")
            })?),
        };
        placement.transform = surface.map(|surface| placement.transform(surface));
        Ok(placement)
    }

    fn transform(&self, surface: Size) -> Transform {
        let (frame, screen) = (sides(surface), sides(self.screen.unwrap_or(surface)));
        // Where the video stood: as given, or else as large as fits, in the middle.
        let (corner, shown) =
            self.video_on_screen.map(|(at, size)| ([at.x, at.y], sides(size))).unwrap_or_else(|| {
                let zoom = (screen[0] / frame[0]).min(screen[1] / frame[1]);
                ([0, 1].map(|axis| (screen[axis] - zoom * frame[axis]) / 2.0), frame.map(|side| zoom * side))
            });
        if let Some(screen) = self.screen.filter(|&screen| {
            screen != surface
                && self.video_on_screen.is_none()
                && (self.space.on_screen || self.metres.is_some())
        }) {
            report::note(format_args!(
                "taking it that the video of {surface} was shown as large as fits the screen of {screen}; `video_on_screen` says otherwise"
            ));
        }
        let zoom = [0, 1].map(|axis| frame[axis] / shown[axis]);
        let whole = if self.space.on_screen { screen } else { frame };
        let unit = if self.space.fractions { whole } else { [1.0; 2] };
        let (scale, origin) = if self.space.on_screen {
            ([0, 1].map(|axis| unit[axis] * zoom[axis]), corner)
        } else {
            (unit, [0.0; 2])
        };
        let viewing = self.metres.map(|metres| {
            let [x, y] = [0, 1].map(|axis| (screen[axis] / 2.0 - corner[axis]) * zoom[axis]);
            Viewing {
                middle: Point { x, y },
                pixel: [0, 1].map(|axis| metres[axis] / screen[axis] / zoom[axis] / metres[2]),
            }
        });
        let offset = [0, 1].map(|axis| self.shift[axis] - origin[axis] * zoom[axis]);
        Transform { surface, flip: self.space.y_up.then(|| whole[1] / unit[1]), scale, offset, viewing }
    }

    /// Whether samples can be placed yet.
    pub fn is_ready(&mut self) -> bool {
        if self.transform.is_none() {
            self.transform = self.start.frame_size().map(|surface| self.transform(surface));
        }
        self.transform.is_some()
    }

    pub fn place(&self, sample: Sample, time: Time) -> Gaze {
        let Transform { surface, flip, scale, offset, viewing } =
            *self.transform.as_ref().expect("`is_ready` has said so");
        let position = sample.position.map(|[x, y]| Point {
            x: x * scale[0] + offset[0],
            y: flip.map_or(y, |height| height - y) * scale[1] + offset[1],
        });
        Gaze { pupil: sample.pupil, viewing, ..Gaze::new(time, position, surface) }
    }
}

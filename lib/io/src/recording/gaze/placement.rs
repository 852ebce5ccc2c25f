//! Moves positions from a file's own units to the frame's pixels.

use scanpath_engine::data::{Gaze, Point, Size, Time, Viewing};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{Sample, Space, scene_camera};

pub struct Placement {
    surface: Size,
    /// If the file's y counts from the bottom: the height to subtract it from.
    flip: Option<f64>,
    scale: [f64; 2],
    offset: [f64; 2],
    viewing: Option<Viewing>,
}

fn sides(size: Size) -> [f64; 2] {
    [size.width.into(), size.height.into()]
}

fn lacking_screen(what: &str) -> Error {
    Error::input(format!("{what}; give the screen's size, as with --set 'gaze.screen.size=[1920,1080]'"))
}

impl Placement {
    /// `screen` is what the file says of the screen's size. `video` is the size of the camera's frames.
    pub fn new(settings: &Settings, space: Space, screen: Option<Size>, video: Option<Size>) -> Result<Self> {
        let known_screen = settings.screen.map(|screen| screen.size).or(screen);
        let is_on_screen = space.on_screen || settings.video_on_screen.is_some();
        if known_screen.is_none() && settings.video_on_screen.is_some() && (space.fractions || space.y_up) {
            return Err(lacking_screen(
                "`video_on_screen` cannot place these positions without the whole screen",
            ));
        }
        let glasses =
            scene_camera::likeliest(space.cameras, video.or(known_screen)).filter(|_| !is_on_screen);
        let usual_frame = glasses.map(|camera| camera.frame);
        let surface = video.or(known_screen).or(space.fractions.then_some(Size::new(1, 1))).or(usual_frame);
        let surface = surface.ok_or_else(|| {
            lacking_screen("its positions are in pixels, but there is no video to say of what")
        })?;
        let metres = settings.screen.and_then(|screen| screen.metres);

        let frame = sides(surface);
        let screen = sides(known_screen.unwrap_or(surface));
        // Where the video stood: as given, or else as large as fits, in the middle.
        let given = settings.video_on_screen.filter(|_| video.is_some());
        let (corner, shown) = given.map(|(at, size)| ([at.x, at.y], sides(size))).unwrap_or_else(|| {
            let zoom = (screen[0] / frame[0]).min(screen[1] / frame[1]);
            ([0, 1].map(|axis| (screen[axis] - zoom * frame[axis]) / 2.0), frame.map(|side| zoom * side))
        });
        let matters = given.is_none() && (is_on_screen || metres.is_some());
        if let Some(screen) = known_screen.filter(|&screen| matters && screen != surface) {
            let text = format!(
                "taking it that the video of {surface} was shown as large as fits the screen of {screen}; \
                 `video_on_screen` says otherwise"
            );
            notices::note("placement-assumed", text);
        }
        let zoom = [0, 1].map(|axis| frame[axis] / shown[axis]);
        let whole = if is_on_screen { screen } else { frame };
        let unit = if space.fractions { whole } else { [1.0; 2] };
        let (scale, origin) = if is_on_screen {
            ([0, 1].map(|axis| unit[axis] * zoom[axis]), corner)
        } else {
            (unit, [0.0; 2])
        };
        let viewing = metres.map(|metres| {
            let [x, y] = [0, 1].map(|axis| (screen[axis] / 2.0 - corner[axis]) * zoom[axis]);
            let pixel = [0, 1].map(|axis| metres[axis] / screen[axis] / zoom[axis] / metres[2]);
            Viewing { middle: Point { x, y }, pixel, lens: None }
        });
        let optics = settings.camera.or(glasses.filter(|_| viewing.is_none()).map(|camera| camera.optics));
        let viewing = match (optics, video.or(known_screen).or(usual_frame)) {
            (None, _) => viewing,
            (Some(optics), Some(frame)) => Some(optics.viewing(surface, frame)),
            (Some(_), None) => {
                return Err(lacking_screen("`camera` needs a video, to know the picture's shape"));
            }
        };
        let offset = [0, 1].map(|axis| settings.shift.unwrap_or_default()[axis] - origin[axis] * zoom[axis]);
        Ok(Self { surface, flip: space.y_up.then(|| whole[1] / unit[1]), scale, offset, viewing })
    }

    pub fn is_head_worn(&self) -> bool {
        Gaze { viewing: self.viewing, ..Gaze::new(Time::ZERO, None, self.surface) }.moves_with_head()
    }

    pub fn place(&self, sample: Sample) -> Gaze {
        let Self { surface, flip, scale, offset, viewing } = *self;
        let position = sample.position.map(|[x, y]| Point {
            x: x * scale[0] + offset[0],
            y: flip.map_or(y, |height| height - y) * scale[1] + offset[1],
        });
        Gaze { pupil: sample.pupil, viewing, ..Gaze::new(sample.time, position, surface) }
    }
}

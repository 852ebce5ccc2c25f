//! Moves positions from a file's own units to the frame's pixels.

use scanpath_engine::data::{Gaze, Point, Size, Time, Viewing};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{Sample, Space, Stated, scene_camera};
use crate::recording::Camera;

pub struct Placement {
    surface: Size,
    /// If the file's y counts from the bottom: the height to subtract it from.
    flip: Option<f64>,
    scale: [f64; 2],
    offset: [f64; 2],
    viewing: Option<Viewing>,
    /// If the file has angles: the radians to the right and down in one of its units.
    angles: Option<[f64; 2]>,
    /// The screen, and the video's corner and size on it.
    pub on_screen: Option<(Size, (Point, Size))>,
}

fn sides(size: Size) -> [f64; 2] {
    [size.width.into(), size.height.into()]
}

fn lacking_screen(what: &str) -> Error {
    Error::input(format!("{what}; give the screen's size, as with --set 'gaze.screen.size=[1920,1080]'"))
}

impl Placement {
    /// `settings` override what the file has `stated`. A `camera` must know its size.
    pub fn new(settings: &Settings, space: Space, stated: &Stated, camera: Option<&Camera>) -> Result<Self> {
        let video = camera.and_then(Camera::known_size);
        let known_screen = settings.screen.map(|screen| screen.size).or(stated.screen);
        let is_on_screen = space.angles.is_none() && (space.on_screen || settings.video_on_screen.is_some());
        let needs_whole = space.fractions || space.y_up || space.from_centre;
        if known_screen.is_none() && settings.video_on_screen.is_some() && needs_whole {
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

        let frame = sides(surface);
        let displayed = [frame[0] * camera.map_or(1.0, Camera::pixel_aspect), frame[1]];
        let screen = known_screen.map_or(displayed, sides);
        let metres = settings.screen.and_then(|screen| screen.metres);
        let screen_pixel =
            metres.map(|metres| [0, 1].map(|axis| metres[axis] / screen[axis] / metres[2])).or(stated.pixel);
        // Where the video stood: as given, or else as large as fits, in the middle.
        let given = settings.video_on_screen.or(stated.shown).filter(|_| video.is_some());
        let (corner, shown) = given.map(|(at, size)| ([at.x, at.y], sides(size))).unwrap_or_else(|| {
            let zoom = (screen[0] / displayed[0]).min(screen[1] / displayed[1]);
            let shown = displayed.map(|side| zoom * side);
            ([0, 1].map(|axis| (screen[axis] - shown[axis]) / 2.0), shown)
        });
        let matters = given.is_none() && (is_on_screen || screen_pixel.is_some());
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
        let viewing = screen_pixel.map(|screen_pixel| {
            let [x, y] = [0, 1].map(|axis| (screen[axis] / 2.0 - corner[axis]) * zoom[axis]);
            let pixel = [0, 1].map(|axis| screen_pixel[axis] / zoom[axis]);
            Viewing { middle: Point { x, y }, pixel, lens: None }
        });
        let own_optics =
            glasses.filter(|_| viewing.is_none()).map(|camera| stated.optics.unwrap_or(camera.optics));
        let optics = settings.camera.or(own_optics);
        let viewing = match (optics, video.or(known_screen).or(usual_frame)) {
            (None, _) => viewing,
            (Some(optics), Some(frame)) => Some(optics.viewing(surface, frame)),
            (Some(_), None) => {
                return Err(lacking_screen("`camera` needs a video, to know the picture's shape"));
            }
        };
        let shift = settings.shift.unwrap_or_default();
        let on_screen = known_screen.zip(given);
        let unmoved =
            Self { surface, flip: None, scale: [1.0; 2], offset: shift, viewing, angles: None, on_screen };
        if let Some([across, along_y]) = space.angles {
            let angles = Some([across, if space.y_up { -along_y } else { along_y }]);
            return viewing.map(|_| Self { angles, ..unmoved }).ok_or_else(|| {
                Error::input(
                    "its positions are angles; give the gaze key `camera` with the `field_of_view`, or `screen` \
                     with `width`, `height` and `distance`",
                )
            });
        }
        let zero = [0, 1]
            .map(|axis| if space.from_centre { whole[axis] / unit[axis] / 2.0 * scale[axis] } else { 0.0 });
        let offset = [0, 1].map(|axis| shift[axis] + zero[axis] - origin[axis] * zoom[axis]);
        let flip = space.y_up.then(|| if space.from_centre { 0.0 } else { whole[1] / unit[1] });
        Ok(Self { flip, scale, offset, ..unmoved })
    }

    pub fn is_head_worn(&self) -> bool {
        Gaze { viewing: self.viewing, ..Gaze::new(Time::ZERO, None, self.surface) }.moves_with_head()
    }

    pub fn place(&self, sample: Sample) -> Gaze {
        let Self { surface, flip, scale, offset, viewing, angles, .. } = *self;
        let projected = |[x, y]: [f64; 2]| {
            let point =
                angles.zip(viewing).map(|(unit, viewing)| viewing.point_at([x * unit[0], y * unit[1]]));
            point.map_or([x, y], |point| [point.x, point.y])
        };
        let position = sample.position.map(projected).map(|[x, y]| Point {
            x: x * scale[0] + offset[0],
            y: flip.map_or(y, |height| height - y) * scale[1] + offset[1],
        });
        Gaze { pupil: sample.pupil, viewing, ..Gaze::new(sample.time, position, surface) }
    }
}

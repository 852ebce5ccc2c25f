//! What a user can say about a gaze file, in a `gaze` node or in recording.yaml.

use scanpath_engine::config::{Degrees, FromValue, Keys, Metres, Shape, Value, choice};
use scanpath_engine::data::{Lens, Point, Size};

use super::sample::Space;
use super::scene_camera::Optics;
use crate::formats::text::times::TimeUnit;

#[derive(Debug, Clone)]
pub struct NamedColumns {
    pub time: Option<String>,
    pub x: String,
    pub y: String,
    pub pupil: Option<String>,
    pub valid: Option<String>,
}

/// How to read a file that does not say.
#[derive(Debug, Clone, Default)]
pub struct GazeSettings {
    pub columns: Option<NamedColumns>,
    /// The length of the file's time unit, in nanoseconds.
    pub time_unit: Option<i64>,
    pub position_unit: Option<PositionUnit>,
    pub y_up: Option<bool>,
    pub from_centre: Option<bool>,
    pub lost_at: Option<[f64; 2]>,
    /// One recording of an export, or one stream of an XDF file.
    pub select: Option<String>,
    /// A column, and what it holds in the rows that are samples.
    pub rows: Option<(String, Vec<String>)>,
    pub valid_codes: Option<Vec<String>>,
    /// The trial to read, counted from 1.
    pub trial: Option<u32>,
    /// Whether some of it was said of another stream's file, whose format may differ.
    pub is_borrowed: bool,
    /// Whether a Neon's file is to be described as it is, without the other sensors beside it.
    pub is_alone: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Screen {
    pub size: Size,
    /// Its width, its height and its distance from the eye.
    pub metres: Option<[f64; 3]>,
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub layout: GazeSettings,
    pub screen: Option<Screen>,
    pub camera: Option<Optics>,
    /// The video's corner and size on the screen.
    pub video_on_screen: Option<(Point, Size)>,
    pub shift: Option<[f64; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PositionUnit {
    Pixels,
    Fractions,
    /// An angle of this many radians.
    Angle(f64),
}

impl PositionUnit {
    const OPTIONS: &[(&str, Self)] = &[
        ("px", Self::Pixels),
        ("fraction", Self::Fractions),
        ("deg", Self::Angle(1_f64.to_radians())),
        ("rad", Self::Angle(1.0)),
    ];
}

impl FromValue for PositionUnit {
    fn shape() -> Shape {
        Shape::choice(Self::OPTIONS)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, Self::OPTIONS)
    }
}

impl GazeSettings {
    /// The format's `usual` space, with what the user has said instead.
    pub fn space(&self, usual: Space) -> Space {
        let usual = match self.position_unit {
            None => usual,
            Some(PositionUnit::Angle(radians)) => {
                Space { fractions: false, angles: Some([radians; 2]), y_up: true, ..usual }
            }
            Some(unit) => Space { fractions: unit == PositionUnit::Fractions, angles: None, ..usual },
        };
        Space {
            y_up: self.y_up.unwrap_or(usual.y_up),
            from_centre: self.from_centre.unwrap_or(usual.from_centre),
            ..usual
        }
    }

    /// The keys that apply only to some formats, each with whether it was given.
    pub fn format_keys(&self) -> [(&'static str, bool); 6] {
        let keys = [
            ("columns", self.columns.is_some()),
            ("units.time", self.time_unit.is_some()),
            ("select", self.select.is_some()),
            ("rows", self.rows.is_some()),
            ("valid_codes", self.valid_codes.is_some()),
            ("trial", self.trial.is_some()),
        ];
        keys.map(|(key, is_given)| (key, is_given && !self.is_borrowed))
    }

    /// What to say of a file that gave no samples.
    pub fn no_samples(&self) -> String {
        match (&self.select, &self.rows, self.trial) {
            (Some(name), ..) => format!("it holds no gaze samples of a recording `{name}`"),
            (_, Some((column, values)), _) => {
                format!("none of its samples has `{}` in the column `{column}`", values.join("` or `"))
            }
            (.., Some(trial)) => format!("it holds no gaze samples in trial {trial}"),
            _ => "it holds no gaze samples; if it has events alone, export it again with the samples"
                .to_owned(),
        }
    }

    fn read(keys: &mut Keys) -> Self {
        let columns = keys.section("columns", "{ time: t, x: gx, y: gy }", |columns| {
            let time = columns.optional(
                "time",
                "For a table of no known format: the column of the time. An XDF stream needs none.",
            );
            let x = columns.required("x", "The column or channel of x.");
            let y = columns.required("y", "The column or channel of y.");
            let pupil = columns.optional("pupil", "The column or channel of the pupil's size.");
            let valid =
                columns.optional("valid", "A column that is 0, `false` or `invalid` where the eye was lost.");
            Some(NamedColumns { time, x: x?, y: y?, pupil, valid })
        });
        let units = keys.section("units", "{ time: ms, position: px }", |units| {
            let time =
                units.optional("time", "`s`, `ms`, `us` or `ns`. Without it, the format's, or else seconds.");
            let position =
                units.optional(
                    "position",
                    "`px`, `fraction`, or `deg` or `rad` to the right of straight ahead and above it. Without it, \
                     the format's, or else pixels.",
                );
            Some((time.map(|TimeUnit(nanos)| nanos), position))
        });
        let (time_unit, position_unit) = units.unwrap_or_default();
        let rows = keys.section("rows", "{ column: Sensor, is: [gaze] }", |rows| {
            let column =
                rows.required("column", "For a table that has other rows too: the column that tells.");
            column.zip(rows.required("is", "What it holds in the rows that are gaze samples."))
        });
        let about = "What the `valid` column holds for a good sample, such as `[0, 1]`. All else is lost.";
        let valid_codes = keys.optional("valid_codes", about);
        let trial = keys.optional(
            "trial",
            "Which trial of jsPsych's, or of a log that repeats its header for each, from 1.",
        );
        if trial == Some(0) {
            keys.reject("trial", "trials count from 1");
        }
        Self {
            columns,
            rows,
            valid_codes,
            trial,
            time_unit,
            position_unit,
            is_borrowed: false,
            is_alone: false,
            y_up: keys.optional("y_up", "Whether y counts upwards."),
            from_centre: keys.optional("from_centre", "Whether 0 is the middle of the screen, as in PsychoPy."),
            lost_at: keys
                .optional("lost_at", "The position that a table has for a lost sample, such as `[0, 0]`."),
            select: keys.optional(
                "select",
                "Which recording of an export that has several, which stream of an XDF file, or which of Pupil \
                 Player's gaze mappers.",
            ),
        }
    }
}

impl Screen {
    fn read(keys: &mut Keys) -> Option<Self> {
        let size = keys.required(
            "size",
            "The screen's size in pixels. With no video, positions are given out as fractions of it.",
        );
        let lengths = [
            (
                "width",
                "The width of its picture, such as `38cm`. Visual angles need it, \
                 the height and the distance.",
            ),
            ("height", "The height of its picture."),
            ("distance", "Its distance from the eye."),
        ];
        let [width, height, distance] =
            lengths.map(|(name, about)| keys.optional(name, about).map(|Metres(metres)| metres));
        if let Some((missing, _)) = lengths
            .iter()
            .find(|(name, _)| !keys.has(name))
            .filter(|_| lengths.iter().any(|(name, _)| keys.has(name)))
        {
            keys.reject(missing, "give `width`, `height` and `distance` together");
        }
        Some(Self {
            size: size?,
            metres: width
                .zip(height)
                .zip(distance)
                .map(|((width, height), distance)| [width, height, distance]),
        })
    }
}

fn read_camera(keys: &mut Keys) -> Option<Optics> {
    let about = "For a head-worn camera: the angle across its picture's width. Pupil's and Tobii's glasses \
                 need none.";
    let degrees = keys.required("field_of_view", about).map(|Degrees(degrees)| degrees);
    if degrees.is_some_and(|degrees| !(5.0..=175.0).contains(&degrees)) {
        keys.reject("field_of_view", "it must be from 5deg to 175deg");
    }
    let about = "`fisheye` if straight lines bend towards the picture's edges, or else `rectilinear`.";
    let lens = keys.choice("lens", Lens::REAL, about);
    Some(Optics { degrees: degrees?, lens })
}

impl Settings {
    pub fn read(keys: &mut Keys) -> Self {
        Self {
            layout: GazeSettings::read(keys),
            screen: keys.section(
                "screen",
                "{ size: [1024, 768], width: 38cm, height: 30cm, distance: 67cm }",
                Screen::read,
            ),
            camera: keys.section("camera", "{ field_of_view: 103deg }", read_camera),
            video_on_screen: keys.section(
                "video_on_screen",
                "{ at: [152, 96], size: [720, 576] }",
                |place| {
                    let at = place
                        .required("at", "Where the video's top left corner stood, in the screen's pixels.");
                    let size =
                        place.required("size", "The size at which it was shown, in the screen's pixels.");
                    at.map(|[x, y]: [f64; 2]| Point { x, y }).zip(size)
                },
            ),
            shift: keys.optional(
                "shift",
                "`[x, y]` in the frame's pixels, added to every position to correct a constant error.",
            ),
        }
    }

    /// These settings, with `fallback` for whatever they leave open.
    pub fn or(self, fallback: &Self) -> Self {
        let ours = self.layout;
        let theirs = fallback.layout.clone();
        Self {
            layout: GazeSettings {
                columns: ours.columns.or(theirs.columns),
                time_unit: ours.time_unit.or(theirs.time_unit),
                position_unit: ours.position_unit.or(theirs.position_unit),
                from_centre: ours.from_centre.or(theirs.from_centre),
                is_borrowed: ours.is_borrowed || theirs.is_borrowed,
                is_alone: ours.is_alone,
                y_up: ours.y_up.or(theirs.y_up),
                lost_at: ours.lost_at.or(theirs.lost_at),
                select: ours.select.or(theirs.select),
                rows: ours.rows.or(theirs.rows),
                valid_codes: ours.valid_codes.or(theirs.valid_codes),
                trial: ours.trial.or(theirs.trial),
            },
            screen: self.screen.or(fallback.screen),
            camera: self.camera.or(fallback.camera),
            video_on_screen: self.video_on_screen.or(fallback.video_on_screen),
            shift: self.shift.or(fallback.shift),
        }
    }
}

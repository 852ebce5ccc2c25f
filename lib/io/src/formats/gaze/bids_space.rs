//! What the positions of a BIDS file are measured in, and from where.

use scanpath_engine::data::Size;
use scanpath_engine::notices;
use serde_json::Value;

use super::sample::Space;
use super::settings::{GazeSettings, PositionUnit};

/// How a file's positions become positions from the left of the screen.
pub struct Conversion {
    pub space: Space,
    pub screen: Option<Size>,
    scale: [f64; 2],
    offset: [f64; 2],
}

fn sides(value: &Value) -> Option<[f64; 2]> {
    value[0]
        .as_f64()
        .zip(value[1].as_f64())
        .filter(|&(width, height)| width > 0.0 && height > 0.0)
        .map(Into::into)
}

/// Where 0 lies, in fractions of the screen from its top left.
fn origin(about: &Value, shown: &Value) -> Result<[f64; 2], String> {
    let stated = [&shown["ScreenOrigin"], &about["ScreenOrigin"], &about["EnvironmentCoordinates"]];
    let Some(stated) = stated.into_iter().find(|value| !value.is_null()) else { return Ok([0.0; 2]) };
    let text = stated.to_string().to_lowercase();
    let along = |near: &str, far: &str| {
        let places = [(near, 0.0), (far, 1.0), ("cent", 0.5)];
        places.into_iter().find(|(word, _)| text.contains(word)).map(|(_, place)| place)
    };
    let unknown =
        || format!("the `ScreenOrigin` {stated} is not known; BIDS writes it as [\"top\", \"left\"]");
    along("left", "right").zip(along("top", "bottom")).map(Into::into).ok_or_else(unknown)
}

impl Conversion {
    /// `about` is the file's own sidecar, and `shown` the `StimulusPresentation` of its events.
    pub fn of(name: &str, about: &Value, shown: &Value, layout: &GazeSettings) -> Result<Self, String> {
        let lower = |value: &Value| value.as_str().map(str::to_lowercase);
        let resolution = sides(&shown["ScreenResolution"]);
        // Some files give the last pixel instead of the size. Screens have even sides, so round up.
        let screen =
            resolution.map(|sides| sides.map(|side| (side.min(65_536.0) as u32).next_multiple_of(2)));
        let screen = screen.map(|[width, height]| Size::new(width.max(2), height.max(2)));
        let system = lower(&about["SampleCoordinateSystem"]).filter(|system| system != "gaze-on-screen");
        if let Some(system) = system.filter(|_| layout.position_unit.is_none()) {
            return Err(format!(
                "its `SampleCoordinateSystem` is `{system}`, so its positions are not on a screen; if they \
                 are, give the gaze key `units`"
            ));
        }
        let needs =
            |key: &str| format!("its positions cannot be placed without `{key}` in `StimulusPresentation`");
        let in_metres = |each: f64| {
            let size = sides(&shown["ScreenSize"]).ok_or_else(|| needs("ScreenSize"))?;
            Ok::<_, String>((true, size.map(|side| each / side)))
        };
        let units = lower(&about["x_coordinate"]["Units"]).or(lower(&about["SampleCoordinateUnits"]));
        let (fractions, scale) = match (layout.position_unit, units.as_deref()) {
            (Some(unit), _) => (unit == PositionUnit::Fractions, [1.0; 2]),
            (_, Some("deg" | "degree" | "degrees" | "°")) => {
                return Ok(Self { space: Space::DEGREES, screen, scale: [1.0; 2], offset: [0.0; 2] });
            }
            (_, None | Some("pixel" | "pixels" | "px")) => (false, [1.0; 2]),
            (_, Some("normalized" | "normalised" | "fraction")) => (true, [1.0; 2]),
            (_, Some("%" | "percent")) => (true, [0.01; 2]),
            (_, Some("mm")) => in_metres(0.001)?,
            (_, Some("cm")) => in_metres(0.01)?,
            (_, Some("m")) => in_metres(1.0)?,
            (_, Some(units @ ("a.u." | "arbitrary" | "n/a"))) => {
                let text = format!(
                    "its positions are in `{units}`; say what that is, as in `units: {{ position: px }}`"
                );
                notices::doubt("unit-assumed", format_args!("{name}: {text}")).map_err(|_| text)?;
                (false, [1.0; 2])
            }
            (_, Some(units)) => {
                return Err(format!(
                    "its positions are in `{units}`; scanpath reads pixels, fractions, degrees, mm, cm and m, so \
                     convert them"
                ));
            }
        };
        let [from_left, from_top] = origin(about, shown)?;
        if from_top == 0.5 && layout.y_up.is_none() {
            let text = "its 0 is the screen's middle, and y is taken to count upwards; `y_up` says otherwise";
            notices::note("placement-assumed", format_args!("{name}: {text}"));
        }
        let y_up = layout.y_up.unwrap_or(from_top > 0.0);
        let shares = [from_left, if from_top == 0.5 { 0.5 } else { 0.0 }];
        let whole = match screen {
            _ if fractions || shares == [0.0; 2] => [1.0; 2],
            Some(screen) => [screen.width, screen.height].map(f64::from),
            None => return Err(needs("ScreenResolution")),
        };
        Ok(Self {
            space: Space { fractions, y_up, ..Space::SCREEN_PIXELS },
            screen,
            scale: [if from_left == 1.0 { -scale[0] } else { scale[0] }, scale[1]],
            offset: [0, 1].map(|axis| shares[axis] * whole[axis]),
        })
    }

    pub fn apply(&self, position: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| position[axis] * self.scale[axis] + self.offset[axis])
    }
}

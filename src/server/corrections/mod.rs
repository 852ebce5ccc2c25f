//! What people have corrected in the viewer. It belongs to a recording, and never changes what a run gave.

mod files;
mod rerun;

use serde::{Deserialize, Serialize};

use crate::data::{LabelId, Size};
pub use files::{Corrected, areas_file, examples_table, label_table, manifest};
pub use rerun::{Taken, apply};

const LONGEST_TEXT: usize = 1000;
/// For times in seconds, and for places in pixels.
const FURTHEST: f64 = 1e9;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Correction {
    /// Of the fixation at `time`, whose `place` is in fractions of the frame. An empty label is none.
    Label {
        time: f64,
        label: String,
        place: Option<[f64; 2]>,
    },
    Caption {
        start: f64,
        end: f64,
        class: String,
        text: String,
    },
    /// In the pixels of a whole frame of the size `whole`.
    Area {
        name: String,
        is_ellipse: bool,
        at: [f64; 2],
        size: [f64; 2],
        whole: [u32; 2],
    },
    /// To be redacted, in the whole frame of the camera that recording.yaml calls `stream`.
    Region {
        stream: String,
        at: [u32; 2],
        size: [u32; 2],
    },
    /// The keys of these names in recording.yaml, not a change to them.
    Gaze {
        stream: String,
        offset: Option<f64>,
        shift: Option<[f64; 2]>,
    },
}

/// One change. The latest for a key holds, and one with no value takes the correction back.
#[derive(Serialize)]
pub struct Change {
    pub id: i64,
    pub key: String,
    pub value: Option<Correction>,
}

fn check_text(text: &str) -> Result<(), String> {
    let is_sound = text.len() <= LONGEST_TEXT && !text.contains(char::is_control);
    is_sound.then_some(()).ok_or_else(|| format!("a text must be one line of at most {LONGEST_TEXT} bytes"))
}

fn check_numbers(numbers: impl IntoIterator<Item = f64>) -> Result<(), String> {
    numbers
        .into_iter()
        .all(|number| number.abs() < FURTHEST)
        .then_some(())
        .ok_or("a number is too large".to_owned())
}

fn check_size([width, height]: [u32; 2]) -> Result<(), String> {
    Size::new(width, height).checked().map(drop).map_err(|fault| fault.to_string())
}

impl Correction {
    /// Refuses what the files that it goes into could not hold.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Label { time, label, place } => {
                check_text(label).and(check_numbers(place.iter().flatten().chain([time]).copied()))
            }
            Self::Caption { start, end, .. } if start >= end => Err("it must end after it begins".to_owned()),
            Self::Caption { start, end, class, text } => {
                check_text(class).and(check_text(text)).and(check_numbers([*start, *end]))
            }
            Self::Area { name, size, .. }
                if name.trim().is_empty() || size.iter().any(|side| *side < 1.0) =>
            {
                Err("an area needs a name, and sides of at least one pixel".to_owned())
            }
            Self::Area { name, at, size, whole, .. } => check_text(name)
                .and(LabelId::check(name))
                .and(check_numbers([*at, *size].concat()))
                .and(check_size(*whole)),
            Self::Region { stream, size, .. } => check_text(stream).and(check_size(*size)),
            Self::Gaze { stream, offset, shift } => {
                check_text(stream).and(check_numbers(shift.iter().flatten().chain(offset).copied()))
            }
        }
    }
}

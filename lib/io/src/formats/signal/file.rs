//! What a user can say about a file of signals, and what every reader of one gives.

use std::path::Path;
use std::sync::Arc;

use scanpath_engine::config::{Keys, nearest};
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use crate::formats::gaze::order::Timed;
use crate::formats::gaze::{Samples, TimeBase};
use crate::formats::text::times::TimeUnit;

pub const MAX_CHANNELS: usize = 1024;

/// How to read a file that does not say.
#[derive(Debug, Clone, Default)]
pub struct SignalSettings {
    pub time_column: Option<String>,
    /// The length of the file's time unit, in nanoseconds.
    pub time_unit: Option<i64>,
    pub channels: Option<Vec<String>>,
    /// One stream of an XDF file, or one sensor of a Neon's folder.
    pub select: Option<String>,
}

impl SignalSettings {
    pub fn read(keys: &mut Keys) -> Self {
        let layout = Self {
            time_column: keys.section("columns", "{ time: t }", |columns| {
                columns.optional("time", "The column of the time, if it is not `time`, `timestamp` or `t`.")
            }),
            time_unit: keys.section("units", "{ time: ms }", |units| {
                let about = "`s`, `ms`, `us` or `ns`. Without it, the column's name says, or else seconds.";
                units.optional("time", about).map(|TimeUnit(nanos)| nanos)
            }),
            channels: keys
                .optional("channels", "The channels to read, in this order. Without it, all numeric ones."),
            select: keys.optional(
                "select",
                "Which stream of an XDF file, or which sensor of a Neon, such as `eye_state`.",
            ),
        };
        if let Some(names) = &layout.channels {
            if !(1..=MAX_CHANNELS).contains(&names.len()) {
                keys.reject("channels", &format!("it takes from 1 to {MAX_CHANNELS} names"));
            } else if let Some(twice) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
                keys.reject("channels", &format!("it has `{}` twice", names[twice]));
            }
        }
        layout
    }

    /// This layout, with `fallback` for whatever it leaves open.
    pub fn or(self, fallback: &Self) -> Self {
        let fallback = fallback.clone();
        Self {
            time_column: self.time_column.or(fallback.time_column),
            time_unit: self.time_unit.or(fallback.time_unit),
            channels: self.channels.or(fallback.channels),
            select: self.select.or(fallback.select),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Row {
    pub time: Time,
    /// One for each channel: NaN where the file has none.
    pub values: Arc<[f64]>,
}

impl Timed for Row {
    const DROPPED: [&'static str; 2] = [
        "signal samples that went back in time",
        "signal samples whose time stamp jumps ahead of the others",
    ];

    fn time(&self) -> Time {
        self.time
    }

    fn at(self, time: Time) -> Self {
        Self { time, ..self }
    }
}

pub struct SignalFile {
    pub format: &'static str,
    pub clock: TimeBase,
    pub channels: Arc<[String]>,
    /// The rows, in the order of the file.
    pub rows: Box<dyn Samples<Row>>,
}

/// The channels that are read, out of all that a file has.
pub struct Selection {
    pub names: Arc<[String]>,
    /// The index of each among the file's channels.
    pub places: Vec<usize>,
}

impl Selection {
    /// The channels of the file at `path` that `layout` names, or else all of them.
    pub fn new(path: &Path, all: &[impl AsRef<str>], layout: &SignalSettings) -> Result<Self> {
        let all: Vec<&str> = all.iter().map(AsRef::as_ref).collect();
        let place = |name: &String| {
            let exact = all.iter().position(|other| other == name);
            exact.or_else(|| all.iter().position(|other| other.eq_ignore_ascii_case(name))).ok_or_else(|| {
                let help = nearest(name, all.iter().copied());
                Error::in_file(path, format!("it has no channel `{name}`; {help}"))
            })
        };
        match &layout.channels {
            Some(names) => Self::of(path, &all, names.iter().map(place).collect::<Result<_>>()?),
            None => Self::of(path, &all, (0..all.len()).collect()),
        }
    }

    /// The channels at `places`.
    pub fn of(path: &Path, all: &[impl AsRef<str>], places: Vec<usize>) -> Result<Self> {
        if places.len() > MAX_CHANNELS {
            let count = places.len();
            let fault = format!(
                "its {count} channels are over the limit of {MAX_CHANNELS}; choose some with `channels`"
            );
            return Err(Error::in_file(path, fault));
        }
        let names: Arc<[String]> = places.iter().map(|&place| all[place].as_ref().to_owned()).collect();
        let is_repeated = |name: &&String| {
            all.iter().filter(|other| other.as_ref() == *name).count() > 1
                || names.iter().filter(|other| other == name).count() > 1
        };
        if let Some(name) = names.iter().find(is_repeated) {
            let fault =
                format!("two channels are named `{name}`; rename one, or choose others with `channels`");
            return Err(Error::in_file(path, fault));
        }
        Ok(Self { names, places })
    }

    /// The row that `values`, which has all of the file's channels, gives.
    pub fn row(&self, time: Time, values: &[f64]) -> Row {
        let value = |&place: &usize| values.get(place).copied().filter(|value| value.is_finite());
        Row { time, values: self.places.iter().map(|place| value(place).unwrap_or(f64::NAN)).collect() }
    }
}

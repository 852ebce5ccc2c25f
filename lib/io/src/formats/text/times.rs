//! Units of time, and the columns of a table that hold times.

use std::time::Duration;

use scanpath_engine::config::{FromValue, Shape, Value, choice};
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

use super::number::Numbers;
use super::table::{Header, Table, simplified};

pub const SECOND: i64 = 1_000_000_000;
pub const MILLISECOND: i64 = 1_000_000;
pub const MICROSECOND: i64 = 1000;

pub const START_NAMES: &[&str] = &["start", "starttime", "onset", "begin", "starttimestamp"];
pub const END_NAMES: &[&str] = &["end", "endtime", "offset", "stop", "stoptime", "endtimestamp"];
pub const INSTANT_NAMES: &[&str] = &["time", "timestamp", "timestamps", "t", "elapsed", "elapsedtime"];

/// How headers write each unit, with its length in nanoseconds.
const UNITS: &[(&[&str], i64)] = &[
    (&["s", "sec", "secs", "seconds"], SECOND),
    (&["ms", "msec", "millis", "milliseconds"], MILLISECOND),
    (&["us", "usec", "micros", "microseconds"], MICROSECOND),
    (&["ns", "nsec", "nanos", "nanoseconds"], 1),
    (&["min", "minutes"], 60 * SECOND),
    (&["hours"], 3600 * SECOND),
];

/// The value of the key `units.time`, in nanoseconds.
pub struct TimeUnit(pub i64);

impl TimeUnit {
    const OPTIONS: &[(&str, i64)] =
        &[("s", SECOND), ("ms", MILLISECOND), ("us", MICROSECOND), ("µs", MICROSECOND), ("ns", 1)];
}

impl FromValue for TimeUnit {
    fn shape() -> Shape {
        Shape::choice(Self::OPTIONS)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, Self::OPTIONS).map(Self)
    }
}

fn unit_called(word: &str) -> Option<i64> {
    UNITS.iter().find(|(words, _)| words.contains(&word)).map(|(_, unit)| *unit)
}

/// The last word of a column's name, simplified: `ms` for `Time [ms]`, `time_ms` and `timeMs`.
pub fn last_word(name: &str) -> String {
    let word = name.rsplit(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty());
    let word = word.unwrap_or_default();
    let capital = word
        .as_bytes()
        .windows(2)
        .rposition(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase());
    // The capital of `mS` and `uS` starts no word.
    simplified(&word[capital.filter(|_| word.len() > 2).map_or(0, |before| before + 1)..])
}

/// A column of times, with the unit that its name gives, if it gives one.
#[derive(Clone, Copy)]
pub struct TimeColumn {
    pub index: usize,
    pub unit: Option<i64>,
}

impl TimeColumn {
    /// The column with the earliest of `names`, which a unit may follow.
    pub fn usual(header: &Header, names: &[&str]) -> Option<Self> {
        names.iter().find_map(|name| {
            let with_unit = |(index, key): (usize, &String)| {
                let unit = unit_called(key.strip_prefix(name)?)?;
                // `timestamps` and `ts` are whole words, not `timestamp` and `t` in seconds.
                let is_one_word = *key == format!("{name}s") && last_word(&header.names[index]) != "s";
                Some(Self { index, unit: Some(unit).filter(|_| !is_one_word) })
            };
            let bare = header.find(&[name]).map(|index| Self { index, unit: None });
            bare.or_else(|| header.keys.iter().enumerate().find_map(with_unit))
        })
    }

    /// The column that the user calls `name`, or with no `name` the usual one.
    pub fn chosen(header: &Header, name: Option<&str>, usual: &[&str]) -> Option<Self> {
        let Some(name) = name else { return Self::usual(header, usual) };
        let index = header.named(name)?;
        let after_usual =
            || usual.iter().find_map(|name| unit_called(header.keys[index].strip_prefix(name)?));
        Some(Self { index, unit: unit_called(&last_word(&header.names[index])).or_else(after_usual) })
    }
}

/// The column with one of `names`, and its unit, which is seconds unless the name gives another.
pub fn time_column(header: &Header, names: &[&str]) -> Option<(usize, i64)> {
    TimeColumn::usual(header, names).map(|column| (column.index, column.unit.unwrap_or(SECOND)))
}

/// The current row's time in a column that comes with its unit.
pub fn time_in(table: &mut Table, (column, unit): (usize, i64)) -> Result<Option<Time>> {
    table.time(column, unit)
}

/// Whether `time` is years from 0, as a date is and no time within a recording is.
pub fn is_a_date(time: Time) -> bool {
    time.seconds() > 1e8
}

/// `[HH:]MM:SS.mmm`, with a point or a comma.
pub fn clock_time(text: &str) -> Option<Time> {
    let (minutes, seconds) = text.trim().rsplit_once(':')?;
    let minutes = minutes
        .split(':')
        .try_fold(0_u32, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))?;
    Some(
        Numbers::default().time(seconds.as_bytes(), SECOND).ok()??
            + Duration::from_secs(60 * u64::from(minutes)),
    )
}

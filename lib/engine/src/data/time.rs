//! Instants on the recording clock.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

/// Nanoseconds on the recording clock, whose 0 is the first frame shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Time(i64);

impl Time {
    /// The first frame.
    pub const ZERO: Self = Self(0);
    /// The bound of a stream that has promised nothing yet.
    pub const MIN: Self = Self(i64::MIN);
    /// The bound of a stream that has ended.
    pub const MAX: Self = Self(i64::MAX);

    #[doc(hidden)]
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis * 1_000_000)
    }

    #[doc(hidden)]
    pub const fn millis(self) -> i64 {
        self.0 / 1_000_000
    }

    /// The instant `nanos` nanoseconds after 0.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// The nearest instant, or `None` if `seconds` is not finite or lies beyond 250 years.
    pub fn from_seconds(seconds: f64) -> Option<Self> {
        (seconds.abs() < 8e9).then(|| Self((seconds * 1e9).round() as i64))
    }

    /// Nanoseconds since 0.
    pub const fn nanos(self) -> i64 {
        self.0
    }

    /// Seconds since 0.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(if self > earlier { self.0.abs_diff(earlier.0) } else { 0 })
    }

    /// How far apart the two are, whichever is later.
    #[doc(hidden)]
    pub fn distance(self, other: Self) -> Duration {
        Duration::from_nanos(self.0.abs_diff(other.0))
    }

    /// The same instant on a clock whose 0 is `origin`.
    #[doc(hidden)]
    pub fn counted_from(self, origin: Self) -> Self {
        // Half the range, so that no message can take the time that means "ended".
        Self(self.0.saturating_sub(origin.0).clamp(i64::MIN / 2, i64::MAX / 2))
    }

    /// The reverse of [`Self::counted_from`].
    #[doc(hidden)]
    pub fn after(self, origin: Self) -> Self {
        self.counted_from(Self(origin.0.saturating_neg()))
    }

    #[doc(hidden)]
    pub fn midpoint(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }
}

fn nanos_of(length: Duration) -> i64 {
    i64::try_from(length.as_nanos()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, length: Duration) -> Self {
        Self(self.0.saturating_add(nanos_of(length)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, length: Duration) -> Self {
        Self(self.0.saturating_sub(nanos_of(length)))
    }
}

/// As seconds.
impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.seconds())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} s", self.seconds())
    }
}

/// Reads a length of time with its unit, such as `7s` or `250ms`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_lowercase();
    let advice = "write a number and one of us, ms, s, min, h, such as `7s` or `250ms`";
    let Ok(number) = number.trim().parse::<f64>() else {
        return Err(format!("`{text}` is not a length of time: {advice}"));
    };
    let seconds_each = match unit.as_str() {
        "us" | "µs" | "μs" => 1e-6,
        "ms" => 1e-3,
        "s" => 1.0,
        "min" => 60.0,
        "h" => 3600.0,
        "" => return Err(format!("`{text}` has no unit: {advice}")),
        _ => return Err(format!("`{unit}` is not a unit of time: {advice}")),
    };
    match Time::from_seconds(number * seconds_each) {
        Some(time) if number >= 0.0 => Ok(time.since(Time::ZERO)),
        Some(_) => Err(format!("`{text}` is negative")),
        None => Err(format!("`{text}` is too long")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_exact_in_any_unit() {
        for text in ["0.3s", "300ms", "300 MS", "300000µs", "0.005min"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(300)), "{text}");
        }
    }

    #[test]
    fn a_bad_length_names_its_fault() {
        for (text, fault) in [
            ("7", "no unit"),
            ("7px", "not a unit of time"),
            ("-1s", "negative"),
            ("1e30h", "too long"),
            ("soon", "not a length"),
        ] {
            assert!(parse_duration(text).unwrap_err().contains(fault), "{text}");
        }
    }
}

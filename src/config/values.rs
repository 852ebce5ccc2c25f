//! The types that a key can have.

use std::path::PathBuf;
use std::time::Duration;

use super::{Data, Value, nearest};
use crate::data::{Size, parse_duration};

pub trait FromValue: Sized {
    /// The error says what is wrong with the value and what to write instead.
    fn from_value(value: &Value) -> Result<Self, String>;
}

fn scalar(value: &Value) -> Result<&str, String> {
    value.text().ok_or_else(|| "expected one value, not a list or a mapping; put text in quotes".to_owned())
}

/// The option that `value` names, in any letter case.
pub fn choice<T: Copy>(value: &Value, options: &[(&str, T)]) -> Result<T, String> {
    let text = scalar(value)?;
    let found = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let names = options.iter().map(|(name, _)| *name);
    found.map(|(_, option)| *option).ok_or_else(|| format!("`{text}` is not known; {}", nearest(text, names)))
}

impl FromValue for String {
    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?;
        if text.trim().is_empty() { Err("it is empty".to_owned()) } else { Ok(text.to_owned()) }
    }
}

impl FromValue for PathBuf {
    fn from_value(value: &Value) -> Result<Self, String> {
        String::from_value(value).map(Self::from)
    }
}

impl FromValue for bool {
    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, &[("true", true), ("false", false), ("yes", true), ("no", false)])
    }
}

impl FromValue for u32 {
    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?;
        text.parse().map_err(|_| format!("`{text}` is not a whole number from 0 to {}", u32::MAX))
    }
}

impl FromValue for Duration {
    fn from_value(value: &Value) -> Result<Self, String> {
        parse_duration(scalar(value)?)
    }
}

impl FromValue for Size {
    fn from_value(value: &Value) -> Result<Self, String> {
        let side = |side| u32::from_value(side).ok().filter(|side| (1..=Size::MAX_SIDE).contains(side));
        if let Data::List(sides) = &value.data
            && let [width, height] = &sides[..]
            && let (Some(width), Some(height)) = (side(width), side(height))
        {
            return Ok(Size::new(width, height));
        }
        Err(format!(
            "write `[width, height]` in whole pixels from 1 to {}, such as `[224, 224]`",
            Size::MAX_SIDE
        ))
    }
}

/// A length in the frame's pixels, written `40px`.
#[derive(Debug, Clone, Copy)]
pub struct Pixels(pub f64);

impl FromValue for Pixels {
    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?;
        let number = text.to_lowercase().strip_suffix("px").and_then(|number| number.trim().parse().ok());
        number.map(Self).ok_or_else(|| format!("`{text}` needs a number and the unit `px`, such as `40px`"))
    }
}

impl FromValue for f64 {
    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?;
        text.parse()
            .ok()
            .filter(|number: &Self| number.is_finite())
            .ok_or_else(|| format!("`{text}` is not a number"))
    }
}

impl<T: FromValue, const N: usize> FromValue for [T; N] {
    fn from_value(value: &Value) -> Result<Self, String> {
        let wrong = || format!("expected a list of {N}");
        let Data::List(items) = &value.data else { return Err(wrong()) };
        items.iter().map(T::from_value).collect::<Result<Vec<T>, String>>()?.try_into().map_err(|_| wrong())
    }
}

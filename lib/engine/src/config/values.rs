//! The types that a key can have.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Data, Shape, Value, nearest};
use crate::data::{Rect, Size, Time, parse_duration};

pub trait FromValue: Sized {
    /// The error says what is wrong with the value and what to write instead.
    fn from_value(value: &Value) -> Result<Self, String>;

    fn shape() -> Shape {
        Shape::Text
    }

    /// Whether it may hold a person's name or a path, as any free text may.
    fn is_private(&self) -> bool {
        !Self::shape().is_harmless()
    }

    /// The file or folder that it names.
    fn file(&self) -> Option<&Path> {
        None
    }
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

    fn file(&self) -> Option<&Path> {
        Some(self)
    }
}

/// Words for a model.
pub struct Prose(pub String);

impl FromValue for Prose {
    fn shape() -> Shape {
        Shape::Prose
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        String::from_value(value).map(Self)
    }
}

impl FromValue for bool {
    fn shape() -> Shape {
        Shape::Boolean
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, &[("true", true), ("false", false), ("yes", true), ("no", false)])
    }
}

impl FromValue for u32 {
    fn shape() -> Shape {
        Shape::Whole
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?;
        text.parse().map_err(|_| format!("`{text}` is not a whole number from 0 to {}", u32::MAX))
    }
}

impl FromValue for Duration {
    fn shape() -> Shape {
        Shape::Quantity(vec!["us", "µs", "ms", "s", "min", "h"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        parse_duration(scalar(value)?)
    }
}

impl FromValue for Size {
    fn shape() -> Shape {
        <[u32; 2]>::shape()
    }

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

/// A number and one of `units`, with what that unit stands for.
pub fn quantity<T: Copy>(value: &Value, units: &[(&str, T)], example: &str) -> Result<(f64, T), String> {
    let text = scalar(value)?;
    let read = |&(unit, meaning): &(&str, T)| {
        Some((text.to_lowercase().strip_suffix(unit)?.trim().parse::<f64>().ok()?, meaning))
    };
    let names: Vec<&str> = units.iter().map(|(unit, _)| *unit).collect();
    let found = units.iter().find_map(read).filter(|(number, _)| number.is_finite());
    found.ok_or_else(|| {
        format!("`{text}` needs a number and the unit `{}`, such as `{example}`", names.join("` or `"))
    })
}

/// A length above 0, written `38cm`.
pub struct Metres(pub f64);

impl FromValue for Metres {
    fn shape() -> Shape {
        Shape::Quantity(vec!["mm", "cm", "m", "in"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let (number, each) =
            quantity(value, &[("mm", 0.001), ("cm", 0.01), ("m", 1.0), ("in", 0.0254)], "38cm")?;
        (number > 0.0).then_some(Self(number * each)).ok_or_else(|| "it must be above 0".to_owned())
    }
}

/// An angle, written `0.5deg`.
pub struct Degrees(pub f64);

impl FromValue for Degrees {
    fn shape() -> Shape {
        Shape::Quantity(vec!["deg", "°"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        quantity(value, &[("deg", ()), ("°", ())], "0.5deg").map(|(number, ())| Self(number))
    }
}

/// A length of time that may be negative.
impl FromValue for Time {
    fn shape() -> Shape {
        Duration::shape()
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?.trim();
        Ok(match text.strip_prefix('-') {
            Some(length) => Self::ZERO - parse_duration(length)?,
            None => Self::ZERO + parse_duration(text)?,
        })
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn is_private(&self) -> bool {
        self.iter().any(T::is_private)
    }

    fn shape() -> Shape {
        Shape::List(T::shape().into(), None)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let Data::List(items) = &value.data else { return Err("expected a list".to_owned()) };
        items.iter().map(T::from_value).collect()
    }
}

impl FromValue for Rect {
    fn is_private(&self) -> bool {
        false
    }

    fn shape() -> Shape {
        Shape::Mapping
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let (Some(at), Some(size), Some([_, _])) = (value.get("at"), value.get("size"), value.entries())
        else {
            return Err("write each region as `{ at: [x, y], size: [width, height] }`".to_owned());
        };
        let [x, y] = <[u32; 2]>::from_value(at)?;
        Ok(Self { x, y, size: Size::from_value(size)? })
    }
}

impl FromValue for f64 {
    fn shape() -> Shape {
        Shape::Number
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let text = scalar(value)?;
        text.parse()
            .ok()
            .filter(|number: &Self| number.is_finite())
            .ok_or_else(|| format!("`{text}` is not a number"))
    }
}

impl<T: FromValue, const N: usize> FromValue for [T; N] {
    fn shape() -> Shape {
        Shape::List(T::shape().into(), Some(N))
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let wrong = || format!("expected a list of {N}");
        let Data::List(items) = &value.data else { return Err(wrong()) };
        items.iter().map(T::from_value).collect::<Result<Vec<T>, String>>()?.try_into().map_err(|_| wrong())
    }
}

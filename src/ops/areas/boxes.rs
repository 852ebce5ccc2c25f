//! Areas that come as records, one for each box.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::operator::typed::*;

const MOST_AT_ONCE: usize = 10_000;

#[derive(Deserialize)]
struct Place {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

struct NamedBox {
    name: Arc<str>,
    place: Place,
    /// When it goes, if no newer records come.
    until: Time,
}

/// The boxes of the latest records, which all start at one time.
pub struct Boxes {
    hold: Duration,
    start: Time,
    all: Vec<NamedBox>,
}

impl Boxes {
    pub fn new(hold: Duration) -> Self {
        Self { hold, start: Time::MIN, all: Vec::new() }
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        if std::mem::replace(&mut self.start, record.start) < record.start {
            self.all.clear();
        }
        let unfit = |cause: &dyn std::fmt::Display| {
            Error::input(format!(
                "a record of its `shapes` needs a `label`, and `left`, `top`, `width` and `height` in fractions \
                 of the frame: {cause}"
            ))
        };
        let label = record.fields.get("label").ok_or_else(|| unfit(&"it has no `label`"))?;
        let Some(name) = Option::<String>::deserialize(label).map_err(|cause| unfit(&cause))? else {
            return Ok(());
        };
        let place = Place::deserialize(&record.fields).map_err(|cause| unfit(&cause))?;
        if self.all.len() >= MOST_AT_ONCE {
            return Err(Error::input(format!(
                "its `shapes` are over the limit of {MOST_AT_ONCE} at one time"
            )));
        }
        self.all.push(NamedBox { name: Label::spelling(&name), place, until: record.end + self.hold });
        Ok(())
    }

    /// The name of the smallest box that holds `position` at `time`.
    pub fn name_at(&self, time: Time, [x, y]: [f64; 2]) -> Option<&Arc<str>> {
        let holds = |NamedBox { place, until, .. }: &&NamedBox| {
            time < *until
                && (place.left..place.left + place.width).contains(&x)
                && (place.top..place.top + place.height).contains(&y)
        };
        let area = |named: &NamedBox| named.place.width * named.place.height;
        self.all.iter().filter(holds).min_by(|a, b| area(a).total_cmp(&area(b))).map(|named| &named.name)
    }
}

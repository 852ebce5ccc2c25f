use std::ops::Range;

use serde::ser::SerializeMap;
use serde_json::Value;

use super::Time;
use super::content::{Content, Fields, write_entries};
use crate::error::Error;

/// What outputs put beside a record's own fields.
const RESERVED: [&str; 5] = ["recording", "stream", "seq", "start", "end"];

/// What a user's own operator has to say about a stretch of time.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// When it begins.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    #[doc(hidden)]
    pub fields: Fields,
}

impl Record {
    /// It fails if a field is called `recording`, `stream`, `seq`, `start` or `end`.
    pub fn new(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        match RESERVED.iter().find(|name| fields.contains_key(**name)) {
            Some(name) => {
                Err(format!("a record cannot have the field `{name}`, which outputs add; rename it"))
            }
            None => Ok(Self { start: span.start, end: span.end, fields }),
        }
    }

    /// The same from a JSON object, as `json!` makes one.
    pub fn from_json(span: Range<Time>, object: Value) -> Result<Self, Error> {
        let Value::Object(fields) = object else {
            return Err(Error::failed(format!("a record must map names to values; {object:.60} does not")));
        };
        Self::new(span, fields).map_err(Error::failed)
    }

    /// Its own fields, without its times.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }
}

fn bytes_of(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(bytes_of).sum(),
            Value::Object(fields) => fields.values().map(bytes_of).sum(),
            _ => 0,
        }
}

impl Content for Record {
    const COLUMNS: &[&str] = &["start", "end"];

    fn span(&self) -> Range<Time> {
        self.start..self.end
    }

    fn bytes(&self) -> usize {
        self.fields.values().map(bytes_of).sum()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        write_entries!(map, "start": self.start, "end": self.end)?;
        self.fields.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        Self::new(span, fields)
    }
}

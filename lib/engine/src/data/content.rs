//! What each kind of message says about itself, so that no other module needs a list of kinds.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::ser::SerializeMap;

use super::Time;

/// A message's JSON fields. They are a public interface: docs/outputs.md lists them.
pub type Fields = serde_json::Map<String, serde_json::Value>;

pub trait Content: Sized {
    /// The fields that a table of such messages always has.
    const COLUMNS: &[&str];

    /// An instant ends where it starts.
    fn span(&self) -> Range<Time>;

    /// Roughly the memory that it keeps alive outside its `Message`.
    fn bytes(&self) -> usize;

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;

    /// Makes one from its JSON fields other than its times.
    fn from_fields(_span: Range<Time>, _fields: Fields) -> Result<Self, String> {
        Err("it needs an array".to_owned())
    }
}

pub fn parse<T: DeserializeOwned>(fields: Fields) -> Result<T, String> {
    serde_json::from_value(fields.into()).map_err(|cause| cause.to_string())
}

/// Writes `"name": value` pairs, and evaluates to `Ok(())`.
macro_rules! write_entries {
    ($map:ident, $($name:literal: $value:expr),* $(,)?) => {{
        $($map.serialize_entry($name, &$value)?;)*
        Ok(())
    }};
}

pub(super) use write_entries;

use std::borrow::Cow;
use std::ops::Range;

use serde::ser::SerializeMap;

use super::Time;
use super::content::{Content, Fields, parse, write_entries};

/// How much a notice matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The run does what was asked, and says how.
    Note,
    /// Something was lost, or the results may not be what was asked for.
    Warning,
}

impl Level {
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        if self == Self::Note { "note" } else { "warning" }
    }
}

/// A note, a warning or a drop.
#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    /// A drop is a warning.
    pub level: Level,
    /// What happened, for programs. Unlike the text, it stays the same from release to release.
    pub code: Cow<'static, str>,
    /// `None` if it is about the whole run.
    pub node: Option<String>,
    /// The time that the node had reached.
    pub time: Time,
    /// What happened, for people.
    pub text: String,
    /// For a drop: how many were left out.
    pub count: Option<u64>,
}

/// Why something was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    /// It follows the number in a summary: "gaze samples after the last frame".
    pub what: &'static str,
    pub code: &'static str,
}

impl Content for Notice {
    const COLUMNS: &[&str] = &["time", "level", "code", "node", "text", "count"];

    fn span(&self) -> Range<Time> {
        self.time..self.time
    }

    fn bytes(&self) -> usize {
        self.text.len()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        write_entries!(map, "time": self.time, "level": self.level, "code": self.code, "node": self.node)?;
        map.serialize_entry("text", &self.text)?;
        self.count.map_or(Ok(()), |count| write_entries!(map, "count": count))
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            level: Level,
            code: String,
            node: Option<String>,
            text: String,
            count: Option<u64>,
        }
        let Given { level, code, node, text, count } = parse(fields)?;
        Ok(Self { level, code: code.into(), node, time: span.start, text, count })
    }
}

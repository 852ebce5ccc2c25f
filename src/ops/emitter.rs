//! Checks what users' own operators emit, and keeps their bounds for them.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

use crate::config::Keys;
use crate::data::{Caption, Event, Kind, Message, Record, ScoredWord, Time};
use crate::engine::Output;
use crate::error::{Error, Result};

/// In one call, since all of them wait in memory until it returns.
const MAX_MESSAGES: usize = 100_000;

#[derive(Clone)]
pub struct Emitter {
    lookback: Option<Duration>,
    /// Nothing may start before this.
    floor: Time,
    /// What a message spans unless it says otherwise.
    usual: Range<Time>,
    /// Of all the input so far.
    seen: Option<Range<Time>>,
    /// Of the current input, if that is a window or a frame.
    coverage: f64,
    count: usize,
}

impl Emitter {
    pub fn read(keys: &mut Keys) -> Self {
        let lookback = keys.optional(
            "lookback",
            "How long before the current input a result may start. Without it there is no limit, and a node that joins \
             this stream with another waits for its next result.",
        );
        Self {
            lookback,
            floor: Time::MIN,
            usual: Time::ZERO..Time::ZERO,
            seen: None,
            coverage: 0.0,
            count: 0,
        }
    }

    pub fn advance(&mut self, bound: Time, out: &mut Output) {
        if let Some(lookback) = self.lookback {
            self.floor = self.floor.max(bound - lookback);
            out.advance(self.floor);
        }
    }

    /// Begins the call for `message`.
    pub fn take(&mut self, message: &Message, out: &mut Output) {
        (self.usual, self.count) = (message.time()..message.end(), 0);
        let seen = self.seen.get_or_insert(self.usual.clone());
        seen.end = seen.end.max(self.usual.end);
        self.coverage = match message {
            Message::Window(window) => window.gaze_coverage,
            Message::Frame(frame) => f64::from(frame.gazed_pixels().next().is_some()),
            _ => 0.0,
        };
        self.advance(message.time(), out);
    }

    /// Begins the last call, whose results span as much of the input as they still can.
    pub fn finish(&mut self) {
        let seen = self.seen.clone().unwrap_or(self.usual.clone());
        (self.usual, self.count) = (seen.start.max(self.floor)..seen.end.max(self.floor), 0);
    }

    fn span(&mut self, fields: &mut Map<String, Value>) -> Result<Range<Time>> {
        let mut time = |name: &str| match fields.shift_remove(name) {
            None => Ok(None),
            Some(value) => value.as_f64().and_then(Time::from_seconds).map(Some).ok_or_else(|| {
                Error::failed(format!(
                    "a result's `{name}` must be seconds on the recording clock, not {value}"
                ))
            }),
        };
        let start = time("start")?.unwrap_or(self.usual.start);
        let end = time("end")?.unwrap_or(self.usual.end.max(start));
        if end < start {
            return Err(Error::failed(format!("a result ends at {end}, before its start at {start}")));
        } else if start < self.floor {
            return Err(Error::failed(format!(
                "a result starts at {start}, but the stream has reached {}; emit results in the order of their starts{}",
                self.floor,
                if self.lookback.is_some() { ", or raise `lookback`" } else { "" }
            )));
        }
        self.floor = start;
        Ok(start..end)
    }

    /// Emits the message of `kind` that has these JSON `fields`. A caption's model is `node` unless it names one.
    pub fn emit(&mut self, kind: Kind, node: &str, fields: Value, out: &mut Output) -> Result<()> {
        self.count += 1;
        if self.count > MAX_MESSAGES {
            return Err(Error::failed(format!(
                "one call gave more than the limit of {MAX_MESSAGES} results"
            )));
        }
        let mut fields = match (fields, kind) {
            (Value::Object(fields), _) => fields,
            (text @ Value::String(_), Kind::Captions) => Map::from_iter([("text".to_owned(), text)]),
            (text @ Value::String(_), Kind::Events) => Map::from_iter([("kind".to_owned(), text)]),
            (other, _) => {
                return Err(Error::failed(format!(
                    "it emits {kind}, so a result must map names to values; {other:.60} does not"
                )));
            }
        };
        let Range { start, end } = self.span(&mut fields)?;
        let unfit = |cause| Error::failed(format!("it emits {kind}, and a result is not one: {cause}"));
        match kind {
            Kind::Captions => {
                let Said { text, words, class, model, gaze_coverage } =
                    serde_json::from_value(fields.into()).map_err(unfit)?;
                let sure = |text: &str| ScoredWord { text: text.to_owned(), probability: 1.0 };
                let words = match words {
                    Some(words) => words
                        .into_iter()
                        .map(|Scored { text, probability }| ScoredWord { text, probability })
                        .collect(),
                    None => text.split_whitespace().map(sure).collect(),
                };
                let (model, gaze_coverage) =
                    (model.unwrap_or_else(|| node.to_owned()), gaze_coverage.unwrap_or(self.coverage));
                out.emit(Caption {
                    start,
                    end,
                    text,
                    words,
                    class,
                    gaze_coverage,
                    model,
                    made_at: SystemTime::now(),
                });
            }
            Kind::Events => {
                let Happened { kind, x, y } = serde_json::from_value(fields.into()).map_err(unfit)?;
                out.emit(Event { start, end, kind: kind.into(), centre: x.zip(y).map(Into::into) });
            }
            _ => {
                if let Some(name) = Record::RESERVED.iter().find(|name| fields.contains_key(**name)) {
                    return Err(Error::failed(format!(
                        "a record cannot have the field `{name}`, which outputs add; rename it"
                    )));
                }
                out.emit(Record { start, end, fields });
            }
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Said {
    text: String,
    words: Option<Vec<Scored>>,
    class: Option<String>,
    model: Option<String>,
    gaze_coverage: Option<f64>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Scored {
    text: String,
    probability: f64,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Happened {
    kind: String,
    x: Option<f64>,
    y: Option<f64>,
}

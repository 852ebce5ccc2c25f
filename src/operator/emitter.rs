//! Checks what users' own operators emit, and keeps their bounds for them.

use std::ops::Range;
use std::time::Duration;

use scanpath_engine::config::Keys;
use scanpath_engine::data::{Fields, Gaze, Kind, Message, Time, Word};
use scanpath_engine::engine::Output;
use scanpath_engine::error::{Error, Result};
use serde_json::Value;

/// The most messages that one call may emit, since all of them wait in memory until it returns.
pub const MAX_MESSAGES: usize = 100_000;

#[derive(Clone)]
pub struct Emitter {
    lookback: Option<Duration>,
    /// Nothing may start before this.
    floor: Time,
    /// The span that a result gets unless it gives its own times.
    usual: Option<Range<Time>>,
    /// The span of all the input so far.
    seen: Option<Range<Time>>,
    /// The gaze coverage of the current input, if that is a window or a frame.
    coverage: f64,
    /// The latest input that was gaze, whose picture and screen new samples are on.
    gaze: Option<Gaze>,
    /// The cue of the latest input word. A new word that starts in it has no true times either.
    cue: Option<Range<Time>>,
    count: usize,
}

impl Emitter {
    pub fn read(keys: &mut Keys) -> Self {
        let lookback = keys.optional(
            "lookback",
            "How long before the current input a result may start. Without it there is no limit, and a node \
             that joins this stream with another waits for its next result.",
        );
        Self {
            lookback,
            floor: Time::MIN,
            usual: None,
            gaze: None,
            cue: None,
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

    /// Begins a call whose results span `usual` unless they give their own times.
    pub fn begin(&mut self, usual: Option<Range<Time>>) {
        self.usual = usual;
        self.count = 0;
    }

    /// Begins the call for `message`.
    pub fn take(&mut self, message: &Message, out: &mut Output) {
        self.begin(Some(message.span()));
        let seen = self.seen.get_or_insert(message.span());
        seen.end = seen.end.max(message.end());
        self.coverage = match message {
            Message::Window(window) => window.gaze_coverage,
            Message::Frame(frame) => f64::from(frame.has_gaze()),
            _ => 0.0,
        };
        self.gaze = message.clone().try_into().ok().or(self.gaze);
        if let Message::Word(word) = message {
            self.cue.clone_from(&word.cue);
        }
        self.advance(message.time(), out);
    }

    /// Begins the last call, whose results span as much of the input as they still can.
    pub fn finish(&mut self) {
        let seen = self.seen.clone().unwrap_or_default();
        self.begin(Some(seen.start.max(self.floor)..seen.end.max(self.floor)));
    }

    /// Takes a result's times out of its `fields`, and checks that it may come next.
    pub fn span(&mut self, kind: Kind, fields: &mut Fields) -> Result<Range<Time>> {
        self.count += 1;
        if self.count > MAX_MESSAGES {
            return Err(Error::failed(format!(
                "one call gave more than the limit of {MAX_MESSAGES} results"
            )));
        }
        let (start, end) = take_times(kind, fields)?;
        let start = start.or(self.usual.as_ref().map(|usual| usual.start)).ok_or_else(|| {
            Error::failed(format!(
                "a source's result needs its `{}`, unless the node has `live: true`",
                kind.columns()[0]
            ))
        })?;
        let end = end.unwrap_or(self.usual.as_ref().map_or(start, |usual| usual.end.max(start)));
        if end < start {
            return Err(Error::failed(format!("a result ends at {end}, before its start at {start}")));
        } else if start < self.floor {
            return Err(Error::failed(format!(
                "a result starts at {start}, but the stream has reached {}; emit results in the order of \
                 their starts{}",
                self.floor,
                if self.lookback.is_some() { ", or raise `lookback`" } else { "" }
            )));
        }
        self.floor = start;
        Ok(start..end)
    }

    /// Emits the message of `kind` that has these JSON fields. A caption's model is `node` unless it names
    /// one.
    pub fn emit(&mut self, kind: Kind, node: &str, mut fields: Fields, out: &mut Output) -> Result<()> {
        let span = self.span(kind, &mut fields)?;
        if kind == Kind::Captions {
            fields.retain(|_, value| !value.is_null());
            fields.entry("model").or_insert(node.into());
            fields.entry("gaze_coverage").or_insert(self.coverage.into());
        }
        let unfit = |cause| Error::failed(format!("it emits {kind}, and a result is not one: {cause}"));
        out.emit(match (Message::from_fields(kind, span, fields).map_err(unfit)?, self.gaze) {
            (Message::Gaze(new), Some(input)) => {
                Gaze { viewing: input.viewing, ..new.on(input.surface) }.into()
            }
            (Message::Word(word), _) => {
                let cue = self.cue.clone().filter(|cue| cue.contains(&word.start));
                Word { cue, ..Word::clone(&word) }.into()
            }
            (message, _) => message,
        });
        Ok(())
    }
}

/// A result as fields. Text stands for the one field that a caption, a word or an event must have.
pub fn fields_of(kind: Kind, result: Value) -> Result<Fields> {
    let field = match (result, kind) {
        (Value::Object(fields), _) => return Ok(fields),
        (text @ Value::String(_), Kind::Captions | Kind::Words) => ("text".to_owned(), text),
        (text @ Value::String(_), Kind::Events) => ("kind".to_owned(), text),
        (other, _) => {
            let fault =
                format!("it emits {kind}, so a result must map names to values; {other:.60} does not");
            return Err(Error::failed(fault));
        }
    };
    Ok(Fields::from_iter([field]))
}

/// Takes out a result's start and end. A kind that has the field `time` may give its start as that.
pub fn take_times(kind: Kind, fields: &mut Fields) -> Result<(Option<Time>, Option<Time>)> {
    let mut take = |name: &str| {
        let time = |value: Value| {
            let fault = || {
                Error::failed(format!(
                    "a result's `{name}` must be seconds on the recording clock, not {value}"
                ))
            };
            value.as_f64().and_then(Time::from_seconds).ok_or_else(fault)
        };
        fields.shift_remove(name).map(time).transpose()
    };
    let (start, end) = (take("start")?, take("end")?);
    Ok(match kind.columns()[0] {
        "time" => (take("time")?.or(start), None),
        _ => (start, end),
    })
}

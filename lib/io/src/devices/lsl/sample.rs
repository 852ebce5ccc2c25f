//! Reads a stream's samples by its description, which is the same as in an XDF file.

use std::path::Path;
use std::time::Duration;

use scanpath_engine::data::{Event, Kind, Signal, Time};
use scanpath_engine::error::{Error, Result};

use super::handles::{Inlet, Lost};
use crate::devices::reading::{Reading, Want};
use crate::formats::gaze::{Channels, Space, holds_gaze};
use crate::formats::signal::{self, Selection};
use crate::formats::xdf::{MAX_STORED_CHANNELS, XdfStream};

pub enum Meaning {
    Gaze(Channels, Space),
    Signal(Selection),
    TextMarkers,
    NumericMarkers,
}

/// The kind of source that would read the stream.
pub fn kind_of(stream: &XdfStream) -> Kind {
    match () {
        () if holds_gaze(stream, &Default::default()) => Kind::Gaze,
        () if stream.holds_markers() => Kind::Events,
        () => Kind::Signal,
    }
}

pub fn description(inlet: &Inlet) -> Option<XdfStream> {
    XdfStream::parse(0, inlet.xml.as_bytes()).filter(|stream| stream.channel_count < MAX_STORED_CHANNELS)
}

impl Meaning {
    pub fn of(address: &str, stream: &XdfStream, want: &Want) -> Result<Self> {
        let fault = |text: &str| Error::input(format!("{address}: {text}"));
        match want.kind {
            Kind::Events if stream.is_text() => Ok(Self::TextMarkers),
            Kind::Events if stream.holds_markers() || stream.is_irregular() => Ok(Self::NumericMarkers),
            Kind::Events => Err(fault("it holds samples, not markers; read it with `signal`")),
            Kind::Gaze if stream.is_text() => Err(fault("it holds text; read it with `events`")),
            Kind::Gaze => {
                let channels = Channels::find(stream, &want.gaze).ok_or_else(|| {
                    let labels = stream.channels.iter().filter_map(|channel| channel.get("label")).take(40);
                    fault(&format!(
                        "which of its channels are x and y is not known; they are {}; name them as in \
                         `columns: {{ x: ch1, y: ch2 }}`",
                        Vec::from_iter(labels.map(String::as_str)).join(", ")
                    ))
                })?;
                let space = want.gaze.space(channels.space(stream));
                Ok(Self::Gaze(channels, space))
            }
            _ => signal::selection(Path::new(address), stream, &want.signal).map(Self::Signal),
        }
    }

    /// The next sample with its stamp, if one comes `within` that time.
    pub fn next(&self, inlet: &Inlet, within: Duration) -> Result<Option<(Time, Reading)>, Lost> {
        let marker = |mut texts: Vec<String>| {
            texts.retain(|text| !text.is_empty());
            Reading::Event(Event::new(Time::ZERO..Time::ZERO, texts.join(" ")))
        };
        if let Self::TextMarkers = self {
            return Ok(inlet.texts(within)?.map(|(time, texts)| (time, marker(texts))));
        }
        let Some((time, values)) = inlet.numbers(within)? else { return Ok(None) };
        let reading = match self {
            Self::Gaze(channels, space) => Reading::Gaze(channels.sample(time, &values), *space, None),
            Self::Signal(selection) => Reading::Signal(Signal::new(
                time,
                selection.names.clone(),
                selection.row(time, &values).values,
            )),
            _ => marker(values.iter().map(f64::to_string).collect()),
        };
        Ok(Some((time, reading)))
    }
}

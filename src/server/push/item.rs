//! Checks one pushed item, and makes a reading of it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{
    Audio, Event, Kind, Label, Layout, Picture, Pixels, Reason, Record, Signal, Size, Time,
};
use scanpath_io::devices::Reading;
use scanpath_io::formats::gaze::{Sample, Space};
use scanpath_io::formats::pictures::jpeg;
use scanpath_io::formats::signal::MAX_CHANNELS;
use scanpath_io::media::Decoded;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::server::proto::{self, push_item};

/// The limit on an event's kind or label, and on a channel's name, in bytes.
const LONGEST_TEXT: usize = 1000;
const LONGEST_RECORD: usize = 10_000;

pub enum Item {
    Jpeg(Vec<u8>),
    Picture(Picture),
    Other(Reading),
}

fn time(seconds: f64) -> Result<Time, String> {
    Time::from_seconds(seconds).ok_or_else(|| "a time must be a number of seconds".to_owned())
}

fn text(text: String) -> Result<String, String> {
    if text.len() <= LONGEST_TEXT {
        Ok(text)
    } else {
        Err(format!("a text is over the limit of {LONGEST_TEXT} bytes"))
    }
}

fn point(x: Option<f64>, y: Option<f64>) -> Option<[f64; 2]> {
    x.zip(y).filter(|(x, y)| x.is_finite() && y.is_finite()).map(Into::into)
}

pub fn gaze(gaze: &proto::Gaze) -> Result<(Time, Reading), String> {
    let time = time(gaze.time)?;
    let pupil = gaze.pupil.filter(|pupil| pupil.is_finite());
    Ok((
        time,
        Reading::Gaze(Sample { time, position: point(gaze.x, gaze.y), pupil }, Space::FRAME_FRACTIONS, None),
    ))
}

fn picture(proto::Picture { jpeg, rgb, width, height, .. }: proto::Picture) -> Result<Item, String> {
    match (jpeg.is_empty(), rgb.is_empty()) {
        (false, true) => Ok(Item::Jpeg(jpeg)),
        (true, false) => {
            Picture::rgb(Size::new(width, height), rgb).map(Item::Picture).map_err(|it| it.to_string())
        }
        _ => Err("a picture has either `jpeg` or `rgb`".to_owned()),
    }
}

fn sound(proto::Audio { rate, samples, .. }: proto::Audio) -> Result<Reading, String> {
    if !(1000..=384_000).contains(&rate) {
        return Err("the `rate` of sound must be from 1000 to 384000".to_owned());
    } else if samples.is_empty() || !samples.iter().all(|sample| sample.is_finite()) {
        return Err("sound needs `samples`, which are numbers from -1 to 1".to_owned());
    }
    Ok(Reading::Sound(Audio::new(Time::ZERO, rate, samples)))
}

fn signal(proto::Signal { channels, values, .. }: proto::Signal) -> Result<Reading, String> {
    if channels.len() != values.len() || !(1..=MAX_CHANNELS).contains(&channels.len()) {
        return Err(format!(
            "a signal has from 1 to {MAX_CHANNELS} `channels`, and one of `values` for each"
        ));
    } else if HashSet::<&String>::from_iter(&channels).len() < channels.len() {
        return Err("two channels have one name".to_owned());
    }
    let values =
        Vec::from_iter(values.into_iter().map(|value| if value.is_finite() { value } else { f64::NAN }));
    Ok(Reading::Signal(Signal::new(
        Time::ZERO,
        channels.into_iter().map(text).collect::<Result<_, _>>()?,
        values,
    )))
}

fn span(start: f64, end: f64) -> Result<std::ops::Range<Time>, String> {
    // An end that was left out is 0.
    let span = time(start)?..time(if end == 0.0 { start.max(0.0) } else { end })?;
    if span.end < span.start { Err("it cannot end before it starts".to_owned()) } else { Ok(span) }
}

fn record(proto::Record { start, end, json }: proto::Record) -> Result<Reading, String> {
    if json.len() > LONGEST_RECORD {
        return Err(format!("a record is over the limit of {LONGEST_RECORD} bytes"));
    }
    let fields = serde_json::from_str(&json).map_err(|cause| format!("its `json` is no object: {cause}"))?;
    Record::new(span(start, end)?, fields).map(Reading::Record)
}

fn event(event: proto::Event) -> Result<Reading, String> {
    let span = span(event.start, event.end)?;
    let by = event.by.as_deref().and_then(scanpath_engine::data::Author::named);
    let label = event.label.map(text).transpose()?;
    let label =
        label.map(|label| Label { text: Some(Label::spelling(&label)), probability: event.probability, by });
    Ok(Reading::Event(Event {
        centre: point(event.x, event.y),
        label,
        ..Event::new(span, text(event.kind)?)
    }))
}

/// Pixels that count towards their source's limit for as long as they are kept.
struct Counted {
    picture: Picture,
    _bytes: OwnedSemaphorePermit,
}

impl Pixels for Counted {
    fn size(&self) -> Size {
        self.picture.size()
    }

    fn bytes(&self) -> usize {
        self.picture.bytes()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> scanpath_engine::error::Result<()> {
        self.picture.read(reader)
    }
}

impl Item {
    /// Returns the item with its time, or else what is wrong with it.
    pub fn checked(item: Option<push_item::Item>) -> Result<(Time, Self), String> {
        Ok(match item.ok_or("it is empty")? {
            push_item::Item::Picture(sent) => (time(sent.time)?, picture(sent)?),
            push_item::Item::Gaze(sent) => gaze(&sent).map(|(time, sample)| (time, Self::Other(sample)))?,
            push_item::Item::Audio(sent) => (time(sent.time)?, Self::Other(sound(sent)?)),
            push_item::Item::Signal(sent) => (time(sent.time)?, Self::Other(signal(sent)?)),
            push_item::Item::Event(sent) => (time(sent.start)?, Self::Other(event(sent)?)),
            push_item::Item::Record(sent) => (time(sent.start)?, Self::Other(record(sent)?)),
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Jpeg(_) | Self::Picture(_) | Self::Other(Reading::Picture(_)) => Kind::Frames,
            Self::Other(Reading::Gaze(..)) => Kind::Gaze,
            Self::Other(Reading::Sound(_)) => Kind::Audio,
            Self::Other(Reading::Signal(_)) => Kind::Signal,
            Self::Other(Reading::Event(_)) => Kind::Events,
            Self::Other(Reading::Record(_)) => Kind::Records,
        }
    }

    pub fn numbers(&self) -> usize {
        match self {
            Self::Other(Reading::Sound(sound)) => sound.samples.len(),
            Self::Other(Reading::Signal(sample)) => sample.values.len(),
            _ => 0,
        }
    }

    /// How long it took to capture, which is before it could be sent.
    pub fn length(&self) -> Duration {
        if let Self::Other(Reading::Sound(sound)) = self {
            sound.end().since(sound.time)
        } else {
            Duration::ZERO
        }
    }

    /// A picture takes its bytes out of `pixel_bytes`.
    pub fn into_reading(self, pixel_bytes: &Arc<Semaphore>) -> Result<Reading, Reason> {
        let picture = match self {
            Self::Other(reading) => return Ok(reading),
            Self::Picture(picture) => picture,
            Self::Jpeg(bytes) => jpeg::decode(&bytes).ok_or(Reason {
                code: "damaged",
                what: "frames that are no whole JPEG picture, or too large",
            })?,
        };
        let bytes = pixel_bytes.clone().try_acquire_many_owned(picture.bytes() as u32);
        let _bytes =
            bytes.map_err(|_| Reason { code: "overflow", what: "frames that the graph was too slow for" })?;
        Ok(Reading::Picture(Decoded::of(picture.clone().stored_in(Counted { picture, _bytes }))))
    }
}

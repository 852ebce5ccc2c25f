//! Ties a stream's own clock, on which its labels are corrected, to the recording's.

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices::quietly;
use serde::{Deserialize, Serialize};

use crate::media::Input;
use crate::recording::find::located::{Located, Origin};
use crate::recording::find::sources::{Sources, StreamRequest};
use crate::recording::gaze::StoredGaze;
use crate::recording::series::Series;
use crate::recording::settings::keys::SOURCES;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct StreamClock(Mapping);

impl StreamClock {
    /// It opens the stream's file. Only stored gaze and events have clocks of their own.
    pub fn of(stream: &Located, kind: Kind) -> Result<Self> {
        // A pipe could not be read twice.
        let is_on_a_disk = |input: &Input| input.file().is_some_and(|path| path.is_file() || path.is_dir());
        if !stream.input().is_none_or(is_on_a_disk) {
            return Ok(Self::default());
        }
        let mapping = quietly(|| match (kind, &stream.origin) {
            (Kind::Gaze, Origin::Stored(_) | Origin::Absent(_)) => {
                StoredGaze::open(stream).map(|gaze| gaze.map(|gaze| gaze.mapping))
            }
            (Kind::Events, Origin::Stored(_)) => {
                Series::events(stream, false).map(|events| Some(events.mapping))
            }
            _ => Ok(None),
        });
        Ok(Self(mapping?.unwrap_or_default()))
    }

    /// The time on the recording clock of these `seconds` on the stream's own.
    pub fn recording_time(&self, seconds: f64) -> Time {
        self.0.apply(Time::from_seconds(seconds).unwrap_or_default())
    }

    /// The reverse of [`Self::recording_time`].
    pub fn own_time(&self, seconds: f64) -> f64 {
        self.0.reverse().apply(Time::from_seconds(seconds).unwrap_or_default()).seconds()
    }
}

impl Sources {
    /// The clock of the recording's stream called `name`.
    pub fn clock(&self, name: &str) -> Result<StreamClock> {
        let op = self.recording.manifest.stream(name).map_or(name, |stream| stream.op);
        let Some(&(op, kind)) = SOURCES.iter().find(|(known, _)| *known == op) else {
            return Ok(StreamClock::default());
        };
        let located = quietly(|| self.locate(&[StreamRequest::named(name, op, kind)], false))?;
        StreamClock::of(&located[0], kind)
    }
}

//! Signals and events from files, as messages on the recording clock.

use std::path::Path;

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Event, Message, Signal, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::clocks::{FileTimes, NEAR, series_mapping};
use super::find::located::Located;
use super::gaze::StoredGaze;
use super::gaze::placement::Placement;
use super::video::camera::{Camera, SAME_CLOCK};
use crate::formats::events::{self, EventFile, FileEvent};
use crate::formats::gaze::order::InOrder;
use crate::formats::gaze::{Sample, Samples, Stated, TimeBase};
use crate::formats::{Tally, signal, xdf};
use crate::media::Input;

/// Gives one message after another, and counts what it leaves out.
pub type Messages = Box<dyn FnMut(&mut Tally) -> Result<Option<Message>> + Send>;

pub struct Series {
    pub format: &'static str,
    pub messages: Messages,
    /// From the file's own clock to the recording's.
    pub mapping: Mapping,
    /// What was left out while it was opened.
    pub tally: Tally,
}

/// The time of the first sample of any stream, if `path` is an XDF file.
fn first_in_xdf(path: &Path) -> Option<Time> {
    xdf::streams(path).ok()?.iter().filter_map(|stream| stream.read(path).ok()?.next_time().ok()?).min()
}

fn mapping(
    stream: &Located,
    path: &Path,
    clock: TimeBase,
    first: Time,
    near: std::time::Duration,
) -> Result<Mapping> {
    // Notices about the gaze are left to the node that reads it.
    let open = |gaze: &Located| notices::quietly(|| StoredGaze::open(gaze)).ok()?;
    let gaze = stream.gaze.as_deref().and_then(open).map(|gaze| (gaze.first_time, gaze.mapping));
    let own = FileTimes { clock, first, first_in_file: first_in_xdf(path).unwrap_or(first), near, gaze };
    series_mapping(stream, &Input::File(path.to_owned()), own)
}

impl Series {
    /// With `keeps_clock`, its times stay as the file has them.
    pub fn signal(stream: &Located, keeps_clock: bool) -> Result<Self> {
        let path = stream.file()?;
        let mut tally = Tally::default();
        let signal::SignalFile { format, clock, channels, rows } = signal::open(path, &stream.keys.signal)?;
        let mut rows = InOrder::new(path.display().to_string(), rows);
        let first = rows.next(&mut tally)?.ok_or_else(|| Error::in_file(path, "it holds no samples"))?;
        let mapping =
            if keeps_clock { Mapping::default() } else { mapping(stream, path, clock, first.time, NEAR)? };
        let mut first = Some(first);
        let messages = Box::new(move |tally: &mut Tally| {
            let row = first.take().map_or_else(|| rows.next(tally), |first| Ok(Some(first)))?;
            Ok(row.map(|row| Signal::new(mapping.apply(row.time), channels.clone(), row.values).into()))
        });
        Ok(Self { format, messages, mapping, tally })
    }

    pub fn events(stream: &Located, keeps_clock: bool) -> Result<Self> {
        let path = stream.file()?;
        let mut tally = Tally::default();
        let file = events::open(path, &stream.keys.events, &mut tally)?;
        tally.filtered += file.filtered;
        // The first trial may come long after the video's start.
        let first = file.events.first().filter(|_| !keeps_clock);
        let mapping = first
            .map(|first| mapping(stream, path, file.clock, first.start, SAME_CLOCK))
            .transpose()?
            .unwrap_or_default();
        let placement = placement(stream, &file, path);
        let mut events =
            file.events.into_iter().map(move |FileEvent { start, end, kind, position, label }| {
                let place = |placement: &Placement| {
                    placement.place(Sample { time: start, position, pupil: None }).fractions()
                };
                let centre = placement.as_ref().and_then(place);
                Event { centre, label, ..Event::new(mapping.apply(start)..mapping.apply(end), kind) }.into()
            });
        Ok(Self { format: file.format, messages: Box::new(move |_| Ok(events.next())), mapping, tally })
    }
}

/// A tracker's own fixations are placed as its gaze is.
fn placement(stream: &Located, file: &EventFile, path: &Path) -> Option<Placement> {
    if file.events.iter().all(|event| event.position.is_none()) {
        return None;
    }
    let tracker = stream
        .gaze
        .as_deref()
        .filter(|_| matches!(file.clock, TimeBase::Tracker | TimeBase::Camera | TimeBase::Container));
    let settings = tracker.map(|gaze| gaze.keys.gaze.clone()).unwrap_or_default();
    let camera = tracker.unwrap_or(stream).camera.as_deref();
    let video = camera.and_then(Camera::known_size);
    let stated = notices::quietly(|| Stated::read(path, file.format, file.screen, video));
    let unplaced = |error| {
        notices::note(
            "no-geometry",
            format_args!("{}: its events are given without positions, since {error}", path.display()),
        )
    };
    Placement::new(&settings, file.space, &stated, camera).map_err(unplaced).ok()
}

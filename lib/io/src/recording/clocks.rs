//! Ties a file's own clock to the recording's. docs/time.md gives the rules.

use std::ops::Range;
use std::time::Duration;

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::find::located::Located;
use super::video::camera::SAME_CLOCK;
use super::video::stored_video::StoredVideo;
use crate::formats::gaze::{TimeBase, find_event};
use crate::media::Input;

/// A table of unknown clock whose first sample would be further from the first frame has a clock of its own.
pub const NEAR: Duration = Duration::from_secs(60);

const SAME_LENGTH: Duration = Duration::from_millis(250);

fn warn_of_assumption(input: &Input, keys: &str) {
    let text = format!(
        "{input}: nothing ties its clock to the video's, so its first sample is put at the first frame; \
         {keys} or `sync` in recording.yaml says otherwise"
    );
    notices::warn("clock-assumed", text);
}

/// The mapping to the recording clock for gaze whose first sample is at `first`, and whether the gaze is only
/// assumed to start with the video. `start_events` are what its format writes when the video starts.
pub fn gaze_mapping(
    stream: &Located,
    input: &Input,
    clock: TimeBase,
    start_events: &[&str],
    first: Time,
) -> Result<(Mapping, bool)> {
    let timing = &stream.keys.timing;
    let camera = stream.camera.as_deref();
    let search = |texts: &[&str]| match input {
        Input::File(path) if !texts.is_empty() => find_event(path, &stream.keys.gaze.layout, texts),
        _ => Ok(Err(Vec::new())),
    };
    let first_frame = Mapping::shift(Time::ZERO, camera.map(|camera| camera.start()).unwrap_or_default());
    let at_first_frame = |zero| timing.mapping(zero).then(&first_frame);
    let known = |mapping| (mapping, false);
    if timing.has_sync() {
        return Ok(known(timing.mapping(Time::ZERO)));
    } else if let Some(text) = &stream.keys.video_starts_at {
        return search(&[text])?.map(at_first_frame).map(known).map_err(|others| {
            let help = match others.is_empty() {
                true => "it has none at all".to_owned(),
                false => format!("some that it has: `{}`", others.join("`, `")),
            };
            input.fault(format!("no message or event holds `{text}`; {help}"))
        });
    } else if clock == TimeBase::Recording {
        return Ok(known(timing.mapping(Time::ZERO)));
    } else if clock == TimeBase::Camera {
        return Ok(known(
            timing.mapping(Time::ZERO).then(&camera.map(|camera| camera.mapping).unwrap_or_default()),
        ));
    }
    let Some(camera) = camera else { return Ok(known(timing.mapping(first))) };
    let offset = timing.offset.unwrap_or_default();
    let is_near = first.after(offset).distance(Time::ZERO) <= NEAR + offset.since(Time::ZERO);
    Ok(match (search(start_events)?, camera.tracker.filter(|_| clock == TimeBase::Tracker || !is_near)) {
        (Ok(zero), _) => known(at_first_frame(zero)),
        (_, Some(tracker)) => known(
            timing
                .mapping(tracker.origin)
                .then(&Mapping::shift(Time::ZERO, tracker.origin))
                .then(&tracker.mapping),
        ),
        _ if (clock == TimeBase::Unknown || offset < Time::ZERO - NEAR) && is_near => {
            (timing.mapping(Time::ZERO), timing.offset.is_none())
        }
        _ => {
            if timing.offset.is_none() {
                warn_of_assumption(input, "`video_starts_at`, `offset`");
            }
            (at_first_frame(first), timing.offset.is_none())
        }
    })
}

/// What is known of the clock of a signal or of events.
pub struct FileTimes {
    pub clock: TimeBase,
    /// The stream's first time, and the first of any stream in its file.
    pub first: Time,
    pub first_in_file: Time,
    /// How far from 0 a table may begin and still count from the video's start.
    pub near: Duration,
    /// The first time and the mapping of the gaze beside it.
    pub gaze: Option<(Time, Mapping)>,
}

/// The mapping to the recording clock for a signal or events. Their own `offset` and `drift` apply on top of
/// whatever ties them to the video.
pub fn series_mapping(stream: &Located, input: &Input, own: FileTimes) -> Mapping {
    let timing = &stream.keys.timing;
    let camera = stream.camera.as_deref();
    let gaze_input = stream.gaze.as_ref().and_then(|gaze| gaze.input());
    let is_same_device = gaze_input.is_some_and(|gaze| gaze.is_same(input))
        || (stream.is_discovered && matches!(own.clock, TimeBase::Tracker | TimeBase::Camera));
    let distance = |origin: Time| own.first.distance(origin);
    let offset = timing.offset.unwrap_or_default();
    let is_near = own.clock != TimeBase::Tracker
        && own.first.after(offset).distance(Time::ZERO) <= own.near + offset.since(Time::ZERO);
    // A clock that began long ago is told from the recording's by which of the two the times are nearer to.
    let is_on = |origin: Time| {
        distance(origin) <= SAME_CLOCK && !(is_near && distance(Time::ZERO) <= distance(origin) + NEAR)
    };
    let tracker = camera.and_then(|camera| camera.tracker).filter(|tracker| is_on(tracker.origin));
    let tie = match (own.gaze, tracker) {
        _ if timing.has_sync() => Mapping::default(),
        (Some((_, gaze)), _) if is_same_device => gaze,
        _ if own.clock == TimeBase::Recording && distance(Time::ZERO) <= SAME_CLOCK => Mapping::default(),
        _ if own.clock == TimeBase::Camera => camera.map(|camera| camera.mapping).unwrap_or_default(),
        (_, Some(tracker)) => tracker.mapping,
        (Some((first, gaze)), _)
            if timing.offset.is_none()
                && (is_on(first) || (camera.is_none() && is_near && first.distance(Time::ZERO) <= NEAR)) =>
        {
            if let Some(gaze) = gaze_input.filter(|_| gaze.apply(own.first) != own.first) {
                notices::note("clock-shared", format_args!("{input} is taken to be on the clock of {gaze}"));
            }
            gaze
        }
        _ if is_near => Mapping::default(),
        _ => {
            if camera.is_some() && timing.offset.is_none() {
                warn_of_assumption(input, "`offset`");
            }
            Mapping::shift(own.first_in_file, Time::ZERO)
        }
    };
    tie.then(&timing.mapping(Time::ZERO))
}

/// Warns if the `length` of gaze that is only assumed to start with `video` differs from the video's.
pub fn compare_lengths(gaze: &Input, length: Duration, video: &Input) {
    let shown = notices::quietly(|| StoredVideo::open(video, false).ok()?.length());
    let differs = |shown: &Time| shown.distance(Time::ZERO + length) > SAME_LENGTH.max(length / 1000);
    if let Some(shown) = shown.filter(differs) {
        let text = format!(
            "{gaze} lasts {}, but {video} lasts {shown}, so they probably did not start together; \
             `video_starts_at`, `offset` or `sync` in recording.yaml places the gaze",
            Time::ZERO + length
        );
        notices::warn("lengths-differ", text);
    }
}

/// Warns if the usual `step` between the stamps of `input` gives a rate outside `rates`.
pub fn question_rate(input: &Input, step: Option<Duration>, rates: Range<f64>) {
    let Some(rate) = step.map(|step| step.as_secs_f64().recip()).filter(|rate| !rates.contains(rate)) else {
        return;
    };
    let unit = if rate < rates.start { "smaller" } else { "larger" };
    let text = format!(
        "{input}: as read, its rate is {rate:.3} Hz, so its times are probably in a unit 1,000 or more times \
         {unit}; say which they have, as in `units: {{ time: ms }}`"
    );
    notices::warn("unit-assumed", text);
}

//! Ties a file's own clock to the recording's. docs/time.md gives the rules.

use std::time::Duration;

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::find::located::Located;
use super::video::camera::{Camera, SAME_CLOCK};
use crate::formats::gaze::{TimeBase, find_event};
use crate::formats::text::times::is_a_date;
use crate::media::Input;

/// A table of unknown clock whose first sample would be further from the first frame has a clock of its own.
pub const NEAR: Duration = Duration::from_secs(60);

const SAME_LENGTH: Duration = Duration::from_millis(250);

/// The rates that eye trackers have, in Hz, with room to spare.
const SLOWEST: f64 = 2.5;
const FASTEST: f64 = 10_000.0;

/// What ties gaze to its video.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tie {
    /// The user's keys.
    Given,
    /// Its format.
    Stated,
    /// Its times begin near 0, and are taken to count from the video's start.
    NearZero,
    /// Nothing, so its first sample is put at the first frame.
    Assumed,
}

/// The mapping from the 0 of `clock` to the recording clock, for a clock that is its camera's.
fn from_camera(clock: TimeBase, camera: Option<&Camera>) -> Mapping {
    let of = |camera: &Camera| {
        let first_frame = if clock == TimeBase::Container { camera.file_origin } else { Time::ZERO };
        Mapping::shift(first_frame, Time::ZERO).then(&camera.mapping)
    };
    camera.map(of).unwrap_or_default()
}

/// The mapping to the recording clock for gaze whose first sample is at `first`, and what that rests on.
/// `start_events` are what its format writes when the video starts.
pub fn gaze_mapping(
    stream: &Located,
    input: &Input,
    clock: TimeBase,
    start_events: &[&str],
    first: Time,
) -> Result<(Mapping, Tie)> {
    let timing = &stream.keys.timing;
    // Stimuli are shown on the gaze's clock.
    let camera = stream.camera.as_deref().filter(|camera| camera.slides.is_none());
    let search = |texts: &[&str]| match input {
        Input::File(path) if !texts.is_empty() => find_event(path, &stream.keys.gaze.layout, texts),
        _ => Ok(Err(Vec::new())),
    };
    let first_frame = Mapping::shift(Time::ZERO, camera.map(|camera| camera.start()).unwrap_or_default());
    let at_first_frame = |zero| timing.mapping(zero).then(&first_frame);
    let is_given = timing.is_placed() || stream.keys.video_starts_at.is_some();
    let unless_given = |tie| if is_given { Tie::Given } else { tie };
    let known = |mapping| (mapping, unless_given(Tie::Stated));
    let clock = if clock == TimeBase::Recording && is_a_date(first) { TimeBase::Unknown } else { clock };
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
    } else if matches!(clock, TimeBase::Camera | TimeBase::Container) {
        return Ok(known(timing.mapping(Time::ZERO).then(&from_camera(clock, camera))));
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
            (timing.mapping(Time::ZERO), unless_given(Tie::NearZero))
        }
        _ => (at_first_frame(first), unless_given(Tie::Assumed)),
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
pub fn series_mapping(stream: &Located, input: &Input, own: FileTimes) -> Result<Mapping> {
    let timing = &stream.keys.timing;
    let camera = stream.camera.as_deref().filter(|camera| camera.slides.is_none());
    let gaze_input = stream.gaze.as_ref().and_then(|gaze| gaze.input());
    let is_same_device = gaze_input.is_some_and(|gaze| gaze.is_same(input))
        || (stream.is_discovered
            && matches!(own.clock, TimeBase::Tracker | TimeBase::Camera | TimeBase::Container));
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
        _ if matches!(own.clock, TimeBase::Camera | TimeBase::Container) => from_camera(own.clock, camera),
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
            if camera.is_some_and(Camera::is_read) && timing.offset.is_none() {
                let text = format!(
                    "{input}: nothing ties its clock to the video's; give it `sync`, or an `offset` for its first \
                     sample, which is `0s` if they started together"
                );
                notices::doubt("clock-assumed", text)?;
            }
            Mapping::shift(own.first_in_file, Time::ZERO)
        }
    };
    Ok(tie.then(&timing.mapping(Time::ZERO)))
}

/// Judges how `gaze` was tied to its `camera`, now that its `length` is known, and how many `trials` were put
/// end to end in it.
pub fn check_assumed_start(
    gaze: &Input,
    tie: Tie,
    length: Duration,
    trials: u32,
    camera: Option<&Camera>,
) -> Result<()> {
    const KEYS: &str = "`video_starts_at`, `offset` or `sync`";
    let film = camera.filter(|camera| camera.is_read() && camera.still_for.is_none());
    let differs = |shown: &Duration| shown.abs_diff(length) > SAME_LENGTH.max(length / 1000);
    let other_length = || film.and_then(|film| Some(film.end()?.since(film.start()))).filter(differs);
    if trials > 0 {
        let text = format!(
            "{gaze}: it holds {trials} trials whose clocks start anew, so they are put end to end; to go with \
             one trial's video, choose it with the gaze key `trial`"
        );
        match tie != Tie::Given && other_length().is_some() {
            true => notices::doubt("several-trials", text)?,
            false => notices::note("several-trials", text),
        }
    }
    let shown = matches!(tie, Tie::NearZero | Tie::Assumed).then(other_length).flatten();
    let lengths = shown
        .map(|shown| format!("{gaze} lasts {}, but its video {}", Time::ZERO + length, Time::ZERO + shown));
    match (tie, lengths) {
        (Tie::Assumed, Some(lengths)) => {
            let text = format!(
                "{lengths}, and nothing ties their clocks; place the gaze with {KEYS}, such as `offset: 0s` if \
                 they started together"
            );
            return notices::doubt("lengths-differ", text);
        }
        (_, Some(lengths)) => notices::note(
            "lengths-differ",
            format_args!(
                "{lengths}; its times are taken to count from the first frame, and {KEYS} says otherwise"
            ),
        ),
        (Tie::Assumed, None) if camera.is_some() => notices::note(
            "clock-assumed",
            format_args!("{gaze}: its first sample is put at the first frame; {KEYS} says otherwise"),
        ),
        _ => {}
    }
    Ok(())
}

/// Doubts gaze whose usual `step` gives a rate that no tracker has. Sparse gaze is believed if the `length` of
/// its first samples fits its `camera`.
pub fn question_rate(
    input: &Input,
    step: Option<Duration>,
    length: Duration,
    camera: Option<&Camera>,
) -> Result<()> {
    let Some(rate) = step.map(|step| step.as_secs_f64().recip()) else { return Ok(()) };
    let fits = || camera.and_then(Camera::span).is_some_and(|span| length <= 2 * span.end.since(span.start));
    if rate <= FASTEST && (rate >= SLOWEST || fits()) {
        return Ok(());
    }
    let unit = if rate < SLOWEST { "smaller" } else { "larger" };
    let text = format!(
        "{input}: as read, its rate is {rate:.3} Hz, so its times are probably in a unit 1,000 or more times \
         {unit}; say which they have, as in `units: {{ time: ms }}`"
    );
    notices::doubt("unit-assumed", text)
}

//! Listens to a device for a moment, and describes what it sends.

use std::time::Duration;

use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::Result;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tokio_stream::StreamExt;

use super::gaze::Totals;
use super::rhythm::Rhythm;
use crate::devices::{Address, Connections, Feed, Heard, Reading, Want, lsl};
use crate::formats::Tally;
use crate::media::Input;

/// How long to wait for the first sample. A video only begins with its next key frame.
const PATIENCE: Duration = Duration::from_secs(5);
const LISTENING: Duration = Duration::from_secs(2);

pub async fn inspect(input: &Input, address: Address) -> Result<Vec<Value>> {
    let all_of = |format: &str| {
        let kinds = [Kind::Frames, Kind::Gaze, Kind::Audio, Kind::Signal];
        Vec::from(kinds.map(|kind| (input.clone(), kind, format.to_owned())))
    };
    let streams = match address {
        Address::Lsl(name) => {
            let stream = |(name, kind, content)| {
                (Input::Uri(format!("lsl://{name}")), kind, format!("LSL, {content}"))
            };
            lsl::survey(&name)?.into_iter().map(stream).collect()
        }
        Address::Neon(_) => all_of("Pupil Neon"),
        Address::Pupil(_) => all_of("Pupil Core"),
    };
    let mut connections = Connections::default();
    let listen = |(input, kind, format): (Input, Kind, String)| {
        let feed = connections.open(&input, &Want::new(kind))?;
        Ok(describe(feed, kind, input.to_string(), format))
    };
    let all =
        futures_util::future::try_join_all(streams.into_iter().map(listen).collect::<Result<Vec<_>>>()?)
            .await?;
    let described = Vec::from_iter(all.into_iter().flatten());
    if described.is_empty() {
        Err(input.fault("it sends nothing; are the glasses plugged in?"))
    } else {
        Ok(described)
    }
}

/// Describes one stream, with times from its first sample. `None` if the device has no such stream.
async fn describe(mut feed: Feed, kind: Kind, name: String, format: String) -> Result<Option<Value>> {
    let mut stamps = Vec::new();
    let mut totals = Totals::default();
    let mut tally = Tally::default();
    let mut more = json!({});
    let mut deadline = Instant::now() + if kind == Kind::Events { LISTENING } else { PATIENCE };
    let mut sound_samples = 0;
    while let Ok(Some(heard)) = timeout_at(deadline, feed.next()).await {
        let Heard::Arrivals(arrivals) = heard? else { return Ok(None) };
        for (reason, count) in arrivals.tally.dropped {
            tally.add_many(count, reason.code, reason.what);
        }
        for (stamp, reading) in arrivals.readings {
            if stamps.is_empty() {
                deadline = Instant::now() + LISTENING;
            }
            stamps.push(stamp);
            match reading {
                Reading::Picture(decoded) => {
                    more = json!({ "width": decoded.picture.size().width, "height": decoded.picture.size().height });
                }
                Reading::Gaze(sample, ..) => totals.see(sample.position),
                Reading::Sound(sound) => {
                    sound_samples += sound.samples.len();
                    more = json!({ "samples": sound_samples, "rate": sound.rate, "mean_rate": sound.rate });
                }
                Reading::Signal(sample) => more = json!({ "channels": *sample.channels }),
                Reading::Event(_) | Reading::Record(_) => {
                    more = json!({ "rate": null, "mean_rate": null, "gaps": null, "longest_gap": null })
                }
            }
        }
    }
    stamps.sort_unstable();
    let first = stamps.first().copied().unwrap_or(Time::ZERO);
    let rhythm = Rhythm::from_iter(stamps.into_iter().map(|stamp| stamp.counted_from(first)));
    let mut described =
        rhythm.describe(if kind == Kind::Frames { "video" } else { kind.name() }, &name, &format);
    if kind == Kind::Gaze {
        totals.add_to(&mut described);
    }
    for (key, value) in more.as_object().into_iter().flatten() {
        described[key] = value.clone();
    }
    described["dropped"] = tally.dropped_as_json();
    Ok(Some(described))
}

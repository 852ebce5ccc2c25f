//! Describes the streams of a file or a recording, as the JSON objects that `inspect` prints.

pub mod gaze;
pub mod live;
mod rhythm;

use std::path::Path;
use std::sync::Arc;

use scanpath_engine::data::{Kind, Message, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use serde_json::{Value, json};

use super::folder::{Recording, is_gaze_file};
use super::settings::keys::{SOURCES, StreamKeys};
use super::settings::manifest::Manifest;
use super::{Camera, CameraReader, Located, Origin, Series, SoundReader, Sources, StreamRequest, Trials};
use crate::formats::files::{folder_of, lower_name};
use crate::formats::gaze::{has_other_sensors, holds_gaze, signature};
use crate::formats::log::{self, Log, proto};
use crate::formats::xdf::{self, XdfStream};
use crate::formats::{Tally, foreign, transcript};
use crate::media::Input;
use crate::recording::video::reader::CameraRole;
pub use rhythm::Rhythm;

/// What would stop a run as doubtful is a warning here.
pub fn inspect(path: &Path) -> Result<Vec<Value>> {
    notices::only_looking(|| streams_at(path))
}

fn streams_at(path: &Path) -> Result<Vec<Value>> {
    let is_a_participant = || {
        Recording::open(folder_of(path))
            .is_ok_and(|study| study.participants().iter().any(|file| file.file_name() == path.file_name()))
    };
    if path.is_dir() || (is_gaze_file(path) && is_a_participant()) {
        return recording(path);
    } else if log::is_log(path) {
        return run_log(path);
    }
    // What a recording.yaml beside it says of columns and units holds for the file alone too.
    let manifest = Recording::manifest_in(folder_of(path))
        .map(|manifest| Manifest::read(&manifest, folder_of(&manifest)))
        .transpose()?
        .unwrap_or_default();
    let input = Input::File(path.to_owned());
    let described = |op: &str| {
        let is_it = |own: &Option<Input>| own.as_ref().is_some_and(|own| own.is_same(&input));
        let named = manifest.streams.iter().find(|stream| stream.op == op && is_it(&stream.keys.input));
        let keys = named.or(manifest.stream(op)).map(|stream| stream.keys.clone()).unwrap_or_default();
        Located::of_file(path, StreamKeys { timing: Default::default(), video_starts_at: None, ..keys })
    };
    let signature = signature(path)?;
    foreign::refuse(path, &signature)?;
    if signature.starts_with(b"XDF:") {
        return xdf_streams(path, described("gaze"));
    }
    let is_media = |start: &[u8]| signature.starts_with(start);
    let is_table = signature.is_empty()
        || !(signature.contains(&0) || is_media(b"\x1a\x45") || is_media(b"\xff\xfb"))
        || [b"\x1f\x8b", b"\xff\xfe"].iter().any(|start| signature.starts_with(*start))
        || path.extension().is_some_and(|extension| extension == "raw" || extension == "pldata");
    let is_container = is_media(b"\x1a\x45") || signature.get(4..8) == Some(b"ftyp");
    let mut plain = Located::of_file(path, StreamKeys::default());
    plain.keys.gaze.layout.is_alone = true;
    let as_gaze = |stream: &Located| if is_container { Ok(None) } else { gaze::inspect(stream, None) };
    let not_gaze = match as_gaze(&plain).or_else(|error| match described("gaze") {
        stream if stream.keys.gaze.layout.columns.is_some() => as_gaze(&stream),
        _ => Err(error),
    }) {
        Ok(Some(stream)) => return Ok(vec![stream]),
        other => other.err(),
    };
    if let Some(not_gaze) = not_gaze.filter(|_| is_table) {
        let is_cues = path.extension().is_some_and(|end| {
            ["vtt", "srt", "textgrid", "eaf"].iter().any(|cues| end.eq_ignore_ascii_case(cues))
        });
        let other = |not_words| {
            let events = described("events");
            let signal = described("signal");
            let as_events = || quietly(|| series(&events, Kind::Events, true));
            let as_signal = || quietly(|| series(&signal, Kind::Signal, true));
            // As events, another sensor's records would give the events that lie beside them.
            let is_records = path.extension().is_some_and(|extension| extension == "pldata");
            let series =
                || if is_records { as_signal().or_else(as_events) } else { as_events().or_else(as_signal) };
            // A table that has gaze's name or columns is faulty gaze, and no signal.
            let is_gaze = lower_name(path).starts_with("gaze")
                || crate::formats::gaze::open(path, &plain.keys.gaze.layout)
                    .is_ok_and(|file| !has_other_sensors(file.format));
            let other = (!is_cues && !is_gaze).then(series).flatten();
            let is_unknown =
                |stream: &Value| stream["format"].as_str().is_some_and(|name| name.ends_with("table"));
            if other.as_ref().is_some_and(|stream| stream["kind"] == "signal" && is_unknown(stream)) {
                let text = "it is shown as a signal; if it is gaze, name its columns with the gaze key \
                            `columns`";
                notices::note("signal-assumed", format_args!("{}: {text}", path.display()));
            }
            other.or_else(|| is_cues.then(as_events).flatten()).ok_or(if is_cues {
                not_words
            } else {
                not_gaze
            })
        };
        return words(&plain).or_else(other).map(|stream| vec![stream]);
    }
    match CameraReader::open(&input, &plain.keys, CameraRole::Main, false) {
        Ok(reader) => {
            let (camera, _, pictures) = video(reader)?;
            Ok([pictures].into_iter().chain(sound(&input, Some(&camera), &plain.keys)?).collect())
        }
        Err(not_video) => sound(&input, None, &plain.keys).ok().flatten().map(|it| vec![it]).ok_or(not_video),
    }
}

/// Describes a stream that may not be there at all, so errors and notices are dropped.
fn quietly(describe: impl FnOnce() -> Result<Value>) -> Option<Value> {
    notices::quietly(describe).ok().filter(|stream| stream["samples"] != 0)
}

fn recording(folder: &Path) -> Result<Vec<Value>> {
    let sources = Sources::of(folder)?;
    let manifest = &sources.recording.manifest;
    let kind_of = |op: &str| SOURCES.iter().find(|(name, _)| *name == op).expect("it is a source").1;
    let has_usual = |op: &str| {
        manifest.further().all(|stream| stream.op != op) || !matches!(sources.recording.find(op), Ok(None))
    };
    let usual = SOURCES.iter().filter(|(op, kind)| *kind == Kind::Audio || has_usual(op));
    let usual = usual.map(|&(op, kind)| StreamRequest::named(op, op, kind));
    let further =
        manifest.further().map(|stream| StreamRequest::named(&stream.name, stream.op, kind_of(stream.op)));
    let requests = Vec::from_iter(usual.chain(further));
    let mut all = sources.locate(&requests, false)?;

    let mut frames = Vec::new();
    for reader in all.iter_mut().filter_map(|stream| stream.reader.take()) {
        frames.push(video(reader)?);
    }
    let mut streams = Vec::new();
    for (request, stream) in requests.iter().zip(&all) {
        let camera = stream.camera.as_ref();
        let shown = frames.iter().find(|(other, ..)| camera.is_some_and(|own| Arc::ptr_eq(own, other)));
        let described = match (request.kind, &stream.origin) {
            (Kind::Audio, _) => {
                let input = stream.input().or(camera.and_then(|camera| Some(&camera.parts.first()?.0)));
                input.map(|input| sound(input, camera.map(Arc::as_ref), &stream.keys)).transpose()?.flatten()
            }
            (_, Origin::Absent(_)) => None,
            (Kind::Frames, _) => shown.map(|(.., described)| described.clone()),
            (Kind::Gaze, _) => gaze::inspect(stream, shown.map(|(_, times, _)| &times[..]))?,
            (Kind::Words, _) => Some(words(stream)?),
            (kind, _) if stream.is_discovered => quietly(|| series(stream, kind, shown.is_none())),
            (kind, _) => Some(series(stream, kind, shown.is_none())?),
        };
        streams.extend(described.map(|mut described| {
            described["stream"] = json!(request.name);
            described
        }));
    }
    let nothing =
        || Error::in_file(folder, "it holds no video, gaze, sound or transcript that scanpath knows");
    if streams.is_empty() { Err(nothing()) } else { Ok(streams) }
}

fn format_of(input: &Input) -> String {
    Path::new(&input.to_string()).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The camera, the times of its frames, and its description.
fn video(reader: CameraReader) -> Result<(Arc<Camera>, Vec<Time>, Value)> {
    let camera = reader.camera.clone();
    let mut tally = Tally::default();
    let times = reader.frame_times(&mut tally)?;
    let name = camera.parts.first().map_or("the trials' stimuli".to_owned(), |(input, _)| input.to_string());
    let size = camera.known_size();
    let own = |trials: &Arc<Trials>| format!("{} trials", trials.all.len());
    let format = camera.parts.first().map(|(input, _)| format_of(input)).or(camera.slides.as_ref().map(own));
    let format =
        format.unwrap_or_default() + if camera.has_stamps { ", with the tracker's frame times" } else { "" };
    let mut stream = times.iter().copied().collect::<Rhythm>().describe("video", &name, &format);
    if let Some(trials) = &camera.slides {
        Rhythm::from_iter(times.iter().map(|&time| trials.without_pauses(time))).put_gaps(&mut stream);
    }
    stream["width"] = json!(size.map(|size| size.width));
    stream["height"] = json!(size.map(|size| size.height));
    stream["dropped"] = tally.dropped_as_json();
    Ok((camera, times, stream))
}

fn series(stream: &Located, kind: Kind, keeps_clock: bool) -> Result<Value> {
    let open = if kind == Kind::Signal { Series::signal } else { Series::events };
    let Series { format, mut messages, mut tally, .. } = open(stream, keeps_clock)?;
    let mut rhythm = Rhythm::default();
    let mut first = None;
    let mut end = Time::MIN;
    while let Some(message) = messages(&mut tally)? {
        rhythm.see(message.time());
        end = end.max(message.end());
        first.get_or_insert(message);
    }
    let mut described = rhythm.describe(kind.name(), &stream.file()?.display().to_string(), format);
    match first {
        Some(Message::Signal(sample)) => described["channels"] = json!(*sample.channels),
        // Events have no rate, and last until the last of them ends.
        Some(first) => {
            described["end"] = json!(end);
            described["duration"] = json!(end.since(first.time()).as_secs_f64());
            for key in ["rate", "mean_rate", "gaps", "longest_gap"] {
                described[key] = Value::Null;
            }
        }
        None => {}
    }
    described["dropped"] = tally.dropped_as_json();
    Ok(described)
}

fn sound(input: &Input, camera: Option<&Camera>, keys: &StreamKeys) -> Result<Option<Value>> {
    let Some(mut reader) = SoundReader::open(input, camera, keys, Time::MIN)? else { return Ok(None) };
    let mut span = None::<(Time, Time)>;
    let mut samples = 0;
    let mut rate = 0;
    let mut gaps = Vec::new();
    let mut tally = Tally::default();
    while let Some(chunk) = reader.next_chunk(&mut tally)? {
        gaps.extend(span.map(|(_, end)| chunk.time.since(end).as_secs_f64()).filter(|&gap| gap > 0.01));
        span = Some((span.map_or(chunk.time, |(start, _)| start), chunk.end()));
        samples += chunk.samples.len();
        rate = chunk.rate;
    }
    let (start, end) = span.unwrap_or_default();
    let duration = end.since(start).as_secs_f64();
    Ok(Some(json!({
        "kind": "audio", "name": input.to_string(), "format": format_of(input), "samples": samples,
        "start": start.seconds(), "end": end.seconds(), "duration": duration,
        "rate": rate, "mean_rate": samples as f64 / (duration - gaps.iter().sum::<f64>()),
        "gaps": gaps.len(), "longest_gap": gaps.into_iter().reduce(f64::max),
        "dropped": tally.dropped_as_json(),
    })))
}

fn words(stream: &Located) -> Result<Value> {
    let path = stream.file()?;
    let timing = &stream.keys.timing;
    let transcript = transcript::read(path, &stream.keys.transcript, &mut Tally::default())?;
    let mapping = timing.mapping(Time::ZERO);
    let span = transcript
        .words
        .first()
        .map(|word| word.start)
        .zip(transcript.words.iter().map(|word| word.end).max());
    let (start, end) =
        span.map(|(start, end)| (mapping.apply(start).seconds(), mapping.apply(end).seconds())).unzip();
    Ok(json!({
        "kind": "words", "name": path.display().to_string(), "format": transcript.format,
        "samples": transcript.words.len(), "start": start, "end": end,
        "duration": end.unwrap_or_default() - start.unwrap_or_default(), "rate": null,
    }))
}

fn xdf_streams(path: &Path, mut gaze: Located) -> Result<Vec<Value>> {
    let layout = gaze.keys.gaze.layout.clone();
    let describe = |stream: &XdfStream| {
        if holds_gaze(stream, &layout) {
            gaze.keys.gaze.layout.select = Some(stream.name.clone());
            return gaze::inspect(&gaze, None).map(Option::unwrap_or_default);
        }
        let mut reader = stream.read(path)?;
        let mut rhythm = Rhythm::default();
        while let Some(time) = reader.next_time()? {
            rhythm.see(time);
        }
        let kind = if stream.holds_markers() {
            "events"
        } else if stream.stamps_frames() {
            "other"
        } else {
            "signal"
        };
        Ok(rhythm.describe(kind, &stream.name, &format!("XDF, {}", stream.content)))
    };
    let streams = xdf::streams(path)?.iter().map(describe).collect::<Result<Vec<_>>>()?;
    if streams.is_empty() {
        return Err(Error::in_file(path, "it holds no streams"));
    }
    Ok(streams)
}

/// Every record begins with its time.
#[derive(prost::Message)]
struct Timed {
    #[prost(sint64, tag = "1")]
    time: i64,
}

fn run_log(path: &Path) -> Result<Vec<Value>> {
    let log = Log::open(path)?;
    let mut streams = Vec::new();
    for (channel, kind) in log.channels.iter().filter_map(|channel| Some((channel, channel.kind?))) {
        let rhythm: Result<Rhythm> =
            log.records::<Timed>(channel)?.map(|record| Ok(Time::from_nanos(record?.time))).collect();
        let mut stream = rhythm?.describe(
            &if kind == Kind::Frames { "video".to_owned() } else { kind.to_string() },
            &channel.name,
            "run log",
        );
        if kind == Kind::Gaze {
            let mut totals = gaze::Totals::default();
            log.records::<proto::Gaze>(channel)?.try_for_each(|record| {
                record.map(|record| totals.see(record.x.zip(record.y).map(Into::into)))
            })?;
            totals.add_to(&mut stream);
        }
        streams.push(stream);
    }
    for drop in log.drops()? {
        let drop = drop?;
        if let Some(stream) = streams.iter_mut().find(|stream| stream["name"] == drop.node) {
            stream["dropped"][&drop.what] =
                json!(stream["dropped"][&drop.what].as_u64().unwrap_or_default().saturating_add(drop.count));
        }
    }
    Ok(streams)
}

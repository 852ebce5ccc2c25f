//! Describes the streams of a file or a recording, as the JSON objects that `inspect` prints.

pub mod gaze;
mod rhythm;

use std::path::Path;

use serde_json::{Value, json};

use crate::compute::DeviceChoice;
use crate::data::{Kind, Time};
use crate::engine::Output;
use crate::error::{Error, Result};
use crate::formats::clock::Timing;
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{holds_gaze, signature};
use crate::formats::log::{self, Log, proto};
use crate::formats::manifest::Manifest;
use crate::formats::{Tally, transcript, xdf};
use crate::media::{Input, Pulled};
use crate::ops::audio::{Chunks, Stored};
use crate::ops::scene::{Scene, SceneReader};
use crate::ops::source::{Located, SourceKeys};
use crate::ops::{Context, Request};
use rhythm::Rhythm;

pub fn inspect(path: &Path) -> Result<Vec<Value>> {
    if path.is_dir() {
        return recording(path);
    }
    if log::is_log(path) {
        return run_log(path);
    }
    // What a recording.yaml beside it says of columns and units holds for the file alone too.
    let manifest = Some(path.with_file_name("recording.yaml")).filter(|manifest| manifest.is_file());
    let settings = manifest.as_deref().map(Manifest::read).transpose()?.unwrap_or_default().gaze;
    let signature = signature(path)?;
    if signature.starts_with(b"XDF:") {
        return xdf_streams(path, &settings);
    }
    let as_gaze = gaze::inspect(path, &Settings::default(), None).or_else(|error| {
        if settings.layout.columns.is_some() { gaze::inspect(path, &settings, None) } else { Err(error) }
    });
    let Err(not_gaze) = as_gaze else { return as_gaze.map(|stream| vec![stream]) };
    let is_text = !signature.is_empty()
        && !signature.contains(&0)
        && !signature.starts_with(b"\x1a\x45")
        && !signature.starts_with(b"\xff\xfb");
    if is_text
        || signature.is_empty()
        || signature.starts_with(b"\x1f\x8b")
        || signature.starts_with(b"\xff\xfe")
        || path.extension().is_some_and(|extension| extension == "raw" || extension == "pldata")
    {
        let is_cues = path
            .extension()
            .is_some_and(|extension| ["vtt", "srt"].iter().any(|cues| extension.eq_ignore_ascii_case(cues)));
        return words(path, &Timing::default())
            .map(|stream| vec![stream])
            .map_err(|not_words| if is_cues { not_words } else { not_gaze });
    }
    let input = Input::File(path.to_owned());
    match SceneReader::open(&input, None, false) {
        Ok(reader) => {
            let scene = reader.scene.clone();
            Ok([Some(video(&scene, &reader.frame_times()?)), sound(&input, Some(scene), &Timing::default())?]
                .into_iter()
                .flatten()
                .collect())
        }
        Err(not_video) => {
            sound(&input, None, &Timing::default()).ok().flatten().map(|stream| vec![stream]).ok_or(not_video)
        }
    }
}

fn recording(folder: &Path) -> Result<Vec<Value>> {
    let mut context = Context::new(Request::of(folder, DeviceChoice::Cpu))?;
    let mut file =
        |stream: &str| match context.locate(stream, Kind::Frames, stream, &SourceKeys::default())? {
            Located::Input(Input::File(path)) => Ok::<_, Error>(Some(path)),
            _ => Ok(None),
        };
    let (pictures, gaze, audio, transcript) =
        (file("video")?, file("gaze")?, file("audio")?, file("transcript")?);
    let reader = pictures.map(|path| context.open_video(&Input::File(path))).transpose()?;
    let shown =
        reader.map(|reader| Ok::<_, Error>((reader.scene.clone(), reader.frame_times()?))).transpose()?;
    let manifest = context.manifest();

    let mut streams = Vec::from_iter(shown.as_ref().map(|(scene, times)| video(scene, times)));
    streams.extend(
        gaze.map(|path| {
            gaze::inspect(&path, &manifest.gaze, shown.as_ref().map(|(scene, times)| (scene, &times[..])))
        })
        .transpose()?,
    );
    streams.extend(match (audio, shown) {
        (Some(path), _) => sound(&Input::File(path), None, &manifest.audio)?,
        (None, Some((scene, _))) => sound(&scene.parts[0].0.clone(), Some(scene), &manifest.audio)?,
        (None, None) => None,
    });
    streams.extend(transcript.map(|path| words(&path, &manifest.transcript)).transpose()?);
    Some(streams).filter(|streams| !streams.is_empty()).ok_or_else(|| {
        Error::in_file(folder, "it holds no video, gaze, sound or transcript that scanpath knows")
    })
}

fn format_of(input: &Input) -> String {
    Path::new(&input.to_string()).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn video(scene: &Scene, times: &[Time]) -> Value {
    let input = &scene.parts[0].0;
    let format = format_of(input)
        + if scene.tracker_origin.is_some() { ", with the tracker's frame times" } else { "" };
    let mut stream = times.iter().copied().collect::<Rhythm>().describe("video", &input.to_string(), &format);
    (stream["width"], stream["height"]) =
        (json!(scene.size.map(|size| size.width)), json!(scene.size.map(|size| size.height)));
    stream
}

fn sound(input: &Input, scene: Option<Scene>, timing: &Timing) -> Result<Option<Value>> {
    let Some(mut chunks) = Stored::open(input, scene, timing, None, Time::MIN)? else { return Ok(None) };
    let (mut span, mut samples, mut rate, mut gaps) = (None::<(Time, Time)>, 0, 0, Vec::new());
    loop {
        match chunks.pull(&mut Output::default())? {
            Pulled::Item(chunk) => {
                gaps.extend(
                    span.map(|(_, end)| chunk.time.since(end).as_secs_f64()).filter(|&gap| gap > 0.01),
                );
                (span, samples, rate) = (
                    Some((span.map_or(chunk.time, |(start, _)| start), chunk.end())),
                    samples + chunk.samples.len(),
                    chunk.rate,
                );
            }
            Pulled::Idle => {}
            Pulled::End => break,
        }
    }
    let (start, end) = span.unwrap_or_default();
    let duration = end.since(start).as_secs_f64();
    Ok(Some(json!({
        "kind": "audio", "name": input.to_string(), "format": format_of(input), "samples": samples,
        "start": start.seconds(), "end": end.seconds(), "duration": duration,
        "rate": rate, "mean_rate": samples as f64 / (duration - gaps.iter().sum::<f64>()),
        "gaps": gaps.len(), "longest_gap": gaps.into_iter().reduce(f64::max),
    })))
}

fn words(path: &Path, timing: &Timing) -> Result<Value> {
    let (transcript, mapping) = (transcript::read(path, &mut Tally::default())?, timing.mapping(Time::ZERO)?);
    let span = transcript
        .words
        .first()
        .map(|word| word.start)
        .zip(transcript.words.iter().map(|word| word.end).max());
    let (start, end) =
        span.map(|(start, end)| (mapping.apply(start).seconds(), mapping.apply(end).seconds())).unzip();
    Ok(json!({
        "kind": "words", "name": path.display().to_string(), "format": transcript.format, "samples": transcript.words.len(),
        "start": start, "end": end, "duration": end.unwrap_or_default() - start.unwrap_or_default(), "rate": null,
    }))
}

fn xdf_streams(path: &Path, settings: &Settings) -> Result<Vec<Value>> {
    let describe = |stream: &xdf::Stream| {
        if holds_gaze(stream, &settings.layout) {
            let mut settings = settings.clone();
            settings.layout.select = Some(stream.name.clone());
            return gaze::inspect(path, &settings, None);
        }
        let (mut reader, mut rhythm) = (stream.read(path)?, Rhythm::default());
        while let Some(time) = reader.next_time()? {
            rhythm.see(time);
        }
        Ok(rhythm.describe(
            if stream.is_text() { "events" } else { "other" },
            &stream.name,
            &format!("XDF, {}", stream.content),
        ))
    };
    let streams = xdf::streams(path)?.iter().map(describe).collect::<Result<Vec<_>>>()?;
    Some(streams)
        .filter(|streams| !streams.is_empty())
        .ok_or_else(|| Error::in_file(path, "it holds no streams"))
}

/// Every record begins with its time.
#[derive(prost::Message)]
struct Timed {
    #[prost(sint64, tag = "1")]
    time: i64,
}

fn run_log(path: &Path) -> Result<Vec<Value>> {
    let (log, mut streams) = (Log::open(path)?, Vec::new());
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
        if let Some(stream) = streams.iter_mut().find(|stream| stream["name"] == drop.node) {
            stream["dropped"][&drop.what] =
                json!(stream["dropped"][&drop.what].as_u64().unwrap_or_default().saturating_add(drop.count));
        }
    }
    Ok(streams)
}

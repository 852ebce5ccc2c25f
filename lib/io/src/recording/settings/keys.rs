//! What a user can say about a stream, in its source's node or in recording.yaml.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::clock::mapping::Timing;
use scanpath_engine::config::Keys;
use scanpath_engine::data::Kind;

use super::hiding::Hiding;
use crate::formats::gaze::settings::Settings;
use crate::formats::{events, signal, transcript};
use crate::media::Input;
use crate::recording::Trials;
use crate::recording::speakers::SpeakerKeys;

/// The operators that read a recording's streams, each with its kind.
pub const SOURCES: &[(&str, Kind)] = &[
    ("video", Kind::Frames),
    ("gaze", Kind::Gaze),
    ("audio", Kind::Audio),
    ("transcript", Kind::Words),
    ("signal", Kind::Signal),
    ("events", Kind::Events),
];

/// The keys of all kinds of stream. Each source uses only those that apply to it.
#[derive(Debug, Clone, Default)]
pub struct StreamKeys {
    pub input: Option<Input>,
    /// The key `video`: the camera that it belongs to.
    pub camera: Option<String>,
    pub timing: Timing,
    pub video_starts_at: Option<String>,
    pub timestamps: Option<PathBuf>,
    /// The XDF stream of the `timestamps`.
    pub select: Option<String>,
    /// For a video that is made of the recording's trials.
    pub slides: Option<Arc<Trials>>,
    pub hiding: Hiding,
    pub rate: Option<u32>,
    pub blank: Duration,
    pub speakers: SpeakerKeys,
    pub gaze: Settings,
    pub signal: signal::SignalSettings,
    pub events: events::EventSettings,
    pub transcript: transcript::TranscriptSettings,
}

impl StreamKeys {
    /// Reads the keys of the source `op`, except those that say where its stream is.
    pub fn read(op: &str, keys: &mut Keys) -> Self {
        let mut read = Self::default();
        match op {
            "video" => {
                let about = "A file with the time of each frame, if it is not found beside the video.";
                read.timestamps = keys.optional("timestamps", about);
                read.select = keys.optional("select", "If that is an XDF file: the stream that has them.");
                read.hiding = Hiding::read(keys);
            }
            "gaze" => {
                let about = "The camera whose pixels it is in. Without it, the one that it is aligned with.";
                read.camera = keys.optional("video", about);
                read.gaze = Settings::read(keys);
            }
            "audio" => read.read_sound(keys),
            "transcript" => {
                read.speakers = SpeakerKeys::read(keys);
                read.transcript = transcript::TranscriptSettings::read(keys);
            }
            "signal" => read.signal = signal::SignalSettings::read(keys),
            _ => read.events = events::EventSettings::read(keys),
        }
        read.timing = Timing::read(keys);
        if op == "gaze" {
            let about =
                "Text in the tracker's message or event at which the video starts. The first match counts.";
            read.video_starts_at = keys.optional("video_starts_at", about);
            if keys.has("sync") && keys.has("video_starts_at") {
                keys.reject("video_starts_at", "`sync` places the stream already; keep one of them");
            }
        }
        read
    }

    fn read_sound(&mut self, keys: &mut Keys) {
        self.camera = keys.optional("video", "Instead of `path`: the camera whose sound track it is.");
        let about =
            "Samples a second to convert to, from 1000 to 384000. Without it, the file's rate is kept.";
        self.rate = keys.optional("rate", about);
        if self.rate.is_some_and(|rate| !(1000..=384_000).contains(&rate)) {
            keys.reject("rate", "it must be from 1000 to 384000");
        }
        let about =
            "For privacy: how much of the sound's beginning is made silent, before any other node hears it.";
        self.blank = keys.or("blank", "0s", about);
    }

    /// These keys, with `fallback` for whatever they leave open.
    pub fn or(self, fallback: &Self) -> Self {
        let other = fallback.clone();
        Self {
            input: self.input.or(other.input),
            camera: self.camera.or(other.camera),
            timing: self.timing.or(&other.timing),
            video_starts_at: self.video_starts_at.or(other.video_starts_at),
            timestamps: self.timestamps.or(other.timestamps),
            select: self.select.or(other.select),
            slides: self.slides.or(other.slides),
            hiding: self.hiding.or(&other.hiding),
            rate: self.rate.or(other.rate),
            blank: self.blank.max(other.blank),
            speakers: self.speakers.or(other.speakers),
            gaze: self.gaze.or(&other.gaze),
            signal: self.signal.or(&other.signal),
            events: self.events.or(&other.events),
            transcript: self.transcript.or(other.transcript),
        }
    }

    /// What also holds for another viewer or microphone: the screen and the form of the file, but no clock.
    pub fn for_another_stream(&self) -> Self {
        let mut gaze = Settings { shift: None, ..self.gaze.clone() };
        gaze.layout.is_borrowed = gaze.layout.format_keys().iter().any(|(_, is_given)| *is_given);
        Self { gaze, blank: self.blank, ..Self::default() }
    }
}

//! Simulates a fetal ultrasound scan. Its anatomy is a cartoon: it tests timing, not medicine.

mod anatomy;
mod eye;
mod picture;
mod script;
mod sound;
mod speech;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::media::VideoWriter;
use serde_json::json;

use eye::Eye;
use picture::Scanner;
use script::{FRAME_RATE, GAZE_RATE, Script};
use speech::Utterance;

const TRUTH: &str = "truth.json";
const MANIFEST: &str = "recording.yaml";
const OURS: &str = "# The screen of a simulated scan.";

pub struct Settings {
    pub seed: u64,
    pub length: Duration,
    pub size: Size,
}

impl Settings {
    /// Each part of the simulation draws from its own stream, so that changing one leaves the rest alone.
    fn random(&self, stream: u64) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(stream);
        random
    }

    fn frames(&self) -> u32 {
        (self.length.as_secs_f64() * f64::from(FRAME_RATE)).round() as u32
    }

    fn seconds(&self) -> f64 {
        f64::from(self.frames()) / f64::from(FRAME_RATE)
    }
}

/// Writes video.mp4, gaze.csv, audio.wav, transcript.csv, recording.yaml and truth.json into `folder`.
pub fn write(folder: &Path, settings: &Settings) -> Result<()> {
    guard_real_recordings(folder)?;
    let _claim = scanpath_io::formats::write::claim_folder(folder)?;
    let script = Script::new(settings.seconds(), &mut settings.random(0));
    let eye = Eye::new(&script, settings.size, &mut settings.random(1));
    let speech = Utterance::all(&script, &mut settings.random(5));

    let save = |name: &str, fill: &dyn Fn(&mut BufWriter<File>) -> io::Result<()>| {
        let path = folder.join(name);
        let saved = File::create(&path)
            .map(BufWriter::new)
            .and_then(|mut file| fill(&mut file).and_then(|()| file.flush()));
        saved.map_err(|cause| Error::writing(&path, cause))
    };
    save(TRUTH, &|file| writeln!(file, "{:#}", truth(settings, &script, &eye, &speech)))?;
    save("transcript.csv", &|file| speech::write_transcript(file, &speech))?;
    // A manifest that the user has put here stays.
    if fs::read_to_string(folder.join(MANIFEST)).ok().is_none_or(|text| text.starts_with(OURS)) {
        save(MANIFEST, &|file| write_manifest(file, settings.size))?;
    }
    save("gaze.csv", &|file| {
        eye.write_samples(file, settings.frames() * (GAZE_RATE / FRAME_RATE), &mut settings.random(2))
    })?;
    save("audio.wav", &|file| {
        sound::write(file, &script, &speech, &mut settings.random(3)).map_err(io::Error::other)
    })?;

    let mut scanner = Scanner::new(settings.size, settings.random(4));
    let mut video = VideoWriter::create(&folder.join("video.mp4"), scanner.size, settings.size, FRAME_RATE)?;
    let bar = terminal::progress("simulating", settings.frames().into());
    for frame in bar.wrap_iter(0..settings.frames()) {
        video.push(scanner.draw(&script, f64::from(frame) / f64::from(FRAME_RATE)))?;
    }
    video.finish()
}

/// The papers' screen is 20.7 cm high and 50 cm away.
fn write_manifest(file: &mut impl Write, Size { width, height }: Size) -> io::Result<()> {
    let across = 20.7 * f64::from(width) / f64::from(height);
    let screen = format!("size: [{width}, {height}], width: {across:.1}cm, height: 20.7cm, distance: 50cm");
    writeln!(file, "{OURS}\nversion: 1\ngaze:\n  screen: {{ {screen} }}")
}

/// An earlier simulation may be replaced; anything else with these names may be the only copy.
fn guard_real_recordings(folder: &Path) -> Result<()> {
    let truth = fs::read(folder.join(TRUTH))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
    let existing = ["video.mp4", "gaze.csv", "audio.wav", "transcript.csv", TRUTH]
        .into_iter()
        .find(|name| folder.join(name).exists());
    match existing.filter(|_| truth.is_none_or(|truth| truth["simulated"] != true)) {
        Some(name) => Err(Error::in_file(
            &folder.join(name),
            "this is not from `scanpath synth`, so it is not replaced; choose an empty folder",
        )),
        None => Ok(()),
    }
}

fn truth(settings: &Settings, script: &Script, eye: &Eye, speech: &[Utterance]) -> serde_json::Value {
    let span = |span: &std::ops::Range<f64>| json!({ "start": span.start, "end": span.end });
    let views = script
        .views
        .iter()
        .map(|view| json!({ "start": view.span.start, "end": view.span.end, "class": view.anatomy.class }));
    let fixations = eye.fixations.iter().map(|fixation| {
        json!({
            "start": fixation.span.start, "end": fixation.span.end,
            "x": fixation.at[0], "y": fixation.at[1], "landmark": fixation.landmark,
        })
    });
    let utterances = speech.iter().map(|said| {
        json!({
            "start": said.span().start, "end": said.span().end,
            "text": said.text(), "class": said.class, "landmark": said.landmark,
        })
    });
    json!({
        "version": 1,
        "simulated": true,
        "seed": settings.seed,
        "duration": settings.seconds(),
        "size": [settings.size.width, settings.size.height],
        "frames": settings.frames(),
        "frame_rate": FRAME_RATE,
        "gaze_rate": GAZE_RATE,
        "views": views.collect::<Vec<_>>(),
        "freezes": script.freezes().map(span).collect::<Vec<_>>(),
        "fixations": fixations.collect::<Vec<_>>(),
        "utterances": utterances.collect::<Vec<_>>(),
        "blinks": eye.blinks.iter().map(span).collect::<Vec<_>>(),
    })
}

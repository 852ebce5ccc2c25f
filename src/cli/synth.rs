use std::path::PathBuf;
use std::time::Duration;

use scanpath_engine::data::{Size, parse_duration};
use scanpath_engine::error::Result;
use scanpath_engine::terminal;

use crate::study::synth::{self, Settings};

/// Make a simulated ultrasound scan: video, gaze, speech and the ground truth
#[derive(clap::Args)]
pub struct Args {
    /// The folder to make the recording in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The same seed gives the same scan
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How long it lasts, from 1s to 10h
    #[arg(long, default_value = "60s", value_parser = parse_length)]
    length: Duration,
    /// The size of its frames
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "960x720", value_parser = parse_size)]
    size: Size,
}

fn parse_length(text: &str) -> Result<Duration, String> {
    let length = parse_duration(
        &text.parse::<f64>().map_or_else(|_| text.to_owned(), |seconds| format!("{seconds}s")),
    )?;
    let limits = Duration::from_secs(1)..=Duration::from_secs(36_000);
    if !limits.contains(&length) {
        return Err("it must be from 1s to 10h".to_owned());
    }
    Ok(length)
}

fn parse_size(text: &str) -> Result<Size, &'static str> {
    let side = |side: &str| {
        side.trim().parse().ok().filter(|side: &u32| (32..=4096).contains(side) && side.is_multiple_of(2))
    };
    let size = text
        .split_once(['x', 'X', '×', ','])
        .and_then(|(width, height)| Some(Size::new(side(width)?, side(height)?)));
    size.ok_or("expected two even numbers from 32 to 4096, such as 1920x1080")
}

impl Args {
    pub fn run(self) -> Result<()> {
        synth::write(&self.folder, &Settings { seed: self.seed, length: self.length, size: self.size })?;
        terminal::note(format_args!("wrote a simulated scan to {}", self.folder.display()));
        Ok(())
    }
}

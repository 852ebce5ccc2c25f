//! The room: a hum, a hiss, and the scanner's beep at each freeze. Nobody speaks.

use std::f64::consts::TAU;
use std::io::{Seek, Write};

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::script::Script;

const RATE: u32 = 16_000;
const BEEP: f64 = 0.1;

pub fn write(file: impl Write + Seek, script: &Script, random: &mut ChaCha8Rng) -> hound::Result<()> {
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut wav = hound::WavWriter::new(file, format)?;
    for sample in 0..(script.seconds * f64::from(RATE)).round() as u32 {
        let time = f64::from(sample) / f64::from(RATE);
        let is_beeping = (0.0..BEEP).contains(&(time - script.view_at(time).freeze.start));
        let beep = if is_beeping { 0.3 * (TAU * 1000.0 * time).sin() } else { 0.0 };
        let level = beep + 0.004 * (TAU * 50.0 * time).sin() + random.random_range(-0.003..0.003);
        wav.write_sample((level * f64::from(i16::MAX)) as i16)?;
    }
    wav.finalize()
}

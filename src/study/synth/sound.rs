//! The room: a hum, a hiss, the sonographer's voice, and the scanner's beep at each freeze.

use std::f64::consts::TAU;
use std::io::{Seek, Write};

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::script::Script;
use super::speech::{RATE, Utterance};

const BEEP: f64 = 0.1;
/// The voice stays well under the beep, so that a threshold finds the freezes.
const VOICE_GAIN: f64 = 0.11;

pub fn write(
    file: impl Write + Seek,
    script: &Script,
    utterances: &[Utterance],
    random: &mut ChaCha8Rng,
) -> hound::Result<()> {
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut wav = hound::WavWriter::new(file, format)?;
    let mut words = utterances.iter().flat_map(|utterance| &utterance.words).peekable();
    for sample in 0..(script.seconds * f64::from(RATE)).round() as u32 {
        let time = f64::from(sample) / f64::from(RATE);
        let is_beeping = (0.0..BEEP).contains(&(time - script.view_at(time).freeze.start));
        let beep = if is_beeping { 0.3 * (TAU * 1000.0 * time).sin() } else { 0.0 };
        words.next_if(|word| word.span.end <= time);
        let voice = words
            .peek()
            .filter(|word| word.span.start <= time)
            .and_then(|word| word.sound.get(((time - word.span.start) * f64::from(RATE)) as usize))
            .map_or(0.0, |&level| VOICE_GAIN * f64::from(level) / f64::from(i16::MAX));
        let level = voice + beep + 0.004 * (TAU * 50.0 * time).sin() + random.random_range(-0.003..0.003);
        wav.write_sample((level * f64::from(i16::MAX)) as i16)?;
    }
    wav.finalize()
}

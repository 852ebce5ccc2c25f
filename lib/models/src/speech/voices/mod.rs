//! Runs a `speakers` package: finds who speaks when.

mod groups;
mod listener;

use std::ops::Range;
use std::time::Duration;

use scanpath_engine::data::{Audio, Time};
use scanpath_engine::error::Result;

use crate::compute::Device;
use crate::kinds::SPEAKERS;
use crate::package::ModelName;
use crate::package::shared::Shared;
use groups::Groups;
use listener::{HEARD_AT_ONCE, Listener, Piece};

/// Voices are told apart within this much sound, and then matched with those before.
const BLOCK: Duration = Duration::from_secs(120);
/// A shorter pause does not end a turn.
const PAUSE: Duration = Duration::from_millis(500);
/// Sound that starts further than this from where the last ended does not follow on.
const GAP: Duration = Duration::from_millis(50);

/// How many speakers there can be, unless the user says.
pub const USUAL_MOST: usize = 4;

/// A stretch in which one person speaks.
pub struct Turn {
    pub span: Range<Time>,
    /// Such as `speaker-1`, numbered in the order in which they first speak.
    pub speaker: String,
}

pub struct Diarizer {
    listener: Shared<Listener>,
    /// The sound that has not been listened to yet, with its start and its rate.
    unheard: Option<(Time, u32, Vec<f32>)>,
    /// The speech that has no speaker yet.
    pieces: Vec<Piece>,
    groups: Groups,
    /// The turns found so far, in time order, for the caller to take.
    pub turns: Vec<Turn>,
}

impl Diarizer {
    /// It finds at most `most` speakers.
    pub fn open(model: &ModelName, most: usize, device: &Device) -> Result<Self> {
        let package = model.package()?;
        let listener = Shared::get(&package, SPEAKERS, device, || Listener::load(&package, device))?;
        Ok(Self { listener, unheard: None, pieces: Vec::new(), groups: Groups::new(most), turns: Vec::new() })
    }

    /// No turn that has not been found yet starts before this.
    pub fn earliest(&self) -> Option<Time> {
        self.pieces.first().map(|piece| piece.span.start).or(self.unheard.as_ref().map(|(start, ..)| *start))
    }

    fn heard_until(&self) -> Option<Time> {
        let (start, rate, samples) = self.unheard.as_ref()?;
        Some(*start + Duration::from_secs(samples.len() as u64) / *rate)
    }

    pub fn push(&mut self, chunk: &Audio) -> Result<()> {
        let is_new_rate = self.unheard.as_ref().is_some_and(|(_, rate, _)| *rate != chunk.rate);
        if is_new_rate || self.heard_until().is_some_and(|end| end.distance(chunk.time) > GAP) {
            self.listen()?;
        }
        let whole = (HEARD_AT_ONCE * chunk.rate).as_secs() as usize;
        let mut taken = 0;
        while taken < chunk.samples.len() {
            let (.., samples) =
                self.unheard.get_or_insert_with(|| (chunk.time_of(taken), chunk.rate, Vec::new()));
            let count = (whole - samples.len()).min(chunk.samples.len() - taken);
            let new = chunk.samples[taken..][..count].iter();
            samples.extend(new.map(|&sample| if sample.is_finite() { sample } else { 0.0 }));
            taken += count;
            if samples.len() == whole {
                self.listen()?;
            }
        }
        Ok(())
    }

    /// Learns that no sound will come before `time`.
    pub fn reach(&mut self, time: Time) -> Result<()> {
        if self.heard_until().is_some_and(|end| time > end + GAP) {
            self.listen()?;
        }
        if self.unheard.is_none() && self.earliest().is_some_and(|first| time > first + BLOCK) {
            self.assign();
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.listen()?;
        self.assign();
        Ok(())
    }

    fn listen(&mut self) -> Result<()> {
        let Some((start, rate, samples)) = self.unheard.take() else { return Ok(()) };
        let sound = Audio::new(start, rate, samples);
        let pieces = self.listener.lock().pieces(&sound)?;
        self.pieces.extend(pieces);
        if self.earliest().is_some_and(|first| sound.end() > first + BLOCK) {
            self.assign();
        }
        Ok(())
    }

    fn assign(&mut self) {
        let pieces = std::mem::take(&mut self.pieces);
        let mut turns = Vec::<Turn>::new();
        for (Piece { span, .. }, number) in pieces.iter().zip(self.groups.assign(&pieces)) {
            let speaker = format!("speaker-{number}");
            match turns.last_mut() {
                Some(last) if last.speaker == speaker && span.start < last.span.end + PAUSE => {
                    last.span.end = span.end;
                }
                _ => turns.push(Turn { span: span.clone(), speaker }),
            }
        }
        self.turns.extend(turns);
    }
}

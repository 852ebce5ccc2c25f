//! Sound from a file of its own, or from the files of the video.

use std::collections::VecDeque;

use super::Chunks;
use crate::data::{Audio, Time};
use crate::engine::Output;
use crate::error::Result;
use crate::formats::clock::{Mapping, Timing};
use crate::media::{AudioReader, Input, Pulled, VideoReader};
use crate::ops::scene::Scene;
use crate::report;

pub struct Stored {
    reader: AudioReader,
    /// The stream's 0, as a time in the file being read.
    origin: Time,
    /// From the stream's clock to the recording's.
    mapping: Mapping,
    beginning: Time,
    /// The video's other files, each with the time of its first frame.
    later: VecDeque<(Input, Time)>,
    rate: Option<u32>,
}

impl Stored {
    /// `scene` is given if the sound is that video's. Reading begins a little before `from`.
    pub fn open(
        input: &Input,
        scene: Option<Scene>,
        timing: &Timing,
        rate: Option<u32>,
        from: Time,
    ) -> Result<Option<Self>> {
        let Some(mut reader) =
            AudioReader::open(scene.as_ref().map_or(input, |scene| &scene.parts[0].0), rate)?
        else {
            return Ok(None);
        };
        let (origin, mapping) =
            (scene.as_ref().map_or(reader.origin, |scene| scene.file_origin), timing.mapping(Time::ZERO)?);
        let beginning = mapping.apply(reader.origin.counted_from(origin));
        let later: VecDeque<_> = scene.into_iter().flat_map(|scene| scene.parts).skip(1).collect();
        if from > beginning && later.is_empty() {
            reader.skip_towards(mapping.reverse().apply(from).after(origin));
        }
        Ok(Some(Self { reader, origin, mapping, beginning, later, rate }))
    }
}

impl Chunks for Stored {
    fn pull(&mut self, _: &mut Output) -> Result<Pulled<Audio>> {
        match self.reader.pull()? {
            Pulled::Item(chunk) => Ok(Pulled::Item(Audio {
                time: self.mapping.apply(chunk.time.counted_from(self.origin)),
                ..chunk
            })),
            Pulled::Idle => Ok(Pulled::Idle),
            Pulled::End => {
                let Some((input, start)) = self.later.pop_front() else { return Ok(Pulled::End) };
                match AudioReader::open(&input, self.rate)? {
                    Some(reader) => {
                        (self.reader, self.origin) =
                            (reader, VideoReader::open(&input, false)?.origin.counted_from(start))
                    }
                    None => report::warn(format_args!("{input} has no audio track")),
                }
                Ok(Pulled::Idle)
            }
        }
    }

    fn beginning(&self) -> Option<Time> {
        Some(self.beginning)
    }
}

//! Sound from a file of its own, or from the files of a camera.

use std::collections::VecDeque;

use scanpath_engine::clock::judge::{Judge, Rules, Verdict};
use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Audio, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::settings::keys::StreamKeys;
use super::video::camera::Camera;
use crate::formats::Tally;
use crate::media::{AudioReader, Input, Pulled, VideoReader};

pub struct SoundReader {
    /// When the sound begins, wherever it is read from.
    pub beginning: Time,
    files: Files,
    judge: Judge<Audio>,
}

struct Files {
    reader: AudioReader,
    /// The stream's 0, as a time in the file being read.
    origin: Time,
    /// From the stream's clock to the recording's.
    mapping: Mapping,
    /// The camera's other files, each with the time of its first frame.
    later: VecDeque<(Input, Time)>,
    rate: Option<u32>,
}

impl SoundReader {
    /// A track of `camera` keeps its place against the frames. Reading begins a little before `from`.
    /// It gives `None` if `input` has no sound.
    pub fn open(
        input: &Input,
        camera: Option<&Camera>,
        keys: &StreamKeys,
        from: Time,
    ) -> Result<Option<Self>> {
        let camera = camera.filter(|camera| camera.parts.iter().any(|(part, _)| part.is_same(input)));
        let Some(mut reader) =
            AudioReader::open(camera.map_or(input, |camera| &camera.parts[0].0), keys.rate)?
        else {
            return Ok(None);
        };
        let origin = camera.map_or(reader.origin, |camera| camera.file_origin);
        let follows = camera.filter(|_| !keys.timing.has_sync()).map(|camera| camera.mapping);
        let mapping = keys.timing.mapping(Time::ZERO).then(&follows.unwrap_or_default());
        let beginning = mapping.apply(reader.origin.counted_from(origin));
        let later: VecDeque<_> =
            camera.into_iter().flat_map(|camera| &camera.parts).skip(1).cloned().collect();
        if from > beginning && later.is_empty() {
            reader.skip_towards(mapping.reverse().apply(from).after(origin));
        }
        let files = Files { reader, origin, mapping, later, rate: keys.rate };
        Ok(Some(Self { beginning, files, judge: Judge::new(input, Rules::MEDIA) }))
    }

    pub fn next_chunk(&mut self, tally: &mut Tally) -> Result<Option<Audio>> {
        let mut source = || Ok(self.files.next_chunk()?.map(|chunk| (chunk.time, chunk)));
        while let Some((time, chunk, verdict)) = self.judge.next(&mut source)? {
            if verdict == Verdict::Kept {
                return Ok(Some(Audio { time, ..chunk }));
            }
            let names = [
                "audio samples that went back in time",
                "audio samples whose time stamp is far from the others",
            ];
            for _ in 0..chunk.samples.len() {
                tally.keeps(verdict, names);
            }
        }
        Ok(None)
    }
}

impl Files {
    fn next_chunk(&mut self) -> Result<Option<Audio>> {
        loop {
            match self.reader.pull()? {
                Pulled::Item(chunk) => {
                    return Ok(Some(Audio {
                        time: self.mapping.apply(chunk.time.counted_from(self.origin)),
                        ..chunk
                    }));
                }
                Pulled::Idle => {}
                Pulled::End => {
                    let Some((input, start)) = self.later.pop_front() else { return Ok(None) };
                    let Some(reader) = AudioReader::open(&input, self.rate)? else {
                        notices::warn("no-track", format_args!("{input} has no audio track"));
                        continue;
                    };
                    self.origin = VideoReader::open(&input, false)?.origin.counted_from(start);
                    self.reader = reader;
                }
            }
        }
    }
}

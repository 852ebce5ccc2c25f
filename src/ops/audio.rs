use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::context::SourceKeys;
use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Audio, Kind, Message, Time};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::Result;
use crate::graph::{OpKind, Ports};
use crate::media::{AudioReader, Pulled, VideoReader};
use crate::report;

pub const OP: super::Kind = OpKind {
    name: "audio",
    about: "Decodes sound and mixes it to mono. A file of its own starts with the first frame. With no such file, it is the \
            video's sound track, which keeps its place against the frames.",
    configure,
};

struct Config {
    source: SourceKeys,
    rate: Option<u32>,
}

fn configure(keys: &mut Keys) -> Configured {
    let source = SourceKeys::read(keys);
    let rate = keys.optional(
        "rate",
        "Samples a second to convert to, from 1000 to 384000. Without it, the file's rate is kept.",
    );
    if rate.is_some_and(|rate| !(1000..=384_000).contains(&rate)) {
        keys.reject("rate", "it must be from 1000 to 384000");
    }
    (Ports::new([], Kind::Audio), Box::new(Config { source, rate }))
}

impl Op for Config {
    fn open(&self, _: &Node, context: &mut Context) -> Result<Behaviour> {
        let own = context.locate("audio", self.source.path.as_deref())?;
        let is_own = |(part, _): &(PathBuf, Time)| {
            own.as_ref().is_none_or(|own| same_file::is_same_file(own, part).unwrap_or(false))
        };
        let scene = context.scene()?.filter(|scene| scene.parts.iter().any(is_own));
        let Some(path) = scene.as_ref().map(|scene| &scene.parts[0].0).or(own.as_ref()) else {
            return self.source.absent("audio", &context.lacks("audio"));
        };
        let Some(reader) = AudioReader::open(path, self.rate)? else {
            return self.source.absent("audio", &format!("{} has no audio track", path.display()));
        };
        let origin = scene.as_ref().map_or(reader.origin, |scene| scene.file_origin);
        let later = scene.into_iter().flat_map(|scene| scene.parts).skip(1).collect();
        Ok(Behaviour::source(Sound { reader, origin, later, rate: self.rate, reached: Time::MIN }))
    }
}

struct Sound {
    reader: AudioReader,
    /// The recording clock's 0, as a time in the file being read.
    origin: Time,
    /// The video's other files, each with the time of its first frame.
    later: VecDeque<(PathBuf, Time)>,
    rate: Option<u32>,
    /// Where the last chunk sent begins.
    reached: Time,
}

impl Sound {
    fn go_on_to(&mut self, path: &Path, start: Time) -> Result<()> {
        match AudioReader::open(path, self.rate)? {
            Some(reader) => {
                (self.reader, self.origin) = (reader, VideoReader::open(path)?.origin.counted_from(start))
            }
            None => report::warn(format_args!("{} has no audio track", path.display())),
        }
        Ok(())
    }
}

impl Source for Sound {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        match self.reader.pull()? {
            Pulled::Item(chunk) => {
                let time = chunk.time.counted_from(self.origin);
                if time < self.reached {
                    out.count_dropped(chunk.samples.len(), "audio samples that went back in time");
                } else if !chunk.samples.is_empty() {
                    self.reached = time;
                    out.emit(Message::Audio(Audio { time, ..chunk }));
                }
            }
            Pulled::Idle => {}
            Pulled::End => match self.later.pop_front() {
                Some((path, start)) => self.go_on_to(&path, start)?,
                None => return Ok(Flow::Ended),
            },
        }
        Ok(Flow::More)
    }
}

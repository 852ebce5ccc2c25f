use std::time::Duration;

use super::live::read_wait;
use super::source::{Located, SourceKeys};
use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Audio, Kind, Time};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::Result;
use crate::formats::clock::Timing;
use crate::formats::log::proto;
use crate::graph::{OpKind, Ports};
use crate::media::{Input, Pulled, Wanted};

mod live;
mod stored;

pub use stored::Stored;

pub const OP: super::Kind = OpKind {
    name: "audio",
    about: "Decodes sound and mixes it to mono. A file of its own starts with the first frame. With no such file, it is the \
            video's sound track, which keeps its place against the frames.",
    configure,
};

struct Config {
    source: SourceKeys,
    rate: Option<u32>,
    blank: Duration,
    timing: Timing,
    wait: Duration,
}

fn configure(keys: &mut Keys) -> Configured {
    let source = SourceKeys::read(
        keys,
        Some("Instead of `path`: GStreamer elements that yield sound, such as `pulsesrc`."),
    );
    let rate = keys.optional(
        "rate",
        "Samples a second to convert to, from 1000 to 384000. Without it, the file's rate is kept.",
    );
    if rate.is_some_and(|rate| !(1000..=384_000).contains(&rate)) {
        keys.reject("rate", "it must be from 1000 to 384000");
    }
    let blank = keys.or(
        "blank",
        "0s",
        "For privacy: how much of the sound's beginning is made silent, before any other node hears it.",
    );
    (
        Ports::new([], Kind::Audio),
        Box::new(Config { source, rate, blank, timing: Timing::read(keys), wait: read_wait(keys) }),
    )
}

/// Sound on the recording clock.
pub trait Chunks: Send {
    fn pull(&mut self, out: &mut Output) -> Result<Pulled<Audio>>;

    /// When the sound begins, if it is not read from there.
    fn beginning(&self) -> Option<Time> {
        None
    }
}

impl Config {
    /// The sound, or why there is none.
    fn chunks(&self, node: &Node, context: &mut Context) -> Result<Result<Box<dyn Chunks>, String>> {
        let (own, why) = match context.locate("audio", Kind::Audio, &node.name, &self.source)? {
            Located::Input(input) => (Some(input), String::new()),
            Located::Log(log, channel) => return Ok(Ok(Box::new(log.records::<proto::Audio>(&channel)?))),
            Located::Absent(why) => (None, why),
        };
        let scene = context.scene()?;
        let Some(input) = own.clone().or_else(|| Some(scene.as_ref()?.parts.first()?.0.clone())) else {
            return Ok(Err(why));
        };
        let timing = self.timing.clone().or(&context.manifest().audio);
        if let Some(subscription) = context.subscribe(&input, Wanted::Sound(self.rate))? {
            return Ok(Ok(Box::new(live::Live::new(
                subscription,
                context.start.clone(),
                self.wait,
                timing.live_offset(),
                self.source.optional,
            ))));
        }
        let is_it = |(part, _): &(Input, Time)| match (part, &input) {
            (Input::File(part), Input::File(own)) => same_file::is_same_file(part, own).unwrap_or(false),
            _ => *part == input,
        };
        let stored = Stored::open(
            &input,
            scene.filter(|scene| scene.parts.iter().any(is_it)),
            &timing,
            self.rate,
            context.span().start,
        )?;
        Ok(stored.map(|stored| Box::new(stored) as _).ok_or_else(|| format!("{input} has no audio track")))
    }
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        match self.chunks(node, context)? {
            Ok(chunks) => Ok(Behaviour::source(Sound {
                beginning: chunks.beginning(),
                chunks,
                blank: self.blank,
                reached: Time::MIN,
            })),
            Err(why) => self.source.absent("audio", &why),
        }
    }
}

struct Sound {
    chunks: Box<dyn Chunks>,
    beginning: Option<Time>,
    blank: Duration,
    /// Where the last chunk sent begins.
    reached: Time,
}

impl Source for Sound {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        match self.chunks.pull(out)? {
            Pulled::Item(chunk) if chunk.time < self.reached => {
                out.count_dropped(chunk.samples.len(), "audio samples that went back in time")
            }
            Pulled::Item(chunk) if !chunk.samples.is_empty() => {
                let private_until = *self.beginning.get_or_insert(chunk.time) + self.blank;
                let (private, rest) = chunk.split(private_until);
                let silence = private
                    .map(|private| Audio { samples: vec![0.0; private.samples.len()].into(), ..private });
                for part in [silence, rest].into_iter().flatten() {
                    self.reached = part.time;
                    out.emit(part);
                }
            }
            Pulled::Item(_) | Pulled::Idle => {}
            Pulled::End => return Ok(Flow::Ended),
        }
        Ok(Flow::More)
    }
}

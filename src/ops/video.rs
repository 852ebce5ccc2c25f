use std::time::Duration;

use super::context::SourceKeys;
use super::scene::{SceneReader, Shown};
use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Frame, Kind, Time};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::Result;
use crate::graph::{OpKind, Ports};
use crate::media::Pulled;

pub const OP: super::Kind = OpKind {
    name: "video",
    about: "Decodes a video in any container and codec that GStreamer has plugins for. Its first frame is the recording clock's 0.",
    configure,
};

struct Config(SourceKeys);

fn configure(keys: &mut Keys) -> Configured {
    (Ports::new([], Kind::Frames), Box::new(Config(SourceKeys::read(keys))))
}

impl Op for Config {
    fn open(&self, _: &Node, context: &mut Context) -> Result<Behaviour> {
        let Some(path) = context.locate("video", self.0.path.as_deref())? else {
            return self.0.absent("video", &context.lacks("video"));
        };
        Ok(Behaviour::source(Video {
            reader: context.open_video(&path)?,
            held: None,
            number: 0,
            last_length: None,
        }))
    }

    fn sets_the_clock(&self) -> bool {
        true
    }
}

struct Video {
    reader: SceneReader,
    /// A frame waits here until the next one says when it ends.
    held: Option<Shown>,
    number: u64,
    last_length: Option<Duration>,
}

impl Video {
    /// Sends the held frame, which ends at `next` or else lasts as long as the one before it.
    fn release(&mut self, next: Option<Time>, out: &mut Output) {
        let Some(Shown { time, length, picture }) = self.held.take() else { return };
        let end = next.unwrap_or(time + self.last_length.unwrap_or(length).max(Duration::from_millis(1)));
        out.emit(Frame::new(self.number, time, end, picture));
        out.advance(end);
        self.number += 1;
        self.last_length = Some(end.since(time));
    }
}

impl Source for Video {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        match self.reader.pull(out) {
            Ok(Pulled::Item(shown)) if self.held.as_ref().is_some_and(|held| shown.time < held.time) => {
                out.count_dropped(1, "frames that went back in time");
            }
            Ok(Pulled::Item(shown)) => {
                self.release(Some(shown.time), out);
                self.held = Some(shown);
            }
            Ok(Pulled::Idle) => {}
            ending @ (Ok(Pulled::End) | Err(_)) => {
                self.release(None, out);
                return ending.map(|_| Flow::Ended);
            }
        }
        Ok(Flow::More)
    }
}

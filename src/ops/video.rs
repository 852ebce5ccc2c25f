use std::sync::Arc;
use std::time::{Duration, Instant};

use super::live::Start;
use super::scene::{Scene, SceneReader};
use super::source::{Located, SourceKeys};
use super::{Configured, Context, Node, Op, replay};
use crate::config::Keys;
use crate::data::{Frame, Kind, Time};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::Result;
use crate::graph::{OpKind, Ports};
use crate::media::{Decoded, Pulled, Subscription, Wanted};

pub const OP: super::Kind = OpKind {
    name: "video",
    about: "Decodes a file or a live video, in any container and codec that GStreamer has plugins for. Its first frame is the recording clock's 0.",
    configure,
};

/// A live video with no frame for this long has a gap, which the run does not wait out.
const GAP: Duration = Duration::from_millis(1500);

struct Config {
    source: SourceKeys,
    skips: bool,
}

fn configure(keys: &mut Keys) -> Configured {
    let pipeline =
        "Instead of `path`: GStreamer elements that yield video, such as `v4l2src device=/dev/video2`.";
    let source = SourceKeys::read(keys, Some(pipeline));
    let skips = keys.or(
        "skip",
        "true",
        "Whether frames that nothing looks at may be [left undecoded](performance.md#skipped-decoding).",
    );
    (Ports::new([], Kind::Frames), Box::new(Config { source, skips }))
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let input = match context.locate("video", Kind::Frames, &node.name, &self.source)? {
            Located::Input(input) => input,
            Located::Log(log, channel) => return replay::frames(&log, &channel, context),
            Located::Absent(why) => return self.source.absent("video", &why),
        };
        context.start.awaits_video = true;
        let (pictures, number) =
            match context.subscribe(&input, Wanted::Pictures { with_packets: context.keeps_packets })? {
                Some(subscription) => {
                    context.offer_scene(Scene {
                        size: None,
                        tracker_origin: None,
                        parts: vec![(input, Time::ZERO)],
                        file_origin: Time::ZERO,
                    });
                    (Pictures::Live(subscription), 0)
                }
                None => {
                    let mut reader = context.open_video(&input)?;
                    let skipped = reader.narrow(context.span())?;
                    if skipped == 0 && context.span().start > Time::ZERO + Duration::from_secs(2) {
                        crate::report::note(format_args!(
                            "{input} cannot be sought in exactly, so it is decoded from its start"
                        ));
                    }
                    if let Some(demand) = context.demands.frames.take().filter(|_| self.skips) {
                        reader.skip_all_but(demand);
                    }
                    (Pictures::Stored(Box::new(reader)), skipped)
                }
            };
        let (start, from) = (context.start.clone(), context.span().start);
        Ok(Behaviour::source(Video {
            pictures,
            start,
            from,
            held: None,
            number,
            last_length: None,
            reached: Time::MIN,
        }))
    }

    fn sets_the_clock(&self) -> bool {
        true
    }
}

enum Pictures {
    Stored(Box<SceneReader>),
    Live(Subscription),
}

struct Video {
    pictures: Pictures,
    start: Start,
    from: Time,
    /// A frame waits here until the next one says when it ends.
    held: Option<(Time, Decoded)>,
    number: u64,
    last_length: Option<Duration>,
    /// No frame may be earlier than this.
    reached: Time,
}

impl Video {
    fn pull(&mut self, out: &mut Output) -> Result<Pulled<(Time, Decoded)>> {
        let subscription = match &mut self.pictures {
            Pictures::Stored(reader) => {
                reader.scene.size.inspect(|&size| self.start.first_frame(Instant::now(), size));
                return reader.pull(out);
            }
            Pictures::Live(subscription) => subscription,
        };
        let (pulled, overflow) = subscription.pull()?;
        out.count_dropped(overflow, "frames that the graph was too slow for");
        Ok(match pulled {
            Pulled::Item(arrival) => {
                let decoded = arrival.picture(&subscription.feed.input)?;
                self.start.first_frame(arrival.at, decoded.picture.size());
                Pulled::Item((
                    self.start.time_of(arrival.at).expect("the clock has just been started"),
                    decoded,
                ))
            }
            Pulled::Idle if subscription.is_absent() => {
                return Err(subscription.feed.input.fault("it has no video track"));
            }
            Pulled::Idle => {
                if let Some(bound) =
                    self.start.now().map(|now| now - GAP).filter(|&bound| bound > self.reached)
                {
                    self.release(None, out);
                    self.reached = self.reached.max(bound);
                    out.advance(bound);
                }
                Pulled::Idle
            }
            Pulled::End => Pulled::End,
        })
    }

    /// Sends the held frame, which ends at `next` or else lasts as long as the one before it.
    fn release(&mut self, next: Option<Time>, out: &mut Output) {
        let Some((time, decoded)) = self.held.take() else { return };
        let end =
            next.unwrap_or(time + self.last_length.unwrap_or(decoded.length).max(Duration::from_millis(1)));
        // A frame before the span leaves its packets to the first one in it, which cannot be decoded without them.
        if time >= self.from {
            let coded = decoded.claim_packets().map(Arc::new);
            out.emit(Frame { coded, ..Frame::new(self.number, time, end, decoded.picture) });
        }
        out.advance(end);
        self.number += 1;
        (self.last_length, self.reached) = (Some(end.since(time)), end);
    }
}

impl Source for Video {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        match self.pull(out) {
            Ok(Pulled::Item((time, _))) if time < self.reached => {
                out.count_dropped(1, "frames that went back in time or came too late")
            }
            Ok(Pulled::Item((time, decoded))) => {
                self.release(Some(time), out);
                (self.held, self.reached) = (Some((time, decoded)), time);
            }
            Ok(Pulled::Idle) => {}
            ending @ (Ok(Pulled::End) | Err(_)) => {
                self.release(None, out);
                self.start.last_frame(self.reached);
                return ending.map(|_| Flow::Ended);
            }
        }
        Ok(Flow::More)
    }
}

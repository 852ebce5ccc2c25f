use std::path::PathBuf;
use std::time::Duration;

use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Event, Frame, Kind, Message, Rect, Time};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::Result;
use crate::graph::{InputPort, OpKind, Ports};

mod mark;
mod stillness;

pub const OP: super::Kind = OpKind {
    name: "freeze",
    about: "Finds frozen pictures, by their stillness or by the scanner's own mark. A freeze is sent when it ends. `NODE.onsets` has \
            its start as soon as it has lasted long enough, which is what `window` reads.",
    configure,
};

const ONSETS: usize = 1;

struct Config {
    shortest: Duration,
    moving: f64,
    mark: Option<(Rect, PathBuf)>,
}

fn configure(keys: &mut Keys) -> Configured {
    let shortest = keys.or("shortest", "1s", "A freeze lasts at least this long, which can be up to 60s.");
    if shortest > Duration::from_secs(60) {
        keys.reject("shortest", "the limit is 60s");
    }
    let moving = keys.or(
        "moving",
        "0.1",
        "The share of the lit picture that may change in a freeze, for clocks, callipers and text.",
    );
    if !(0.0..1.0).contains(&moving) {
        keys.reject("moving", "it must be from 0 to under 1");
    }
    let mark = keys.section("mark", "{ at: [20, 640], size: [60, 60], picture: frozen.png }", |mark| {
        let region = Rect::read(mark);
        region.zip(mark.required("picture", "Instead of stillness: a picture of the freeze mark, which is the region alone or a whole frozen frame."))
    });
    let ports = Ports::new([InputPort::new("frames", &[Kind::Frames])], Kind::Events)
        .and_output("onsets", Kind::Events);
    (ports, Box::new(Config { shortest, moving, mark }))
}

/// What a frame shows about the stretch of frozen frames that it may belong to.
enum Verdict {
    /// Any stretch ended at this time, and none has begun.
    Live(Time),
    /// Any stretch ended at this time, and one may begin with this frame.
    New(Time),
    /// It goes on, or begins with this frame.
    Frozen,
    /// It is too early to say.
    Open,
}

trait Judge: Send {
    fn judge(&mut self, frame: &Frame) -> Result<Verdict>;
}

impl Op for Config {
    fn open(&self, _: &Node, context: &mut Context) -> Result<Behaviour> {
        let judge: Box<dyn Judge> = match &self.mark {
            Some((region, picture)) => {
                context.also_reads(picture);
                Box::new(mark::Mark::load(*region, picture)?)
            }
            None => Box::new(stillness::Stillness::new(self.moving)),
        };
        Ok(Behaviour::operator(Freezes {
            judge,
            shortest: self.shortest,
            stretch: None,
            shown_until: Time::MIN,
        }))
    }
}

struct Freezes {
    judge: Box<dyn Judge>,
    shortest: Duration,
    /// Where the frozen frames began, and whether that has been announced.
    stretch: Option<(Time, bool)>,
    shown_until: Time,
}

impl Freezes {
    fn end(&mut self, end: Time, out: &mut Output) {
        if let Some((start, true)) = self.stretch.take() {
            out.emit(Event { start, end, kind: "freeze".into(), centre: None });
        }
    }
}

impl Operator for Freezes {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Frame(frame) = message else { unreachable!("the graph check lets only frames in") };
        self.shown_until = frame.end;
        match self.judge.judge(&frame)? {
            Verdict::Live(end) => self.end(end, out),
            Verdict::New(end) => {
                self.end(end, out);
                self.stretch = Some((frame.time, false));
            }
            Verdict::Frozen => {
                let (start, is_announced) = self.stretch.get_or_insert((frame.time, false));
                if frame.end.since(*start) >= self.shortest && !std::mem::replace(is_announced, true) {
                    out.emit_on(
                        ONSETS,
                        Event { start: *start, end: *start, kind: "freeze".into(), centre: None },
                    );
                }
            }
            Verdict::Open => {}
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        // A camera that is away is not frozen.
        if bound > self.shown_until {
            self.end(self.shown_until, out);
        }
        out.advance(self.stretch.map_or(bound, |(start, _)| start));
        out.advance_on(
            ONSETS,
            self.stretch.filter(|(_, is_announced)| !is_announced).map_or(bound, |(start, _)| start),
        );
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.end(self.shown_until, out);
        Ok(())
    }

    fn blocks(&self) -> bool {
        true
    }
}

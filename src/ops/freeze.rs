use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::Rect;

use crate::operator::typed::*;
use verdict::{Judge, Verdict};

mod mark;
mod stillness;
#[cfg(test)]
mod tests;
mod verdict;

const ONSETS: usize = 1;
/// With `fallback`, a video has an onset this often until it first freezes, and one this long before its end.
const FALLBACK_STEP: Duration = Duration::from_secs(60);
const FALLBACK_MARGIN: Duration = Duration::from_millis(3500);

pub struct Freeze {
    shortest: Duration,
    moving: f64,
    mark: Option<(Rect, PathBuf)>,
    has_fallback: bool,
}

impl Operator for Freeze {
    const NAME: &str = "freeze";
    const ABOUT: &str = "Finds frozen pictures, by their stillness or by the scanner's own mark. A freeze is \
                         sent when it ends. `NODE.onsets` has its start as soon as it has lasted long \
                         enough, which is what `window` reads.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let shortest = keys.duration_up_to(
            60,
            "shortest",
            "1s",
            "A freeze lasts at least this long, which can be up to 60s.",
        );
        let about =
            "The share of the lit picture that may change in a freeze, for clocks, callipers and text.";
        let moving = keys.or("moving", "0.1", about);
        if !(0.0..1.0).contains(&moving) {
            keys.reject("moving", "it must be from 0 to under 1");
        }
        let about = "Instead of stillness: a picture of the freeze mark, which is the region alone or a \
                     whole frozen frame.";
        let mark = keys.section("mark", "{ at: [20, 640], size: [60, 60], picture: frozen.png }", |mark| {
            Rect::read(mark).zip(mark.required("picture", about))
        });
        let about = "Whether a video that does not freeze still has `onsets`, of the kind `no-freeze`: one each \
                     minute until its first freeze, and one near its end if it has none.";
        let has_fallback = keys.or("fallback", "false", about);
        let declaration =
            Declaration::new().input(InputPort::new("frames", &[Kind::Frames])).output(Kind::Events);
        (Self { shortest, moving, mark, has_fallback }, declaration.named_output("onsets", Kind::Events))
    }

    fn open(&self, _: &mut Setup) -> Result<Behaviour> {
        let judge: Box<dyn Judge> = match &self.mark {
            Some((region, picture)) => Box::new(mark::Mark::load(*region, picture)?),
            None => Box::new(stillness::Stillness::new(self.moving)),
        };
        Ok(Behaviour::thread(Freezes {
            judge,
            shortest: self.shortest,
            stretch: None,
            needs_fallback: self.has_fallback,
            unmarked_since: None,
            shown_until: Time::MIN,
            next_due_by: Time::MIN,
        }))
    }
}

struct Freezes {
    judge: Box<dyn Judge>,
    shortest: Duration,
    /// Where the frozen frames began, and whether that has been announced.
    stretch: Option<(Time, bool)>,
    /// Whether `fallback` is set and there has been no freeze yet.
    needs_fallback: bool,
    /// The time of the first frame, or of the last such onset.
    unmarked_since: Option<Time>,
    shown_until: Time,
    next_due_by: Time,
}

impl Freezes {
    /// Where an onset would stand if the video ended now without a freeze.
    fn fallback(&self) -> Option<Time> {
        let since = self.unmarked_since.filter(|_| self.needs_fallback)?;
        Some(since.midpoint(self.shown_until).max(self.shown_until - FALLBACK_MARGIN))
    }

    fn emit_fallback(&mut self, out: &mut Output) {
        if let Some(time) = self.fallback() {
            note("no-freeze", "the video has not frozen, so other moments stand in for its freezes");
            out.emit_on(ONSETS, Event::new(time..time, "no-freeze"));
            self.unmarked_since = Some(time);
        }
    }

    fn end(&mut self, end: Time, out: &mut Output) {
        if let Some((start, true)) = self.stretch.take() {
            out.emit(Event::new(start..end, "freeze"));
        }
    }
}

impl Processor for Freezes {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        self.shown_until = frame.end;
        self.next_due_by = frame.next_due_by();
        let time = frame.time;
        if self.stretch.is_none_or(|(start, _)| start > time - FALLBACK_MARGIN / 2)
            && time >= *self.unmarked_since.get_or_insert(time) + FALLBACK_STEP
        {
            self.emit_fallback(out);
        }
        let seen = self.judge.look(&frame.picture)?;
        match self.judge.judge(time, seen) {
            Verdict::Live(end) => self.end(end, out),
            Verdict::New(end) => {
                self.end(end, out);
                self.stretch = Some((time, false));
            }
            Verdict::Frozen => {
                let (start, is_announced) = self.stretch.get_or_insert((time, false));
                if frame.end.since(*start) >= self.shortest && !std::mem::replace(is_announced, true) {
                    out.emit_on(ONSETS, Event::new(*start..*start, "freeze"));
                    self.needs_fallback = false;
                }
            }
            Verdict::Open => {}
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        // A camera that is away is not frozen, but a few missing frames end nothing.
        if bound > self.next_due_by {
            self.end(self.shown_until, out);
        }
        out.advance_on(0, self.stretch.map_or(bound, |(start, _)| start));
        let unannounced = self.stretch.filter(|(_, is_announced)| !is_announced).map(|(start, _)| start);
        out.advance_on(ONSETS, unannounced.into_iter().chain(self.fallback()).fold(bound, Time::min));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.end(self.shown_until, out);
        self.emit_fallback(out);
        Ok(())
    }
}

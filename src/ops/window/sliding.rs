//! Windows at fixed steps, which keep only the frames that they sample.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::OwnedPixels;

use super::memory;
use super::sampling::{Filling, NO_FRAME, Sampling};
use crate::operator::typed::*;

/// Windows stop being made of one frame after this long, so that a gap of days makes no work.
const LONGEST_STILL: Duration = Duration::from_secs(600);

pub struct Sliding {
    sampling: Sampling,
    /// Scales frames down to the window's size. It is set only if all readers want that size.
    shrinker: Option<Imaging>,
    open: VecDeque<Filling>,
    next_start: Time,
    /// When the video began, or came back after a break. A window that was under way by then starts there.
    began: Option<Time>,
    /// Where the last window sent ends.
    covered: Time,
    /// `None` before the first frame and in a break.
    last: Option<Arc<Frame>>,
    /// The windows that were under way when the video broke off. They are lost if it comes back.
    abandoned: usize,
}

/// A copy that does not hold one of the decoder's buffers.
fn kept(frame: &Frame, size: Size, shrinker: Option<&Imaging>) -> Result<Frame> {
    Ok(frame.kept_as(match shrinker {
        Some(imaging) => frame.picture.reduced_to(OwnedPixels::rgb(size, imaging.rgb(&frame.picture, size)?)),
        None => frame.picture.detach()?,
    }))
}

impl Sliding {
    pub fn new(sampling: Sampling, shrinker: Option<Imaging>) -> Self {
        Self {
            sampling,
            shrinker,
            open: VecDeque::new(),
            next_start: Time::ZERO,
            began: None,
            covered: Time::MIN,
            last: None,
            abandoned: 0,
        }
    }

    /// Checks that the windows fit in memory, assuming that all frames are like `frame`.
    fn check_memory(&self, frame: &Frame) -> Result<()> {
        let Sampling { length, step, frames, size } = self.sampling;
        let shown = length.div_duration_f64(frame.end.since(frame.time)).ceil() as usize;
        let in_each = shown.min(frames as usize);
        // The open windows are half full on average.
        let in_others = (in_each * (length.div_duration_f64(step).ceil() as usize - 1) / 2).min(shown);
        let each =
            if self.shrinker.is_some() { 3 * size.area() } else { 3 * frame.picture.size().area() / 2 };
        memory::check(in_each, in_others, each)
    }

    fn open_before(&mut self, time: Time) {
        while self.next_start < time {
            self.open.push_back(Filling::new(self.next_start..self.next_start + self.sampling.length));
            self.next_start = self.next_start + self.sampling.step;
        }
    }

    /// Moves past the windows that start before `time`, and says how many those were.
    fn skip_to(&mut self, time: Time) -> usize {
        let step = self.sampling.step.as_nanos() as u64;
        let skipped = (time.since(self.next_start).as_nanos() as u64).div_ceil(step);
        self.next_start = self.next_start + Duration::from_nanos(skipped.saturating_mul(step));
        skipped as usize
    }

    fn start_of(&self, window: &Filling) -> Time {
        window.span.start.max(self.began.unwrap_or(Time::MIN))
    }

    /// Sends `window` as ending at `end`, with `last` in the places that are still empty.
    fn send(&mut self, mut window: Filling, end: Time, last: &Frame, out: &mut Output) -> Result<()> {
        let Sampling { frames, size, .. } = self.sampling;
        if window.sampled.len() < frames as usize {
            window.sampled.resize(frames as usize, kept(last, size, self.shrinker.as_ref())?);
        }
        window.span = self.start_of(&window)..end;
        self.covered = end;
        out.emit(window.into_window(&self.sampling));
        Ok(())
    }

    /// Sends the windows that end by `time`.
    fn send_whole(&mut self, time: Time, last: &Frame, out: &mut Output) -> Result<()> {
        while let Some(window) = self.open.pop_front_if(|window| window.span.end <= time) {
            match (window.seen, window.span.end) {
                (0, _) => out.count_dropped(1, "no-frame", NO_FRAME),
                (_, end) => self.send(window, end, last, out)?,
            }
        }
        Ok(())
    }
}

impl Processor for Sliding {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        let sampling = self.sampling;
        if let Some(last) = self.last.take() {
            // Windows may have ended while frames were missing.
            self.open_before(frame.time);
            self.send_whole(frame.time, &last, out)?;
        } else {
            self.check_memory(&frame)?;
            // Only the latest window that the frame falls in is begun.
            let skipped =
                self.skip_to(frame.time - sampling.step.min(sampling.length) + Duration::from_nanos(1));
            if self.began.replace(frame.time).is_some() {
                out.count_dropped(self.abandoned + skipped, "no-frame", "windows in a break of the video");
            }
        }
        self.open_before(frame.end.min(frame.time + LONGEST_STILL));
        let skipped = self.skip_to(frame.end - sampling.length);
        out.count_dropped(skipped, "no-frame", "windows in a gap of over 10 minutes between frames");
        self.open_before(frame.end);

        let has_gaze = frame.has_gaze();
        let mut copy = None;
        for window in &mut self.open {
            window.count(&frame, has_gaze);
            while window.samples_before(frame.end, &sampling) {
                if copy.is_none() {
                    copy = Some(kept(&frame, sampling.size, self.shrinker.as_ref())?);
                }
                window.sampled.extend(copy.clone());
            }
        }
        self.send_whole(frame.end, &frame, out)?;
        self.last = Some(frame);
        self.advance(Time::MIN, out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        // The camera has gone away: the video ends here, and begins anew if it comes back.
        if self.last.as_ref().is_some_and(|last| bound > last.next_due_by()) {
            self.finish(out)?;
        }
        let next = if self.last.is_some() { self.next_start } else { bound };
        out.advance(self.open.front().map_or(next, |window| self.start_of(window)));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        let Some(last) = self.last.take() else { return Ok(()) };
        // The first window still open is kept if a frame begins in it that no other has seen.
        let first = self.open.pop_front_if(|window| last.time >= self.covered.max(window.span.start));
        self.abandoned = self.open.drain(..).count();
        first.map_or(Ok(()), |window| self.send(window, last.end, &last, out))
    }
}

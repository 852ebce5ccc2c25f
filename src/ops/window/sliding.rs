//! Windows at fixed steps, which keep only the frames that they sample.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::Config;
use crate::compute::Compute;
use crate::data::{Frame, Message, OwnedPixels, Time, Window};
use crate::engine::{Operator, Output};
use crate::error::Result;

/// Windows stop being made of one frame after this long, so that a gap of days makes no work.
const LONGEST_STILL: Duration = Duration::from_secs(600);

/// A window that is being filled.
struct Filling {
    /// On the grid of steps.
    start: Time,
    /// Later than `start` if the video only began in it.
    begins: Time,
    sampled: Vec<Frame>,
    seen: u32,
    with_gaze: u32,
}

impl Filling {
    fn next_sample(&self, config: &Config) -> Option<Time> {
        let k = self.sampled.len() as u32;
        (k < config.frames).then(|| config.sample_time(self.start, config.length, k))
    }

    /// Ends it at `end`, with `last` in the places that are still empty.
    fn close(
        mut self,
        end: Time,
        last: &Frame,
        config: &Config,
        shrinker: Option<&dyn Compute>,
    ) -> Result<Window> {
        if self.sampled.len() < config.frames as usize {
            self.sampled.resize(config.frames as usize, kept(last, config, shrinker)?);
        }
        let gaze_coverage = f64::from(self.with_gaze) / f64::from(self.seen.max(1));
        Ok(Window {
            start: self.begins,
            end,
            frames: self.sampled,
            size: config.size,
            gaze_coverage,
            predicted: None,
        })
    }
}

/// Whether any window samples the frame that is `shown`. The last frame also stands in for all that would follow.
pub(super) fn samples(config: &Config, shown: Range<Time>, is_last: bool) -> bool {
    let step = config.step.as_nanos() as i64;
    let starts = ((shown.start - config.length).nanos().max(0) / step..)
        .map(|index| Time::from_nanos(index.saturating_mul(step)));
    starts.take_while(|&start| start < shown.end).any(|start| {
        let passed = shown.start.since(start).div_duration_f64(config.length) * f64::from(config.frames);
        let mut times = ((passed as u32).saturating_sub(2)..config.frames)
            .map(|k| config.sample_time(start, config.length, k));
        times.find(|&time| time >= shown.start).is_some_and(|time| is_last || time < shown.end)
    })
}

/// A copy that does not hold one of the decoder's buffers.
fn kept(frame: &Frame, config: &Config, shrinker: Option<&dyn Compute>) -> Result<Frame> {
    let picture = match shrinker {
        Some(compute) => {
            frame.picture.reduced_to(OwnedPixels::rgb(config.size, compute.rgb(&frame.picture, config.size)?))
        }
        None => frame.picture.detach()?,
    };
    Ok(Frame { picture, coded: None, ..frame.clone() })
}

pub struct Sliding {
    config: Config,
    open: VecDeque<Filling>,
    next_start: Time,
    /// Where the last window sent ends.
    covered: Time,
    last: Option<Arc<Frame>>,
    /// Only if nothing wants the frames at another size than the windows' own.
    shrinker: Option<Arc<dyn Compute>>,
}

impl Sliding {
    pub(super) fn new(config: Config, shrinker: Option<Arc<dyn Compute>>) -> Self {
        Self {
            config,
            open: VecDeque::new(),
            next_start: Time::ZERO,
            covered: Time::MIN,
            last: None,
            shrinker,
        }
    }

    fn open_before(&mut self, time: Time) {
        while self.next_start < time {
            self.open.push_back(Filling {
                start: self.next_start,
                begins: self.next_start,
                sampled: Vec::new(),
                seen: 0,
                with_gaze: 0,
            });
            self.next_start = self.next_start + self.config.step;
        }
    }

    /// Moves past the windows that start before `time`, and says how many those were.
    fn skip_to(&mut self, time: Time) -> usize {
        let step = self.config.step.as_nanos() as u64;
        let skipped = (time.since(self.next_start).as_nanos() as u64).div_ceil(step);
        self.next_start = self.next_start + Duration::from_nanos(skipped.saturating_mul(step));
        skipped as usize
    }
}

impl Operator for Sliding {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Frame(frame) = message else { unreachable!("the graph check lets only frames in") };
        let config = self.config;
        let is_first = self.last.is_none();
        if is_first {
            // Only the latest window that the frame falls in is begun.
            self.skip_to(frame.time - config.step.min(config.length) + Duration::from_nanos(1));
        }
        self.open_before(frame.end.min(frame.time + LONGEST_STILL));
        out.count_dropped(
            self.skip_to(frame.end - config.length),
            "windows in a gap of over 10 minutes between frames",
        );
        self.open_before(frame.end);

        if let Some(window) = self.open.front_mut().filter(|_| is_first) {
            window.begins = window.begins.max(frame.time);
        }

        let has_gaze = frame.gazed_pixels().next().is_some();
        let mut copy = None;
        for window in &mut self.open {
            window.seen += 1;
            window.with_gaze += u32::from(has_gaze);
            while window.next_sample(&config).is_some_and(|time| time < frame.end) {
                if copy.is_none() {
                    copy = Some(kept(&frame, &config, self.shrinker.as_deref())?);
                }
                window.sampled.extend(copy.clone());
            }
        }
        while let Some(window) = self.open.pop_front_if(|window| window.start + config.length <= frame.end) {
            self.covered = window.start + config.length;
            out.emit(window.close(self.covered, &frame, &config, self.shrinker.as_deref())?);
        }
        self.last = Some(frame);
        self.advance(Time::MIN, out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        // A live camera has gone away: the video ends here, and begins anew if it comes back.
        if self.last.as_ref().is_some_and(|last| bound > last.end) {
            self.finish(out)?;
        }
        let next = if self.last.is_some() { self.next_start } else { bound };
        out.advance(self.open.front().map_or(next, |window| window.begins));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        // The first window still open is kept if a frame begins in it that no other has seen.
        if let (Some(window), Some(last)) = (self.open.drain(..).next(), self.last.take())
            && last.time >= self.covered.max(window.start)
        {
            out.emit(window.close(last.end, &last, &self.config, self.shrinker.as_deref())?);
        }
        Ok(())
    }

    fn blocks(&self) -> bool {
        self.shrinker.is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::data::Size;

    /// The start and end in milliseconds and the frames of each window, over frames that begin at `times`.
    fn windows(length: u64, step: u64, frames: u32, times: &[i64]) -> Vec<(i64, i64, Vec<u64>)> {
        let config = Config {
            length: Duration::from_millis(length),
            step: Duration::from_millis(step),
            frames,
            size: Size::new(8, 8),
            pause: Duration::ZERO,
        };
        let inputs = (0..)
            .zip(times.windows(2))
            .map(|(number, span)| (0, Frame::sample(number, span[0], span[1]).into()))
            .collect();
        let describe = |message: &Message| {
            let Message::Window(window) = message else { panic!() };
            (
                window.start.nanos() / 1_000_000,
                window.end.nanos() / 1_000_000,
                window.frames.iter().map(|frame| frame.number).collect(),
            )
        };
        Output::of(Sliding::new(config, None), inputs).emitted().map(describe).collect()
    }

    #[test]
    fn it_knows_beforehand_which_frames_it_samples() {
        let times = Vec::from_iter(
            (0..400).scan(0, |time, index| Some(std::mem::replace(time, *time + 20 + index * index % 31))),
        );
        let time = |millis| Time::from_nanos(millis * 1_000_000);
        for (length, step, frames) in [(1000, 1000, 4), (700, 300, 3), (500, 2400, 12), (90, 90, 1)] {
            let taken = BTreeSet::from_iter(
                windows(length, step, frames, &times).into_iter().flat_map(|window| window.2),
            );
            let (length, step) = (Duration::from_millis(length), Duration::from_millis(step));
            let config = Config { length, step, frames, size: Size::new(8, 8), pause: length };
            let frames = (0..).zip(times.windows(2));
            let foreseen = frames
                .filter(|(number, span)| samples(&config, time(span[0])..time(span[1]), *number == 398));
            // It may foresee the frames of windows that the end leaves unmade.
            let unforeseen = &taken ^ &BTreeSet::from_iter(foreseen.map(|(number, _)| number));
            assert!(
                unforeseen.iter().all(|number| *number > 380 && !taken.contains(number)),
                "{unforeseen:?}"
            );
        }
    }

    fn steady(end: i64) -> Vec<i64> {
        (0..=end).step_by(100).collect()
    }

    #[test]
    fn a_short_last_window_keeps_the_grid_and_repeats_its_last_frame() {
        assert_eq!(
            windows(1000, 1000, 4, &steady(1500)),
            [(0, 1000, vec![1, 3, 6, 8]), (1000, 1500, vec![11, 13, 14, 14])]
        );
    }

    #[test]
    fn overlapping_windows_end_with_the_first_that_reaches_the_end() {
        assert_eq!(
            windows(1000, 400, 1, &steady(1500)),
            [(0, 1000, vec![5]), (400, 1400, vec![9]), (800, 1500, vec![13])]
        );
        assert_eq!(windows(1000, 500, 1, &steady(1500)).len(), 2);
    }

    #[test]
    fn a_step_longer_than_the_length_leaves_frames_out() {
        assert_eq!(windows(200, 1000, 1, &steady(1900)), [(0, 200, vec![1]), (1000, 1200, vec![11])]);
    }

    #[test]
    fn a_video_that_begins_late_keeps_the_grid() {
        assert_eq!(
            windows(1000, 1000, 2, &steady(3000)[14..]),
            [(1400, 2000, vec![0, 3]), (2000, 3000, vec![8, 13])]
        );
    }

    #[test]
    fn the_tail_of_the_last_frame_makes_no_window() {
        assert_eq!(windows(1000, 1000, 1, &[0, 501, 1001]), [(0, 1000, vec![0])]);
    }

    #[test]
    fn a_long_frame_is_sampled_as_often_as_it_is_shown_but_not_for_days() {
        assert_eq!(
            windows(1000, 1000, 2, &[0, 1600, 2000]),
            [(0, 1000, vec![0, 0]), (1000, 2000, vec![0, 1])]
        );
        let day = 86_400_000;
        let made = windows(1000, 1000, 1, &[0, day, day + 100]);
        assert_eq!((made.len(), made.last()), (602, Some(&(day, day + 100, vec![1]))));
    }
}

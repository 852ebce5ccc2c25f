//! The pictures of one video file, numbered and timed, with an account of those that are missing.

use std::ops::Range;
use std::time::Duration;

use scanpath_engine::clock::judge::{Judge, Rules, Verdict};
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use scanpath_engine::notices::warn;

use super::stored_video::StoredVideo;
use crate::formats::Tally;
use crate::formats::stamps::JudgedStamps;
use crate::media::{Decoded, Input};

const WRONGLY_STAMPED: [&str; 2] =
    ["frames that went back in time or came too late", "frames whose time stamp is far from the others"];
/// From this score on, a step of over `SHORTEST_GAP` and three times the usual one is a gap.
const STEADY: u32 = 8;
const SHORTEST_GAP: Duration = Duration::from_millis(250);

/// A tracker's stamps for the pictures, and the stamp of its camera's first frame.
pub type TrackerStamps = (JudgedStamps, Time);

pub struct Pictures {
    pub video: StoredVideo,
    /// The number of the next picture. One that is lost or dropped keeps its number, so the others keep
    /// theirs.
    pub number: u64,
    input: Input,
    stamps: Option<TrackerStamps>,
    judge: Judge<Decoded>,
    /// The last picture's span in the file.
    last: Option<Range<Time>>,
    /// The times of the latest pictures that were counted as lost.
    lost: Vec<Time>,
    /// The usual step, and a score that rises with each step like it and falls with each other.
    steps: (Duration, u32),
}

impl Pictures {
    /// `video` has been opened from `input`.
    pub fn new(input: &Input, video: StoredVideo, stamps: Option<TrackerStamps>) -> Self {
        Self {
            video,
            number: 0,
            input: input.clone(),
            stamps,
            judge: Judge::new(input, Rules::MEDIA),
            last: None,
            lost: Vec::new(),
            steps: (Duration::ZERO, 0),
        }
    }

    /// Counts pictures that will not be decoded, and uses up their stamps.
    pub fn pass(&mut self, count: usize) {
        self.number += count as u64;
        if let Some((stamps, _)) = &mut self.stamps {
            stamps.take(count).for_each(drop);
        }
    }

    /// The next picture, with its time since its camera's first frame.
    pub fn next(&mut self, tally: &mut Tally) -> Result<Option<(Time, Decoded)>> {
        // The pauses between trials are no faults of a file.
        if let StoredVideo::Slides(slides) = &mut self.video {
            return Ok(slides.next_picture()?.inspect(|_| self.number += 1));
        }
        loop {
            let next = match self.stamps {
                Some(_) => self.video.next_picture()?.map(|(time, picture)| (time, picture, Verdict::Kept)),
                None => self.judge.next(|| self.video.next_picture())?,
            };
            let Some((time, picture, verdict)) = next else {
                self.account_until(Time::MAX, tally);
                self.finish();
                return Ok(None);
            };
            if self.lost.binary_search(&time).is_ok() {
                continue;
            } else if verdict == Verdict::Kept {
                self.account_until(time, tally);
                self.last = Some(time..time + picture.length);
            }
            let (time, verdict) = match &mut self.stamps {
                Some((stamps, origin)) => match stamps.next().transpose()? {
                    Some((stamp, verdict)) => (stamp.counted_from(*origin), verdict),
                    None => {
                        tally.add("no-time", "frames that the time stamp file has no time for");
                        continue;
                    }
                },
                None => (time, verdict),
            };
            self.number += 1;
            if tally.keeps(verdict, WRONGLY_STAMPED) {
                return Ok(Some((time, picture)));
            }
        }
    }

    /// Reports what is missing between the last picture and the one at `time`.
    fn account_until(&mut self, time: Time, tally: &mut Tally) {
        let mut lost = self.video.take_lost_before(time);
        // Beside damage, a decoder may give a picture only after later ones.
        lost.extend(self.judge.following().filter(|&late| late < time && time < Time::MAX));
        lost.sort_unstable();
        // A packet within the last picture's own time is its second field, or is never meant to be shown.
        let free_from = self.last.as_ref().map(|last| last.start + last.end.since(last.start) * 3 / 4);
        lost.retain(|&packet| Some(packet) >= free_from);
        if let Some((first, last)) = lost.first().zip(lost.last()) {
            for _ in &lost {
                tally.add("damaged", "frames that could not be decoded");
            }
            let input = &self.input;
            let count = lost.len();
            let text = match self.last {
                Some(_) if count == 1 => format!("{input}: the frame at {first} could not be decoded"),
                Some(_) => format!("{input}: {count} frames from {first} to {last} could not be decoded"),
                None => format!(
                    "{input}: its first {count} frames could not be decoded, so its own times count from {} \
                     after its start",
                    time.counted_from(*first)
                ),
            };
            warn("damaged", text);
            if self.last.is_some() || self.stamps.is_some() {
                self.pass(count);
            }
            self.lost = lost;
        }
        if let Some(last) = self.last.as_ref().filter(|_| self.stamps.is_none() && time < Time::MAX) {
            let last = self.lost.last().map_or(last.start, |lost| last.start.max(*lost));
            let step = time.since(last);
            let (usual, count) = self.steps;
            if count >= STEADY && step > SHORTEST_GAP.max(3 * usual) {
                warn("gap", format_args!("{}: it has no frames between {last} and {time}", self.input));
            }
            self.steps = match step.abs_diff(usual) <= usual / 4 {
                true => (usual, (count + 1).min(3 * STEADY)),
                false => count.checked_sub(4).map_or((step, 0), |count| (usual, count)),
            };
        }
    }

    fn finish(&mut self) {
        if let Some(left @ 1..) =
            self.stamps.take().map(|(stamps, _)| stamps.take_while(Result::is_ok).count())
        {
            warn(
                "cut-short",
                format_args!("{}: it has {left} frames fewer than its time stamp file", self.input),
            );
            self.number += left as u64;
        }
    }
}

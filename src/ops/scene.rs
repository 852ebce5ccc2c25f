//! Puts the pictures of a video, which may be in several files, on the recording clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;

use crate::data::{Size, Time};
use crate::engine::Output;
use crate::error::{Error, Result};
use crate::formats::recording::video_parts;
use crate::formats::stamps::{self, Stamps};
use crate::media::{Decoded, Demand, Input, Pulled, VideoReader};
use crate::report;

/// What the other sources of a run need to know of its video.
#[derive(Clone)]
pub struct Scene {
    /// `None` for a live video, which has shown no frame yet.
    pub size: Option<Size>,
    /// The first frame's time on the tracker's clock, if the tracker stamped the frames.
    pub tracker_origin: Option<Time>,
    /// Each input, with the time of its first frame on the recording clock.
    pub parts: Vec<(Input, Time)>,
    /// The first frame's time in the first input.
    pub file_origin: Time,
}

#[derive(Clone)]
struct Part {
    input: Input,
    stamps: Option<std::path::PathBuf>,
}

impl Part {
    fn stamps(&self) -> Result<Option<Stamps>> {
        self.stamps.as_deref().map(stamps::open).transpose()
    }

    fn first_stamp(&self) -> Result<Option<Time>> {
        let first = |path: &Path| {
            stamps::open(path)?.next().unwrap_or_else(|| Err(Error::in_file(path, "it holds no frame times")))
        };
        self.stamps.as_deref().map(first).transpose()
    }
}

pub struct SceneReader {
    pub scene: Scene,
    /// The one being read, and those after it.
    parts: VecDeque<Part>,
    video: VideoReader,
    stamps: Option<Stamps>,
    with_packets: bool,
}

impl SceneReader {
    /// `stamps` names the file of frame times, if that is not found beside the video.
    pub fn open(input: &Input, stamps: Option<&Path>, with_packets: bool) -> Result<Self> {
        let parts: VecDeque<Part> = match input {
            Input::File(path) => video_parts(path, stamps)?
                .into_iter()
                .map(|part| Part { input: Input::File(part.path), stamps: part.stamps })
                .collect(),
            _ => [Part { input: input.clone(), stamps: stamps.map(Path::to_owned) }].into(),
        };
        let (video, tracker_origin) =
            (VideoReader::open(&parts[0].input, with_packets)?, parts[0].first_stamp()?);
        let start = |part: &Part| {
            Ok((
                part.input.clone(),
                part.first_stamp()?.unwrap_or_default().counted_from(tracker_origin.unwrap_or_default()),
            ))
        };
        let scene = Scene {
            size: Some(video.size),
            tracker_origin,
            parts: parts.iter().map(start).collect::<Result<_>>()?,
            file_origin: video.origin,
        };
        Ok(Self { scene, stamps: parts[0].stamps()?, parts, video, with_packets })
    }

    fn restart_part(&mut self) -> Result<()> {
        (self.video, self.stamps) =
            (VideoReader::open(&self.parts[0].input, self.with_packets)?, self.parts[0].stamps()?);
        Ok(())
    }

    /// The tracker's times of each part's frames, if it has stamped them.
    fn stamped_times(&self) -> Result<Option<Vec<Vec<Time>>>> {
        let times = |origin: Time| {
            let of = |part: &Part| {
                part.stamps()?.into_iter().flatten().map(|stamp| Ok(stamp?.counted_from(origin))).collect()
            };
            self.parts.iter().map(of).collect()
        };
        self.scene.tracker_origin.map(times).transpose()
    }

    /// The times of all frames, found without decoding if that can be done.
    pub fn frame_times(mut self) -> Result<Vec<Time>> {
        if let Some(times) =
            self.stamped_times()?.map(|parts| parts.concat()).or_else(|| self.video.index(|_, _| false))
        {
            return Ok(times);
        }
        let mut times = Vec::new();
        loop {
            match self.video.pull()? {
                Pulled::Item((time, _)) => times.push(time),
                Pulled::Idle => {}
                Pulled::End => return Ok(times),
            }
        }
    }

    /// Skips what it can of the frames before `span`, and gives their number. It moves the end of `span`
    /// on to where the last frame in it ends, so that this frame gets all of its gaze and sound.
    pub fn narrow(&mut self, span: &mut Range<Time>) -> Result<u64> {
        let (from, to) = (span.start, span.end);
        let furthest = if to == Time::MAX { from } else { to };
        if furthest <= Time::ZERO {
            return Ok(0);
        }
        let stamped = self.stamped_times()?;
        let Some(parts) =
            stamped.clone().or_else(|| Some(vec![self.video.index(|_, time| time >= furthest)?]))
        else {
            return Ok(0);
        };
        // Frame numbers leave out frames that go back in time, so where there are any, only decoding can count.
        if !parts.iter().flatten().is_sorted() {
            return Ok(0);
        }
        span.end = parts.iter().flatten().copied().find(|&time| time >= to).unwrap_or(to);
        let Some(part) = parts.iter().position(|times| times.last().is_some_and(|&last| last >= from)) else {
            return Err(Error::input(format!(
                "--from is after the last frame, which is at {}",
                parts.concat().last().unwrap_or(&Time::ZERO)
            )));
        };
        if part > 0 {
            self.parts.drain(..part);
            self.restart_part()?;
        }
        let passed = parts[..part].iter().map(Vec::len).sum::<usize>();
        // One frame early, since the last frame of all lasts as long as the one before it.
        let count = parts[part].partition_point(|&time| time < from).saturating_sub(1);
        if count == 0 {
            return Ok(passed as u64);
        }
        let in_file =
            if stamped.is_some() { self.video.index(|seen, _| seen > count) } else { Some(parts[0].clone()) };
        if !in_file.and_then(|times| times.get(count).copied()).is_some_and(|time| self.video.seek(time)) {
            return self.restart_part().map(|()| passed as u64);
        }
        self.stamps.iter_mut().for_each(|stamps| drop(stamps.nth(count - 1)));
        Ok((passed + count) as u64)
    }

    /// Leaves undecoded what `demand` does not need, unless frames go by a tracker's stamps.
    pub fn skip_all_but(&mut self, demand: Demand) {
        if self.scene.tracker_origin.is_none() {
            self.video.skip_all_but(demand);
        }
    }

    pub fn pull(&mut self, out: &mut Output) -> Result<Pulled<(Time, Decoded)>> {
        match self.video.pull()? {
            Pulled::Item((time, decoded)) => {
                let time = match self.stamps.as_mut().zip(self.scene.tracker_origin) {
                    Some((stamps, origin)) => {
                        stamps.next().transpose()?.map(|stamp| stamp.counted_from(origin))
                    }
                    None => Some(time),
                };
                out.count_dropped(
                    usize::from(time.is_none()),
                    "frames that the time stamp file has no time for",
                );
                Ok(time.map_or(Pulled::Idle, |time| Pulled::Item((time, decoded))))
            }
            Pulled::Idle => Ok(Pulled::Idle),
            Pulled::End => {
                if let Some(left @ 1..) =
                    self.stamps.take().map(|stamps| stamps.take_while(Result::is_ok).count())
                {
                    report::warn(format_args!(
                        "{}: it has {left} frames fewer than its time stamp file",
                        self.parts[0].input
                    ));
                }
                if self.parts.len() == 1 {
                    return Ok(Pulled::End);
                }
                self.parts.pop_front();
                self.restart_part().map(|()| Pulled::Idle)
            }
        }
    }
}

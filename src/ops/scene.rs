//! Puts the pictures of a video, which may be in several files, on the recording clock.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::data::{Picture, Size, Time};
use crate::engine::Output;
use crate::error::{Error, Result};
use crate::formats::neon::Records;
use crate::formats::recording::{VideoPart, video_parts};
use crate::media::{Pulled, VideoReader};
use crate::report;

/// What the other sources of a run need to know of its video.
#[derive(Clone)]
pub struct Scene {
    pub size: Size,
    /// The first frame's time on the tracker's clock, if the tracker stamped the frames.
    pub tracker_origin: Option<Time>,
    /// Each file, with the time of its first frame on the recording clock.
    pub parts: Vec<(PathBuf, Time)>,
    /// The first frame's time in the first file.
    pub file_origin: Time,
}

pub struct Shown {
    pub time: Time,
    /// What the container says, for want of a next frame.
    pub length: Duration,
    pub picture: Picture,
}

pub struct SceneReader {
    pub scene: Scene,
    part: Part,
    later: VecDeque<VideoPart>,
}

struct Part {
    path: PathBuf,
    video: VideoReader,
    stamps: Option<Records>,
}

impl Part {
    fn open(part: VideoPart) -> Result<Self> {
        let stamps = part.stamps.as_deref().map(Records::open).transpose()?;
        Ok(Self { video: VideoReader::open(&part.path)?, path: part.path, stamps })
    }
}

fn first_stamp(part: &VideoPart) -> Result<Option<Time>> {
    let first = |path: &Path| {
        Records::open(path)?.next_time()?.ok_or_else(|| Error::in_file(path, "the file is empty"))
    };
    part.stamps.as_deref().map(first).transpose()
}

impl SceneReader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut later = VecDeque::from(video_parts(path)?);
        let tracker_origin = first_stamp(&later[0])?;
        let start = |part: &VideoPart| {
            Ok((
                part.path.clone(),
                first_stamp(part)?.unwrap_or_default().counted_from(tracker_origin.unwrap_or_default()),
            ))
        };
        let parts = later.iter().map(start).collect::<Result<_>>()?;
        let part = Part::open(later.pop_front().expect("a video has a part"))?;
        let scene = Scene { size: part.video.size, tracker_origin, parts, file_origin: part.video.origin };
        Ok(Self { scene, part, later })
    }

    pub fn pull(&mut self, out: &mut Output) -> Result<Pulled<Shown>> {
        match self.part.video.pull()? {
            Pulled::Item(decoded) => {
                let time = match self.part.stamps.as_mut().zip(self.scene.tracker_origin) {
                    Some((stamps, origin)) => stamps.next_time()?.map(|stamp| stamp.counted_from(origin)),
                    None => Some(decoded.time),
                };
                out.count_dropped(
                    usize::from(time.is_none()),
                    "frames that the time stamp file has no time for",
                );
                Ok(time.map_or(Pulled::Idle, |time| {
                    Pulled::Item(Shown { time, length: decoded.length, picture: decoded.picture })
                }))
            }
            Pulled::Idle => Ok(Pulled::Idle),
            Pulled::End => {
                if let Some(left @ 1..) = self.part.stamps.as_ref().map(|stamps| stamps.left) {
                    report::warn(format_args!(
                        "{}: it has {left} frames fewer than its time stamp file",
                        self.part.path.display()
                    ));
                }
                let Some(next) = self.later.pop_front() else { return Ok(Pulled::End) };
                self.part = Part::open(next)?;
                Ok(Pulled::Idle)
            }
        }
    }
}

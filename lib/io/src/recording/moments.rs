//! What the viewer of a recording saw at given times, and where they looked.

use std::path::{Path, PathBuf};
use std::time::Duration;

use scanpath_engine::data::{Kind, Picture, Point, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::quietly;

use super::{Located, Sources, StoredGaze, StreamRequest};
use crate::formats::Tally;

/// Gaze within this of a time says where the viewer looked then.
const NEAR: Duration = Duration::from_millis(50);

pub struct Moments {
    folder: PathBuf,
    sources: Sources,
    /// Each time that was asked for, in order, with the positions near it.
    gaze: Vec<(Time, Vec<[f64; 2]>)>,
}

fn locate(sources: &Sources, op: &'static str, kind: Kind) -> Result<Located> {
    Ok(sources.locate(&[StreamRequest::named(op, op, kind)], false)?.remove(0))
}

impl Moments {
    /// Reads the gaze once, for all `times`. Notices are muted, since they would seem to be the calling
    /// run's.
    pub fn open(folder: &Path, times: impl Iterator<Item = Time>) -> Result<Self> {
        let mut gaze = Vec::from_iter(times.map(|time| (time, Vec::new())));
        gaze.sort_by_key(|(time, _)| *time);
        quietly(|| {
            let sources = Sources::of(folder)?;
            let stream = locate(&sources, "gaze", Kind::Gaze)?;
            let mut file =
                StoredGaze::open(&stream)?.ok_or_else(|| Error::in_file(folder, "it has no gaze"))?;
            let placement = file.placement(&stream)?;
            while let Some(sample) = file.next_sample(&mut Tally::default())? {
                let first = gaze.partition_point(|(time, _)| *time + NEAR < sample.time);
                for (_, near) in gaze[first..].iter_mut().take_while(|(time, _)| *time <= sample.time + NEAR)
                {
                    near.extend(placement.place(sample).fractions());
                }
            }
            Ok(Self { folder: folder.to_owned(), sources, gaze })
        })
    }

    /// The frame shown at one of the times, cropped as recording.yaml says, and a place on it: the `given`
    /// fractions of the whole frame, or else the median gaze.
    pub fn at(&self, time: Time, given: Option<[f64; 2]>) -> Result<(Picture, Point)> {
        let lacking = |what| Error::in_file(&self.folder, format!("it has no {what} at {time}"));
        let near = self.gaze.iter().find(|(asked, near)| *asked == time && !near.is_empty());
        let median = near.map(|(_, near)| {
            [0, 1].map(|axis| {
                let mut values = Vec::from_iter(near.iter().map(|position| position[axis]));
                *values.select_nth_unstable_by(near.len() / 2, f64::total_cmp).1
            })
        });
        let place = given.or(median).ok_or_else(|| lacking("gaze"))?;
        let picture = quietly(|| self.picture_at(time))?.ok_or_else(|| lacking("frame"))?;
        let at = picture.point_at(place);
        Ok((picture, at))
    }

    fn picture_at(&self, time: Time) -> Result<Option<Picture>> {
        let Located { reader: Some(mut reader), .. } = locate(&self.sources, "video", Kind::Frames)? else {
            return Ok(None);
        };
        reader.narrow(&(time..Time::MAX))?;
        let mut shown = None;
        while let Some((start, frame)) = reader.next_frame(&mut Tally::default())? {
            if start > time {
                break;
            }
            shown = Some((start, frame));
        }
        let shown = shown.filter(|(start, frame)| time <= *start + 2 * frame.length.max(NEAR));
        let Some((_, frame)) = shown else { return Ok(None) };
        let camera = &reader.camera;
        let picture = camera.redacted(&frame.picture)?.map_or_else(|| frame.picture.detach(), Ok)?;
        let Some(crop) = camera.hiding.crop else { return Ok(Some(picture)) };
        let part = camera.part_of(&picture, crop).map_err(|error| error.within(self.folder.display()))?;
        Ok(Some(picture.cropped(part)))
    }
}

//! A video that can wait: one that GStreamer decodes, a DICOM file, or the stimuli of trials.

use std::sync::Arc;

use scanpath_engine::data::{Layout, Orientation, Picture, Pixels, Rect, Size, Time};
use scanpath_engine::error::Result;

use super::slides::Slides;
use crate::formats::pictures::dicom::{Dicom, is_dicom};
use crate::formats::pictures::still;
use crate::media::{Decoded, Input, VideoReader};

/// Its methods are those of [`VideoReader`].
pub enum StoredVideo {
    Coded(Box<VideoReader>),
    /// A DICOM file, and the number of its next frame.
    Dicom(Arc<Dicom>, usize),
    Slides(Slides),
    /// Only the times of the frames that are still to come, and a picture that stands for each.
    Listed(std::vec::IntoIter<Time>, Picture),
}

/// A frame of a DICOM file, which is decoded each time that it is read.
struct DicomFrame {
    file: Arc<Dicom>,
    number: usize,
}

impl Pixels for DicomFrame {
    fn size(&self) -> Size {
        self.file.size()
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        reader(&Layout::rgb(self.size()), &[&self.file.rgb(self.number)?]);
        Ok(())
    }

    fn is_lazy(&self) -> bool {
        true
    }
}

impl StoredVideo {
    pub fn open(input: &Input, with_packets: bool) -> Result<Self> {
        match input.file().filter(|path| is_dicom(path)) {
            Some(path) => Ok(Self::Dicom(Dicom::open(path)?.into(), 0)),
            None => Ok(Self::Coded(VideoReader::open(input, with_packets)?.into())),
        }
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Coded(video) => video.size,
            Self::Dicom(file, _) => file.size(),
            Self::Slides(slides) => slides.screen,
            Self::Listed(_, picture) => picture.size(),
        }
    }

    pub fn origin(&self) -> Time {
        if let Self::Coded(video) = self { video.origin } else { Time::ZERO }
    }

    pub fn pixel_aspect(&self) -> f64 {
        match self {
            Self::Coded(video) => video.pixel_aspect,
            Self::Dicom(file, _) => file.pixel_aspect,
            Self::Slides(_) | Self::Listed(..) => 1.0,
        }
    }

    pub fn stated_length(&self) -> Option<Time> {
        if let Self::Coded(video) = self { video.stated_length() } else { self.length() }
    }

    /// Whether it is one picture and no film. `input` is what it was opened from.
    pub fn is_still(&self, input: &Input) -> bool {
        match self {
            Self::Dicom(file, _) => file.times.len() == 2,
            _ => input.file().is_some_and(still::is_named_as_one),
        }
    }

    /// What the file states to be its ultrasound picture.
    pub fn region(&self) -> Option<Rect> {
        if let Self::Dicom(file, _) = self { file.region } else { None }
    }

    /// From now on it decodes nothing and gives no pixels, if the packets tell all that decoding would.
    pub fn list_only(&mut self) {
        if let Self::Coded(video) = self
            && let Some(times) = video.index(|_, _| false)
        {
            *self = Self::Listed(times.into_iter(), Picture::absent(video.size));
        }
    }

    pub fn take_lost_before(&mut self, time: Time) -> Vec<Time> {
        if let Self::Coded(video) = self { video.take_lost_before(time) } else { Vec::new() }
    }

    pub fn next_picture(&mut self) -> Result<Option<(Time, Decoded)>> {
        match self {
            Self::Coded(video) => video.next_picture(),
            Self::Slides(slides) => slides.next_picture(),
            Self::Listed(times, picture) => Ok(times.next().map(|time| (time, Decoded::of(picture.clone())))),
            Self::Dicom(file, next) => {
                let [start, end, ..] = file.times[*next..] else { return Ok(None) };
                let picture =
                    Picture::new(DicomFrame { file: file.clone(), number: *next }, Orientation::default());
                *next += 1;
                Ok(Some((start, Decoded::lasting(end.since(start), picture))))
            }
        }
    }

    pub fn index(&self, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
        match self {
            Self::Coded(video) => video.index(enough),
            Self::Slides(slides) => Some(slides.times()),
            Self::Dicom(file, _) => file.times.split_last().map(|(_, starts)| starts.to_vec()),
            Self::Listed(..) => None,
        }
    }

    pub fn length(&self) -> Option<Time> {
        match self {
            Self::Coded(video) => video.length(),
            Self::Slides(slides) => slides.end(),
            Self::Dicom(file, _) => file.times.last().copied(),
            Self::Listed(..) => None,
        }
    }

    pub fn seek(&mut self, time: Time) -> bool {
        match self {
            Self::Coded(video) => video.seek(time),
            Self::Slides(slides) => slides.seek(time),
            Self::Dicom(file, next) => file.times.binary_search(&time).map(|found| *next = found).is_ok(),
            Self::Listed(..) => false,
        }
    }
}

//! A video that can wait: one that GStreamer decodes, or a DICOM file.

use std::sync::{Arc, OnceLock};

use scanpath_engine::data::{Layout, Orientation, Picture, Pixels, Rect, Size, Time};
use scanpath_engine::error::Result;

use crate::formats::pictures::dicom::{Dicom, is_dicom};
use crate::media::{Decoded, Demand, Input, Pulled, VideoReader};

/// Its methods are those of [`VideoReader`].
pub enum StoredVideo {
    Coded(Box<VideoReader>),
    /// With the number of its next frame.
    Dicom(Arc<Dicom>, usize),
}

/// It is decoded when it is first read.
struct DicomFrame {
    file: Arc<Dicom>,
    number: usize,
    rgb: OnceLock<Result<Vec<u8>>>,
}

impl Pixels for DicomFrame {
    fn size(&self) -> Size {
        self.file.size()
    }

    fn bytes(&self) -> usize {
        3 * self.size().area()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        let rgb = self.rgb.get_or_init(|| self.file.rgb(self.number)).as_ref().map_err(Clone::clone)?;
        reader(&Layout::rgb(self.size()), &[rgb]);
        Ok(())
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
        }
    }

    pub fn origin(&self) -> Time {
        if let Self::Coded(video) = self { video.origin } else { Time::ZERO }
    }

    /// What the file states to be its ultrasound picture.
    pub fn region(&self) -> Option<Rect> {
        if let Self::Dicom(file, _) = self { file.region } else { None }
    }

    pub fn skip_all_but(&mut self, demand: Demand) {
        if let Self::Coded(video) = self {
            video.skip_all_but(demand);
        }
    }

    pub fn list_only(&mut self) {
        if let Self::Coded(video) = self {
            video.list_only();
        }
    }

    pub fn take_undecoded_before(&mut self, time: Time) -> Vec<Time> {
        if let Self::Coded(video) = self { video.take_undecoded_before(time) } else { Vec::new() }
    }

    pub fn pull(&mut self) -> Result<Pulled<(Time, Decoded)>> {
        let (file, next) = match self {
            Self::Coded(video) => return video.pull(),
            Self::Dicom(file, next) => (file, next),
        };
        let [start, end, ..] = file.times[*next..] else { return Ok(Pulled::End) };
        let pixels = DicomFrame { file: file.clone(), number: *next, rgb: OnceLock::new() };
        let mut decoded = Decoded::of(Picture::new(pixels, Orientation::default()));
        (decoded.length, *next) = (end.since(start), *next + 1);
        Ok(Pulled::Item((start, decoded)))
    }

    pub fn index(&self, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
        match self {
            Self::Coded(video) => video.index(enough),
            Self::Dicom(file, _) => file.times.split_last().map(|(_, starts)| starts.to_vec()),
        }
    }

    pub fn length(&self) -> Option<Time> {
        match self {
            Self::Coded(video) => video.length(),
            Self::Dicom(file, _) => file.times.last().copied(),
        }
    }

    pub fn seek(&mut self, time: Time) -> bool {
        match self {
            Self::Coded(video) => video.seek(time),
            Self::Dicom(file, next) => file.times.binary_search(&time).map(|found| *next = found).is_ok(),
        }
    }
}

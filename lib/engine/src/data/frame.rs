use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::ser::SerializeMap;

use super::content::{Content, write_entries};
use super::{Coded, Gaze, LabelId, Message, Picture, Size, Time};

/// Frames may be missing for this long in a video that goes on.
const LONGEST_GAP: Duration = Duration::from_secs(1);

/// One frame of a video and what is known about it. Cloning copies no pixels.
#[derive(Clone)]
pub struct Frame {
    /// When it is first shown.
    pub time: Time,
    /// When the next frame replaces it.
    pub end: Time,
    /// From 0, in display order.
    pub number: u64,
    /// Its pixels, which are fetched when they are read.
    pub picture: Picture,
    #[doc(hidden)]
    pub attachments: Vec<Attachment>,
    /// The compressed packets. They are kept only for a run log, and only while the picture is unmodified.
    #[doc(hidden)]
    pub coded: Option<Arc<Coded>>,
    /// `None` until maps have been added to the frames.
    #[doc(hidden)]
    pub attention: Option<Attention>,
}

/// The messages of another stream that `align` has given a frame.
#[derive(Clone)]
pub struct Attachment {
    /// The input of `align` that they came by, which is also their JSON field.
    pub input: &'static str,
    /// `None` if that input takes only one stream.
    pub stream: Option<Arc<str>>,
    pub messages: Arc<[Message]>,
    /// For gaze that is that of several viewers: all of their names, also if some have no samples here.
    pub viewers: Option<Arc<[String]>>,
}

impl Attachment {
    pub fn new(input: &'static str, messages: Arc<[Message]>) -> Self {
        Self { input, stream: None, messages, viewers: None }
    }
}

impl Frame {
    /// Frame times are rounded, so a moment this near the next frame may fall on it.
    #[doc(hidden)]
    pub const ROUNDING: Duration = Duration::from_micros(1);

    /// A frame that is shown from `time` until `end`.
    pub fn new(number: u64, time: Time, end: Time, picture: Picture) -> Self {
        Self { time, end, number, picture, attachments: Vec::new(), coded: None, attention: None }
    }

    /// What `align` gave it from its `input`, each with its stream if that input takes a list.
    pub fn attached(&self, input: &str) -> impl Iterator<Item = (Option<&str>, &Message)> {
        let attachments = self.attachments.iter().filter(move |attachment| attachment.input == input);
        attachments.flat_map(|one| one.messages.iter().map(|message| (one.stream.as_deref(), message)))
    }

    /// The gaze that `align` gave it.
    pub fn gaze(&self) -> impl Iterator<Item = &Gaze> {
        self.attached("gaze").filter_map(|(_, message)| match message {
            Message::Gaze(sample) => Some(sample),
            _ => None,
        })
    }

    /// The viewers' names, if `align` gave it the gaze of several.
    pub fn viewers(&self) -> Option<Arc<[String]>> {
        self.attachments.iter().find_map(|attachment| attachment.viewers.clone())
    }

    /// Adds `new`, in place of whatever came by the same input and stream before.
    #[doc(hidden)]
    pub fn attach(&mut self, new: Attachment) {
        match self.attachments.iter_mut().find(|old| (old.input, &old.stream) == (new.input, &new.stream)) {
            Some(old) => *old = new,
            None => self.attachments.push(new),
        }
    }

    /// The same frame with another `picture`. `moved` moves its gaze, and `zoom` scales its map's Gaussian.
    #[doc(hidden)]
    pub fn showing(&self, picture: Picture, moved: impl Fn(Gaze) -> Gaze, zoom: f64) -> Self {
        // The packets hold the old picture, with whatever has been cut away.
        let mut frame = Self { picture, coded: None, ..self.clone() };
        if let Some(gaze) = frame.attachments.iter_mut().find(|attachment| attachment.input == "gaze") {
            gaze.messages = self.gaze().map(|sample| moved(*sample).into()).collect();
        }
        frame.attention =
            self.attention.as_ref().map(|map| Attention::of(&frame, map.sigma * zoom, map.size));
        frame
    }

    /// The same frame with a `copy` of its picture, holding no decoder's buffer, so that it can wait for
    /// long.
    #[doc(hidden)]
    pub fn kept_as(&self, copy: Picture) -> Self {
        let mut frame = Self { picture: copy.standing_for(&self.picture), coded: None, ..self.clone() };
        for views in frame.attachments.iter_mut().filter(|attachment| attachment.input == "views") {
            let frames = views.messages.iter().filter_map(|view| Arc::<Self>::try_from(view.clone()).ok());
            views.messages = frames.map(|view| view.kept_as(view.picture.without_pixels()).into()).collect();
        }
        frame
    }

    /// The pixels that its gaze fell in.
    #[doc(hidden)]
    pub fn gazed_pixels(&self) -> impl Iterator<Item = [u32; 2]> {
        let size = self.picture.size();
        self.gaze().filter_map(move |sample| size.pixel_at(sample.position?))
    }

    /// The distinct pixels that each viewer's gaze fell in, for those who looked at the picture.
    #[doc(hidden)]
    pub fn pixels_by_viewer(&self) -> Vec<Vec<[u32; 2]>> {
        let size = self.picture.size();
        let mut all = Vec::<(Option<LabelId>, Vec<[u32; 2]>)>::new();
        for sample in self.gaze() {
            let Some(pixel) = sample.position.and_then(|position| size.pixel_at(position)) else { continue };
            match all.iter_mut().find(|(viewer, _)| *viewer == sample.viewer) {
                Some((_, pixels)) => pixels.push(pixel),
                None => all.push((sample.viewer, vec![pixel])),
            }
        }
        all.into_iter().map(|(_, pixels)| distinct(pixels)).collect()
    }

    /// Whether any of its gaze is on the picture.
    #[doc(hidden)]
    pub fn has_gaze(&self) -> bool {
        self.gazed_pixels().next().is_some()
    }

    /// If no frame follows by this time, the video has ended or its camera is away.
    #[doc(hidden)]
    pub fn next_due_by(&self) -> Time {
        self.end + LONGEST_GAP.max(self.end.since(self.time) * 3 / 2)
    }
}

impl Content for Frame {
    const COLUMNS: &[&str] = &["time", "frame", "width", "height"];

    fn span(&self) -> Range<Time> {
        self.time..self.end
    }

    fn bytes(&self) -> usize {
        let attached = self.attachments.iter().flat_map(|attachment| &*attachment.messages);
        size_of::<Self>() + self.picture.bytes() + attached.map(Message::bytes).sum::<usize>()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let Size { width, height } = self.picture.size();
        write_entries!(map, "time": self.time, "frame": self.number, "width": width, "height": height)?;
        let mut lists = BTreeMap::<_, BTreeMap<_, _>>::new();
        let mut views = BTreeMap::new();
        for Attachment { input, stream, messages, .. } in &self.attachments {
            match (stream.as_deref(), *input, &**messages) {
                (None, ..) => map.serialize_entry(input, &**messages)?,
                (Some(stream), "views", [Message::Frame(view)]) => {
                    _ = views.insert(stream, Some(view.number))
                }
                (Some(stream), "views", _) => _ = views.insert(stream, None),
                (Some(stream), ..) => _ = lists.entry(input).or_default().insert(stream, &**messages),
            }
        }
        lists.iter().try_for_each(|(input, streams)| map.serialize_entry(input, streams))?;
        if views.is_empty() { Ok(()) } else { map.serialize_entry("views", &views) }
    }
}

/// All that defines a frame's attention map. The map is only drawn for a node that reads it.
#[derive(Debug, Clone, PartialEq)]
pub struct Attention {
    /// The pixels of the frame that gaze fell in, each once for one viewer. With none, the frame has no map.
    pub marks: Arc<[[u32; 2]]>,
    pub frame: Size,
    /// The Gaussian's standard deviation, in the frame's pixels.
    pub sigma: f64,
    /// The size of the map.
    pub size: Size,
}

fn distinct(mut pixels: Vec<[u32; 2]>) -> Vec<[u32; 2]> {
    pixels.sort_unstable();
    pixels.dedup();
    pixels
}

impl Attention {
    pub fn new(marks: Vec<[u32; 2]>, frame: Size, sigma: f64, size: Size) -> Self {
        Self { marks: distinct(marks).into(), frame, sigma, size }
    }

    /// The map of the gaze of `frame`. Each viewer has as many marks, so that a faster or noisier tracker
    /// weighs no more.
    pub fn of(frame: &Frame, sigma: f64, size: Size) -> Self {
        let viewers = frame.pixels_by_viewer();
        let most = viewers.iter().map(Vec::len).max().unwrap_or(0);
        let marks = viewers.iter().flat_map(|own| (0..most).map(move |mark| own[mark * own.len() / most]));
        Self { marks: marks.collect(), frame: frame.picture.size(), sigma, size }
    }
}

impl Frame {
    /// A grey frame of 100 × 50 pixels, shown between two times in milliseconds.
    #[doc(hidden)]
    pub fn sample(number: u64, from: i64, to: i64) -> Self {
        let picture = Picture::rgb(Size::new(100, 50), vec![128; 15_000]).unwrap();
        Self::new(number, Time::from_millis(from), Time::from_millis(to), picture)
    }

    /// The same frame with gaze at these pixels.
    #[doc(hidden)]
    pub fn with_gaze(mut self, points: &[[f64; 2]]) -> Self {
        let sample = |&[x, y]: &[f64; 2]| {
            Gaze::new(self.time, Some(super::Point { x, y }), self.picture.size()).into()
        };
        let messages = points.iter().map(sample).collect();
        self.attach(Attachment::new("gaze", messages));
        self
    }
}

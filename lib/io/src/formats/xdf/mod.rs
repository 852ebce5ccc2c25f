//! XDF, the container that Lab Streaming Layer's recorder writes.

mod chunks;
mod clock;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::text::header::make_unique;
use chunks::{CLOCK_OFFSET, Chunks, SAMPLES, STREAM_HEADER, take};
use clock::Corrections;

/// The text of each element in a channel's description, by the element's name.
pub type Channel = HashMap<String, String>;

/// The most channels that a stream may have, even if only some are read.
pub const MAX_STORED_CHANNELS: usize = 1 << 16;

#[derive(Clone)]
pub struct XdfStream {
    id: u32,
    pub name: String,
    /// Its `type`, such as `Gaze` or `Markers`.
    pub content: String,
    /// Each has a `label` that no other has. One that the header does not label is `ch1`, `ch2` and so on.
    pub channels: Vec<Channel>,
    /// How many channels the header describes. Unless that is all of them, no description is used.
    pub described: usize,
    pub channel_count: usize,
    format: String,
    /// The time between samples that have no timestamp of their own, in seconds.
    interval: f64,
    /// Measured times of its clock, each with what must be added to get the recorder's.
    offsets: Vec<[f64; 2]>,
}

/// The streams of the file at `path`.
pub fn streams(path: &Path) -> Result<Vec<XdfStream>> {
    let mut chunks = Chunks::open(path)?;
    let mut streams = Vec::new();
    while let Some((tag, id, mut body)) = chunks.next_chunk(|tag, _| tag != SAMPLES)? {
        if tag == STREAM_HEADER {
            streams.push(
                XdfStream::parse(id, body)
                    .ok_or_else(|| Error::in_file(path, "a stream's header is damaged"))?,
            );
        } else if let (CLOCK_OFFSET, Some(stream)) = (tag, streams.iter_mut().find(|stream| stream.id == id))
        {
            let [time, offset] =
                [(); 2].map(|()| take(&mut body).map(f64::from_le_bytes).filter(|value| value.is_finite()));
            stream.offsets.extend(time.zip(offset).map(<[f64; 2]>::from));
        }
    }
    make_unique(streams.iter_mut().map(|stream| &mut stream.name));
    Ok(streams)
}

/// The names and types of `streams`, for a message.
pub fn listed<'a>(streams: impl IntoIterator<Item = &'a XdfStream>) -> String {
    let describe = |stream: &XdfStream| format!("`{}` ({})", stream.name, stream.content);
    streams.into_iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// The one of the `streams` of the file at `path` that is called `name`, in any letter case.
pub fn named<'a>(path: &Path, streams: &'a [XdfStream], name: &str) -> Result<&'a XdfStream> {
    let lacking =
        || Error::in_file(path, format!("it has no stream `{name}`; its streams are {}", listed(streams)));
    streams.iter().find(|stream| stream.name.eq_ignore_ascii_case(name)).ok_or_else(lacking)
}

impl XdfStream {
    /// `xml` is the header of a stream in a file, or the same description of a live stream.
    pub fn parse(id: u32, xml: &[u8]) -> Option<Self> {
        let xml = String::from_utf8_lossy(xml);
        let document = roxmltree::Document::parse(xml.trim_end_matches('\0')).ok()?;
        let field = |name: &str| {
            document.root_element().children().find(|child| child.has_tag_name(name))?.text().map(str::trim)
        };
        let describe = |channel: roxmltree::Node| {
            channel
                .children()
                .filter_map(|child| {
                    Some((child.tag_name().name().to_owned(), child.text()?.trim().to_owned()))
                })
                .collect()
        };
        let rate: f64 = field("nominal_srate")?.parse().ok()?;
        let channel_count: usize = field("channel_count")?.parse().ok()?;
        let mut channels: Vec<Channel> =
            document.descendants().filter(|node| node.has_tag_name("channel")).map(describe).collect();
        let described = channels.len();
        if described != channel_count {
            channels = vec![Channel::new(); channel_count.min(MAX_STORED_CHANNELS)];
        }
        make_unique((1..).zip(&mut channels).map(|(number, channel)| {
            channel.retain(|_, text| !text.is_empty());
            channel.entry("label".to_owned()).or_insert_with(|| format!("ch{number}"))
        }));
        Some(Self {
            id,
            name: field("name").filter(|name| !name.is_empty()).unwrap_or("stream").to_owned(),
            content: field("type").unwrap_or_default().to_owned(),
            channels,
            described,
            channel_count,
            format: field("channel_format")?.to_owned(),
            interval: if rate > 0.0 { rate.recip() } else { 0.0 },
            offsets: Vec::new(),
        })
    }

    pub fn labels(&self) -> Vec<&str> {
        self.channels.iter().map(|channel| channel["label"].as_str()).collect()
    }

    pub fn is_text(&self) -> bool {
        self.format == "string"
    }

    /// Whether its samples are markers: texts, or numeric codes in a stream whose type says so.
    pub fn holds_markers(&self) -> bool {
        self.is_text() || (self.content.to_lowercase().starts_with("marker") && !self.stamps_frames())
    }

    /// Whether it has no fixed rate.
    pub fn is_irregular(&self) -> bool {
        self.interval == 0.0
    }

    /// Whether it has one sample for each frame of a video.
    pub fn stamps_frames(&self) -> bool {
        let about = format!("{} {}", self.name, self.content).to_lowercase();
        self.channel_count <= 2 && ["video", "frame", "camera"].iter().any(|word| about.contains(word))
    }

    pub fn read(&self, path: &Path) -> Result<Reader> {
        let chunks = Chunks::open(path)?;
        let corrections = Corrections::fit(&self.offsets);
        Ok(Reader {
            path: path.to_owned(),
            stream: self.clone(),
            chunks,
            corrections,
            body: Vec::new(),
            at: 0,
            left: 0,
            stamp: 0.0,
            values: Vec::new(),
            text: Vec::new(),
        })
    }
}

/// Reads one stream's samples.
pub struct Reader {
    path: PathBuf,
    stream: XdfStream,
    chunks: Chunks,
    corrections: Corrections,
    body: Vec<u8>,
    /// Where the next sample starts in `body`, and how many it still has.
    at: usize,
    left: u64,
    stamp: f64,
    /// The current sample's numbers. For a stream of text, `text` has the sample instead.
    pub values: Vec<f64>,
    pub text: Vec<u8>,
}

impl Reader {
    /// Moves to the next sample, and gives its time on the recorder's clock.
    pub fn next_time(&mut self) -> Result<Option<Time>> {
        let damaged = |path: &Path| Error::in_file(path, "a chunk of samples is damaged");
        while self.left == 0 {
            let id = self.stream.id;
            let Some((_, _, mut body)) =
                self.chunks.next_chunk(|tag, stream| (tag, stream) == (SAMPLES, id))?
            else {
                return Ok(None);
            };
            self.left = chunks::length(&mut body).ok_or_else(|| damaged(&self.path))?;
            self.body = body.to_vec();
            self.at = 0;
        }
        self.left -= 1;
        self.sample()
            .and_then(|()| Time::from_seconds(self.corrections.apply(self.stamp)))
            .map(Some)
            .ok_or_else(|| damaged(&self.path))
    }

    fn sample(&mut self) -> Option<()> {
        let bytes = &mut &self.body[self.at..];
        self.stamp = if take(bytes)? == [0] {
            self.stamp + self.stream.interval
        } else {
            f64::from_le_bytes(take(bytes)?)
        };
        self.values.clear();
        self.text.clear();
        for _ in 0..self.stream.channel_count {
            let value = match self.stream.format.as_str() {
                "float32" => f32::from_le_bytes(take(bytes)?).into(),
                "double64" => f64::from_le_bytes(take(bytes)?),
                "int8" => i8::from_le_bytes(take(bytes)?).into(),
                "int16" => i16::from_le_bytes(take(bytes)?).into(),
                "int32" => i32::from_le_bytes(take(bytes)?).into(),
                "int64" => i64::from_le_bytes(take(bytes)?) as f64,
                _ => {
                    let length = usize::try_from(chunks::length(bytes)?).ok()?;
                    if !self.text.is_empty() && length > 0 {
                        self.text.push(b' ');
                    }
                    self.text.extend(bytes.split_off(..length)?);
                    f64::NAN
                }
            };
            self.values.push(value);
        }
        self.at = self.body.len() - bytes.len();
        Some(())
    }
}

//! Writes a run log. Messages reach the file a chunk at a time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use mcap::records::MessageHeader;
use prost::Message as _;
use scanpath_engine::data::{Kind, Level, Notice, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::ParamChange;
use scanpath_engine::notices::Dropped;

use super::about::{self, About};
use super::convert::{record, schema_of};
use super::{CHANGES, DROPS, NOTICES, PACKAGE, PREVIEW, PROFILE, VERSION, preview, proto};

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/log.bin"));

pub struct LogWriter {
    pub path: PathBuf,
    writer: mcap::Writer<BufWriter<File>>,
    /// Each channel's id and count: the streams', the previews', the changes', the notices' and the drops'.
    channels: Vec<(u16, u32)>,
    /// The name of each stream that has a preview, and that preview's place among the channels.
    previews: BTreeMap<usize, (String, usize)>,
    has_unflushed: bool,
    /// After a failed write the file may end in half a record, so nothing more goes into it.
    failure: Option<Error>,
}

/// A log may be the only copy of its run, so an existing one is kept and the new one gets a number.
fn create_new(wanted: &Path) -> std::io::Result<(PathBuf, File)> {
    wanted.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let stem = wanted.file_stem().unwrap_or_default().to_string_lossy();
    let mut path = wanted.to_owned();
    for number in 2.. {
        match File::create_new(&path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                path.set_file_name(format!("{stem}-{number}.mcap"))
            }
            other => return Ok((path, other?)),
        }
    }
    unreachable!("some number is free")
}

impl LogWriter {
    pub fn create(
        wanted: &Path,
        streams: &[(&str, Kind)],
        has_previews: bool,
        about: &About,
    ) -> Result<Self> {
        let (path, file) = create_new(wanted).map_err(|cause| Error::writing(wanted, cause))?;
        let of_frames =
            streams.iter().enumerate().filter(|(_, (_, kind))| has_previews && *kind == Kind::Frames);
        let previews = of_frames
            .zip(streams.len()..)
            .map(|((stream, (name, _)), place)| (stream, (name.to_string(), place)));
        let previews = BTreeMap::from_iter(previews);
        let start = || {
            // With no seeking, a chunk is written only when it is whole.
            let options =
                mcap::WriteOptions::new().profile(format!("{PROFILE}{VERSION}")).disable_seeking(true);
            let mut writer = options.create(BufWriter::new(file))?;
            let metadata = [(about::KEY.to_owned(), serde_json::json!(about).to_string())].into();
            writer.write_metadata(&mcap::records::Metadata { name: about::RECORD.to_owned(), metadata })?;
            let own = |topic: &str, kind: Option<Kind>| {
                (topic.to_owned(), format!("{PACKAGE}{}", kind.map_or("Drop", schema_of)), DESCRIPTORS, kind)
            };
            let preview = |(name, _): &(String, usize)| {
                (format!("{PREVIEW}{name}"), preview::SCHEMA.to_owned(), preview::DESCRIPTORS, None)
            };
            let all = streams
                .iter()
                .map(|&(name, kind)| own(name, Some(kind)))
                .chain(previews.values().map(preview));
            let changes = (CHANGES.to_owned(), format!("{PACKAGE}ParamChange"), DESCRIPTORS, None);
            let mut channels = Vec::new();
            for (topic, schema, descriptors, kind) in
                all.chain([changes, own(NOTICES, Some(Kind::Notices)), own(DROPS, None)])
            {
                let schema = writer.add_schema(&schema, "protobuf", descriptors)?;
                let metadata = BTreeMap::from_iter(kind.map(|kind| ("kind".to_owned(), kind.to_string())));
                channels.push((writer.add_channel(schema, &topic, "protobuf", &metadata)?, 0));
            }
            mcap::McapResult::Ok((writer, channels))
        };
        let (writer, channels) = start().map_err(|cause| write_error(&path, &cause))?;
        Ok(Self { path, writer, channels, previews, has_unflushed: false, failure: None })
    }

    /// `stream` is a position in the list that the log was created with.
    pub fn write(&mut self, stream: usize, time: Time, record: &[u8]) -> Result<()> {
        self.check()?;
        let (channel_id, count) = &mut self.channels[stream];
        *count = count.wrapping_add(1);
        // MCAP's own times cannot be negative; the record has the exact one.
        let time = time.nanos().max(0) as u64;
        let header =
            MessageHeader { channel_id: *channel_id, sequence: *count, log_time: time, publish_time: time };
        self.failure = self
            .writer
            .write_to_known_channel(&header, record)
            .err()
            .map(|cause| write_error(&self.path, &cause));
        self.has_unflushed = true;
        self.check()
    }

    pub fn has_preview(&self, stream: usize) -> bool {
        self.previews.contains_key(&stream)
    }

    pub fn write_preview(&mut self, stream: usize, time: Time, h264: Vec<u8>) -> Result<()> {
        let (name, place) = &self.previews[&stream];
        self.write(*place, time, &preview::record(name, time, h264))
    }

    /// Ends the chunk, so that all messages so far are in the file. A failure is kept, and fails the next
    /// write or `close`.
    pub fn flush(&mut self) {
        if std::mem::take(&mut self.has_unflushed) && self.failure.is_none() {
            self.failure = self.writer.flush().err().map(|cause| write_error(&self.path, &cause));
        }
    }

    /// Writes a notice. A failure is kept, and fails the next write or `close`.
    pub fn write_notice(&mut self, notice: &Notice) {
        let _ = self.write(self.channels.len() - 2, notice.time, &record(&notice.clone().into()));
    }

    /// Records a change of parameters. A failure is kept, and fails the next write or `close`.
    pub fn write_change(&mut self, change: &ParamChange) {
        let param = |(name, value): (&String, &String)| proto::Param {
            name: name.clone(),
            value: value.clone(),
            before: change.before[name].clone(),
        };
        let record =
            proto::ParamChange { time: change.time, params: change.values.iter().map(param).collect() };
        let _ = self.write(self.channels.len() - 3, Time::from_nanos(change.time), &record.encode_to_vec());
    }

    /// Ends its notices with one that says `why` the run is not all there.
    pub fn mark_unfinished(&mut self, why: &str) {
        let text = format!("{why}, so this log ends early");
        let time = Time::ZERO;
        self.write_notice(&Notice {
            level: Level::Warning,
            code: "unfinished".into(),
            node: None,
            time,
            text,
            count: None,
        });
    }

    /// Records dropped messages. A failure is kept, and fails the next write or `close`.
    pub fn write_drop(&mut self, &Dropped { ref node, time, count, reason, input }: &Dropped) {
        let what = reason.what.into();
        let code = reason.code.into();
        let input = input as u32;
        let record = proto::Drop { time: time.nanos(), node: node.to_string(), count, what, code, input };
        let _ = self.write(self.channels.len() - 1, time, &record.encode_to_vec());
    }

    pub fn close(&mut self) -> Result<()> {
        self.check()?;
        let closed = self.writer.finish().map(drop).map_err(|cause| write_error(&self.path, &cause));
        self.failure = Some(Error::writing(&self.path, "it has been closed"));
        closed
    }

    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

fn write_error(path: &Path, cause: &mcap::McapError) -> Error {
    Error::writing(path, std::error::Error::source(cause).unwrap_or(cause))
}

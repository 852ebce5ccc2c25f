//! Writes a run log. It has no chunks, so each message is in the file as soon as it is written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use mcap::records::MessageHeader;
use prost::Message as _;

use super::convert::{record, schema_of};
use super::{DROPS, NOTICES, PACKAGE, PROFILE, VERSION, proto};
use crate::data::{Kind, Notice, Time};
use crate::error::{Error, Result};
use crate::notices::Dropped;

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/log.bin"));

pub struct LogWriter {
    pub path: PathBuf,
    writer: mcap::Writer<BufWriter<File>>,
    /// Each channel's id and count: the streams', then the notices' and the drops'.
    channels: Vec<(u16, u32)>,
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
    pub fn create(wanted: &Path, streams: &[(&str, Kind)]) -> Result<Self> {
        let (path, file) = create_new(wanted).map_err(|cause| Error::writing(wanted, cause))?;
        let start = || {
            let options = mcap::WriteOptions::new()
                .profile(format!("{PROFILE}{VERSION}"))
                .use_chunks(false)
                .emit_message_indexes(false);
            let mut writer = options.create(BufWriter::new(file))?;
            let mut channels = Vec::new();
            let streams = streams.iter().map(|&(name, kind)| (name, Some(kind)));
            for (topic, kind) in streams.chain([(NOTICES, Some(Kind::Notices)), (DROPS, None)]) {
                let schema = format!("{PACKAGE}{}", kind.map_or("Drop", schema_of));
                let schema = writer.add_schema(&schema, "protobuf", DESCRIPTORS)?;
                let metadata = BTreeMap::from_iter(kind.map(|kind| ("kind".to_owned(), kind.to_string())));
                channels.push((writer.add_channel(schema, topic, "protobuf", &metadata)?, 0));
            }
            writer.flush().map(|()| (writer, channels))
        };
        let (writer, channels) = start().map_err(|cause| Error::writing(&path, cause))?;
        Ok(Self { path, writer, channels, failure: None })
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
        let written = self.writer.write_to_known_channel(&header, record).and_then(|()| self.writer.flush());
        self.failure = written.err().map(|cause| self.error(&cause));
        self.check()
    }

    /// A failure is kept, and fails the next write or the closing.
    pub fn write_notice(&mut self, notice: &Notice) {
        let _ = self.write(self.channels.len() - 2, notice.time, &record(&notice.clone().into()));
    }

    /// As for a notice.
    pub fn write_drop(&mut self, &Dropped { ref node, time, count, reason, input }: &Dropped) {
        let (what, code, input) = (reason.what.into(), reason.code.into(), input as u32);
        let record = proto::Drop { time: time.nanos(), node: node.to_string(), count, what, code, input };
        let _ = self.write(self.channels.len() - 1, time, &record.encode_to_vec());
    }

    pub fn close(&mut self) -> Result<()> {
        self.check()?;
        self.writer.finish().map(drop).map_err(|cause| self.error(&cause))
    }

    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn error(&self, cause: &mcap::McapError) -> Error {
        Error::writing(&self.path, std::error::Error::source(cause).unwrap_or(cause))
    }
}

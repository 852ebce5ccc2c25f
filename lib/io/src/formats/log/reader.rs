//! Reads a run log from its start, so that one with no end opens as far as it goes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use scanpath_engine::data::{Kind, Message};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::ParamChange;
use scanpath_engine::notices;

use super::about::{self, About};
use super::convert::{self, schema_of};
use super::{CHANGES, DROPS, NOTICES, PACKAGE, PROFILE, VERSION, proto};

const MAX_RECORD_BYTES: usize = 512 << 20;

pub fn is_log(path: &Path) -> bool {
    crate::formats::gaze::signature(path).is_ok_and(|signature| signature.starts_with(mcap::MAGIC))
}

struct Scanner {
    path: PathBuf,
    file: BufReader<File>,
    reader: LinearReader,
}

impl Scanner {
    fn open(path: &Path) -> Result<Self> {
        let file =
            BufReader::with_capacity(1 << 18, File::open(path).map_err(|cause| Error::in_file(path, cause))?);
        let options = LinearReaderOptions::default().with_record_length_limit(MAX_RECORD_BYTES);
        Ok(Self { path: path.to_owned(), file, reader: LinearReader::new_with_options(options) })
    }

    /// Reads records until `pick` returns a value for one. `None` at the end of the log.
    fn find<T>(&mut self, mut pick: impl FnMut(Record) -> Option<T>) -> Result<Option<T>> {
        let damaged = |path: &Path, cause| Error::in_file(path, format!("the run log is damaged: {cause}"));
        while let Some(event) = self.reader.next_event() {
            match event {
                Ok(LinearReadEvent::ReadRequest(length)) => {
                    let count = self
                        .file
                        .read(self.reader.insert(length))
                        .map_err(|cause| Error::in_file(&self.path, cause))?;
                    self.reader.notify_read(count);
                }
                Ok(LinearReadEvent::Record { opcode, data }) => {
                    if let Some(picked) =
                        pick(mcap::parse_record(opcode, data).map_err(|cause| damaged(&self.path, cause))?)
                    {
                        return Ok(Some(picked));
                    }
                }
                Err(mcap::McapError::UnexpectedEof) => {
                    notices::warn(
                        "cut-short",
                        format!("{}: the run log is cut short; what it holds is used", self.path.display()),
                    );
                    break;
                }
                Err(mcap::McapError::RecordTooLarge { .. }) => {
                    return Err(Error::in_file(
                        &self.path,
                        "a record of the run log is damaged, or over the limit of 512 MiB",
                    ));
                }
                Err(cause) => return Err(damaged(&self.path, cause)),
            }
        }
        Ok(None)
    }
}

#[derive(Clone)]
pub struct Channel {
    id: u16,
    pub name: String,
    /// `None` for previews, and for the channels that every log has.
    pub kind: Option<Kind>,
}

pub struct Log {
    pub path: PathBuf,
    pub channels: Vec<Channel>,
    pub about: About,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        let mut profile = String::new();
        let mut kinds = HashMap::new();
        let mut channels = Vec::new();
        let mut about = None;
        Scanner::open(path)?.find(|record| {
            match record {
                Record::Header(header) => profile = header.profile,
                Record::Metadata(mut record) if record.name == about::RECORD => {
                    about = record.metadata.remove(about::KEY);
                }
                Record::Schema { header, .. } => {
                    let is_it = |kind: &&Kind| header.name.strip_prefix(PACKAGE) == Some(schema_of(**kind));
                    kinds.extend(Kind::ALL.iter().find(is_it).map(|&kind| (header.id, kind)));
                }
                Record::Channel(channel) => {
                    let named = channel.metadata.get("kind");
                    let named = Kind::ALL.iter().find(|kind| named.is_some_and(|name| name == kind.name()));
                    let kind = named.or(kinds.get(&channel.schema_id)).copied();
                    let kind =
                        kind.filter(|&kind| (kind, channel.topic.as_str()) != (Kind::Notices, NOTICES));
                    channels.push(Channel { id: channel.id, name: channel.topic, kind });
                }
                // Every channel is declared before the first message.
                _ => return Some(()),
            }
            None
        })?;
        match profile.strip_prefix(PROFILE).and_then(|version| version.parse().ok()) {
            Some(1..=VERSION) => {
                let damaged =
                    |cause: String| Error::in_file(path, format!("the run log is damaged: {cause}"));
                let about: About = serde_json::from_str(about.as_deref().unwrap_or("{}"))
                    .map_err(|cause| damaged(cause.to_string()))?;
                about.corrections.iter().try_for_each(|correction| correction.check()).map_err(damaged)?;
                let mut sizes = about.cameras.values().filter_map(|camera| camera.first_size);
                sizes
                    .try_for_each(|size| size.checked().map(drop))
                    .map_err(|cause| damaged(cause.to_string()))?;
                Ok(Self { path: path.to_owned(), channels, about })
            }
            Some(version) => Err(Error::in_file(
                path,
                format!(
                    "it is a run log of version {version}; this scanpath reads 1 to {VERSION}, so update it"
                ),
            )),
            None => Err(Error::in_file(path, "it is an MCAP file, but not a run log of scanpath's")),
        }
    }

    pub fn channels_of(&self, kind: Kind) -> impl Iterator<Item = &Channel> {
        self.channels.iter().filter(move |channel| channel.kind == Some(kind))
    }

    fn decoded<T>(
        &self,
        channel: &Channel,
        decode: impl Fn(&[u8]) -> Decoded<T> + Send + 'static,
    ) -> Result<Records<T>> {
        let mut scanner = Scanner::open(&self.path)?;
        let id = channel.id;
        Ok(Box::new(std::iter::from_fn(move || {
            let found = scanner.find(|record| match record {
                Record::Message { header, data } if header.channel_id == id => Some(decode(&data)),
                _ => None,
            });
            let damaged = |cause| Error::in_file(&scanner.path, format!("the run log is damaged: {cause}"));
            found.transpose().map(|decoded| decoded?.map_err(damaged))
        })))
    }

    pub fn records<T: prost::Message + Default>(&self, channel: &Channel) -> Result<Records<T>> {
        self.decoded(channel, |bytes| Ok(T::decode(bytes)?))
    }

    /// For a channel of any kind but frames and windows.
    pub fn messages(&self, channel: &Channel) -> Result<Records<Message>> {
        let kind = channel.kind.unwrap_or(Kind::Notices);
        self.decoded(channel, move |bytes| convert::message(kind, bytes))
    }

    /// How the logged run's parameters were changed, in order.
    pub fn param_changes(&self) -> Result<Vec<ParamChange>> {
        let Some(channel) = self.channels.iter().find(|channel| channel.name == CHANGES) else {
            return Ok(Vec::new());
        };
        let change = |proto::ParamChange { time, params }| {
            let pair = |it: proto::Param| ((it.name.clone(), it.value), (it.name, it.before));
            let (values, before) = params.into_iter().map(pair).unzip();
            ParamChange { time, values, before }
        };
        self.records(channel)?.map(|record| record.map(change)).collect()
    }

    pub fn drops(&self) -> Result<Records<proto::Drop>> {
        let Some(channel) = self.channels.iter().find(|channel| channel.name == DROPS) else {
            return Ok(Box::new(std::iter::empty()));
        };
        self.decoded(channel, |bytes| {
            let mut drop = <proto::Drop as prost::Message>::decode(bytes)?;
            // Old logs have no codes for drops. This is the only code that a replay needs.
            if drop.code.is_empty() && drop.what == "messages that it was too slow for" {
                drop.code = "too-slow".to_owned();
            }
            Ok(drop)
        })
    }
}

type Decoded<T> = Result<T, Box<dyn std::error::Error>>;

pub type Records<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

//! Reads a run log from its start, so that one with no end opens as far as it goes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};

use super::{DROPS, PACKAGE, PROFILE, VERSION, proto, schema_of};
use crate::data::Kind;
use crate::error::{Error, Result};
use crate::report;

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

    /// What `pick` makes of the next record that it makes anything of.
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
                    report::warn_once(format!(
                        "{}: the run log is cut short; what it holds is used",
                        self.path.display()
                    ));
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
    /// `None` for the drops.
    pub kind: Option<Kind>,
}

pub struct Log {
    pub path: PathBuf,
    pub channels: Vec<Channel>,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut profile, mut kinds, mut channels) = (String::new(), HashMap::new(), Vec::new());
        Scanner::open(path)?.find(|record| {
            match record {
                Record::Header(header) => profile = header.profile,
                Record::Schema { header, .. } => {
                    let is_it = |kind: &&Kind| header.name.strip_prefix(PACKAGE) == Some(schema_of(**kind));
                    kinds.extend(Kind::ALL.iter().find(is_it).map(|&kind| (header.id, kind)));
                }
                Record::Channel(channel) => channels.push(Channel {
                    id: channel.id,
                    name: channel.topic,
                    kind: kinds.get(&channel.schema_id).copied(),
                }),
                // Every channel is declared before the first message.
                _ => return Some(()),
            }
            None
        })?;
        match profile.strip_prefix(PROFILE).and_then(|version| version.parse().ok()) {
            Some(1..=VERSION) => Ok(Self { path: path.to_owned(), channels }),
            Some(version) => Err(Error::in_file(
                path,
                format!(
                    "it is a run log of version {version}; this scanpath reads 1 to {VERSION}, so update it"
                ),
            )),
            None => Err(Error::in_file(path, "it is an MCAP file, but not a run log of scanpath's")),
        }
    }

    /// The channel of `kind` that is called `name`, or else the first of that kind.
    pub fn channel(&self, kind: Kind, name: &str) -> Option<&Channel> {
        self.channels
            .iter()
            .filter(|channel| channel.kind == Some(kind))
            .min_by_key(|channel| channel.name != name)
    }

    pub fn records<T>(&self, channel: &Channel) -> Result<Records<T>> {
        Ok(Records { scanner: Scanner::open(&self.path)?, channel: channel.id, record: PhantomData })
    }

    pub fn drops(&self) -> Result<Vec<proto::Drop>> {
        self.channels
            .iter()
            .find(|channel| channel.name == DROPS)
            .map_or(Ok(Vec::new()), |channel| self.records(channel)?.collect())
    }
}

pub struct Records<T> {
    scanner: Scanner,
    channel: u16,
    record: PhantomData<T>,
}

impl<T: prost::Message + Default> Iterator for Records<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let found = self.scanner.find(|record| match record {
            Record::Message { header, data } if header.channel_id == self.channel => Some(T::decode(&*data)),
            _ => None,
        });
        let damaged = |cause| Error::in_file(&self.scanner.path, format!("the run log is damaged: {cause}"));
        found.transpose().map(|decoded| decoded?.map_err(damaged))
    }
}

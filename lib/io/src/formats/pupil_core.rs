//! The files that Pupil Capture and Pupil Player write. A `.pldata` file holds MessagePack pairs of a topic
//! and a packed datum.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rmpv::Value;
use rmpv::decode::read_value_with_max_depth;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::Tally;
use super::files::lower_name;

pub const FORMAT: &str = "Pupil Core";
const MAX_RECORD_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;

/// Whether a file that begins with `signature` is a `.pldata` file.
pub fn is_pldata(signature: &[u8]) -> bool {
    matches!(signature, [0x92, 0xa0..=0xbf | 0xd9, ..])
}

/// One MessagePack value.
pub fn unpack(mut bytes: &[u8]) -> Option<Value> {
    read_value_with_max_depth(&mut bytes, MAX_DEPTH).ok()
}

pub fn position(datum: &Value) -> Option<[f64; 2]> {
    let [x, y] = [0, 1].map(|axis: usize| datum["norm_pos"][axis].as_f64().filter(|value| value.is_finite()));
    x.zip(y).map(Into::into)
}

pub struct Pldata {
    path: PathBuf,
    file: BufReader<File>,
}

impl Pldata {
    pub fn open(path: &Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(|cause| Error::in_file(path, cause))?);
        Ok(Self { path: path.to_owned(), file })
    }

    /// The next datum whose topic begins with `topic`, with its time.
    pub fn next_datum(&mut self, topic: &str, tally: &mut Tally) -> Result<Option<(Time, Value)>> {
        let at_end = |file: &mut BufReader<File>| file.fill_buf().is_ok_and(<[u8]>::is_empty);
        while !at_end(&mut self.file) {
            let record =
                match read_value_with_max_depth(&mut (&mut self.file).take(MAX_RECORD_BYTES), MAX_DEPTH) {
                    Err(cause) if cause.kind() == ErrorKind::UnexpectedEof && at_end(&mut self.file) => {
                        tally.add("cut-row", "records cut short at the end of the file");
                        break;
                    }
                    record => record.map_err(|cause| {
                        let fault = format!(
                            "a record is damaged, or over the limits of 1 MiB and 32 levels: {cause}"
                        );
                        Error::in_file(&self.path, fault)
                    })?,
                };
            if record[0].as_str().is_none_or(|own| own.starts_with(topic)) {
                let timed = |datum: Value| Some((Time::from_seconds(datum["timestamp"].as_f64()?)?, datum));
                let datum = record[1].as_slice().and_then(unpack).and_then(timed);
                let untimed = || Error::in_file(&self.path, "a record is damaged: it has no time");
                return datum.map(Some).ok_or_else(untimed);
            }
        }
        Ok(None)
    }
}

/// A gaze mapper of Pupil Player, which has worked the gaze out again with a later calibration.
pub struct Mapper {
    pub name: String,
    pub is_active: bool,
    pub gaze: PathBuf,
}

/// The mappers of the recording whose own gaze is in `file`, as far as they have been calculated.
pub fn mappers(file: &Path) -> Vec<Mapper> {
    let folder = file.with_file_name("offline_data");
    let list =
        File::open(folder.join("gaze_mappers.msgpack")).ok().filter(|_| lower_name(file) == "gaze.pldata");
    let list = list
        .and_then(|list| read_value_with_max_depth(&mut BufReader::new(list.take(64 << 20)), MAX_DEPTH).ok());
    let mapper = |fields: &Value| {
        let (id, name) = (fields[0].as_str()?, fields[1].as_str()?);
        let file = format!("{}-{id}.pldata", name.replace(' ', "_"));
        let gaze = folder.join("gaze-mappings").join(Path::new(&file).file_name()?);
        gaze.is_file().then(|| Mapper {
            name: name.to_owned(),
            is_active: fields[8].as_bool() != Some(false),
            gaze,
        })
    };
    list.iter().filter_map(|list| list["data"].as_array()).flatten().filter_map(mapper).collect()
}

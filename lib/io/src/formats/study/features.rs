//! `features.bin`: what the models saw at each fixation, so that it can be labelled again with no video.
//!
//! A line of JSON comes first. Then there is a row for each of its examples, and one for each fixation. A row is
//! `start`, `end`, `x` and `y` as f64, and two vectors, each as a u16 length and i16 values. All are little-endian.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use crate::formats::versions::refuse_newer;
use scanpath_engine::data::{Event, Features};
use scanpath_engine::error::{Error, Result};
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "features.bin";
const VERSION: u32 = 1;
const LONGEST_HEADER: u64 = 16 << 20;

/// How the run labelled.
#[derive(Serialize, Deserialize, Clone, Default)]
pub struct Header {
    /// The name of the node.
    pub stream: String,
    /// The models that gave the meanings and the appearances.
    pub model: String,
    pub features: String,
    pub choices: Vec<String>,
    pub strictness: f64,
    pub examples: Vec<Taught>,
}

/// One of the run's examples.
#[derive(Serialize, Deserialize, Clone)]
pub struct Taught {
    pub label: Option<String>,
    /// In seconds, if it is a moment of a recording.
    pub time: Option<f64>,
    #[serde(skip, default = "no_features")]
    pub features: Features,
}

fn no_features() -> Features {
    Features::new(&[], &[])
}

pub struct Row {
    /// The fixation's `start`, `end`, `x` and `y`, as its table has them.
    pub place: [f64; 4],
    pub features: Features,
}

/// What identifies `fixation` in the file.
pub fn place_of(fixation: &Event) -> [f64; 4] {
    let [x, y] = fixation.centre.unwrap_or_default();
    [fixation.start.seconds(), fixation.end.seconds(), x, y]
}

pub struct Writer {
    file: File,
    path: PathBuf,
}

impl Writer {
    pub fn new(mut file: File, path: PathBuf, header: &Header) -> Result<Self> {
        let mut line = serde_json::json!(header);
        line["version"] = VERSION.into();
        file.write_all(format!("{line}\n").as_bytes()).map_err(|cause| Error::writing(&path, cause))?;
        let mut writer = Self { file, path };
        header.examples.iter().try_for_each(|example| writer.add([0.0; 4], &example.features))?;
        Ok(writer)
    }

    pub fn add(&mut self, place: [f64; 4], features: &Features) -> Result<()> {
        let mut row = Vec::from_iter(place.iter().flat_map(|value| value.to_le_bytes()));
        for vector in [&features.appearance, &features.meaning] {
            let length = u16::try_from(vector.len()).map_err(|cause| Error::writing(&self.path, cause))?;
            row.extend(length.to_le_bytes());
            row.extend(
                vector.iter().flat_map(|value| ((value * Features::STEPS).round() as i16).to_le_bytes()),
            );
        }
        self.file.write_all(&row).map_err(|cause| Error::writing(&self.path, cause))
    }
}

pub struct Reader {
    pub header: Header,
    file: BufReader<File>,
    path: PathBuf,
    /// The lengths of the first row's vectors, which all rows must have.
    lengths: Option<[usize; 2]>,
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::in_file(path, format_args!("it is damaged ({cause}); run the graph again"))
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
        let mut file = BufReader::with_capacity(1 << 16, file);
        let mut line = Vec::new();
        let read = (&mut file).take(LONGEST_HEADER).read_until(b'\n', &mut line);
        read.map_err(|cause| Error::in_file(path, cause))?;
        let fields: serde_json::Value =
            serde_json::from_slice(&line).map_err(|cause| damaged(path, cause))?;
        refuse_newer(&fields, VERSION).map_err(|fault| Error::in_file(path, fault))?;
        let header = serde_json::from_value(fields).map_err(|cause| damaged(path, cause))?;
        let mut reader = Self { header, file, path: path.to_owned(), lengths: None };
        for index in 0..reader.header.examples.len() {
            reader.header.examples[index].features =
                reader.row().map_err(|cause| damaged(path, cause))?.features;
        }
        Ok(reader)
    }

    fn vector(&mut self) -> io::Result<Vec<f32>> {
        let mut length = [0; 2];
        self.file.read_exact(&mut length)?;
        let mut bytes = vec![0; 2 * usize::from(u16::from_le_bytes(length))];
        self.file.read_exact(&mut bytes)?;
        let value = |&bytes: &[u8; 2]| f32::from(i16::from_le_bytes(bytes)) / Features::STEPS;
        Ok(bytes.as_chunks().0.iter().map(value).collect())
    }

    fn row(&mut self) -> io::Result<Row> {
        let mut place = [[0; 8]; 4];
        self.file.read_exact(place.as_flattened_mut())?;
        let features = Features { appearance: self.vector()?, meaning: self.vector()? };
        let lengths = [features.appearance.len(), features.meaning.len()];
        if *self.lengths.get_or_insert(lengths) != lengths || lengths.contains(&0) {
            return Err(io::Error::other("a row has the wrong length"));
        }
        Ok(Row { place: place.map(f64::from_le_bytes), features })
    }

    /// The rows of the fixations.
    pub fn rows(mut self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        while !self.file.fill_buf().map_err(|cause| Error::in_file(&self.path, cause))?.is_empty() {
            rows.push(self.row().map_err(|cause| damaged(&self.path, cause))?);
        }
        Ok(rows)
    }
}

#[test]
fn version_1_opens_and_is_what_is_written() {
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/labelled-v1/p01/features.bin");
    let reader = Reader::open(&fixture).unwrap();
    let header = reader.header.clone();
    let rows = reader.rows().unwrap();
    assert_eq!((header.examples[0].label.as_deref(), rows[0].place), (Some("cup"), [1.0, 1.5, 0.25, 0.75]));
    assert_eq!(rows[0].features, Features::new(&[0.6, -0.8], &[0.0, 1.0, 0.0]));

    let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
    Writer::new(file, path.to_path_buf(), &header).unwrap().add(rows[0].place, &rows[0].features).unwrap();
    let written = std::fs::read(&path).unwrap();
    assert_eq!(written, std::fs::read(fixture).unwrap());
    std::fs::write(&path, &written[..written.len() - 1]).unwrap();
    assert!(Reader::open(&path).unwrap().rows().err().unwrap().to_string().contains("damaged"));
}

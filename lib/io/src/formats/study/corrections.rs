//! `corrections.jsonl`: what people have corrected in a recording. docs/corrections.md describes the format.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use scanpath_engine::data::{LabelId, Size};
use scanpath_engine::error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::formats::files::folder_of;
use crate::formats::versions::refuse_newer;

pub const FILE_NAME: &str = "corrections.jsonl";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;
const LONGEST_TEXT: usize = 1000;
/// For places in pixels, and for times in seconds, which may count from 1970.
const FURTHEST: f64 = 4e9;

/// A `stream` is named as recording.yaml names it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Correction {
    /// Corrects the label of the fixation at `time`, on the own clock of its `stream`. An empty label means
    /// none.
    Label {
        #[serde(default = "usual_gaze")]
        stream: String,
        time: f64,
        label: String,
        /// Where the fixation was, in fractions of the frame.
        place: Option<[f64; 2]>,
        /// How many seconds it lasted, with `time` in the middle.
        #[serde(skip_serializing_if = "Option::is_none")]
        lasts: Option<f64>,
    },
    /// Corrects the captions whose middles are in this span of the recording clock.
    Caption {
        #[serde(default = "usual_video")]
        stream: String,
        start: f64,
        end: f64,
        class: String,
        text: String,
    },
    /// An area of interest, in the pixels of a whole frame of the size `whole`.
    Area { name: String, is_ellipse: bool, at: [f64; 2], size: [f64; 2], whole: [u32; 2] },
    /// A region to black out. Without `whole`, it is in the pixels of the camera's first frame.
    Region {
        stream: String,
        at: [u32; 2],
        size: [u32; 2],
        #[serde(skip_serializing_if = "Option::is_none")]
        whole: Option<[u32; 2]>,
    },
    /// The gaze's `offset` and `shift`, which override the keys of the same names in recording.yaml.
    Gaze { stream: String, offset: Option<f64>, shift: Option<[f64; 2]> },
}

fn usual_gaze() -> String {
    "gaze".to_owned()
}

fn usual_video() -> String {
    "video".to_owned()
}

/// One line of the file. The last for a key holds, and one with no value takes the correction back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    version: u32,
    pub key: String,
    pub value: Option<Correction>,
    /// In seconds since 1970.
    #[serde(default)]
    pub made_at: f64,
}

impl Change {
    pub fn new(key: String, value: Option<Correction>, made_at: f64) -> Self {
        Self { version: VERSION, key, value, made_at }
    }
}

fn check_text(text: &str) -> Result<(), String> {
    if text.len() > LONGEST_TEXT || text.contains(char::is_control) {
        return Err(format!("a text must be one line of at most {LONGEST_TEXT} bytes"));
    }
    Ok(())
}

fn check_numbers(numbers: impl IntoIterator<Item = f64>) -> Result<(), String> {
    let are_in_range = numbers.into_iter().all(|number| number.abs() < FURTHEST);
    if are_in_range { Ok(()) } else { Err("a number is too large".to_owned()) }
}

fn check_size([width, height]: [u32; 2]) -> Result<(), String> {
    Size::new(width, height).checked().map(drop).map_err(|fault| fault.to_string())
}

impl Correction {
    /// All that a person has typed.
    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Label { label: text, .. } | Self::Area { name: text, .. } => vec![text],
            Self::Caption { class, text, .. } => vec![class, text],
            Self::Region { .. } | Self::Gaze { .. } => Vec::new(),
        }
    }

    /// Refuses what a run could not use.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Label { stream, time, label, place, lasts } => {
                check_text(stream)?;
                check_text(label)?;
                check_numbers(place.iter().flatten().chain([time]).chain(lasts).copied())
            }
            Self::Caption { start, end, .. } if start >= end => Err("it must end after it begins".to_owned()),
            Self::Caption { stream, start, end, class, text } => {
                [stream, class, text].into_iter().try_for_each(|text| check_text(text))?;
                check_numbers([*start, *end])
            }
            Self::Area { name, size, .. }
                if name.trim().is_empty() || size.iter().any(|side| *side < 1.0) =>
            {
                Err("an area needs a name, and sides of at least one pixel".to_owned())
            }
            Self::Area { name, at, size, whole, .. } => {
                check_text(name)?;
                LabelId::check(name)?;
                check_numbers([*at, *size].concat())?;
                check_size(*whole)
            }
            Self::Region { stream, at, size, whole } => {
                check_text(stream)?;
                check_size(*size)?;
                whole.map_or(Ok(()), check_size)?;
                let is_outside = whole.is_some_and(|whole| at[0] >= whole[0] || at[1] >= whole[1]);
                if is_outside { Err("the region is outside the frame".to_owned()) } else { Ok(()) }
            }
            Self::Gaze { stream, offset, shift } => {
                check_text(stream)?;
                check_numbers(shift.iter().flatten().chain(offset).copied())
            }
        }
    }
}

fn parse_line(line: &[u8]) -> Result<Change, String> {
    let fields: serde_json::Value = serde_json::from_slice(line).map_err(|_| "it is not JSON")?;
    refuse_newer(&fields, VERSION)?;
    let change: Change = serde_json::from_value(fields).map_err(|cause| cause.to_string())?;
    change.value.iter().try_for_each(Correction::check)?;
    Ok(change)
}

/// What a file holds.
struct Contents {
    changes: Vec<Change>,
    /// The file's length, less a last line that a crash has cut short. That line was never reported as saved.
    valid_bytes: usize,
    lacks_line_end: bool,
}

fn contents(file: &File, path: &Path) -> Result<Contents> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| Error::in_file(path, cause))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::in_file(path, "the file is over the limit of 64 MiB"));
    }
    let mut contents = Contents { changes: Vec::new(), valid_bytes: 0, lacks_line_end: false };
    for (number, line) in (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n')) {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let is_ended = line.ends_with(b"\n");
        let is_cut = || serde_json::from_slice::<serde_json::Value>(text).is_err_and(|cause| cause.is_eof());
        if !is_ended && is_cut() {
            break;
        } else if !text.is_empty() {
            let damaged = |fault| Error::in_file(path, format_args!("line {number}: {fault}"));
            contents.changes.push(parse_line(text).map_err(damaged)?);
        }
        contents.valid_bytes += line.len();
        contents.lacks_line_end = !is_ended;
    }
    Ok(contents)
}

/// The changes in the order in which they were made. A file that does not exist has none.
pub fn read(path: &Path) -> Result<Vec<Change>> {
    match File::open(path) {
        Ok(file) => Ok(contents(&file, path)?.changes),
        Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(Vec::new()),
        Err(cause) => Err(Error::in_file(path, cause)),
    }
}

/// A file that nobody else can add to while this is kept.
pub struct Appender {
    path: PathBuf,
    file: File,
    contents: Contents,
}

impl Appender {
    /// Opens and locks the file, waiting for any other writer.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> io::Result<File> {
            std::fs::create_dir_all(folder_of(path))?;
            let file = File::options().create(true).read(true).append(true).open(path)?;
            file.lock()?;
            Ok(file)
        };
        let file = open().map_err(|cause| {
            let cure = "`--corrections DIR` keeps corrections in another folder";
            Error::input(format!("cannot write {}: {cause}; {cure}", path.display()))
        })?;
        Ok(Self { path: path.to_owned(), contents: contents(&file, path)?, file })
    }

    pub fn changes(&self) -> &[Change] {
        &self.contents.changes
    }

    /// Appends `changes`, and syncs them to the disk before it returns.
    pub fn append(mut self, changes: &[Change]) -> Result<()> {
        let mut text = String::from(if self.contents.lacks_line_end { "\n" } else { "" });
        text.extend(changes.iter().map(|change| format!("{}\n", serde_json::json!(change))));
        if (self.contents.valid_bytes + text.len()) as u64 > MAX_BYTES {
            return Err(Error::in_file(&self.path, "the file is at its limit of 64 MiB"));
        }
        let mut write = || -> io::Result<()> {
            self.file.set_len(self.contents.valid_bytes as u64)?;
            self.file.write_all(text.as_bytes())?;
            self.file.sync_all()?;
            File::open(folder_of(&self.path))?.sync_all()
        };
        write().map_err(|cause| Error::writing(&self.path, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken_back(key: impl ToString) -> Change {
        Change::new(key.to_string(), None, 0.0)
    }

    #[test]
    fn the_fixture_of_version_1_has_every_kind() {
        let changes = read(Path::new("../../tests/fixtures/corrections-v1.jsonl")).unwrap();
        let kinds = changes.iter().map(|change| serde_json::json!(change.value)["kind"].to_string());
        let expected = r#""label" "label" "caption" "area" "region" "gaze" null"#;
        assert_eq!(Vec::from_iter(kinds).join(" "), expected);
    }

    #[test]
    fn writers_at_once_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join(FILE_NAME);
        std::thread::scope(|scope| {
            for writer in 0..4 {
                let add =
                    move |n| Appender::open(path).unwrap().append(&[taken_back(10 * writer + n)]).unwrap();
                scope.spawn(move || (0..10).for_each(add));
            }
        });
        let keys =
            std::collections::HashSet::<String>::from_iter(read(path).unwrap().into_iter().map(|it| it.key));
        assert_eq!(keys.len(), 40);
    }

    #[test]
    fn a_cut_last_line_is_passed_over_and_other_damage_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE_NAME);
        let line = serde_json::json!(taken_back("a")).to_string();
        for cut in 0..=line.len() {
            std::fs::write(&path, format!("\u{feff}{line}\r\n\n{}", &line[..cut])).unwrap();
            Appender::open(&path).unwrap().append(&[taken_back("b")]).unwrap();
            assert_eq!(read(&path).unwrap().len(), 2 + usize::from(cut == line.len()), "{cut}");
        }
        std::fs::write(&path, format!("{line}\n{}\n{line}\n", &line[..9])).unwrap();
        assert!(read(&path).unwrap_err().to_string().contains("line 2"));
        std::fs::write(&path, r#"{"version": 2}"#).unwrap();
        assert!(read(&path).unwrap_err().to_string().contains("update scanpath"));
    }
}

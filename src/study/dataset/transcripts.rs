//! Keeps what Whisper heard in each recording, so that a later build need not transcribe it again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use scanpath_cache::short_digest;
use scanpath_engine::data::Word;
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::write_whole;
use scanpath_io::formats::{Tally, transcript};
use scanpath_io::recording::Recording;
use scanpath_models::ends_sentence;

/// The place of one recording's transcript. Its name tells nothing of the recording.
pub struct Kept {
    folder: PathBuf,
    /// Two digests for the file's name: one of the recording's path, and one of all that its words depend on.
    digests: [String; 2],
}

impl Kept {
    /// `settings` and the files in `reads` are what else the words depend on.
    pub fn of(folder: &Path, recording: &Path, settings: &str, mut reads: Vec<PathBuf>) -> Result<Self> {
        if recording.is_dir() {
            let opened = Recording::open(recording)?;
            reads.extend(opened.stream_files().map(Path::to_owned).chain(opened.inherited.clone()));
            reads.extend(opened.manifest_file().into_iter().chain([recording.join("transcript.rttm")]));
        } else {
            reads.push(recording.to_owned());
        }
        let stamp = |file: &PathBuf| file.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        let stamps = Vec::from_iter(reads.iter().map(stamp));
        let digests = [format!("{:?}", recording.canonicalize().ok()), format!("{settings} {stamps:?}")];
        Ok(Self { folder: folder.to_owned(), digests: digests.map(|text| short_digest(text, 8)) })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}-{}.csv", self.digests[0], self.digests[1]))
    }

    pub fn read(&self) -> Result<Option<Vec<Word>>> {
        if !self.path().is_file() {
            return Ok(None);
        }
        let words = transcript::read(&self.path(), &Default::default(), &mut Tally::default())?.words;
        Ok(Some(
            words
                .into_iter()
                .map(|word| Word { ends_utterance: ends_sentence(&word.text), ..word })
                .collect(),
        ))
    }

    /// Writes a word table, in place of any earlier one of the recording, which may not have been redacted.
    pub fn write(&self, words: &[Word]) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut table = csv::Writer::from_writer(Vec::new());
            table.write_record(["start_ns", "end_ns", "word", "speaker"])?;
            for Word { start, end, text, speaker, .. } in words {
                let [start, end] = [start, end].map(|time| time.nanos().to_string());
                table.write_record([&start, &end, text, speaker.as_deref().unwrap_or_default()])?;
            }
            write_whole(&self.path(), &table.into_inner().map_err(|cause| cause.into_error())?)?;
            for entry in fs::read_dir(&self.folder)? {
                let entry = entry?;
                if entry.file_name().to_string_lossy().starts_with(&self.digests[0])
                    && entry.path() != self.path()
                {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(())
        };
        write().map_err(|cause| Error::writing(&self.path(), cause))
    }
}

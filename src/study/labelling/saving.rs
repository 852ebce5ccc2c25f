//! Puts new labels into all the files of a result that have labels.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use scanpath_engine::data::Label;
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::study::looks;
use scanpath_io::formats::write::{Replacement, edits};
use scanpath_io::recording::find::search::is_batch_results;
use serde_json::{Map, Value, json};

use super::results::{Labelled, Recording, label_of};
use crate::batch::{Results, STAMP, TABLE};

/// While the file is open, no other command labels the results in `folder` again.
pub fn take_turn(folder: &Path) -> Result<File> {
    let turn = File::open(folder).map_err(|cause| Error::in_file(folder, cause))?;
    // Where the file system has no locks, it goes without.
    let _ = turn.lock();
    Ok(turn)
}

/// The batches whose tables are being changed, with the locks that keep other commands out.
pub struct Saving {
    batches: Vec<(Results, File)>,
    _turn: File,
}

impl Saving {
    /// Refuses a study in which any table has been edited, before anything is changed.
    pub fn begin(study: &Labelled) -> Result<Self> {
        let turn = take_turn(&study.folder)?;
        let mut folders = std::collections::BTreeSet::new();
        for Recording { table, .. } in &study.recordings {
            if edits::is_as_written(table) != Some(true) {
                let fault = "it has been edited or copied since its run, and labelling it again could lose \
                             edits; put its corrections into a table of examples, delete it, and run again";
                return Err(Error::in_file(table, fault));
            }
            let real = table.canonicalize().map_err(|cause| Error::in_file(table, cause))?;
            folders.extend(real.ancestors().find(|folder| is_batch_results(folder)).map(Path::to_owned));
        }
        let claim = |results: Results| results.claim_between_batches().map(|claim| (results, claim));
        Ok(Self { batches: folders.into_iter().map(Results).map(claim).collect::<Result<_>>()?, _turn: turn })
    }

    pub fn finish(self) -> Result<()> {
        self.batches.iter().try_for_each(|(results, _)| results.collect_again())
    }
}

/// Replaces the file at `path` with what `fill` writes, so that it is never half written.
fn replace(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    let mut new = Replacement::begin(path, false)?;
    let mut file = BufWriter::new(&new.file);
    fill(&mut file).and_then(|()| file.flush()).map_err(|cause| Error::writing(path, cause))?;
    drop(file);
    new.start()?;
    new.finish()
}

/// Copies a batch's `table` of one recording, with these `labels` in the lines of `stream`.
fn copy_lines_with(table: &Path, stream: &str, labels: &[Label], out: &mut impl Write) -> io::Result<()> {
    let mut labels = labels.iter();
    for line in BufReader::new(File::open(table)?).lines() {
        let mut fields: Map<String, Value> = serde_json::from_str(&line?)?;
        let is_a_look = fields.get("stream").is_some_and(|name| name == stream);
        if let Some(Label { text, probability, by }) = is_a_look.then(|| labels.next()).flatten() {
            fields.insert("by".to_owned(), json!(by));
            fields.insert("label".to_owned(), json!(text.as_deref()));
            fields.extend(probability.map(|probability| ("probability".to_owned(), json!(probability))));
        }
        writeln!(out, "{}", Value::Object(fields))?;
    }
    Ok(())
}

/// Writes the labels that `recording` has now. `stream` is their node's name, and `mark` says how they were made.
pub fn save(recording: &Recording, stream: &str, mark: &edits::Relabelling) -> Result<()> {
    let Recording { table, fixations, .. } = recording;
    let labels = Vec::from_iter(fixations.iter().map(label_of).cloned());
    let lines = table.with_file_name(TABLE);
    if lines.exists() && fs::exists(table.with_file_name(STAMP)).unwrap_or(false) {
        replace(&lines, |out| copy_lines_with(&lines, stream, &labels, out))?;
    }
    replace(table, |out| Ok(looks::copy_with(table, &labels, out)?))?;
    edits::remember(table, Some(mark.clone())).map_err(|cause| Error::writing(table, cause))
}

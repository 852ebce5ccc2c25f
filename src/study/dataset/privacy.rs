//! Keeps what could identify a patient out of a data set.

use std::collections::HashMap;

use scanpath_engine::data::{Kind, Word};
use scanpath_engine::error::Result;
use scanpath_engine::graph::{GraphText, Stream};
use scanpath_engine::terminal;
use scanpath_models::compute::Device;
use scanpath_models::package::shared::Shared;
use scanpath_models::package::{Known, ModelName};
use scanpath_models::privacy::text_detector::TextDetector;

use super::recordings::Named;
use crate::operator::definition::Graph;
use crate::ops::{self, COVERED_FRAMES, Identifier, Identifiers};
use crate::run::Dropped;
use crate::study::lexicon::WordLists;

const REDACTING: &str =
    "{ version: 1, nodes: { video: { op: video }, redaction: { op: redact, in: video } } }";

/// Puts a `redact` node before the `window` node that `windows` come from, and gives that stream again.
pub fn redact_frames(graph: &mut Graph, windows: &Stream) -> Result<Stream> {
    let is_needed = graph.needed_for(windows);
    for index in (0..graph.nodes.len()).rev().filter(|&index| is_needed[index]) {
        let node = &graph.nodes[index];
        let reads_frames = node.links().next().is_some_and(|(_, input)| input.kind == Kind::Frames);
        if reads_frames && node.outputs.iter().any(|output| output.kind == Kind::Windows) {
            let text = GraphText { name: "the redaction".to_owned(), text: REDACTING.to_owned(), path: None };
            let redact = ops::check(&text, &[])?.nodes.into_iter().find(|node| node.operator == "redact");
            graph.insert_before(index, redact.expect("the graph has one"));
        }
    }
    let mut same =
        graph.streams().filter(|stream| stream.kind == Kind::Windows && stream.name == windows.name);
    Ok(same.next().expect("no stream has gone").clone())
}

fn redacted(text: &str, identifiers: &Identifiers) -> Result<String> {
    let words = Vec::from_iter(text.split_whitespace());
    let replaced = |(word, kind): (&&str, Option<Identifier>)| {
        kind.map_or((*word).to_owned(), |kind| kind.replacing(word))
    };
    Ok(Vec::from_iter(words.iter().zip(identifiers.find(&words)?).map(replaced)).join(" "))
}

pub struct Privacy {
    all: Identifiers,
    /// Finds only the listed names. Unlike the model, it gives the same result however often it is applied.
    listed: Identifiers,
    /// The rare words in the names of the current recording and its patient.
    own: Identifiers,
    /// Keeps the text detector loaded, so that it is not loaded again for each recording.
    _detector: Shared<TextDetector>,
    /// What each of the label file's captions has become.
    captions: HashMap<String, String>,
    pub removed: Dropped,
}

impl Privacy {
    pub fn open(names: &[String], lists: &WordLists, device: &Device) -> Result<Self> {
        let keep = Vec::from_iter(lists.words().map(str::to_owned));
        let mut all = Identifiers::new(Some(names), &keep, true)?;
        all.use_model(&ModelName::Known(Known::named("bert-base-ner")?), device)?;
        Ok(Self {
            all,
            listed: Identifiers::only_listed(names)?,
            own: Identifiers::only_listed(&[])?,
            _detector: ops::open_detector(device)?,
            captions: HashMap::new(),
            removed: Dropped::new(),
        })
    }

    /// `is_kept` says that an earlier build has redacted the words, so that only the list can be new.
    pub fn words(&mut self, words: Vec<Word>, is_kept: bool) -> Result<Vec<Word>> {
        let words = if is_kept { &self.listed } else { &self.all }.redact(words)?;
        let words = self.own.redact(words)?;
        words.iter().for_each(|word| self.count(&word.text));
        Ok(words)
    }

    fn count(&mut self, word: &str) {
        if let Some(kind) = Identifier::marked_by(word) {
            *self.removed.entry(kind.counted_as().to_owned()).or_default() += 1;
        }
    }

    /// Turns to `recording`, and redacts the captions that the label file gives it.
    pub fn begin(&mut self, recording: &mut Named) -> Result<()> {
        let patient = recording.labels.patient.throughout().unwrap_or_default();
        let own_names = self.all.rare_words(&format!("{} {patient}", recording.name));
        self.own = Identifiers::only_listed(&own_names)?;
        for caption in recording.labels.caption.values_mut() {
            if !self.captions.contains_key(caption) {
                self.captions.insert(caption.clone(), redacted(caption, &self.all)?);
            }
            *caption = redacted(&self.captions[caption], &self.own)?;
            caption.split(' ').for_each(|word| self.count(word));
        }
        Ok(())
    }

    /// Moves the count of covered frames from `dropped` to what was removed, and says what that was.
    pub fn sum_up(mut self, dropped: &mut Dropped) -> Dropped {
        self.removed.extend(dropped.remove_entry(COVERED_FRAMES));
        let counts = Vec::from_iter(self.removed.iter().map(|(what, count)| format!("{count} {what}")));
        terminal::note(match counts.is_empty() {
            true => "redaction found nothing to remove".to_owned(),
            false => format!(
                "redaction removed {}; it can miss things, so look through the clips",
                counts.join(", ")
            ),
        });
        self.removed
    }
}

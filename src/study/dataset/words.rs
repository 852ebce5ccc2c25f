//! Reads or transcribes what was said in each recording.

use std::path::Path;
use std::sync::Arc;

use scanpath_engine::data::Kind;
use scanpath_engine::error::{Error, Result};

use super::privacy::Privacy;
use super::settings::Settings;
use super::transcripts::Kept;
use crate::ops::{self, Identifier};
use crate::run::said::{Said, hinted_words, is_written, read_words};
use crate::run::{Dropped, Extraction};

pub struct Words<'a> {
    settings: &'a Settings,
    /// The graph's own words, if it has any.
    own: Option<Extraction>,
    /// How many recordings were not transcribed again.
    pub reused: usize,
}

impl<'a> Words<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self> {
        let graph = ops::check(&settings.graph, &settings.overrides)?;
        let stream = graph.streams().filter(|stream| stream.kind == Kind::Words).last().cloned();
        if let (Some(words), Some(_)) = (&stream, &settings.speaker) {
            return Err(Error::input(format!(
                "the graph has its own words; use --set {}.speaker=NAME, not --speaker",
                words.name
            )));
        }
        Ok(Self { settings, own: stream.map(|stream| Extraction { graph, stream }), reused: 0 })
    }

    /// Where the words of `recording` are kept, if it takes Whisper to make them.
    fn kept(&self, recording: &Path) -> Result<Option<Kept>> {
        let Settings { graph, overrides, speaker, lists, redacts, transcripts, .. } = self.settings;
        let (depends_on, reads) = match &self.own {
            Some(own) => {
                let nodes = own.graph.nodes.iter().zip(own.graph.needed_for(&own.stream));
                let nodes = Vec::from_iter(nodes.filter_map(|(node, is_needed)| is_needed.then_some(node)));
                if nodes.iter().all(|node| node.operator != "transcribe") {
                    return Ok(None);
                }
                let reads = nodes
                    .iter()
                    .flat_map(|node| node.reads.clone())
                    .chain(own.graph.files().map(Path::to_owned));
                (format!("{} {overrides:?}", graph.text), reads.collect())
            }
            None if is_written(recording)? => return Ok(None),
            None => (format!("{speaker:?} {:?}", Vec::from_iter(lists.words())), Vec::new()),
        };
        Kept::of(transcripts, recording, &format!("{redacts} {depends_on}"), reads).map(Some)
    }

    pub async fn said(
        &mut self,
        recording: &Path,
        privacy: Option<&mut Privacy>,
        dropped: &mut Dropped,
    ) -> Result<Said> {
        let kept = self.kept(recording)?;
        let earlier = kept.as_ref().map(Kept::read).transpose()?.flatten();
        let is_kept = earlier.is_some();
        let settings = self.settings;
        let mut words = match (earlier, &self.own) {
            (Some(words), _) => words,
            (None, Some(own)) => read_words(own, recording, settings.device, dropped).await?,
            (None, None) => {
                let usual = hinted_words(
                    recording,
                    settings.speaker.as_deref(),
                    &Vec::from_iter(settings.lists.words()),
                )?;
                read_words(&usual, recording, settings.device, dropped).await?
            }
        };
        self.reused += usize::from(is_kept);
        if let Some(privacy) = privacy {
            words = privacy.words(words, is_kept)?;
        }
        if let Some(kept) = kept {
            kept.write(&words)?;
        }
        Ok(Said::of(recording, words.into_iter().map(Arc::new).collect()))
    }
}

/// `text` without the markers that stand for redacted words, which a model must not learn to say.
pub fn without_markers(text: &str) -> String {
    Vec::from_iter(text.split_whitespace().filter(|word| Identifier::marked_by(word).is_none())).join(" ")
}

//! Describes a data set as the papers describe theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use scanpath_engine::error::Result;
use serde::Serialize;

use super::store::{self, Clip};
use crate::run::Dropped;

/// How many words and pairs are listed.
const COMMON: usize = 15;

#[derive(Serialize)]
pub struct Counted {
    pub text: String,
    pub count: usize,
}

#[derive(Serialize)]
pub struct Language {
    pub clips: usize,
    pub words: usize,
    pub vocabulary: usize,
    /// Distinct words over all words.
    pub lexical_diversity: f64,
    pub words_per_caption: f64,
}

#[derive(Serialize)]
pub struct Stats {
    recordings: usize,
    patients: usize,
    #[serde(flatten)]
    all: Language,
    frames: usize,
    seconds_per_clip: f64,
    gaze_coverage: f64,
    pub classes: BTreeMap<String, Language>,
    pub common_words: Vec<Counted>,
    pub common_pairs: Vec<Counted>,
    dropped: Dropped,
    redacted: Option<Dropped>,
    #[serde(skip)]
    pub captions: Vec<Vec<String>>,
}

/// Runs of `length` words, the commonest first.
pub(super) fn commonest(captions: &[Vec<String>], length: usize, most: usize) -> Vec<Counted> {
    let mut counts = BTreeMap::<&[String], usize>::new();
    captions
        .iter()
        .flat_map(|words| words.windows(length))
        .for_each(|run| *counts.entry(run).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(most).map(|(run, count)| Counted { text: run.join(" "), count }).collect()
}

impl Language {
    fn of(clips: &[&Clip]) -> Self {
        let all = || clips.iter().flat_map(|clip| &clip.words);
        let words = all().count();
        let vocabulary = all().collect::<BTreeSet<_>>().len();
        let captions = clips.iter().filter(|clip| !clip.words.is_empty()).count();
        Self {
            clips: clips.len(),
            words,
            vocabulary,
            lexical_diversity: vocabulary as f64 / words.max(1) as f64,
            words_per_caption: words as f64 / captions.max(1) as f64,
        }
    }
}

impl Stats {
    pub fn read(folder: &Path) -> Result<Self> {
        let (manifest, clips) = store::read(folder)?;
        let mut classes = BTreeMap::<String, Vec<&Clip>>::new();
        clips.iter().for_each(|clip| classes.entry(clip.class.clone()).or_default().push(clip));
        let distinct = |name: fn(&Clip) -> &String| clips.iter().map(name).collect::<BTreeSet<_>>().len();
        let mean = |value: fn(&Clip) -> f64| clips.iter().map(value).sum::<f64>() / clips.len() as f64;
        let captions: Vec<Vec<String>> = clips.iter().map(|clip| clip.words.clone()).collect();
        Ok(Self {
            recordings: distinct(|clip| &clip.recording),
            patients: distinct(|clip| clip.patient.as_ref().unwrap_or(&clip.recording)),
            all: Language::of(&Vec::from_iter(&clips)),
            frames: manifest.shape.frames,
            seconds_per_clip: mean(|clip| clip.end - clip.start),
            gaze_coverage: mean(|clip| clip.gaze_coverage),
            classes: classes.into_iter().map(|(class, clips)| (class, Language::of(&clips))).collect(),
            common_words: commonest(&captions, 1, COMMON),
            common_pairs: commonest(&captions, 2, COMMON),
            dropped: manifest.dropped,
            redacted: manifest.redacted,
            captions,
        })
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { recordings, patients, frames, seconds_per_clip, .. } = self;
        writeln!(f, "{} clips from {recordings} recordings of {patients} patients", self.all.clips)?;
        let gaze = 100.0 * self.gaze_coverage;
        writeln!(
            f,
            "a clip has {frames} frames from {seconds_per_clip:.2} s, {gaze:.0} % of which has gaze\n"
        )?;
        let width = self.classes.keys().map(|class| class.chars().count()).fold(5, usize::max);
        writeln!(f, "{:width$}   clips   share   words  vocabulary  diversity  words a caption", "class")?;
        for (class, row) in
            self.classes.iter().map(|(class, row)| (&**class, row)).chain([("all", &self.all)])
        {
            let Language { clips, words, vocabulary, lexical_diversity, words_per_caption } = row;
            let share = 100.0 * *clips as f64 / self.all.clips as f64;
            writeln!(
                f,
                "{class:width$} {clips:7} {share:5.1} % {words:7} {vocabulary:11} {lexical_diversity:10.3} \
                 {words_per_caption:16.1}"
            )?;
        }
        for (title, items) in [("words", &self.common_words), ("pairs", &self.common_pairs)] {
            let items: Vec<String> =
                items.iter().map(|item| format!("{} ({})", item.text, item.count)).collect();
            writeln!(f, "\ncommon {title}: {}", items.join(", "))?;
        }
        self.redacted
            .iter()
            .flatten()
            .try_for_each(|(what, count)| writeln!(f, "redaction removed {count} {what}"))?;
        self.dropped.iter().try_for_each(|(what, count)| writeln!(f, "the build dropped {count} {what}"))
    }
}

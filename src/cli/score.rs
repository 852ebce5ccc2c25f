use std::path::{Path, PathBuf};

use scanpath_engine::error::Result;
use scanpath_engine::terminal;
use scanpath_models::compute::DeviceChoice;
use serde_json::json;

use crate::run::output::print::caption_line;
use crate::run::said::{Said, usual_words};
use crate::study::lexicon::WordLists;
use crate::study::score::bootstrap::{Comparison, RESAMPLES, compare};
use crate::study::score::file::{self, Pair};
use crate::study::score::{Judge, NAMES, Scores};

/// Score captions against references
#[derive(clap::Args)]
pub struct Args {
    /// JSON lines with `text` and `reference`, and for the class scores `reference_class` and `words`
    file: PathBuf,
    /// Another system's captions of the same clips, to compare with
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Take the references from what was said in this recording, and print each beside its caption
    #[arg(long, value_name = "RECORDING")]
    said: Option<PathBuf>,
    /// With --said: keep only this speaker's words
    #[arg(long, value_name = "NAME", requires = "said")]
    speaker: Option<String>,
    /// The classes' word lists, instead of the built-in ones
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,
    /// Do not count grammar errors, which takes most of the time
    #[arg(long)]
    no_grammar: bool,
    /// The same seed gives the same intervals
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

impl Args {
    async fn said(&self, recording: &Path) -> Result<Said> {
        let words = usual_words(recording, self.speaker.as_deref())?;
        let mut dropped = Default::default();
        let said = Said::read(&words, recording, DeviceChoice::Auto, &mut dropped).await;
        dropped.iter().for_each(|(what, count)| terminal::note(format_args!("dropped {count} {what}")));
        said
    }

    pub async fn run(self) -> Result<()> {
        let lists = WordLists::read(self.words.as_deref())?;
        let said = match &self.said {
            Some(recording) => Some(self.said(recording).await?),
            None => None,
        };
        let read = |path| file::read(path, said.as_ref().zip(Some(&lists)));
        let pairs = read(&self.file)?;
        let paired =
            |path| read(path).and_then(|theirs| file::check_paired(&pairs, &theirs, path).map(|()| theirs));
        let baseline = self.baseline.as_ref().map(|path| paired(path)).transpose()?;

        let mut judge = Judge::new(lists, !self.no_grammar);
        let judged = judge.judge(&pairs);
        let scores = Scores::of(&Vec::from_iter(&judged));
        let compared = baseline.map(|theirs| {
            let theirs = judge.judge(&theirs);
            (Scores::of(&Vec::from_iter(&theirs)), compare(&pairs, &judged, &theirs, self.seed))
        });
        if self.json {
            return terminal::result(&as_json(pairs.len(), &scores, compared.as_ref()));
        } else if said.is_some() {
            terminal::result(&pairs.iter().filter_map(side_by_side).collect::<String>())?;
        }
        terminal::result(&as_table(pairs.len(), &scores, compared.as_ref()))
    }
}

fn side_by_side(pair: &Pair) -> Option<String> {
    let span = pair.span.as_ref()?;
    let [caption, said] = [("caption:", &pair.words), ("said:   ", &pair.references[0])]
        .map(|(who, words)| caption_line(span.start, span.end, &format!("{who} {}", words.join(" "))));
    Some(format!("{caption}{said}\n"))
}

fn as_json(captions: usize, scores: &Scores, compared: Option<&(Scores, Comparison)>) -> String {
    let mut fields = scores.json();
    fields.insert("captions".to_owned(), captions.into());
    if let Some((theirs, comparison)) = compared {
        let lead = |(index, (name, _)): (usize, &(&str, &str))| {
            let found = scores.0[index].zip(theirs.0[index]).zip(comparison.intervals[index]);
            let lead = found.map(
                |((ours, theirs), [low, high])| json!({ "value": ours - theirs, "low": low, "high": high }),
            );
            ((*name).to_owned(), json!(lead))
        };
        fields.insert("baseline".to_owned(), theirs.json().into());
        fields.insert("difference".to_owned(), NAMES.iter().enumerate().map(lead).collect());
        fields.insert("resampled".to_owned(), comparison.unit.into());
    }
    format!("{}\n", json!(fields))
}

fn as_table(captions: usize, scores: &Scores, compared: Option<&(Scores, Comparison)>) -> String {
    let shown = |score: Option<f64>| score.map_or("-".to_owned(), |score| format!("{score:.3}"));
    let mut table = format!("{:15} {captions:>6}", "captions");
    table += if compared.is_some() { "  baseline    lead  95 % interval\n" } else { "\n" };
    for (index, (_, name)) in NAMES.iter().enumerate() {
        table += &format!("{name:15} {:>6}", shown(scores.0[index]));
        if let Some((theirs, comparison)) = compared {
            table += &format!("  {:>8}", shown(theirs.0[index]));
            if let Some(((ours, theirs), [low, high])) =
                scores.0[index].zip(theirs.0[index]).zip(comparison.intervals[index])
            {
                table += &format!("  {:+.3}  {low:+.3} to {high:+.3}", ours - theirs);
            }
        }
        table.push('\n');
    }
    table.extend(compared.map(|(_, comparison)| {
        format!("intervals are from {RESAMPLES} resamples of the {}\n", comparison.unit)
    }));
    table
}

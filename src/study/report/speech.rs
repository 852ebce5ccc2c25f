//! What was said, and the captions, where a run has written them beside its looks.

use std::path::Path;

use scanpath_engine::data::Word;
use scanpath_engine::error::Result;
use scanpath_engine::notices::quietly;
use scanpath_io::formats::transcript::utterances::{Utterance, utterances};
use scanpath_io::formats::{Tally, transcript};
use scanpath_models::ends_sentence;

/// A row of texts on the timeline.
pub struct Lane {
    pub name: &'static str,
    pub texts: Vec<Utterance>,
}

/// The lanes that have anything, from the files that the graph `story` writes beside `table`.
pub fn lanes(table: &Path) -> Result<Vec<Lane>> {
    let lane = |name, file: &str, ends: fn(&Word) -> bool| {
        let path = table.with_file_name(file);
        let read = || quietly(|| transcript::read(&path, &Default::default(), &mut Tally::default()));
        let words =
            path.exists().then(read).transpose()?.map(|transcript| transcript.words).unwrap_or_default();
        Ok(Lane { name, texts: utterances(&words, ends) })
    };
    let lanes = [
        lane("speech", "words.csv", |word| ends_sentence(&word.text)),
        lane("captions", "captions.vtt", |word| word.ends_utterance),
    ];
    let lanes = lanes.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(lanes.into_iter().filter(|lane| !lane.texts.is_empty()).collect())
}

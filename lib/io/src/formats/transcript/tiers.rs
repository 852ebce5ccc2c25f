//! Chooses the words among the tiers of an annotation file.

use std::path::Path;

use scanpath_engine::data::Word;
use scanpath_engine::error::{Error, Result};

use super::cue::Cue;
use crate::formats::tally::shown;

pub struct Tier {
    pub name: String,
    pub cues: Vec<Cue>,
}

impl Tier {
    fn is_called_words(&self) -> bool {
        ["word", "words"].contains(&self.kind_and_owner().0.trim().to_lowercase().as_str())
    }

    /// The parts of a name such as `Ann - words` or `words@Ann`.
    fn kind_and_owner(&self) -> (&str, Option<&str>) {
        // Words that overlap are written to further tiers, such as `words (2)`.
        let is_number =
            |rest: &str| rest.strip_suffix(')').is_some_and(|number| number.parse::<u32>().is_ok());
        let name = self
            .name
            .rsplit_once(" (")
            .filter(|(_, rest)| is_number(rest))
            .map_or(&*self.name, |(name, _)| name);
        let parts = name.split_once('@').or(name.rsplit_once(" - ").map(|(owner, kind)| (kind, owner)));
        parts.map_or((name, None), |(kind, owner)| (kind, Some(owner.trim())))
    }
}

/// The words of the tier that `select` names, or else of all tiers of words, or else of the only tier with
/// text.
pub fn words(path: &Path, mut tiers: Vec<Tier>, select: Option<&str>) -> Result<Vec<Word>> {
    let names = Vec::from_iter(tiers.iter().take(20).map(|tier| shown(tier.name.as_bytes()))).join("`, `");
    let refusal = |fault: String| Error::in_file(path, format!("{fault}; its tiers are `{names}`"));
    if let Some(name) = select {
        let is_exact = tiers.iter().any(|tier| tier.name == name);
        tiers.retain(|tier| {
            tier.name == name || (!is_exact && tier.name.to_lowercase() == name.to_lowercase())
        });
        if tiers.is_empty() {
            return Err(refusal(format!("it has no tier `{name}`")));
        }
    } else {
        tiers.retain(|tier| tier.cues.iter().any(|cue| cue.word_count() > 0));
        if tiers.iter().any(Tier::is_called_words) {
            tiers.retain(Tier::is_called_words);
        } else if tiers.len() > 1 {
            return Err(refusal("no tier is called `words`, so name one with the key `select`".to_owned()));
        }
    }
    let mut words = Vec::new();
    for tier in tiers {
        let first = words.len();
        let owner = tier.kind_and_owner().1.filter(|_| tier.is_called_words()).map(str::to_owned);
        for cue in tier.cues {
            cue.finish(&mut words).map_err(|fault| Error::in_file(path, fault))?;
        }
        for word in words[first..].iter_mut().filter(|word| word.speaker.is_none()) {
            word.speaker.clone_from(&owner);
        }
    }
    Ok(words)
}

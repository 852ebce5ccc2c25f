//! Chooses words or events among the tiers of an annotation file.

use std::path::Path;

use scanpath_engine::data::Word;
use scanpath_engine::error::{Error, Result};

use super::cue::Cue;
use super::{elan, text_grid};
use crate::formats::file_event::FileEvent;
use crate::formats::tally::shown;
use crate::formats::text::header::make_unique;
use crate::formats::text::lines::Text;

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

/// The tiers of `text` with the name of its format, if it is from Praat or ELAN. Else `text` comes back.
pub fn read(text: Text) -> Result<Result<(&'static str, Vec<Tier>), Text>> {
    let begins = |start: &str| text.head.trim_ascii_start().starts_with(start.as_bytes());
    let (format, mut tiers) = if begins("File type = \"ooTextFile") {
        ("Praat TextGrid", text_grid::read(text)?)
    } else if begins("<?xml") || begins("<ANNOTATION_DOCUMENT") {
        ("ELAN", elan::read(text)?)
    } else {
        return Ok(Err(text));
    };
    make_unique(tiers.iter_mut().map(|tier| &mut tier.name));
    Ok(Ok((format, tiers)))
}

/// The tier that `select` names, or else those that `usual` leaves. That gives a fault if it cannot choose.
fn chosen(
    path: &Path,
    mut tiers: Vec<Tier>,
    select: Option<&str>,
    usual: impl FnOnce(&mut Vec<Tier>) -> Option<&'static str>,
) -> Result<Vec<Tier>> {
    let names = Vec::from_iter(tiers.iter().take(20).map(|tier| shown(tier.name.as_bytes()))).join("`, `");
    let fault = match select {
        Some(name) => {
            let is_exact = tiers.iter().any(|tier| tier.name == name);
            tiers.retain(|tier| {
                tier.name == name || (!is_exact && tier.name.to_lowercase() == name.to_lowercase())
            });
            tiers.is_empty().then(|| format!("it has no tier `{name}`"))
        }
        None => usual(&mut tiers).map(|fault| format!("{fault}, so name one with the key `select`")),
    };
    fault.map_or(Ok(tiers), |fault| Err(Error::in_file(path, format!("{fault}; its tiers are `{names}`"))))
}

/// The annotations of the tier that `select` names, or else of the only tier that has any.
pub fn events(path: &Path, tiers: Vec<Tier>, select: Option<&str>) -> Result<Vec<FileEvent>> {
    let tiers = chosen(path, tiers, select, |tiers| {
        tiers.retain(|tier| !tier.cues.is_empty());
        let is_another = |tier: &Tier| tier.kind_and_owner() != tiers[0].kind_and_owner();
        tiers.iter().any(is_another).then_some("several tiers have annotations")
    })?;
    let event = |cue: Cue| FileEvent { end: cue.end, ..FileEvent::instant(cue.start, &cue.text) };
    Ok(tiers.into_iter().flat_map(|tier| tier.cues).map(event).collect())
}

/// The words of the tier that `select` names, or else of all tiers of words, or else of the only tier with
/// text.
pub fn words(path: &Path, tiers: Vec<Tier>, select: Option<&str>) -> Result<Vec<Word>> {
    let tiers = chosen(path, tiers, select, |tiers| {
        tiers.retain(|tier| tier.cues.iter().any(|cue| cue.word_count() > 0));
        if tiers.iter().any(Tier::is_called_words) {
            tiers.retain(Tier::is_called_words);
            return None;
        }
        (tiers.len() > 1).then_some("no tier is called `words`")
    })?;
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

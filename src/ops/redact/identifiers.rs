//! Decides which words could identify someone.

use std::collections::BTreeSet;

use scanpath_engine::data::Word;
use scanpath_engine::error::Result;
use scanpath_io::formats::study::names::{names_in, parts};
use scanpath_models::compute::Device;
use scanpath_models::package::ModelName;
use scanpath_models::package::shared::Shared;
use scanpath_models::privacy::name_recognizer::NameRecognizer;

use super::identifier::Identifier;
use super::name_list::{NameList, is_in};
use super::numbers;

/// The default of the key `unclear`.
const UNCLEAR: f32 = 0.15;
/// Beside a name, a word of a lower probability than this may be the rest of that name.
const BESIDE_A_NAME: f32 = 0.4;
const TITLES: &str = "mr mrs ms mx dr mister missus";
/// These are titles only before a capital.
const DOUBTFUL_TITLES: &str = "miss misses doctor nurse professor";
/// Speakers who keep their label.
const ROLES: &str = "speaker person sonographer operator examiner patient mother father partner doctor nurse \
    midwife trainee student teacher participant interviewer experimenter unknown";
/// Terms that a model of news takes for names.
const TERMS: &str = "abdomen aorta apgar atria atrium biparietal braxton cava cavum cerebellar cerebellum \
    choroid cisterna coccyx diaphysis doppler ductus falx femur fibula foramen hadlock hicks humerus magna \
    mitral nuchal ovale pellucidi pellucidum placenta plexus previa sacrum septi septum thalami thalamus \
    tibia tricuspid ulna vena venosus vermis vertebra vertebrae";

pub struct Identifiers {
    /// `None` if names are left in.
    names: Option<NameList>,
    model: Option<Shared<NameRecognizer>>,
    keep: BTreeSet<String>,
    finds_numbers: bool,
    /// Whether it takes for a name what only sounds like one, or follows a title.
    guesses: bool,
    /// A word that Whisper gives a lower probability is unclear.
    pub least_probability: f32,
}

/// Stands in for speakers' labels, which are often their names.
#[derive(Default)]
pub struct SpeakerLabels(Vec<String>);

impl SpeakerLabels {
    pub fn replace(&mut self, label: &mut String) {
        let is_neutral = |part: &String| {
            let letters = part.trim_end_matches(char::is_numeric);
            part.len() - letters.len() < 4 && (letters.len() < 2 || is_in(ROLES, letters))
        };
        if !parts(label).iter().all(is_neutral) {
            let place = self.0.iter().position(|known| known == label).unwrap_or_else(|| {
                self.0.push(label.clone());
                self.0.len() - 1
            });
            *label = format!("person-{}", place + 1);
        }
    }
}

impl Identifiers {
    /// With no `names`, not even an empty list, names are left in.
    pub fn new(names: Option<&[String]>, keep: &[String], finds_numbers: bool) -> Result<Self> {
        let keep =
            keep.iter().map(String::as_str).chain([TERMS, TITLES, DOUBTFUL_TITLES]).flat_map(parts).collect();
        Ok(Self {
            names: names.map(NameList::new).transpose()?,
            model: None,
            keep,
            finds_numbers,
            guesses: true,
            least_probability: UNCLEAR,
        })
    }

    /// Makes a finder of only the `names` themselves, with no guessing.
    pub fn only_listed(names: &[String]) -> Result<Self> {
        Ok(Self { guesses: false, ..Self::new(Some(names), &[], false)? })
    }

    pub fn use_model(&mut self, model: &ModelName, device: &Device) -> Result<()> {
        let package = model.package()?;
        self.model = Some(Shared::get(&package, (), device, || NameRecognizer::load(&package, device))?);
        Ok(())
    }

    /// The words of `text` that are neither everyday words nor terms to keep, and so may be names.
    pub fn rare_words(&self, text: &str) -> Vec<String> {
        let model = self.model.as_ref().map(Shared::lock);
        let is_common = |word: &str| model.as_ref().is_some_and(|model| model.is_common(word));
        names_in(text).filter(|word| !self.keep.contains(word) && !is_common(word)).collect()
    }

    fn names(&self, list: &NameList, words: &[&str]) -> Result<Vec<bool>> {
        let mut model = self.model.as_ref().map(Shared::lock);
        let mut found =
            model.as_mut().map_or_else(|| Ok(vec![false; words.len()]), |model| model.names(words))?;
        // A stem leaves out the possessive ending, as in "Smith's".
        let stem = |word: &&str| {
            let mut parts = parts(word);
            parts.pop_if(|last| last == "s");
            parts
        };
        let stems = Vec::from_iter(words.iter().map(stem));
        if !self.guesses {
            return Ok(stems.iter().map(|stem| stem.iter().any(|part| list.has(part))).collect());
        }
        let is_kept = |index: usize| stems[index].iter().all(|part| self.keep.contains(part));
        for (index, found) in found.iter_mut().enumerate() {
            *found &= !is_kept(index);
        }
        for (index, stem) in stems.iter().enumerate() {
            let letters = stem.concat();
            let has_capital = words[index].starts_with(char::is_uppercase);
            let is_everyday = !has_capital && model.as_ref().is_some_and(|model| model.is_common(&letters));
            let before = index.checked_sub(1).map(|before| stems[before].concat()).unwrap_or_default();
            let ends_sentence = || words[index - 1].ends_with(['.', '?', '!', ',']);
            found[index] |= stem.iter().any(|part| list.has(part))
                || (!is_kept(index) && list.has_one_like(&letters, if is_everyday { 6 } else { 4 }))
                || is_in(TITLES, &before)
                || (has_capital && is_in(DOUBTFUL_TITLES, &before) && !ends_sentence());
            // A name that Whisper does not know can come out as two words.
            let is_half = |half: &str| half.len() > 1 && !list.has(half);
            if is_half(&before)
                && is_half(&letters)
                && !is_kept(index)
                && list.has_one_like(&(before + &letters), 6)
            {
                found[index - 1..=index].fill(true);
            }
        }
        Ok(found)
    }

    /// What each of `words` is, if it could identify someone. Those that are redacted already count too.
    pub fn find(&self, words: &[&str]) -> Result<Vec<Option<Identifier>>> {
        let mut found = if self.finds_numbers { numbers::find(words) } else { vec![None; words.len()] };
        let names = self.names.as_ref().map(|list| self.names(list, words)).transpose()?.unwrap_or_default();
        for (index, (found, word)) in found.iter_mut().zip(words).enumerate() {
            let name = (names.get(index) == Some(&true)).then_some(Identifier::Name);
            *found = Identifier::marked_by(word).or(*found).or(name);
        }
        Ok(found)
    }

    pub(super) fn add_unclear(&self, words: &[Word], found: &mut [Option<Identifier>]) {
        let is_below = |index: usize, least: f32| {
            let Word { text, probability, .. } = &words[index];
            probability.is_some_and(|own| own < least)
                && !parts(text).iter().all(|part| self.keep.contains(part))
        };
        for index in (0..words.len()).filter(|&index| is_below(index, self.least_probability)) {
            found[index].get_or_insert(Identifier::Unclear);
        }
        let names = Vec::from_iter((0..words.len()).filter(|&index| found[index] == Some(Identifier::Name)));
        for name in names {
            let before = (0..name).rev().take(2).take_while(|&index| is_below(index, BESIDE_A_NAME));
            let after = (name + 1..words.len()).take(2).take_while(|&index| is_below(index, BESIDE_A_NAME));
            for index in before.chain(after) {
                found[index].get_or_insert(Identifier::Unclear);
            }
        }
    }
}

pub fn redacted(mut word: Word, kind: Option<Identifier>, labels: &mut SpeakerLabels) -> Word {
    if let Some(label) = &mut word.speaker {
        labels.replace(label);
    }
    Word { text: kind.map(|kind| kind.replacing(&word.text)).unwrap_or(word.text), ..word }
}

//! Captions a window by naming each thing that the gaze rested on. Nothing is generated, so nothing is made up.

use std::time::Duration;

use scanpath_engine::data::{Look, ScoredWord, Window};
use scanpath_engine::error::Result;

use super::path::{self, Stop};
use super::wording::{self, Told};
use super::{colour, movement};
use crate::labels::describing::Describer;
use crate::labels::labeller::Glimpse;
use crate::labels::names::{self, Names};
use crate::labels::things::Census;

/// A thing is called by a word that is at least this likely, or else `UNNAMED`.
const SURE: f64 = 0.1;
const UNNAMED: &str = "something";
/// A part is told with its whole if that is at least this likely.
const LIKELY_WHOLE: f64 = 0.005;
/// Two looks at one thing are one, unless the gaze was lost or elsewhere for longer than this.
const LONGEST_PAUSE: Duration = Duration::from_millis(1500);

/// What a thing is called.
struct Name {
    label: &'static str,
    whole: Option<&'static str>,
    probability: f64,
}

fn name(meaning: &Vec<f32>, names: &Names) -> Name {
    let reading = names.read_one(meaning);
    let Some((word, probability)) = reading.sure_word(SURE) else {
        return Name { label: UNNAMED, whole: None, probability: 1.0 };
    };
    Name {
        label: names::word(word),
        whole: reading.whole_of(word, LIKELY_WHOLE).map(names::word),
        probability,
    }
}

/// Joins neighbours that are at one thing.
fn joined(all: impl Iterator<Item = Told>, longest_pause: Duration) -> Vec<Told> {
    let mut joined = Vec::<Told>::new();
    for told in all {
        match joined.last_mut() {
            Some(last)
                if last.is_the_same_thing(&told) && told.look.start <= last.look.end + longest_pause =>
            {
                last.look.end = last.look.end.max(told.look.end);
            }
            _ => joined.push(told),
        }
    }
    joined
}

/// The caption of `looks`, which it also returns.
fn tell(window: &Window, looks: Vec<Told>) -> Result<(Vec<ScoredWord>, Vec<Look>)> {
    let listed = looks.iter().map(|told| told.look.clone()).collect();
    let once_each = joined(looks.into_iter(), window.end.since(window.start));
    Ok((wording::caption(&once_each, &movement::of(window)?), listed))
}

/// The caption of a window whose looks the graph has given.
pub fn from_looks(window: &Window, looks: &[Look]) -> Result<(Vec<ScoredWord>, Vec<Look>)> {
    let told = looks.iter().map(|look| Told { look: look.clone(), attribute: None, probability: 1.0 });
    tell(window, joined(told, LONGEST_PAUSE))
}

/// `None` if the gaze never rested on the picture.
pub fn follow(window: &Window, describer: &mut Describer) -> Result<Option<(Vec<ScoredWord>, Vec<Look>)>> {
    let stops = path::stops(window);
    let describe = |stop: &Stop| {
        describer.describe(&Glimpse { picture: stop.frame.picture.clone(), at: stop.at }.into())
    };
    let features = stops.iter().map(describe).collect::<Result<Vec<_>>>()?;
    let mut census = Census::default();
    let things = census.count(&Vec::from_iter(&features), &describer.names);
    let named = Vec::from_iter(census.meanings().map(|meaning| name(&meaning, &describer.names)));

    let told = |(stop, thing): (&Stop, usize)| {
        let Name { label, whole, probability } = named[thing];
        // A person is not the colour of their clothes.
        let has_a_colour = label != UNNAMED && !names::classes_of(label).contains(&"person");
        let colour = colour::around(&stop.frame.picture, stop.at)?.filter(|_| has_a_colour);
        Ok(Told {
            look: Look { start: stop.span.start, end: stop.span.end, label: label.to_owned() },
            attribute: whole.map(|whole| format!("{whole}'s")).or(colour.map(str::to_owned)),
            probability,
        })
    };
    let mut told = stops.iter().zip(things).map(told).collect::<Result<Vec<_>>>()?;
    // A glance at a thing that has no name is not worth telling beside those that have.
    if told.iter().any(|told| told.look.label != UNNAMED) {
        told.retain(|told| told.look.label != UNNAMED);
    }
    (!told.is_empty()).then(|| tell(window, joined(told.into_iter(), LONGEST_PAUSE))).transpose()
}

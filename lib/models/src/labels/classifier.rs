//! Chooses a place's label, or none, from names and examples.
//!
//! Each label is scored against "none", whose score is 0. A label with examples is scored by the likeness to
//! their mean, and by the concept that fits them best: its own name if that does, or else an everyday word.

use std::sync::Arc;

use nalgebra::DMatrix;
use scanpath_engine::data::{Features, Label};
use scanpath_engine::error::{Error, Result};

use super::context::Context;
use super::names::{Concept, MOST_NAMES, Names, Reading};
use super::refining::Refinement;
use super::vectors::{add_to, greatest, similarity, softmax, softplus, unit};

/// How many places are worked on at once.
pub(super) const CHUNK: usize = 256;

/// The score of a label with examples is this, plus the likeness to them and its concept's score, so weighted.
const BIAS: f32 = -2.65;
const LIKENESS_WEIGHT: f32 = 9.3;
const CONCEPT_WEIGHT: f32 = 0.77;
/// In choosing a concept, the examples count as at most this many, since they are seldom independent.
const MOST_EVIDENCE: usize = 5;
/// For each of those, the label's own name is preferred by this much.
const OWN_NAME_BONUS: f32 = 1.6;
/// Examples of other labels that a concept covers count against it, with this weight and at most this loss.
const OTHERS_WEIGHT: f32 = 0.3;
const OTHERS_MOST_LOSS: f32 = 2.0;
/// Concepts that are less probable than this are left out.
const LEAST_CONCEPT: f32 = 0.02;
/// What a `strictness` of 1 adds to the score of "none".
const STRICTEST: f32 = 10.0;

/// A place whose label a person has given.
#[derive(Clone)]
pub struct Example {
    /// `None` for a place that has none of the labels.
    pub label: Option<Arc<str>>,
    pub features: Features,
}

struct Class {
    label: Arc<str>,
    /// What the label may stand for, each with its probability. The most probable is first.
    concepts: Vec<(Concept, f32)>,
    examples: usize,
    /// The sum of its examples' appearances, and its length.
    appearance: Option<(Vec<f32>, f32)>,
}

impl Class {
    /// `likeness` is that to the mean of its examples, if it has any.
    fn score(&self, reading: &Reading, likeness: Option<f32>) -> f32 {
        let of_concept = self.concepts.iter().map(|(concept, weight)| weight * concept.score(reading)).sum();
        likeness
            .map_or(of_concept, |likeness| BIAS + LIKENESS_WEIGHT * likeness + CONCEPT_WEIGHT * of_concept)
    }

    fn likeness(&self, place: &Features) -> Option<f32> {
        self.appearance.as_ref().map(|(sum, length)| similarity(sum, &place.appearance) / length)
    }

    /// The likeness of one of its examples to the others, which is what a new place would have.
    fn likeness_to_the_rest(&self, example: &Features) -> Option<f32> {
        let mut rest = self.appearance.as_ref()?.0.clone();
        add_to(&mut rest, -1.0, &example.appearance);
        let is_alone = similarity(&rest, &rest) < 1e-6;
        Some(if is_alone { 1.0 } else { similarity(&unit(rest), &example.appearance) })
    }
}

/// How well a concept explains a label, given its `scores` for all examples and which `are_own`.
fn evidence(scores: &[f32], are_own: &[bool]) -> f32 {
    let mean_loss = |of_own: bool, most: usize, loss: fn(f32) -> f32| {
        let scores = scores.iter().zip(are_own).filter(|(_, is_own)| **is_own == of_own);
        let (count, sum) = scores.fold((0, 0.0), |(count, sum), (&score, _)| (count + 1, sum + loss(score)));
        sum * count.min(most) as f32 / count.max(1) as f32
    };
    let missed = mean_loss(true, MOST_EVIDENCE, |score| softplus(-score));
    let covered = mean_loss(false, 2 * MOST_EVIDENCE, |score| softplus(score).min(OTHERS_MOST_LOSS));
    -missed - OTHERS_WEIGHT * covered
}

/// The concepts of the vocabulary, each with its score for every example.
struct Candidates<'a> {
    readings: &'a [Reading<'a>],
    words: Vec<(Concept, Vec<f32>)>,
}

impl<'a> Candidates<'a> {
    fn new(names: &Names, readings: &'a [Reading<'a>]) -> Self {
        let concepts = if readings.is_empty() { Vec::new() } else { names.all_concepts() };
        let scored = |concept: Concept| {
            let scores = readings.iter().map(|reading| concept.score(reading)).collect();
            (concept, scores)
        };
        Self { readings, words: concepts.into_iter().map(scored).collect() }
    }

    /// What a label called `name` may stand for. A narrow word is preferred to a broad one that fits as well.
    fn for_label(&self, name: Concept, are_own: &[bool]) -> Vec<(Concept, f32)> {
        let count = are_own.iter().filter(|&&is_own| is_own).count();
        let of_word =
            |(word, scores): &(Concept, Vec<f32>)| evidence(scores, are_own) - (word.breadth() as f32).ln();
        let mut weights = Vec::from_iter(self.words.iter().map(of_word));
        let scores = Vec::from_iter(self.readings.iter().map(|reading| name.score(reading)));
        weights.push(evidence(&scores, are_own) + OWN_NAME_BONUS * count.min(MOST_EVIDENCE) as f32);
        softmax(&mut weights);
        let least = LEAST_CONCEPT.min(greatest(weights.iter().copied()).1);
        let all = self.words.iter().map(|(word, _)| word).chain([&name]).zip(weights);
        let mut kept = Vec::from_iter(all.filter(|(_, weight)| *weight >= least));
        kept.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total: f32 = kept.iter().map(|(_, weight)| weight).sum();
        kept.into_iter().map(|(concept, weight)| (concept.clone(), weight / total)).collect()
    }
}

pub(super) fn rounded(probability: f64) -> f64 {
    (probability * 1e4).round() / 1e4
}

pub struct Classifier {
    names: Arc<Names>,
    classes: Vec<Class>,
    /// Each pair is a class and one that it is a kind or a part of, the outermost first.
    nested: Vec<[usize; 2]>,
    refinement: Option<Refinement>,
    strictness: f64,
}

impl Classifier {
    /// Its labels are the `choices`, and any others that `examples` have. Letter case does not tell them apart.
    pub fn new(names: Arc<Names>, choices: &[String], examples: &[Example], strictness: f64) -> Result<Self> {
        let mut labels = Vec::from_iter(choices.iter().map(|name| Arc::<str>::from(name.as_str())));
        let mut keys = Vec::from_iter(choices.iter().map(|name| name.to_lowercase()));
        // Row 0 of all scores is for "none".
        let mut row_of = |label: &Arc<str>| {
            let key = label.to_lowercase();
            1 + keys.iter().position(|known| *known == key).unwrap_or_else(|| {
                keys.push(key);
                labels.push(label.clone());
                labels.len() - 1
            })
        };
        let rows = Vec::from_iter(examples.iter().map(|it| it.label.as_ref().map_or(0, &mut row_of)));
        if labels.is_empty() {
            return Err(Error::input("all the examples are `none`; give some of a label, or give `choices`"));
        } else if labels.len() > MOST_NAMES {
            return Err(Error::input(format!("there are over the limit of {MOST_NAMES} labels")));
        }
        let features = Vec::from_iter(examples.iter().map(|example| &example.features));
        let readings = names.read(&Vec::from_iter(features.iter().map(|example| &example.meaning)));
        let candidates = Candidates::new(&names, &readings);
        let mut classes = Vec::new();
        for (name, label) in names.concepts(&labels)?.into_iter().zip(labels) {
            let are_own = Vec::from_iter(rows.iter().map(|&row| row == classes.len() + 1));
            let own = Vec::from_iter(features.iter().zip(&are_own).filter(|it| *it.1).map(|it| *it.0));
            let Some(first) = own.first() else {
                classes.push(Class { label, concepts: vec![(name, 1.0)], examples: 0, appearance: None });
                continue;
            };
            let mut sum = vec![0.0; first.appearance.len()];
            own.iter().for_each(|example| add_to(&mut sum, 1.0, &example.appearance));
            let length = similarity(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
            let concepts = candidates.for_label(name, &are_own);
            classes.push(Class { label, concepts, examples: own.len(), appearance: Some((sum, length)) });
        }
        let nested = nested_among(&classes);
        let mut classifier = Self { names: names.clone(), classes, nested, refinement: None, strictness };
        if !examples.is_empty() {
            let scores = classifier.scores(&readings, |place, class| {
                let own = &classifier.classes[class];
                match rows[place] == class + 1 {
                    true => own.likeness_to_the_rest(features[place]),
                    false => own.likeness(features[place]),
                }
            });
            classifier.refinement = Some(Refinement::fit(&features, &rows, &scores));
        }
        Ok(classifier)
    }

    pub fn labels(&self) -> impl Iterator<Item = &Arc<str>> {
        self.classes.iter().map(|class| &class.label)
    }

    /// A column for each place. `likeness` takes the numbers of a place and a class.
    fn scores(&self, readings: &[Reading], likeness: impl Fn(usize, usize) -> Option<f32>) -> DMatrix<f32> {
        let mut scores = DMatrix::zeros(self.classes.len() + 1, readings.len());
        for (place, (mut column, reading)) in scores.column_iter_mut().zip(readings).enumerate() {
            for (number, class) in self.classes.iter().enumerate() {
                column[number + 1] = class.score(reading, likeness(place, number));
            }
            // A wheel is on a bus, so with both as labels the bus gets only what the wheel leaves.
            for same_inner in self.nested.chunk_by(|a, b| a[0] == b[0]) {
                let outer = same_inner.iter().map(|&[_, outer]| column[outer + 1]).fold(f32::MIN, f32::max);
                column[same_inner[0][0] + 1] += softplus(outer);
            }
        }
        scores
    }

    /// What each of `places` shows by itself.
    fn scores_alone(&self, places: &[&Features]) -> DMatrix<f32> {
        let readings = self.names.read(&Vec::from_iter(places.iter().map(|place| &place.meaning)));
        let mut scores = self.scores(&readings, |place, class| self.classes[class].likeness(places[place]));
        if let Some(refinement) = &self.refinement {
            scores += refinement.of(places);
        }
        scores
    }

    fn labels_in(&self, context: &mut Context, places: &[&Features], mut scores: DMatrix<f32>) -> Vec<Label> {
        context.apply(places, &Vec::from_iter(self.classes.iter().map(|class| class.examples)), &mut scores);
        let label = |scores: &mut [f32]| {
            scores[0] = if self.strictness > -1.0 {
                scores[0] + STRICTEST * self.strictness as f32
            } else {
                f32::MIN
            };
            softmax(scores);
            let (row, probability) = greatest(scores.iter().copied());
            let text = row.checked_sub(1).map(|class| self.classes[class].label.clone());
            Label::new(text, Some(rounded(probability.into())))
        };
        scores.as_mut_slice().chunks_mut(self.classes.len() + 1).map(label).collect()
    }

    /// Labels the next fixation of the recording whose `context` it is.
    pub fn label_next(&self, place: &Features, context: &mut Context) -> Label {
        self.labels_in(context, &[place], self.scores_alone(&[place])).remove(0)
    }

    /// Labels the fixations of one recording, which are in order, on all cores.
    pub fn label_all(&self, places: &[&Features]) -> Vec<Label> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut context = Context::default();
        let mut labels = Vec::new();
        for turn in places.chunks(CHUNK * cores) {
            std::thread::scope(|scope| {
                let start = |some| (some, scope.spawn(move || self.scores_alone(some)));
                for (some, scores) in Vec::from_iter(turn.chunks(CHUNK).map(start)) {
                    labels.extend(self.labels_in(
                        &mut context,
                        some,
                        scores.join().expect("scoring does not panic"),
                    ));
                }
            });
        }
        labels
    }
}

/// Only labels without examples are nested. Examples show by themselves where one label ends.
fn nested_among(classes: &[Class]) -> Vec<[usize; 2]> {
    let named = || classes.iter().enumerate().filter(|(_, class)| class.appearance.is_none());
    let outer_of = |(inner, class): (usize, &Class)| {
        let holds_it = |(_, other): &(usize, &Class)| class.concepts[0].0.is_within(&other.concepts[0].0);
        Vec::from_iter(classes.iter().enumerate().filter(holds_it).map(|(outer, _)| [inner, outer]))
    };
    let mut nested = Vec::from_iter(named().map(outer_of));
    nested.sort_by_key(Vec::len);
    nested.concat()
}

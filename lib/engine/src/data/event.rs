use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::ser::SerializeMap;

use super::content::{Content, Fields, parse, write_entries};
use super::{Author, Time};

/// Something that lasts a while, such as a freeze, a fixation or a trial.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// When it begins.
    pub start: Time,
    /// When it ends. A marker ends where it starts.
    pub end: Time,
    /// What it is, such as `freeze`.
    pub kind: Cow<'static, str>,
    /// Where it was, in fractions of the frame.
    pub centre: Option<[f64; 2]>,
    /// What it was on. `None` until a node has labelled it.
    pub label: Option<Label>,
    /// What was measured of the eye during it.
    pub measures: Option<Box<Measures>>,
    /// Whether it is a fixation as far as it has come. The whole one follows, with the same start.
    #[doc(hidden)]
    pub is_ongoing: bool,
}

/// What was measured of a fixation or a saccade.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Measures {
    /// A fixation's mean pupil size, in the tracker's own unit.
    pub pupil: Option<f64>,
    /// A saccade's length, in degrees.
    pub amplitude: Option<f64>,
    /// A saccade's highest speed, in degrees a second.
    pub peak_speed: Option<f64>,
    /// A saccade's direction in degrees: 0 is to the right, and 90 is up.
    pub direction: Option<f64>,
}

impl Measures {
    /// `None` if it has none.
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| self.into())
    }
}

/// What a fixation was on.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Label {
    /// `None` if it was on nothing that the node knows.
    pub text: Option<Arc<str>>,
    /// How sure a model is, from 0 to 1.
    pub probability: Option<f64>,
    /// `None` if that is not known, as for a label from a file.
    pub by: Option<Author>,
}

impl Label {
    /// A label with its `text`, or one that says that there is none.
    pub fn new(text: Option<Arc<str>>, probability: Option<f64>) -> Self {
        Self { text, probability, by: None }
    }

    /// `text` in the one Unicode spelling that labels have, so that `é` as one character and as two are equal.
    pub fn spelling(text: &str) -> Arc<str> {
        icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(text).into()
    }

    /// The same label, saying who gave it.
    pub fn given_by(self, author: Author) -> Self {
        Self { by: Some(author), ..self }
    }
}

impl Event {
    /// An event with no place.
    pub fn new(span: Range<Time>, kind: impl Into<Cow<'static, str>>) -> Self {
        Self {
            start: span.start,
            end: span.end,
            kind: kind.into(),
            centre: None,
            label: None,
            measures: None,
            is_ongoing: false,
        }
    }

    /// The fields of its measures. A saccade has three, and any other event its pupil.
    pub fn measured(&self) -> Vec<(&'static str, Option<f64>)> {
        match self.measures.as_deref() {
            Some(&Measures { amplitude, peak_speed, direction: direction @ Some(_), .. }) => {
                vec![("amplitude", amplitude), ("peak_speed", peak_speed), ("direction", direction)]
            }
            Some(measures) => vec![("pupil", measures.pupil)],
            None => Vec::new(),
        }
    }
}

impl Content for Event {
    const COLUMNS: &[&str] = &["start", "end", "kind", "x", "y"];

    fn span(&self) -> Range<Time> {
        self.start..self.end
    }

    fn bytes(&self) -> usize {
        self.kind.len()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        write_entries!(map, "start": self.start, "end": self.end, "kind": self.kind)?;
        self.centre.map_or(Ok(()), |[x, y]| write_entries!(map, "x": x, "y": y))?;
        self.measured().into_iter().try_for_each(|(name, value)| map.serialize_entry(name, &value))?;
        let Some(Label { text, probability, by }) = &self.label else { return Ok(()) };
        by.map_or(Ok(()), |by| write_entries!(map, "by": by))?;
        write_entries!(map, "label": text.as_deref())?;
        probability.map_or(Ok(()), |probability| write_entries!(map, "probability": probability))
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            kind: String,
            x: Option<f64>,
            y: Option<f64>,
            label: Option<String>,
            probability: Option<f64>,
            by: Option<Author>,
            pupil: Option<f64>,
            amplitude: Option<f64>,
            peak_speed: Option<f64>,
            direction: Option<f64>,
        }
        let is_labelled = fields.contains_key("label");
        let Given { kind, x, y, label, probability, by, pupil, amplitude, peak_speed, direction } =
            parse(fields)?;
        let measures = Measures { pupil, amplitude, peak_speed, direction }.boxed();
        let label =
            is_labelled.then(|| Label { text: label.as_deref().map(Label::spelling), probability, by });
        Ok(Self { centre: x.zip(y).map(Into::into), label, measures, ..Self::new(span, kind) })
    }
}

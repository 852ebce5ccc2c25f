use std::path::Path;

use scanpath_engine::config::{FromValue, Shape, Value, choice};
use scanpath_engine::data::{Rect, regions_within};
use scanpath_models::kinds::NAME_RECOGNITION;
use scanpath_models::package::ModelName;

use crate::operator::names::NameList;
use crate::operator::regions::WrittenFor;
use crate::operator::typed::*;
pub use identifier::Identifier;
pub use identifiers::Identifiers;
pub use pictures::{COVERED_FRAMES, Covering, open_detector};

mod identifier;
mod identifiers;
mod name_list;
mod numbers;
mod passage;
mod pictures;
mod speech;
mod strokes;
#[cfg(test)]
mod tests;
mod text;

const FOR_PICTURES: &[&str] = &["regions", "text"];
const FOR_SPEECH: &[&str] = &["names", "model", "numbers", "unclear", "keep"];
const MAX_REGIONS: usize = 1000;

pub struct Redact {
    regions: Vec<Rect>,
    finds_text: bool,
    names: Names,
    model: Option<ModelName>,
    finds_numbers: bool,
    unclear: f64,
    keep: Vec<String>,
    /// The keys that the graph gives.
    given: Vec<&'static str>,
}

/// `None` if names stay.
struct Names(Option<NameList>);

impl FromValue for Names {
    fn from_value(value: &Value) -> Result<Self, String> {
        match bool::from_value(value) {
            Ok(finds_names) => Ok(Self(finds_names.then(NameList::default))),
            Err(_) => NameList::from_value(value).map(|list| Self(Some(list))),
        }
    }

    fn shape() -> Shape {
        Shape::Either(vec![bool::shape(), Vec::<String>::shape(), Shape::Text])
    }

    fn file(&self) -> Option<&Path> {
        self.0.as_ref()?.file()
    }
}

struct NameModel(Option<ModelName>);

impl FromValue for NameModel {
    fn from_value(value: &Value) -> Result<Self, String> {
        if choice(value, &[("none", ())]).is_ok() {
            return Ok(Self(None));
        }
        let model = ModelName::from_value(value)?;
        model.check_kind(NAME_RECOGNITION).map(|()| Self(Some(model)))
    }

    fn file(&self) -> Option<&Path> {
        self.0.as_ref()?.file()
    }
}

/// The input whose stream is redacted comes first, since the output is of its kind.
fn declare(keys: &mut Keys) -> Declaration {
    let [frames, audio, words] = ["frames", "audio", "words"].map(|input| keys.has_input(input));
    let port = |name, kind| InputPort::new(name, &[kind]).hides();
    let mut declaration = Declaration::new().output(Kind::Frames);
    declaration.ports.keeps_kind = true;
    if frames && (audio || words) {
        keys.reject(
            "in",
            "one node redacts one stream; use one for the frames, and another for words or sound",
        );
    }
    declaration.ports.inputs = match (frames, audio, words) {
        (false, true, _) => vec![port("audio", Kind::Audio), port("words", Kind::Words)],
        (false, false, true) => vec![port("words", Kind::Words)],
        _ => {
            let accepts = vec![Kind::Frames, Kind::Words];
            // As a schema sees it, no one input is needed.
            let first = InputPort { accepts, is_optional: !keys.has("op"), ..port("frames", Kind::Frames) };
            vec![first, port("audio", Kind::Audio).optional(), port("words", Kind::Words).optional()]
        }
    };
    declaration
}

impl Redact {
    /// Returns a function that scales the node's `regions` to each picture.
    fn rule(&self, setup: &Setup) -> impl FnMut(&Picture) -> Result<Vec<Rect>> + use<> {
        let regions = self.regions.clone();
        let mut written_for = WrittenFor::new(setup.inputs.camera.clone());
        move |picture| {
            let size = written_for.size(picture);
            let advice = "regions are in the pixels of the frames that this node reads, after any `crop`";
            let parts =
                regions_within(&regions, size).map_err(|fault| Error::input(format!("{fault}; {advice}")))?;
            Ok(parts.into_iter().map(|part| part.scaled(size, picture.size())).collect())
        }
    }
}

impl Operator for Redact {
    const NAME: &str = "redact";
    const ABOUT: &str = "Takes out what could identify someone: text in frames, or names, dates and numbers \
                         in words. With `in: { audio: NODE, words: NODE }` it silences those words. It is an \
                         aid, not a guarantee: see [Redaction](redaction.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "For frames: a list of `{ at: [x, y], size: [width, height] }` to make black, in the pixels \
                     of the frames that it reads.";
        let regions: Vec<Rect> = keys.optional("regions", about).unwrap_or_default();
        if regions.len() > MAX_REGIONS {
            keys.reject("regions", &format!("the limit is {MAX_REGIONS}"));
        }
        let about = "For frames: whether to find text and make it black. Without it, only if there are no \
                     `regions`.";
        let finds_text = keys.optional("text", about).unwrap_or(regions.is_empty());
        if !finds_text && regions.is_empty() {
            keys.reject("text", "with no `regions` either, nothing would be redacted");
        }
        let about = "For words and sound: a list of names, or a file of them, to take out beside those that \
                     the `model` finds. With `false`, names stay.";
        let names: Names = keys.or("names", "true", about);
        let about = "What finds names that are not listed: `bert-base-ner`, a package's folder, or `none`.";
        let NameModel(model) = keys.or("model", "bert-base-ner", about);
        let about = "Whether dates, long numbers and e-mail addresses are taken out. Measurements stay.";
        let finds_numbers = keys.or("numbers", "true", about);
        let about = "Words from `transcribe` with a lower probability than this are taken out, since a name that \
                     Whisper mishears looks like no name.";
        let unclear = keys.or("unclear", "0.15", about);
        if !(0.0..=1.0).contains(&unclear) {
            keys.reject("unclear", "it must be from 0 to 1");
        }
        let keep = keys
            .optional("keep", "Words that the `model` must not take for names, and that are never unclear.")
            .unwrap_or_default();
        let given = [FOR_PICTURES, FOR_SPEECH].concat().into_iter().filter(|key| keys.has(key)).collect();
        let declaration = Declaration { names: names.0.clone(), ..declare(keys) };
        (Self { regions, finds_text, names, model, finds_numbers, unclear, keep, given }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let kind = setup.inputs.stream(0).map_or(Kind::Frames, |stream| stream.kind);
        let unused = if kind == Kind::Frames { FOR_SPEECH } else { FOR_PICTURES };
        if let Some(key) = self.given.iter().find(|key| unused.contains(key)) {
            return Err(Error::input(format!(
                "`{key}` does nothing to {kind}; give it to another `redact` node, for the stream that it is for"
            )));
        } else if kind == Kind::Frames {
            let detector = self.finds_text.then(|| open_detector(setup.inputs.device.get()?)).transpose()?;
            let mut covering = Covering::new(self.rule(setup), detector);
            covering.drops_speech = true;
            return Ok(Behaviour::thread(covering));
        }
        let names = self.names.0.as_ref().map(NameList::read).transpose()?;
        let mut identifiers = Identifiers::new(names.as_deref(), &self.keep, self.finds_numbers)?;
        identifiers.least_probability = self.unclear as f32;
        if let Some(model) = self.model.as_ref().filter(|_| names.is_some()) {
            identifiers.use_model(model, setup.inputs.device.get()?)?;
        }
        Ok(Behaviour::thread(speech::Silencing::new(identifiers, kind == Kind::Audio, setup.clock.span())))
    }
}

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use scanpath_engine::config::Prose;
use scanpath_engine::graph::Carries;
use scanpath_io::formats::{self, Tally};
use scanpath_models::kinds::VISION_LANGUAGE;
use scanpath_models::labels::asking;
use scanpath_models::labels::labeller::Labeller;
use scanpath_models::labels::matching::Lessons;
use scanpath_models::labels::naming::{AskEach, AskOnce};
use scanpath_models::labels::patches::PatchFeatures;
use scanpath_models::language::choosing::MOST_CHOICES;
use scanpath_models::package::ModelName;
use scanpath_models::source::ModelSource;

use crate::operator::declaration::{Examples, PixelUse};
use crate::operator::typed::*;
use crate::operator::waiting::{Waiting, WithoutPixels};
use pairing::Pairing;
use questions::Asking;

mod examples;
mod pairing;
mod questions;

/// Frames wait until the fixation that they are in has ended. The model gets copies of at most this size.
const KEPT: Size = Size::new(1024, 1024);
const LONGEST_CHOICE: usize = 100;

pub struct Labelling {
    areas: Option<PathBuf>,
    method: Method,
    model: ModelSource,
    features: ModelName,
}

enum Method {
    Examples { path: PathBuf, strictness: f64 },
    Choices(Vec<String>),
    FreeWords,
    AreasAlone,
}

impl Operator for Labelling {
    const NAME: &str = "label";
    const ABOUT: &str = "Says what each fixation was on, by the frame that was shown in its middle: from \
                         `examples`, or else from `choices`, or else in free words. A fixation that is like \
                         none of the `examples`, or off the picture, has the label `null`. In a live run, only \
                         the newest fixation waits for the model, and the others are counted as dropped. See \
                         [What was looked at](looks.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A file of [areas](areas.md). A fixation in one has its name. The others are labelled \
                     only if there are `examples` or `choices`.";
        let areas: Option<PathBuf> = keys.optional("areas", about);
        let method = read_method(keys, areas.is_some());
        let about = "The vision-language model for `choices` and free words: a name from `scanpath models \
                     list`, a package's folder, or a model of the `endpoint`.";
        let model = ModelSource::read(keys, "smolvlm2-500m", about);
        match (&model, &method) {
            (ModelSource::Endpoint(_), Method::Examples { .. } | Method::AreasAlone) => {
                keys.reject("endpoint", "only `choices` and free words ask an endpoint");
            }
            (ModelSource::Package(name), _) => {
                name.check_kind(VISION_LANGUAGE).unwrap_or_else(|fault| keys.reject("model", &fault));
            }
            _ => {}
        }
        let about = "The model that compares pictures, for `examples` and free words: a name from `scanpath \
                     models list`, or a package's folder.";
        let features = keys.or("features", "dinov2-small", about);
        PatchFeatures::check(&features).unwrap_or_else(|fault| keys.reject("features", &fault));
        let (gives, runs_a_model) = match method {
            Method::AreasAlone => (Carries::Label, false),
            Method::Choices(_) => (Carries::ScoredLabel, model.is_local()),
            Method::Examples { .. } | Method::FreeWords => (Carries::ScoredLabel, true),
        };
        let fixations = InputPort::new("fixations", &[Kind::Events]).gives(gives);
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]))
            .input(InputPort { prefers: Some("table"), ..fixations })
            .output(Kind::Events);
        let (when_slow, pixels) = match method {
            Method::AreasAlone => (WhenSlow::Wait, PixelUse::Nothing),
            _ => (WhenSlow::NewestIfLive, PixelUse::OnDemand),
        };
        let examples = Examples {
            table: if let Method::Examples { path, .. } = &method { Some(path.clone()) } else { None },
            choices: if let Method::Choices(names) = &method { names.clone() } else { Vec::new() },
        };
        let declaration = Declaration {
            runs_a_model,
            when_slow,
            pixels,
            gives_pictures_out: !model.is_local(),
            areas: areas.clone(),
            learns_from: Some(examples),
            ..declaration
        };
        (Self { areas, method, model, features }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let areas = setup.inputs.areas(self.areas.as_deref())?;
        let model = self.labeller(setup)?;
        let keeping = match model {
            Some(_) => Behaviour::thread(Waiting::scaled(
                |frame| frame.shrunk_to_fit(KEPT),
                setup.inputs.imaging()?.0,
            )?),
            None => Behaviour::task(WithoutPixels),
        };
        let pairing = Pairing::new(setup.name, areas, model.is_some());
        let requests = self.model.requests(setup.inputs.device.get()?, setup.clock.is_live);
        let mut asking = Asking::new(setup.name, model);
        Ok(Behaviour::requests(requests, move |message| asking.request(message))
            .with_stage(0, keeping)
            .with_joining_stage(Behaviour::thread(pairing)))
    }
}

fn read_method(keys: &mut Keys, has_areas: bool) -> Method {
    let about =
        "A table of `picture,x,y,label` or of `recording,time,label`, whose paths start from its own folder.";
    let examples = keys.optional("examples", about);
    let about = "For `examples`, from -1 to 1. At 0.1, more of the fixations that are little like them get no \
                 label; at -1, all get the nearest one.";
    let strictness = keys.or("strictness", "0", about);
    if !(-1.0..=1.0).contains(&strictness) {
        keys.reject("strictness", "it must be from -1 to 1");
    }
    let about = "From 2 to 26 names in English, such as `[phone, tree, window]`. Each fixation gets one.";
    let choices = keys.optional("choices", about).map(|names: Vec<Prose>| {
        Vec::from_iter(names.iter().map(|Prose(name)| Vec::from_iter(name.split_whitespace()).join(" ")))
    });
    if let Some(fault) = choices.as_deref().and_then(fault_of_choices) {
        keys.reject("choices", &fault);
    } else if choices.is_some() && examples.is_some() {
        keys.reject("choices", "`examples` have labels of their own; give only one of the two");
    }
    match (examples, choices) {
        (Some(path), _) => Method::Examples { path, strictness },
        (_, Some(names)) => Method::Choices(names),
        _ if has_areas => Method::AreasAlone,
        _ => Method::FreeWords,
    }
}

fn fault_of_choices(names: &[String]) -> Option<String> {
    let mut seen = HashSet::new();
    if !(2..=MOST_CHOICES).contains(&names.len()) {
        Some(format!("it needs from 2 to {MOST_CHOICES} names; `examples` can have any number of labels"))
    } else if names.iter().any(|name| !(1..=LONGEST_CHOICE).contains(&name.chars().count())) {
        Some(format!("each name needs from 1 to {LONGEST_CHOICE} characters"))
    } else {
        names
            .iter()
            .find(|name| !seen.insert(name.to_lowercase()))
            .map(|name| format!("it has `{name}` twice"))
    }
}

impl Labelling {
    fn labeller(&self, setup: &Setup) -> Result<Option<Box<dyn Labeller>>> {
        let device = || setup.inputs.device.get();
        let stopped = setup.inputs.stop.token();
        let features = || PatchFeatures::open(&self.features, device()?);
        Ok(Some(match &self.method {
            Method::AreasAlone => return Ok(None),
            Method::Examples { path, strictness } => {
                let examples = read_examples(path)?;
                let mut lessons = Lessons::new(features()?);
                examples::teach(&mut lessons, examples)?;
                Box::new(lessons.into_model(*strictness))
            }
            Method::Choices(names) => {
                Box::new(AskEach(asking::which(names.clone(), &self.model, device()?, stopped)?))
            }
            Method::FreeWords => {
                Box::new(AskOnce::new(asking::what(&self.model, device()?, stopped)?, features()?))
            }
        }))
    }
}

fn read_examples(path: &Path) -> Result<Vec<formats::study::examples::Example>> {
    let mut tally = Tally::default();
    let examples = formats::study::examples::read(path, &mut tally)?;
    for (reason, count) in tally.dropped {
        warn(reason.code, format_args!("{}: {count} {} are left out", path.display(), reason.what));
    }
    Ok(examples)
}

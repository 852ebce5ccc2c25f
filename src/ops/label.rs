use std::path::PathBuf;

use scanpath_engine::config::{FromValue, Prose, Shape, Value};
use scanpath_engine::graph::Carries;
use scanpath_io::formats::study::features::{self, Header, Writer};
use scanpath_models::kinds::{IMAGE_TEXT, VISION_LANGUAGE};
use scanpath_models::labels::classifier::Classifier;
use scanpath_models::labels::describing::Describer;
use scanpath_models::labels::labeller::{ByFeatures, Labeller};
use scanpath_models::labels::naming::{AskEach, AskOnce};
use scanpath_models::labels::patches::PatchFeatures;
use scanpath_models::labels::{asking, names};
use scanpath_models::language::choosing::MOST_CHOICES;
use scanpath_models::package::ModelName;
use scanpath_models::source::ModelSource;

use crate::operator::areas::{AreaSource, NodeAreas};
use crate::operator::declaration::{Examples, Ongoing, PixelUse};
use crate::operator::typed::*;
use crate::operator::waiting::{Waiting, WithoutPixels};
pub use pairing::Pairing;
pub use questions::subject_of;
use questions::{Asking, Model};

pub mod examples;
mod pairing;
mod questions;

/// Frames wait until the fixation that they are in has ended. The model gets copies of at most this size.
const KEPT: Size = Size::new(1024, 1024);

pub struct Labelling {
    areas: AreaSource,
    examples: Option<PathBuf>,
    choices: Vec<String>,
    strictness: f64,
    model: ModelSource,
    features: ModelName,
    keeps_features: bool,
}

impl Operator for Labelling {
    const NAME: &str = "label";
    const ABOUT: &str = "Says what each fixation was on, by the frame that was shown in its middle: from \
                         `choices`, `examples` or both, or else in free words. A fixation that is on none of \
                         them, or off the picture, has the label `null`. A live run labels a fixation by its \
                         first 120 ms, while it goes on. Only the newest then waits for the model, and the others \
                         are counted as dropped. See [What was \
                         looked at](looks.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let node = Self::read(keys);
        node.check_model(keys);
        let has_model = node.has_model();
        let gives = if has_model { Carries::ScoredLabel } else { Carries::Label };
        let fixations = InputPort::new("fixations", &[Kind::Events]).gives(gives);
        let mut declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]))
            .input(InputPort { prefers: Some("table"), ..fixations })
            .output(Kind::Events);
        declaration.ports.writes = node.keeps_features.then(|| features::FILE_NAME.into());
        let declaration = Declaration {
            runs_a_model: has_model && (node.model.is_local() || node.choices.is_empty()),
            when_slow: if has_model { WhenSlow::NewestIfLive } else { WhenSlow::Wait },
            pixels: if has_model { PixelUse::OnDemand } else { PixelUse::Nothing },
            // Features can be searched for words that a picture shows.
            gives_pictures_out: !node.model.is_local() || node.keeps_features,
            areas: node.areas.path().map(Into::into),
            ongoing: if has_model { Ongoing::UsesIfLive } else { Ongoing::Passes },
            learns_from: Some(Examples { table: node.examples.clone(), choices: node.choices.clone() }),
            ..declaration
        };
        (node, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let areas = NodeAreas::open(setup, self, &["areas"], |node| &node.areas)?;
        let has_only_own_areas = matches!(self.areas, AreaSource::Tracker)
            && self.model.is_local()
            && setup.inputs.trials()?.is_some_and(|trials| trials.has_own_areas());
        let model = (self.has_model() && !has_only_own_areas).then(|| self.open_model(setup)).transpose()?;
        if self.keeps_features && model.as_ref().is_none_or(|model| model.kept.is_none()) {
            // The features of an earlier run must not pass for this one's.
            let (_, path) = setup.outputs.create()?;
            let remove =
                move |_: Option<&str>| std::fs::remove_file(&path).map_err(|it| Error::writing(&path, it));
            setup.outputs.closer = Some(Box::new(remove));
        }
        let keeping = match model {
            Some(_) => Behaviour::thread(Waiting::scaled(
                |frame| frame.shrunk_to_fit(KEPT),
                setup.inputs.imaging()?.0,
            )?),
            None => Behaviour::task(WithoutPixels),
        };
        let mut pairing = Pairing::new(setup.name, areas, model.is_some());
        pairing.has_pauses = setup.inputs.slides().is_some();
        let requests = self.model.requests(setup.inputs.device.get()?, setup.clock.is_live);
        let is_early = setup.inputs.has_ongoing && model.is_some();
        let mut asking = Asking::new(setup.name, model);
        let mut node =
            Behaviour::requests(requests, move |message| asking.request(message)).with_stage(0, keeping);
        if is_early {
            node = node.with_stage(0, Behaviour::task(pairing.frames_ahead()));
        }
        Ok(node.with_joining_stage(Behaviour::thread(pairing)))
    }
}

/// A list of names, or one text with commas between them.
struct Choices(Vec<String>);

impl FromValue for Choices {
    fn shape() -> Shape {
        Shape::Either(vec![Vec::<Prose>::shape(), Shape::Prose])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        Ok(Self(match value.text() {
            Some(text) => names::in_text(text),
            None => Vec::from_value(value)?,
        }))
    }
}

fn read_choices(keys: &mut Keys) -> Vec<String> {
    let about = "Up to 1000 names, such as `[phone, tree, window]`. Each fixation gets one of them, or none.";
    let Some(Choices(given)) = keys.optional("choices", about) else { return Vec::new() };
    names::checked(given.iter().map(String::as_str)).unwrap_or_else(|fault| {
        keys.reject("choices", &fault);
        Vec::new()
    })
}

impl Labelling {
    fn read(keys: &mut Keys) -> Self {
        let about = "A file of [areas](areas.md), or a folder with one for each picture. A fixation in one has its name. The others are labelled \
                     only if there are `examples` or `choices`.";
        let areas: Option<PathBuf> = keys.optional("areas", about);
        let choices = read_choices(keys);
        let about = "A table of `picture,x,y,label` or of `recording,time,label`, whose paths start from its \
                     own folder. The label `none` means none of the labels.";
        let examples: Option<PathBuf> = keys.optional("examples", about);
        let is_taught = examples.is_some() || !choices.is_empty();
        let areas = if areas.is_none() && is_taught { AreaSource::Nowhere } else { areas.into() };
        let about = "From -1 to 1. At 0.1, more of the doubtful fixations get no label; at -1, all get the \
                     likeliest one. `probability` is calibrated only at 0.";
        let strictness = keys.or("strictness", "0", about);
        if !(-1.0..=1.0).contains(&strictness) {
            keys.reject("strictness", "it must be from -1 to 1");
        }
        let about = "The model that knows names: an `image-text` or `vision-language` one from `scanpath models \
                     list`, a package's folder, or a model of the `endpoint`.";
        let model = ModelSource::read(keys, "siglip2-base", about);
        let about = "The model that compares appearances: a name from `scanpath models list`, or a package's \
                     folder.";
        let features = keys.or("features", "dinov2-small", about);
        PatchFeatures::check(&features).unwrap_or_else(|fault| keys.reject("features", &fault));
        let about = "Whether to write `features.bin`, which `scanpath label` and `scanpath find` read beside a \
                     `looks.csv`. Only an `image-text` model gives features.";
        let keeps_features = keys.or("keep_features", "false", about);
        Self { areas, examples, choices, strictness, model, features, keeps_features }
    }

    fn has_model(&self) -> bool {
        self.areas.path().is_none() || self.examples.is_some() || !self.choices.is_empty()
    }

    /// The `model`, unless it is one that is asked questions. A folder that cannot be read fails when it opens.
    fn image_text_model(&self) -> Option<&ModelName> {
        let ModelSource::Package(name) = &self.model else { return None };
        (name.kind().ok().as_deref() != Some(VISION_LANGUAGE)).then_some(name)
    }

    fn check_model(&self, keys: &mut Keys) {
        if let Some(name) = self.image_text_model() {
            if let Some(kind) = name.kind().ok().filter(|kind| kind != IMAGE_TEXT) {
                keys.reject("model", &name.wrong_kind(&kind, &[IMAGE_TEXT, VISION_LANGUAGE]));
            }
        } else if !self.model.is_local() && (self.examples.is_some() || !self.has_model()) {
            keys.reject("endpoint", "only `choices` and free words ask an endpoint");
        } else if self.examples.is_some() {
            keys.reject("model", "`examples` need an `image-text` model, such as the default");
        } else if self.choices.len() > MOST_CHOICES {
            keys.reject("choices", &format!("a vision-language model can choose among {MOST_CHOICES} names"));
        }
    }

    fn open_model(&self, setup: &mut Setup) -> Result<Model> {
        match self.image_text_model() {
            Some(name) => self.open_image_text(name, setup),
            None => Ok(Model::new(self.open_vision_language(setup)?)),
        }
    }

    fn open_image_text(&self, model: &ModelName, setup: &mut Setup) -> Result<Model> {
        let table = self.examples.as_deref().map(examples::read).transpose()?;
        let mut describer = Describer::open(model, &self.features, setup.inputs.device.get()?)?;
        if let Some(folder) = std::env::var_os(examples::SHARED_FOLDER)
            .filter(|_| setup.inputs.slides().is_some_and(|trials| trials.has_only_stills()))
        {
            describer
                .keep_views_in(PathBuf::from(folder).join(examples::VIEWS).join(hex::encode(setup.name)))?;
        }
        let taught = match table {
            Some(table) => examples::once_a_batch(setup.name, || examples::describe(&mut describer, table))?,
            None => Vec::new(),
        };
        let names = describer.names.clone();
        let examples = examples::for_a_classifier(&taught);
        let classifier = move |node: &Self| {
            let has_labels = !examples.is_empty() || !node.choices.is_empty();
            has_labels
                .then(|| Classifier::new(names.clone(), &node.choices, &examples, node.strictness))
                .transpose()
        };
        let mut opened = Model::new(Box::new(ByFeatures::new(describer, classifier(self)?)));
        opened.classifiers = setup.changing(&["choices", "strictness"], classifier);
        let header = Header {
            stream: setup.name.to_owned(),
            model: model.stored(),
            features: self.features.stored(),
            choices: self.choices.clone(),
            strictness: self.strictness,
            examples: taught,
        };
        let file = self.keeps_features.then(|| setup.outputs.create()).transpose()?;
        opened.kept = file.map(|(file, path)| Writer::new(file, path, &header)).transpose()?;
        Ok(opened)
    }

    fn open_vision_language(&self, setup: &Setup) -> Result<Box<dyn Labeller>> {
        let device = setup.inputs.device.get()?;
        let stopped = setup.inputs.stop.token();
        if self.choices.is_empty() {
            let question = asking::what(&self.model, device, stopped)?;
            return Ok(Box::new(AskOnce::new(question, PatchFeatures::open(&self.features, device)?)));
        }
        Ok(Box::new(AskEach(asking::which(self.choices.clone(), &self.model, device, stopped)?)))
    }
}

//! The one interface of captioning models, and the table of their families.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use scanpath_engine::data::{Caption, Look, ScoredWord, Window};
use scanpath_engine::engine::on_thread;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use tokio_util::sync::CancellationToken;

use super::clip::{ClipCaptioner, ClipReader};
use super::excerpt::Excerpt;
use super::focus::{View, view};
use super::following;
use crate::compute::Device;
use crate::endpoint::Client;
use crate::english::sentence;
use crate::kinds::{CLIP_CAPTIONER, IMAGE_TEXT, VISION_LANGUAGE};
use crate::labels::describing::Describer;
use crate::language::choosing::WHAT;
use crate::language::vision_language::VisionLanguage;
use crate::package::shared::{BatchKey, Shared};
use crate::package::{Known, ModelName};
use crate::runtime::models_use_the_gpu;
use crate::source::ModelSource;

const USUAL_QUESTION: &str =
    "In one sentence, say what the viewer looks at, in order. Say only what the pictures show.";
const QUESTION_WITHOUT_GAZE: &str = "Describe the main object in one sentence.";

pub trait Captioner: Send + Sync {
    fn caption(self: Arc<Self>, window: Arc<Window>) -> BoxFuture<'static, Result<Answer>>;
}

pub enum Answer {
    /// It has no words if the model said nothing.
    Said(Caption),
    /// The model has classes, and the window shows none of them.
    NoKnownClass,
    /// A request to an endpoint was given up.
    Failed,
}

fn caption_of(window: &Window, model: &str, words: Vec<ScoredWord>, looks: Vec<Look>) -> Caption {
    let text = Vec::from_iter(words.iter().map(|word| word.text.as_str())).join(" ");
    let caption = Caption::new(window.start..window.end, text, model);
    Caption { words, looks, gaze_coverage: window.gaze_coverage, ..caption }
}

pub struct Settings {
    pub prompt: Option<String>,
    pub beam: u32,
}

struct Family {
    /// The [`ModelName::kind`] of its models.
    kind: &'static str,
    takes_prompt: bool,
    open: fn(&ModelName, &Settings, &Device) -> Result<Local>,
}

const FAMILIES: &[Family] = &[
    Family { kind: CLIP_CAPTIONER, takes_prompt: false, open: open_clip_captioner },
    Family { kind: IMAGE_TEXT, takes_prompt: false, open: open_follower },
    Family { kind: VISION_LANGUAGE, takes_prompt: true, open: open_vision_language },
];

fn family(model: &ModelName, kind: &str, settings: &Settings) -> Result<&'static Family, String> {
    match FAMILIES.iter().find(|family| family.kind == kind) {
        None => Err(model.wrong_kind(kind, &Vec::from_iter(FAMILIES.iter().map(|family| family.kind)))),
        Some(family) if settings.prompt.is_some() && !family.takes_prompt => {
            Err(format!("`{model}` is a `{kind}` model, which takes no `prompt`"))
        }
        Some(family) => Ok(family),
    }
}

/// Refuses what is known to fail from the model's name alone. It opens and fetches nothing.
pub fn check(source: &ModelSource, settings: &Settings) -> Result<(), String> {
    let ModelSource::Package(model) = source else { return Ok(()) };
    model.known().map_or(Ok(()), |known| family(model, known.kind, settings).map(drop))
}

/// Whether the model is shown close-ups, for which a small copy of a frame will not do.
pub fn looks_closely(source: &ModelSource) -> bool {
    match source {
        ModelSource::Package(model) => model.kind().is_ok_and(|kind| kind != CLIP_CAPTIONER),
        ModelSource::Endpoint(_) => true,
    }
}

/// The vision-language model for a graph that names none. A GPU is faster without int8.
pub fn usual_language_model(device: &Device) -> Result<ModelName> {
    Known::named(if models_use_the_gpu(device) { "smolvlm-256m" } else { "smolvlm-256m-8bit" })
        .map(ModelName::Known)
}

/// `stopped` is cancelled when the run is stopped.
pub fn open(
    source: &ModelSource,
    settings: &Settings,
    device: &Device,
    stopped: CancellationToken,
) -> Result<Arc<dyn Captioner>> {
    match source {
        ModelSource::Package(model) => {
            let family = family(model, &model.kind()?, settings).map_err(Error::input)?;
            Ok(Arc::new((family.open)(model, settings, device)?))
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Ok(Arc::new(Remote { client, prompt: settings.prompt.clone() }))
        }
    }
}

/// Tells the looks that the graph has given each window, with no model. Its captions' `model` is `name`.
pub fn from_looks(name: String) -> Arc<dyn Captioner> {
    Arc::new(Local(Box::new(move |window| {
        let (words, looks) = following::from_looks(window, window.looks.as_deref().unwrap_or_default())?;
        Ok(Answer::Said(caption_of(window, &name, words, looks)))
    })))
}

type Captioning = dyn Fn(&Arc<Window>) -> Result<Answer> + Send + Sync;

/// A model in this process, which runs take turns with.
struct Local(Box<Captioning>);

impl Captioner for Local {
    fn caption(self: Arc<Self>, window: Arc<Window>) -> BoxFuture<'static, Result<Answer>> {
        on_thread(move || (self.0)(&window)).boxed()
    }
}

fn open_clip_captioner(name: &ModelName, settings: &Settings, device: &Device) -> Result<Local> {
    let package = name.package()?;
    let beam = settings.beam as usize;
    let model = Shared::get(&package, beam, device, || ClipCaptioner::load(&package, beam, device))?;
    let reader = ClipReader::open(&package, device)?;
    Ok(Local(Box::new(move |window| {
        let said = model.run_batched(BatchKey::OF_ALL_RUNS, reader.read(window)?, ClipCaptioner::captions)?;
        let Some((class, words)) = said else { return Ok(Answer::NoKnownClass) };
        Ok(Answer::Said(Caption {
            class: Some(class),
            ..caption_of(window, &reader.name, words, Vec::new())
        }))
    })))
}

/// A window with no gaze has nothing to follow. A vision-language model, loaded when it is first needed, describes it.
fn open_follower(name: &ModelName, _: &Settings, device: &Device) -> Result<Local> {
    let describer =
        Mutex::new(Describer::open(name, &ModelName::Known(Known::named("dinov2-small")?), device)?);
    let name = name.package()?.name()?;
    let without_gaze = Mutex::new(None::<Local>);
    let device = device.clone();
    Ok(Local(Box::new(move |window| {
        if let Some((words, looks)) = following::follow(window, &mut lock(&describer))? {
            return Ok(Answer::Said(caption_of(window, &name, words, looks)));
        }
        let mut slot = lock(&without_gaze);
        let open = || {
            open_vision_language(
                &usual_language_model(&device)?,
                &Settings { prompt: None, beam: 1 },
                &device,
            )
        };
        let model = slot.take().map_or_else(open, Ok)?;
        (slot.insert(model).0)(window)
    })))
}

fn open_vision_language(name: &ModelName, settings: &Settings, device: &Device) -> Result<Local> {
    let package = name.package()?;
    let model = VisionLanguage::shared(&package, device)?;
    let name = package.name()?;
    let prompt = settings.prompt.clone();
    let batch_keys = [BatchKey::unique(), BatchKey::unique()];
    Ok(Local(Box::new(move |window| {
        let words = match &prompt {
            Some(prompt) => answer(&model, window, prompt)?,
            None => {
                // Close-ups and whole frames get different questions.
                let view = view(window)?;
                model.run_batched(batch_keys[usize::from(view.is_close_up)], view, describe)?
            }
        };
        Ok(Answer::Said(caption_of(window, &name, words, Vec::new())))
    })))
}

fn answer(model: &Shared<VisionLanguage>, window: &Window, prompt: &str) -> Result<Vec<ScoredWord>> {
    let Excerpt { pictures, introduction } = Excerpt::of(window)?;
    let mut model = model.lock();
    let seen = model.look_at_all(&pictures)?;
    let asked = model.ask(&seen, &format!("{introduction}{prompt}"), |_| String::new())?;
    let (words, is_cut_off) = model.answer_at_length(asked)?;
    Ok(sentence::whole_sentences(words, is_cut_off))
}

/// One sentence about each of `views`, which are all close-ups or all whole frames.
fn describe(model: &mut VisionLanguage, views: &[View]) -> Result<Vec<Vec<ScoredWord>>> {
    let seen = model.look(&Vec::from_iter(views.iter().map(|view| view.picture.clone())))?;
    let own_prompt = model.own_prompt();
    let [question, opening] = if views[0].is_close_up { WHAT } else { [&own_prompt, ""] };
    let asked = model.ask(&seen, question, |_| opening.to_owned())?;
    let answers = model.answer(asked, sentence::is_complete)?;
    Ok(answers.into_iter().map(|(words, is_cut_off)| sentence::finish(words, is_cut_off)).collect())
}

/// A model on a server.
struct Remote {
    client: Arc<Client>,
    prompt: Option<String>,
}

impl Captioner for Remote {
    fn caption(self: Arc<Self>, window: Arc<Window>) -> BoxFuture<'static, Result<Answer>> {
        async move { self.ask(window).await }.boxed()
    }
}

impl Remote {
    async fn ask(&self, window: Arc<Window>) -> Result<Answer> {
        let shown = window.clone();
        let Excerpt { pictures, introduction } = on_thread(move || Excerpt::of(&shown)).await?;
        let has_gaze = window.gaze_coverage > 0.0 || window.predicted.is_some();
        let question =
            self.prompt.as_deref().unwrap_or(if has_gaze { USUAL_QUESTION } else { QUESTION_WITHOUT_GAZE });
        let Some(reply) = self.client.ask(pictures, &format!("{introduction}{question}")).await? else {
            return Ok(Answer::Failed);
        };
        let words = match self.prompt {
            Some(_) => sentence::whole_sentences(reply.words, reply.is_cut_off),
            None => sentence::finish(reply.words, reply.is_cut_off),
        };
        Ok(Answer::Said(caption_of(&window, self.client.model(), words, Vec::new())))
    }
}

#[test]
fn a_captioner_opens_while_another_run_holds_the_model() {
    let device = Device::open(crate::compute::DeviceChoice::Cpu).unwrap();
    let model = ModelName::Known(Known::named("ultrasound").unwrap());
    let package = model.package().unwrap();
    let shared = Shared::get(&package, 3, &device, || ClipCaptioner::load(&package, 3, &device)).unwrap();
    let _busy = shared.lock();
    let (sender, is_open) = std::sync::mpsc::channel();
    let settings = Settings { prompt: None, beam: 3 };
    let opened = move || open(&ModelSource::Package(model), &settings, &device, Default::default());
    std::thread::spawn(move || sender.send(opened().is_ok()));
    assert!(is_open.recv_timeout(std::time::Duration::from_secs(30)).unwrap());
}

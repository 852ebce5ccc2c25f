//! The one interface of captioning models, and the table of their families.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use scanpath_engine::data::{ScoredWord, Window};
use scanpath_engine::engine::on_thread;
use scanpath_engine::error::{Error, Result};
use tokio_util::sync::CancellationToken;

use super::clip::ClipCaptioner;
use super::describing::Describer;
use super::focus::view;
use crate::compute::Device;
use crate::endpoint::Client;
use crate::english::sentence;
use crate::kinds::{CLIP_CAPTIONER, VISION_LANGUAGE};
use crate::package::ModelName;
use crate::package::shared::{BatchKey, Shared};
use crate::source::ModelSource;

pub trait Captioner: Send + Sync {
    /// The model's name, which results carry. It never waits for a caption.
    fn name(&self) -> &str;

    fn caption(self: Arc<Self>, window: Arc<Window>) -> BoxFuture<'static, Result<Answer>>;
}

pub enum Answer {
    /// `words` is empty if the model said nothing.
    Said { class: Option<String>, words: Vec<ScoredWord> },
    /// The model has classes, and the window shows none of them.
    NoKnownClass,
    /// A request to an endpoint was given up.
    Failed,
}

pub struct Settings {
    pub prompt: Option<String>,
    pub beam: u32,
}

struct Family {
    /// The [`ModelName::kind`] of its models.
    kind: &'static str,
    takes_prompt: bool,
    open: fn(&ModelName, &Settings, &Device) -> Result<Arc<dyn Captioner>>,
}

const FAMILIES: &[Family] = &[
    Family { kind: CLIP_CAPTIONER, takes_prompt: false, open: open_clip_captioner },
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
        ModelSource::Package(model) => model.kind().is_ok_and(|kind| kind == VISION_LANGUAGE),
        ModelSource::Endpoint(_) => true,
    }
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
            (family(model, &model.kind()?, settings).map_err(Error::input)?.open)(model, settings, device)
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Ok(Arc::new(Remote { client, prompt: settings.prompt.clone() }))
        }
    }
}

/// A model in this process, which runs take turns with.
struct Local<F> {
    name: String,
    caption: F,
}

impl<F: Fn(&Arc<Window>) -> Result<Answer> + Send + Sync + 'static> Captioner for Local<F> {
    fn name(&self) -> &str {
        &self.name
    }

    fn caption(self: Arc<Self>, window: Arc<Window>) -> BoxFuture<'static, Result<Answer>> {
        on_thread(move || (self.caption)(&window)).boxed()
    }
}

fn open_clip_captioner(name: &ModelName, settings: &Settings, device: &Device) -> Result<Arc<dyn Captioner>> {
    let package = name.package()?;
    let beam = settings.beam as usize;
    let model = Shared::get(&package, beam, device, || ClipCaptioner::load(&package, beam, device))?;
    let caption = move |window: &Arc<Window>| {
        let caption_all = |model: &mut ClipCaptioner, all: &[Arc<Window>]| Ok(model.captions(all));
        Ok(match model.run_batched(BatchKey::OF_ALL_RUNS, window.clone(), caption_all)?? {
            Some((class, words)) => Answer::Said { class: Some(class), words },
            None => Answer::NoKnownClass,
        })
    };
    Ok(Arc::new(Local { name: package.name()?, caption }))
}

fn open_vision_language(
    name: &ModelName,
    settings: &Settings,
    device: &Device,
) -> Result<Arc<dyn Captioner>> {
    let package = name.package()?;
    let prompt = settings.prompt.clone();
    let model = Describer::open(&package, prompt, device)?;
    let caption = move |window: &Arc<Window>| {
        let (words, cut_off) = model.describe(view(window)?)?;
        Ok(Answer::Said { class: None, words: sentence::finish(words, cut_off) })
    };
    Ok(Arc::new(Local { name: package.name()?, caption }))
}

/// A model on a server.
struct Remote {
    client: Arc<Client>,
    prompt: Option<String>,
}

impl Captioner for Remote {
    fn name(&self) -> &str {
        self.client.model()
    }

    fn caption(self: Arc<Self>, window: Arc<Window>) -> BoxFuture<'static, Result<Answer>> {
        async move { self.ask(window).await }.boxed()
    }
}

impl Remote {
    async fn ask(&self, window: Arc<Window>) -> Result<Answer> {
        let view = on_thread(move || view(&window)).await?;
        let usual = if view.is_close_up {
            "Describe the thing in the center of this close-up in one short sentence that begins by naming it."
        } else {
            "Describe the main object in one sentence."
        };
        Ok(match self.client.ask(view.picture, self.prompt.as_deref().unwrap_or(usual)).await? {
            Some(reply) => {
                Answer::Said { class: None, words: sentence::finish(reply.words, reply.is_cut_off) }
            }
            None => Answer::Failed,
        })
    }
}

#[test]
fn a_captioner_opens_and_gives_its_name_while_another_run_holds_the_model() {
    let device = Device::open(crate::compute::DeviceChoice::Cpu).unwrap();
    let model = ModelName::Known(crate::package::Known::named("ultrasound").unwrap());
    let package = model.package().unwrap();
    let shared = Shared::get(&package, 3, &device, || ClipCaptioner::load(&package, 3, &device)).unwrap();
    let _busy = shared.lock();
    let (sender, name) = std::sync::mpsc::channel();
    let settings = Settings { prompt: None, beam: 3 };
    let opened = move || open(&ModelSource::Package(model), &settings, &device, Default::default()).unwrap();
    std::thread::spawn(move || sender.send(opened().name().to_owned()));
    assert_eq!(name.recv_timeout(std::time::Duration::from_secs(30)).unwrap(), "ultrasound");
}

//! The one interface of captioning models, and the table of their families.

use std::sync::Arc;

use super::clip::ClipCaptioner;
use super::package::{CLIP_CAPTIONER, ModelName, VISION_LANGUAGE};
use super::shared::Shared;
use super::vision_language::VisionLanguage;
use crate::compute::Device;
use crate::data::{ScoredWord, Window};
use crate::error::{Error, Result};

pub trait Captioner: Send + Sync {
    /// The model's name, which results carry. It never waits for a caption.
    fn name(&self) -> &str;

    fn caption(&self, window: &Arc<Window>) -> Result<Answer>;
}

pub enum Answer {
    /// `words` is empty if the model said nothing.
    Said { class: Option<String>, words: Vec<ScoredWord> },
    /// The model has classes, and the window shows none of them.
    NoKnownClass,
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
pub fn check(model: &ModelName, settings: &Settings) -> Result<(), String> {
    model.known().map_or(Ok(()), |known| family(model, known.kind, settings).map(drop))
}

pub fn open(model: &ModelName, settings: &Settings, device: &Device) -> Result<Arc<dyn Captioner>> {
    (family(model, &model.kind()?, settings).map_err(Error::input)?.open)(model, settings, device)
}

/// A model in this process, which runs take turns with.
struct Local<T> {
    name: String,
    model: Shared<T>,
    caption: fn(&Shared<T>, &Arc<Window>) -> Result<Answer>,
}

impl<T: Send> Captioner for Local<T> {
    fn name(&self) -> &str {
        &self.name
    }

    fn caption(&self, window: &Arc<Window>) -> Result<Answer> {
        (self.caption)(&self.model, window)
    }
}

fn open_clip_captioner(name: &ModelName, settings: &Settings, device: &Device) -> Result<Arc<dyn Captioner>> {
    let (package, beam) = (name.package()?, settings.beam as usize);
    Ok(Arc::new(Local {
        model: Shared::get(&package, beam, device, || ClipCaptioner::load(&package, beam, device))?,
        name: package.name()?,
        caption: |model, window| {
            Ok(match model.run_batched(window.clone(), ClipCaptioner::captions)? {
                Some((class, words)) => Answer::Said { class: Some(class), words },
                None => Answer::NoKnownClass,
            })
        },
    }))
}

fn open_vision_language(
    name: &ModelName,
    settings: &Settings,
    device: &Device,
) -> Result<Arc<dyn Captioner>> {
    let (package, prompt) = (name.package()?, settings.prompt.as_deref());
    Ok(Arc::new(Local {
        model: Shared::get(&package, prompt, device, || VisionLanguage::load(&package, prompt, device))?,
        name: package.name()?,
        caption: |model, window| Ok(Answer::Said { class: None, words: model.lock().caption(window)? }),
    }))
}

#[test]
fn a_captioner_opens_and_gives_its_name_while_another_run_holds_the_model() {
    let device = Device::open(crate::compute::DeviceChoice::Cpu).unwrap();
    let model = ModelName::Known(super::package::Known::named("ultrasound").unwrap());
    let package = model.package().unwrap();
    let shared = Shared::get(&package, 3, &device, || ClipCaptioner::load(&package, 3, &device)).unwrap();
    let (_busy, (sender, name)) = (shared.lock(), std::sync::mpsc::channel());
    let settings = Settings { prompt: None, beam: 3 };
    std::thread::spawn(move || sender.send(open(&model, &settings, &device).unwrap().name().to_owned()));
    assert_eq!(name.recv_timeout(std::time::Duration::from_secs(30)).unwrap(), "ultrasound");
}

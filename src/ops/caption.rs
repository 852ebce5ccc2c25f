use std::sync::Arc;

use scanpath_engine::config::Prose;
use scanpath_models::captions::captioner::{self, Answer, Captioner, Settings};
use scanpath_models::package::{Known, ModelName};
use scanpath_models::runtime::models_use_the_gpu;
use scanpath_models::source::ModelSource;

use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;

const DEFAULT: &str = "smolvlm-256m-8bit";
const DEFAULT_ON_A_GPU: &str = "smolvlm-256m";
const MAX_PROMPT_BYTES: usize = 2000;

pub struct Captioning {
    model: ModelSource,
    is_default: bool,
    settings: Settings,
}

impl Operator for Captioning {
    const NAME: &str = "caption";
    const ABOUT: &str = "Says in one sentence what a window shows. Where its frames have attention maps, the \
                         sentence is about what the attention rests on. A model that has classes says \
                         nothing about a picture that is of none of them.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A name from `scanpath models list`, the folder of a model package, or a model of the \
                     `endpoint`. On a GPU, the default is `smolvlm-256m`.";
        let model = ModelSource::read(keys, DEFAULT, about);
        let is_default = !keys.has("model") && model.is_local();
        let about = "What to ask a vision-language model, in up to 2000 bytes. Without it, what the thing \
                     looked at is.";
        let prompt = keys.optional("prompt", about).map(|Prose(prompt)| prompt);
        if prompt.as_ref().is_some_and(|prompt| prompt.len() > MAX_PROMPT_BYTES) {
            keys.reject("prompt", &format!("the limit is {MAX_PROMPT_BYTES} bytes"));
        }
        let beam = keys.or("beam", "3", "How many captions a clip captioner weighs at once, from 1 to 100.");
        if !(1..=100).contains(&beam) {
            keys.reject("beam", "it must be from 1 to 100");
        }
        let settings = Settings { prompt, beam };
        captioner::check(&model, &settings).unwrap_or_else(|fault| keys.reject("model", &fault));
        let declaration =
            Declaration::new().input(InputPort::new("windows", &[Kind::Windows])).output(Kind::Captions);
        let pixels = if captioner::looks_closely(&model) { PixelUse::Detail } else { PixelUse::EveryFrame };
        let declaration = Declaration {
            runs_a_model: model.is_local(),
            gives_pictures_out: !model.is_local(),
            pixels,
            ..declaration
        };
        (Self { model, is_default, settings }, declaration.when_slow(WhenSlow::NewestIfLive))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let device = setup.inputs.device.get()?;
        let exact = ModelSource::Package(ModelName::Known(Known::named(DEFAULT_ON_A_GPU)?));
        let source = if self.is_default && models_use_the_gpu(device) { &exact } else { &self.model };
        let model = captioner::open(source, &self.settings, device, setup.inputs.stop.token())?;
        let requests = self.model.requests(device, setup.clock.is_live);
        Ok(Behaviour::requests(requests, move |window| caption(model.clone(), window)))
    }
}

async fn caption(model: Arc<dyn Captioner>, window: Arc<Window>) -> Result<Output> {
    let mut out = Output::default();
    match model.clone().caption(window.clone()).await? {
        Answer::NoKnownClass => {
            out.count_dropped(1, "no-answer", "windows that show none of the model's classes")
        }
        Answer::Failed => out.count_dropped(1, "request-failed", "windows that the endpoint did not answer"),
        Answer::Said { words, .. } if words.is_empty() => {
            out.count_dropped(1, "no-answer", "windows that the model said nothing about");
        }
        Answer::Said { class, words } => {
            let text = Vec::from_iter(words.iter().map(|word| word.text.as_str())).join(" ");
            let caption = Caption::new(window.start..window.end, text, model.name());
            out.emit(Caption { words, class, gaze_coverage: window.gaze_coverage, ..caption });
        }
    }
    Ok(out)
}

#[tokio::test]
async fn a_caption_has_the_span_and_coverage_of_its_window_and_silence_is_counted() {
    struct Says(&'static str);
    impl Captioner for Says {
        fn name(&self) -> &str {
            "fixed"
        }

        fn caption(
            self: Arc<Self>,
            _: Arc<Window>,
        ) -> futures_util::future::BoxFuture<'static, Result<Answer>> {
            Box::pin(async move { Ok(Answer::Said { class: None, words: Caption::sample(0, self.0).words }) })
        }
    }
    let frames = vec![Frame::sample(0, 0, 40).with_gaze(&[[1.0, 1.0]]), Frame::sample(1, 40, 80)];
    let window = Arc::new(Window::new(Time::ZERO..Time::from_millis(80), frames, Size::new(8, 8)).unwrap());
    let said =
        &caption(Arc::new(Says("a head")), window.clone()).await.unwrap().emitted::<Arc<Caption>>(0)[0];
    assert_eq!((&*said.text, said.end.millis(), said.gaze_coverage), ("a head", 80, 0.5));
    assert_eq!(caption(Arc::new(Says("")), window).await.unwrap().dropped(), 1);
}

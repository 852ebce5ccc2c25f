use std::sync::Arc;

use scanpath_engine::config::Prose;
use scanpath_models::captions::captioner::{self, Answer, Captioner, Settings};
use scanpath_models::source::ModelSource;

use crate::operator::declaration::PixelUse;
use crate::operator::privacy::Privacy;
use crate::operator::typed::*;
use gathering::Gathering;

mod gathering;

const MAX_PROMPT_BYTES: usize = 2000;
const LOOKS: usize = 2;

pub struct Captioning {
    model: ModelSource,
    is_default: bool,
    settings: Settings,
}

impl Operator for Captioning {
    const NAME: &str = "caption";
    const ABOUT: &str = "Says what was looked at in a window, in order, and whether the wearer turned or moved. \
                         Given labelled `looks`, it tells those and runs no model. With a `prompt` or an \
                         `endpoint`, a vision-language model gets the clip and any `words`. A model that has \
                         classes says nothing about a picture that is of none of them. See \
                         [Captions and stories](captions.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A name from `scanpath models list`, the folder of a model package, or a model of the \
                     `endpoint`. With a `prompt`, the default is `smolvlm-256m-8bit`, or on a GPU `smolvlm-256m`.";
        let model = ModelSource::read(keys, "siglip2-base", about);
        let is_default = !keys.has("model") && model.is_local();
        let about = "What to ask a vision-language model about the clip, in up to 2000 bytes.";
        let prompt = keys.optional("prompt", about).map(|Prose(prompt)| prompt);
        if prompt.as_ref().is_some_and(|prompt| prompt.len() > MAX_PROMPT_BYTES) {
            keys.reject("prompt", &format!("the limit is {MAX_PROMPT_BYTES} bytes"));
        }
        let beam = keys.or("beam", "3", "How many captions a clip captioner weighs at once, from 1 to 100.");
        if !(1..=100).contains(&beam) {
            keys.reject("beam", "it must be from 1 to 100");
        }
        let tells_looks = keys.has_input("looks");
        if tells_looks && (!is_default || prompt.is_some()) {
            keys.reject("in", "`looks` are told without a model; leave out them, or `model` and `prompt`");
        }
        let settings = Settings { prompt, beam };
        if !is_default {
            captioner::check(&model, &settings).unwrap_or_else(|fault| keys.reject("model", &fault));
        }
        // A clip captioner reads only the maps, which may be pooled ones.
        let is_for_one_viewer = !tells_looks && captioner::looks_closely(&model);
        let declaration = Declaration::new()
            .input(InputPort { is_for_one_viewer, ..InputPort::new("windows", &[Kind::Windows]) })
            .input(InputPort::new("words", &[Kind::Words]).optional())
            .input(InputPort::new("looks", &[Kind::Events]).optional())
            .output(Kind::Captions);
        let pixels = match captioner::looks_closely(&model) {
            _ if tells_looks => PixelUse::OnDemand,
            true => PixelUse::Detail,
            false => PixelUse::EveryFrame,
        };
        let declaration = Declaration {
            runs_a_model: model.is_local() && !tells_looks,
            gives_pictures_out: !model.is_local(),
            pixels,
            ..declaration
        };
        (Self { model, is_default, settings }, declaration.when_slow(WhenSlow::NewestIfLive))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let device = setup.inputs.device.get()?;
        let open = |source| captioner::open(source, &self.settings, device, setup.inputs.stop.token());
        let model = match setup.inputs.stream(LOOKS) {
            Some(looks) => captioner::from_looks(looks.name.clone()),
            None if self.is_default && self.settings.prompt.is_some() => {
                open(&ModelSource::Package(captioner::usual_language_model(device)?))?
            }
            None => open(&self.model)?,
        };
        let requests = self.model.requests(device, setup.clock.is_live);
        let privacy = setup.inputs.privacy.clone();
        let behaviour =
            Behaviour::requests(requests, move |window| caption(model.clone(), nameless(window, &privacy)));
        Ok(match setup.inputs.streams().count() {
            1 => behaviour,
            _ => behaviour.with_joining_stage(Behaviour::task(Gathering::default())),
        })
    }
}

/// A caption may repeat the window's words, so they lose the names that the graph takes out elsewhere.
fn nameless(mut window: Arc<Window>, privacy: &Privacy) -> Arc<Window> {
    if !privacy.names.is_empty() && !window.words.is_empty() {
        for word in &mut Arc::make_mut(&mut window).words {
            Arc::make_mut(word).text = privacy.nameless(&word.text);
        }
    }
    window
}

async fn caption(model: Arc<dyn Captioner>, window: Arc<Window>) -> Result<Output> {
    let mut out = Output::default();
    match model.caption(window).await? {
        Answer::NoKnownClass => {
            out.count_dropped(1, "no-answer", "windows that show none of the model's classes")
        }
        Answer::Failed => out.count_dropped(1, "request-failed", "windows that the endpoint did not answer"),
        Answer::Said(caption) if caption.words.is_empty() => {
            out.count_dropped(1, "no-answer", "windows that the model said nothing about");
        }
        Answer::Said(caption) => out.emit(caption),
    }
    Ok(out)
}

#[tokio::test]
async fn a_caption_has_the_span_coverage_and_looks_of_its_window_and_silence_is_counted() {
    use scanpath_engine::data::Look;

    let frames = vec![Frame::sample(0, 0, 40).with_gaze(&[[1.0, 1.0]]), Frame::sample(1, 40, 80)];
    let window = Window::new(Time::ZERO..Time::from_millis(80), frames, Size::new(8, 8)).unwrap();
    let told =
        |looks| caption(captioner::from_looks("visits".into()), Window { looks, ..window.clone() }.into());
    let looks = vec![Look::in_seconds(0.0, 0.05, "cup".into())];
    let said = &told(Some(looks.clone())).await.unwrap().emitted::<Arc<Caption>>(0)[0];
    assert_eq!((&*said.text, said.end.millis(), said.gaze_coverage), ("Looks at a cup.", 80, 0.5));
    assert_eq!(said.looks, looks);
    assert_eq!(told(None).await.unwrap().dropped(), 1);
}
